#include "cli/way_forward.hpp"

#include <set>

#include "launcher/launch_line.hpp"

namespace cc {

WayForward::WayForward(const Job& job, const LauncherModel& launcher, const Evidence& evidence,
                       const Outcome& outcome)
    : job_(job), launcher_(launcher), evidence_(evidence), outcome_(outcome), passed_(job.listed) {
  const std::set<HostId> unfit(outcome.unfit.begin(), outcome.unfit.end());
  std::erase_if(passed_, [&](HostId host) {
    return unfit.contains(host) || evidence.login(host).reach == Reach::not_needed;
  });
}

void WayForward::write_hostfile(const std::string& path) const {
  std::string content;
  for (const HostId id : passed_) {
    Host host = job_.host(id);
    // Nodes may be told to call the head by the name it has in the list.
    if (id == head_id && (host.name == "localhost" || is_loopback(host.name))) host.name = job_.head_hostname;
    if (const std::string line = launcher_.hostfile_line(host); !line.empty()) content += line + "\n";
  }
  // The user's own list is never replaced by an empty one.
  if (content.empty() && Root().resolve(path) == Root().resolve(job_.hostfile.path) && Root().exists(path))
    return;
  replace_file(path, content);
}

std::string WayForward::launch_line(const std::string& hostfile) const {
  Settings settings = outcome_.suggested;
  bool new_list = false;
  for (const auto& finding : outcome_.findings) {
    if (finding.severity != Severity::error || !finding.waiver.empty() || !finding.settings.empty()) continue;
    if (finding.about_launch && finding.check() != "hostfile") return "";
    new_list = true;
  }
  if (!job_.has_launch_line() || (new_list && (hostfile.empty() || passed_.empty()))) return "";
  if (!hostfile.empty() && !passed_.empty() && (new_list || passed_.size() < job_.listed.size())) {
    settings.push_back({"hosts", {launcher_.hostfile_option(), hostfile}});
    settings.push_back({"host-count", {}});
    const Cluster cluster(job_, launcher_, evidence_);
    int slots = 0;
    for (const HostId host : passed_)
      slots += job_.launch.ranks_per_host.value_or(std::max(cluster.slots(host), cluster.ranks(host)));
    if (job_.launch.programs.size() == 1 && job_.launch.programs[0].ranks > slots)
      settings.push_back({"ranks", {"-n", std::to_string(slots)}});
  }
  return settings.empty() ? "" : corrected_line(job_.launch, settings);
}

}  // namespace cc
