#!/usr/bin/python3
"""Checks that each of CPython's tests that passes bare passes in Cordon, or is in stopped.txt.

Usage: cpython.py BUILD [MODULE...]. CORDON_OPTIONS adds options to `cordon run`.
Root runs everything as nobody, and as the root of a user namespace.
Each run's output is kept in BUILD/conformance.
"""

import concurrent.futures
import os
import pathlib
import shlex
import shutil
import subprocess
import sys
import tempfile

MODULES = """test_socket test_subprocess test_signal test_tarfile test_selectors test_os test_posix
             test_shutil test_tempfile""".split()
HERE = pathlib.Path(__file__).resolve().parent
NOBODY = 65534
SECONDS = 900

# The tests talk to themselves, by datagram too, and to ports on which nothing listens.
RULES = ["--allow=connect=localhost", "--allow=connect=udp:localhost"]


def isolated(user):
    """The start of a command that has its own network, host name and processes."""
    command = "unshare --net --uts --ipc --pid --mount-proc --kill-child".split()
    become = []
    if os.getuid() != 0:
        command += ["--map-current-user", "--keep-caps"]
        become = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
    elif user != "root":
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    else:
        command = [HERE.parent / "mapped-root", *command]
    # The shell stays, so that the tests are not the namespace's first process.
    return [*command, "sh", "-c", 'ip link set lo up && "$@"; exit', "sh", *become]


def run(build, user, module, inside):
    """Returns each test's outcome by its name."""
    log = build / "conformance" / f"{module}.{user}.{'inside' if inside else 'bare'}.log"
    options = shlex.split(os.environ.get("CORDON_OPTIONS", ""))
    cordon = [build / "bin/cordon", "run", *RULES, *options, "--"] if inside else []
    with tempfile.TemporaryDirectory(prefix="cordon-test.", dir="/var/tmp") as home:
        work = pathlib.Path(home, "project")
        work.mkdir()
        for path in home, work:
            os.chmod(path, 0o755)
            if os.getuid() == 0:
                os.chown(path, NOBODY, NOBODY)
        results = work / "results"
        command = [*isolated(user), *cordon, sys.executable, "-B", HERE / "record.py", module]
        environment = {"HOME": home, "PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
        with log.open("w") as output:
            status = subprocess.call(
                ["timeout", "--signal=KILL", str(SECONDS), *command, results], cwd=work,
                env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        if status != 0:
            sys.exit(f"{module} ended with status {status}: see {log}")
        return dict(line.rsplit(" ", 1) for line in results.read_text().splitlines())


def read_stopped():
    lines = (HERE / "stopped.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def compare(user, module, bare, inside):
    """Prints the differences, and returns how many are not accounted for."""
    passed = [name for name, outcome in bare.items() if outcome == "passed"]
    stopped = [name for name in passed if inside.get(name) != "passed"]
    unlisted = sorted(set(stopped) - read_stopped())
    print(f"{module} as {user}: {len(passed)} pass bare, {len(passed) - len(stopped)} inside, "
          f"{len(stopped) - len(unlisted)} listed", flush=True)
    for name in unlisted:
        print(f"  not listed: {name} {inside.get(name, 'did not run')}", flush=True)
    return len(unlisted) if passed else 1


def main(build, *modules):
    build = pathlib.Path(build).resolve()
    if not pathlib.Path(os.__file__).with_name("test").joinpath("test_os.py").exists():
        sys.exit("CPython's tests were not found: install libpython3.11-testsuite")
    if not shutil.which("ip", path="/usr/bin:/bin:/usr/sbin:/sbin"):
        sys.exit("ip was not found: install iproute2")
    (build / "conformance").mkdir(exist_ok=True)
    users = ["root", "user"] if os.getuid() == 0 else ["user"]
    # The tests mostly wait, so more of them run at once than there are processors.
    with concurrent.futures.ThreadPoolExecutor(2 * os.cpu_count()) as pool:
        runs = {(user, module): [pool.submit(run, build, user, module, inside)
                                 for inside in (False, True)]
                for module in modules or MODULES for user in users}
        unlisted = sum(compare(*key, bare.result(), inside.result())
                       for key, (bare, inside) in runs.items())
    if unlisted:
        sys.exit(f"{unlisted} pass bare, but not in Cordon: see {build}/conformance")


if __name__ == "__main__":
    main(*sys.argv[1:])
