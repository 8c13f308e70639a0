// Whether names and machines match one to one. Launchers compare names letter for letter.
#include "clustercheck/check.hpp"
#include "hostname/facts.hpp"

namespace cc::checks::hostname {
namespace {

const Trait own_name{.name = "hostname", .label = "host name", .scope = Scope::identity};

bool differs_in_case_only(const std::string& a, const std::string& b) {
  return a != b && lower(a) == lower(b);
}

void judge_listed_twice(const Cluster& cluster, Findings& findings) {
  Groups<std::string> machines;
  for (const HostId host : cluster.job.listed) {
    const Strings& head_aliases = cluster.evidence.head.head_aliases;
    const HostId same = !cluster.is_reached(host) && has(head_aliases, cluster.name(host)) ? head_id : host;
    machines[cluster.is_reached(same) ? "@" + cluster.machine(same).identity : lower(cluster.name(same))]
        .push_back(host);
  }
  for (const auto& [identity, hosts] : machines) {
    if (hosts.size() < 2) continue;
    Finding& finding = findings.add(
        "hostname.listed-twice", cluster.starter.grade(Hazard::listed_twice), hosts,
        text("{} are one machine, which would get a daemon and ranks for each name", cluster.names(hosts)));
    HostId keep = hosts.front();
    for (const HostId host : hosts)
      if (cluster.is_reached(host) && cluster.machine(host).hostname == cluster.name(host)) keep = host;
    finding.fix = text("list it once, as {}", cluster.name(keep));
    finding.spared.hosts = {keep};
    finding.links.follows = {Cause::head_lookup};
    finding.links.either_end = true;
    finding.links.explains = {Cause::identity};
    finding.trial.bearing = Bearing::cause;
  }
}

void judge_first_labels(const Cluster& cluster, Findings& findings) {
  Groups<std::string> by_label;
  for (const HostId host : cluster.distinct(cluster.job.listed)) {
    by_label[first_label(cluster.name(host))].push_back(host);
    // Listed by address or alias, hosts are still told apart by their own short names.
    const std::string own = cluster.is_reached(host) ? cluster.machine(host).hostname : "";
    if (contains(own, ".") && first_label(own) != first_label(cluster.name(host)))
      by_label[first_label(own)].push_back(host);
  }
  for (const auto& [label, hosts] : by_label) {
    Strings full_names;
    for (const HostId host : hosts)
      full_names.push_back(first_label(cluster.name(host)) == label ? cluster.name(host)
                                                                    : cluster.machine(host).hostname);
    sort_unique(full_names);
    const bool listed_so =
        all_in(hosts, [&](HostId host) { return first_label(cluster.name(host)) == label; });
    if (full_names.size() < 2) continue;
    const Severity severity =
        std::min(cluster.starter.grade(Hazard::same_first_label),
                 listed_so ? Severity::error : cluster.starter.grade(Hazard::same_hostname));
    Finding& finding =
        findings.add("hostname.same-first-label", severity, hosts,
                     text("{} differ only in their domain, and some launchers take them for one host, {}",
                          fold_briefly(full_names), label));
    finding.settings = cluster.starter.remedy(Remedy::keep_domains);
    finding.fix = "give the hosts different short names";
    finding.subject = label;
    finding.spared.hosts = {hosts.front()};
    finding.trial.bearing = Bearing::cause;
  }
}

void judge_duplicates(const Cluster& cluster, Findings& findings) {
  Groups<std::string> by_hostname;
  for (const HostId host : cluster.distinct(cluster.reached()))
    by_hostname[cluster.machine(host).hostname].push_back(host);
  for (const auto& [hostname, hosts] : by_hostname) {
    if (hosts.size() < 2) continue;
    // A host that is listed under this name has the right to it.
    HostIds culprits = without(hosts, [&, &name = hostname](HostId host) {
      return first_label(cluster.name(host)) == first_label(name);
    });
    Finding& finding = findings.add(
        "hostname.duplicate", cluster.starter.grade(Hazard::same_hostname), hosts,
        text("{} are different machines that all call themselves {}", cluster.names(hosts), hostname));
    const std::string& first = cluster.name(culprits.empty() ? hosts.back() : culprits.front());
    finding.fix = text("on {}, as root: hostnamectl set-hostname {}{}", first,
                       is_address(first) || culprits.empty() ? shell_quote(first_label(hostname) + "-2")
                                                             : shell_quote(first),
                       culprits.size() > 1 ? "   (and likewise on the others)" : "");
    finding.links.explains = {Cause::duplicate_name};
    finding.trial.bearing = Bearing::cause;
    for (const HostId host : hosts)
      if (!has(culprits, host) || (culprits.size() == hosts.size() && host == hosts.front()))
        finding.spared.hosts.push_back(host);
  }
}

void judge_case(const Cluster& cluster, Findings& findings) {
  const Spellings* on_head = cluster.facts(find_spellings, head_id);
  Finding mismatch{"hostname.case-mismatch", Severity::warning, {}, ""};
  HostIds with_capitals;
  for (const HostId host : cluster.reached()) {
    const std::string& listed = cluster.name(host);
    const std::string& own = cluster.machine(host).hostname;
    const Spellings* on_host = cluster.facts(find_spellings, host);
    std::string conflict;
    if (differs_in_case_only(first_label(listed), first_label(own)))
      conflict = text("the list has {}, and hostname prints {}", listed, own);
    else if (on_host != nullptr && on_host->in_hosts_file.contains(own))
      conflict = text("hostname prints {}, and its /etc/hosts has {}", own, on_host->in_hosts_file.at(own));
    else if (on_head != nullptr && on_head->in_hosts_file.contains(listed))
      conflict = text("the list has {}, and the head's /etc/hosts has {}", listed,
                      on_head->in_hosts_file.at(listed));
    if (!conflict.empty())
      mismatch.hosts.push_back(host);
    else if (lower(own) != own)
      with_capitals.push_back(host);
    if (mismatch.details.size() < 3) mismatch.evidence(conflict);
  }
  if (!with_capitals.empty())
    findings.add("hostname.capitals", Severity::note, with_capitals,
                 text("the names of {} have capitals, used consistently", the_culprits));
  if (mismatch.hosts.empty()) return;
  mismatch.message = text("the name of {} is written in more than one case", the_culprits);
  mismatch.fix = "use the spelling that hostname prints, in the host list and in /etc/hosts";
  mismatch.links.follows = {Cause::identity};
  findings.list.push_back(mismatch);
}

void judge_unsupported(const Cluster& cluster, Findings& findings) {
  if (cluster.job.host_count() < 2) return;
  Groups<std::string> by_objection;
  for (const HostId host : cluster.job.listed)
    by_objection[cluster.starter.objection_to(cluster.name(host))].push_back(host);
  by_objection.erase("");
  for (const auto& [objection, hosts] : by_objection) {
    Finding& finding = findings.add("hostname.unsupported", cluster.starter.grade(Hazard::unusable_name),
                                    hosts, text("{} cannot be used: {}", the_culprits, objection));
    finding.settings = cluster.starter.remedy(Remedy::odd_names);
    finding.trial.bearing = Bearing::tested_by_traffic;
    finding.fix = "list the hosts by IPv4 address, or by names of letters, digits and hyphens";
  }
}

class HostnameCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "each name is one machine, spelled one way", .without_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 0) return {};
    HostIds nodes = cluster.reached();
    std::erase(nodes, head_id);
    return {task(find_spellings, {head_id}, {cluster.job.names_of(cluster.job.listed)}),
            task(find_spellings, nodes)};
  }

  std::vector<const Trait*> traits() const override { return {&own_name}; }
  Attributes attributes(const Cluster& cluster, HostId host) const override {
    return {{&own_name, cluster.machine(host).hostname}};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    judge_listed_twice(cluster, findings);
    judge_first_labels(cluster, findings);
    judge_duplicates(cluster, findings);
    judge_case(cluster, findings);
    judge_unsupported(cluster, findings);
    const HostIds& listed = cluster.job.listed;
    if (cluster.job.mode != Mode::lint)
      findings.found = text("{} for {}", count_of(listed.size(), "name"),
                            count_of(cluster.distinct(listed).size(), "machine"));
  }
};

}  // namespace

const Check& check() { return instance_of<HostnameCheck>; }

}  // namespace cc::checks::hostname
