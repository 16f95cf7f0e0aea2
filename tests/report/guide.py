"""Runs the `console` examples of a page in order, and compares what they print.

A line of `...` stands for any lines, and ids, process ids and line numbers of built-in rules may
differ. A `sh` block whose first line is `# NAME` is saved under that name.
"""
import os
import re
import subprocess
import sys

VARYING = [
    (r"\b[0-9a-f]{8}\b", "ID"),
    (r"pid \d+", "pid N"),
    (r"(built-in \w+|preset \w+):\d+", r"\1"),
    (r"just now|\d+ seconds ago", "AGE"),
    (r"/usr/bin/", "/bin/"),
    (r" +", " "),
]


def steady(text):
    text = text.replace(os.environ["HOME"], "/home/me")
    for pattern, replacement in VARYING:
        text = re.sub(pattern, replacement, text)
    return text


def check(command, shown):
    printed = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    lines = steady(shown).splitlines()
    pattern = "".join("(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in lines)
    if not re.fullmatch(pattern, steady(printed)):
        sys.exit(f"$ {command}\nthe page shows:\n{shown}\nbut it printed:\n{printed}")


def main():
    count = 0
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", open(sys.argv[1]).read(), re.S | re.M):
        if kind == "sh" and (name := re.match(r"# (\S+)\n", block)):
            with open(name[1], "w") as file:
                file.write(block)
        for example in re.split(r"^\$ ", block, flags=re.M)[1:] if kind == "console" else []:
            check(*example.split("\n", 1))
            count += 1
    print(count)


main()
