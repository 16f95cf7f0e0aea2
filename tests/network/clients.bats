#!/usr/bin/env bats
# Real clients with a stand-in: each must trust the proxy, and get the value to its host.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; inner shells expand their own words

load ../cli/scratch
load api

@test "gh" {
    need gh
    GH_ENTERPRISE_TOKEN=$VALUE GH_HOST=api.test GH_NO_UPDATE_NOTIFIER=1 silently \
        "${OPEN[@]}" --secret GH_ENTERPRISE_TOKEN=api.test gh api user
    [[ $output == welcome && $(requests) == "GET api.test /api/v3/user token $VALUE" ]]
}

@test "npm, with a scoped name, under an [http] rule" {
    need npm
    unset "${!npm_config_@}" "${!NPM_CONFIG_@}"
    printf '%s\n' 'registry=https://api.test/' '//api.test/:_authToken=${TOKEN}' update-notifier=false >.npmrc
    silently "${INJECT[@]}" --deny 'http=PUT api.test' \
        npm --globalconfig /dev/null --cache cache view @acme/thing version
    [[ $output == 1.2.3 ]]
    contains "$(requests)" "GET api.test /@acme%2fthing Bearer $VALUE"
}

@test "pip" {
    python3 -m pip --version || skip "pip is not installed"
    mkdir -p "$WORLD/files" thing-1.2.3.dist-info
    printf 'Metadata-Version: 2.1\nName: thing\nVersion: 1.2.3\n' >thing-1.2.3.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >thing-1.2.3.dist-info/WHEEL
    python3 -m zipfile -c "$WORLD/files/thing-1.2.3-py3-none-any.whl" thing-1.2.3.dist-info
    PIP_CONFIG_FILE=/dev/null silently "${INJECT[@]}" -c 'python3 -m pip download -q --no-cache-dir \
        --disable-pip-version-check --index-url "https://me:$TOKEN@api.test/simple" thing'
    cmp {"$WORLD/files",.}/thing-1.2.3-py3-none-any.whl
}

@test "Python, with the strict checks of version 3.13" {
    silently "${INJECT[@]}" python3 -c 'import os, ssl, urllib.request as u
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
request = u.Request("https://api.test/", headers={"Authorization": "Bearer " + os.environ["TOKEN"]})
print(u.urlopen(request, context=context).read().decode())'
    [[ $output == welcome ]]
}

@test "Node's fetch, which ignores the proxy, keeps the user's roots and obeys [http]" {
    need node
    local script='const get = (url, method) => fetch(url, {method, headers: {authorization: "Bearer " + process.env.TOKEN}})
        get("https://api.test/").then(r => r.text()).then(console.log)
            .then(() => get("https://other.test/open")).then(r => r.text()).then(console.log)
            .then(() => get("https://api.test/", "DELETE")).then(r => console.log(r.status))'
    NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE run -0 --separate-stderr "${INJECT[@]}" \
        --deny 'http=DELETE api.test' node -e "$script"
    [[ ${lines[*]} == "welcome hello 403" ]]
    contains "$stderr" "denied http DELETE api.test"
    lacks "$(requests)" DELETE
}

@test "Go" {
    need go
    CGO_ENABLED=0 GOCACHE=$SCRATCH/cache go build -o fetch "$NETWORK/fetch.go"
    silently "${INJECT[@]}" -c './fetch "https://me:$TOKEN@api.test/"; ./fetch https://other.test/open'
    [[ ${lines[*]} == "welcome hello" ]]
}

@test "Java, with a space in the key store's path" {
    need javac
    javac -d . "$NETWORK/Fetch.java"
    XDG_STATE_HOME="$HOME/my state" run -0 --separate-stderr "${INJECT[@]}" -c 'java Fetch https://api.test/ "Bearer $TOKEN"
        java Fetch https://other.test/open
        keytool -list -storepass changeit -keystore "${SSL_CERT_FILE%.pem}.jks" | grep -c trustedCertEntry'
    [[ ${lines[0]} == welcome && ${lines[1]} == hello && ${lines[2]} -ge 2 ]]
    lacks "$stderr" cordon:
}

@test "a client that checks the certificate after the handshake is told why too" {
    need node
    for client in 'env -u NODE_EXTRA_CA_CERTS node -e "fetch(\"https://api.test/\").catch(() => process.exit(1))"' \
        'GIT_SSL_CAINFO=$1 git ls-remote https://api.test/repo.git'; do
        run ! "${INJECT[@]}" sh -c "$client" sh "$SSL_CERT_FILE"
        contains "$output" "a client of api.test rejected Cordon's certificate"
    done
}

@test "a proxy that dies is started again, with a new authority" {
    start here cordon run --allow connect=api.test --secret TOKEN=api.test -c "echo \$PPID >supervisor
        $AUTHORIZED https://api.test/ >first; until [ -e go ]; do sleep 0.05; done
        $AUTHORIZED --retry 3 --retry-all-errors https://api.test/ >second"
    eventually grep -qs welcome first
    local launcher proxy
    launcher=$(ps -o ppid= -p "$(<supervisor)")
    proxy=$(pgrep -P "$(pgrep -d , -P "${launcher// /}")" -x cordon-proxy)
    grep -q '^Seccomp:.2' "/proc/$proxy/status"
    kill -KILL "$proxy"
    touch go
    eventually grep -qs welcome second
}

@test "many connections at once" {
    silently "${INJECT[@]}" --deny 'http=DELETE api.test' \
        -c "$AUTHORIZED --no-progress-meter --parallel --parallel-immediate 'https://api.test/[1-300]'"
    [[ $(grep -c welcome <<<"$output") -eq 300 ]]
}

@test "an intermediate authority can be the user's root, and a directory can hold the roots" {
    SSL_CERT_FILE=$WORLD/intermediate.pem silently "${INJECT[@]}" -c "$AUTHORIZED https://api.test/"
    [[ $output == welcome ]]
    cp "$WORLD/authority.pem" "$SIBLING"
    openssl rehash "$SIBLING"
    SSL_CERT_FILE='' SSL_CERT_DIR=$SIBLING silently "${INJECT[@]}" -c "$AUTHORIZED https://api.test/"
    [[ $output == welcome ]]
}

@test "a root with the authority's name and another key is not trusted" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=authority \
        -keyout /dev/null -out "$SIBLING/namesake.pem"
    SSL_CERT_FILE=$SIBLING/namesake.pem run ! "${INJECT[@]}" -c "$AUTHORIZED https://api.test/"
    contains "$output" "sent nothing to api.test"
    [[ -z $(requests) ]]
}

@test "on a file system without leases, the proxy starts before the command" {
    need cc
    cc -shared -fPIC -D_GNU_SOURCE -o "$SIBLING/no_leases.so" "$NETWORK/no_leases.c"
    silently here env LD_PRELOAD="$SIBLING/no_leases.so" "${INJECT[@]:1}" \
        -c 'test -s "$SSL_CERT_FILE" && '"$AUTHORIZED https://api.test/"
    [[ $output == welcome ]]
}
