// The rounds of one attempt: prepare, brief, launch, watch until it is decided, conclude, sweep.
#include "trial/drive/rounds.hpp"

#include "checks/trial/core_guard.hpp"
#include "checks/trial/overview.hpp"
#include "lib/base/digest.hpp"
#include "trial/drive/lending.hpp"
#include "trial/drive/precautions.hpp"

namespace cc::trial {
namespace {

// Others can read the mark in a process list, so it must not give the run's token away.
std::string mark_of(const std::string& token) {
  return short_digest("trial " + token) + short_digest(token + " mark");
}

// Nine digits. Hydra loops for ever when it prints some numbers of ten.
std::string number_of(const std::string& mark) {
  constexpr std::uint64_t lowest = 100'000'000, count = 900'000'000;
  return std::to_string(lowest + std::stoull(mark.substr(0, 12), nullptr, 16) % count);
}

Instructions instructions_for(const Cluster& cluster) {
  const Launch& launch = cluster.job.launch;
  const TrialHabits habits = cluster.starter.trial_habits();
  const bool in_working_directory = cluster.starter.habits.searches_working_directory;
  Instructions instructions{
      {}, in_working_directory, habits.libraries, habits.size_variable, habits.task_variable};
  for (const Program& program : launch.programs) {
    instructions.commands.push_back(launch.sends_program ? Strings{} : program.command);
    instructions.tasks.push_back(program.tasks);
  }
  if (launch.programs.empty()) instructions.commands.emplace_back();
  instructions.awaits_go = habits.init_may_lack_barrier;
  return instructions;
}

Tasks plan_preparation(const Cluster& cluster, const TrialPlan& plan, const std::string& mark,
                       HostIds hosts) {
  const Strings option = cluster.starter.trial_habits().mark_option;
  PrepareArguments arguments{
      mark, instructions_for(cluster), option.empty() ? "" : text("{} {} ", option.front(), number_of(mark)),
      cluster.starter.temporary_directory(cluster.job.head_settings), vetting_for(cluster, plan)};
  const bool has_head = std::erase(hosts, head_id) > 0;
  Tasks tasks{task(prepare, hosts, arguments)};
  arguments.vetting.is_head = true;
  if (has_head) tasks.push_back(task(prepare, {head_id}, arguments));
  return tasks;
}

Task plan_briefing(const Overview& overview, const TrialPlan& plan, const Attempt& attempt) {
  const Job& job = overview.cluster.job;
  Briefing briefing{attempt, {}, {}, overview.line.commands};
  for (const Program& program : job.launch.programs) {
    // The trial neither copies a program to the nodes, nor puts a task's number in the place of %t.
    const bool goes_by_task = !program.tasks.empty() && contains(join(program.enclosure.opening, " "), "%");
    const Enclosure enclosure = job.launch.sends_program || goes_by_task ? Enclosure{} : program.enclosure;
    // The runtime's words can only be read with a command after them.
    Strings opening = enclosure.opening;
    opening.emplace_back(stand_in_file);
    opening = with_runtime_change(opening, overview.line.runtime_change);
    opening.pop_back();
    briefing.entrances.push_back({opening, enclosure.command, enclosure.by_consent,
                                  job.launch.directory_of(program), overview.cluster.options.named_programs});
  }
  for (const StarterKind& kind : all_starters())
    if (plan.is_verbatim) add_once(briefing.size_variables, kind.make(job)->trial_habits().size_variable);
  return task(brief, overview.hosts, briefing, overview.line.name);
}

// A launch line names one path for all hosts. Where their folders differ, a shell picks the host's own.
Strings stand_in_words(const Overview& overview) {
  Strings paths;
  for (const HostId host : overview.hosts)
    add_once(paths, overview.cluster.facts(prepare, host)->folder + "/" + stand_in_file);
  if (paths.size() == 1) return {paths.front(), rank_option, overview.line.name};
  return {"/bin/sh", "-c",
          text("for f in {}; do [ -O \"$f\" ] && [ -O \"${{f%/*}}\" ] && exec \"$f\" {} {} $0; done; "
               "echo {}: {} >&2; exit 1",
               shell_join(paths), rank_option, overview.line.name, stand_in_file, no_stand_in_mark)};
}

// The words for one word of the trial's line.
Strings spell_out(const std::string& word, const Overview& overview) {
  if (word == stand_in_word) return stand_in_words(overview);
  if (!word.starts_with(named_stand_in_word)) return {word};
  const std::string program = after(word, named_stand_in_word);
  Strings words = stand_in_words(overview);
  if (base_name(words.front()) == stand_in_file)
    return {script_for(
        text("{}/{}{}.{}", dir_name(words.front()), named_stand_in_prefix, overview.line.name, program))};
  words.push_back(program);
  return words;
}

Task plan_launch(const Overview& overview, const TrialPlan& plan, const Attempt& attempt) {
  LaunchArguments arguments{
      attempt, {}, overview.line.variables, overview.cluster.job.launch.directory, overview.line.hostfile};
  arguments.by_consent = plan.starts_by_consent;
  arguments.named_programs = overview.cluster.options.named_programs;
  for (const auto& word : overview.line.argv) append(arguments.argv, spell_out(word, overview));
  std::ranges::replace(arguments.argv, std::string(mark_number_word), number_of(attempt.mark));
  arguments.variables[mark_variable] = attempt.mark;
  for (const auto& name : overview.cluster.starter.trial_habits().mark_variables)
    arguments.variables[name] = attempt.mark;
  take_precautions(overview.cluster, overview.line, arguments);
  divert_tasks(overview, arguments);
  const bool needs_agent = overview.line.patches_daemons ||
                           core_guard_of(overview.cluster, overview.line) == CoreGuard::launch_agent;
  if (const Strings stand_in = stand_in_words(overview);
      needs_agent && base_name(stand_in.front()) == stand_in_file)
    arguments.variables[overview.cluster.starter.trial_habits().agent_variable] =
        join({stand_in.front(), daemon_option, attempt.name, overview.cluster.starter.daemon().name}, " ");
  Task launch = task(start_launcher, {head_id}, arguments, overview.line.name);
  launch.timed = true;
  return launch;
}

// Hosts that still wait for their ranks set the pace, and answer as soon as their ranks are at rest.
Tasks plan_watch(const Overview& overview, const Attempt& attempt) {
  if (Tasks lending = plan_lending(overview, attempt); !lending.empty()) return lending;
  const bool holds_ranks = overview.holds_ranks();
  HostIds busy;
  HostIds others;
  for (const HostId host : overview.hosts) {
    const bool waits = overview.has_ranks(host) ? !overview.progress.at(host)->is_at_rest(holds_ranks)
                                                : std::ranges::binary_search(overview.expected, host);
    (waits ? busy : others).push_back(host);
  }
  WatchArguments arguments{.attempt = attempt, .holds_ranks = holds_ranks};
  arguments.all_is_quiet = !overview.progress.empty() && all_in(overview.progress, [](const auto& entry) {
    return entry.second->quiet_ms > 0;
  });
  // The first look is short, since a launcher that refuses the line does so at once.
  constexpr int short_wait_ms = 150, longest_wait_ms = 1500;
  const int hosts = static_cast<int>(overview.hosts.size());
  const int usual_wait_ms = overview.expects_trouble() ? short_wait_ms + 15 * hosts : 400 + 50 * hosts;
  const int wait_ms = overview.progress.empty() ? short_wait_ms : std::min(usual_wait_ms, longest_wait_ms);
  arguments.wait_ms = busy.empty() ? short_wait_ms : 0;
  Tasks tasks{task(watch, others, arguments, overview.line.name)};
  arguments.wait_ms = wait_ms;
  arguments.until_settled = true;
  tasks.push_back(task(watch, busy, arguments, overview.line.name));
  for (Task& look : tasks) look.timed = true;
  append(tasks, plan_look_for_calls(overview, attempt));
  if (overview.may_be_queued())
    tasks.push_back(
        task(read_queue, {head_id}, {overview.cluster.job.scheduler, attempt.mark}, overview.line.name));
  return tasks;
}

// A launcher that has ended may have done so after the hosts' last answers.
Task plan_last_look(const Overview& overview, const Attempt& attempt) {
  return task(watch, overview.hosts, {.attempt = attempt, .holds_ranks = overview.holds_ranks()},
              overview.line.name + last_look);
}

Tasks plan_sweep(const Overview& overview, const Attempt& attempt) {
  Tasks tasks{task(sweep, overview.hosts, attempt, overview.line.name)};
  if (overview.line.cure.empty() && !overview.line.is_experiment &&
      overview.cluster.job.launch.has_enclosure())
    tasks.push_back(task(sightings_operation, overview.hosts, attempt));
  return tasks;
}

Task plan_conclusion(const Overview& overview, const Attempt& attempt, bool passed) {
  // MPI_Finalize sometimes hangs in a healthy job, so it is not awaited for long.
  // An enclosure gets the longest wait, in which to tidy up.
  constexpr int longest_wait_ms = 2000;
  const int wait_ms = overview.cluster.job.launch.has_enclosure()
                          ? longest_wait_ms
                          : std::min(500 + 20 * static_cast<int>(overview.hosts.size()), longest_wait_ms);
  const bool is_hurried =
      !passed && overview.expects_trouble() && !overview.cluster.job.launch.has_enclosure();
  return task(conclude, overview.hosts, {attempt, passed, passed ? wait_ms : 0, is_hurried},
              overview.line.name);
}

// Stopping and sweeping end the processes of all attempts, so each waits until no attempt is at an earlier
// part.
enum class Part { working, stopping, sweeping, over };
struct Step {
  Part part;
  Tasks tasks = {};
};

Step next_step_of(const Cluster& cluster, const TrialPlan& plan, const TrialLine& line) {
  const Overview overview(cluster, line);
  const Attempt attempt = attempt_named(cluster, line.name);
  const auto was_asked = [&](auto operation) {
    return cluster.evidence.result(result_key(operation.name, line.name), head_id) != nullptr;
  };
  if (!overview.obstacle().reason.empty() || was_asked(sweep) || !cluster.is_reached(head_id))
    return {Part::over};
  HostIds unprepared = without(
      overview.hosts, [&](HostId host) { return cluster.evidence.result(prepare.name, host) != nullptr; });
  if (!unprepared.empty()) return {Part::working, plan_preparation(cluster, plan, attempt.mark, unprepared)};
  if ((cluster.job.launch.has_enclosure() || !line.commands.empty()) && !was_asked(brief))
    return {Part::working, {plan_briefing(overview, plan, attempt)}};
  if (!was_asked(start_launcher)) return {Part::working, {plan_launch(overview, plan, attempt)}};
  if (was_asked(conclude)) return {Part::sweeping, plan_sweep(overview, attempt)};
  const Course course = overview.course();
  if (course == Course::running) return {Part::working, plan_watch(overview, attempt)};
  if (course == Course::failed && !line.is_experiment && !overview.has_had_last_look())
    return {Part::working, {plan_last_look(overview, attempt)}};
  if (course == Course::stalled && !line.is_experiment && !overview.waits_on_known_fault() &&
      !was_asked(read_waits))
    return {Part::working, {task(read_waits, overview.hosts, attempt, line.name)}};
  const bool passed = course == Course::passed;
  return {passed ? Part::working : Part::stopping, {plan_conclusion(overview, attempt, passed)}};
}

}  // namespace

Attempt attempt_named(const Cluster& cluster, const std::string& name) {
  return {mark_of(cluster.options.token), name};
}

Vetting vetting_for(const Cluster& cluster, const TrialPlan& plan) {
  const Job& job = cluster.job;
  const TrialHabits habits = cluster.starter.trial_habits();
  Vetting vetting{habits.login_variables, std::nullopt};
  if (!habits.reads_parameter_files) return vetting;
  Strings folders{job.launcher.system_parameters, dir_name(job.launcher.home) + "/etc",
                  cluster.starter.daemon().prefix + "/etc"};
  std::erase(folders, "");
  Strings program_folders{job.launcher.home};
  if (!job.launcher.daemon.empty()) program_folders.push_back(dir_name(job.launcher.daemon));
  if (!job.launcher.path.empty()) program_folders.push_back(dir_name(job.launcher.path));
  if (!job.launch.prefix.empty()) program_folders.push_back(job.launch.prefix + "/bin");
  std::erase(program_folders, "");
  vetting.parameter_files =
      ParameterSources{folders, plan.file_parameters, job.launch.directory, program_folders};
  return vetting;
}

Tasks next_round_of(const Cluster& cluster, const TrialPlan& plan, const std::vector<TrialLine>& lines) {
  Step earliest{Part::over};
  for (const TrialLine& line : lines) {
    Step step = next_step_of(cluster, plan, line);
    if (step.part == earliest.part) append(earliest.tasks, step.tasks);
    if (step.part < earliest.part) earliest = std::move(step);
  }
  return earliest.tasks;
}

}  // namespace cc::trial
