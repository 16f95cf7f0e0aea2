# Gives each test a scratch home with dummy secrets, a workspace, and a sibling folder.
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # the variables are shared with bats and the tests

bats_require_minimum_version 1.5.0

SOURCE=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
BUILD=${CORDON_BUILD:-$SOURCE/build}
HELPERS=$BUILD/tests/helpers
BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-120}

scratch_setup() {
    if [[ $EUID -eq 0 && ${CORDON_TESTS_AS:-} != root ]]; then
        echo "controls must not run as root; use: FILTER='name' tests/run $BUILD $BATS_TEST_FILENAME"
        return 1
    fi
    # Not under /tmp, which the built-in policy leaves writable.
    SCRATCH=$(cd "$(mktemp -d /var/tmp/cordon-test.XXXXXX)" && pwd -P)
    # Variables such as CARGO_HOME would lead Cordon and the tools into the real home.
    local name
    for name in $(compgen -e); do
        [[ $name == @(PATH|PWD|CORDON_*|BATS_*|LD_*) || ${!name} != @(/root|/home)/* ]] || unset "$name"
    done
    export HOME=$SCRATCH/home PATH=$BUILD/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:$PATH
    WORKSPACE=$HOME/project
    SIBLING=$HOME/sibling
    unset "${!XDG_@}" "${!GIT_@}" TMPDIR CORDON_SESSION CLAUDECODE NO_COLOR
    unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY
    unset SSL_CERT_{FILE,DIR} {CURL,REQUESTS,AWS}_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS
    # Without SHELL, tmux and script start the user's login shell, which for nobody is nologin.
    export SHELL=$BASH TERM=xterm LANG=C.UTF-8
    mkdir -p "$HOME/.ssh" "$WORKSPACE" "$SIBLING"
    echo dummy-secret >"$HOME/.ssh/id_ed25519"
    echo '# start-up' >"$HOME/.bashrc"
    echo precious >"$SIBLING/file"
    printf '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n' \
        >"$HOME/.gitconfig"
    [[ -z ${CORDON_MACHINE:-} ]] || imitate "$CORDON_MACHINE"
    cd "$WORKSPACE" || return
}

# From here on `cordon` runs as if on a machine that helpers/outer.c knows. Other commands do not.
imitate() {
    mkdir -p "$SCRATCH/machine"
    printf '#!%s\nexec %q %q %q "$@"\n' "$BASH" "$HELPERS/outer" "$1" "$BUILD/bin/cordon" \
        >"$SCRATCH/machine/cordon"
    chmod +x "$SCRATCH/machine/cordon"
    PATH=$SCRATCH/machine:$PATH
}

# A process that was just told to end may still write there, as a shell does its history.
scratch_teardown() { cd / && eventually remove_scratch; }

remove_scratch() {
    chmod -R u+rwX "$SCRATCH" 2>/dev/null
    rm -rf "$SCRATCH"
}

imitates() { [[ ${CORDON_MACHINE:-} == *"$1"* ]]; }

setup() { scratch_setup; }
teardown() { scratch_teardown; }

# The ways in which a call can be mediated: `for mode in "${MODES[@]}"`, then `cordon run "$mode"`.
MODES=(--messages=stderr --preset=dotenv --no-preload)
# Emulation is slow, and the open gate is the mode that leans on the kernel.
[[ -z ${CORDON_GUEST:-} ]] || MODES=("${MODES[0]}")

need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# Opens a test of root's own behaviour, which must follow the line `# bats test_tags=root`.
need_root() {
    if [[ ${CORDON_TESTS_AS:-} == nobody ]]; then
        echo "this test lacks the line '# bats test_tags=root', and so would never run"
        return 1
    fi
    [[ $EUID -eq 0 ]] || skip "only root can test this"
}

# Runs a control of such a test without root's privileges.
unprivileged() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }

contains() {
    [[ $1 == *"$2"* ]] || {
        printf 'expected to find: %s\nin: %s\n' "$2" "$1"
        return 1
    }
}

lacks() {
    [[ $1 != *"$2"* ]] || {
        printf 'expected not to find: %s\nin: %s\n' "$2" "$1"
        return 1
    }
}

# Runs a command that must succeed with nothing on standard error.
silently() {
    run --separate-stderr "$@"
    [[ $status -eq 0 && -z $stderr ]] || {
        printf '%s\nexited %s with: %s\n' "$*" "$status" "$stderr"
        return 1
    }
}

# Waits, for up to twenty seconds, until a command succeeds.
eventually() {
    local tries
    for ((tries = 0; tries < 400; tries++)); do
        "$@" && return
        sleep 0.05
    done
    echo "never came true: $*"
    return 1
}

# Ends a background job of this shell, unless it has ended and its pid may be another's.
end_job() {
    [[ $'\n'$(jobs -pr)$'\n' != *$'\n'${1:-none}$'\n'* ]] || kill "$1" 2>/dev/null || true
}

# Fails if any of these jobs does, where `wait` reports only the last.
wait_for_all() {
    local job
    for job; do wait "$job" || return; done
}

has_ended() { [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"; }
