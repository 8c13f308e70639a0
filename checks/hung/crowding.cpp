// A job that runs, and crawls.
#include "clustercheck/cpu_load.hpp"
#include "hung/job_view.hpp"

namespace cc::checks::hung {

void judge_crowding(const JobView& view, Findings& findings) {
  std::map<HostId, HostLoad> loads;
  for (const Seen& seen : view.members) {
    if (!seen.is_rank() || seen.member.busy_threads == 0 || seen.member.cpus.empty()) continue;
    HostLoad& load = loads[seen.host];
    load.add_rank(load.binding_for(seen.member.cpus), seen.member.busy_threads);
  }
  // Our own step may have fewer CPUs than the job.
  for (auto& [host, load] : loads) {
    const int given = view.cluster.job.host(host).cpus;
    const int usable = given > 0 ? std::min(given, view.cluster.machine(host).threads)
                                 : view.sights.at(host)->reachable_cpus;
    load.cpus = std::max<std::int64_t>(usable, load.cpus_in_use());
  }
  for (auto& [kind, finding] : warnings_about(loads, Tense::present)) {
    finding.fix = kind == Crowding::threads_over_cpus ? "lower OMP_NUM_THREADS, or start fewer ranks there"
                  : kind == Crowding::threads_bound   ? "give each rank as many CPUs as it has threads"
                                                      : "bind each rank to a CPU of its own";
    finding.links.slows_job = true;
    findings.list.push_back(std::move(finding));
  }
}

}  // namespace cc::checks::hung
