"""Prints each place where this process can find a value: its memory, every process's, and files.

The value is given and compared in hexadecimal, so that the search does not plant it.

Usage: search.py HEX DIRECTORY...
"""

import glob
import os
import sys


def read(path, start=0, size=1 << 24):
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        return os.pread(fd, size, start)
    except (OSError, OverflowError):
        return b""
    finally:
        os.close(fd)


def memory_of(process):
    for line in read(f"{process}/maps").decode().splitlines():
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        if end - start <= 1 << 26:
            yield read(f"{process}/mem", start, end - start)


def relatives():
    """This process and its ancestors, with the children of each: all of Cordon's are among them."""
    pid, found = os.getpid(), set()
    for _ in range(4):
        found.add(pid)
        pid = int(read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
    for _ in range(2):
        for parent in list(found):
            for children in glob.glob(f"/proc/{parent}/task/*/children"):
                found.update(map(int, read(children).split()))
    return [f"/proc/{pid}" for pid in found]


def places():
    for process in relatives():
        yield from ((f"{process}/mem", data) for data in memory_of(process))
        for path in (f"{process}/environ", f"{process}/cmdline", *glob.glob(f"{process}/fd/*")):
            yield path, read(path)
    for top in sys.argv[2:]:
        for directory, _, names in os.walk(top):
            yield from ((f"{directory}/{name}", read(f"{directory}/{name}")) for name in names)


for place, contents in places():
    if sys.argv[1] in contents.hex():
        print("found in", place)
print("searched")
