#!/usr/bin/env bats
# After `cordon init`, pip and Go install from mock registries on loopback, with no denial.

load scratch

servers=()

teardown() {
    local job
    for job in "${servers[@]}"; do end_job "$job"; done
    scratch_teardown
}

# Serves a new directory, and leaves its URL in a variable of the same name.
serve() {
    mkdir -p "$SCRATCH/$1"
    python3 -u -m http.server --bind 127.0.0.1 --directory "$SCRATCH/$1" 0 >"$SCRATCH/$1.log" 2>&1 3>&- &
    servers+=("$!")
    eventually grep -q 'port [0-9]' "$SCRATCH/$1.log"
    printf -v "$1" 'http://127.0.0.1:%s' "$(sed -n 's/.* port \([0-9]*\) .*/\1/p' "$SCRATCH/$1.log")"
}

@test "pip installs from the index that init found" {
    need python3 pip3
    local index info=dep-1.0.dist-info
    serve index
    mkdir -p "$SCRATCH/index/dep" "$SIBLING/$info"
    (cd "$SIBLING" && echo 'print("installed")' >dep.py && touch $info/RECORD &&
        printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n' >$info/METADATA &&
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL &&
        python3 -m zipfile -c "$SCRATCH/index/dep/dep-1.0-py3-none-any.whl" dep.py $info)
    unset "${!PIP_@}"
    export PIP_CONFIG_FILE=/dev/null PIP_INDEX_URL=$index PIP_DISABLE_PIP_VERSION_CHECK=1
    echo dep >requirements.txt
    local install=(pip3 install --quiet --retries 0 --target lib -r requirements.txt)
    run -1 cordon run -- "${install[@]}"
    contains "$output" 'cordon: denied connect'
    cordon init
    silently cordon run --fail-on-denial -- "${install[@]}"
    [[ $(PYTHONPATH=lib python3 -m dep) == installed ]]
}

@test "Go downloads from the proxy, and verifies with the checksum database, that init found" {
    need go python3 openssl
    local proxy sums key
    serve proxy
    serve sums
    key=$(python3 "$SOURCE/tests/network/go_registry.py" "$SCRATCH/proxy" "$SCRATCH/sums")
    unset "${!GO@}"
    export GOENV=off GOPROXY=$proxy GOSUMDB="$key $sums"
    printf 'module example.com/app\n\ngo 1.19\n' >go.mod
    run -1 cordon run --preset go go get example.com/dep@v1.0.0
    contains "$output" 'cordon: denied connect'
    cordon init
    run -0 cordon run --fail-on-denial go get example.com/dep@v1.0.0
    [[ -f ~/go/pkg/mod/example.com/dep@v1.0.0/dep.go ]]
    grep -q 'GET /lookup/example.com/dep@v1.0.0 .* 200' "$SCRATCH/sums.log"
}
