#include "job/running_job.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "clustercheck/starter.hpp"
#include "job/live_launchers.hpp"
#include "job/memory_limit.hpp"
#include "lib/net/resolver.hpp"
#include "lib/ssh/openssh.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc {
namespace {

Strings names_of_this_host() {
  const Machine machine = describe_this_machine();
  Strings names{machine.hostname, first_label(machine.hostname)};
  for (const HostsLine& line : read_hosts_file())
    if (machine.owns(line.address) && !is_loopback(line.address)) append(names, line.names);
  sort_unique(names);
  return names;
}

// These lead to this terminal and to this user's credentials, while the job's may be long gone.
Variables with_own_session(Variables variables) {
  for (const char* name : {"SSH_AUTH_SOCK", "KRB5CCNAME", "TERM", "COLUMNS"})
    if (!environment(name).empty()) variables[name] = environment(name);
  return variables;
}

constexpr Millis time_for_a_folder = 2s;

// Any path of the job's may be on the very mount that makes the job hang.
Output try_in_child(const std::function<bool()>& step, Millis limit) {
  return run({.argv = {}, .body = [&] { return step() ? 0 : 1; }}, limit);
}

bool lists_all(const Job& job, const Strings& hosts) {
  Strings names = job.excluded;
  append(names, job.head_spellings.plain());
  for (const Host& host : job.hosts) names.push_back(host.name);
  std::set<std::string> listed;
  for (const auto& name : names) listed.insert(lower(first_label(name)));
  return all_in(hosts, [&](const std::string& host) { return listed.contains(lower(first_label(host))); });
}

// Whether the launcher would log in to each of the job's nodes itself, and has not.
bool lists_more(const Job& job, const Strings& logins) {
  const auto starter = make_starter(job);
  if (any_in(starter->parents(), [](HostId parent) { return parent != head_id; })) return false;
  std::set<std::string> labels;
  for (const auto& host : logins) labels.insert(lower(first_label(host)));
  return any_in(job.listed, [&](HostId host) {
    return host != head_id && !labels.contains(lower(first_label(job.host(host).name)));
  });
}

// Its inode's time also shows a file that has been moved into place.
bool has_changed_since(std::int64_t start_in_ticks, const std::string& path) {
  const auto seconds = [](const timespec& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  timespec now{};
  timespec since_boot{};
  struct stat status {};
  clock_gettime(CLOCK_REALTIME, &now);
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  // The start is rounded down to a tick.
  const double start = static_cast<double>(start_in_ticks + 1) / static_cast<double>(sysconf(_SC_CLK_TCK));
  return stat(path.c_str(), &status) == 0 &&
         seconds(status.st_ctim) > seconds(now) - seconds(since_boot) + start;
}

}  // namespace

std::string job_named_in(const Variables& variables) {
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.live_jobs != nullptr && !scheduler.live_jobs->job_in(variables).empty())
      return scheduler.live_jobs->job_in(variables);
  return "";
}

const LiveJobs* live_jobs_behind(const ProcessEntry& launcher) {
  const Scheduler* scheduler = scheduler_with_command(launcher.name);
  return scheduler == nullptr ? nullptr : scheduler->live_jobs;
}

std::string job_of(const ProcessEntry& launcher, Millis limit) {
  std::string id = job_named_in(launcher.environment());
  const LiveJobs* jobs = live_jobs_behind(launcher);
  return id.empty() && jobs != nullptr ? jobs->step_of(launcher, limit).value_or(LiveJobs::Step{}).job : id;
}

AdoptedLaunch::AdoptedLaunch(const ProcessEntry& launcher, const Options& options)
    : options_(options), line_{launcher.words(), launcher.environment()} {
  if (line_.words.empty()) throw Error("process {} has just ended", launcher.id);
  std::vector<pid_t> listeners;
  for (const ProcessEntry& process : families_of({launcher}, list_processes())) {
    if (!process.is_wholly_ours()) continue;
    if (is_launcher(process)) listeners.push_back(process.id);
    const std::string host = destination_of_login(process.words());
    if (host.empty()) continue;
    add_once(logins_, host);
    add_once(listeners, process.parent);
  }
  job_ = {.process = launcher.id,
          .started = launcher.started,
          .age_s = age_in_seconds(launcher),
          .name = launcher.name,
          .ports = own_ports_of(listeners),
          .head_names = names_of_this_host(),
          .id = job_named_in(line_.variables),
          .step = "",
          .is_script = !is_launcher(launcher)};
  for (const char* stream : {"0", "1", "2"}) streams_.push_back(target_of_descriptor(launcher.id, stream));
  if (live_jobs_behind(launcher) != nullptr) join_step(launcher, *scheduler_with_command(launcher.name));
  program_ = Root().link_target(launcher.file("exe")).value_or("");
  const std::string directory = Root().link_target(launcher.file("cwd")).value_or("");
  // Its number may have gone to another process while all this was read.
  if (const auto now = read_process(launcher.id);
      !now || now->started != launcher.started || !now->is_wholly_ours())
    throw Error("process {} has just ended", launcher.id);
  enter_directory(starting_directory(line_, program_, directory));
  for (const char* search_path : {"PATH", "LD_LIBRARY_PATH"}) drop_folders_that_hang(search_path);
  variables_.emplace(
      EnvironmentChange{true, {}, with_own_search_paths(with_own_session(line_.variables)), ""});
}

// The scheduler chooses a step's nodes, so the line does not show them.
void AdoptedLaunch::join_step(const ProcessEntry& launcher, const Scheduler& scheduler) {
  const auto step = scheduler.live_jobs->step_of(launcher, options_.login_limit());
  if (!step && job_.id.empty())
    throw NotStarted("{} (process {}) has started nothing, and is waiting for {}; see why with: {}",
                     launcher.name, launcher.id, scheduler.title, scheduler.live_jobs->queue_command);
  if (!step) return;
  if (job_.id.empty()) job_.id = line_.variables[scheduler.steps->variables.job] = step->job;
  job_.queue.is_waiting = step->is_waiting;
  if (step->is_waiting) return;
  job_.step = step->step;
  scheduler.live_jobs->narrow_to(*step, line_.variables);
}

void AdoptedLaunch::enter_directory(const std::string& path) {
  const Output tried =
      try_in_child([&] { return chdir(path.c_str()) == 0 && Root().exists("."); }, time_for_a_folder);
  if (!tried.ok())
    obstacle_ = text("the launcher's directory, {}, {}", path,
                     tried.status ? "cannot be entered" : "does not answer");
  directory_.emplace(EnvironmentChange{false, {}, {}, tried.ok() ? path : "/"});
}

// The child names each folder before it looks there. Others on the same mount most likely begin alike.
void AdoptedLaunch::drop_folders_that_hang(const std::string& variable) {
  Strings folders = split(value_of(line_.variables, variable), ":");
  const auto look_at_all = [&] {
    for (const auto& folder : folders) {
      write_all(STDOUT_FILENO, folder + "\n");
      Root().exists(folder + "/clustercheck");
    }
    return true;
  };
  for (Output tried; !(tried = try_in_child(look_at_all, time_for_a_folder)).status && !tried.out.empty();) {
    const std::string hanging = split(tried.out, "\n").back();
    const std::string top = hanging.substr(0, hanging.find('/', 1)) + "/";
    const bool is_system = one_of(top, {"/usr/", "/bin/"});
    if (std::erase_if(folders, [&](const auto& one) {
          return one == hanging || (!is_system && one.starts_with(top));
        }) == 0)
      return;
    line_.variables[variable] = join(folders, ":");
    unseen_.push_back(
        text("{} in the job's {} does not answer on this host, and was left out. Is its mount hung?", hanging,
             variable));
  }
}

// Throws Error if the line cannot be read, or no longer says what the launcher has read.
Draft AdoptedLaunch::build_with_line() const {
  Strings known_hosts = logins_;
  append(known_hosts, job_.head_names.plain());
  const LiveLine typed = restore_line({line_.words, whole_environment()}, program_, known_hosts);
  apply({true, {}, typed.variables, ""});
  Options options = options_;
  options.launch = typed.words;
  Draft draft = cc::build_job(options);
  const bool is_edited = any_in(draft.inputs, std::bind_front(has_changed_since, job_.started));
  if (!lists_all(draft.job, logins_) || (is_edited && lists_more(draft.job, logins_)))
    throw Error("its host list has been changed since the launch");
  // The launcher has read the files as they were.
  if (is_edited) draft.job.hostfile.syntax_uses.clear();
  // No trial is planned. The job has entered its containers by itself.
  for (std::size_t number = 0; number < draft.line.enclosures.size(); ++number)
    draft.job.launch.programs[number].enclosure = draft.line.enclosures[number];
  return draft;
}

Draft AdoptedLaunch::build_without_line() const {
  Options options = options_;
  if (read_allocation().scheduler == no_scheduler) {
    options.host_lists = {describe_this_machine().hostname};
    append(options.host_lists, logins_);
  }
  return cc::build_job(options);
}

Draft AdoptedLaunch::build_job() {
  // Only with the launcher's variables is it known which step lies around it.
  if (job_.queue.is_waiting)
    job_.queue = queue_of(
        *scheduler_with_command(job_.name)->steps, [&](pid_t id) { return id == job_.process; },
        options_.login_limit());
  const auto dry_run = [&] {
    try {
      build_with_line();
    } catch (const Error& error) {
      write_all(STDOUT_FILENO, error.what());
    }
    return true;
  };
  if (!job_.is_script && obstacle_.empty()) {
    const Output tried = try_in_child(dry_run, options_.login_limit() / 2);
    obstacle_ = tried.status
                    ? tried.out
                    : "the launcher or a file that the line names does not answer, as on a hung mount";
  }
  const bool has_line = !job_.is_script && obstacle_.empty();
  Draft draft = has_line ? build_with_line() : build_without_line();
  if (has_line) job_.name = base_name(draft.job.launch.launcher_word());
  if (!obstacle_.empty())
    unseen_.push_back(
        text("The launch line was not checked: {}. The hosts are those of the allocation, or of the "
             "launcher's open logins.",
             obstacle_));
  append(draft.job.launch.unseen, unseen_);
  job_.standstill = options_.standstill;
  job_.output_start = options_.output_start;
  draft.job.running = job_;
  draft.head.memory_limit = memory_limit_of(draft.job);
  draft.options.samples_stacks = options_.stacks;
  draft.options.is_watching = options_.is_watching;
  append(draft.inputs, streams_);
  return draft;
}

}  // namespace cc
