"""--needs, --writes and the inputs of a launch line, on this machine alone."""
import json

import pytest

from scenarios import kept
from support import assert_refused, finding, loud, status_of

LOCAL = ("--local", "--only", "paths")


def check_line(desk, line, *options):
    return desk.check("--only", "paths", *options, "--", "mpirun", "-n", "1", *line.split())


def saved_facts(snapshot, key):
    return [shared["facts"] for shared in snapshot["results"][key]]


def inputs_in(desk, line):
    """The words that the head took for inputs, and would look for on the nodes."""
    check_line(desk, line, "--save", "run.json")
    facts, = saved_facts(json.loads(desk.read("run.json")), "paths.inputs")
    return [one["word"]["question"]["name"] for one in facts.get("list", [])]


@pytest.mark.parametrize("line", [
    "./app -in gone.dat", "./app -i data/gone", "./app --input=gone.dat", "./app --input 2x2.gone", "lmp -in in.gone",
    "python3 train.py --input gone.csv", "env -C bin ./app -i here.dat"])
def test_input_that_is_nowhere(desk, line):
    desk.write("here.dat", "")
    result = check_line(desk, line)
    assert [code for code, _ in loud(result)] == ["paths.input-missing"] and result.status == 0


@pytest.mark.parametrize("line", [
    "./app -i 100", "./app -i 1.e-3", "./app -i 0.5s", "./app -i eth0", "./app --input random", "./app gone.dat",
    "./app -i https://example.org/a.dat", "./app -i part%d.dat", "./app -i /dev/stdin", "./app -i ./bin", "lmp -in none",
    "./app -i", "./app -i -o gone.dat", "python3 -i gone.py", "docker run -i ubuntu.image", "bwrap ./app -i inside.dat",
    "./prepare.sh -i made.dat", "bash prepare -i made.dat"])
def test_word_that_need_not_be_a_file(desk, line):
    assert loud(check_line(desk, line)) == []


@pytest.mark.parametrize("line, inputs", [
    ("./app mesh --config=job.py param=job.R", ["mesh", "job.py", "job.R"]), ("./app mesh ./mesh", ["mesh"]),
    ("./app 100 bin absent", []), ("./app -o mesh", []), ("./app -log mesh", []), ("./app --output-file=mesh", []),
    ("./app out.dat", []), ("./app -i out.dat", ["out.dat"]), ("./app --outline mesh", ["mesh"]),
    ("python3 -W ignore job.py mesh", ["mesh"]), ("python3 -m mpi4py.futures job.py mesh", ["mesh"]),
    ("python3 -m solver mesh", ["mesh"]), ("Rscript --vanilla job.R mesh", ["mesh"]), ("julia -t auto job.R mesh", ["mesh"]),
    ("bash -o pipefail job.py mesh", ["mesh"]), ("--preload-files mesh ./app mesh", [])])
def test_which_files_on_the_head_are_inputs(desk, line, inputs):
    for name in ("mesh", "job.py", "job.R", "100", "out.dat"):
        desk.write(name, "")
    assert inputs_in(desk, line) == inputs


def test_other_arguments_are_not_saved(desk):
    desk.write("apps", "-n 1 ./app --token hunter2 mesh\n")
    desk.write("mesh", "")
    assert inputs_in(desk, "--app apps") == ["mesh"] and "hunter2" not in desk.read("run.json")


def test_thousands_of_arguments(desk):
    names = [f"part{number}" for number in range(5000)]
    for name in names[:300]:
        desk.write(name, "")
    line = f"./app {' '.join(names)} -in gone.dat"
    assert len(inputs_in(desk, line)) == 200
    result = desk.check("--from", "run.json", "--only", "paths")
    assert "gone.dat" in finding(result, "paths.input-missing")["message"]
    assert any("3102 arguments" in sentence for sentence in result.report["unseen"])


@pytest.mark.parametrize("word", ["out:", "out:12Q", "out:lots", "out:-1G", "out:1.2.3G", "out:99999999999T", "out:nan", ":1G"])
def test_bad_size(desk, word):
    assert_refused(desk.run(*LOCAL, "--writes", word), word)
    assert_refused(desk.run("--writes", word, "--exec", "--", "mpirun", "./app"), word)


@pytest.mark.parametrize("word, folder, size", [
    ("out", "out", 0), ("out:4096", "out", 4096), ("out:2k", "out", 2048), ("out:1.5M", "out", 3 << 19),
    ("out:3TiB", "out", 3 << 40), ("run:12", "run:12", 0), ("run:12:1K", "run:12", 1024), ("a:b", "a:b", 0),
    ("new:1G/", "new:1G/", 0)])
def test_folder_and_size(desk, word, folder, size):
    desk.write("run:12/file", "")
    desk.write("a:b/file", "")
    desk.run(*LOCAL, "--writes", word, "--save", "run.json")
    saved, = json.loads(desk.read("run.json"))["job"]["files"]["writes"]
    assert (saved["path"], saved.get("bytes", 0)) == (folder, size)


@pytest.mark.parametrize("option, word, code", [
    ("--needs", "gone", "paths.input-missing"), ("--writes", "gone", "paths.missing"),
    ("--writes", "bin/mpirun", "paths.missing"), ("--writes", "bin:900000T", "paths.full")])
def test_unmet_requirement_is_an_error_in_the_snapshot_too(desk, option, word, code):
    live = desk.check(*LOCAL, option, word, "--save", "run.json")
    for result in (live, desk.check("--from", "run.json", "--only", "paths")):
        assert result.status == 1 and len(loud(result)) == 1 and finding(result, code)["severity"] == "error"


def test_files_of_one_folder_share_a_finding(desk):
    result = desk.check(*LOCAL, "--needs", "data/a", "--needs", "data/b", "--needs", "data/c")
    assert "data/a and 2 other files do not exist" in finding(result, "paths.input-missing")["message"]


def test_met_requirements_change_nothing(desk):
    desk.write("out/mesh", "whole")
    before = [(path, path.stat()) for path in (desk.home / "out", desk.home / "out/mesh")]
    result = desk.check(*LOCAL, "--needs", "out/mesh", "--needs=~/out", "--writes", "out:1K")
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], [])
    assert all(path.stat().st_ctime_ns == status.st_ctime_ns for path, status in before)
    assert_refused(desk.run(*LOCAL, "--needs", "out/mesh", "--save", "out/mesh"), "out/mesh")


@pytest.mark.parametrize("option", ["--needs", "--writes"])
def test_requirement_is_never_passed_in_silence(desk, option):
    assert_refused(desk.run("--from", "run.json", option, "gone"), option, "--from")
    assert_refused(desk.run(*LOCAL, option, ""), option)
    desk.write("image/etc/os-release", "")
    for mode in (["--lint", "-w", "node1"], ["--image", "--root", "image"], ["--local", "--only", "limits"]):
        assert any(option in sentence for sentence in desk.check(*mode, option, "gone").report["unseen"]), mode


def test_defaults_start_from_the_working_directory(desk):
    desk.write("site/config.toml", '[defaults]\nneeds = ["mesh"]\nwrites = ".:1K"\n')
    options = ["--config", "site/config.toml", "--only", "paths"]
    result = desk.check(*options, "--local", "--save", "run.json")
    assert f"{desk.home}/mesh " in finding(result, "paths.input-missing")["message"]
    assert loud(desk.check(*options, "--from", "run.json")) == loud(result)


def test_redaction_hides_the_owners_of_paths(desk):
    result = check_line(desk, "./app -in /gpfs/users/carol/in.dat", "--needs", "/home/alice/mesh", "--writes",
                        "/lustre/users/bob/out:1G", "--redact", "--save", "run.json")
    assert sorted(code for code, _ in loud(result)) == ["paths.input-missing", "paths.input-missing", "paths.missing"]
    assert not any(name in result.out + desk.read("run.json") for name in ("alice", "bob", "carol"))


def judge_written_folder(desk, change):
    """Judges a saved run with --writes out:1M, as if the host had said other things about that folder."""
    desk.write("out/file", "")
    desk.run(*LOCAL, "--writes", "out:1M", "--save", "run.json")
    snapshot = json.loads(desk.read("run.json"))
    change(saved_facts(snapshot, "paths.files/required")[0]["list"][0])
    return desk.check("--from", "-", "--only", "paths", stdin=json.dumps(snapshot))


@pytest.mark.parametrize("quota, words", [
    ({"bytes_left": 0}, "is full under your quota"), ({"bytes_left": 500_000}, "less than 1 MiB free under your quota"),
    ({"out_of_files": True}, "quota of files")])
def test_quota(desk, quota, words):
    result = judge_written_folder(desk, lambda seen: seen["folder"]["details"].update(quota=quota | {"is_known": True}))
    assert result.status == 1 and words in finding(result, "paths.full")["message"]


def test_quota_on_a_file_server_is_unseen(desk):
    def move_to_nfs(seen):
        seen["folder"]["mount"]["type"] = "nfs4"
        seen["folder"]["details"]["quota"] = {}

    result = judge_written_folder(desk, move_to_nfs)
    assert (result.status, loud(result)) == (0, []) and "quota" in result.report["unseen"][0]


def test_requirement_that_was_not_looked_at_is_incomplete(desk):
    result = judge_written_folder(desk, lambda seen: (seen.clear(), seen.update(sight="not_tried")))
    assert (result.status, loud(result), status_of(result, "paths")) == (1, [], "incomplete")


def judge_working_directories(describe):
    """Judges a healthy launch, after `describe` has changed what each host says of its working directory."""
    snapshot = json.loads(kept.snapshot("1833f55", "cwd_missing.openmpi4"))
    usable = next(facts for facts in saved_facts(snapshot, "paths.directory/work0") if facts.get("enterable"))
    snapshot["results"]["paths.directory/work0"] = [
        {"hosts": [host], "ending": "answered", "facts": usable | describe(host)} for host in range(4)]
    return kept.replay(json.dumps(snapshot).encode(), "--only", "paths")


def on_disk(identity):
    return {"inode": identity, "mount": {"point": "/", "type": "ext4"}, "details": {"local_identity": str(identity)}}


def on_nfs(server):
    return {"inode": 99, "mount": {"point": "/scratch", "type": "nfs4", "source": f"{server}:/scratch"}, "details": {}}


@pytest.mark.parametrize("describe, is_remarked", [
    (on_disk, True), (lambda host: on_disk(7), False), (lambda host: on_nfs("nas"), False),
    (lambda host: on_nfs("head") if host else on_disk(99), False), (lambda host: on_nfs("nas") if host else on_disk(7), True)],
    ids=["own disks", "one folder", "clients", "server and clients", "clients and a stranger"])
def test_remark_on_sharing(describe, is_remarked):
    assert any("not shared" in caveat for caveat in judge_working_directories(describe)["caveats"]) == is_remarked


def test_older_facts_give_no_new_finding():
    def codes(details):
        report = judge_working_directories(lambda host: {"writable": host != 1, "free_bytes": 0} | details)
        return report["verdict"], sorted(one["code"] for one in report["findings"])

    assert codes({}) == ("pass", [])
    assert codes({"details": {}}) == ("warn", ["paths.full", "paths.read-only"])
