// Whether the ranks fit the hosts' slots and cores.
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

// Returns whether the cores are still worth judging.
bool judge_slots(const Cluster& cluster, Findings& findings) {
  const Job& job = cluster.job;
  std::int64_t ranks = 0;
  std::int64_t slots = 0;
  bool over_slots = false;
  HostIds over_max;
  for (const HostId host : job.listed) {
    // Without a count, a host's slots are its cores, which only the host knows.
    if (!job.host(host).slots && !cluster.is_reached(host) &&
        cluster.evidence.login(host).reach != Reach::not_needed)
      return false;
    ranks += cluster.ranks(host);
    slots += cluster.slots(host);
    over_slots |= cluster.ranks(host) > cluster.slots(host);
    if (job.host(host).max_slots && cluster.ranks(host) > job.host(host).max_slots) over_max.push_back(host);
  }
  const Severity refusal = cluster.starter.grade(Hazard::ranks_over_slots);
  if (over_slots) {
    Finding& finding =
        findings.add("mpi.more-ranks-than-slots", refusal, {head_id},
                     ranks > slots ? text("the launch asks for {} ranks, and the hosts have {}", ranks,
                                          count_of(static_cast<std::size_t>(slots), "slot"))
                                   : "the launch puts more ranks on a host than it has slots");
    // If the line itself limits the ranks per host, oversubscribing does not lift that limit.
    const bool over_own_limit =
        job.launch.ranks_per_host && ranks > *job.launch.ranks_per_host * std::ssize(job.listed);
    finding.links.follows = {Cause::too_few_slots};
    if (refusal == Severity::error && !over_own_limit &&
        (job.launch.misplaced_options.empty() || job.is_in_allocation()))
      finding.settings = cluster.starter.remedy(Remedy::oversubscribe);
    finding.fix = "start fewer ranks, or list more slots";
    finding.trial.bearing = Bearing::tested_by_line;
    finding.spared.all = true;
    if (refusal == Severity::error) return false;
  }
  if (!over_max.empty() && over_slots) {
    Finding& finding =
        findings.add("mpi.more-ranks-than-slots", cluster.starter.grade(Hazard::ranks_over_max_slots),
                     over_max, text("{} would get more ranks than max_slots allows", the_culprits));
    finding.subject = "max_slots";
    finding.stops_launch(Bearing::tested_by_line);
  }
  return true;
}

// A scheduler counts threads as CPUs.
int cores_of(const Cluster& cluster, HostId host) {
  const Job& job = cluster.job;
  const bool by_threads =
      job.launch.hardware_threads ||
      (job.is_in_allocation() && cluster.starter.grade(Hazard::ranks_over_cores) != Severity::error);
  return by_threads ? cluster.machine(host).threads : cluster.machine(host).cores;
}

bool has_room(const Cluster& cluster, HostId host, std::int64_t ranks) {
  return cluster.is_reached(host) &&
         ranks * std::max(cluster.job.launch.cores_per_rank, 1) <= cores_of(cluster, host);
}

// Whether the ranks would fit if each host got one in turn.
bool fit_when_spread(const Cluster& cluster) {
  const HostIds& listed = cluster.job.listed;
  std::int64_t ranks = 0;
  for (const HostId host : listed) ranks += cluster.ranks(host);
  const std::int64_t most = (ranks + std::ssize(listed) - 1) / std::ssize(listed);
  return all_in(listed, [&](HostId host) { return has_room(cluster, host, most); });
}

void report_crowding(const Cluster& cluster, const HostIds& hosts, Findings& findings) {
  const Launch& launch = cluster.job.launch;
  const int placed = cluster.ranks(hosts.front());
  const int cores = cores_of(cluster, hosts.front());
  const std::size_t needed = static_cast<std::size_t>(placed) * launch.cores_per_rank;
  Finding& finding = findings.add(
      "mpi.more-ranks-than-cores", cluster.starter.grade(Hazard::ranks_over_cores), hosts,
      launch.cores_per_rank > 1
          ? text("the launch needs {} on {}, which has {}", count_of(needed, "core"), the_culprits, cores)
          : text("{} would run on {} on {}", count_of(placed, "rank"), count_of(cores, "core"),
                 the_culprits));
  if (finding.severity == Severity::error) finding.settings = cluster.starter.remedy(Remedy::unbind);
  if (launch.cores_per_rank > 1 && !launch.unbound) {
    finding.severity = Severity::error;
    finding.evidence(text("each rank is to be bound to {} cores of its own", launch.cores_per_rank));
    finding.settings = fit_when_spread(cluster) ? cluster.starter.remedy(Remedy::map_by_host) : Settings{};
  }
  finding.fix = "start fewer ranks there";
  // Where any other host would be just as full, the line is at fault.
  finding.spared.all =
      !any_in(cluster.job.listed, [&](HostId host) { return has_room(cluster, host, placed); });
  finding.links = {.explains = {Cause::too_many_ranks}, .follows = {Cause::too_few_slots}};
  finding.stops_launch(Bearing::tested_by_line);
}

}  // namespace

void judge_rank_counts(const Cluster& cluster, Findings& findings) {
  if (!judge_slots(cluster, findings)) return;
  Groups<std::pair<int, int>> crowded;
  for (const HostId host : cluster.workers())
    if (!has_room(cluster, host, cluster.ranks(host)))
      crowded[{cluster.ranks(host), cores_of(cluster, host)}].push_back(host);
  for (const auto& [counts, hosts] : crowded) report_crowding(cluster, hosts, findings);
}

}  // namespace cc::checks::mpi
