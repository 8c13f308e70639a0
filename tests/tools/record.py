"""Makes the runs of the covering set on the test cluster, and keeps in tests/kept/current the snapshot of each run that
meets its demands. Snapshots that are not in that set are removed from the folder."""
import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from scenarios import kept
from scenarios.covering import covering_set
from scenarios.rdma_faults import booted_guests
from scenarios.recordings import OF_SCENARIOS, ON_GUESTS, ONE_AT_A_TIME, RECORDINGS


def runs_of(names):
    """Yields each name with a function that gives its live result and its snapshot."""
    with ProcessPoolExecutor(3) as pool:
        started = {name: pool.submit(RECORDINGS[name].run) for name in names if name in OF_SCENARIOS}
        yield from ((name, run.result) for name, run in started.items())
    # The load of other runs would disturb the measured links and the guests. So would any other load on the machine.
    yield from ((name, RECORDINGS[name].run) for name in names if name in ONE_AT_A_TIME)
    if on_guests := [name for name in names if name in ON_GUESTS]:
        with booted_guests() as guests:
            # The first run with --save fills the guests' caches, which starves them. Its snapshot is not wanted.
            RECORDINGS["rdma_healthy.openmpi4"].run(guests)
            yield from ((name, partial(RECORDINGS[name].run, guests)) for name in on_guests)


def record(name, run):
    """Whether the snapshot was kept. One that fails leaves the older snapshot and its expectation as they are."""
    try:
        live, content = run()
        RECORDINGS[name].verify(live)
        kept.keep(name, content, RECORDINGS[name].verify)
    except Exception as error:
        print(f"NOT KEPT: {name}: {error!r}", flush=True)
        return False
    print(f"kept: {name}: {kept.expectations('current')[name]}", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression, sought in SCENARIO.LAUNCHER")
    parser.add_argument("--list", action="store_true", help="print the names, and neither record nor remove anything")
    options = parser.parse_args()
    wanted = covering_set()
    names = [name for name in RECORDINGS if name in wanted and re.search(options.pattern, name)]
    if not names:
        parser.error(f"no SCENARIO.LAUNCHER of the covering set matches {options.pattern}")
    if options.list:
        print(*names, sep="\n")
        return
    for name in kept.remove_all_but(wanted):
        print(f"removed: {name}")
    parser.exit(not all([record(name, run) for name, run in runs_of(names)]))


if __name__ == "__main__":
    main()
