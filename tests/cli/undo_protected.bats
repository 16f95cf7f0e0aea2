#!/usr/bin/env bats
# An undo runs outside the sandbox, and must not do for a command what the policy denies it.
# shellcheck disable=SC2016 # scripts expand in the sandbox

load undo

setup() {
    scratch_setup
    # Runs an undo, and meanwhile applies the first argument to each of its temporary names.
    cat >../tamper.py <<'END'
import glob, os, subprocess, sys
undo = subprocess.Popen(["cordon", "undo"])
while undo.poll() is None:
    for name in glob.glob(".cordon-undo-*"):
        try: exec(sys.argv[1])
        except OSError: pass
sys.exit(undo.returncode)
END
}

@test "a symlink swapped in during an undo does not reach a name that may not be one" {
    run ! cordon run ln -s planted .claude
    head -c 30M /dev/urandom >.claude
    before=$(cksum <.claude)
    cordon run --session s -c 'echo changed >.claude'
    run cordon run --session s python3 ../tamper.py \
        'os.rename(name, "taken"); os.symlink("planted", name)'
    [[ ! -L .claude && $(cksum <.claude) == "$before" ]]
}

@test "from inside, a move is not undone by way of a name with fewer protections" {
    mkdir one.d
    cordon run --session s --deny 'write=./*.d/hook' mv one.d two.d
    run -1 cordon run --session s --deny 'write=./*.d/hook' python3 ../tamper.py \
        'open(name + "/hook", "w")'
    contains "$output" 'may not be changed from this sandbox'
    [[ $(echo ./*.d ./*.d/*) == './two.d ./*.d/*' ]]
    cordon undo
    [[ -d one.d && ! -e two.d ]]
}

@test "from inside, undo by path does not copy a file that may not be read" {
    echo dummy-secret >public
    cordon run --session s mv public private
    run ! cordon run --session s --deny read=./private cordon undo --force -- public
    [[ ! -e public ]]
    cordon run --session s cordon undo -- public
    [[ $(<public) == dummy-secret ]]
}
