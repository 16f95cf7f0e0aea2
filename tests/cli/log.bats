#!/usr/bin/env bats
# The log of a run: its records, the store, damage, and `cordon log`.
# shellcheck disable=SC2016,SC2154,SC2088

load scratch
load ../report/records

stored() { echo "$HOME"/.local/state/cordon/runs/*; }

@test "a log has a start, each decision and an end with counts" {
    run -4 cordon run --log log -c 'echo | tee -a ~/.bashrc; echo | tee -a ~/.bashrc; exit 4'
    same "$(from_log '[x["type"] for x in r]' <log)" "['start', 'decision', 'decision', 'end']"
    same "$(from_log '{(x["v"], x["run"]) for x in r} == {(1, r[0]["run"])}' <log)" True
    same "$(from_log '[d[1][k] for k in "verdict op target argv chain via call fix".split()]' <log)" \
        "['deny', 'write', '$HOME/.bashrc', ['tee', '-a', '$HOME/.bashrc'], ['sh'], 'hook', 'fopen', '--allow write=~/.bashrc']"
    same "$(from_log 'd[0]["rule"]["text"], r[-1]["status"], r[-1]["denied"]' <log)" \
        "('deny = ~/.bashrc', 4, 2)"
    same "$(cordon log last --json | from_log '[(x["type"], x.get("count")) for x in r[1:3]]')" \
        "[('decision', None), ('repeat', 1)]"
    run -1 cordon run --no-preload --log direct -- touch ~/x
    same "$(from_log 'd[0]["via"], d[0]["call"]' <direct)" "('backstop', 'openat')"
}

@test "--trace records allowed calls too" {
    silently cordon run --trace --log log -- touch made
    same "$(from_log '{x["verdict"] for x in d}' <log)" "{'allow'}"
    same "$(from_log "any(x['op'] == 'write' and x['target'] == '$PWD/made' for x in d)" <log)" True
}

@test "logs are private, whatever the umask" {
    (umask 0 && cordon run --log log -- true)
    same "$(stat -c %a log "$(stored)" ~/.local/state/cordon/runs | xargs)" '600 600 700'
    run -1 cordon run -- cat "$(stored)"
}

@test "log lists this workspace's runs, and shows one by id, by last or from a file" {
    run -0 cordon log
    contains "$output" 'no run is recorded'
    cordon run --workspace "$SIBLING" -- echo elsewhere
    run -1 cordon run --log log -- touch ~/x
    id=$(from_log 'r[0]["run"]' <log)
    run -0 cordon log
    same "${#lines[@]}" 2
    [[ ${lines[1]} == "$id "*" run "*" exit 1 "*" 1 "*"touch $HOME/x" ]]
    same "$(cordon log --json | from_log '[(x["run"], x["denied"]) for x in r]')" "[('$id', 1)]"
    for run in "$id" last log; do
        contains "$(cordon log "$run")" 'denied write ~/x  by touch'
    done
    run -2 cordon log 0123abcd
    contains "$output" 'no such run'
}

@test "many runs at once keep whole records, in the store and in one --log" {
    for i in {1..20}; do
        cordon run --messages none --log log -c "touch ~/a$i ~/b$i 2>/dev/null; true" &
        runs+=($!)
    done
    wait_for_all "${runs[@]}"
    same "$(from_log 'len(r), len({x["run"] for x in r})' <log)" '(80, 20)'
    same "$(cordon log --json | from_log '[x["denied"] for x in r] == [2] * 20')" True
}

@test "a damaged log gives what can be read, and a warning with the line" {
    run -1 cordon run --log log -- touch ~/a ~/b ~/c
    { sed -n 1,2p log && printf 'junk\0\n' && sed -n 3p log | head -c 50 && sed -n 4p log &&
        head -c 3000000 /dev/zero && printf '\n{"v":2,"type":"decision"}\n' && tail -c 30 log; } >bad
    run -0 --separate-stderr cordon log bad
    contains "$output" 'write ~/a'
    contains "$output" 'write ~/c'
    contains "$output" unfinished
    for line in 3 4 5 7; do contains "$stderr" "bad:$line: skipped a damaged line"; done
    contains "$stderr" 'bad:6: skipped a line written by a later Cordon'
    echo prose >not-a-log
    for file in not-a-log /dev/null /dev/zero "$HOME"; do
        run -2 cordon learn "$file"
    done
}

@test "a log with CRLF, a BOM, spaces and unknown fields means the same" {
    run -1 cordon run --log log -- touch ~/a
    python3 -c 'import json, sys
sys.stdout.write("\ufeff")
for line in open("log"):
    print(json.dumps({"new": [{"a": -1.5e3}], **json.loads(line)}, sort_keys=True), end="\r\n\r\n")' >other
    silently cordon log other --json
    same "$output" "$(cat log)"
}

@test "a run that was killed can still be explained" {
    mkfifo ready
    cordon run --messages none -c 'touch ~/x; echo $PPID >ready; exec sleep 60' 2>/dev/null &
    read -r supervisor <ready
    kill -KILL "$supervisor"
    wait $! || status=$?
    [[ $status -eq 137 ]]
    run -0 cordon why
    contains "$output" '(unfinished)'
    contains "$output" 'denied write ~/x'
}

@test "a log that cannot be written warns once, and the command goes on" {
    run -0 cordon run --log /dev/full -c 'touch ~/x ~/y 2>/dev/null; echo finished'
    same "$(lines_with "$output" 'No space left')" 1
    contains "$output" finished
    run -0 bash -c 'ulimit -f 64; cordon run --messages none -- bash -c \
        "for i in {1..400}; do : 2>/dev/null >~/\$i; done; echo finished" 2>&1 | cat'
    same "$(lines_with "$output" "cannot keep this run's log")" 1
    contains "$output" finished
    contains "$(cordon log last 2>&1)" 'denied write ~/20 '
}

@test "--log reaches a standard stream that is a socket, and '-' makes no file" {
    run -0 python3 -c 'if True:
        import socket, subprocess
        ours, theirs = socket.socketpair()
        subprocess.run("cordon run --log /dev/stderr true".split(), stderr=theirs, check=True)
        print(ours.recv(65536).decode())'
    contains "$output" '"type":"start"'
    run -125 cordon run --log - -- true
    [[ ! -e - ]]
}

@test "--log does not follow a link that a command may have planted" {
    ln -s ~/.bashrc log
    run -125 cordon run --log log -- true
    contains "$output" 'is a symbolic link'
    same "$(cat ~/.bashrc)" '# start-up'
    same "$(cordon run --log /dev/stdout -- true | from_log 'len(r)')" 2
}

@test "inside, the log shows this workspace alone and cannot be changed" {
    run -1 cordon run --workspace "$SIBLING" --log other -- touch ~/theirs
    id=$(from_log 'r[0]["run"]' <other)
    contains "$(cordon log "$id")" theirs
    run -2 cordon run -- cordon log "$id"
    lacks "$output" theirs
    run -0 --separate-stderr cordon run -c 'touch ~/ours ~/ours; cordon log; cordon why'
    contains "$output" 'denied write ~/ours  (2 calls)'
    lacks "$output" theirs

    run -0 cordon run -- python3 -c 'import ctypes, os
ask = lambda text: ctypes.CDLL(None).syscall({"x86_64": 16, "aarch64": 29}[os.uname().machine], -1, 0xc0d002, text)
assert ask(b"run ../../../../.ssh/id_ed25519") < 0 and ask(b"run ") < 0 and ask(b"") < 0
os.ftruncate(ask(b"run denied"), 0)'
    contains "$(cordon why)" '~/ours'
}
