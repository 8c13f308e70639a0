"""What makes a dynamic build harmless on other hosts, on small programs."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import copy_project

PROJECT = Path(__file__).resolve().parents[2]
PRINTER = r"""#include <cstdio>
#include <sys/auxv.h>
int main(int, char** words, char** variables) {
  char name[20] = "";
  while (*variables != nullptr) puts(*variables++);
  printf("%s %s %s", words[1], (char*)getauxval(AT_EXECFN), fgets(name, sizeof name, fopen("/proc/self/comm", "r")));
}"""
PROFILER = '#include <cstdio>\n__attribute__((constructor)) static void start() { puts("profiled"); }'


def compile_to(output, source, *options):
    subprocess.run([*os.environ.get("CXX", "c++").split(), "-x", "c++", "-", "-o", output, *options], input=source, text=True,
                   check=True)
    return output


def run_path(file):
    listing = subprocess.check_output(["readelf", "-d", file], text=True)
    return [folder for path in re.findall(r"path: \[(.*)\]", listing) for folder in path.split(":")]


def test_a_preloaded_library_does_not_start_and_the_variable_stays(tmp_path):
    profiler = compile_to(tmp_path / "profiler.so", PROFILER, "-shared", "-fPIC")
    plain = compile_to(tmp_path / "plain", PRINTER)
    ours = compile_to(tmp_path / "ours", PRINTER, PROJECT / "meson/libraries/dynamic/preload.cpp", "-O2", "-Wl,--gc-sections")
    outputs = [subprocess.check_output([one, "word"], env={"LD_PRELOAD": profiler}, text=True) for one in (plain, ours)]
    assert outputs == [f"profiled\nLD_PRELOAD={profiler}\nword {plain} plain\n", f"LD_PRELOAD={profiler}\nword {ours} ours\n"]


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_it_starts_under_valgrind_which_always_preloads(tmp_path):
    ours = compile_to(tmp_path / "ours", PRINTER, PROJECT / "meson/libraries/dynamic/preload.cpp")
    assert subprocess.check_output(["valgrind", "-q", ours, "word"], text=True).endswith(f"word {ours} ours\n")


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("given, kept", [("$ORIGIN/../lib:/opt/a::lib:/opt/b:", ["/opt/a", "/opt/b"]), ("$ORIGIN", [])])
def test_a_program_that_travels_keeps_only_absolute_folders(tmp_path, tags, given, kept):
    compilers_own = run_path(compile_to(tmp_path / "plain", "int main() {}"))
    program = compile_to(tmp_path / "program", "int main() {}", f"-Wl,{tags},-rpath,{given}")
    subprocess.run([PROJECT / "scripts/seal", "program", tmp_path / "sealed", "cp", program, tmp_path / "sealed"], check=True)
    assert sorted(run_path(tmp_path / "sealed")) == sorted(kept + compilers_own)
    assert subprocess.run([tmp_path / "sealed"]).returncode == 0


def test_a_library_inside_the_checkout_is_remembered_by_its_whole_path(tmp_path):
    checkout = tmp_path / "checkout"
    copy_project(checkout)
    (checkout / "own").mkdir()
    (checkout / "own/hwloc.pc").write_text(f"libdir={checkout}/own\nName: hwloc\nDescription: mine\nVersion: 2\n")
    subprocess.run(["meson", "setup", tmp_path / "build", checkout, "-Dstatic=false"], check=True, stdout=subprocess.DEVNULL,
                   env=os.environ | {"PKG_CONFIG_PATH": f"{checkout}/own:{os.environ.get('PKG_CONFIG_PATH', '')}"})
    commands = subprocess.check_output(["ninja", "-C", tmp_path / "build", "-t", "commands", "stripped-probe"], text=True)
    *_, link, seal = commands.splitlines()
    assert f"-rpath,{checkout}/own" in link and "preload.cpp" in link and "seal program" in seal
