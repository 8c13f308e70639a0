// Failed connections between ranks, gathered by their cause.
#include "tcp/traffic.hpp"
#include "tcp/wording.hpp"

namespace cc::checks::tcp {
namespace {

using Shape = Blame::Shape;

enum class FaultKind { blocked_in, blocked_out, unreachable, wrong_host, partition, black_hole, rewritten };

// The failures of one finding. Endpoints that fail alike on one network make one fault, and so do several
// networks on which the same hosts fail alike.
struct LinkFault {
  FaultKind kind = FaultKind::unreachable;
  Need need = Need::unused;
  Shape shape = Shape::endpoint;
  std::vector<std::vector<int>> sides;  // endpoints
  std::vector<std::size_t> failures;    // links
};

HostIds hosts_of(const LinkGraph& graph, const std::vector<int>& endpoints) {
  HostIds hosts;
  for (const int endpoint : endpoints) hosts.push_back(graph.endpoints[endpoint].host);
  sort_unique(hosts);
  return hosts;
}

FaultKind kind_of(const LinkGraph& graph, const LinkGraph::Verdict& verdict) {
  if (verdict.bulk) return FaultKind::black_hole;
  if (verdict.blame.shape == Shape::split) return FaultKind::partition;
  std::map<Fate, int> fates;
  for (const std::size_t link : verdict.blame.failures) ++fates[graph.links[link].attempt->fate];
  if (fates[Fate::wrong_host] > 0) return FaultKind::wrong_host;
  // Rate limits on ICMP turn some rejections and "no route" answers into silence, so silence has no vote.
  if (fates[Fate::no_route] + fates[Fate::no_neighbour] > fates[Fate::rejected])
    return FaultKind::unreachable;
  const bool inbound = any_in(verdict.blame.failures, [&](std::size_t link) {
    return has(verdict.blame.sides[0], graph.links[link].to);
  });
  return inbound ? FaultKind::blocked_in : FaultKind::blocked_out;
}

std::vector<LinkFault> single_faults(const Cluster& cluster, const LinkGraph& graph) {
  std::vector<LinkFault> faults;
  for (const auto& verdict : graph.verdicts) {
    LinkFault& fault =
        faults.emplace_back(LinkFault{kind_of(graph, verdict), Need::unused, verdict.blame.shape,
                                      verdict.blame.sides, verdict.blame.failures});
    for (const std::size_t link : fault.failures) fault.need = std::max(fault.need, graph.links[link].need);
  }
  for (std::size_t position = 0; position < graph.links.size(); ++position) {
    const auto& link = graph.links[position];
    const Need need = std::min(link.need, cluster.data_plane().traits.source_address);
    if (!link.attempt->rewritten.empty())
      faults.push_back({FaultKind::rewritten, need, Shape::endpoint, {{link.from}}, {position}});
  }
  return faults;
}

void merge(LinkFault& into, const LinkFault& more) {
  into.kind = more.kind;
  if (into.sides.empty()) into.shape = more.shape;
  into.need = std::max(into.need, more.need);
  into.sides.resize(std::max(into.sides.size(), more.sides.size()));
  for (std::size_t side = 0; side < more.sides.size(); ++side) append(into.sides[side], more.sides[side]);
  append(into.failures, more.failures);
}

// Writes the finding about one fault.
class FaultWriter {
 public:
  FaultWriter(const Cluster& cluster, const LinkGraph& graph, const LinkFault& fault)
      : cluster_(cluster),
        graph_(graph),
        fault_(fault),
        interface_(*graph.endpoints[fault.sides[0][0]].interface) {}

  Finding write() {
    name_culprits();
    quote_failures();
    choose_words();
    if (fault_.shape == Shape::split) spare_largest_side();
    if (fault_.need == Need::possible)
      finding_.evidence(
          "the job may run all the same: whether MPI picks this path depends on its build and on the order "
          "of the devices");
    if (fault_.need == Need::unused)
      finding_.message +=
          is_only_ipv6() ? " (over IPv6, no matter for this job)" : " (no matter for this job)";
    else if (is_only_ipv6())
      finding_.message += " (over IPv6)";
    return finding_;
  }

 private:
  bool is_one_end() const { return fault_.shape == Shape::endpoint; }
  bool is_only_ipv6() const {
    return all_in(fault_.failures, [&](std::size_t link) { return graph_.links[link].attempt->to.is_v6; });
  }
  std::string place() const { return text("{} on {}", the_culprits, finding_.subject); }
  std::string side(std::size_t index) const { return cluster_.names(hosts_of(graph_, fault_.sides[index])); }

  void name_culprits() {
    std::vector<int> endpoints;
    for (const auto& one_side : fault_.sides) append(endpoints, one_side);
    Strings devices;
    for (const int endpoint : endpoints) devices.push_back(graph_.endpoints[endpoint].interface->name);
    sort_unique(devices);
    finding_.severity = severity_of(fault_.need);
    finding_.hosts = hosts_of(graph_, endpoints);
    finding_.subject = shorten(join(devices, ","), 40);
  }

  // The example is the failure on the most needed path, and if possible not a mere "no answer".
  void quote_failures() {
    const auto weight = [](const LinkGraph::Link& link) {
      return std::pair{link.need, link.attempt->fate != Fate::dropped};
    };
    const LinkGraph::Link* example = &graph_.links[fault_.failures.front()];
    std::set<HostId> witnesses;
    for (const std::size_t position : fault_.failures) {
      const LinkGraph::Link& link = graph_.links[position];
      const LinkGraph::Endpoint& from = graph_.endpoints[link.from];
      const LinkGraph::Endpoint& to = graph_.endpoints[link.to];
      sources_.insert(from.interface->subnet());
      witnesses.insert({from.host, to.host});
      finding_.trial.suspect_paths.subnets.insert(to.interface->subnet());
      finding_.trial.suspect_paths.pairs.insert({from.host, to.host});
      if (weight(link) > weight(*example)) example = &link;
    }
    for (const HostId culprit : finding_.hosts) witnesses.erase(culprit);
    finding_.seen_from.assign(witnesses.begin(), witnesses.end());
    finding_.evidence(describe_attempt(cluster_, graph_.endpoints[example->from].host, *example->attempt));
  }

  void say(const char* code, std::string message, std::string fix) {
    finding_.code = code;
    finding_.message = std::move(message);
    finding_.fix = std::move(fix);
  }

  void choose_words() {
    switch (fault_.kind) {
      case FaultKind::blocked_in:
        finding_.repairs = firewall_repairs(sources_);
        return say("tcp.blocked",
                   text("connections {} {} are blocked", is_one_end() ? "to" : "between", place()),
                   firewall_fix(the_culprits, sources_));
      case FaultKind::blocked_out:
        return say("tcp.blocked", text("connections from {} are blocked", place()),
                   text("on {}, let outgoing TCP through to the other hosts", the_culprits));
      case FaultKind::unreachable:
        return say("tcp.unreachable",
                   is_one_end() ? text("the other hosts cannot reach {} ({})", place(),
                                       interface_.primary().address.to_text())
                                : text("there is no path between {}", place()),
                   text("check the cable, VLAN and routes of {} on {}", finding_.subject, the_culprits));
      case FaultKind::wrong_host:
        return say("tcp.wrong-host", text("another machine answers at the address of {}", place()),
                   "look for an address conflict or a forwarding rule");
      case FaultKind::partition:
        return say("tcp.partition",
                   text("the network on {} is split: {} and {} cannot connect to each other",
                        finding_.subject, side(0), side(1)),
                   "look at the link, VLAN or filter between the sides");
      case FaultKind::black_hole:
        return say("tcp.mtu-black-hole",
                   text("large packets are lost {} {}: the path carries less than the MTU of {}",
                        is_one_end() ? "at" : "between", place(), interface_.mtu),
                   text("allow such frames on the switch port, or on {}, as root: ip link set {} mtu {}",
                        the_culprits, shell_quote(interface_.name), interface_.mtu > 1500 ? 1500 : 1280));
      case FaultKind::rewritten:
        return say(
            "tcp.source-rewritten",
            text("NAT rewrites the source address of {}, and some MPIs drop such connections", place()),
            "route between the cluster's subnets without masquerading");
    }
  }

  void spare_largest_side() {
    finding_.spared.hosts = hosts_of(graph_, fault_.sides[0]);
    for (std::size_t index = 2; index < std::min<std::size_t>(fault_.sides.size(), 5); ++index)
      finding_.detail("also apart", side(index));
  }

  const Cluster& cluster_;
  const LinkGraph& graph_;
  const LinkFault& fault_;
  const Interface& interface_;  // of the first culprit
  std::set<Cidr> sources_;
  Finding finding_;
};

}  // namespace

std::vector<Finding> describe_faults(const Cluster& cluster, const LinkGraph& graph,
                                     std::set<Cidr>& bad_subnets) {
  struct OnOneNetwork {
    FaultKind kind;
    Need need;
    std::string device;
    std::size_t own_number;  // keeps a split or a tangle apart from all others
    auto operator<=>(const OnOneNetwork&) const = default;
  };
  std::map<OnOneNetwork, LinkFault> by_device;
  for (const LinkFault& fault : single_faults(cluster, graph)) {
    const std::size_t own_number = fault.shape == Shape::endpoint ? 0 : by_device.size() + 1;
    const std::string& device = graph.endpoints[fault.sides[0][0]].interface->name;
    merge(by_device[{fault.kind, fault.need, device, own_number}], fault);
    for (const auto& side : fault.sides)
      for (const int endpoint : side) bad_subnets.insert(graph.endpoints[endpoint].interface->subnet());
  }
  std::map<std::pair<FaultKind, std::vector<HostIds>>, LinkFault> by_hosts;
  for (const auto& [network, fault] : by_device) {
    std::vector<HostIds> sides;
    for (const auto& side : fault.sides) sides.push_back(hosts_of(graph, side));
    merge(by_hosts[{fault.kind, sides}], fault);
  }
  std::vector<Finding> findings;
  for (const auto& [key, fault] : by_hosts) findings.push_back(FaultWriter(cluster, graph, fault).write());
  return findings;
}

}  // namespace cc::checks::tcp
