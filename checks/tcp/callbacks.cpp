// Launch traffic: every daemon connects back to the host that started it.
#include "tcp/traffic.hpp"
#include "tcp/wording.hpp"

namespace cc::checks::tcp {
namespace {

// The hosts that call one parent back.
struct Callers {
  HostIds failed, worked;
  const Attempt* example = nullptr;
  std::map<IpAddress, std::size_t> alternatives;  // other addresses of the parent, and how many reached them
};

void report(const Traffic& traffic, HostId parent, const Callers& callers, bool bulk, Findings& findings) {
  const Cluster& cluster = traffic.cluster;
  const bool parent_at_fault = callers.worked.empty();
  const HostIds culprits = parent_at_fault ? HostIds{parent} : callers.failed;
  const std::string failed = parent_at_fault ? cluster.names(callers.failed) : the_culprits;
  Finding& finding = findings.add(
      bulk ? "tcp.mtu-black-hole" : "tcp.callback-blocked", Severity::error, culprits,
      bulk ? text("large packets are lost between {} and {}", failed, cluster.name(parent))
           : text("the launcher's daemon on {} cannot connect back to {}", failed, cluster.name(parent)));
  finding.seen_from = parent_at_fault ? callers.failed : HostIds{};
  finding.evidence(describe_attempt(cluster, callers.failed.front(), *callers.example));
  finding.subject = "launch";
  finding.trial.bearing = bulk ? Bearing::cause : Bearing::tested_by_traffic;
  finding.spared.all = culprits == HostIds{head_id};
  std::set<Cidr> sources;
  for (const HostId host : callers.failed)
    if (const Interface* source = sending_interface(cluster.machine(host), *callers.example))
      sources.insert(source->subnet());
  const bool filtered = callers.example->fate == Fate::rejected || callers.example->fate == Fate::dropped;
  finding.fix = bulk       ? "lower the MTU on both, or allow such frames on the switch"
                : filtered ? firewall_fix(cluster.name(parent), sources)
                           : text("give {} a route to {}", failed, callers.example->to.to_text());
  if (filtered && parent_at_fault) finding.repairs = firewall_repairs(sources);
  for (const auto& [address, count] : callers.alternatives)
    if (const Interface* good = cluster.machine(parent).interface_with(address);
        good != nullptr && count == callers.failed.size() && parent == head_id)
      finding.settings = cluster.starter.callback_remedy(*good);
}

// The job starts from the head whether or not the head is listed, so dropping the head would cure nothing.
void note_that_the_launch_fails(Findings& findings) {
  for (auto& finding : findings.list) {
    if (finding.severity != Severity::error || finding.spared.all || !has(finding.hosts, head_id)) continue;
    finding.detail("hence", "the launcher's daemons cannot connect back to the head either");
    finding.spared.all = true;
  }
}

}  // namespace

void judge_callbacks(const Traffic& traffic, Findings& findings) {
  // A host that is blamed for the ranks' traffic needs no second finding, unless the first offers a setting
  // as its cure: that setting would not mend the call back.
  std::set<HostId> blamed;
  for (const auto& finding : findings.list)
    if (finding.severity == Severity::error && finding.settings.empty() && !finding.links.explains.empty() &&
        finding.code != "tcp.bad-setting")
      blamed.insert(finding.hosts.begin(), finding.hosts.end());
  std::map<std::pair<HostId, bool>, Callers> by_parent;
  HostIds no_address;
  for (const HostId host : traffic.callers()) {
    const HostId parent = traffic.cluster.parent(host);
    const Ports* ports = traffic.cluster.facts(open_listeners, parent);
    const bool has_address = any_in(traffic.cluster.machine(parent).interfaces, [&](const Interface& one) {
      return traffic.can_call_back(parent, one.family());
    });
    if (traffic.daemon_interfaces(parent).empty() ? has_address : ports != nullptr && ports->daemon == 0)
      add_once(no_address, parent);
    const auto usable = traffic.callback_addresses(host);
    const Attempt* best = nullptr;
    for (const Attempt* attempt : traffic.attempts_of(host)) {
      if (attempt->purpose != Purpose::callback || traffic.fails_for_shared_address(*attempt)) continue;
      if (has(usable, attempt->to) && (best == nullptr || (attempt->connected() && !best->connected())))
        best = attempt;
      if (!has(usable, attempt->to) && attempt->connected())
        ++by_parent[{parent, false}].alternatives[attempt->to];
    }
    for (const bool bulk : {false, true}) {
      if (best == nullptr || (bulk && !(best->bulk && best->connected()))) continue;
      Callers& callers = by_parent[{parent, bulk}];
      const bool works = bulk ? best->fate == Fate::ok : best->connected();
      if (works) callers.worked.push_back(host);
      if (works || blamed.contains(host)) continue;
      callers.failed.push_back(host);
      if (callers.example == nullptr) callers.example = best;
    }
  }
  for (const auto& [key, callers] : by_parent) {
    if (callers.failed.empty()) continue;
    if (!blamed.contains(key.first) || !callers.worked.empty())
      report(traffic, key.first, callers, key.second, findings);
    else if (key.first == head_id)
      note_that_the_launch_fails(findings);
  }
  if (no_address.empty()) return;
  Finding& finding = findings.add(
      "tcp.bad-setting", Severity::error, no_address,
      text("the launcher's settings leave it no interface or port to listen on, on {}", the_culprits));
  Strings devices;
  for (const auto& interface : traffic.cluster.machine(no_address.front()).interfaces)
    add_once(devices, interface.name);
  finding.fix =
      text("name one of its interfaces ({}), or widen the daemons' port range", join(devices, ", "));
  finding.subject = "launch";
  finding.trial.bearing = Bearing::tested_by_traffic;
  finding.spared.all = true;
}

}  // namespace cc::checks::tcp
