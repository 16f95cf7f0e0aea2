#!/usr/bin/env bats
# An open that waits for a lease must not keep the lease's holder from changing files.

load scratch

@test "the holder of a lease can write files while another's open waits for it" {
    need python3
    cat >../lease.py <<'END'
import fcntl, os, signal, sys
kind, flags = getattr(fcntl, sys.argv[1]), os.O_WRONLY | os.O_TRUNC | getattr(os, sys.argv[2])
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
lease = os.open("file", os.O_RDONLY)
fcntl.fcntl(lease, fcntl.F_SETLEASE, kind)
if os.fork() == 0:
    os.close(lease)
    fd = os.open("file", flags)
    os.write(fd, b"new")
    os._exit(not os.get_blocking(fd))
signal.sigwait([signal.SIGIO])
open("flushed", "w").write(os.read(lease, 9).decode())
os.close(lease)
sys.exit(os.wait()[1] != 0)
END
    local mode lease
    for mode in "${MODES[@]}"; do
        for lease in {F_RDLCK,F_WRLCK}\ {O_CREAT,O_WRONLY}; do
            echo old >file
            # shellcheck disable=SC2086 # two arguments
            silently cordon run "$mode" python3 ../lease.py $lease
            [[ $(<flushed) == old && $(<file) == new ]]
            cordon undo
            [[ $(<file) == old && ! -e flushed ]]
        done
    done
}
