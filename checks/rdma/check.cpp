// Plans the two tries, offers a choice of ports as a cure, and says what was not tested.
#include "rdma/rail_test.hpp"

namespace cc::checks::rdma {
namespace {

constexpr int steps_of_a_try = 3;

// The ports that are active on all hosts and troubled on none. If any port was tested, only tested ports.
Strings good_ports(const RailTest& test, const Graph& graph, const std::vector<Trouble>& troubles) {
  std::map<std::string, std::size_t> active;
  for (const auto& [host, rails] : test.rails.by_host)
    for (const verbs::Port& port : test.rails.cluster.facts(steps.read_adapters, host)->ports)
      if (port.is_active() && port.access_problem.empty()) ++active[port.name];
  for (const Trouble& trouble : troubles)
    for (const auto& port : trouble.ports) active.erase(port);
  std::set<std::string> tested;
  for (const Rail* rail : graph.endpoints) tested.insert(rail->port->name);
  Strings good;
  for (const auto& [port, hosts] : active)
    if (hosts == test.rails.by_host.size() && (tested.empty() || tested.contains(port))) good.push_back(port);
  return good;
}

Settings cure_of(const Cluster& cluster, const Strings& ports) {
  if (ports.empty() || !cluster.data_plane().traits.rdma) return {};
  return cluster.starter.set_variables(cluster.data_plane().rdma_cure(ports));
}

void note_untested_ports(const RailTest& test, Findings& findings) {
  const std::map<verbs::Fabric, const char*> fabrics{
      {verbs::Fabric::efa, "EFA has no reliable connections"},
      {verbs::Fabric::iwarp, "iWARP connects in another way"},
      {verbs::Fabric::other, "MPI does not use verbs on this kind of adapter"}};
  Groups<std::string> untested;
  for (const auto& [host, rails] : test.rails.by_host) {
    for (const Rail& rail : rails) {
      const verbs::OpenPort* opened = test.first.opened(&rail);
      if (!rail.is_testable())
        untested[fabrics.at(rail.port->fabric)].push_back(host);
      else if (opened != nullptr && opened->opening == verbs::Opening::helper)
        untested["the helper cannot start: " + opened->problem].push_back(host);
    }
  }
  const HostIds testable = test.rails.hosts();
  std::set<HostId> wired;
  for (const Wire& wire : test.first.wires) wired.insert({wire.from->host, wire.to->host});
  for (const HostId host : testable)
    if (testable.size() > 1 && !wired.contains(host))
      untested["no peer has an active port with the same link layer"].push_back(host);
  for (auto& [reason, hosts] : untested) {
    sort_unique(hosts);
    findings.add("rdma.not-tested", Severity::note, hosts, "RDMA traffic was not tested on " + the_culprits)
        .evidence(reason);
    findings.unseen.push_back(
        text("RDMA traffic was not tested on {}: {}.", test.rails.cluster.names(hosts), reason));
  }
}

void state_coverage(const RailTest& test, const std::vector<Graph::Link>& links, Findings& findings) {
  std::set<HostPair> tested;
  std::set<HostPair> missed;
  std::set<HostPair> failed;
  for (const auto& [wire, report] : links) {
    const HostPair pair{wire.from->host, wire.to->host};
    (report.fate == Fate::untried ? missed : tested).insert(pair);
    if (report.fate != Fate::untried && report.fate != Fate::ok) failed.insert(pair);
  }
  const std::size_t count = test.rails.by_host.size();
  findings.pairs = {count * (count - 1), tested.size(), failed.size()};
  if (!tested.empty()) findings.coverage = text("{} of {} pairs", tested.size(), count * (count - 1));
  const auto is_error = [](const Finding& finding) { return finding.severity == Severity::error; };
  if (!missed.empty() && !any_in(findings.list, is_error))
    findings.incomplete = count_of(missed.size(), "pair") + " could not be tested";
  else if (tested.empty() && !findings.unseen.empty())
    findings.skipped = "its traffic cannot be tested on these ports";
  else if (tested.empty())
    findings.coverage = "ports only; no traffic";
}

class RdmaCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "hosts exchange messages on the RDMA ports that MPI would use",
            .awaits_all_logins = true,
            .relates_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    const HostIds hosts = verbs::hosts_to_ask(cluster);
    if (hosts.empty() || round > 2 * steps_of_a_try) return {};
    if (round == 0) return {task(steps.read_adapters, hosts)};
    const RailTest test(cluster);
    const int step = (round - 1) % steps_of_a_try;
    Tasks tasks =
        round <= steps_of_a_try ? plan_step(test.first, step, false) : plan_step(test.second(), step, true);
    // A step with nothing to do does not end the plan.
    if (tasks.empty()) tasks.push_back(task(steps.read_adapters, {}));
    return tasks;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (verbs::hosts_to_ask(cluster).empty()) {
      findings.skipped = cluster.job.has_launch_line() ? "the job's data would not go over RDMA"
                                                       : "no host has an active RDMA port";
      return;
    }
    const RailTest test(cluster);
    const std::vector<Graph::Link> links = test.links();
    const Graph graph(links);
    std::vector<Trouble> troubles = find_unusable_ports(test);
    append(troubles, find_lost_messages(test, graph));
    const Settings cure = cure_of(cluster, good_ports(test, graph, troubles));
    for (Trouble& trouble : troubles) {
      trouble.finding.settings = cure;
      trouble.finding.trial.depends_on_environment |= !cure.empty();
      findings.list.push_back(std::move(trouble.finding));
    }
    note_untested_ports(test, findings);
    state_coverage(test, links, findings);
    findings.settled = {Cause::rdma_untested};
  }
};

}  // namespace

const Check& check() { return instance_of<RdmaCheck>; }

}  // namespace cc::checks::rdma
