"""Kept snapshots, judged again. This needs no root and no network."""
import pytest

from scenarios import kept

CASES = [(folder.name, name, expected) for folder in sorted(kept.KEPT.iterdir())
         for name, expected in kept.expectations(folder.name).items()]


@pytest.mark.parametrize("folder, name, expected", CASES, ids=[f"{folder}/{name}" for folder, name, _ in CASES])
def test_replay(folder, name, expected):
    assert kept.summary(kept.replay(kept.snapshot(folder, name))) == expected
