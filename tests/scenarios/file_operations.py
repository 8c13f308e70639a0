"""Random scripts of file operations, for the jail. Each ends with a launch whose one argument tells what the script saw."""
import random

NAMES = ["a", "b", "run", "other", "x", "y", "link", "up", "new"]
# What is there at first, below the folder in which the scripts start.
SET_UP = """mkdir -p run/a other/a b
for file in x y run/a/x run/a/y run/x other/x other/a/x other/a/y; do echo real $file > $file; done
ln -s other link; ln -s .. run/up; ln -s $PWD/other/a b/link; ln -s ../x b/y; ln -s nowhere/x other/link"""

SHELL_STEPS = [
    "cd {p} && [[ $(pwd -P)/ == $TOP/* ]] || cd $TOP", "cd $TOP", "echo {n} > {p}", "echo {n} >> {p}", ": > {p}", "rm {p}",
    "rm -rf {p}", "rmdir {p}", "mkdir {p}", "mkdir -p {p}", "mv -T {p} {q}", "mv {p} {q}", "cp {p} {q}",
    "cp -r {p} $TOP/../copy; mv -T $TOP/../copy {q}; rm -rf $TOP/../copy",
    "ln -s {p} {q}", "ln -sfn $TOP/{r} {q}", "rm -rf {p}; ln -s $TOP/{r} {p}", "sed -i s/real/{n}/ {p}", "truncate -s 3 {p}",
    "touch {p}", "[ -f {p} ] && {{ echo {n} > /dev/fd/7; }} 7< {p}", "[ -d {p} ] && {{ echo {n} > /proc/self/fd/7/x; }} 7< {p}",
    "echo {n} > /proc/self/cwd/{r}", "[ -f {p} ] && {{ rm {p}; echo {n} > /dev/fd/7; }} 7< {p}", "echo {n} | tee {p} {q} >&2",
    "find {p} -name x -delete", "[ -f {p} ] && chmod u+x {p}", "echo {n} 1<> {p}", "cp {p} {q}/",
    "mv {p} {q}/", "echo {p} | xargs rm"]
PYTHON_STEPS = [
    "enter({p!r})", "os.chdir(TOP)", "put(os.open({p!r}, os.O_WRONLY | os.O_CREAT), {n})", "os.unlink({p!r})", "os.mkdir({p!r})",
    "put(os.open({p!r}, os.O_RDWR | os.O_APPEND), {n})", "os.open({p!r}, os.O_RDONLY | os.O_TRUNC)", "os.rmdir({p!r})",
    "put(os.open({p!r}, os.O_WRONLY | os.O_CREAT | os.O_EXCL), {n})", "os.rename({p!r}, {q!r})", "shutil.rmtree({p!r})",
    "os.symlink({p!r}, {q!r})", "os.symlink(TOP + '/' + {r!r}, {q!r})", "os.truncate({p!r}, 2)", "os.utime({p!r}, (1, 1))",
    "held.append(os.open({p!r}, os.O_RDONLY))", "held.append(os.open({p!r}, os.O_PATH))", "os.unlink({r!r}, dir_fd=held[-1])",
    "put(os.open({r!r}, os.O_WRONLY | os.O_CREAT, dir_fd=held[-1]), {n})", "os.mkdir({r!r}, dir_fd=held[-1])",
    "os.rename({r!r}, {q!r}, src_dir_fd=held[-1])", "put(os.open(f'/proc/self/fd/{{held[-1]}}', os.O_WRONLY), {n})",
    "os.fchmod(held[-1], 0o700)", "os.ftruncate(held[-1], 0)", "os.utime(held[-1], (2, 2))", "os.fchdir(held[-1]); enter('.')",
    "os.setxattr(held[-1], 'user.mark', b'1')", "shutil.copyfile({p!r}, {q!r})"]
# In the jail, a write to a real file does not show under its other names. So these may differ from a real run.
HARD_LINKS = {"sh": ["ln {p} {q}", "ln -L {p} {q}", "cp -al {p} {q}"], "py": ["os.link({p!r}, {q!r})"]}

SHELL = """#!/bin/bash
TOP=$PWD
set -P
{steps}
cd $TOP
mpirun "$(find . -mindepth 1 \\( -type l -printf '%p -> %l\\n' -o -type f -printf '%p: ' \\
  -exec sh -c 'echo $(cat "$0")' {{}} \\; -o -print \\) | sort)"
"""
PYTHON = """#!/usr/bin/python3
import os, shutil, subprocess
TOP, held = os.getcwd(), []
def put(descriptor, number):
    os.write(descriptor, str(number).encode())
def enter(path):
    os.chdir(path)
    if not (os.getcwd() + "/").startswith(TOP + "/"):
        os.chdir(TOP)
for step in {steps!r}:
    try:
        exec(step)
    except (OSError, IndexError):
        pass
seen = []
for folder, folders, files in os.walk(TOP):
    for path in (os.path.join(folder, name) for name in folders + files):
        seen.append((path, os.readlink(path) if os.path.islink(path) else os.path.isdir(path) or open(path).read()))
subprocess.run(["mpirun", "\\n".join(sorted(map(repr, seen)))])
"""


def random_script(seed, language, with_hard_links):
    chance = random.Random(seed)
    known = ["x", "y", "run", "run/a", "run/a/x", "run/x", "other", "other/a", "other/a/y", "link", "link/a", "link/x", "b",
             "b/link", "b/link/x", "b/y", "run/up/x", "other/link"]

    def relative():
        made_up = "/".join(chance.choices(NAMES, k=chance.choice([1, 1, 1, 2, 3])))
        return chance.choice([chance.choice(known), made_up, f"{chance.choice(known)}/{chance.choice(NAMES)}"])

    choices = (SHELL_STEPS if language == "sh" else PYTHON_STEPS) + HARD_LINKS[language] * with_hard_links
    steps = [chance.choice(choices).format(p=relative(), q=relative(), r=relative(), n=number) for number in range(60)]
    return SHELL.format(steps="\n".join(steps)) if language == "sh" else PYTHON.format(steps=steps)
