"""Every format, from kept snapshots."""
import pytest

from scenarios import hostile_text, kept


@pytest.mark.parametrize("name", hostile_text.FORMATS)
def test_format_bears_hostile_text(desk, name):
    desk.write("run", kept.snapshot("current", "hostile_text.openmpi4"))
    shown = desk.run("--from", "run", "-v", "--format", name, f"--report={name}=file").out
    hostile_text.verify_format(name, shown)
    hostile_text.verify_format(name, desk.read("file"))


@pytest.mark.parametrize("name", ["hostile_text.openmpi4", "rdma_healthy.openmpi4", "speed_slow_link.openmpi4"])
def test_schemas(desk, name):
    desk.write("run", kept.snapshot("current", name))
    hostile_text.verify_schema("report", desk.check("--from", "run", "--save", "again").out)
    hostile_text.verify_schema("snapshot", desk.read("again"))


@pytest.mark.parametrize("name, status, word", [("healthy.openmpi4", 0, "OK"), ("stale_hosts_peer.openmpi4", 1, "WARNING"),
                                                ("firewall_reject.openmpi4", 2, "CRITICAL")])
def test_nagios_status_follows_the_worst_finding(desk, name, status, word):
    desk.write("run", kept.snapshot("current", name))
    result = desk.run("--from", "run", "--format", "nagios")
    assert (result.status, result.out.split(":")[0]) == (status, f"CLUSTERCHECK {word}")


@pytest.mark.parametrize("mistake", ["missing", "--no-such-option"])
def test_nagios_status_of_a_mistake(desk, mistake):
    result = desk.run("--lint", mistake, "--format", "nagios")
    assert (result.status, result.out.split(":")[0]) == (3, "CLUSTERCHECK UNKNOWN")
