#include "starters/slurm/starter.hpp"

namespace cc::starters::slurm {

Srun::Srun(const Job& job)
    : Starter(job, {.command = "srun",
                    .hostfile_option = "--nodefile",
                    .contacts_idle_hosts = false,
                    .calls_back = false,
                    .own_scheduler = "slurm"}),
      of_library_(
          starter_kind(job.launcher.library == job.launcher.kind ? "none" : job.launcher.library).make(job)) {
}

Severity Srun::grade(Hazard hazard) const {
  switch (hazard) {
    case Hazard::ranks_over_slots: return job_.launch.oversubscribe ? Severity::note : Severity::error;
    case Hazard::no_interpreter_line: return Severity::error;
    case Hazard::tmp_unusable: return of_library_->grade(hazard);
    case Hazard::listed_twice:
    case Hazard::same_hostname: return Severity::warning;
    default: return Severity::note;
  }
}

Settings Srun::remedy(Remedy remedy) const {
  if (remedy == Remedy::unbind) return {{"bind-to", {"--cpu-bind=none"}}};
  if (remedy != Remedy::oversubscribe) return {};
  return {{"oversubscribe", {"--overcommit"}}};
}

// A step may use every CPU of the job, whatever the job's own task count.
int Srun::slots(const Host& host, const Machine* machine) const {
  if (!job_.has_launch_line()) return host.slots.value_or(1);
  const int cpus = host.cpus == 0 && machine != nullptr ? machine->threads : host.cpus;
  return std::max(cpus, host.slots.value_or(1));
}

// Without -n, a step has as many tasks as the job, or with -N alone one for each node.
std::optional<int> Srun::task_count(const Program& program) const {
  if (program.ranks || (job_.launch.programs.size() > 1 && program.tasks.empty())) return program.ranks;
  if (const auto of_job = to_integer(setting({"SLURM_NTASKS", "SLURM_NPROCS"}));
      of_job > 0 && of_job <= most_ranks)
    return static_cast<int>(*of_job);
  return std::nullopt;
}

Placement Srun::place(const std::vector<int>& slots) const {
  std::vector<Program> programs = job_.launch.programs;
  const bool has_table = !programs.empty() && !programs.front().tasks.empty();
  if (has_table) programs.resize(1);
  for (Program& program : programs) program.ranks = task_count(program);
  std::vector<int> capacity = slots;
  if (!any_in(programs, [](const Program& program) { return program.ranks.has_value(); }))
    for (const HostId host : job_.listed) capacity[host] = job_.host(host).slots.value_or(1);
  const Placement placement = fill(capacity, programs);
  return has_table ? share_out_tasks(placement.front()) : placement;
}

// Tasks are numbered host by host.
Placement Srun::share_out_tasks(const std::vector<int>& tasks_by_host) const {
  Strings table;
  for (const Program& program : job_.launch.programs) table.push_back(program.tasks);
  Placement placement(table.size(), std::vector<int>(tasks_by_host.size()));
  int task = 0;
  for (const HostId host : job_.listed)
    for (int count = 0; count < tasks_by_host[host]; ++count)
      if (const auto program = program_of_task(table, task++)) ++placement[*program][host];
  return placement;
}

// The probe's own step gets all variables, so those that the launch would not get must be emptied.
Variables Srun::program_environment() const {
  Variables variables = Starter::program_environment();
  for (const auto& [name, value] : job_.head_settings.environment)
    if (name != "PATH") variables.emplace(name, "");
  return variables;
}

Settings Srun::set_for_ranks(const std::string& name, const std::string& value) const {
  if (job_.launch.keeps_environment_back || contains(value, ",")) return {};
  return {
      {.key = "export", .arguments = {text("--export=ALL,{}={}", name, value)}, .keeps_assignments = true}};
}

Settings Srun::pass_variable(const std::string& /*name*/) const {
  if (!job_.launch.keeps_environment_back) return {};
  return {{.key = "export", .arguments = {"--export=ALL"}, .keeps_assignments = true}};
}

// srun brings no library, so a program that shows no MPI library is taken to use no MPI.
TrialHabits Srun::trial_habits() const {
  return {.size_variable = "SLURM_STEP_NUM_TASKS",
          .libraries = job_.has_launch_line() ? Strings{} : of_library_->trial_habits().libraries,
          .mark_variables = {},
          .one_rank_per_host = {"--ntasks-per-node=1", text("--nodes={}", job_.listed.size())},
          .task_variable = "SLURM_PROCID",
          .hosts_option = "--nodelist",
          .reads_parameter_files = of_library_->trial_habits().reads_parameter_files,
          .init_may_lack_barrier = true,
          .host_count_option = "--nodes"};
}

Settings Srun::ways_around() const {
  return {remedy(Remedy::unbind).front(), set_variable("PMIX_MCA_gds", "hash")};
}

}  // namespace cc::starters::slurm
