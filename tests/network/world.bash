# A network of two hosts in namespaces of their own, with their own resolver, for one test file.
#   here    192.0.2.1, 2001:db8::1
#   remote  allowed.test (192.0.2.10), denied.test (192.0.2.20) and DNS; see servers.py
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034 # the variables are shared with bats and the tests

NETWORK=$SOURCE/tests/network

enter() {
    nsenter --target "$1" ${WORLD_USER:+--user --preserve-credentials} --net --mount \
        --wd="$PWD" -- "${@:2}"
}
here() { enter "$WORLD_HERE" "$@"; }
remote() { enter "$WORLD_REMOTE" "$@"; }

# Starts a command in the background, to be ended with the test or with the file.
start() {
    local list=${BATS_TEST_TMPDIR:-$WORLD}/started
    # shellcheck disable=SC2016 # for the inner shell
    "$1" sh -c 'cut -d " " -f 1,22 /proc/$$/stat >>"$0"; exec "$@"' "$list" "${@:2}" \
        3>&- </dev/null &
}

# Each pid is listed with its start time, since the process may have ended and its pid been reused.
stop_started() {
    local pid started
    [[ -s $1/started ]] || return 0
    while read -r pid started; do
        [[ $(sed 's/.*) //' "/proc/$pid/stat" 2>/dev/null | cut -d ' ' -f 20) != "$started" ]] ||
            kill "$pid" 2>/dev/null || true
    done <"$1/started"
}

world_write_files() {
    echo 'nameserver 192.0.2.53' >resolv.conf
    printf '127.0.0.1 localhost\n::1 localhost\n192.0.2.20 listed.test\n' >hosts
    printf '%s twice.test\n' 192.0.2.10 192.0.2.20 >>hosts
    printf 'passwd: files\ngroup: files\nhosts: files dns\nservices: files\n' >nsswitch.conf
    printf '%s:x:%s:%s::%s:/bin/sh\n' root 0 0 "$WORLD" git 1000 1000 "$WORLD" >passwd
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=allowed.test \
        -addext subjectAltName=DNS:allowed.test,DNS:denied.test -keyout key.pem \
        -out certificate.pem 2>/dev/null
}

world_wire() {
    here ip -batch - <<-END
		link set lo up
		link add near type veth peer name far netns $WORLD_REMOTE
		address add 192.0.2.1/24 dev near
		address add 2001:db8::1/64 dev near nodad
		link set near up
		route add default dev near
	END
    remote ip -batch - <<-END
		link set lo up
		address add 192.0.2.10/24 dev far
		address add 192.0.2.20/24 dev far
		address add 192.0.2.53/24 dev far
		address add 169.254.7.7/16 dev far
		address add 2001:db8::10/64 dev far nodad
		link set far up
	END
}

# shellcheck disable=SC2016 # for the inner shells
world_start() {
    export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:$PATH
    export WORLD WORLD_USER='' WORLD_HERE WORLD_REMOTE
    need ip openssl python3 curl
    [[ $EUID -eq 0 ]] || WORLD_USER=--map-root-user
    unshare ${WORLD_USER:+"$WORLD_USER"} --net --mount true ||
        skip "network namespaces cannot be made here"
    WORLD=$(mktemp -d /var/tmp/cordon-world.XXXXXX)
    cd "$WORLD" || return
    world_write_files
    # This machine's name caches are hidden, since they would answer from outside.
    start env unshare ${WORLD_USER:+"$WORLD_USER"} --net --mount sh -ec '
        for file in resolv.conf hosts nsswitch.conf passwd; do mount --bind $file /etc/$file; done
        for cache in /run/nscd /run/systemd/userdb; do
            [ ! -d $cache ] || mount -t tmpfs none $cache
        done
        echo $$ >here; exec sleep 900'
    eventually test -s here
    WORLD_HERE=$(<here)
    start here unshare --net sh -c 'echo $$ >remote; exec sleep 900'
    eventually test -s remote
    WORLD_REMOTE=$(<remote)
    world_wire
    start remote python3 -B "$NETWORK/${WORLD_SERVERS:-servers.py}" "$WORLD"
    eventually test -e ready
}

world_stop() {
    [[ -z ${WORLD:-} ]] || { stop_started "$WORLD" && rm -rf "$WORLD"; }
}

setup_file() { world_start; }
teardown_file() { world_stop; }

setup() {
    scratch_setup
    : >"$WORLD/seen"
}

teardown() {
    stop_started "$BATS_TEST_TMPDIR"
    scratch_teardown
}

# What has reached the remote host during this test.
seen() { cat "$WORLD/seen"; }

# Runs a command that must fail, with a denial whose first line has these words.
denied() {
    run --separate-stderr "${@:2}"
    [[ $status -ne 0 ]] && contains "$stderr" "cordon: denied $1"
}
