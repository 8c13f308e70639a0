"""The guide to writing a check shows only code that the unit tests compile."""
import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
GUIDE = (PROJECT / "docs/writing-a-check.md").read_text()
BLOCKS = re.findall(r"^```(?:cpp|c\+\+)\n(.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL)
SOURCES = [*sorted(PROJECT.glob("examples/checks/*/*.?pp")), PROJECT / "tests/unit/example_check_test.cpp"]


def test_the_guide_has_code():
    assert BLOCKS


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.strip().splitlines()[0][:40])
def test_block_is_in_the_example(block):
    assert any(block in source.read_text() for source in SOURCES), f"no file of the example has:\n{block}"


def test_the_example_is_compiled():
    build = (PROJECT / "tests/meson.build").read_text()
    listed = {(PROJECT / "tests" / name).resolve() for name in re.findall(r"'([^']+\.cpp)'", build)}
    assert {source for source in SOURCES if source.suffix == ".cpp"} <= listed
