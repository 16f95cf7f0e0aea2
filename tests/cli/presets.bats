#!/usr/bin/env bats
# The language presets, with the real tools, an empty home and packages from local folders.

load scratch

setup() {
    # rustup finds its toolchain through the real home.
    local toolchain
    toolchain=$(rustc --print sysroot 2>/dev/null) || true
    scratch_setup
    PATH=${toolchain:+$toolchain/bin:}$PATH
    unset CARGO_HOME GOPATH GOCACHE GOMODCACHE GOFLAGS "${!npm_config_@}" "${!NPM_CONFIG_@}" "${!PIP_@}"
}

# Without its preset a command is pointed to it; with it, the command fills the cache undenied.
needs_preset() {
    local preset=$1 cache=$HOME/$2
    shift 2
    run cordon run -- "$@"
    contains "$output" "--preset $preset"
    [[ ! -e $cache ]]

    run cordon run --fail-on-denial --preset "$preset" -- "$@"
    lacks "$output" 'cordon:'
    [[ $status -eq 0 && -n $(ls -A "$cache") ]]
}

@test "node: npm installs a package" {
    need npm
    mkdir -p "$SIBLING/package"
    echo '{"name":"dep","version":"1.0.0"}' >"$SIBLING/package/package.json"
    tar -czf "$SIBLING/dep.tgz" -C "$SIBLING" package
    echo '{}' >package.json
    needs_preset node .npm/_cacache \
        npm install --offline --no-audit --no-update-notifier "$SIBLING/dep.tgz"
    [[ -f node_modules/dep/package.json ]]
}

@test "python: pip builds a wheel and keeps it" {
    python3 -m pip --version || skip "pip is not installed"
    mkdir "$SIBLING/dep-1.0"
    printf '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n' \
        >"$SIBLING/dep-1.0/pyproject.toml"
    cat >"$SIBLING/dep-1.0/backend.py" <<'END'
import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(folder + "/dep-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("dep-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n")
        wheel.writestr("dep-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("dep-1.0.dist-info/RECORD", "")
    return "dep-1.0-py3-none-any.whl"
END
    tar -czf "$SIBLING/dep-1.0.tar.gz" -C "$SIBLING" dep-1.0
    needs_preset python .cache/pip/wheels python3 -B -m pip wheel --no-index \
        --disable-pip-version-check --no-build-isolation --find-links "$SIBLING" dep
    [[ -f dep-1.0-py3-none-any.whl ]]
}

@test "go: a module is fetched and built" {
    need go python3
    local versions=$SIBLING/proxy/example.test/dep/@v module=example.test/dep@v1.0.0
    mkdir -p "$versions" "$SIBLING/$module"
    echo 'module example.test/dep' | tee "$SIBLING/$module/go.mod" >"$versions/v1.0.0.mod"
    echo 'package dep' >"$SIBLING/$module/dep.go"
    echo '{"Version":"v1.0.0"}' >"$versions/v1.0.0.info"
    (cd "$SIBLING" && python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name in sys.argv[2:]: archive.write(name)' "$versions/v1.0.0.zip" "$module"/*)
    printf 'module example.test/app\ngo 1.16\nrequire example.test/dep v1.0.0\n' >go.mod
    printf 'package app\nimport _ "example.test/dep"\n' >app.go
    export GOPROXY=file://$SIBLING/proxy GOSUMDB=off
    needs_preset go go/pkg/mod go build -mod=mod .
    [[ -d $HOME/.cache/go-build ]]
}

@test "rust: cargo fetches a dependency" {
    need git
    cargo --version || skip "cargo is not installed"
    mkdir -p src "$SIBLING/src"
    touch src/lib.rs "$SIBLING/src/lib.rs"
    printf '[package]\nname = "dep"\nversion = "1.0.0"\n' >"$SIBLING/Cargo.toml"
    (cd "$SIBLING" && git init -q && git add . && git commit -qm dep)
    printf '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ndep = { git = "%s" }\n' \
        "file://$SIBLING" >Cargo.toml
    needs_preset rust .cargo/git cargo build
}

@test "java: Maven fetches a parent project" {
    need mvn
    local parent='<groupId>test</groupId><artifactId>dep</artifactId><version>1</version>'
    local start='<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>'
    mkdir -p "$SIBLING/test/dep/1"
    echo "$start$parent</project>" >"$SIBLING/test/dep/1/dep-1.pom"
    echo "$start<parent>$parent</parent><artifactId>app</artifactId><repositories><repository>
        <id>central</id><url>file://$SIBLING</url></repository></repositories></project>" >pom.xml
    echo '<settings/>' >settings.xml
    mkdir ~/.m2
    echo '<settings/>' >~/.m2/settings.xml
    # Java takes the home from the password file.
    export MAVEN_OPTS=-Duser.home=$HOME
    needs_preset java .m2/repository mvn --batch-mode --global-settings settings.xml validate
}
