# The world of world.bash, with the services of api.py and a dummy token for them.
# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are shared with the tests

WORLD_SERVERS=api.py
# shellcheck source=tests/network/world.bash
source "$SOURCE/tests/network/world.bash"

VALUE=ghp_dummy0value0for0tests0only0123456789
OPEN=(here cordon run --allow 'connect=*.test')
INJECT=("${OPEN[@]}" --secret TOKEN=api.test)
# For the shell inside.
# shellcheck disable=SC2016
AUTHORIZED='curl -sS -H "Authorization: Bearer $TOKEN"'

setup() {
    scratch_setup
    export TOKEN=$VALUE SSL_CERT_FILE=$WORLD/authority.pem
    unset JAVA_TOOL_OPTIONS
    : >"$WORLD/seen"
    rm -f "$WORLD/hurry"
}

# The requests that have reached the remote host during this test.
requests() { grep '^[A-Z]' "$WORLD/seen" || true; }
