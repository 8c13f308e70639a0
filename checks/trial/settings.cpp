// What the ranks of a trial really got: stack limits and variables.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

std::string stack_text(std::int64_t bytes) { return bytes == unlimited ? "unlimited" : size_text(bytes); }

void judge_stacks(const Overview& overview, Findings& findings) {
  Groups<std::int64_t> by_limit;
  bool may_be_raised = false;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    add_once(by_limit[seen.stack_bytes.value_or(unlimited)], host);
    may_be_raised |= is_changed_by(overview.cluster, seen, {"prlimit"});
  });
  if (by_limit.size() < 2) return;
  const std::int64_t largest = by_limit.rbegin()->first;
  Finding finding{"trial.stack-differs", may_be_raised ? Severity::note : Severity::warning, {}, ""};
  for (const auto& [limit, hosts] : by_limit) {
    if (limit != largest) append(finding.hosts, hosts);
    finding.detail(overview.cluster.names(hosts), stack_text(limit));
  }
  sort_unique(finding.hosts);
  finding.message = text("ranks on {} get a smaller stack than the others", the_culprits);
  finding.evidence("a limit that is raised in this shell does not reach the ranks on other hosts");
  finding.fix = text("put this at the very top of ~/.bashrc there: ulimit -s {}",
                     largest == unlimited ? "unlimited" : std::to_string(largest / 1024));
  finding.links.follows = {Cause::stack_limit};
  finding.links.either_end = finding.spared.all = true;
  findings.list.push_back(finding);
}

bool matters_to_this_job(const Cluster& cluster, const std::string& variable) {
  const std::string& prefix = cluster.data_plane().traits.variable_prefix;
  return steers_threads(variable) || variable.starts_with("NCCL_") ||
         (!prefix.empty() && variable.starts_with(prefix));
}

void judge_variables(const Overview& overview, Findings& findings) {
  const Cluster& cluster = overview.cluster;
  Strings names;
  Finding finding{"trial.variable-not-passed", Severity::warning, {}, ""};
  for (const auto& [name, hosts] : variables_not_passed(overview)) {
    names.push_back(name);
    append(finding.hosts, hosts);
    append(finding.settings, cluster.starter.pass_variable(name));
  }
  if (names.empty()) return;
  overview.for_each_rank([&](HostId, const Rank&, const Surroundings& seen) {
    if (is_changed_by(cluster, seen, {})) finding.severity = Severity::note;
  });
  sort_unique(finding.hosts);
  finding.message =
      text("{} reached the head's ranks, and not those on {}", shorten(join(names, ", "), 120), the_culprits);
  finding.fix = "export it at the very top of ~/.bashrc there";
  finding.spared.all = true;
  findings.list.push_back(finding);
}

}  // namespace

bool is_changed_by(const Cluster& cluster, const Surroundings& seen,
                   std::initializer_list<std::string_view> wrappers) {
  const auto& programs = cluster.job.launch.programs;
  if (!seen.hidden_by.empty() || !seen.obstacle.empty() || cluster.job.launch.has_prolog) return true;
  return seen.program >= 0 && seen.program < std::ssize(programs) &&
         any_in(programs[seen.program].wrappers,
                [&](const auto& name) { return one_of(base_name(name), wrappers); });
}

Groups<std::string> variables_not_passed(const Overview& overview) {
  std::map<int, const Surroundings*> on_head;  // by program
  Groups<std::string> lacking;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    if (host == head_id) on_head.emplace(seen.program, &seen);
    if (!on_head.contains(seen.program)) return;
    for (const auto& [name, value] : on_head.at(seen.program)->variables)
      if (matters_to_this_job(overview.cluster, name) &&
          (!seen.variables.contains(name) || seen.variables.at(name) != value))
        add_once(lacking[name], host);
  });
  return lacking;
}

void judge_settings(const Overview& overview, Findings& findings) {
  judge_stacks(overview, findings);
  judge_variables(overview, findings);
}

}  // namespace cc::checks::trial
