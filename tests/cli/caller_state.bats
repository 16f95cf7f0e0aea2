#!/usr/bin/env bats
# The supervisor keeps handles on its last caller, and the floor lets a readable file be truncated.
# Neither may show.

load scratch

@test "each call is made with the umask and the directory that its thread has at that moment" {
    mkdir one two
    cat >"$SCRATCH/calls.py" <<'PYTHON'
import ctypes, os, threading
libc = ctypes.CDLL(None)
CLONE_FS, CLONE_FILES, PR_SET_NAME = 0x200, 0x400, 15
def make(name, umask=None, directory=None):
    if umask is not None: os.umask(umask)
    if directory: os.dup2(os.open(directory, os.O_RDONLY), 50)
    os.close(os.open(name, os.O_CREAT | os.O_WRONLY, 0o666, dir_fd=50))
def apart():
    assert libc.unshare(CLONE_FS | CLONE_FILES) == 0
    libc.prctl(PR_SET_NAME, b"\nUmask:\t0000")
    make("c", 0o027, "one")
make("a", 0o022, "one")
make("b", 0o077, "two")
thread = threading.Thread(target=apart)
thread.start(); thread.join()
make("d")
PYTHON
    silently cordon run --preset dotenv -- python3 "$SCRATCH/calls.py"
    [[ $(stat -c %n=%a one/* two/* | xargs) == 'one/a=644 one/c=640 two/b=600 two/d=600' ]]
}

@test "no flags of open empty a file that may only be read" {
    cat >"$SCRATCH/empty.py" <<'PYTHON'
import contextlib, os, sys
for access in os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_ACCMODE, os.O_PATH:
    for more in 0, os.O_TRUNC, os.O_TRUNC | os.O_CREAT, os.O_TRUNC | os.O_APPEND:
        for path in sys.argv[1], f"/proc/self/fd/{os.open(sys.argv[1], os.O_RDONLY)}":
            with contextlib.suppress(OSError): os.ftruncate(os.open(path, access | more), 0)
            with contextlib.suppress(OSError): os.truncate(path, 0)
PYTHON
    echo kept >"$SIBLING/file"
    cordon run --messages none -- python3 "$SCRATCH/empty.py" "$SIBLING/file"
    cordon run --messages none --no-preload -- python3 "$SCRATCH/empty.py" "$SIBLING/file"
    "$HELPERS/outer" listener cordon run --best-effort --messages none --no-preload -- \
        python3 "$SCRATCH/empty.py" "$SIBLING/file"
    [[ $(<"$SIBLING/file") == kept ]]
    python3 "$SCRATCH/empty.py" "$SIBLING/file"
    [[ ! -s $SIBLING/file ]]
}
