"""The program that --program names is never started, whatever stands around it."""
import os
import random
import shlex

import pytest

from cluster import HOME
from real_launches import check
from support import loud
from test_user_code import assert_nothing_ran, cluster_for, starters

LAUNCHES = {"openmpi4": "mpirun --hostfile hosts -n 2", "mpich": "mpirun -f hosts -n 2", "srun": "srun -n 2"}
OPTIONS = {"openmpi4": ["-x A=b", "--tag-output", "-wdir ."], "mpich": ["-genv A b", "-l", "-wdir ."],
           "srun": ["--export=ALL,A=b", "-l", "-D ."]}
# It marks its start under a shell and under Python.
PROGRAM = f"""#!/bin/sh
''':'
echo "$0 $*" >> {HOME}/ran; exit 0
'''
open('{HOME}/ran', 'a').write('under Python')
"""
SCRIPTS = {"exec.sh": 'exec "$@"', "skip.sh": 'shift; exec "$@"', "last.sh": 'for word; do :; done; exec "$word"',
           "each.sh": 'for word; do [ ! -f "$word" ] || "$word" </dev/null; done'}
WRAPPERS = [*(f"./{name}" for name in SCRIPTS), "env A=b", "nice", "taskset -c 0", "stdbuf -oL",
            """bash -c '. ./env.sh; exec "$@"'""", """sh -c '"$0" "$@"'""", """bash -lc 'exec "${@:0}"'""",
            "python3 -c 'import os, sys; os.execvp(sys.argv[1], sys.argv[1:])'"]
INTERPRETERS = ["bash", "sh", "/bin/sh", "python3", "python3 -u", "bash -e"]
OTHER_WORDS = ["-c", "--", "-x", "_", "input"]
OTHER_SPELLINGS = [f"{HOME}/app", "./link", "sh -c ./app", "bash -c 'cd .; exec ./app'", "--then=./app"]
LINES = 400 if os.environ.get("CLUSTERCHECK_SOAK") else 50


def with_files(cluster):
    cluster.head.write(f"{HOME}/app", PROGRAM, 0o755)
    cluster.head.write(f"{HOME}/env.sh", "export A=b\n")
    cluster.head.run("ln -s app link")
    for name, body in SCRIPTS.items():
        cluster.head.write(f"{HOME}/{name}", f"#!/bin/sh\n{body}\n", 0o755)
    return cluster


@pytest.mark.parametrize("starter", starters(*LAUNCHES))
def test_name_that_a_shell_gets_before_the_program(make_cluster, starter):
    cluster = with_files(cluster_for(make_cluster, starter))
    for name in ("bash", "sh", "python3", "_"):
        line = f"""{LAUNCHES[starter]} bash -c 'source env.sh; exec "$@"' {name} ./app"""
        result = check(cluster, line, "--program", "./app")
        assert_nothing_ran(cluster, line)
        assert (result.status, loud(result), result.report["trial"]["result"]) == (0, [], "passed"), result.report["trial"]
    cluster.type(shlex.split(line)).wait(40)
    assert cluster.head.read(f"{HOME}/ran").count("/app") == 2, "the real launch starts it"


def test_no_trial_if_the_line_names_the_program_in_a_further_place(make_cluster):
    cluster = with_files(cluster_for(make_cluster, "openmpi4"))
    for words in (f"./each.sh {HOME}/app ./app", "./each.sh ./app ./link", "bash -c './app; exec \"$@\"' bash ./app"):
        result = check(cluster, f"{LAUNCHES['openmpi4']} {words}", "--program", "./app")
        assert_nothing_ran(cluster, words)
        assert loud(result) == [] and "in a further place" in str(result.report["unseen"]), result.report


def random_line(starter, chance):
    """The launcher, the program and a few other parts. Mostly the launcher comes first, as in a line that runs."""
    kinds = [WRAPPERS] * 5 + [INTERPRETERS] * 3 + [OPTIONS[starter], OTHER_WORDS, OTHER_SPELLINGS]
    parts = [chance.choice(chance.choice(kinds)) for _ in range(chance.randint(1, 4))]
    parts.insert(chance.choice([len(parts), chance.randint(0, len(parts))]), "./app")
    parts.insert(chance.choice([0, 0, chance.randint(0, len(parts))]), LAUNCHES[starter])
    return " ".join(parts)


@pytest.mark.parametrize("starter", starters(*LAUNCHES))
def test_seeded_lines_never_start_the_program(make_cluster, starter):
    cluster = with_files(cluster_for(make_cluster, starter))
    chance = random.Random(f"{starter}{os.environ.get('CLUSTERCHECK_SEED', '')}")
    passed = []
    for line in (random_line(starter, chance) for _ in range(LINES)):
        result = check(cluster, line, "--program", "./app", "--only", "trial", "--timeout", "3")
        assert_nothing_ran(cluster, line)
        assert result.status in (0, 1, 2), (line, result)
        if result.status == 0 and result.report["trial"]["result"] == "passed":
            passed.append(line)
    assert len(passed) >= LINES // 5, "refusing every line would prove nothing"
