// Links that the baseline had, and that this machine has lost. A cluster's run finds those by its traffic.
#include "compare/compare.hpp"

namespace cc {
namespace {

// By device, its subnets.
using LiveLinks = std::map<std::string, std::set<Cidr>>;

LiveLinks live_links_of(const Machine& machine) {
  LiveLinks links;
  for (const Interface& interface : machine.interfaces)
    if (interface.carrier && !interface.is_host_local()) links[interface.name].insert(interface.subnet());
  return links;
}

// The links of the host with this name, or else those that most hosts have.
LiveLinks saved_links(const Snapshot& baseline, const std::string& name) {
  const HostIds& listed = baseline.job.listed;
  HostIds hosts = without(
      listed, [&](HostId host) { return baseline.evidence.facts(machine_operation, host) == nullptr; });
  const auto own =
      std::ranges::find(hosts, name, [&](HostId host) { return baseline.job.host(host).name.plain(); });
  if (own != hosts.end()) hosts = {*own};
  LiveLinks links;
  std::map<std::string, std::size_t> counts;
  for (const HostId host : hosts)
    for (auto& [device, subnets] : live_links_of(*baseline.evidence.facts(machine_operation, host))) {
      links[device].merge(subnets);
      ++counts[device];
    }
  std::erase_if(links, [&](const auto& link) { return 2 * counts[link.first] <= hosts.size(); });
  return links;
}

// The devices of `links` that `others` lacks. One under a new name in the same subnet counts as the same.
Strings unmatched(const LiveLinks& links, LiveLinks others) {
  Strings devices;
  for (const auto& [device, subnets] : links)
    if (others.erase(device) == 0) devices.push_back(device);
  return without(devices, [&](const std::string& device) {
    const auto renamed = std::ranges::find_if(others, [&](const auto& other) {
      return any_in(other.second, [&](const Cidr& subnet) { return links.at(device).contains(subnet); });
    });
    if (renamed == others.end()) return false;
    others.erase(renamed);
    return true;
  });
}

}  // namespace

void compare_links(const Cluster& cluster, const Snapshot& baseline, Findings& findings) {
  if (cluster.job.mode != Mode::local || baseline.job.mode == Mode::image || !cluster.is_reached(head_id))
    return;
  const Machine& machine = cluster.machine(head_id);
  const LiveLinks saved = saved_links(baseline, cluster.name(head_id));
  const LiveLinks live = live_links_of(machine);
  // Another node's baseline may have other names and subnets for the same links, or meet no network at all.
  const bool is_own = has(baseline.job.names_of(baseline.job.listed), cluster.name(head_id));
  const bool may_differ = !is_own && (live.empty() || !unmatched(live, saved).empty());
  for (const auto& device : unmatched(saved, live)) {
    const bool has_address = std::ranges::count(machine.interfaces, device, &Interface::name) > 0;
    const bool is_gone = !has_address && !has(machine.idle_devices, device);
    if (is_gone && may_differ) {
      findings.unseen.push_back(
          text("The baseline's link {} was not compared, since this machine has no such device.", device));
      continue;
    }
    Finding& finding =
        findings.add("baseline.link-down", Severity::error, {head_id},
                     text("the link {} is down on {}, and was up in the baseline", device, the_culprits));
    finding.evidence(has_address ? "it has no carrier"
                     : is_gone   ? "there is no such device"
                                 : "it is switched off, or has no address");
    finding.fix = has_address ? "check its cable and switch port"
                  : is_gone   ? "look for the adapter in lspci and dmesg"
                              : "there, as root: ip link set " + shell_quote(device) + " up";
    finding.subject = device;
  }
}

}  // namespace cc
