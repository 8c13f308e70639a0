// Who resolves which names, and whether the nameservers answer.
#include "dns/facts.hpp"

namespace cc::checks::dns {
namespace {

const Trait resolver_order{.name = "resolver_order", .label = "resolver order", .scope = Scope::image};

// In at most this many groups, /etc/hosts is searched for bad entries that a sample of names would miss.
constexpr std::size_t most_file_searches = 16;

std::size_t names_per_host(std::size_t groups) {
  return std::clamp<std::size_t>(128 / std::max<std::size_t>(groups, 1), 4, 32);
}

// The largest group gives the usual entries; the smallest are the likeliest to be stale.
HostIds hosts_to_search(const std::vector<HostIds>& groups, std::size_t name_count) {
  HostIds hosts;
  if (groups.empty()) return hosts;
  for (auto group = groups.rbegin(); group + 1 < groups.rend() && hosts.size() < most_file_searches; ++group)
    if (group->size() * names_per_host(groups.size()) < name_count) hosts.push_back(group->front());
  if (!hosts.empty()) hosts.push_back(groups.front().front());
  return hosts;
}

// Names whose line in this host's /etc/hosts is wrong, or missing although the others have it.
Strings suspicious_names(const Cluster& cluster, const std::map<std::string, HostId>& names, HostId host,
                         HostId typical) {
  const FileEntries* own = cluster.facts(search_hosts_file, host);
  const FileEntries* usual = cluster.facts(search_hosts_file, typical);
  if (own == nullptr || usual == nullptr) return {};
  Strings wrong;
  Strings missing;
  for (const auto& [name, owner] : names) {
    const std::string& address = value_of(own->addresses, name);
    if (address.empty() && usual->addresses.contains(name)) missing.push_back(name);
    if (!address.empty() && owner != host &&
        (!cluster.is_reached(owner) || !cluster.machine(owner).owns(address)))
      wrong.push_back(name);
  }
  append(wrong, missing);
  return wrong;
}

// Hosts that resolve alike divide the names among them, so no host's share grows with the cluster.
Tasks plan_lookups(const Cluster& cluster) {
  const auto names = names_to_resolve(cluster);
  const std::vector<std::pair<std::string, HostId>> ordered(names.begin(), names.end());
  const auto groups = resolver_groups(cluster);
  const std::size_t share = names_per_host(groups.size());
  std::map<HostId, Strings> wanted;
  std::size_t cursor = 0;
  for (const auto& group : groups) {
    Strings& first = wanted[group.front()] =
        suspicious_names(cluster, names, group.front(), groups.front().front());
    first.resize(std::min(first.size(), share));
    for (std::size_t turn = 0; turn < std::min(ordered.size(), group.size() * share); ++turn) {
      const auto& [name, owner] = ordered[cursor++ % ordered.size()];
      // How a host resolves its own name says nothing about how its group does.
      const HostId member = group[turn % group.size()];
      add_once(wanted[member == owner ? group[(turn + 1) % group.size()] : member], name);
    }
  }
  Tasks tasks{task(ask_servers, cluster.reached())};
  for (const HostId host : cluster.reached()) {
    for (const auto& name : own_concerns(cluster, host)) add_once(wanted[host], name);
    tasks.push_back(task(look_up, {host}, {wanted[host]}));
  }
  return tasks;
}

void judge_servers(const Cluster& cluster, Findings& findings) {
  Groups<std::tuple<std::string, ServerState, Severity>> troubled;
  for (const HostId host : cluster.reached()) {
    const ServerAnswers* servers = cluster.facts(ask_servers, host);
    if (servers == nullptr) continue;
    // If every server refuses at once, the host has no DNS, and its look-ups lose no time.
    const bool no_dns =
        all_in(servers->answers, [](const auto& one) { return one.state == ServerState::refuses; });
    for (const auto& answer : servers->answers)
      if (answer.state != ServerState::answers)
        troubled[{answer.server, answer.state, no_dns ? Severity::note : Severity::warning}].push_back(host);
  }
  for (const auto& [trouble, hosts] : troubled) {
    const auto& [server, state, severity] = trouble;
    const bool slow = state == ServerState::slow;
    Finding& finding =
        findings.add(slow ? "dns.slow-nameserver" : "dns.dead-nameserver", severity, hosts,
                     text("nameserver {} {} {}", server,
                          slow ? "takes over a second to answer" : "does not answer", the_culprits));
    if (state == ServerState::silent)
      finding.evidence("each look-up that reaches it waits 5 s before the next server is tried");
    finding.fix = text("repair the server, or on {} remove it from /etc/resolv.conf", the_culprits);
    finding.subject = server;
    finding.links.explains = {Cause::slow_resolver};
  }
}

class DnsCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {
        .summary = "hosts resolve each other's names, and agree", .on_images = true, .relates_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round == 0) return {task(read_setup, cluster.reached(), {cluster.options.image_root})};
    if (cluster.job.mode == Mode::image || round > 3) return {};
    if (round == 2) return plan_lookups(cluster);
    if (round == 1) {
      Names names;
      for (const auto& [name, owner] : names_to_resolve(cluster)) names.names.push_back(name);
      return {task(search_hosts_file, hosts_to_search(resolver_groups(cluster), names.names.size()), names)};
    }
    Findings provisional;
    Tasks tasks;
    for (const auto& [host, names] : judge_names(cluster, provisional))
      tasks.push_back(task(ask_servers, {host}, {names}, "explain"));
    return tasks;
  }

  std::vector<const Trait*> traits() const override { return {&resolver_order}; }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    const Setup* setup = cluster.facts(read_setup, host);
    if (setup == nullptr) return {};
    return {{&resolver_order, setup->order}};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (cluster.job.mode == Mode::image) findings.skipped = "an image has no network";
    judge_servers(cluster, findings);
    judge_names(cluster, findings);
    const std::string sources =
        cluster.describe_workers(read_setup, [](const Setup& setup) { return setup.order; });
    findings.found = text("{} looked up", count_of(names_to_resolve(cluster).size(), "listed name"));
    if (!sources.empty()) findings.found += ", by way of " + sources;
  }
};

}  // namespace

std::map<std::string, HostId> names_to_resolve(const Cluster& cluster) {
  std::map<std::string, HostId> names;
  for (const HostId host : cluster.job.listed) {
    const std::string& name = cluster.name(host);
    const Login& login = cluster.evidence.login(host);
    if (!cluster.job.host(host).address.empty()) continue;
    const bool ssh_alias = login.setup.proxied || (!login.setup.hostname.empty() &&
                                                   lower(login.setup.hostname) != lower(login.target.name));
    if (!is_address(name) && lower(name) != "localhost" && !ssh_alias && login.reach != Reach::not_needed)
      names[name] = host;
  }
  // An entry that the head takes for itself may be another host's name, wrongly resolved.
  for (const auto& name : cluster.job.head_spellings)
    if (!is_address(name) && lower(name) != "localhost") names.emplace(name, head_id);
  return names;
}

Strings own_concerns(const Cluster& cluster, HostId host) {
  Strings names;
  if (cluster.job.host(host).address.empty()) names.push_back(cluster.machine(host).hostname);
  for (const auto& name :
       {cluster.job.head_hostname.plain(), cluster.starter.callback(cluster.parent(host)).name})
    if (!name.empty() && !is_address(name) && lower(name) != "localhost") add_once(names, name);
  return names;
}

std::vector<HostIds> resolver_groups(const Cluster& cluster) {
  Groups<std::string> by_digest;
  for (const HostId host : cluster.distinct(cluster.reached()))
    if (const Setup* setup = cluster.facts(read_setup, host)) by_digest[setup->digest].push_back(host);
  std::vector<HostIds> groups;
  for (auto& [digest, hosts] : by_digest) groups.push_back(std::move(hosts));
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return groups;
}

const Check& check() { return instance_of<DnsCheck>; }

}  // namespace cc::checks::dns
