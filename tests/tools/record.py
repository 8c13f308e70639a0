"""Makes runs on the test cluster, and keeps in tests/kept/current the snapshot of each run that meets its demands."""
import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from scenarios import kept
from scenarios.rdma_faults import booted_guests
from scenarios.recordings import OF_SCENARIOS, ON_GUESTS, ONE_AT_A_TIME, RECORDINGS


def runs_of(names):
    """Yields each name with a function that gives its live result and its snapshot."""
    with ProcessPoolExecutor(3) as pool:
        started = {name: pool.submit(RECORDINGS[name].run) for name in names if name in OF_SCENARIOS}
        yield from ((name, run.result) for name, run in started.items())
    # The load of other runs would disturb the measured links and the guests.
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
    pattern = parser.parse_args().pattern
    names = [name for name in RECORDINGS if re.search(pattern, name)]
    if not names:
        parser.error(f"no SCENARIO.LAUNCHER matches {pattern}")
    parser.exit(not all([record(name, run) for name, run in runs_of(names)]))


if __name__ == "__main__":
    main()
