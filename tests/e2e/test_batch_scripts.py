"""The batch scripts of scenarios/batch_scripts.py before submission. test_batch_scripts_real.py shows what they really do."""
import pytest

from scenarios.batch_scripts import HEALTHY, MISTAKES, NEEDS, place
from support import loud

pytestmark = pytest.mark.needs(*NEEDS)


def rehearse(batch_site, name, script):
    folder = place(batch_site, name, script)
    listing = f"find {folder} /scratch -printf '%p %s %m %T@\\n'; squeue -h"
    before = batch_site.head.root(listing)
    result = batch_site.check("--rehearse", "--", "sbatch", *script.arguments, "job.sh", *script.script_arguments, cwd=folder,
                              env=script.env)
    assert batch_site.head.root(listing) == before
    return result


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_is_found(batch_site, name):
    script = MISTAKES[name]
    result = rehearse(batch_site, name, script)
    found = [one for one in result.report["findings"] if one["severity"] != "note"]
    assert len(found) == 1 and found[0]["file"] == "job.sh" and found[0]["line"] in {script.line, script.shows_at}, found


@pytest.mark.parametrize("name", MISTAKES)
def test_mended_script_gets_no_warning(batch_site, name):
    result = rehearse(batch_site, name, MISTAKES[name].cured)
    assert (result.status, loud(result), len(result.report["launches"])) == (0, [], 1), result


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_script_gets_no_warning(batch_site, name):
    script = HEALTHY[name]
    result = rehearse(batch_site, name, script)
    assert (result.status, loud(result)) == (0, []), result
    # This driver reads the result of its first launch, so the rehearsal ends there.
    expected = 1 if name == "python_driver" else script.launches
    assert sum(launch["count"] for launch in result.report["launches"]) == expected, result
