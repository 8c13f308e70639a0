#include "launcher/trial_line.hpp"

#include "clustercheck/digest.hpp"

namespace cc {
namespace {

bool is_a_stream(const std::string& hostfile) {
  return hostfile.starts_with("/dev/") || !Root().read(hostfile, 0);
}

std::string find_obstacle(const Job& job, const Starter& starter) {
  if (!job.launch.trial_obstacle.empty()) return job.launch.trial_obstacle;
  if (job.has_launch_line() && any_in(job.inputs, is_a_stream)) return "the hostfile can be read only once";
  const bool has_job_id = !(environment("SLURM_JOB_ID") + environment("SLURM_JOBID")).empty();
  const bool shell_submits =
      one_of(base_name(starter.remote_shell().command.front()), {"srun", "salloc", "qrsh", "bsub", "qsub"});
  if (job.scheduler == Scheduler::slurm ? !has_job_id && !starter.uses_ssh()
                                        : job.scheduler == Scheduler::none && shell_submits)
    return would_submit_a_job;
  return starter.trial_obstacle();
}

TrialLine bare_line(const Job& job, const Starter& starter) {
  TrialLine line{"", find_obstacle(job, starter), job.listed};
  const TrialHabits habits = starter.trial_habits();
  line.variables = habits.variables;
  for (const auto& name : habits.unwanted_variables) line.variables[name] = "";
  line.variables["SSH_ASKPASS_REQUIRE"] = "never";
  // Without it, a job step would wait until the user's other steps have ended.
  if (job.scheduler == Scheduler::slurm) line.variables["SLURM_OVERLAP"] = "1";
  return line;
}

TrialLine one_rank_per_host(const Job& job, const Starter& starter) {
  TrialLine line = bare_line(job, starter);
  const std::string program =
      job.launcher.kind == job.launcher.library ? job.launcher.path : starter.habits.command;
  if (program.empty()) line.obstacle = "no launcher was found on the PATH";
  std::erase_if(line.hosts, [&](HostId host) { return job.host(host).slots == 0; });
  for (const HostId id : line.hosts) {
    Host host = job.listable_host(id);
    host.slots = 1;
    line.hostfile += starter.hostfile_line(host) + "\n";
  }
  // By its name, as the user would type it: Open MPI 4 behaves otherwise when it is given a full path.
  line.argv = {base_name(program), starter.habits.hostfile_option, hostfile_word, "-n",
               std::to_string(line.hosts.size())};
  append(line.argv, starter.trial_habits().one_rank_per_host);
  append(line.argv, {stand_in_word, "0"});
  return line;
}

void write_launch_line(const Launch& launch, const Settings& settings, TrialLine& line) {
  line.argv = {launch.launcher_word()};
  for (const Setting& setting : settings) {
    append(line.argv, setting.arguments);
    if (setting.key == "hosts") line.argv.back() = hostfile_word;
    if (!setting.arguments.empty()) continue;
    for (const auto& [name, value] : setting.variables) line.variables[name] = value;
  }
  for (const LinePart& part : launch.harmless_parts)
    if (part.key.empty() ||
        !any_in(settings, [&](const Setting& setting) { return setting.key == part.key; }))
      append(line.argv, part.words);
}

}  // namespace

std::string Cure::digest() const {
  std::string whole = hostfile;
  for (const Setting& setting : settings)
    whole += text("{} {} {}\n", setting.key, setting.key == "hosts" ? "" : shell_join(setting.arguments),
                  encode(setting.variables).dump());
  return short_digest(whole);
}

TrialLine trial_line(const Job& job, const Starter& starter) {
  if (!job.has_launch_line()) return one_rank_per_host(job, starter);
  TrialLine line = bare_line(job, starter);
  write_launch_line(job.launch, {}, line);
  return line;
}

TrialLine trial_line(const Job& job, const Starter& starter, const Cure& cure) {
  TrialLine line = bare_line(job, starter);
  line.cure = cure.digest();
  line.hosts = cure.hosts;
  line.hostfile = cure.hostfile;
  write_launch_line(job.launch, cure.settings, line);
  return line;
}

}  // namespace cc
