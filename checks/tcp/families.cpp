// Hosts that lack the family of addresses, IPv4 or IPv6, which the launcher or the other ranks use.
#include "tcp/traffic.hpp"

namespace cc::checks::tcp {
namespace {

constexpr const char* family_code = "tcp.address-family";

// The worker whose family the others should have, or the head's id if no worker has an interface.
HostId reference_worker(const Traffic& traffic) {
  Groups<IpFamily> by_family;
  for (const HostId host : traffic.workers)
    if (!traffic.use(host).interfaces.empty())
      by_family[traffic.use(host).interfaces.front()->family()].push_back(host);
  if (by_family.empty()) return head_id;
  return find_odd_hosts(in_order_of_hosts(by_family), traffic.cluster.reference).reference;
}

Finding family_finding(const HostIds& hosts, const std::string& subject, std::string message) {
  Finding finding{family_code, Severity::error, hosts, std::move(message)};
  finding.subject = subject;
  finding.trial.bearing = Bearing::tested_by_traffic;
  finding.links.explains = {Cause::network};
  return finding;
}

// Whether a launcher that uses only IPv4 would find no address for the host that it calls back to.
bool resolves_parent_only_to_ipv6(const Traffic& traffic, HostId host) {
  const Cluster& cluster = traffic.cluster;
  const std::string name = cluster.starter.callback(cluster.parent(host)).name;
  const Lookup* found = cluster.facts(find_parent, host);
  if (found == nullptr || found->addresses.empty()) return is_ipv6(name);
  return all_in(found->addresses, is_ipv6);
}

void report_hosts_without_ipv4(const Cluster& cluster, HostIds hosts, Findings& findings) {
  // Every daemon calls the head, so the nodes would not help by having IPv4.
  if (has(hosts, head_id)) hosts = {head_id};
  Finding& finding = findings.list.emplace_back(
      family_finding(hosts, "launch",
                     text("the launcher of {} uses only IPv4, and there is no IPv4 address on {}",
                          cluster.starter.title(), the_culprits)));
  finding.fix = "give every host an IPv4 address, or use another launcher that was built with IPv6";
  finding.spared.all = hosts.front() == head_id;
}

void report_name_without_ipv4(const Traffic& traffic, HostId parent, const HostIds& hosts,
                              Findings& findings) {
  const Cluster& cluster = traffic.cluster;
  const bool fails_for_all = std::ranges::count(traffic.callers(), parent, [&](HostId host) {
                               return cluster.parent(host);
                             }) == std::ssize(hosts);
  const std::string name = cluster.starter.callback(parent).name;
  Finding& finding = findings.list.emplace_back(
      family_finding(fails_for_all ? HostIds{parent} : hosts, "launch",
                     text("the launcher of {} uses only IPv4, and the name {} has only an IPv6 address on {}",
                          cluster.starter.title(), name, cluster.names(hosts))));
  finding.spared.all = fails_for_all && parent == head_id;
  const std::vector<const Interface*> interfaces = traffic.daemon_interfaces(parent);
  if (interfaces.empty()) return;
  finding.fix = text("on {}, as root, add this line in /etc/hosts: {} {}", cluster.names(hosts),
                     interfaces.front()->primary().address.to_text(), shell_quote(name));
  if (parent == head_id) finding.settings = cluster.starter.callback_remedy(*interfaces.front());
}

}  // namespace

std::optional<Finding> find_ranks_of_other_family(const Traffic& traffic) {
  const HostId reference = reference_worker(traffic);
  const HostIds odd = without(traffic.workers, [&](HostId host) {
    return !traffic.use(host).has_only_other_family() && !traffic.are_of_other_families(reference, host);
  });
  if (odd.empty() || traffic.cluster.data_plane().traits.rdma) return std::nullopt;
  const NetworkUse& use = traffic.use(odd.front());
  if (use.interfaces.empty()) {
    const std::string wanted = family_name(use.families.front());
    Finding finding = family_finding(
        odd, "ranks",
        text("the ranks use only {0}, and there is no {0} address on {1}", wanted, the_culprits));
    finding.fix = text("give those hosts an {} address", wanted);
    finding.spared.all = odd.size() == traffic.workers.size();
    return finding;
  }
  const std::string usual = family_name(traffic.use(reference).interfaces.front()->family());
  Finding finding = family_finding(odd, "ranks",
                                   text("the ranks on {} would use {}, and those on the other hosts {}",
                                        the_culprits, family_name(use.interfaces.front()->family()), usual));
  finding.fix = "give all hosts addresses of the same families";
  return finding;
}

void judge_family_of_daemons(const Traffic& traffic, Findings& findings) {
  const Cluster& cluster = traffic.cluster;
  if (cluster.starter.has_ipv6()) return;
  HostIds without_ipv4;
  Groups<HostId> without_name;  // by parent
  for (const HostId host : traffic.callers()) {
    for (const HostId end : {host, cluster.parent(host)})
      if (cluster.machine(end).has_only_ipv6()) without_ipv4.push_back(end);
    if (resolves_parent_only_to_ipv6(traffic, host)) without_name[cluster.parent(host)].push_back(host);
  }
  sort_unique(without_ipv4);
  if (without_ipv4.empty()) {
    for (const auto& [parent, hosts] : without_name)
      report_name_without_ipv4(traffic, parent, hosts, findings);
    return;
  }
  // The ranks' trouble has the same cause, and no setting of theirs would let the daemons start.
  std::erase_if(findings.list, [](const Finding& finding) { return finding.code == family_code; });
  report_hosts_without_ipv4(cluster, without_ipv4, findings);
}

}  // namespace cc::checks::tcp
