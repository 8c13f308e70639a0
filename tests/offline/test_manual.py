"""The manual, the explanations, the completion and the examples agree with the program."""
import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


def text_of(*patterns):
    return "".join(file.read_text() for pattern in patterns for file in PROJECT.glob(pattern))


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("pattern, most_words", [("README.md", 900), ("docs/*.md", 30_000)])
def test_manual_stays_short(pattern, most_words):
    assert 0 < len(text_of(pattern).split()) <= most_words


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [page for pattern in ("*.md", "docs/*.md", "checks/*/codes.md") for page in PROJECT.glob(pattern)]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./#-]+)\)", page.read_text())]
    assert links and [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)] == []


def test_every_code_is_explained_emitted_and_tested(desk):
    listed = set(re.findall(r"^  (\S+\.\S+)", desk.run("--list-checks", "-v").out, re.MULTILINE))
    prefix = "|".join({code.split(".")[0] for code in listed})
    sources = text_of("checks/**/*.cpp", "src/**/*.cpp", "lib/**/*.cpp", "launchers/**/*.cpp", "schedulers/**/*.cpp")
    assert set(re.findall(rf'"((?:{prefix})\.[a-z-]+)"', sources)) == listed
    tests = text_of("tests/scenarios/*.py", "tests/e2e/*.py", "tests/offline/*.py", "tests/unit/*.cpp")
    assert listed - set(re.findall(rf"\b(?:{prefix})\.[a-z]+(?:-[a-z]+)*\b", tests)) == set()
    pages = {code: desk.run("--explain", code) for code in listed}
    assert [code for code, page in pages.items() if page.status != 0 or len(page.out.split()) <= 15] == []


def test_manual_and_completion_know_every_option(desk):
    options = set(re.findall(r"--[a-z][a-z-]+", desk.run("--help").out))
    manual = (PROJECT / "docs/clustercheck.1").read_text().replace("\\-", "-")
    assert {option for option in options if option not in manual} == set()
    completed = desk.type(["bash", "-c", '. "$0"; _clustercheck clustercheck -- x; echo "${COMPREPLY[*]}"',
                           PROJECT / "scripts/completion.bash"])
    assert set(completed.out.split()) == options


def test_example_hostfiles_work(desk):
    for name, launcher in [("openmpi.hosts", "openmpi4"), ("mpich.hosts", "mpich")]:
        assert desk.run("--lint", "--mpi", launcher, PROJECT / "examples" / name).status == 0


def test_example_configuration_and_site_check_work(desk):
    configuration = (PROJECT / "examples/config.toml").read_text()
    desk.write(".config/clustercheck/config.toml", configuration)
    assert desk.run("--lint", PROJECT / "examples/openmpi.hosts").status == 0
    desk.write("site/config.toml", configuration.replace("# checks-dir", "checks-dir"))
    desk.write("site/site-checks/sysctl", (PROJECT / "examples/site-checks/sysctl").read_bytes(), 0o755)
    result = desk.check("--local", "--config", "site/config.toml", "--only", "site", "--save", "run.json")
    assert result.status == 0 and "site.sysctl.overcommit_memory" in desk.read("run.json")


def test_readme_shows_the_report_of_the_demo(desk):
    shown = desk.run("--from", PROJECT / "examples/demo-snapshot.json").out
    assert shown and shown in (PROJECT / "README.md").read_text()
