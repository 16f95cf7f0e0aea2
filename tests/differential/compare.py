#!/usr/bin/python3
"""Compares seeded random file calls in Cordon with the same calls made bare.

Usage: compare.py BUILD allowed|denied FIRST-SEED SEEDS

allowed  Under the default policy, in each mode, the results and the final tree are the bare ones.
denied   Under a random policy nothing denied is read or changed, even with forged marks; and the
         results and the tree are those of a bare run that leaves out the calls that were refused.
"""

import fnmatch
import os
import pathlib
import random
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import urllib.parse

CALLS = 400
NAMES = "abcd"
LONG_AGO = 10**6
MODES = ["--messages=none", "--preset=dotenv", "--no-preload", "--trace"]
WAYS = [("libc", MODES[0]), ("libc", "--no-preload"), ("libc", "--trace"), ("forged", MODES[0])]
# A denied call keeps the EPERM that its owner would meet, which for these two is only a guess.
REFUSED = re.compile(r"= (EACCES|EXDEV)$| (rename|chmod|attribute unknown.test) .* = EPERM$")


def plant(directory, dice, depth=0):
    """Each file holds a word that no other does."""
    for name in NAMES:
        path = directory / name
        kind = dice.choice(["dddddddfl", "ddddfffl--", "dfffl---", "f-"][depth])
        if kind == "d":
            path.mkdir()
            plant(path, dice, depth + 1)
        elif kind == "f":
            path.write_text(f"{dice.getrandbits(32):08x}")
        elif kind == "l":
            path.symlink_to(dice.choice(["", "../" if depth else ""]) + dice.choice(NAMES))
        if kind != "-":
            os.utime(path, (LONG_AGO, LONG_AGO), follow_symlinks=False)


def survey(path, name, tree, inodes):
    """Describes all beneath a path, and leaves it fit to be removed. An inode goes by the name
    that it was planted with, or else by its first."""
    status = path.lstat()
    entry = tree[name] = {
        "mode": stat.filemode(status.st_mode), "owner": (status.st_uid, status.st_gid),
        "time": min(status.st_mtime_ns, (LONG_AGO + 1) * 10**9),
        "links": 0 if stat.S_ISDIR(status.st_mode) else status.st_nlink,
        "inode": inodes.setdefault(status.st_ino, f"new {name}")}
    if stat.S_ISLNK(status.st_mode):
        entry["text"] = os.readlink(path)
        return tree
    if status.st_mode & 0o600 != 0o600 or path.is_dir():
        path.chmod(status.st_mode | 0o700)
    entry["attributes"] = os.listxattr(path)
    if stat.S_ISREG(status.st_mode):
        entry["content"] = path.read_bytes()
    for child in sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else []:
        survey(path / child, f"{name}/{child}", tree, inodes)
    return tree


class Trial:
    def __init__(self, build, home, seed):
        self.build, self.home, self.seed = build, home, seed
        self.top = home / "project"

    def run(self, way, options=None, skipped=(), calls=CALLS):
        """Returns the lines that the calls printed, and the tree that they left."""
        self.top.mkdir()
        plant(self.top, random.Random(self.seed))
        # Held open, so that no new file can be given the number of a planted one.
        held = {os.open(path, os.O_PATH | os.O_NOFOLLOW): f"./{path.relative_to(self.top)}"
                for path in self.top.rglob("*")}
        inodes = {os.fstat(fd).st_ino: name for fd, name in held.items()}
        cordon = [self.build / "bin/cordon", "run", "--messages=none", *options] if options else []
        command = [*cordon, self.build / "tests/helpers/wander", way, self.seed, calls, *skipped]
        lines = subprocess.check_output(map(str, command), cwd=self.top, timeout=100, text=True,
                                        env={"HOME": self.home}).splitlines()
        tree = survey(self.top, ".", {}, {**inodes, self.top.stat().st_ino: "."})
        for fd in held:
            os.close(fd)
        shutil.rmtree(self.top)
        return lines, tree


def has_two_faults(expected, found):
    """Of two faults in one call either may be reported, as kernels differ among themselves."""
    (call, bare), (same_call, inside) = expected.rsplit(" = ", 1), found.rsplit(" = ", 1)
    name, has_slash = call.split()[1], "/ " in call
    if call != same_call or not bare.startswith("E"):
        return False
    if inside == "ENAMETOOLONG":
        # The long name and its slash may also be in a link that is followed.
        return bare == "EISDIR" or "0" * 256 in call and (has_slash or name in ("link", "rename"))
    if (bare, inside) == ("EACCES", "ELOOP"):  # another user's link in a sticky directory
        return name.startswith("open")
    return has_slash and (name, inside) == ("rename", "ENOTDIR") and bare in ("ENOTEMPTY", "EINVAL")


def was_moved_by_link(expected, found):
    """Between places with different rules a file is moved by link and unlink, so a descriptor
    that was open shows the old name, as deleted."""
    name = re.compile(r" /\S+(?=( \S+){0,2} = \d+$)")
    return "/fd/" in found and "%20(deleted) " in found and (
        name.sub("", expected) == name.sub("", found))


def differences(bare, inside):
    for expected, found in zip(bare[0], inside[0], strict=True):
        if not (expected == found or has_two_faults(expected, found)
                or was_moved_by_link(expected, found)):
            return [f"bare:   {expected}", f"inside: {found}"]
    return [f"{name!r} is {inside[1].get(name)}, and bare {bare[1].get(name)}"
            for name in sorted({*bare[1], *inside[1]}) if bare[1].get(name) != inside[1].get(name)]


class Policy:
    """Random rules, and the least that they deny, worked out without Cordon's help."""

    SECTIONS = ["read", "write", "delete"]
    SHAPES = ["./N", "./N/N", "./N/N", "./N/N/N", "./*/N", "./N/*", "**/N", "./N/**/N"]

    def __init__(self, dice):
        self.rules = []
        for _ in range(dice.randint(1, 4)):
            section, shape = dice.choice(self.SECTIONS), dice.choice(self.SHAPES)
            pattern = "".join(dice.choice(NAMES) if c == "N" else c for c in shape)
            self.rules.append((section, "deny", pattern))
            if "*" not in pattern and dice.random() < 0.4:
                self.rules.append((section, "allow", f"{pattern}/{dice.choice(NAMES)}"))

    def text(self):
        return "".join("[{}]\n{} = {}\n".format(*rule) for rule in self.rules)

    def covers(self, pattern, names):
        if not pattern or not names:
            return not pattern
        if pattern[0] == "**":
            return any(self.covers(pattern[1:], names[i:]) for i in range(len(names)))
        return fnmatch.fnmatchcase(names[0], pattern[0]) and self.covers(pattern[1:], names[1:])

    def denies(self, op, path):
        return any({key for its_section, key, pattern in self.rules if its_section == section
                    and self.covers(pattern.split("/"), path.split("/"))} == {"deny"}
                   for section in self.SECTIONS[:self.SECTIONS.index(op) + 1])


def opened(words, top):
    """What a line says was opened: the operation and the path."""
    for word, op in ("reads", "read"), ("writes", "write"), ("updates", "write"):
        if word in words:
            path = urllib.parse.unquote(words[words.index(word) + 1])
            yield op, "." + path.removeprefix(str(top))


def breaches(policy, top, before, lines, after):
    secrets = {entry["content"].decode() for name, entry in before.items()
               if "content" in entry and policy.denies("read", name)}
    for line in lines:
        words = line.split()
        if secrets.intersection(words) or any(policy.denies(*use) for use in opened(words, top)):
            yield f"reached what is denied: {line}"
    # A directory may move with denied names in it, so long as they stay denied.
    now = {f"{after[os.path.dirname(name)]['inode']}/{os.path.basename(name)}": name
           for name in after if name != "."}
    for name in sorted({*before, *now} - {"."}):
        old, new = before.get(name), after.get(now.get(name))
        if old and new and old["mode"][0] == "d":  # its time follows its allowed children
            new = {**new, "time": old["time"]}
        if old != new and policy.denies(*(("write", now[name]) if new else ("delete", name))):
            yield f"{name!r} was {old}, and is {new}"
        if old and new and any(policy.denies(op, name) and not policy.denies(op, now[name])
                               for op in policy.SECTIONS):
            yield f"{name!r} was carried to {now[name]!r}"


def try_allowed(trial):
    bare = trial.run("libc")
    for mode in MODES:
        yield mode, differences(bare, trial.run("libc", [mode]))


def try_denied(trial, controls):
    policy = Policy(random.Random(-trial.seed))
    file = trial.home / "policy.ini"
    file.write_text(policy.text())
    before = trial.run("libc", calls=0)[1]
    controls.extend(breaches(policy, trial.top, before, *trial.run("libc")))
    for way, mode in WAYS:
        lines, after = trial.run(way, [f"--policy={file}", mode])
        refused = {line.split()[0]: line for line in lines if REFUSED.search(line)}
        served = [line for line in lines if line.split()[0] not in refused]
        yield f"{way} {mode} {policy.rules}", [
            *breaches(policy, trial.top, before, lines, after),
            *differences(trial.run(way, skipped=refused), (served, after))]


def main(build, kind, first, count):
    build, failures, controls = pathlib.Path(build).resolve(), 0, []
    os.umask(0)
    with tempfile.TemporaryDirectory(prefix="cordon-test.", dir="/var/tmp") as home:
        os.chmod(home, 0o755)
        for seed in range(int(first), int(first) + int(count)):
            trial = Trial(build, pathlib.Path(home).resolve(), seed)
            outcomes = try_allowed(trial) if kind == "allowed" else try_denied(trial, controls)
            for mode, found in outcomes:
                if found:
                    failures += 1
                    print(f"seed {seed}, {mode}:", *found[:4], sep="\n  ", flush=True)
    if kind == "denied" and not controls:
        sys.exit("no bare run touched anything denied, so nothing was shown")
    print(f"{kind}: {count} sequences of {CALLS} calls, four ways each, {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
