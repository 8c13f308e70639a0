"""The gate, with and without --trial, against a real launch by an ordinary user."""
import pytest

from cluster.gate import as_root, user_can_launch, with_image
from scenarios.image_damage import DAMAGES

pytestmark = pytest.mark.needs("openmpi5", "mpich5")


@pytest.mark.parametrize("case", DAMAGES)
def test_damaged_image(make_cluster, case):
    damage = DAMAGES[case]
    builder = with_image(make_cluster, damage.image)
    builder.head.root(f"cd /image; {damage.script}")
    by_reading, by_trial = as_root(builder), as_root(builder, "--trial")
    launches, real = user_can_launch(builder.head, damage.image)
    assert launches == damage.launches, real
    assert (by_trial.status, by_trial.report["verdict"] == "fail") == (int(not launches), not launches), by_trial.out
    assert by_reading.status == int(not launches and damage.shows_in_files), by_reading.out
    assert damage.words in str(by_reading.report["findings"])
