"""The Meson project, as a packager uses it, and the scripts' way to a compiler. Only the small helpers are compiled."""
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
HELPER = "src/trial/sealed-trial-helper"
# As Fedora's and Debian's packaging and Spack's compilers have them.
HARDENING = "-g -fstack-protector-all -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=2 -fexceptions -fvisibility=hidden"


def set_up(folder, *options, **variables):
    subprocess.run(["meson", "setup", folder, PROJECT, *options], env=os.environ | variables, check=True,
                   stdout=subprocess.DEVNULL)


def output_of(*words):
    return subprocess.check_output(words, text=True)


@pytest.mark.parametrize("level, tags", [("-O0", "--enable-new-dtags"), ("-O3 -flto", "--disable-new-dtags")])
def test_a_packagers_flags_reach_everything_but_leave_no_run_path_in_a_helper(tmp_path, level, tags):
    set_up(tmp_path, "--buildtype=plain", CXXFLAGS=f"{level} {HARDENING} -DPACKAGERS_MARK",
           LDFLAGS=f"-Wl,-z,now -Wl,--as-needed -Wl,-rpath,/opt/of-the-build,{tags}")
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    assert len(commands) > 50 and [one["file"] for one in commands if "-DPACKAGERS_MARK" not in one["command"]] == []
    links = [line for line in output_of("ninja", "-C", tmp_path, "-t", "commands", "clustercheck").splitlines()
             if re.search(r" -o \S*(helper|probe|clustercheck) ", line) and not line.split()[0].endswith("strip")
             and "scripts/seal" not in line]
    assert len(links) >= 3 and all("-Wl,-z,now" in line and " -s " not in line for line in links)

    subprocess.run(["ninja", "-C", tmp_path, HELPER, "lib/verbs_helper.cpp"], check=True, stdout=subprocess.DEVNULL)
    assert "/opt/of-the-build" in output_of("readelf", "-d", tmp_path / "src/trial/trial-helper")
    dynamic = output_of("readelf", "-d", tmp_path / HELPER)
    assert "PATH" not in dynamic and "NOW" in dynamic
    assert re.findall(r"library: \[(.*)\]", dynamic) == ["libc.so.6", "libdl.so.2", "libpthread.so.0"]
    assert " T epoll_wait" in output_of("nm", "-D", tmp_path / HELPER)
    assert subprocess.run([tmp_path / HELPER]).returncode == 2


def test_optional_parts_can_be_left_out(tmp_path):
    set_up(tmp_path, "-Dstacks=disabled", "-Drdma=disabled", "-Drehearsal=disabled", CI="true")
    assert '"--stacks,RDMA traffic,--rehearse"' in (tmp_path / "version.hpp").read_text()
    commands = output_of("ninja", "-C", tmp_path, "-t", "commands", "clustercheck")
    assert not re.search(r"libdw|-ldw|libseccomp|stack-helper|verbs-helper|-Werror", commands)
    assert set(re.findall(r"docs/\S+", commands)) == {"docs/troubleshooting.md"}, "the one page that --explain prints"
    assert [test["name"] for test in json.loads(output_of("meson", "introspect", "--tests", tmp_path))] == ["units"]


@pytest.fixture
def bare_account():
    """A copy of the scripts, and a PATH with neither a compiler nor a way to get one. Root runs them as nobody."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        top.chmod(0o777)
        shutil.copytree(PROJECT / "scripts", top / "scripts")
        shutil.copy(PROJECT / "environment.yml", top)
        (top / "bin").mkdir()
        for tool in ("bash", "cat", "dirname", "env", "id", "rm", "sed"):
            (top / "bin" / tool).symlink_to(shutil.which(tool, path="/usr/bin:/bin"))
        yield top


def run_script(top, script, **variables):
    account = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    return subprocess.run([top / "scripts" / script], env={"PATH": f"{top}/bin"} | variables, capture_output=True, text=True,
                          **account)


def add_tool(top, name, status):
    (top / "bin" / name).write_text(f'#!/bin/sh\necho "{name} $*" >> {top}/calls; exit {status}\n')
    (top / "bin" / name).chmod(0o755)


@pytest.mark.parametrize("script", ["run", "test"])
def test_with_no_way_to_build_the_ways_are_named(bare_account, script):
    ended = run_script(bare_account, script)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert all(word in line for word, line in zip(["sudo", "micromamba", "Spack"], ended.stderr.splitlines(), strict=True))


def test_sudo_is_not_tried_without_the_right_to_it(bare_account):
    add_tool(bare_account, "apt-get", 0)
    add_tool(bare_account, "sudo", 1)
    (bare_account / "bin/id").unlink()
    add_tool(bare_account, "id", 0)
    assert run_script(bare_account, "run").returncode == 2
    assert (bare_account / "calls").read_text() == "id -nG\nsudo -n -l env DEBIAN_FRONTEND=noninteractive apt-get -qq\n"


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_an_installation_that_fails_ends_the_script(bare_account, manager):
    add_tool(bare_account, manager, 7)
    assert run_script(bare_account, "run").returncode == 7
    call = (bare_account / "calls").read_text()
    assert f"-p {bare_account}/build-environment --override-channels -c conda-forge gxx " in call and call.endswith("xdist\n")


def test_the_program_gets_the_callers_variables_as_they_are(bare_account):
    for tool in ("meson", "ninja", "nproc"):
        add_tool(bare_account, tool, 0)
    (bare_account / "build").mkdir()
    (bare_account / "build").chmod(0o777)
    (bare_account / "build/build.ninja").touch()
    (bare_account / "build/clustercheck").write_text("#!/bin/sh\nexec env\n")
    (bare_account / "build/clustercheck").chmod(0o755)
    own = {"PYTHONPATH": "/home/me/modules", "project": "p1", "python": "mine", "build": "b"}
    given = dict(line.split("=", 1) for line in run_script(bare_account, "run", **own).stdout.splitlines())
    assert {name: given[name] for name in given.keys() - {"PATH", "PWD", "SHLVL", "_"}} == own


def test_unpacking_does_not_replace_a_folder_of_the_users(tmp_path):
    (tmp_path / "mine").touch()
    ended = subprocess.run([PROJECT / "scripts/unpack-debian", "arm64", tmp_path, "dash"], capture_output=True, text=True)
    assert ended.returncode == 2 and "did not make" in ended.stderr and (tmp_path / "mine").exists()
