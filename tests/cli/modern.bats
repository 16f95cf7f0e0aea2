#!/usr/bin/env bats
# Calls of recent kernels, and the caller's limits and signals, work as they do outside.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

# as_outside SCENE TEXT: the scene prints TEXT outside, and the same in every mode, static or not.
as_outside() {
    silently "$HELPERS/modern" "$1"
    [[ $output != *ENOSYS* || $1 != attributes ]] || skip "the kernel lacks these calls"
    contains "$output" "$2"
    local expected=$output mode helper
    for mode in "${MODES[@]}"; do
        for helper in modern modern-static; do
            silently cordon run "$mode" -- timeout 20 "$HELPERS/$helper" "$1"
            diff <(echo "$expected") <(echo "$output")
        done
    done
}

@test "openat2 with O_PATH holds directories and files, as tar needs" {
    mkdir tree
    as_outside extract $'same file: 1\nwrite: EBADF\ndots: EXDEV'
}

@test "openat2 with O_PATH opens nothing that is denied, or that opening would disturb" {
    mkfifo fifo
    ln -s fifo link
    local path mode
    for path in "$HOME/.ssh/id_ed25519" fifo link /dev/null; do
        silently "$HELPERS/modern" hold "$path"
        for mode in "${MODES[@]}"; do
            run -1 cordon run "$mode" -- "$HELPERS/modern" hold "$path"
            [[ $output == 'hold: ENOSYS' ]]
        done
    done
}

@test "the xattrat calls and file_setattr work on an allowed file" {
    as_outside attributes 'long: E2BIG'
}

@test "the xattrat calls and file_setattr do not change a denied file" {
    local what how before
    for what in setxattrat removexattrat file_setattr; do
        before=$(stat -c %z "$SIBLING/file")
        for how in direct forged; do
            run -1 --separate-stderr cordon run -- "$HELPERS/act" "$how" "$what" "$SIBLING/file"
            "$HELPERS/act" direct "$what" missing | grep -q ENOENT || skip "the kernel lacks $what"
            [[ $output == EACCES ]]
            contains "$stderr" 'cordon: denied write '
        done
        [[ $(stat -c %z "$SIBLING/file") == "$before" ]]
        run -0 "$HELPERS/act" direct "$what" "$SIBLING/file"
    done
}

@test "calls that list mounts, namespaces and security modules reach the kernel" {
    as_outside queries statmount
}

@test "truncate respects the caller's limit on file size" {
    as_outside file-size $'to the limit: done\npast the limit: EFBIG\nsignals: 1'
}

@test "a signal interrupts openat2 of a FIFO" {
    as_outside fifo 'openat2: EINTR'
}

@test "why agrees with a run on descriptors and on a process's own settings" {
    local path
    for path in /dev/stdout /dev/fd/1 /proc/self/comm; do
        silently bash -o pipefail -c 'cordon why write "$1" | cat' - "$path"
        silently bash -o pipefail -c 'cordon run -c "echo x >$1" | cat' - "$path"
    done
    cordon why write /dev/stdout >"$SIBLING/out"
    contains "$(<"$SIBLING/out")" 'started with'
    cordon run -c 'echo x >/dev/stdout' >"$SIBLING/out"
    run -1 cordon why write /dev/stdin <"$SIBLING/file"
    run ! cordon run -c 'echo x >/dev/stdin' <"$SIBLING/file"
}

@test "libc can reach SSSD and nslcd, but not SSSD's socket for passwords" {
    need unshare python3
    unshare --map-root-user --mount true || skip "mount namespaces cannot be made here"
    cat >mock.py <<'END'
import os, socket, subprocess
client = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
for path in "/var/lib/sss/pipes/nss", "/run/nslcd/socket", "/var/lib/sss/pipes/pam":
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        command = ["python3", "-c", client, path]
        print(subprocess.call(command), subprocess.call(["cordon", "run", "--", *command]))
END
    run -0 --separate-stderr unshare --map-root-user --mount sh -ec \
        'mount -t tmpfs none /var/lib; mount -t tmpfs none /run; python3 mock.py'
    [[ $output == $'0 0\n0 0\n0 1' ]]
    contains "$stderr" pipes/pam
}
