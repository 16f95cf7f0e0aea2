#!/usr/bin/env bats
# Kernel settings that machines differ in. These change them, and so run only in a virtual machine.
# shellcheck disable=SC2016 # inner shells expand their own words
# bats file_tags=root

load ../cli/scratch

setup() {
    scratch_setup
    [[ -n ${CORDON_GUEST:-} ]] || skip "only for make test-kernels"
    chown -R nobody: "$SCRATCH"
}

set_yama() { echo "$1" >/proc/sys/kernel/yama/ptrace_scope; }

explains_denials() {
    run -1 "$@" cordon run -- "$HELPERS/act-static" direct read "$HOME/.ssh/id_ed25519"
    contains "$output" "cordon: denied read"
}

refuses_to_start() {
    run -125 "$@" cordon run -- touch made
    contains "$output" kernel.yama.ptrace_scope
    [[ ! -e made ]]
}

@test "doctor proves the sandbox, for a user under Yama 1" {
    set_yama 1
    silently unprivileged cordon doctor
    grep -E '^ +(yes|no|ok) ' <<<"$output" | sed 's/^/#/' >&3
}

@test "user namespaces are not needed" {
    unprivileged unshare --user true
    echo 0 >/proc/sys/user/max_user_namespaces
    run ! unprivileged unshare --user true
    explains_denials unprivileged
}

@test "under Yama 1, a daemon that has left its parent is still served" {
    set_yama 1
    silently unprivileged cordon run -c '(setsid sh -c "sleep 1; touch made" &)
        until [ -e made ]; do sleep 0.2; done; sleep 1'
}

@test "Yama 2 is refused with a message, unless Cordon has CAP_SYS_PTRACE" {
    set_yama 2
    refuses_to_start unprivileged
    run -0 unprivileged cordon run --best-effort -- touch other
    contains "$output" "not held"
    rm -r "$HOME/.local"
    explains_denials env
}

# Last, since it cannot be undone.
@test "Yama 3 is refused with a message" {
    set_yama 3
    refuses_to_start env
}
