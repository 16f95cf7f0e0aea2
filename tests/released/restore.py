"""Puts the files that `record` kept back in their places, under another scratch directory.

Usage: restore.py FIXTURES SCRATCH
"""
import pathlib
import sys

RECORDED = "/var/tmp/cordon-fixture"


def fnv1a(text):
    """A stored run's name holds this hash of its workspace's path."""
    value = 0xcbf29ce484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return f"{value:016x}"


fixtures, scratch = pathlib.Path(sys.argv[1]), sys.argv[2]
for line in (fixtures / "places").read_text().splitlines():
    name, place = line.replace(RECORDED, scratch).split(" ", 1)
    for workspace in "/home/project", "/home/named":
        place = place.replace(fnv1a(RECORDED + workspace), fnv1a(scratch + workspace))
    path = pathlib.Path(scratch, "home", place)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((fixtures / name).read_bytes().replace(RECORDED.encode(), scratch.encode()))
