// The installation as a whole: the same library on all hosts, and what to ask about an image.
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

}  // namespace

// Snapshots of earlier releases lack these facts, and are whole all the same.
Tasks plan_installation(const Cluster& cluster) {
  const Job& job = cluster.job;
  Tasks tasks;
  if (job.mode == Mode::cluster && !job.has_launch_line() && !job.launcher.home.empty() &&
      job.host_count() > 1)
    tasks.push_back(task(digest_library, cluster.distinct(cluster.workers()),
                         {cluster.starter.trial_habits().libraries}));
  if (job.mode == Mode::image || job.mode == Mode::local) {
    ImageArguments arguments{cluster.options.image_root,
                             {},
                             primary_launcher(cluster),
                             job.mode == Mode::image,
                             cluster.options.keeps_record};
    for (const PlaneKind& plane : all_planes()) append(arguments.parameters, plane.settings.parameters);
    tasks.push_back(task(examine_image, {head_id}, arguments));
  }
  for (Task& planned : tasks) planned.is_optional = true;
  return tasks;
}

void judge_installation(const Cluster& cluster, Findings& findings) {
  judge_libraries(cluster, findings);
  const Workings* workings = cluster.facts(examine_image, head_id);
  if (workings != nullptr && (cluster.job.mode == Mode::image || workings->is_inspected))
    judge_image(cluster, *workings, findings);
}

}  // namespace cc::checks::mpi
