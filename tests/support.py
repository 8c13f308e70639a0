"""Small helpers, mostly for reading reports."""
import re
import shutil
from pathlib import Path

from cluster.host import Result


def loud(result):
    """The findings above a note that are not waived, as (code, culprits)."""
    return [(finding["code"], finding["hosts"]) for finding in result.report["findings"]
            if finding["severity"] != "note" and not finding["waived"]]


def finding(result, code):
    found = [one for one in result.report["findings"] if one["code"] == code]
    assert len(found) == 1, f"expected one {code} in {result.report['findings']}"
    return found[0]


def status_of(result, check):
    return next(one["status"] for one in result.report["checks"] if one["name"] == check)


def assert_refused(result, *words):
    """Bad usage or input: status 2, and one line on stderr that has these words."""
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1), result
    assert all(word in result.err for word in words), result.err


def result_of(ended):
    """Of a run without a cluster. The status cannot show a sanitizer's report: ASan ends with 1 as a verdict does."""
    result = Result(ended.returncode, ended.stdout.decode(), ended.stderr.decode())
    assert not re.search(r"\w+Sanitizer|: runtime error: ", result.err), result.err
    return result


def copy_project(target):
    """Its files, without the builds and the history."""
    project = Path(__file__).resolve().parents[1]
    shutil.copytree(project, target, symlinks=True, ignore=lambda folder, names: [
        name for name in names if folder == str(project) and name.startswith(("build", ".git"))])
