"""None of the user's code runs unasked, wherever a launch names it."""
import gzip
import re
import shlex
from pathlib import Path

import pytest

from cluster import HOME, launchers, slurm
from real_launches import APP, check, with_program
from support import finding, loud

MARKER = f"{HOME}/marker"


def with_marker(cluster):
    cluster.head.write(MARKER, f'#!/bin/sh\necho "$0 $*" >> {HOME}/ran\n', 0o755)
    return with_program(cluster)


def assert_nothing_ran(cluster, what):
    ran = cluster.head.path(f"{HOME}/ran")
    assert not ran.exists(), (what, ran.read_text())


def cluster_for(make_cluster, starter):
    cluster = with_marker(make_cluster(3 if starter == "srun" else 2, "openmpi4" if starter == "srun" else starter))
    if starter == "srun":
        slurm.start_slurm(cluster)
        slurm.allocate(cluster)
    return cluster


def starters(*names):
    return [pytest.param(name, marks=[] if name == "srun" else pytest.mark.needs(name)) for name in names]


def test_sites_own_launcher_is_judged_and_not_run(make_cluster):
    cluster = with_marker(make_cluster(2))
    line = f"./marker -np 2 --hostfile hosts {APP}"
    result = check(cluster, line)
    assert (result.status, result.report["verdict"], result.report["launcher"]["name"]) == (1, "incomplete", "openmpi4")
    assert "./marker is not a launcher" in result.report["unseen"][0] and result.report["trial"]["result"] == "not_run"
    cluster["node1"].root(["rm", APP])
    assert loud(check(cluster, line, "--mpi", "openmpi4")) == [("mpi.program-missing", ["node1"])]
    assert_nothing_ran(cluster, line)
    assert cluster.run("--exec", "--", *line.split()).status == 0 and len(cluster.head.read(f"{HOME}/ran").splitlines()) == 1


def test_link_to_a_launcher_is_a_launcher(make_cluster):
    cluster = with_program(make_cluster(2))
    cluster.head.root("ln -s /usr/bin/mpirun /usr/local/bin/myrun")
    assert check(cluster, f"myrun --hostfile hosts {APP}").report["trial"]["result"] == "passed"


def test_line_of_another_launcher_than_the_one_judged_is_not_tried(make_cluster):
    cluster = with_marker(make_cluster(2))
    for kind in ("mpich", "slurm", "none"):
        result = check(cluster, f"mpirun -host node1 -n 1 {APP}", "--mpi", kind)
        assert result.status in (1, 2) and '"passed"' not in result.out


LINES = {
    "openmpi4": "nice -n 1 mpirun --hostfile hosts -x A=b --mca btl tcp,self --prefix /usr -wdir /tmp --tag-output "
                f"-np 1 taskset -c 0 {APP} in : -np 1 {APP}",
    "openmpi5": f"env A=1 mpirun --host head,node1 --prtemca routed radix --display map --output tag -n 2 python3 {APP} in",
    "mpich": f"mpirun -f hosts -genv A b -launcher ssh -prepend-rank -outfile-pattern out -n 1 {APP} in : -env B=c -n 1 {APP}",
    "intel": f"time mpirun -machinefile hosts -genv A b -s 0 -print-rank-map -tune none -n 2 env B=c {APP} in",
    "srun": f"srun --mpi pmix -N 2 -l --export ALL,A=b -o out --exclusive --bcast -D /tmp --nice -n 2 {APP} in",
}


@pytest.mark.parametrize("starter", starters(*LINES))
def test_script_as_every_word_in_turn(make_cluster, starter):
    cluster = cluster_for(make_cluster, starter)
    words = LINES[starter].split()
    for at in range(len(words)):
        changed = [*words[:at], MARKER, *words[at + 1:]]
        assert cluster.run("--only", "mpi,trial", "--timeout", "3", "--", *changed).status in (0, 1, 2)
        assert_nothing_ran(cluster, changed)


# The remote shell and the launch agent, which docs/safety.md names.
NEEDED = re.compile(r"(rsh|ssh|launch)_agent$")
DESCRIBES_A_COMMAND = re.compile(r"^(the )?command\b|\bexecutable\b|debuggers|\bexec agent\b", re.IGNORECASE)


def parameters_that_name_commands(cluster):
    """From the launcher's own lists, in which each parameter has a name and a description."""
    listed = cluster.type("ompi_info --all --level 9 --internal --parsable".split()).wait().out
    described = re.findall(r":param:(\w+):help:(.*)", listed)
    if cluster.launcher.name == "openmpi5":
        listed = " ".join(cluster.type("prte_info --all".split()).wait().out.split())
        described += re.findall(r'"(\w+)" \(current value: [^)]*\) (.*?)(?= MCA \w|$)', listed)
    return sorted({name for name, words in described if DESCRIBES_A_COMMAND.search(words) and not NEEDED.search(name)})


def ways_to_set(name, prefix):
    """Each is the options, the variables and the files that set the parameter to the marker."""
    variable, assignment = f"{prefix}_MCA_{name}", f"{name} = {MARKER}\n"
    yield f"--mca {name} {MARKER}", {}, {}
    yield f"-x {variable}={MARKER}", {variable: MARKER}, {}
    yield "--tune t", {}, {"t": f"--mca {name} {MARKER}\n"}
    yield "--mca mca_base_param_files t", {}, {"t": assignment}
    yield "", {}, {".openmpi/mca-params.conf": assignment, ".prte/mca-params.conf": assignment}


def check_with(cluster, line, variables, files):
    for name, content in files.items():
        cluster.head.write(f"{HOME}/{name}", content)
    result = cluster.check("--only", "trial", "--", *shlex.split(line), env=variables)
    for name in files:
        cluster.head.path(f"{HOME}/{name}").unlink()
    assert_nothing_ran(cluster, (line, variables, files))
    return result


@pytest.mark.parametrize("launcher, prefix, agent", [("openmpi4", "OMPI", "orte_fork_agent"),
                                                     ("openmpi5", "PRTE", "odls_base_exec_agent")])
def test_parameters_that_name_a_command(make_cluster, launcher, prefix, agent):
    cluster = with_marker(make_cluster(2, launcher))
    names = parameters_that_name_commands(cluster)
    assert agent in names
    for name in names:
        for options, variables, files in ways_to_set(name, prefix):
            result = check_with(cluster, f"mpirun {options} --hostfile hosts {APP}", variables, files)
            assert name in str(result.report["unseen"]), (options, files, result.report["unseen"])
    cluster.type(["mpirun", "--hostfile", "hosts", APP], env={f"{prefix}_MCA_{agent}": MARKER}).wait(20)
    assert cluster.head.path(f"{HOME}/ran").exists(), "the real launcher runs it"


def test_further_places_of_open_mpi_4(make_cluster):
    cluster = with_marker(make_cluster(2))
    setting = f"orte_fork_agent = {MARKER}\n"
    for options, variables, files in [
            ("-am t", {}, {"t": setting}), ("", {"OMPI_MCA_mca_base_envar_file_prefix": "t"}, {"t": f"/* a */ {setting}"}),
            ("--mca mca_base_param_file_path sets -tune t", {}, {"sets/t": setting}),
            ("", {"OPAL_SYSCONFDIR": f"{HOME}/etc"}, {"etc/openmpi-mca-params-override.conf": setting}),
            ("--app t", {}, {"t": f"--mca orte_fork_agent {MARKER} -n 2 {APP}\n"}),
            (f"--mca btl_tcp_links '$({MARKER})'", {}, {}), (f"--mca made_up {MARKER}", {}, {}),
            ("", {}, {".bashrc": f"export OMPI_MCA_orte_fork_agent={MARKER}\n"})]:
        result = check_with(cluster, f"mpirun {options} --hostfile hosts {APP}", variables, files)
        assert result.report["unseen"], (options, variables, files)
    cluster["node1"].append("/etc/openmpi/openmpi-mca-params.conf", setting)
    result = check_with(cluster, f"mpirun --hostfile hosts {APP}", {}, {})
    assert result.report["verdict"] == "incomplete" and "on node1, /etc/openmpi" in str(result.report["unseen"])


@pytest.mark.needs("openmpi5")
def test_further_places_of_open_mpi_5(make_cluster):
    cluster = with_marker(make_cluster(2, "openmpi5"))
    agent = f"exec-agent={MARKER}"
    for options, variables in [(f"--rtos {agent}", {}), (f"--runtime={agent}", {}), (f"--runt {agent}", {}),
                               (f"--prtemca rtos {agent}", {}), ("", {"PRTE_MCA_prte_rtos": agent}),
                               (f"--personality prte --exec-agent={MARKER}", {}), ("", {"OMPI_PRTERUN": MARKER})]:
        assert check_with(cluster, f"mpirun {options} --hostfile hosts {APP}", variables, {}).report["unseen"], options


def test_installation_is_asked_where_its_parameter_files_are(make_cluster):
    cluster = with_marker(make_cluster(2))
    line = f"mpirun --hostfile hosts {APP}"
    for host in reversed(cluster.hosts):
        host.write("/usr/bin/ompi_info", "#!/bin/sh\necho '  Sysconfdir: /opt/site/conf'\n", 0o755)
        host.write("/opt/site/conf/openmpi-mca-params.conf", f"orte_fork_agent = {MARKER}\n")
        report = check_with(cluster, line, {}, {}).report
        assert report["trial"]["result"] == "not_run" and "/opt/site/conf/openmpi-mca-params.conf" in str(report["unseen"])
    cluster.head.write("/usr/bin/ompi_info", "#!/bin/sh\nexit 1\n", 0o755)
    cluster["node1"].root("rm -r /opt/site")
    report = check_with(cluster, line, {}, {}).report
    assert (report["verdict"], report["trial"]["result"]) == ("incomplete", "not_run") and "does not say" in str(report["unseen"])


def test_harmless_parameter_files_take_effect(make_cluster):
    cluster = with_program(make_cluster(2))
    files = {".openmpi/mca-params.conf": "# orte_fork_agent = x\nbtl_tcp_if_include = 10.77.0.0/24\norte_tmpdir_base = /tmp\n"
                                         "rmaps_base_mapping_policy = slot:PE=1\norte_tag_output = true\n",
             "t": "--mca pml ob1 -x A=/b/c\n"}
    result = check_with(cluster, f"mpirun --tune t --hostfile hosts {APP}", {}, files)
    assert (result.report["trial"]["result"], result.report["unseen"]) == ("passed", [])
    assert check_with(cluster, f"mpirun --tune t --hostfile hosts {APP}", {}, {"t": "--mca btl self\n"}).status == 1


@pytest.mark.parametrize("launcher", ["mpich", "mpich5", "intel"])
def test_hydras_variables(make_cluster, launcher):
    """Hydra lists its variables nowhere but in its programs, so all of those are set, to a command and then to 1."""
    cluster = with_marker(make_cluster(2, launcher))
    for tool in ("strace", "valgrind", "ddd", "xterm", "gdb", "aps", "llamaMPIClient.py"):
        for host in cluster.hosts:
            host.write(f"/usr/local/bin/{tool}", cluster.head.read(MARKER), 0o755)
    programs = b"".join(Path(cluster.launcher.prefix, "bin", name).read_bytes() for name in ("mpiexec.hydra", "hydra_pmi_proxy"))
    names = {name.decode() for name in re.findall(rb"\0((?:HYDRA|I_MPI)_[A-Z_]+)(?=\0)", programs)}
    commands = {name for name in names if re.search("GTOOL|GDB|USE_(STRACE|DDD|VALGRIND)|_(XTERM|VALGRIND|STATS|LIBS)$", name)}
    assert len(commands) >= 3
    before = cluster.head.root(["ls", "-A", HOME])
    line = f"mpirun -machinefile hosts -n 2 {APP}"
    for value in (MARKER, f"{MARKER}:all", "1"):
        by_variables = check_with(cluster, line, dict.fromkeys([*commands, "I_MPI_YARN"], value), {})
        options = "".join(f" -genv {name} {value}" for name in commands)
        by_options = check_with(cluster, line.replace(" ", f"{options} ", 1), {}, {})
        assert [one.report["trial"]["result"] for one in (by_variables, by_options)] == ["passed"] * 2
    check_with(cluster, line, dict.fromkeys({name for name in names if not name.endswith(("_EXEC", "_ROOT"))}, MARKER), {})
    assert cluster.head.root(["ls", "-A", HOME]) == before


@pytest.mark.parametrize("launcher, file, options", [
    ("intel", "mpiexec.conf", f"-gtool {MARKER}:all"), ("intel", ".mpiexec.conf", f"-genv I_MPI_GTOOL {MARKER}:all"),
    ("mpich", ".mpiexec.hydra.conf", "-outfile-pattern ran"), ("mpich", ".mpiexec.hydra.conf", f"-n 1 {MARKER}")])
def test_hydras_files_of_options(make_cluster, launcher, file, options):
    cluster = with_marker(make_cluster(2, launcher))
    line = f"mpirun -machinefile hosts -n 2 {APP}"
    result = check_with(cluster, line, {}, {file: options + "\n"})
    assert result.report["verdict"] == "incomplete" and file in str(result.report["unseen"])
    assert check_with(cluster, line, {}, {file: "-genv A b # a comment\n"}).report["trial"]["result"] == "passed"
    with_tools = line.replace(" ", " -gtool marker:all -gtoolfile t ", 1)
    assert check_with(cluster, with_tools, {}, {"t": f"{MARKER}:all\n"}).report["unseen"]


def test_commands_in_the_manual_of_srun(make_cluster):
    cluster = cluster_for(make_cluster, "srun")
    manual = re.sub(r"\\f[BIRP]|\\", "", gzip.decompress(Path("/usr/share/man/man1/srun.1.gz").read_bytes()).decode())
    options = sorted(set(re.findall(r"^(--[a-z-]+)=\S*<executable>", manual, re.MULTILINE)))
    assert "--task-prolog" in options
    variables = {"SLURM_" + option[2:].upper().replace("-", "_"): MARKER for option in options}
    arguments = " ".join(f"{option}={MARKER}" for option in options)
    for line, more in [(f"srun --mpi=pmix {arguments} {APP}", {}), (f"srun --mpi=pmix {APP}", variables),
                       (f"mpirun {APP}", variables), (f"mpirun --mca plm_slurm_args '{arguments}' {APP}", {}),
                       ("mpirun.mpich hostname", {"HYDRA_LAUNCHER_EXTRA_ARGS": arguments})]:
        report = check_with(cluster, line, more, {}).report
        assert report["trial"]["result"] == "passed" and report["unseen"], line


@pytest.mark.parametrize("launcher, export", [("openmpi4", "-x {}={}"), ("mpich", "-genv {} {}")])
def test_libraries_that_a_variable_names(make_cluster, launcher, export):
    cluster = with_program(make_cluster(2, launcher))
    library = f"{HOME}/libmark.so"
    cluster.head.write(library, launchers.marking_library(), 0o755)
    cluster["node1"].root("mount -o remount,noexec /tmp")  # so that a shell picks the stand-in
    hosts = f"{cluster.launcher.hostfile_option} hosts -n 2"
    for name in ("LD_AUDIT", "LD_PRELOAD"):
        for line, variables in [(f"mpirun {export.format(name, library)} {hosts} {APP}", {}),
                                (f"mpirun {hosts} env {name}={library} {APP}", {}), (f"mpirun {hosts} {APP}", {name: library})]:
            result = cluster.check("--", *line.split(), env=variables)
            assert_nothing_ran(cluster, (line, variables))
            assert result.report["trial"]["result"] == "passed" and name in str(result.report["unseen"])


def test_code_that_a_program_makes_the_loader_run(machine):
    for name in ("libmark.so", "ld-linux-mine.so"):
        machine.head.write(f"{HOME}/{name}", launchers.marking_library(), 0o755)
    machine.head.write(f"{HOME}/ld.so", launchers.marking_program("-static"), 0o755)
    for name, flags in [("audited", [f"-Wl,--audit,{HOME}/libmark.so"]), ("loaded", [f"-Wl,--dynamic-linker,{HOME}/ld.so"]),
                        ("python3", [])]:
        machine.head.write(f"{HOME}/{name}", launchers.marking_program(*flags), 0o755)
        assert check(machine, f"mpirun -n 1 ./{name} -c pass").report["unseen"]
        assert_nothing_ran(machine, name)


def test_code_that_python_would_run_at_its_start(make_cluster):
    cluster = make_cluster(2, "mpich")
    mark = f"open('{HOME}/ran', 'w').close()\n"
    for name in ("pkg/__init__", "encodings/__init__", "unicodedata", "usercustomize"):
        cluster.head.write(f"{HOME}/lib/{name}.py", mark)
    cluster.head.write(f"{HOME}/train.py", "import pkg, hooked\nprint('\\N{DEGREE SIGN}')\n")
    own_packages = cluster.head.run("python3 -m site --user-site").out.strip()
    cluster.head.write(f"{own_packages}/finder/__init__.py", "from .inner import install\n" + mark)
    cluster.head.write(f"{own_packages}/finder/inner.py", "import sys\ndef install(): sys.meta_path.append(None)\n")
    # A missing module is an error unless the line of the .pth file may be what finds it.
    for line, status in [("import os", 1), ("import sys; sys.path.append('/opt')", 0), ("import finder; finder.install()", 0)]:
        cluster.head.write(f"{own_packages}/mine.pth", f"{line}; {mark}")
        result = cluster.check("--", *"mpirun -f hosts -n 2 python3 train.py".split(),
                               env={"PYTHONPATH": f"{HOME}/lib", "PYTHONWARNINGS": "ignore::pkg.W", "PYTHONINSPECT": "1"})
        assert_nothing_ran(cluster, "python")
        assert result.status == status and finding(result, "mpi.module-missing"), line


@pytest.mark.needs("mpich5")
def test_log_file_in_a_file_of_ucx(make_cluster):
    cluster = with_program(make_cluster(2, "mpich5"))
    files = {"ucx.conf": f"UCX_LOG_LEVEL=info\nUCX_LOG_FILE={HOME}/ran\n"}
    result = check_with(cluster, f"mpirun -f hosts -n 2 {APP}", {}, files)
    assert result.report["trial"]["result"] == "passed"
