"""Every format from a live run, where a host's bytes reach the report without passing through a snapshot."""
import subprocess

from cluster import HOME
from scenarios import hostile_text
from scenarios.hostile_text import FORMATS


def test_every_format_bears_hostile_text(make_cluster):
    cluster = make_cluster(5)
    hostile_text.plant(cluster)
    result = cluster.run(*hostile_text.ARGUMENTS, "-v", "--save", "snapshot", *(f"--report={name}={name}" for name in FORMATS))
    files = {name: cluster.head.path(f"{HOME}/{name}").read_bytes().decode() for name in [*FORMATS, "snapshot"]}
    assert (result.status, result.out) == (1, files["text"])
    for name in FORMATS:
        hostile_text.verify_format(name, files[name])
    hostile_text.verify_schema("snapshot", files["snapshot"])
    subprocess.run(["promtool", "check", "metrics"], input=files["prometheus"], text=True, check=True)
