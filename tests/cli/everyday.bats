#!/usr/bin/env bats
# Everyday uses of language runtimes go as they do outside, in each mode and with no message.
# Python's pools and Java's interfaces are tried with the network.

load scratch

as_outside() {
    local expected mode
    expected=$("$@" </dev/null)
    for mode in "${MODES[@]}"; do
        silently cordon run --fail-on-denial "$mode" -- "$@" </dev/null
        [[ -n $output && $output == "$expected" ]]
    done
}

@test "Python's asyncio hands a job to a thread, and runs a child" {
    need python3
    as_outside python3 -c 'if True:
        import asyncio
        async def main():
            child = await asyncio.create_subprocess_shell("echo child", stdout=-1)
            print(await asyncio.to_thread(abs, -1), await child.communicate())
        asyncio.run(main())'
}

@test "Python makes a virtual environment that runs" {
    need python3
    as_outside sh -c 'python3 -m venv --clear --without-pip venv &&
        venv/bin/python -c "import sys; print(sys.prefix)"'
}

@test "Node's execSync talks to its child" {
    need node
    as_outside node -p 'require("child_process").execSync("tr a b", {input: "a"}).toString()'
}

@test "ssh prints its settings" {
    need ssh
    # ssh finds the home directory in the password file, so it is given its settings by name.
    printf 'Host localhost\nPort 2222\n' >"$HOME/.ssh/config"
    as_outside ssh -T -F "$HOME/.ssh/config" -G localhost
    contains "$output" 'port 2222'
}

@test "a virtual environment outside the workspace is denied once, and leaves nothing" {
    need python3
    make_venv=(python3 -m venv --without-pip "$SIBLING/venv")
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" -- "${make_venv[@]}"
        [[ $(grep -c '^cordon: denied write ~/sibling/venv$' <<<"$output") -eq 1 ]]
        [[ ! -e $SIBLING/venv ]]
    done
    "${make_venv[@]}"
    [[ -f $SIBLING/venv/pyvenv.cfg ]]
}

@test "git add -A and grep -r find nothing of Cordon's during a run" {
    git init -q
    echo text >file
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -c 'git add -A && git ls-files &&
            grep -rl --exclude-dir=.git . . && LC_ALL=C ls -A'
        [[ ${lines[*]} == 'file ./file .git file' ]]
    done
}

@test "bash runs its exit trap on SIGTERM, and still dies by the signal" {
    cordon run -- bash -c 'trap "touch trapped" EXIT; touch ready; while :; do sleep 0.05; done' 3>&- &
    eventually test -e ready
    kill -TERM $!
    wait $! || status=$?
    [[ $status -eq 143 && -e trapped ]]
}

@test "tar extracts directories, links and modes as it does outside" {
    need tar
    mkdir -p tree/a/b
    echo text >tree/a/b/file
    ln tree/a/b/file tree/hard
    ln -s a/b/file tree/soft
    chmod 750 tree/a
    tar -cf tree.tar tree
    for mode in "${MODES[@]}"; do
        rm -r tree
        silently cordon run "$mode" -- tar -xpf tree.tar
        silently tar --compare -f tree.tar
    done
}
