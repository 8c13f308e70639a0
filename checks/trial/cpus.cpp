// Launches that run, and crawl: ranks and threads that share a CPU spin while they wait for each other.
#include "clustercheck/cpu_load.hpp"
#include "lib/process/invocation.hpp"
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

constexpr const char* thread_count = "OMP_NUM_THREADS";

void add_rank(const Rank& rank, const Surroundings& seen, HostLoad& load) {
  HostLoad::Binding& binding = load.binding_for(rank.cpus);
  if (rank.cpus.empty()) binding.size = seen.usable_cpus;
  // Left to itself, OpenMP starts a thread for each CPU that the rank may use.
  const auto asked = to_integer(before(value_of(seen.variables, thread_count), ","));
  const bool takes_all = !asked && seen.is_openmp && !seen.variables.contains("OMP_THREAD_LIMIT");
  const auto threads = std::clamp<std::int64_t>(takes_all ? binding.size : asked.value_or(1), 1, 1 << 20);
  load.lacks_thread_count |= takes_all;
  load.add_rank(binding, threads);
}

std::map<HostId, HostLoad> loads_of(const Overview& overview) {
  const Cluster& cluster = overview.cluster;
  std::map<HostId, HostLoad> loads;
  overview.for_each_rank([&](HostId host, const Rank& rank, const Surroundings& seen) {
    const bool is_hidden = rank.cpus.empty() ? is_changed_by(cluster, seen, {"taskset", "numactl"})
                                             : is_changed_by(cluster, seen, {});
    if (is_hidden || !cluster.is_reached(host)) return;
    HostLoad& load = loads[host];
    add_rank(rank, seen, load);
    load.cpus = seen.reachable_cpus > 0 ? seen.reachable_cpus : cluster.machine(host).threads;
  });
  for (auto& [host, load] : loads) load.keep_to(cluster.job.host(host).cpus);
  return loads;
}

// Those that stand before the launcher, or before a program.
Settings without_binding_wrappers(const Launch& launch) {
  Setting setting{"binding-wrappers", {}};
  for (int at = 0; at < std::ssize(launch.argv); ++at) {
    const auto has_wrapper = [&](const Program& program) { return has(program.wrappers, launch.argv[at]); };
    if (at >= launch.launcher_at && !any_in(launch.programs, has_wrapper)) continue;
    const Invocation rest = look_through_wrappers({launch.argv.begin() + at, launch.argv.end()});
    if (rest.steps.empty() || !chooses_cpus(rest.steps.front())) continue;
    for (int word = 0; word < std::ssize(rest.steps.front().words); ++word)
      setting.dropped_words.push_back(at + word);
  }
  return setting.dropped_words.empty() ? Settings{} : Settings{setting};
}

// A launcher that binds no rank by default hands on the CPUs that it was itself kept to.
void offer_other_binding(const Cluster& cluster, bool has_threads, Finding& finding) {
  const Launch& launch = cluster.job.launch;
  finding.settings = without_binding_wrappers(launch);
  if (!finding.settings.empty()) {
    Strings words;
    for (const int at : finding.settings.front().dropped_words) words.push_back(launch.argv[at]);
    finding.fix = text("leave {} out, which gives all ranks the same CPUs", shell_join(words));
    return;
  }
  if (launch.binding.empty() && !has_threads)
    finding.settings = cluster.starter.remedy(Remedy::bind_to_cores);
  if (finding.settings.empty()) finding.settings = cluster.starter.remedy(Remedy::unbind);
  finding.fix =
      has_threads ? "give each rank as many CPUs as it has threads" : "bind each rank to a CPU of its own";
}

void offer_fewer_threads(const Cluster& cluster, const std::map<HostId, HostLoad>& loads, Finding& finding) {
  std::int64_t threads = std::numeric_limits<std::int64_t>::max();
  for (const auto& [host, load] : loads)
    threads =
        std::min(threads, std::max<std::int64_t>(load.cpus_in_use() / load.ranks, load.knows_cpus ? 1 : 0));
  if (threads > 0) finding.settings = {cluster.starter.set_variable(thread_count, std::to_string(threads))};
  const bool is_unset = loads.at(finding.hosts.front()).lacks_thread_count;
  if (is_unset)
    finding.detail("cause",
                   "OMP_NUM_THREADS is not set, so each rank starts a thread for every CPU that it may use");
  finding.fix =
      is_unset ? "bind each rank to CPUs of its own" : "lower OMP_NUM_THREADS, or start fewer ranks there";
}

}  // namespace

std::vector<Finding> judge_cpus(const Overview& overview) {
  // A count of threads that only the head got is one fault, not two.
  if (variables_not_passed(overview).contains(thread_count)) return {};
  const std::map<HostId, HostLoad> loads = loads_of(overview);
  std::vector<Finding> warnings;
  for (auto& [kind, warning] : warnings_about(loads, Tense::would)) {
    Finding& finding = warnings.emplace_back(std::move(warning));
    const bool has_threads = kind != Crowding::ranks_bound;
    if (kind == Crowding::threads_over_cpus)
      offer_fewer_threads(overview.cluster, loads, finding);
    else
      offer_other_binding(overview.cluster, has_threads, finding);
  }
  return warnings;
}

}  // namespace cc::checks::trial
