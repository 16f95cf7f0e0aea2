#!/usr/bin/env bats
# Allowed file calls behave as they do outside, whichever part serves them.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

# Runs a script in an empty workspace, bare and in each mode. The output must be the same.
as_outside() {
    local expected mode
    find . -mindepth 1 -delete
    expected=$(bash -ec "$1" 2>&1)
    for mode in "${MODES[@]}"; do
        find . -mindepth 1 -delete
        silently cordon run "$mode" -- bash -ec "{ $1; } 2>&1"
        diff <(echo "$expected") <(echo "$output")
    done
}

@test "make, git commit and Python run silently" {
    need make cc git python3
    local mode
    git init -q
    echo 'int main(void) { return 0; }' >main.c
    printf 'all:\n\tmkdir -p out\n\tcc main.c -o out/main\n\tout/main\n' >Makefile
    for mode in "${MODES[@]}"; do
        rm -rf out
        silently cordon run "$mode" -- make
        silently cordon run "$mode" -- python3 -c 'import os, tempfile
with tempfile.TemporaryDirectory() as folder, open("note", "a") as note:
    os.mkdir(folder + "/inner")
    print(folder, file=note)'
        silently cordon run "$mode" -c 'git add -A && git commit -qm next'
    done
    [[ $(git rev-list --count HEAD) -eq 3 && -x out/main ]]
}

@test "the caller's umask and a default ACL shape what is made" {
    as_outside 'for mask in 077 002; do
        (umask $mask; mkdir d$mask; : >f$mask; mkfifo p$mask) & done; wait; stat -c "%n %a" *'
    command -v setfacl >/dev/null && setfacl -d -m o::rwx . || skip "ACLs cannot be set here"
    as_outside 'umask 077; mkdir d; : >f; : >d/f; stat -c "%n %a" d f d/f'
}

@test "rename and hard link work between new directories" {
    as_outside "mkdir -p a/b c; echo text >a/b/f; ln a/b/f c/g
        $HELPERS/act libc rename a/b c/b; $HELPERS/act libc rename c/b/f h; stat -c '%n %h' h c/g"
}

@test "a file comes from a wholly writable directory into a mixed one" {
    local mode
    for mode in "${MODES[@]}"; do
        echo first >"$SIBLING/a"
        echo second >"$SIBLING/b"
        silently cordon run "$mode" --allow write="$SIBLING" -c \
            "$HELPERS/act libc rename $SIBLING/a got && mv $SIBLING/b got"
        [[ $(cat got) == second && ! -e $SIBLING/a && $(stat -c %h got) -eq 1 ]]
        rm got
    done
}

@test "a directory that is removed and made again can still be written" {
    local mode
    for mode in "${MODES[@]}"; do
        mkdir -p out
        silently cordon run "$mode" -c 'rm -r out && mkdir out && echo text >out/file && cat out/file'
        [[ $output == text ]]
    done
}

@test "a new directory is as mkdir would make it, whether or not it was a spare" {
    as_outside 'umask 027; mkdir a; mkdir -m 1500 b; mkdir c d; stat -c "%n %a %h %U %G" *; ls -A a b'
    chmod g+s .
    as_outside 'mkdir a; stat -c "%n %a %G" a'
    [[ -z $(ls -A "$HOME/.local/state/cordon/spare") ]]
}

@test "a program runs from a cache directory that did not exist at the start" {
    local allow=(--allow "write=$HOME/.cache/tool" --allow "write=$HOME/.tool")
    silently cordon run "${allow[@]}" -c 'mkdir -p a b c ~/.cache/tool/bin ~/.tool
        cp /bin/true ~/.cache/tool/bin && ~/.cache/tool/bin/true && cp /bin/true ~/.tool && ~/.tool/true'
    rm -r "$HOME/.cache" "$HOME/.tool"
    run -0 cordon check "${allow[@]}"
    lacks "$output" gate
}

@test "a run's spare directory opens nothing else of Cordon's state" {
    cordon run -- true
    run -0 cordon run -- sh -c 'state=~/.local/state/cordon
        for how in libc forged; do "$0" $how list $state/spare; "$0" $how create $state/spare/x; done
        true' "$HELPERS/act" 2>/dev/null
    [[ $(grep -c '^EACCES' <<<"$output") -eq 4 ]]
}

@test "a FIFO whose writer comes late holds up no one else" {
    as_outside 'mkfifo pipe; cat pipe >got & for i in 1 2 3; do echo $i >>other; done
        echo late >pipe; wait; cat got other'
}

@test "a signal ends a wait for a FIFO" {
    as_outside 'mkfifo pipe; timeout 0.2 cat pipe || echo "ended with $?"'
}

@test "process substitution, and links in /proc, mean the caller's" {
    as_outside 'cat <(echo in); echo out | tee >(cat >copy) >/dev/null; mkdir d; cd d; echo here >f
        cat /proc/self/cwd/f /proc/thread-self/comm /proc/self/comm; exec 5<f; rm f; cat /dev/fd/5
        printf renamed >/proc/$$/comm; cat /proc/$$/comm; head -c 0 /proc/mounts /proc/net/dev'
}

@test "inherited files outside the policy can be reopened as they were given, and no further" {
    local mode
    for mode in "${MODES[@]}"; do
        cordon run "$mode" -c 'cat /dev/stdin >/dev/stderr' <"$HOME/.ssh/id_ed25519" 2>"$SIBLING/out"
        [[ $(cat "$SIBLING/out") == dummy-secret ]]
        run -2 cordon run "$mode" -c 'echo planted >/dev/stdin' <"$SIBLING/file"
        contains "$output" "cordon: denied write"
        [[ $(cat "$SIBLING/file") == precious ]]
    done
}

@test "a file made read-only can be written through the descriptor that made it" {
    as_outside 'umask 222; exec 5>f; echo text >&5; cat f; stat -c %a f'
}

@test "a program can be run the moment it has been written" {
    as_outside 'for i in $(seq 30); do cp /bin/true t$i; ./t$i; done; echo ran'
}

@test "a process that hides its memory is still served" {
    silently cordon run -- "$HELPERS/attempt-static" undumpable made
    [[ -e made ]]
}

@test "a watch on an allowed directory works" {
    as_outside "$HELPERS/act libc watch . && echo watching"
}

# bats test_tags=root
@test "the supervisor does nothing that a caller who gave up root could not" {
    need_root
    ! imitates docker || skip "without CAP_SYS_PTRACE a change of ids is refused"
    need setpriv
    local mode
    chmod 755 "$SCRATCH"
    chmod 1777 .
    (umask 077 && echo dummy-secret >private)
    for mode in "${MODES[@]}"; do
        run -0 cordon run "$mode" -- setpriv --reuid 65534 --regid 65534 --clear-groups \
            sh -c 'cat private; chmod 666 private; rm -f private; echo >made'
        lacks "$output" dummy-secret
        contains "$output" 'cat: private: Permission denied'
        lacks "$output" cordon
        [[ $(stat -c %a private) == 600 && $(stat -c %u:%g made) == 65534:65534 ]]
        rm made
    done
}

# bats test_tags=root
@test "root may use /dev/null, but not remove it or change its mode" {
    need_root
    mknod -m 666 null c 1 3 || skip "devices cannot be made here"
    run -1 cordon run -- chmod 600 null
    contains "$output" "cordon: denied write"
    [[ $(stat -c %a null) == 666 ]]
}

RECURSIVE_DENIALS=(--deny='read=**/*.key'{1..15})

@test "start-up looks into no tree" {
    need strace
    mkdir -p deep/{a,b,c}/{a,b,c}/bottom
    strace -f -o "$SCRATCH/trace" -e trace=%file cordon run "${RECURSIVE_DENIALS[@]}" -- true ||
        skip "strace does not work here"
    lacks "$(cat "$SCRATCH/trace")" bottom
    contains "$(cat "$SCRATCH/trace")" /true
}

@test "recursive denials hold for files made later" {
    local mode how late=deep/c/c/bottom/late.key15
    mkdir -p "${late%/*}"
    mkfifo "$SCRATCH"/{started,made}
    for mode in "${MODES[@]}"; do
        for how in libc direct; do
            { <"$SCRATCH/started" read -r && echo dummy >$late && echo >"$SCRATCH/made"; } 3>&- &
            run -1 cordon run "$mode" "${RECURSIVE_DENIALS[@]}" -- sh -c 'echo >&7; read -r _ <&8; "$@"' sh \
                "$HELPERS/act" $how read $late 7<>"$SCRATCH/started" 8<>"$SCRATCH/made"
            contains "$output" EACCES
            contains "$output" "cordon: denied read ./$late"
            "$HELPERS/act" $how read $late
            rm $late
        done
    done
}

@test "hooked reads of allowed files do not reach the supervisor" {
    need strace
    cordon doctor --json | grep -q 'gates can open' || skip "without Landlock every gate is closed"
    touch file{1..200}
    strace -f -o "$SCRATCH/trace" -e trace=process_vm_readv cordon run -- cat file* ||
        skip "strace does not work here"
    [[ $(grep -c 'process_vm_readv(' "$SCRATCH/trace") -lt 50 ]]
    strace -f -o "$SCRATCH/trace" -e trace=process_vm_readv cordon run --no-preload -- cat file*
    [[ $(grep -c 'process_vm_readv(' "$SCRATCH/trace") -ge 200 ]]
}

@test "Cordon works from a path with a space and a colon, which it may not read" {
    local place="$SCRATCH/odd place:1"
    mkdir "$place"
    cp -r "$BUILD/bin" "$BUILD/lib" "$place"
    run -1 "$place/bin/cordon" run --deny read="$place" --log "$SCRATCH/log" -- \
        env -i "$HELPERS/act" libc read "$HOME/.ssh/id_ed25519"
    lacks "$output" ld.so
    contains "$(cat "$SCRATCH/log")" '"via":"hook"'
}

@test "an exclusive creation at the descriptor limit leaves no file, so a second try succeeds" {
    need python3
    silently cordon run --no-preload -- python3 -Sc 'if 1:
        import errno, os, resource
        def create(): return os.open("new", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try: create()
        except OSError as error: print(errno.errorcode[error.errno], os.path.exists("new"))
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        create()'
    [[ $output == "EMFILE False" && -e new ]]
}
