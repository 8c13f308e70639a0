"""The value of a variable gets into no report and no snapshot, whoever prints it."""
import shlex

import pytest

from cluster import HOME
from real_launches import APP, with_program
from support import finding
from test_wrappers import LINE, script

SECRET = "zq7-vermilion-4410"
FORMATS = ("text", "json", "junit", "html", "nagios", "prometheus")


@pytest.fixture
def pair(make_cluster):
    return with_program(make_cluster(2))


def everything_written(cluster, line, *options):
    reports = [word for name in FORMATS for word in ("--report", f"{name}=out.{name}")]
    result = cluster.run("-v", "--timeout", "4", "--program", APP, "--save", "out.snapshot", *reports, *options,
                         "--", *shlex.split(line))
    assert result.status in (0, 1), result
    return result.out + result.err + cluster.head.run("cat out.*; rm out.*").out


def given_on_the_head(cluster):
    cluster.env["API_KEY"] = SECRET
    return "-x API_KEY ./login.sh"


def given_in_the_line(cluster):
    return f"-x API_KEY={SECRET} ./login.sh"


def given_by_a_login(cluster):
    cluster["node1"].write("/etc/site-key", SECRET)
    cluster.head.write(f"{HOME}/.bashrc", "export API_KEY=$(cat /etc/site-key)\n")
    return "./login.sh"


def given_by_a_sourced_file(cluster):
    cluster.head.write(f"{HOME}/env.sh", f"export API_KEY='{SECRET}'\n")
    return """bash -c 'source env.sh; exec "$@"' bash ./login.sh"""


def given_in_a_quoted_command(cluster):
    return f"""bash -c 'API_KEY={SECRET} exec "$@"' bash ./login.sh"""


def computed_by_the_wrapper(cluster):
    cluster.head.write(f"{HOME}/key", SECRET)
    script(cluster, "bin/fetch.sh", 'export API_KEY=$(cat key); echo "login failed for key $API_KEY" >&2; exit 1')
    return "bin/fetch.sh"


def given_beside_a_wrapper_on_the_path(cluster):
    for host in cluster.hosts:
        host.write("/usr/local/bin/settings", f"export API_KEY={SECRET}\n")
        host.write("/usr/local/bin/enter", '#!/bin/sh\n. "$(dirname "$0")/settings"\n'
                   'printf "login failed for key %s\\n" "$API_KEY" >&2; exit 1\n', 0o755)
    return "enter"


def given_under_a_plain_name(cluster):
    cluster.env["LICENCE"] = SECRET
    script(cluster, "login.sh", 'echo "login failed for key $LICENCE" >&2; exit 1')
    return "-x LICENCE ./login.sh"


@pytest.mark.parametrize("give", [given_on_the_head, given_in_the_line, given_by_a_login, given_by_a_sourced_file,
                                  given_in_a_quoted_command, computed_by_the_wrapper, given_beside_a_wrapper_on_the_path,
                                  given_under_a_plain_name])
def test_value_that_a_wrapper_prints(pair, give):
    script(pair, "login.sh", '[ -z "$API_KEY" ] || { echo "login failed for key $API_KEY" >&2; exit 1; }; exec "$@"')
    line = f"{LINE} {give(pair)} {APP}"
    assert SECRET in pair.type(shlex.split(line)).wait(30).err, "the real launch prints it"
    written = everything_written(pair, line, "--write-fixes", "out.sh")
    assert "login failed for key HIDDEN" in written and SECRET not in written
    assert SECRET not in everything_written(pair, line, "--redact")


def test_redaction_leaves_out_what_no_variable_holds(pair):
    pair.head.write(f"{HOME}/vault", SECRET[::-1])
    script(pair, "login.sh", 'echo "login failed for key $(rev vault)" >&2; exit 1')
    written = everything_written(pair, f"{LINE} ./login.sh {APP} --licence {SECRET}", "--redact")
    assert SECRET not in written and "LEFT-OUT" in written and "Redaction has left out" in written
    assert "trial.wrapper-ended" in written


def test_redaction_leaves_out_what_a_remote_shell_or_a_url_is_given(pair):
    for words in (f"--mca plm_rsh_agent 'env TICKET={SECRET} ssh'", f"--mca plm_rsh_args '-o SetEnv=TICKET={SECRET}'",
                  f"apptainer exec https://store.invalid/app.sif?sig={SECRET}"):
        pair.run("--skip", "trial", "--redact", "--save", "run.json", "--", *shlex.split(f"{LINE} {words} {APP}"))
        assert SECRET not in pair.head.read(f"{HOME}/run.json"), words


def test_value_that_a_site_check_prints(pair):
    pair.head.write(f"{HOME}/.bashrc", f"export LICENCE={SECRET}\n")
    script(pair, "checks/licence", '[ -z "$LICENCE" ] || { echo "the server refuses $LICENCE" >&2; exit 1; }')
    result = pair.check("hosts", "--checks-dir", "checks", "--save", "run.json")
    assert finding(result, "site.failed")["message"].endswith("the server refuses HIDDEN")
    assert SECRET not in result.out + pair.head.read(f"{HOME}/run.json")
