"""Forges the boundaries of steps from inside a sandbox. Usage: steps.py FUNCTION [NUMBER]"""

import contextlib
import ctypes
import os
import random
import shutil
import sys

MESSAGE_QUERY = 0xC0D002
LIBC = ctypes.CDLL(None)


def ask(text):
    fd = LIBC.ioctl(-1, MESSAGE_QUERY, text.encode())
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def begin():
    return ask('step begin {"v": 1, "type": "start", "argv": ["forged"]}')


def end():
    return ask("step end 0")


def write(path, text, mode="w"):
    with open(path, mode) as file:
        file.write(text)


def overwrite_deleted():
    fd = os.open("src/a", os.O_PATH)
    assert begin()
    os.unlink("src/a")
    assert end()
    write(f"/proc/self/fd/{fd}", "bad\n")


def malformed():
    for text in ["step ", "step begin ", "step begin {}", "step end 0", "step seal 0 2",
                 'step begin {"v": 1, "type": "start", "argv": []}', "!step seal 0 2 ",
                 "step begin " + "x" * 99999]:
        assert not ask(text), text


def denied():
    assert begin()
    with contextlib.suppress(OSError):
        write(os.environ["HOME"] + "/sibling/new", "")
    assert end()


def by_descriptor():
    os.execve(os.open("/bin/bash", os.O_RDONLY), ["bash", "-c", "echo ran"], os.environ)


def flood(count):
    for number in range(count):
        if os.fork() == 0:
            begin()
            write("flood", str(number))
            end()
            os._exit(0)
        os.wait()


held = []


def change(dice):
    def path():
        return "/".join(dice.choice(["src", "a", "b"]) for _ in range(dice.choice([1, 1, 2, 2, 3])))

    with contextlib.suppress(OSError):
        dice.choice([
            lambda: write(path(), str(dice.random()), dice.choice("wa")),
            lambda: os.rename(path(), path()),
            lambda: os.rename(path(), path()),
            lambda: os.rename(path(), os.environ["TMPDIR"] + "/away"),
            lambda: os.rename(os.environ["TMPDIR"] + "/away", path()),
            lambda: os.mkdir(path()),
            lambda: held.append(open(path(), "a")),
            lambda: held and print(dice.random(), file=dice.choice(held), flush=True),
            lambda: os.unlink(path()),
            lambda: os.chmod(path(), dice.choice([0o700, 0o755])),
            lambda: shutil.rmtree(path()),
        ])()


def interleave(seed):
    """Three steps and the program itself take turns at changing the same few names."""
    dice = random.Random(seed)
    done, finish = os.pipe()
    orders = []
    for _ in range(3):
        wait, order = os.pipe()
        orders.append(order)
        if os.fork() == 0:
            assert begin()
            while (word := os.read(wait, 4)) != b"exit":
                change(random.Random(word))
                os.write(finish, b".")
            end()
            os._exit(0)
    for _ in range(150):
        if dice.random() < 0.2:
            change(dice)
        else:
            os.write(dice.choice(orders), dice.randbytes(4))
            os.read(done, 1)
    for order in orders:
        os.write(order, b"exit")
        os.wait()


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
