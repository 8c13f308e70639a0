// The MPI libraries that the ranks really loaded. The launcher and the hosts' logins decide which those are,
// so they may differ although all hosts have the same files.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

// The library that came with the launcher, if some ranks load it, and else that of the sound hosts.
std::string library_for_all(const Cluster& cluster, const Groups<std::string>& by_path, HostId sound) {
  const Strings own = cluster.starter.trial_habits().libraries;
  for (const auto& [path, hosts] : by_path)
    if (has(own, path)) return path;
  return std::ranges::find_if(by_path, [&](const auto& entry) { return has(entry.second, sound); })->first;
}

Settings to_load(const Cluster& cluster, const std::string& library) {
  const std::string name = "LD_LIBRARY_PATH";
  const std::string further = value_of(cluster.starter.program_environment(), name);
  return cluster.starter.set_for_ranks(name, dir_name(library) + (further.empty() ? "" : ":" + further));
}

// The hosts by the MPI library that their ranks have loaded; empty unless the ranks of one program differ.
// Copies of one file under several paths are one library. Other files under one path are the rules' finding.
Groups<std::string> differing_libraries(const Overview& overview) {
  std::map<int, std::map<std::int64_t, std::string>> path_by_size;  // by program
  std::map<int, Groups<std::string>> by_program;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    if (!seen.library_is_programs || seen.library_size == 0) return;
    const std::string& path =
        path_by_size[seen.program].emplace(seen.library_size, seen.library).first->second;
    add_once(by_program[seen.program][path], host);
  });
  for (const auto& [program, by_path] : by_program)
    if (by_path.size() > 1) return by_path;
  return {};
}

}  // namespace

void judge_libraries(const Overview& overview, Findings& findings) {
  const Cluster& cluster = overview.cluster;
  const Groups<std::string> by_path = differing_libraries(overview);
  if (by_path.empty()) return;
  const HostComparison sides = find_odd_hosts(in_order_of_hosts(by_path), cluster.reference);
  Finding& finding = findings.add("trial.libraries-differ", Severity::warning, sides.odd,
                                  text("the ranks on {} load another MPI library than those on {}",
                                       the_culprits, cluster.names(sides.agreeing)));
  for (const auto& [path, hosts] : by_path) finding.detail(cluster.names(hosts), path);
  finding.fix = "start the program with the mpirun of the MPI that it was built with, or rebuild it";
  if (overview.course() != Course::passed)
    finding.settings = to_load(cluster, library_for_all(cluster, by_path, sides.reference));
  finding.seen_from = sides.agreeing;
  // The launcher treats the head otherwise than the nodes.
  finding.spared.all = sides.odd == HostIds{head_id} || sides.agreeing == HostIds{head_id};
  finding.links = {.follows = {Cause::other_library}, .either_end = true};
  finding.trial.bearing = Bearing::cause;
}

}  // namespace cc::checks::trial
