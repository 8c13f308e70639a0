#include "job/running_job.hpp"

#include <unistd.h>

#include "job/live_launchers.hpp"
#include "lib/net/resolver.hpp"
#include "lib/slurm/jobs.hpp"
#include "lib/ssh/openssh.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc {
namespace {

// An srun that has made its own allocation has no variable that names it.
std::optional<SlurmStep> step_of(const ProcessEntry& srun, Millis limit) {
  const std::string host = first_label(describe_this_machine().hostname);
  for (const SlurmStep& step : read_slurm_steps(value_of(srun.environment(), "SLURM_JOB_ID"), limit))
    if (step.srun_process == srun.id && first_label(step.srun_host) == host) return step;
  return std::nullopt;
}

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

// What is said about a trial, or about helping one, has no place in this run.
void forget_trial(Launch& launch) {
  launch.unseen.clear();
  launch.advice.clear();
  for (Program& program : launch.programs) program.advice.clear();
}

}  // namespace

std::string slurm_job_of(const ProcessEntry& launcher, Millis limit) {
  std::string id = value_of(launcher.environment(), "SLURM_JOB_ID");
  return id.empty() && launcher.name == "srun" ? step_of(launcher, limit).value_or(SlurmStep{}).job : id;
}

AdoptedLaunch::AdoptedLaunch(const ProcessEntry& launcher, const Options& options)
    : options_(options), line_{launcher.words(), launcher.environment()} {
  if (line_.words.empty()) throw Error("process {} has just ended", launcher.id);
  std::vector<pid_t> listeners;
  for (const ProcessEntry& process : families_of({launcher}, list_processes())) {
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
          .slurm_job = value_of(line_.variables, "SLURM_JOB_ID"),
          .slurm_step = "",
          .is_script = !is_launcher(launcher)};
  for (const char* stream : {"0", "1", "2"}) streams_.push_back(target_of_descriptor(launcher.id, stream));
  if (launcher.name == "srun") join_slurm_step(launcher);
  enter_directory(launcher);

  Strings known_hosts = logins_;
  append(known_hosts, job_.head_names.plain());
  {
    const ChangedEnvironment as_launcher({true, {}, line_.variables, ""});
    line_ = restore_line(line_, Root().link_target(launcher.file("exe")).value_or(""), known_hosts);
  }
  job_.name = base_name(line_.words.front());
  variables_.emplace(EnvironmentChange{true, {}, with_own_session(line_.variables), ""});
}

// Slurm chooses a step's nodes, so the line does not show them.
void AdoptedLaunch::join_slurm_step(const ProcessEntry& launcher) {
  const auto step = step_of(launcher, Millis(static_cast<int>(options_.timeout * 1000)));
  if (!step && job_.slurm_job.empty())
    throw Error("srun (process {}) has started nothing, and is waiting for Slurm; see why with: squeue --me",
                launcher.id);
  if (!step) return;
  Variables& variables = line_.variables;
  if (job_.slurm_job.empty()) job_.slurm_job = variables["SLURM_JOB_ID"] = step->job;
  job_.slurm_step = step->step;
  if (std::exchange(variables["SLURM_JOB_NODELIST"], step->nodes) == step->nodes) return;
  for (const char* name : {"SLURM_NODELIST", "SLURM_JOB_CPUS_PER_NODE", "SLURM_TASKS_PER_NODE"})
    variables.erase(name);
}

// A child tries first, since the directory may be on the very mount that makes the job hang.
void AdoptedLaunch::enter_directory(const ProcessEntry& launcher) {
  const std::string path = Root().link_target(launcher.file("cwd")).value_or("");
  const auto try_it = [&] { return chdir(path.c_str()) == 0 && Root().exists(".") ? 0 : 1; };
  const Output tried = run({.argv = {}, .body = try_it}, 2s);
  if (!tried.ok())
    unseen_.push_back(text("The launcher's directory, {}, {}, so its files were not checked.", path,
                           tried.status ? "cannot be entered" : "does not answer"));
  directory_.emplace(EnvironmentChange{false, {}, {}, tried.ok() ? path : "/"});
}

// As when a tool has removed its temporary hostfile.
Draft AdoptedLaunch::build_without_line(const std::string& reason) const {
  Options options = options_;
  if (read_allocation().scheduler == Scheduler::none) {
    options.host_lists = {"localhost"};
    append(options.host_lists, logins_);
  }
  Draft draft = cc::build_job(options);
  if (!reason.empty())
    draft.job.launch.unseen = {text(
        "The launch line was not checked, and the hosts are those of the allocation or the launcher's open "
        "logins: {}.",
        reason)};
  return draft;
}

Draft AdoptedLaunch::build_job() const {
  Options options = options_;
  options.launch = line_.words;
  Draft draft;
  try {
    if (!unseen_.empty()) throw Error("its paths may start from that directory");
    draft = job_.is_script ? build_without_line("") : cc::build_job(options);
    forget_trial(draft.job.launch);
  } catch (const Error& error) {
    draft = build_without_line(error.what());
  }
  draft.job.launch.unseen.insert(draft.job.launch.unseen.begin(), unseen_.begin(), unseen_.end());
  draft.job.running = job_;
  draft.options.samples_stacks = options.stacks;
  append(draft.inputs, streams_);
  return draft;
}

}  // namespace cc
