// Whether the job can write to its working directory, and to the folders of --writes.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

bool is_mounted_read_only(const Directory& folder) { return has(split(folder.mount.options, ","), "ro"); }

Quota quota_in(const Directory& folder) { return folder.details ? folder.details->quota : Quota{}; }

std::int64_t room_in(const Directory& folder) {
  return std::min(folder.free_bytes, quota_in(folder).bytes_left.value_or(folder.free_bytes));
}

bool takes_no_file(const Directory& folder) {
  return room_in(folder) < least_room || folder.out_of_inodes || quota_in(folder).out_of_files;
}

// `name` stands for the folder in the message. `wanted` is 0 if any room will do.
std::optional<Problem> obstacle_to_writing(const std::string& name, const std::string& path,
                                           const Directory& folder, std::int64_t wanted, Severity severity) {
  const auto problem = [&](const char* code, const std::string& state, const std::string& fix) {
    return Problem{code, severity, path, text("{} {} {}", name, path, state), fix, "", false, Asker::job};
  };
  const std::string quoted = shell_quote(path);
  if (!folder.writable && is_mounted_read_only(folder))
    return problem("paths.read-only", "is on a read-only file system",
                   "write elsewhere, or look for a disk error in dmesg there and mount it for writing");
  if (!folder.writable)
    return problem("paths.read-only", "is not writable",
                   "check its owner and permissions there: ls -ld " + quoted);

  const Quota quota = quota_in(folder);
  const std::string quota_fix = "delete files of yours there, or ask for a larger quota; see: quota -sug";
  if (folder.out_of_inodes)
    return problem("paths.full", "is out of inodes", "delete files there; see: df -i " + quoted);
  if (quota.out_of_files) return problem("paths.full", "is at your quota of files", quota_fix);
  if (room_in(folder) >= (wanted > 0 ? wanted : least_room)) return std::nullopt;
  const bool is_quota = room_in(folder) < folder.free_bytes;
  const std::string state =
      takes_no_file(folder) ? "is full" : text("has less than {} free", size_text(wanted));
  return problem("paths.full", state + (is_quota ? " under your quota" : ""),
                 is_quota ? quota_fix : "free some space there, or write elsewhere; see: df -h " + quoted);
}

std::optional<Problem> problem_of_written_folder(const Answer& answer) {
  const std::string name = "the output folder";
  const std::string path = answer.question.path();
  const auto problem = [&](const char* code, const std::string& state, const std::string& fix) {
    return Problem{code, Severity::error, path,      text("{} {} {}", name, path, state), fix,
                   "",   false,           Asker::job};
  };
  const Sighting& sighting = answer.sighting;
  if (sighting.folder)
    return obstacle_to_writing(name, path, *sighting.folder, answer.question.bytes, Severity::error);
  if (sighting.sight == Sight::missing)
    return problem("paths.missing", "does not exist",
                   "mount it there, or make it: mkdir -p " + shell_quote(path));
  if (sighting.sight == Sight::unreadable)
    return problem("paths.read-only", text("cannot be reached ({})", sighting.problem),
                   "check the folders above it there: namei -l " + shell_quote(path));
  if (sighting.sight == Sight::file || sighting.sight == Sight::special)
    return problem("paths.missing", "is a file", "give --writes the folder that the job writes to");
  return std::nullopt;
}

// For a folder of --writes that has some room, but too little.
std::string least_room_among(const Cluster& cluster, const std::string& path, const HostIds& hosts) {
  std::optional<std::pair<std::int64_t, HostId>> least;
  for (const HostId host : hosts)
    for (const Answer& answer : required_on(cluster, host)) {
      const std::optional<Directory>& folder = answer.sighting.folder;
      if (!folder || answer.question.path() != path || takes_no_file(*folder)) continue;
      if (!least || room_in(*folder) < least->first) least = {room_in(*folder), host};
    }
  return least ? text("{} has {}", cluster.name(least->second), size_text(least->first)) : "";
}

}  // namespace

bool PathFault::has_cause_of(const PathFault& other) const {
  if (problem.code != other.problem.code) return false;
  if (tidy_path(problem.path) == tidy_path(other.problem.path)) return true;
  if (folder == nullptr || other.folder == nullptr || folder->mount.point.empty() ||
      folder->mount.point != other.folder->mount.point)
    return false;
  return problem.code == "paths.full" ? takes_no_file(*folder) : is_mounted_read_only(*folder);
}

std::set<std::string> meant_to_be_written(const SharedPlaces& places) {
  std::set<std::string> paths;
  const auto is_writable = [](const auto& entry) {
    return entry.second->enterable && entry.second->writable;
  };
  for (const auto& [path, found] : places) {
    const bool on_head = found.contains(head_id) && is_writable(*found.find(head_id));
    const bool on_half = 2 * std::ranges::count_if(found, is_writable) >= std::ssize(found);
    const bool only_mounts_forbid = all_in(found, [](const auto& entry) {
      return entry.second->writable || is_mounted_read_only(*entry.second);
    });
    if (on_head || on_half || (only_mounts_forbid && any_in(found, is_writable))) paths.insert(path);
  }
  return paths;
}

std::optional<Problem> problem_with_output(const std::string& path, const Directory& found,
                                           bool is_writable_elsewhere) {
  // A job that starts in a folder which most hosts may not write to, such as an installation's, writes
  // elsewhere.
  if (!found.details || (!found.writable && !is_writable_elsewhere)) return std::nullopt;
  auto problem = obstacle_to_writing("the working directory", tidy_path(path), found, 0, Severity::warning);
  if (problem) problem->effect = "what the ranks there write to it is lost, perhaps without an error";
  return problem;
}

std::vector<PathFault> faults_of_written_folders(const Cluster& cluster, HostId host) {
  std::vector<PathFault> faults;
  for (const Answer& answer : required_on(cluster, host)) {
    const auto problem = answer.question.use == Use::write ? problem_of_written_folder(answer) : std::nullopt;
    if (!problem) continue;
    const PathFault fault{*problem, answer.sighting.folder ? &*answer.sighting.folder : nullptr};
    if (!any_in(faults, [&](const PathFault& other) { return fault.has_cause_of(other); }))
      faults.push_back(fault);
  }
  return faults;
}

void report_on_job_folder(const Cluster& cluster, const Problem& problem, const HostIds& hosts,
                          Findings& findings) {
  Finding finding{problem.code, problem.severity, hosts, text("{} on {}", problem.what, the_culprits)};
  if (problem.code == "paths.full") finding.evidence(least_room_among(cluster, problem.path, hosts));
  finding.detail("effect", problem.effect).fix = problem.fix;
  finding.subject = problem.path;
  finding.spared.all = hosts.size() == cluster.workers().size();
  if (problem.code == "paths.missing") {
    finding.spared.is_easily_mended = true;
    finding.repairs = {{"mkdir -p " + shell_quote(problem.path)}};
  }
  add_or_link(std::move(finding), problem.path, findings);
}

}  // namespace cc::checks::paths
