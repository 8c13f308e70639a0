"""Files that a release wrote, against later snapshots of the same cluster. Those without a release's name are 1833f55's."""
import shutil
from pathlib import Path

import pytest

from scenarios import kept

FIXTURES = Path(__file__).parents[1] / "fixtures/upgrade"


@pytest.mark.replay
@pytest.mark.parametrize("name, findings", [
    ("healthy", []), ("with-findings", ["system.kernel-mismatch", "tcp.blocked"]),
    *((f"{release}-dual-stack", ["fabric.mtu-mismatch", "tcp.blocked"]) for release in ("1833f55", "04291d1")),
    ("fdfd609-dual-stack", ["tcp.blocked"])])
def test_upgrading_is_quiet(name, findings, tmp_path):
    shutil.copy(FIXTURES / f"{name}.state.json", tmp_path / "state")
    report = kept.replay((FIXTURES / f"{name}.later.json").read_bytes(), "--baseline", FIXTURES / f"{name}.baseline.json",
                         "--state", tmp_path / "state")
    assert (report["changes"], sorted(one["code"] for one in report["findings"])) == ([], findings)
    assert {check["name"]: check["status"] for check in report["checks"]}["baseline"] == "pass"
