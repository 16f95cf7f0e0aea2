#!/usr/bin/python3
"""Makes seeded random file calls in several runs, and compares the tree after each undo and redo.

Usage: undo.py BUILD exact|killed|full FIRST-SEED SEEDS

exact   Each undo gives the tree before its run, and each redo the tree after it.
killed  The same, when the supervisor or the undo is killed at a random point.
full    The state's file system fills up. The undo is exact, or both it and the run say that it is not.

The workspace is made in $UNDO_WORK, by default /var/tmp. The state goes in $UNDO_STATE, by default
beside it; for `full` that must be a small file system of its own.
"""

import contextlib
import os
import pathlib
import random
import select
import shutil
import signal
import stat
import subprocess
import sys
import tempfile

sys.dont_write_bytecode = True
from compare import plant, survey

RUNS = 3
CALLS = 250
WAYS = [("wander", "libc"), ("wander-static", "libc"), ("wander", "forged")]
STATED_LOSS = "other names are not known"  # what a run says of the one loss that the manual states


class Failure(Exception):
    pass


def describe(path, name, tree, inodes):
    """Leaves all as it was. A file with several names goes by the first."""
    status = path.lstat()
    entry = tree[name] = {"mode": stat.filemode(status.st_mode),
                          "owner": (status.st_uid, status.st_gid),
                          "inode": inodes.setdefault(status.st_ino, name)}
    if stat.S_ISLNK(status.st_mode):
        entry["text"] = os.readlink(path)
    elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
        needed = 0o500 if stat.S_ISDIR(status.st_mode) else 0o400
        if closed := status.st_mode & needed != needed:
            path.chmod(status.st_mode | needed)
        entry["attributes"] = {key: os.getxattr(path, key) for key in os.listxattr(path)}
        if stat.S_ISREG(status.st_mode):
            entry["content"] = path.read_bytes()
        else:
            for child in sorted(os.listdir(path)):
                describe(path / child, f"{name}/{child}", tree, inodes)
        if closed:
            path.chmod(status.st_mode)
    return tree


def family(pid):
    """A process and its descendants, each before its children."""
    found = [pid]
    for children in pathlib.Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += [each for child in children.read_text().split() for each in family(int(child))]
    return found


class Trial:
    def __init__(self, build, home, state, seed):
        self.build, self.state, self.seed, self.dice = build, state, seed, random.Random(seed)
        self.top = home / "project"
        self.top.mkdir()
        plant(self.top, self.dice)
        self.options = {"cwd": home, "text": True, "errors": "replace",
                        "env": {"HOME": home, "XDG_STATE_HOME": state}}
        self.mishaps = 0

    def tree(self):
        return describe(self.top, ".", {}, {})

    def start(self, command, *arguments, **options):
        words = [self.build / "bin/cordon", command, f"--workspace={self.top}", *arguments]
        return subprocess.Popen(map(str, words), stderr=subprocess.PIPE,
                                **{"stdout": subprocess.DEVNULL, **self.options, **options})

    def start_run(self, number, calls=CALLS, **options):
        program, way = WAYS[(self.seed + number) % len(WAYS)]
        return self.start("run", self.build / "tests/helpers" / program, way,
                          self.seed * RUNS + number, calls, cwd=self.top, **options)

    def run(self, number):
        """Returns what Cordon said."""
        process = self.start_run(number)
        said = process.communicate(timeout=100)[1]
        if process.returncode:
            raise Failure(f"run {number} exited {process.returncode}: {said}")
        return said

    def expect(self, command, tree, statuses=(0,)):
        process = self.start(command)
        said = process.communicate(timeout=100)[1]
        found = self.tree()
        wrong = [f"{name!r} is {found.get(name)}, not {tree.get(name)}"
                 for name in sorted({*tree, *found}) if tree.get(name) != found.get(name)]
        if wrong or process.returncode not in statuses:
            raise Failure("\n  ".join([f"{command} exited {process.returncode}: {said}", *wrong[:4]]))

    def expect_no_false_claim(self, tree):
        """For a run that could not save everything."""
        process = self.start("undo")
        said = process.communicate(timeout=100)[1]
        if process.returncode == 0 and self.tree() != tree:
            raise Failure(f"undo claimed to be complete: {said}")

    def journals(self):
        return set(self.state.glob("cordon/undo/*/*/journal"))

    def kill_on_the_way(self, start, size):
        """Kills all that `start` starts once its journal has grown to `size`.

        Returns whether it was still running, and what it had said."""
        earlier, process = self.journals(), start()
        while process.poll() is None and not (new := self.journals() - earlier):
            pass
        handles = []
        for pid in family(process.pid) if process.returncode is None else []:
            with contextlib.suppress(ProcessLookupError):
                handles.append(os.pidfd_open(pid))
        while process.poll() is None and min(new).stat().st_size < size:
            pass
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
        said = process.communicate(timeout=100)[1]
        for handle in handles:
            select.select([handle], [], [], 100)
            os.close(handle)
        killed = process.returncode == -signal.SIGKILL
        self.mishaps += killed
        return killed, said


def try_exact(trial):
    trees = [trial.tree()]
    for number in range(RUNS):
        if trial.top.stat().st_mode & 0o700 != 0o700:
            break
        if STATED_LOSS in trial.run(number):
            return
        trees.append(trial.tree())
    for command, order in ("undo", trees[-2::-1]), ("redo", trees[1:]), ("undo", trees[-2::-1]):
        for tree in order:
            trial.expect(command, tree)


def try_killed(trial):
    before = trial.tree()
    _, said = trial.kill_on_the_way(lambda: trial.start_run(0, 10**6),
                                    trial.dice.randrange(500, 30000))
    if STATED_LOSS in said:
        trial.expect_no_false_claim(before)
        return
    after = trial.tree()
    for command, tree in ("undo", before), ("redo", after):
        killed, _ = trial.kill_on_the_way(lambda: trial.start(command), trial.dice.randrange(6000))
        if killed:
            trial.expect(command, tree, (0, 1))  # 1 if it had just finished
        elif trial.tree() != tree:
            raise Failure(f"{command} gave another tree")


def try_full(trial):
    before = trial.tree()
    disk = os.statvfs(trial.state)
    if disk.f_blocks * disk.f_frsize > 64 << 20:
        sys.exit("$UNDO_STATE must be a file system of at most 64 MB, since it is filled")
    ballast = trial.state / "ballast"
    # Records stop at a full disk, and copies at a twentieth of it.
    free = trial.dice.choice([0, disk.f_blocks // 20]) + trial.dice.randrange(12)
    ballast.write_bytes(bytes((disk.f_bavail - free) * disk.f_frsize))
    said = trial.run(0)
    ballast.unlink()
    trial.mishaps += "the disk is" in said
    if "the disk is" in said or STATED_LOSS in said:
        trial.expect_no_false_claim(before)
    else:
        trial.expect("undo", before)


def main(build, kind, first, count):
    build, failures, mishaps = pathlib.Path(build).resolve(), 0, 0
    os.umask(0)
    work = os.environ.get("UNDO_WORK", "/var/tmp")
    for seed in range(int(first), int(first) + int(count)):
        home, state = (pathlib.Path(tempfile.mkdtemp(prefix="cordon-test.", dir=place)).resolve()
                       for place in (work, os.environ.get("UNDO_STATE", work)))
        trial = Trial(build, home, state, seed)
        try:
            {"exact": try_exact, "killed": try_killed, "full": try_full}[kind](trial)
        except Failure as failure:
            failures += 1
            print(f"seed {seed}: {failure}", flush=True)
        finally:
            survey(trial.top, ".", {}, {})
            shutil.rmtree(home)
            shutil.rmtree(state)
        mishaps += trial.mishaps
    if kind != "exact" and not mishaps:
        sys.exit("nothing was killed or ran out of space, so nothing was shown")
    print(f"{kind}: {count} sequences, {mishaps} mishaps, {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
