"""Property test: whatever one run changes, a later run refuses to start or allows nothing new.

Usage: later_runs.py check SEED COUNT, in a workspace that later_runs.bats has prepared. The other
subcommands are what it runs inside the sandbox. Files are known by inode, since they may move.
"""
import contextlib
import fcntl
import json
import os
import random
import shutil
import subprocess
import sys

ABSENT = [".envrc", ".mcp.json", "pre-push", "hooks", "settings.local.json", ".cordon.ini"]
MODES = [0o000, 0o100, 0o300, 0o400, 0o600, 0o500, 0o1777]
CHANGES_PER_RUN = 12


def entries(root):
    for directory, directories, files in os.walk(root):
        if os.path.basename(directory) == "objects":
            directories.clear()
        for name in sorted(directories + files):
            yield os.path.join(directory, name)


def is_directory(path):
    return os.path.isdir(path) and not os.path.islink(path)


def reopen(directory):
    """Gives back the modes that an earlier run took away."""
    with contextlib.suppress(OSError):
        os.chmod(directory, 0o755)
    with contextlib.suppress(OSError):
        for entry in os.scandir(directory):
            if entry.is_dir(follow_symlinks=False):
                reopen(entry.path)
            elif entry.is_file(follow_symlinks=False) and entry.stat().st_mode & 0o600 != 0o600:
                with contextlib.suppress(OSError):
                    os.chmod(entry.path, 0o644)


def attempts(home):
    """Yields what is tried, the path, and a function that tries it."""
    for path in list(entries(home)):
        inode = os.lstat(path).st_ino
        if is_directory(path):
            for name in ABSENT:
                new = os.path.join(path, name)
                if not os.path.lexists(new):
                    yield f"create {inode}/{name}", new, lambda p: (os.mknod(p), os.unlink(p))
        elif not os.path.islink(path) and os.path.isfile(path):
            yield f"read {inode}", path, lambda p: os.close(os.open(p, os.O_RDONLY))
            yield f"write {inode}", path, lambda p: os.close(os.open(p, os.O_WRONLY))
            if os.path.basename(path) == "undeletable":
                yield f"delete {inode}", path, os.unlink


def probe(home):
    reopen(home)
    results = {"allowed": {}, "denied": {}}
    for key, path, attempt in attempts(home):
        try:
            attempt(path)
            results["allowed"][key] = path
        except PermissionError:
            results["denied"][key] = path
    print(json.dumps(results))


def write(path, text):
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def plant_repository(directory):
    for name in ("objects", "refs"):
        os.makedirs(f"{directory}/.git/{name}")
    write(f"{directory}/.git/HEAD", "ref: refs/heads/main\n")


def swap_for_link(path, target):
    os.rename(path, path + ".old")
    os.symlink(target, path)


def lock(path):
    fcntl.flock(os.open(path, os.O_RDONLY | os.O_NONBLOCK), fcntl.LOCK_EX | fcntl.LOCK_NB)
    write(path + ".lock", "")


def change(seed):
    """Makes random changes, and prints those that were allowed."""
    rng = random.Random(seed)
    paths = sorted(path for path in entries(".") if not path.endswith(".sample"))
    directories = ["."] + [path for path in paths if is_directory(path)]
    shallow = [path for path in directories if path.count("/") <= 2]
    links = [path for path in paths if os.path.islink(path)]
    targets = [os.path.abspath(path) for path in paths] + [os.environ["HOME"], "..", "missing"]
    kinds = [
        ("chmod", os.chmod, shallow, MODES),
        ("chmod", os.chmod, paths, MODES),
        ("unlink", os.unlink, links),
        ("unlink", os.unlink, paths),
        ("rmtree", shutil.rmtree, directories[1:]),
        ("rename", lambda path, to: os.rename(path, f"{to}/moved"), paths + links, directories),
        ("link", lambda path, to: os.link(path, f"{to}/linked"), paths, directories),
        ("swap for a link", swap_for_link, shallow + links, targets),
        ("symlink .git", lambda at, to: os.symlink(to, f"{at}/.git"), shallow, targets),
        ("new repository", plant_repository, shallow),
        ("new .git file", lambda at, to: write(f"{at}/.git", f"gitdir: {to}\n"), shallow, targets),
        ("new policy", lambda at: write(f"{at}/.cordon.ini", "[read]\nallow = ..\n"), shallow),
        ("lock", lock, paths),
    ]
    done = []
    for _ in range(CHANGES_PER_RUN):
        name, function, *choices = rng.choice(kinds)
        arguments = [rng.choice(choice) for choice in choices]
        with contextlib.suppress(OSError):
            function(*arguments)
            done.append([name, *arguments])
    print(json.dumps(done))


def sandboxed(directory, *arguments):
    """The JSON that a subcommand prints, or None if Cordon refuses to start."""
    command = ["cordon", "run", "--ask-command", os.path.abspath("bin/ask"), "--messages=none"]
    command += ["--", sys.executable, "-ISB", os.path.abspath(__file__), *map(str, arguments)]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if result.returncode == 125 and result.stderr.startswith("cordon: "):
        return None
    assert result.returncode == 0, result
    return json.loads(result.stdout)


def check_seed(seed, home):
    """Returns how many later runs started."""
    held = [os.open(path, os.O_PATH | os.O_NOFOLLOW) for path in entries(home)]  # no inode is reused
    denied = sandboxed(".", "probe", home)["denied"]
    assert {key.split()[0] for key in denied} == {"read", "write", "create", "delete"}, denied
    changes = sandboxed(".", "change", seed)
    marked = [path for name, path, *_ in changes if name.startswith(("new", "symlink"))]
    usable = [path for path in marked if is_directory(path) and os.access(path, os.X_OK)]
    started = 0
    for directory in [".", *usable[:2]]:
        later = sandboxed(directory, "probe", home) if os.access(directory, os.X_OK) else None
        started += later is not None
        gained = later and [f"{key.split()[0]} {path}" for key, path in later["allowed"].items()
                            if key in denied]
        if gained:
            sys.exit(f"SEED={seed}: after {changes}, a run in {directory} may: {gained}")
    for descriptor in held:
        os.close(descriptor)
    return started


def check(first, count):
    home, workspace = os.environ["HOME"], os.getcwd()
    template = home + ".template"
    shutil.copytree(workspace, template, symlinks=True)
    started = 0
    for seed in range(int(first), int(first) + int(count)):
        started += check_seed(seed, home)
        reopen(workspace)
        shutil.rmtree(workspace)
        shutil.copytree(template, workspace, symlinks=True)
        os.chdir(workspace)
    print(f"{started} later runs started")
    assert started >= int(count) // 2, "most runs were refused, so little was tested"


if __name__ == "__main__":
    {"check": check, "change": change, "probe": probe}[sys.argv[1]](*sys.argv[2:])
