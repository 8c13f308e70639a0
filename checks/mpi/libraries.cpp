// Without a launch line: whether all hosts have the same library of the launcher's.
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

void judge_library_copies(const Cluster& cluster, const HostIds& hosts, Findings& findings) {
  Groups<std::string> by_digest;
  for (const HostId host : hosts) by_digest[cluster.facts(digest_library, host)->digest].push_back(host);
  if (by_digest.size() < 2) return;
  // In a tie, hosts that have a library are right.
  std::vector<HostIds> groups = in_order_of_hosts(by_digest);
  std::ranges::stable_partition(groups, [&](const HostIds& group) {
    return !cluster.facts(digest_library, group.front())->digest.empty();
  });
  const HostComparison sides = find_odd_hosts(groups, cluster.reference);
  Finding& finding = findings.add(
      "mpi.library-differs", Severity::warning, sides.odd,
      text("the MPI library on {} differs from {}", the_culprits, cluster.names(sides.agreeing)));
  for (const auto& [digest, sharing] : by_digest) {
    const LibraryFile& file = *cluster.facts(digest_library, sharing.front());
    if (finding.details.size() < 4)
      finding.detail(cluster.names(sharing), digest.empty() ? "none" : text("{} ({})", file.path, digest));
  }
  for (const HostId host : sides.odd) finding.states[host] = cluster.facts(digest_library, host)->digest;
  finding.attributes = {"mpi_files"};
  finding.fix = "install the same MPI packages there; an update has probably not reached all hosts";
}

}  // namespace

Tasks plan_libraries(const Cluster& cluster) {
  const Job& job = cluster.job;
  if (job.mode != Mode::cluster || job.has_launch_line() || job.launcher.home.empty() ||
      job.host_count() == 1)
    return {};
  Task digests =
      task(digest_library, cluster.distinct(cluster.workers()), {cluster.starter.trial_habits().libraries});
  digests.is_optional = true;  // snapshots of earlier releases lack it
  return {digests};
}

void judge_libraries(const Cluster& cluster, Findings& findings) {
  // If a host's daemon is already blamed, a different library there is the same fault.
  std::set<HostId> blamed;
  for (const Finding& finding : findings.list)
    if (finding.severity != Severity::note && after(finding.code, ".").starts_with("daemon-"))
      blamed.insert(finding.hosts.begin(), finding.hosts.end());
  Groups<std::string> classes;
  for (const HostId host : cluster.distinct(cluster.workers()))
    if (cluster.facts(digest_library, host) != nullptr && !blamed.contains(host))
      classes[cluster.job.host(host).node_class].push_back(host);
  for (const auto& [name, hosts] : classes) judge_library_copies(cluster, hosts, findings);
}

}  // namespace cc::checks::mpi
