"""Recording cannot bless a regression. Another scenario's snapshot stands in for a product that has gone wrong."""
import pytest

from scenarios import kept
from tools.record import record

NAME = "firewall_reject.openmpi4"
BEFORE = {"a.mpich": "not what the product says", NAME: "old"}


@pytest.fixture
def record_as(tmp_path, monkeypatch):
    """Records into a folder that has the lines of BEFORE, from a run that is made of two kept snapshots."""
    def attempt(name, live, saved):
        run = kept.judge(kept.snapshot("current", live)), kept.snapshot("current", saved)
        monkeypatch.setattr(kept, "KEPT", tmp_path)
        return record(name, lambda: run)

    (tmp_path / "current").mkdir()
    (tmp_path / "current/expected.txt").write_text("".join(f"{name}: {line}\n" for name, line in BEFORE.items()))
    return attempt


def test_only_the_recorded_expectation_changes(record_as):
    content = kept.snapshot("current", NAME)
    assert record_as(NAME, NAME, NAME)
    assert kept.expectations("current") == BEFORE | {NAME: "fail; error tcp.blocked node2"}
    assert kept.snapshot("current", NAME) == content


@pytest.mark.parametrize("wrong_in", ["live run", "replay"])
@pytest.mark.parametrize("name, wrong", [
    pytest.param(NAME, "healthy.openmpi4", id="missed fault"), pytest.param("healthy.openmpi4", NAME, id="false alarm"),
    pytest.param(NAME, "firewall_on_head.openmpi4", id="other culprit"),
    pytest.param(NAME, "sshd_stopped.openmpi4", id="other code"),
    pytest.param("rdma_port_down.openmpi4", "rdma_switch_drops_roce.openmpi4", id="other RDMA fault"),
    pytest.param("rdma_healthy.openmpi4", "healthy.openmpi4", id="no RDMA"),
    pytest.param("speed_slow_link.openmpi4", "speed_healthy.openmpi4", id="missed slow link")])
def test_run_that_misses_its_demands_changes_nothing(record_as, tmp_path, name, wrong, wrong_in):
    assert not record_as(name, *((wrong, name) if wrong_in == "live run" else (name, wrong)))
    assert kept.expectations("current") == BEFORE and list(tmp_path.rglob("*.gz")) == []


def test_only_unwanted_snapshots_of_current_are_removed(record_as, tmp_path):
    assert record_as(NAME, NAME, NAME)
    (tmp_path / kept.RELEASES[0]).mkdir()
    for folder in ("current", kept.RELEASES[0]):
        (tmp_path / folder / "a.mpich.json.gz").touch()
    assert kept.remove_all_but({NAME, "not_yet_recorded.mpich"}) == ["a.mpich"]
    assert list(kept.expectations("current")) == [NAME]
    assert {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("*.gz")} == {
        f"current/{NAME}.json.gz", f"{kept.RELEASES[0]}/a.mpich.json.gz"}
