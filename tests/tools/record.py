"""Runs scenarios and keeps their snapshots, with the findings that they give, in a folder of tests/kept/."""
import argparse
import re
from concurrent.futures import ProcessPoolExecutor

from cluster import HOME, launchers
from scenarios import SCENARIOS, kept


def record(folder, name, launcher):
    scenario = SCENARIOS[name]
    with scenario.cluster(launcher) as cluster:
        line = ["--", *launchers.launch_line(cluster)] if scenario.with_line else [f"{HOME}/hosts"]
        result = cluster.check("--save", "/tmp/snapshot", *line)
        scenario.verify(launcher, result)
        kept.keep(folder, f"{name}.{launcher}", cluster.head.path("/tmp/snapshot").read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of SCENARIO.LAUNCHER")
    parser.add_argument("--folder", default="current")
    options = parser.parse_args()
    cases = [(name, launcher) for name, scenario in SCENARIOS.items() for launcher in scenario.demands
             if re.search(options.pattern, f"{name}.{launcher}")]
    with ProcessPoolExecutor(3) as pool:
        runs = {case: pool.submit(record, options.folder, *case) for case in cases}
    kept.expect_what_is_judged(options.folder)
    failures = [f"{'.'.join(case)}: {run.exception()}" for case, run in runs.items() if run.exception()]
    parser.exit(len(failures) > 0, "".join(f"not kept: {failure}\n" for failure in failures))


if __name__ == "__main__":
    main()
