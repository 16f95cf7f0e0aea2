"""Times whole commands bare, in Cordon and in its peers: interleaved, and never as root."""
import argparse
import glob
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

import workloads

NOBODY = 65534
SLOW_PEER_ROUNDS = 21  # srt and Codex take long to start, and vary little


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build")
    parser.add_argument("--peers", help="an npm prefix that holds the peers; else PATH is used")
    parser.add_argument("--baseline", help="another build of Cordon, to be timed beside this one")
    parser.add_argument("--only", help="workloads to run, with commas between")
    parser.add_argument("--without", default="", help="peers to leave out, with commas between")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the size of each workload")
    parser.add_argument("--rounds", type=int, help="in place of each workload's own number")
    parser.add_argument("--count", action="store_true", help="count notifications, with strace")
    parser.add_argument("--under", default="/var/tmp", help="where the scratch home is made")
    return parser.parse_args()


def enter_scratch(arguments):
    """Copies the build to where anyone can run it, and becomes an ordinary user with a new home."""
    scratch = tempfile.mkdtemp(prefix="cordon-bench.", dir=arguments.under)
    for part in ("bin", "lib", "tests/bench"):
        shutil.copytree(f"{arguments.build}/{part}", f"{scratch}/cordon/{part}", symlinks=True)
    for part in ("bin", "lib") if arguments.baseline else ():
        shutil.copytree(f"{arguments.baseline}/{part}", f"{scratch}/baseline/{part}", symlinks=True)
    path = f"{os.path.abspath(arguments.peers or '.')}/node_modules/.bin:/usr/local/bin:/usr/bin:/bin"
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", scratch], check=True)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    else:
        path += ":" + os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=f"{scratch}/home", PATH=path, LANG="C.UTF-8")
    for folder in (".ssh", ".config", ".cache", ".local/share", ".codex"):
        os.makedirs(f"{scratch}/home/{folder}")
    workloads.write(f"{scratch}/home/.gitconfig",
                    "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
    workloads.write(f"{scratch}/home/.srt-settings.json",
                    '{"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem":'
                    ' {"denyRead": ["~/.ssh"], "allowWrite": [".", "/tmp"], "denyWrite": []}}')
    return scratch


def find_codex():
    """The program itself if it can be found, which spares Codex its npm launcher."""
    launcher = shutil.which("codex")
    if not launcher:
        return None
    scope = os.path.realpath(launcher).split("/codex/bin/")[0]
    native = [p for p in glob.glob(f"{scope}/**/vendor/*/*/codex", recursive=True) if os.path.isfile(p)]
    return native[0] if native else launcher


def find_landlock_run():
    """A bare Landlock launcher, which shows the least that a sandbox can cost."""
    modules = os.environ["PATH"].split(":")[0].removesuffix("/.bin")
    found = glob.glob(f"{modules}/@deepseek-ai/*/**/landlock-run", recursive=True)
    return found[0] if found else shutil.which("landlock-run")


def runners(cordon, work, without):
    here = os.getcwd()
    found = {"bare": [], "Cordon": [cordon, "run", "--"]}
    found.update({f"Cordon {name}": [cordon, *words, "--"] for name, words in work.options.items()})
    bubblewrap = [shutil.which("bwrap"), "--ro-bind", "/", "/", "--unshare-all"]
    if work.commands != [["true"]]:
        bubblewrap += ["--dev", "/dev", "--bind", "/tmp", "/tmp", "--bind", here, here]
    landlock = [find_landlock_run(), "--ro", "/", "--rw", "/tmp"]
    if work.commands != [["true"]]:
        landlock += ["--rw", "/dev/null", "--rw", here]
    peers = {"landlock-run": landlock + ["--"], "bubblewrap": bubblewrap, "srt": [shutil.which("srt"), "--"],
             "Codex": [find_codex(), "sandbox", "-P", ":workspace", "--"]}
    found.update({name: words for name, words in peers.items() if name not in without})
    return found


def time_once(prefix, work):
    """Seconds, or None if a command failed."""
    subprocess.run(["rm", "-rf", "--", *work.litter], check=True)
    if work.prepare:
        workloads.shell(work.prepare)
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    commands = [prefix + command for command in work.commands]
    programs = [shutil.which(command[0]) for command in commands]
    environment = dict(os.environ)
    start = time.perf_counter()
    for program, command in zip(programs, commands):
        if os.waitpid(os.posix_spawn(program, command, environment, file_actions=quiet), 0)[1]:
            return None
    return time.perf_counter() - start


def measure(prefixes, work, rounds):
    """The first round only warms caches. Each later one starts with another runner."""
    names = [name for name, prefix in prefixes.items() if None not in prefix]
    times = {name: [] for name in names}
    for turn in range(rounds + 1):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            slow = name in ("srt", "Codex")
            limit = SLOW_PEER_ROUNDS if len(work.commands) == 1 else 1
            if None not in times[name] and not (slow and turn > limit):
                times[name].append(time_once(prefixes[name], work))
    return {name: None if None in taken else taken[1:] for name, taken in times.items()}


def report(prefixes, times):
    bare = statistics.median(times["bare"])
    for name in prefixes:
        taken = sorted(times.get(name) or [])
        if not taken:
            print(f"  {name:18} {'failed' if name in times else 'absent'}")
            continue
        middle, low, high = statistics.median(taken), taken[len(taken) // 4], taken[len(taken) * 3 // 4]
        print(f"  {name:18} {middle * 1e3:10.2f} ms  ({low * 1e3:.2f} to {high * 1e3:.2f},"
              f" n={len(taken)})  {middle / bare:.2f}x")


def count_notifications(prefixes, work):
    trace = os.path.expanduser("~/trace")
    strace = [shutil.which("strace"), "-f", "-A", "-o", trace, "-e", "trace=ioctl"]
    for name, prefix in prefixes.items():
        if name.startswith("Cordon") and time_once(strace + prefix, work):
            with open(trace) as file:
                calls = re.findall(r"nr=__NR_(\w+)", file.read())
            os.remove(trace)
            kinds = sorted(((calls.count(call), call) for call in set(calls)), reverse=True)
            print(f"  {name:18} {len(calls):7}  " + ", ".join(f"{n} {call}" for n, call in kinds[:6]))


def kilobytes(text, *keys):
    return sum(int(re.search(rf"^{key}:\s+(\d+)", text, re.M)[1]) for key in keys)


def memory(cordon):
    def output(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    supervisor = output(cordon, "run", "-c", "ls -R /usr/include >/dev/null; cat /proc/$PPID/status")
    own = ["cat", "/proc/self/smaps_rollup"]
    inside, bare = (kilobytes(output(*prefix, *own), "Anonymous") for prefix in ([cordon, "run"], []))
    print(f"  supervisor {kilobytes(supervisor, 'VmRSS')} KB resident;"
          f" {inside - bare} KB private added to a process")


def undo(cordon, scale):
    """Undoing the deletion of a tree, beside copying it."""
    workloads.tree("tree", 10000 * scale)
    copying = workloads.Work([["cp", "-r", "tree", "copy"]], ["copy"], prepare="sync")
    undoing = workloads.Work([[cordon, "undo"]], prepare=f"{cordon} run rm -rf tree 2>&1; sync")
    taken = [(time_once([], copying), time_once([], undoing)) for _ in range(7)]
    report({"bare": [], "Cordon": []}, dict(zip(("bare", "Cordon"), zip(*taken))))


def journal_memory(cordon, scale):
    script = f"""import os
for i in range({1000000 * scale}): os.close(os.open(f"file-with-a-usual-name-{{i}}", os.O_CREAT))
print(open(f"/proc/{{os.getppid()}}/status").read())"""
    status = subprocess.check_output([cordon, "run", "python3", "-c", script], text=True)
    print(f"  supervisor {kilobytes(status, 'VmHWM')} KB at most, after a million changes")


def decisions(program, scale):
    sizes = (100, 10000 * scale)
    taken = [[int(subprocess.check_output([program, str(size)])) for size in sizes] for _ in range(9)]
    few, many = (statistics.median(column) for column in zip(*taken))
    print(f"  {few} ns among {sizes[0]} rules, {many} ns among {sizes[1]}  {many / few:.2f}x")


def run_all(arguments, scratch):
    cordon = f"{scratch}/cordon/bin/cordon"

    def wanted(name):
        if arguments.only and name not in arguments.only.split(","):
            return False
        print(name.replace("_", " "), flush=True)
        return True

    for workload in workloads.ALL:
        if not wanted(workload.__name__):
            continue
        os.makedirs(f"{scratch}/home/work/project")
        os.chdir(f"{scratch}/home/work/project")
        workloads.shell("git init -q")
        work = workload(arguments.scale)
        os.sync()
        if not work:
            print("  skipped: its tool is not installed")
        elif arguments.count:
            count_notifications(runners(cordon, work, []), work)
        else:
            prefixes = runners(cordon, work, arguments.without.split(","))
            if arguments.baseline:
                prefixes["baseline"] = [f"{scratch}/baseline/bin/cordon", "run", "--"]
            report(prefixes, measure(prefixes, work, arguments.rounds or work.rounds))
        os.chdir(scratch)
        shutil.rmtree(f"{scratch}/home/work")
        shutil.rmtree(f"{scratch}/home/.local/state", ignore_errors=True)
    for extra in (undo, journal_memory):
        if wanted(extra.__name__):
            os.makedirs(f"{scratch}/home/{extra.__name__}")
            os.chdir(f"{scratch}/home/{extra.__name__}")
            extra(cordon, arguments.scale)
    os.chdir(f"{scratch}/home/.cache")
    if wanted("decision"):
        decisions(f"{scratch}/cordon/tests/bench/decide", arguments.scale)
    if wanted("memory"):
        memory(cordon)


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"Linux {platform.release()}, {os.cpu_count()} processors; median (quartiles), times bare")
    scratch = enter_scratch(arguments)
    try:
        run_all(arguments, scratch)
    finally:
        shutil.rmtree(scratch)


main()
