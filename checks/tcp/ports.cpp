// Port ranges: what the launcher leaves of one to the ranks, and how both fit into one that a firewall opens.
#include "tcp/traffic.hpp"

namespace cc::checks::tcp {
namespace {

// The ports of the launcher or its daemon on a host; none where the kernel chooses.
PortRange ports_of_launcher(const Cluster& cluster, HostId host) {
  const Callback own = cluster.starter.callback(host);
  if (own.ports.first == 0 || own.takes_all_ports) return own.ports;
  return {own.ports.first, own.ports.first};
}

int count_left_to_ranks(const Traffic& traffic, HostId host) {
  const PortRange wanted = traffic.use(host).ports;
  // Only a launcher that takes whole ranges is known to have listeners on the nodes too.
  if (!traffic.cluster.starter.callback(head_id).takes_all_ports) return wanted.count();
  const PortRange taken = ports_of_launcher(traffic.cluster, host);
  const int shared = std::min(wanted.last, taken.last) - std::max(wanted.first, taken.first) + 1;
  return wanted.count() - std::max(shared, 0);
}

int most_ranks_of_a_host(const Traffic& traffic) {
  int most = 1;
  for (const HostId host : traffic.workers) most = std::max(most, traffic.cluster.ranks(host));
  return most;
}

// None if the range is too small, or if the launcher or the library cannot be kept in it.
Settings share_out(const Traffic& traffic, PortRange open) {
  const Cluster& cluster = traffic.cluster;
  const Callback now = cluster.starter.callback(head_id);
  const int spare = open.count() - most_ranks_of_a_host(traffic);
  if (spare < 1) return {};
  PortRange of_daemons = open;
  PortRange of_ranks = open;
  if (now.takes_all_ports) {
    constexpr int most_for_daemons = 16;
    of_daemons.last = open.first + std::clamp(open.count() / 3, 1, std::min(spare, most_for_daemons)) - 1;
    of_ranks.first = of_daemons.last + 1;
  }
  Settings settings = of_daemons == now.ports ? Settings{} : cluster.starter.port_remedy(of_daemons);
  if (cluster.data_plane().traits.rdma || of_ranks == traffic.use(traffic.workers.front()).ports)
    return settings;
  const Variables variables = cluster.data_plane().port_cure(of_ranks);
  append(settings, cluster.starter.set_variables(variables));
  return variables.empty() ? Settings{} : settings;
}

// Whether some connection for this purpose was made to each of the hosts, and none failed.
bool is_open_on(const Traffic& traffic, const HostIds& hosts, Purpose purpose) {
  std::set<HostId> untested(hosts.begin(), hosts.end());
  const std::set<HostId> asked = untested;
  for (const HostId from : traffic.cluster.reached()) {
    for (const Attempt* attempt : traffic.attempts_of(from)) {
      if (attempt->purpose != purpose || !asked.contains(attempt->peer) || !traffic.may_need(from, *attempt))
        continue;
      if (!attempt->connected()) return false;
      untested.erase(attempt->peer);
    }
  }
  return untested.empty();
}

}  // namespace

PortRange ports_for_listener(const Traffic& traffic, HostId host) {
  PortRange ports = traffic.use(host).ports;
  const Callback own = traffic.cluster.starter.callback(host);
  if (own.takes_all_ports && ports.first != 0 && own.ports.holds(ports.first) && own.ports.last < ports.last)
    ports.first = own.ports.last + 1;
  return ports;
}

bool may_move_ranks(const Traffic& traffic, HostId host) {
  const PortRange of_daemons = traffic.cluster.starter.callback(host).ports;
  return of_daemons.is_chosen() && !traffic.cluster.data_plane().traits.is_guess &&
         !of_daemons.holds(ports_for_listener(traffic, host).first);
}

void judge_port_ranges(const Traffic& traffic, Findings& findings) {
  const Cluster& cluster = traffic.cluster;
  const HostIds hosts = without(traffic.workers, [&](HostId host) {
    const Ports* ports = cluster.facts(open_listeners, host);
    return traffic.use(host).ports.first == 0 || ports == nullptr ||
           (ports->rank != 0 && count_left_to_ranks(traffic, host) >= cluster.ranks(host));
  });
  if (hosts.empty() || cluster.data_plane().traits.rdma) return;
  Finding& finding =
      findings.add("tcp.port-range", Severity::error, hosts,
                   text("MPI's port range has fewer free ports than there are ranks on {}", the_culprits));
  finding.fix = "widen the range, in the MPI settings and in the firewall";
  finding.trial = {.bearing = Bearing::tested_by_line, .depends_on_environment = true};
  const HostId first = hosts.front();
  const PortRange range = traffic.use(first).ports;
  if (range.count() < cluster.ranks(first) || count_left_to_ranks(traffic, first) >= cluster.ranks(first))
    return;
  const PortRange taken = ports_of_launcher(cluster, first);
  finding.evidence(text("the ranks are to use ports {}-{}, and the launcher itself takes {}-{} on {}",
                        range.first, range.last, taken.first, taken.last, cluster.name(first)));
  finding.settings = share_out(traffic, range);
  finding.spared.all = true;
}

void offer_open_ports(const Traffic& traffic, Findings& findings) {
  const Cluster& cluster = traffic.cluster;
  for (Finding& finding : findings.list) {
    if (finding.severity != Severity::error || !finding.settings.empty() || traffic.workers.empty()) continue;
    PortRange open;
    if (finding.code == "tcp.blocked" && may_move_ranks(traffic, finding.hosts.front()) &&
        is_open_on(traffic, finding.hosts, Purpose::ephemeral_ranks))
      open = cluster.starter.callback(finding.hosts.front()).ports;
    if (finding.code == "tcp.callback-blocked" && is_open_on(traffic, finding.hosts, Purpose::ranks))
      open = traffic.use(finding.hosts.front()).ports;
    if (!open.is_chosen()) continue;
    finding.settings = share_out(traffic, open);
    finding.evidence(text("a port of {}-{} is open there, and only the {} are kept in that range", open.first,
                          open.last, finding.code == "tcp.blocked" ? "launcher's daemons" : "ranks"));
  }
}

}  // namespace cc::checks::tcp
