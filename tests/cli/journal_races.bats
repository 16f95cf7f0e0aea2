#!/usr/bin/env bats
# Changes made at once by several threads, some with a forged mark, must all be undone.
# shellcheck disable=SC2016 # the commands are expanded in the sandbox

load scratch

describe() {
    find one two -printf '%p %y %m\n' | sort
    find one two -type f -exec cksum {} + | sort -k 3
}

# STORM_ROUNDS is for `make test-races`. Each round starts afresh, since only the first change to a
# file can lose it.
@test "no change escapes the journal in a race" {
    local seed path before
    for ((seed = 1; seed <= ${STORM_ROUNDS:-12}; seed++)); do
        rm -rf one two new node_modules "$HOME/.local/state"
        mkdir -p {one,two}/{a,b} node_modules
        for path in {one,two}/{c,d,{a,b}/{a,b,c}}; do echo "$path" >"$path"; done
        before=$(describe)
        # A new directory and a skipped one both have a rule in the floor.
        run -0 --separate-stderr cordon run "${MODES[seed % ${#MODES[@]}]}" -- \
            sh -c 'mkdir new && "$0" "$1" 600 one two new node_modules' "$HELPERS/storm-static" "$seed"
        [[ $output -gt 30 && $(describe) != "$before" ]]
        cordon undo >/dev/null
        diff <(echo "$before") <(describe) || { echo "seed $seed" && false; }
    done
}

@test "a name that becomes a FIFO while it is being created stops no other change" {
    need python3
    # With a file for its output, a supervisor that hangs cannot hold up the test.
    timeout -s KILL 30 "$BUILD/bin/cordon" run -- python3 -c '
import contextlib, ctypes, os, signal
writers = []
for _ in range(3):
    if (pid := os.fork()) == 0:
        libc = ctypes.CDLL(None)  # unlike os.open, it does not try again after a signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
        while True: libc.close(libc.open(b"file", os.O_WRONLY | os.O_CREAT, 0o600))
    writers.append(pid)
for step in (os.unlink, os.mkfifo) * 1500:
    with contextlib.suppress(OSError): step("file")
for pid in writers: os.kill(pid, signal.SIGKILL)' &>"$SCRATCH/output" 3>&-
}
