"""How a scenario is declared, set up and judged."""
import contextlib
import hashlib
from dataclasses import dataclass, replace
from typing import Callable

from cluster import Cluster, launchers

# The worst severities that each demand allows. "error!" is an error although the job runs, and
# "warning, fails" a warning about something that only this program cannot bear.
DEMANDS = {"quiet": {"note"}, "no error": {"note", "warning"}, "warning": {"warning"}, "error": {"error"},
           "error!": {"error"}, "warning or error!": {"warning", "error"}, "warning, fails": {"warning"}}
SEVERITIES = ["note", "warning", "error"]
SCENARIOS = {}


@dataclass
class Scenario:
    name: str
    plant: Callable
    demands: dict
    culprits: set
    codes: set
    with_line: bool
    curable: bool
    needs: list
    cluster_options: dict
    culprits_under: dict

    @property
    def usual_launcher(self):
        """The launcher for a run under only one. A hash of the two names spreads the scenarios over the launchers, so
        adding or moving a scenario changes no other's launcher."""
        return min(self.demands, key=lambda launcher: hashlib.sha256(f"{self.name}.{launcher}".encode()).digest())

    @contextlib.contextmanager
    def cluster(self, launcher):
        with Cluster(launcher=launcher, **self.cluster_options) as cluster:
            launchers.install_program(cluster)
            self.plant(cluster)
            yield cluster

    def under(self, launcher, like, prepare=lambda cluster: None):
        """The same for the launcher of another system, with the demands of one that it is like."""
        def plant(cluster):
            prepare(cluster)
            self.plant(cluster)
        culprits = {launcher: self.culprits_under[like]} if like in self.culprits_under else {}
        return replace(self, plant=plant, demands={launcher: self.demands[like]}, culprits_under=culprits)

    def verify(self, launcher, result):
        findings = result.report["findings"]
        worst = max((finding["severity"] for finding in findings), key=SEVERITIES.index, default="note")
        loud = [finding for finding in findings if finding["severity"] != "note"]
        account = "\n".join(f"{one['severity']}[{one['code']}] {one['hosts']}: {one['message']} {one['details']}"
                            for one in findings) + f"\n{result.report['checks']}"
        assert worst in DEMANDS[self.demands[launcher]], account
        assert result.status == (worst == "error"), account
        culprits = set(self.culprits_under[launcher].split()) if launcher in self.culprits_under else self.culprits
        assert {host for finding in loud for host in finding["hosts"]} == (culprits if loud else set()), account
        assert {finding["code"] for finding in loud} <= self.codes, account
        assert len(loud) == len({finding["code"] for finding in loud}), "one cause makes one finding\n" + account


def scenario(demands="quiet", culprits="", codes="", with_line=False, curable=True, needs=(), culprits_under=None,
             **cluster_options):
    """Declares a scenario. `demands` is one demand, or those for the first few of LAUNCHERS, with
    None where it does not apply. `with_line` means that only the launch line shows the fault, and
    `curable` that a setting or dropping hosts lets the job run. `needs` are packages from conda-forge.
    `culprits_under` has those of a launcher under which they differ."""
    def declare(plant):
        row = [demands] * len(launchers.LAUNCHERS) if isinstance(demands, str) else demands
        by_launcher = {name: demand for name, demand in zip(launchers.LAUNCHERS, row) if demand}
        SCENARIOS[plant.__name__] = Scenario(plant.__name__, plant, by_launcher, set(culprits.split()),
                                             set(codes.split()), with_line, curable, list(needs), cluster_options,
                                             culprits_under or {})
        return plant
    return declare


def nodes(first, last):
    return " ".join(f"node{number}" for number in range(first, last + 1))
