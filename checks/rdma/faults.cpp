// Messages that did not arrive, gathered by their cause.
#include "rdma/rail_test.hpp"

namespace cc::checks::rdma {
namespace {

enum class Loss { blocked, isolated, large_packets };

struct LostMessages {
  Loss loss = Loss::blocked;
  bool is_one_end = true, is_everywhere = false;
  std::vector<const Rail*> culprits;
  HostIds largest_side;               // of a split
  std::vector<std::size_t> failures;  // positions of links
};

Loss loss_of(const Graph& graph, const Graph::Verdict& verdict) {
  if (verdict.large_only) return Loss::large_packets;
  const auto finds_no_path = [&](std::size_t link) { return graph.links[link].report.fate == Fate::no_path; };
  const auto passes = [](const Graph::Link& link) { return link.report.fate == Fate::ok; };
  const auto& failures = verdict.blame.failures;
  const bool mostly_no_path =
      2 * std::count_if(failures.begin(), failures.end(), finds_no_path) > std::ssize(failures);
  // InfiniBand looks up no neighbours, so there an isolated rail shows only beside a rail that works.
  const bool is_infiniband =
      graph.links[failures.front()].wire.from->port->fabric == verbs::Fabric::infiniband;
  return mostly_no_path || (is_infiniband && verdict.network_is_dead && any_in(graph.links, passes))
             ? Loss::isolated
             : Loss::blocked;
}

using Losses = std::map<std::tuple<Loss, std::string, std::size_t>, LostMessages>;

Losses gather_losses(const Graph& graph) {
  Losses alike;
  for (const auto& verdict : graph.verdicts) {
    const Blame& blame = verdict.blame;
    const Loss loss = loss_of(graph, verdict);
    const bool is_one_end = blame.shape == Blame::Shape::endpoint;
    // A split or a tangle stays apart from all others.
    LostMessages& lost =
        alike[{loss, graph.endpoints[blame.sides[0][0]]->port->name, is_one_end ? 0 : alike.size() + 1}];
    lost.loss = loss;
    lost.is_one_end = is_one_end;
    lost.is_everywhere = verdict.network_is_dead;
    for (const auto& side : blame.sides)
      for (const int endpoint : side) lost.culprits.push_back(graph.endpoints[endpoint]);
    for (const int endpoint : blame.shape == Blame::Shape::split ? blame.sides[0] : std::vector<int>{})
      lost.largest_side.push_back(graph.endpoints[endpoint]->host);
    append(lost.failures, blame.failures);
  }
  return alike;
}

void word_loss(const LostMessages& lost, Finding& finding) {
  const Rail& rail = *lost.culprits.front();
  const bool is_roce = rail.port->fabric == verbs::Fabric::roce;
  const std::string place =
      text("{} {} on {}", lost.is_one_end ? "at" : "between", the_culprits, finding.subject);
  switch (lost.loss) {
    case Loss::blocked:
      finding.code = "rdma.blocked";
      finding.message = "RDMA messages are blocked " + place;
      finding.fix =
          is_roce ? text("let UDP port 4791 through the switch and any firewall, for {}", rail.gid->interface)
                  : "check the switch port and the subnet manager's routes and partitions: ibdiagnet";
      break;
    case Loss::isolated:
      finding.code = "rdma.isolated-rail";
      finding.message =
          text("the active RDMA port {} on {} has no path to its peers", finding.subject, the_culprits);
      finding.fix = "check its cable, VLAN and addresses, or take the port down";
      break;
    case Loss::large_packets:
      finding.code = "rdma.large-packets-lost";
      finding.message = "small RDMA messages pass, and large packets are lost " + place;
      finding.fix = is_roce ? "allow jumbo frames on the switch port, or on all hosts, as root: " +
                                  text("ip link set {} mtu 1500", shell_quote(rail.gid->interface))
                            : "compare the MTU of the ports with that of the switches and the partition";
  }
}

Trouble describe_loss(const Cluster& cluster, const Graph& graph, const LostMessages& lost) {
  Trouble trouble;
  Finding& finding = trouble.finding;
  for (const Rail* rail : lost.culprits) {
    finding.hosts.push_back(rail->host);
    trouble.ports.push_back(rail->port->name);
  }
  sort_unique(finding.hosts);
  sort_unique(trouble.ports);
  finding.subject = shorten(join(trouble.ports, ","), 40);
  word_loss(lost, finding);

  Need need = Need::unused;
  std::set<HostId> witnesses;
  for (const std::size_t failure : lost.failures) {
    const Wire& wire = graph.links[failure].wire;
    need = std::max(need, std::min(wire.from->need, wire.to->need));
    witnesses.insert({wire.from->host, wire.to->host});
  }
  for (const HostId culprit : finding.hosts) witnesses.erase(culprit);
  finding.seen_from.assign(witnesses.begin(), witnesses.end());
  finding.severity = severity_of(need);
  const auto& [wire, report] = graph.links[lost.failures.front()];
  finding.evidence(text("{} ({}) to {} ({}){}: {}", cluster.name(wire.from->host), wire.from->port->name,
                        cluster.name(wire.to->host), wire.to->port->name,
                        lost.loss == Loss::large_packets ? ", " + size_text(large_message_bytes) : "",
                        report.problem));
  if (need != Need::certain) finding.evidence("the job may run all the same, if MPI does not pick this port");
  finding.spared.hosts = lost.largest_side;
  finding.spared.all = lost.is_everywhere;
  finding.trial.bearing = Bearing::cause;
  // Slower ports that reach no peer may manage a board's own switches. Only root can read whether they do.
  if (lost.is_everywhere && !any_in(lost.culprits, [](const Rail* rail) { return rail->is_preferred; })) {
    finding.severity = Severity::note;
    finding.fix = "nothing, unless these ports are meant to join hosts; MPI takes the faster ones";
  }
  if (lost.is_everywhere && !wire.from->port->is_software) doubt_on_untested_fabric(finding);
  return trouble;
}

}  // namespace

void doubt_on_untested_fabric(Finding& finding) {
  finding.severity = std::min(finding.severity, Severity::warning);
  finding.detail(
      "but", "all hosts fail alike, and this test has only been proven on Soft-RoCE; a trial launch decides");
}

std::vector<Trouble> find_lost_messages(const RailTest& test, const Graph& graph) {
  std::vector<Trouble> troubles;
  for (const auto& [key, lost] : gather_losses(graph))
    troubles.push_back(describe_loss(test.rails.cluster, graph, lost));
  return troubles;
}

}  // namespace cc::checks::rdma
