// A mount that hangs is one finding, however many paths lie on it.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

// The outermost of the mount points that holds the path, or else the path.
std::string outermost_hang(const std::string& path, const std::set<std::string>& points) {
  for (const auto& point : points)
    if (is_within(tidy_path(path), point)) return point;
  return path;
}

}  // namespace

void judge_hangs(const Hangs& places, const std::vector<Hangs>& mounts, Findings& findings) {
  Hangs all = places;
  std::set<std::string> points;
  for (const Hangs& hangs : mounts)
    for (const auto& [host, paths] : hangs) {
      append(all[host], paths);
      points.insert(paths.begin(), paths.end());
    }
  Groups<Strings> hung;
  for (const auto& [host, paths] : all) {
    Strings named;
    for (const auto& path : paths) add_once(named, outermost_hang(path, points));
    hung[named].push_back(host);
  }
  for (const auto& [paths, culprits] : hung) {
    Finding& finding = findings.add("paths.hung-mount", Severity::error, culprits,
                                    text("{} does not respond on {}", join(paths, " and "), the_culprits));
    finding.fix = "check the file server; then there, as root, unmount the file system of " +
                  shell_quote(paths.front()) + " with umount -l, and mount it again";
    finding.subject = paths.front();
    finding.links.explains = {Cause::hung_mount};
    // The stand-in touches none of the job's files, so their mount is no reason for a trial to fail.
    if (any_in(culprits, [&](HostId host) { return places.contains(host); }))
      finding.trial.bearing = Bearing::cause;
  }
}

}  // namespace cc::checks::paths
