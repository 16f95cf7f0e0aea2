#!/usr/bin/env bats
# System V IPC and POSIX message queues: the sandbox has what it created, and nothing else.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

# Each test has an IPC namespace of its own, so it meets no object but its own and leaves none.
setup() {
    scratch_setup
    need perl ipcmk nsenter
    local user=()
    [[ $EUID -eq 0 ]] || user=(--map-current-user --keep-caps)
    unshare "${user[@]}" --ipc true || skip "an IPC namespace cannot be made here"
    unshare "${user[@]}" --ipc sh -c 'echo $$ >holder; exec sleep 300' 3>&- &
    eventually test -s holder
    HOLDER=$(<holder)
}

teardown() {
    end_job "${HOLDER:-}"
    scratch_teardown
}

apart() {
    local user=()
    [[ $EUID -eq 0 ]] || user=(--user --preserve-credentials)
    nsenter --target "$HOLDER" "${user[@]}" --ipc -- "$@"
}

# Each is the first of its kind in the namespace, and so has the id 0.
MAKE='shmget(7, 99, 01600) // die; msgget(7, 01600) // die; semget(7, 1, 01600) // die;'
USES=('defined shmget(7, 0, 0)' 'defined msgget(7, 01600)' 'defined semget(7, 1, 0)'
    'shmwrite(0, "x", 0, 1)' 'shmread(0, $_, 0, 1)'
    'msgsnd(0, pack("l! a", 1, "x"), 0)' 'msgrcv(0, $_, 9, 0, 04000)'
    'semop(0, pack("s!3", 0, 1, 0))' 'semctl(0, 0, 12, 0)'
    'shmctl(0, 0, 0)' 'msgctl(0, 0, 0)' 'semctl(0, 0, 0, 0)')

@test "System V objects made outside cannot be found, used or removed, but are listed" {
    apart perl -e "$MAKE"
    local use before
    before=$(apart cat /proc/sysvipc/{shm,msg,sem})
    for use in "${USES[@]}"; do
        run -13 apart cordon run -- perl -e "$use or die"
        contains "$output" "cordon: denied syscall"
        contains "$output" "not created in this run"
    done
    [[ $(apart cat /proc/sysvipc/{shm,msg,sem}) == "$before" ]]
    silently apart cordon run -- ipcs
    [[ $output == "$(apart ipcs)" ]]
    for use in "${USES[@]}"; do
        apart perl -e "$use or die"
    done
}

@test "System V objects made inside serve all of the sandbox's processes" {
    silently apart cordon run -- sh -ec 'perl -e "$0"; for use; do perl -e "$use or die"; done' \
        "$MAKE" "${USES[@]}"
    lacks "$(apart ipcs)" 0x
}

@test "a System V call that would fail anyway is no denial" {
    apart perl -e "$MAKE"
    local calls='shmget(7, 99, 03600) // print $!+0; msgget(8, 0) // print $!+0;
        semop(5, pack("s!3", 0, 1, 0)) or print $!+0; shmctl(-1, 0, 0) // print $!+0'
    silently apart cordon run -- perl -le "$calls"
    [[ $output == "$(apart perl -le "$calls")" && ${#lines[@]} -eq 4 ]]
}

# bats test_tags=root
@test "a System V object belongs to the user who asked for it" {
    need_root
    ! imitates docker || skip "without CAP_SYS_PTRACE a change of ids is refused"
    silently apart cordon run -- setpriv --reuid 65534 --regid 65534 --clear-groups ipcmk -M 99
    [[ $(apart awk 'NR == 2 { print $8, $9, $10, $11 }' /proc/sysvipc/shm) == '65534 65534 65534 65534' ]]
}

@test "fakeroot works" {
    need fakeroot-sysv
    export FAKEROOTDONTTRYCHOWN=1 # a user namespace has no such ids
    silently apart cordon run -- fakeroot-sysv sh -c 'touch f; chown 12:34 f; stat -c %u:%g f'
    [[ $output == 12:34 ]]
}

@test "a POSIX message queue can be opened and removed only by the run that made it" {
    need python3
    local queue='if 1:
        import ctypes, os, sys
        rt, text = ctypes.CDLL("librt.so.1", use_errno=True), ctypes.create_string_buffer(8192)
        def must(result): return result if result >= 0 else sys.exit(ctypes.get_errno())
        def opened(flags): return must(rt.mq_open(b"/queue", flags, 0o666, None))
        os.umask(0o027)
        for step in sys.argv[1:]:
            if step == "send": must(rt.mq_send(opened(os.O_CREAT | os.O_WRONLY), b"hello", 5, 0))
            if step == "remove": must(rt.mq_unlink(b"/queue"))
            if step == "receive":
                must(rt.mq_receive(fd := opened(os.O_NONBLOCK), text, len(text), None))
                print(text.value.decode(), oct(os.fstat(fd).st_mode))'
    silently apart cordon run -- python3 -Sc "$queue" send send receive remove
    [[ $output == "hello 0o100640" ]]
    run -2 apart cordon run -- python3 -Sc "$queue" remove
    [[ -z $output ]]
    apart python3 -Sc "$queue" send
    for step in send receive remove; do
        run -13 apart cordon run -- python3 -Sc "$queue" "$step"
        contains "$output" "cordon: denied syscall mq_"
    done
    run -11 apart python3 -Sc "$queue" receive receive
    [[ $output == "hello 0o100640" ]]
}
