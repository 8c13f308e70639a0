"""Every check copes with any subset of the facts, in planning and in judging, and passes nothing that is missing."""
import json
import random

import pytest

from scenarios import kept

NAMES = list(kept.newest_folders())
# A failure stands without its follow-up, and snapshots of earlier releases are whole without the libraries' digests.
# A folder's contents only choose the words of a fix.
OPTIONAL = ("follow-up", "mpi.library", "paths.contents")


def remove_facts(snapshot, chance):
    """Returns the checks that have lost a result which they cannot do without."""
    robbed = set()
    for key in chance.sample(sorted(snapshot["results"]), chance.randint(1, 6)):
        for shared in snapshot["results"][key]:
            kept_hosts = [host for host in shared["hosts"] if chance.random() < 0.4]
            was_reached = any(snapshot["logins"][host].get("reach") == "reached"
                              for host in set(shared["hosts"]) - set(kept_hosts))
            if was_reached and not any(part in key for part in OPTIONAL):
                robbed.add(key.split(".")[0])
            shared["hosts"] = kept_hosts
    return robbed - {"probe", "trial"} if "probe" not in robbed else set()


def remove_hosts(snapshot, chance):
    for login in chance.sample(snapshot["logins"], chance.randint(1, len(snapshot["logins"]))):
        login["reach"] = chance.choice(["lost", "out_of_time", "no_probe"])
    return set(snapshot["checks"]) - {"hostfile", "trial"}


def remove_checks(snapshot, chance):
    removed = set(chance.sample(sorted(snapshot["checks"]), min(3, len(snapshot["checks"]))))
    snapshot["results"] = {key: results for key, results in snapshot["results"].items() if key.split(".")[0] not in removed}
    for name in sorted(removed):
        if name in ("hostfile", "site", "trial") or chance.random() < 0.5:
            del snapshot["checks"][name]
    return removed


@pytest.mark.parametrize("seed", range(600))
def test_subset(seed):
    chance = random.Random(seed)
    snapshot = json.loads(kept.newest(chance.choice(NAMES)))
    robbed = [remove_facts, remove_hosts, remove_checks][seed % 3](snapshot, chance)
    report = kept.replay(json.dumps(snapshot).encode())
    assert "the check itself failed" not in json.dumps(report)
    assert [check["name"] for check in report["checks"] if check["name"] in robbed and check["status"] == "pass"] == []
