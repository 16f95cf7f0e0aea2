"""The work that the benchmark times. Each function fills a workspace and says what to run in it."""
import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field


@dataclass
class Work:
    commands: list  # each runs in a sandbox of its own
    litter: list = field(default_factory=list)  # removed before each run, untimed
    rounds: int = 9
    options: dict = field(default_factory=dict)  # further ways to run Cordon, by name
    prepare: str = ""  # a script that is run before each run, untimed


NO_UNDO = {"no-undo": ["run", "--no-undo"]}
DOTENV = {"dotenv": ["run", "--preset", "dotenv"]}
MASKED = {"masked": ["run", "--preset", "dotenv-masked"]}


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.DEVNULL)


def write(path, text):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text)


def tree(root, files):
    for i in range(files):
        write(f"{root}/d{i // 2000}/e{i // 50}/f{i}.txt", f"line {i} of some text\n" * 40)


def commit():
    shell("git add -A; git commit -qm files; git gc -q")


def c_project(files, functions=30):
    for i in range(files):
        body = "".join(
            f"int f{i}_{n}(const char *s) {{ int t = {n}; while (*s) t = t * 31 + tolower(*s++);"
            f' printf("%d", t); return (int)strlen(s) + abs(t); }}\n' for n in range(functions))
        headers = "".join(f"#include <{h}.h>\n" for h in ("ctype", "stdio", "stdlib", "string"))
        write(f"src/part{i}.c", headers + body)
    write("src/main.c", "int main(void) { return 0; }\n")
    write("Makefile", "out/all: $(patsubst src/%.c,out/%.o,$(wildcard src/*.c))\n\tcc $^ -o $@\n"
          "out/%.o: src/%.c\n\t@mkdir -p out\n\tcc -O2 -c $< -o $@\n")


def true(scale):
    return Work([["true"]], rounds=201)


def true_in_large_workspace(scale):
    tree("src", 20000 * scale)
    for i in range(2000 * scale):
        os.mkdir(f"top{i}")
    return Work([["true"]], rounds=201)


def agent_commands(scale):
    c_project(20)
    write("notes.txt", "one two\n")
    commit()
    search = ["rg", "tolower", "src"] if shutil.which("rg") else ["grep", "-r", "tolower", "src"]
    typical = [["ls", "-l"], ["cat", "src/part1.c"], search, ["sed", "-i", "s/one/one/", "notes.txt"],
               ["git", "status"], ["git", "diff"], ["ls", "src"], ["cat", "Makefile"], search,
               ["cc", "-c", "src/main.c", "-o", "main.o"]]
    return Work(typical * 10 * scale, ["main.o"], rounds=5)


def c_build(scale):
    c_project(40 * scale)
    return Work([["make", "-j2"]], ["out"], options={
        **DOTENV, "no-preload": ["run", "--no-preload"], "audit": ["audit"], **NO_UNDO})


def small_c_build(scale):
    c_project(20 * scale, functions=1)
    return Work([["make", "-j2"]], ["out"], rounds=15, options=DOTENV)


def grep(scale):
    tree("src", 20000 * scale)
    return Work([["grep", "-rc", "text", "src"]], rounds=15,
                options={**NO_UNDO, **DOTENV, **MASKED})


def rg(scale):
    if not shutil.which("rg"):
        return None
    tree("src", 10000 * scale)
    return Work([["rg", "-c", "text", "src"]], rounds=15, options={**DOTENV, **MASKED})


def git_status(scale):
    tree("src", 20000 * scale)
    commit()
    return Work([["git", "status"]], rounds=31)


def short_processes(scale):
    return Work([["sh", "-c", f"for i in $(seq {200 * scale}); do /bin/true; done"]], rounds=21)


def untar(scale):
    tree("tree", 10000 * scale)
    shell("tar cf ../tree.tar tree; rm -r tree")
    return Work([["sh", "-c", "mkdir new && tar xf ../tree.tar -C new && rm -rf new"]],
                options={**NO_UNDO, **DOTENV})


def delete(scale):
    tree("../tree", 10000 * scale)
    return Work([["rm", "-rf", "old"]], options=NO_UNDO, prepare="cp -r ../tree old; sync")


def npm_install(scale):
    if not shutil.which("npm"):
        return None
    names = [f"package{i}" for i in range(20 * scale)]
    for name in names:
        tree("package/lib", 100)
        write("package/package.json", json.dumps({"name": name, "version": "1.0.0"}))
        shell(f"mkdir -p vendor; tar czf vendor/{name}.tgz package; rm -r package")
    write("package.json", json.dumps({"dependencies": {n: f"file:vendor/{n}.tgz" for n in names}}))
    command = "npm install --offline --no-audit --no-fund --no-update-notifier --cache .cache"
    return Work([command.split()], ["node_modules", "package-lock.json", ".cache"], rounds=7)


def git_clone(scale):
    os.mkdir("../origin")
    tree("../origin/src", 5000 * scale)
    shell("cd ../origin; git init -q; git add -A; git commit -qm files; git gc -q")
    return Work([["git", "clone", "-q", "--no-local", "../origin", "copy"]], ["copy"],
                options=DOTENV)


ALL = [true, true_in_large_workspace, agent_commands, c_build, small_c_build, grep, rg, git_status,
       short_processes, untar, delete, npm_install, git_clone]
