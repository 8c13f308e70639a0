// What the ranks of a trial really got: stack limits, variables and CPUs for their threads.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

std::string stack_text(std::int64_t bytes) { return bytes == unlimited ? "unlimited" : size_text(bytes); }

// Behind a script or one of these wrappers, the program's surroundings are not those that the stand-in saw.
bool is_changed_by(const Cluster& cluster, const Surroundings& seen,
                   std::initializer_list<std::string_view> wrappers) {
  const auto& programs = cluster.job.launch.programs;
  if (!seen.hidden_by.empty() || !seen.obstacle.empty() || cluster.job.launch.has_prolog) return true;
  return seen.program >= 0 && seen.program < std::ssize(programs) &&
         any_in(programs[seen.program].wrappers,
                [&](const auto& name) { return one_of(base_name(name), wrappers); });
}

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

// Returns the variables that only the head's ranks got.
Strings judge_variables(const Overview& overview, Findings& findings) {
  const Cluster& cluster = overview.cluster;
  std::map<int, const Surroundings*> on_head;  // by program
  Groups<std::string> lacking;
  bool may_be_set = false;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    if (host == head_id) on_head.emplace(seen.program, &seen);
    if (!on_head.contains(seen.program)) return;
    may_be_set |= is_changed_by(cluster, seen, {});
    for (const auto& [name, value] : on_head.at(seen.program)->variables)
      if (matters_to_this_job(cluster, name) &&
          (!seen.variables.contains(name) || seen.variables.at(name) != value))
        add_once(lacking[name], host);
  });
  Strings names;
  Finding finding{"trial.variable-not-passed", may_be_set ? Severity::note : Severity::warning, {}, ""};
  for (const auto& [name, hosts] : lacking) {
    names.push_back(name);
    append(finding.hosts, hosts);
    append(finding.settings, cluster.starter.pass_variable(name));
  }
  if (names.empty()) return names;
  sort_unique(finding.hosts);
  finding.message =
      text("{} reached the head's ranks, and not those on {}", shorten(join(names, ", "), 120), the_culprits);
  finding.fix = "export it at the very top of ~/.bashrc there";
  finding.spared.all = true;
  findings.list.push_back(finding);
  return names;
}

void judge_threads(const Overview& overview, Findings& findings) {
  const Cluster& cluster = overview.cluster;
  struct Demand {
    std::int64_t threads = 0, per_rank = 0, bound_to = 0;
  };
  std::map<HostId, Demand> demands;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    const auto threads = to_integer(before(value_of(seen.variables, "OMP_NUM_THREADS"), ",")).value_or(1);
    if (threads < 2 || threads > 1 << 20 || is_changed_by(cluster, seen, {"taskset", "numactl"})) return;
    Demand& demand = demands[host];
    demand.threads += threads;
    demand.per_rank = threads;
    if (seen.usable_cpus > 0 && seen.usable_cpus < threads) demand.bound_to = seen.usable_cpus;
  });
  Groups<std::pair<std::string, bool>> crowded;
  for (const auto& [host, demand] : demands) {
    if (!cluster.is_reached(host)) continue;
    const int cpus = cluster.machine(host).threads;
    if (demand.threads > cpus)
      crowded[{text("{} threads would run on {}", demand.threads, count_of(cpus, "CPU")), false}].push_back(
          host);
    else if (demand.bound_to > 0)
      crowded[{text("each rank's {} threads would be bound to {}", demand.per_rank,
                    count_of(demand.bound_to, "CPU")),
               true}]
          .push_back(host);
  }
  for (const auto& [crowding, hosts] : crowded) {
    const auto& [words, by_binding] = crowding;
    Finding& finding = findings.add("trial.too-many-threads", Severity::warning, hosts,
                                    text("{} on {}", words, the_culprits));
    finding.evidence("threads that share a CPU spin while they wait, and run many times slower");
    if (by_binding) finding.settings = cluster.starter.remedy(Remedy::unbind);
    finding.fix = by_binding ? "give each rank as many CPUs as it has threads"
                             : "lower OMP_NUM_THREADS, or start fewer ranks there";
    finding.spared.all = true;
  }
}

}  // namespace

void judge_settings(const Overview& overview, Findings& findings) {
  judge_stacks(overview, findings);
  // A count of threads that only the head got is one fault, not two.
  if (!has(judge_variables(overview, findings), "OMP_NUM_THREADS")) judge_threads(overview, findings);
}

}  // namespace cc::checks::trial
