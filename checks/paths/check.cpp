// The folders that a launch needs on each host.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

// UCX asks for 4.3 MB of shared memory per rank, and Open MPI for 4 or 16 MiB.
constexpr std::int64_t shm_per_rank = 4'300'000;
constexpr std::int64_t session_files = 1 << 20;

enum class Role { working, home, temporary, shared_memory };

struct Place {
  Role role;
  std::string path, label;
};

std::vector<Place> places_on(const Cluster& cluster, HostId host) {
  std::vector<Place> places;
  // Cron may start a job without a home directory.
  if (!cluster.machine(host).home.empty()) places.push_back({Role::home, cluster.machine(host).home, "home"});
  places.push_back({Role::temporary, cluster.starter.temporary_directory(cluster.settings(host)), "tmp"});
  if (cluster.ranks(host) > 0) places.push_back({Role::shared_memory, "/dev/shm", "shm"});
  const Strings directories = working_directories_on(cluster, host);
  for (std::size_t index = 0; index < directories.size(); ++index)
    if (!directories[index].empty())
      places.push_back({Role::working, directories[index], text("work{}", index)});
  return places;
}

SharedPlaces places_to_share(const Cluster& cluster, std::initializer_list<Role> roles) {
  SharedPlaces places;
  for (const HostId host : cluster.distinct(cluster.workers()))
    for (const Place& place : places_on(cluster, host))
      if (const Directory* found = cluster.facts(examine_directory, host, place.label);
          found != nullptr && has(roles, place.role))
        places[place.path][host] = found;
  return places;
}

Strings working_directories(const Launch& launch) {
  Strings directories;
  for (const Program& program : launch.programs) add_once(directories, launch.directory_of(program));
  return directories;
}

Tasks plan_contents(const Cluster& cluster) {
  Tasks tasks;
  for (const auto& path : working_directories(cluster.job.launch)) {
    tasks.push_back(task(look_inside, {head_id}, {path}, std::to_string(tasks.size())));
    tasks.back().is_optional = true;  // snapshots of release 0.1 lack it
  }
  return tasks;
}

bool is_empty_on_head(const Cluster& cluster, const std::string& path) {
  const Strings directories = working_directories(cluster.job.launch);
  const auto index = std::find(directories.begin(), directories.end(), path) - directories.begin();
  const Contents* contents = cluster.facts(look_inside, head_id, std::to_string(index));
  return contents != nullptr && contents->is_empty;
}

// mkdir is not advised if the head's folder has files: the check would pass, and the job would lack them.
void advise_on_missing_directory(const Cluster& cluster, const Problem& problem, Finding& finding) {
  HostIds nodes = cluster.workers();
  std::erase(nodes, head_id);
  const bool is_on_no_node =
      std::includes(finding.hosts.begin(), finding.hosts.end(), nodes.begin(), nodes.end());
  finding.spared.all = is_on_no_node;
  const std::string quoted = shell_quote(problem.path);
  if (has(finding.hosts, head_id) || is_empty_on_head(cluster, problem.path)) {
    finding.fix = "mount it there, or make it: mkdir -p " + quoted;
    if (problem.takes_root && !cluster.job.user.empty())
      finding.repairs = {
          {text("[ -e {0} ] || install -d -o {1} {0}", quoted, shell_quote(cluster.job.user)), true}};
    else
      finding.repairs = {{"mkdir -p " + quoted}};
    return;
  }
  finding.fix = text("{}\nor copy it with its files to each such host: rsync -aR {} {}:/",
                     is_on_no_node ? "start from a folder that all hosts share" : "mount it there", quoted,
                     shell_quote(cluster.name(finding.hosts.front())));
}

std::optional<Problem> working_directory_problem(const Cluster& cluster, const Place& place,
                                                 const Directory& found) {
  if (found.enterable) return std::nullopt;
  const Launch& launch = cluster.job.launch;
  const bool explicit_directory = place.path != launch.directory;
  const bool falls_back = cluster.starter.habits.falls_back_to_home && !explicit_directory;
  // Without a launch line, nobody has said that the job starts here.
  const bool harmless = !cluster.job.has_launch_line() || may_start_in_own_home(cluster, place.path);
  return Problem{
      "paths.cwd-missing",
      harmless ? Severity::note : Severity::error,
      place.path,
      text("the working directory {} {}", place.path, found.exists ? "cannot be entered" : "does not exist"),
      found.exists ? "give your user the right to enter it" : "",
      falls_back ? text("{} would silently run the ranks in $HOME", cluster.starter.title()) : "",
      !found.writable};
}

std::optional<Problem> problem_with(const Cluster& cluster, HostId host, const Place& place,
                                    const Directory& found) {
  if (place.role == Role::working) return working_directory_problem(cluster, place, found);
  const std::string& path = place.path;
  const int ranks = cluster.ranks_on_machine(host);
  std::string name = "the home directory " + path;
  Severity severity = Severity::warning;
  std::int64_t needed = 1;
  if (place.role == Role::temporary) {
    name = "the temporary directory " + path;
    severity = cluster.starter.grade(Hazard::tmp_unusable);
    needed = session_files;
  } else if (place.role == Role::shared_memory) {
    name = "the shared memory in " + path;
    severity = ranks > 1 ? cluster.data_plane().traits.small_shared_memory : Severity::warning;
    needed = ranks * shm_per_rank;
  }
  // A node that root checks alone is to be fit for every launcher. A full folder may be a running job's
  // doing.
  if (place.role != Role::home && (!found.exists || !found.writable) && cluster.job.mode == Mode::local &&
      cluster.machine(host).uid == 0)
    severity = Severity::error;
  // Launchers create a missing temporary directory if they can.
  if (!found.exists && (place.role != Role::temporary || !found.writable))
    return Problem{"paths.missing", severity, path, name + " does not exist", "create or mount it"};
  if (!found.writable)
    return Problem{"paths.read-only", severity, path, name + " is not writable",
                   "check its mount options and permissions"};
  if (found.free_bytes >= needed && !found.out_of_inodes) return std::nullopt;
  if (place.role == Role::shared_memory)
    return Problem{"paths.full", severity, path,
                   text("/dev/shm has less than the {} free that {} would use", size_text(needed),
                        count_of(ranks, "rank")),
                   "clear it, or as root: mount -o remount,size=50% /dev/shm   (docker run --shm-size)"};
  return Problem{"paths.full", severity, path,
                 name + (found.out_of_inodes ? " is out of inodes" : " is full"), "free some space there"};
}

Tasks plan_places(const Cluster& cluster) {
  Groups<std::tuple<std::string, std::string, bool>> wanted;
  for (const HostId host : cluster.reached())
    for (const auto& place : places_on(cluster, host)) {
      const bool in_detail = place.role == Role::working && cluster.job.has_launch_line();
      wanted[{place.role == Role::home ? "~" : place.path, place.label, in_detail}].push_back(host);
    }
  Tasks tasks;
  for (const auto& [place, hosts] : wanted) {
    const auto& [path, label, in_detail] = place;
    tasks.push_back(task(examine_directory, hosts, {path, in_detail}, label));
  }
  return tasks;
}

// A quota that the kernel does not know shows only when it is used up. All hosts share it, so one host tries.
Tasks plan_quota_tests(const Cluster& cluster) {
  const HostIds workers = cluster.workers();
  if (workers.empty() || cluster.job.running || cluster.machine(workers.front()).uid == 0) return {};
  Tasks tasks;
  std::set<std::string> paths;
  for (const auto& place : places_on(cluster, workers.front())) {
    const Directory* found = cluster.facts(examine_directory, workers.front(), place.label);
    if (!has(std::array{Role::home, Role::working}, place.role) || found == nullptr || !found->enterable ||
        !found->writable || (found->details && found->details->quota.is_known))
      continue;
    if ((is_network_type(found->mount.type) || one_of(found->mount.type, {"zfs", "btrfs"})) &&
        paths.insert(place.path).second)
      tasks.emplace_back(task(test_quota, {workers.front()}, {place.path}, place.label)).is_optional = true;
  }
  return tasks;
}

void judge_quota_tests(const Cluster& cluster, Findings& findings) {
  const HostIds workers = cluster.workers();
  if (workers.empty()) return;
  const HostId host = workers.front();
  std::set<std::string> mounts;
  for (const auto& place : places_on(cluster, host)) {
    const WriteTest* test = cluster.facts(test_quota, host, place.label);
    const Directory* folder = cluster.facts(examine_directory, host, place.label);
    if (test == nullptr || !test->is_over_quota || folder == nullptr ||
        !mounts.insert(folder->mount.point).second)
      continue;
    Finding& finding = findings.add("paths.full", Severity::warning, {host},
                                    text("your quota in {} is used up", place.path));
    finding.detail("effect", "what the ranks write there is lost, perhaps without an error");
    finding.fix = "delete files of yours there, or ask for a larger quota";
    finding.subject = place.path;
    finding.spared.all = true;
  }
}

Hangs hanging_places(const Cluster& cluster) {
  Hangs hangs;
  for (const HostId host : cluster.reached())
    for (const auto& place : places_on(cluster, host))
      if (directory_hangs(cluster, host, place.label)) add_once(hangs[host], place.path);
  return hangs;
}

// A snapshot without details has no inputs either. A host on which something hangs would only keep the run
// waiting once more.
HostIds hosts_to_ask_for_inputs(const Cluster& cluster) {
  const Hangs places = hanging_places(cluster);
  const Hangs required = hanging_requirements(cluster);
  return without(cluster.workers(), [&](HostId host) {
    const Directory* working = cluster.facts(examine_directory, host, "work0");
    return working == nullptr || !working->details || places.contains(host) || required.contains(host);
  });
}

// The folders that the job cannot use as it would, with the hosts. One fault of a host is listed once.
Groups<Problem> find_problems(const Cluster& cluster) {
  const std::set<std::string> writable = meant_to_be_written(places_to_share(cluster, {Role::working}));
  Groups<Problem> problems;
  for (const HostId host : cluster.reached()) {
    std::vector<PathFault> faults = faults_of_written_folders(cluster, host);
    const std::vector<PathFault> required = faults;
    for (const auto& place : places_on(cluster, host)) {
      const Directory* found = cluster.facts(examine_directory, host, place.label);
      if (found == nullptr) continue;
      std::optional<Problem> problem = problem_with(cluster, host, place, *found);
      if (!problem && place.role == Role::working)
        problem = problem_with_output(place.path, *found, writable.contains(place.path));
      if (!problem) continue;
      const PathFault fault{*problem, found};
      const auto is_same = [&](const PathFault& other) { return fault.has_cause_of(other); };
      // Only a trial can tell whether the launcher copes without its own folders, so that error stays.
      const bool is_launchers = place.role != Role::working && problem->severity == Severity::error;
      if (is_launchers || !any_in(place.role == Role::working ? faults : required, is_same))
        faults.push_back(fault);
    }
    for (const PathFault& fault : faults) problems[fault.problem].push_back(host);
  }
  return problems;
}

Finding finding_for(const Cluster& cluster, const Problem& problem, const HostIds& culprits) {
  // Some sites mount home read-only on all their nodes on purpose.
  const bool by_design = problem.code == "paths.read-only" && problem.severity == Severity::warning &&
                         culprits.size() > 1 && culprits.size() + 1 >= cluster.reached().size() &&
                         problem.path == cluster.machine(culprits.front()).home;
  Finding finding{problem.code, by_design ? Severity::note : problem.severity, culprits,
                  text("{} on {}", problem.what, the_culprits)};
  finding.detail("effect", problem.effect).fix = problem.fix;
  if (problem.fix.empty()) advise_on_missing_directory(cluster, problem, finding);
  finding.subject = problem.path;
  // A launcher may run in another directory without a word, so a pass does not clear that.
  finding.stops_launch(problem.code == "paths.cwd-missing" ? Bearing::cause : Bearing::tested_by_line);
  if (problem.code == "paths.cwd-missing" && problem.severity == Severity::error)
    finding.links.explains = {Cause::missing_directory};
  return finding;
}

class PathsCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "the job's files, the working, home and temporary directories and /dev/shm are usable",
            .relates_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 1) return {};
    if (round == 1) {
      Tasks tasks = plan_inputs_on(cluster, hosts_to_ask_for_inputs(cluster));
      append(tasks, plan_quota_tests(cluster));
      return tasks;
    }
    Tasks tasks = plan_expected_mounts(cluster);
    append(tasks, plan_outputs(cluster));
    append(tasks, plan_contents(cluster));
    append(tasks, plan_places(cluster));
    append(tasks, plan_requirements(cluster));
    append(tasks, plan_picking_inputs(cluster));
    return tasks;
  }

  std::vector<const Trait*> traits() const override { return mount_traits(); }
  Attributes attributes(const Cluster& cluster, HostId host) const override {
    return mount_attributes(cluster, host);
  }

  // The job's own files come after the folders, whose findings may explain theirs.
  void judge(const Cluster& cluster, Findings& findings) const override {
    judge_mounts(cluster, places_to_share(cluster, {Role::home, Role::working}), findings);
    judge_outputs(cluster, findings);
    findings.found = "the working, home and temporary directories, and /dev/shm";
    const Groups<Problem> problems = find_problems(cluster);
    for (const auto& [problem, culprits] : problems)
      if (problem.asker == Asker::launcher) findings.list.push_back(finding_for(cluster, problem, culprits));
    for (const auto& [problem, culprits] : problems)
      if (problem.asker == Asker::job) report_on_job_folder(cluster, problem, culprits, findings);
    judge_quota_tests(cluster, findings);
    judge_needs(cluster, findings);
    note_unseen_requirements(cluster, findings);
    judge_inputs(cluster, findings);
    judge_hangs(hanging_places(cluster),
                {hanging_requirements(cluster), hanging_inputs(cluster), hanging_expected_mounts(cluster)},
                findings);
    remark_on_unshared(cluster, places_to_share(cluster, {Role::working}), findings);
  }
};

}  // namespace

const Check& check() { return instance_of<PathsCheck>; }

}  // namespace cc::checks::paths
