#include "trial/plan/plan.hpp"

#include "launchers/line/enclosure.hpp"
#include "trial/plan/advice.hpp"
#include "trial/plan/screening.hpp"
#include "trial/plan/ssh_guard.hpp"
#include "trial/plan/steps.hpp"

namespace cc {
namespace {

using Kind = LinePart::Kind;

class Planner {
 public:
  Planner(const LaunchLine& line, const Consent& consent, const Job& job, const Circumstances& circumstances)
      : line_(line), consent_(consent), job_(job), circumstances_(circumstances) {}

  TrialPlan plan() {
    plan_.circumstances = circumstances_;
    plan_.is_verbatim = line_.standing == LauncherStanding::site_script;
    vet_launcher();
    if (plan_.is_verbatim)
      keep_line_verbatim();
    else
      screen_line();
    for (std::size_t number = 0; number < launch_.programs.size(); ++number) plan_program(number);
    if (job_.has_launch_line()) plan_words_before_launcher();
    screening_.screen_environment();
    vet_option_files();
    vet_circumstances();
    guard_ssh();
    fit_step();
    return finish();
  }

 private:
  // With a doubt, it is unclear what the launch would do. With a ban, it is only no case for a trial.
  void doubt(const std::string& reason) { doubts_.push_back(reason); }
  void ban(const std::string& reason) { bans_.push_back(reason); }

  void vet_launcher() {
    const bool is_unknown = line_.standing == LauncherStanding::unknown;
    if (is_unknown) {
      screening_.leave_unseen(
          text("{} is not a launcher that clustercheck knows, so any hosts or options "
               "that it adds were not checked.",
               launch_.launcher_word()));
      plan_.advice =
          adviser_.to_name_program({launch_.argv.begin() + launch_.launcher_at + 1, launch_.argv.end()});
    }
    if (!job_.launcher.failure.empty())
      ban("the launcher cannot run");
    else if (is_unknown)
      doubt(text("only a known launcher is run, and {} is none", launch_.launcher_word()));
    else if (circumstances_.starts_other_launcher && job_.has_launch_line() && !plan_.is_verbatim)
      doubt(text("{} is not the launcher that --mpi names", launch_.launcher_word()));
  }

  void screen_line() {
    for (auto part = line_.parts.begin(); part != line_.parts.end(); ++part) {
      if (part->option != nullptr) vet_option(*part);
      if (part->kind == Kind::unknown_option) vet_unknown_option(part);
      if (part->kind == Kind::command && part->is_outside_app_file)
        screening_.screen_wrappers_of_program(part->words);
      plan_.parts.push_back(
          {part->kind, words_for(*part), part->key, part->first, part->count, part->effect});
    }
    append(doubts_, line_.ambiguities);
    const auto is_quoted = [](const PlannedPart& part) {
      return contains_any(join(part.words, " "), {"\"", "'", "\\"});
    };
    if (!line_.app_file.empty() && any_in(plan_.parts, is_quoted))
      doubt("an option in " + line_.app_file + " is quoted");
  }

  Strings words_for(const LinePart& part) {
    switch (part.kind) {
      case Kind::option: return screening_.screen_option(part);
      case Kind::command: return {stand_in_word, std::to_string(part.program)};
      case Kind::unknown_words: return with_named_stand_in(part.words, part.program);
      default: return part.words;
    }
  }

  // No words at all unless the consent shows where the program is.
  Strings with_named_stand_in(Strings words, std::size_t program) const {
    const auto command_at = find_named_program(words, consent_.programs);
    if (!command_at) return {};
    for (std::size_t at = *command_at; at < words.size(); ++at)
      if (at == command_at || has(consent_.programs, words[at]))
        words[at] = named_stand_in_word + std::to_string(program);
    return words;
  }

  void vet_option(const LinePart& part) {
    if (part.option->meaning == Meaning::no_trial)
      doubt(text("a trial cannot be made with {}{}", part.name.size() == 1 ? "-" : "--", part.name));
    if (part.option->meaning == Meaning::container) ban("the stand-in is not inside the container's image");
  }

  void vet_unknown_option(std::vector<LinePart>::const_iterator option) {
    const auto end = std::find_if(option, line_.parts.end(), [&](const LinePart& part) {
      return part.kind == Kind::colon || part.is_outside_app_file != option->is_outside_app_file;
    });
    const LinePart& last = *std::prev(end);
    const bool ends_in_program = last.kind == Kind::command || last.kind == Kind::unknown_words;
    if (ends_in_program && find_named_program(last.words, consent_.programs)) return;
    const std::string name = option->written_name();
    if (option->hides_program)
      doubt(text("after the unknown option {}, it is not certain which word is the program", name));
    if (!is_harmless_unknown_option(*option, launch_, starter_kind(job_.launcher.kind).grammar))
      doubt(text("the unknown option {} may have side effects", name));
    if (doubts_.empty() || !plan_.advice.empty()) return;
    Strings rest;
    for (auto part = option; part != end; ++part) append(rest, part->words);
    plan_.advice = adviser_.to_name_program(rest);
  }

  // Each word is a part of its own, so that a cure can replace the options that it knows.
  void keep_line_verbatim() {
    Strings words(launch_.argv.begin(), launch_.argv.begin() + launch_.launcher_at + 1);
    const std::size_t first = words.size();
    std::size_t program = 0;
    for (const Strings& part : words_by_program(launch_)) {
      if (program > 0) words.emplace_back(":");
      append(words, with_named_stand_in(part, program++));
    }
    Strings keys(launch_.argv.size());
    for (const OptionSpan& span : launch_.spans) std::fill_n(keys.begin() + span.first, span.count, span.key);
    for (std::size_t at = first; at < words.size(); ++at)
      plan_.parts.push_back({.kind = Kind::unknown_words, .words = {words[at]}, .key = keys[at]});
    plan_.starts_by_consent = true;
    Screening of_guessed_options;
    for (const LinePart& part : line_.parts)
      if (part.kind == Kind::option) of_guessed_options.screen_option(part);
    plan_.file_parameters = of_guessed_options.file_parameters();
  }

  // The stand-in takes the place of the program's wrappers too, unless they are part of its enclosure.
  void plan_program(std::size_t number) {
    const Program& program = launch_.programs[number];
    const Enclosure& enclosure = line_.enclosures[number];
    const auto call = read_container_call(look_through_wrappers(program.command).command);
    const bool is_allowed = enclosure.by_consent ? has_consent() : call && call->objection.empty();
    plan_.enclosures.push_back(is_allowed ? enclosure : program.enclosure);
    if (!enclosure.by_consent) screening_.screen_wrappers_of_program(program.command);
    if (is_allowed) screening_.screen_wrappers_of_program(enclosure.command);
    plan_.advice_by_program.push_back(call && !is_allowed ? adviser_.on_container(*call)
                                                          : adviser_.on_program(program, consent_.programs));
  }

  void plan_words_before_launcher() {
    const Invocation known = look_through_launcher(launch_.argv);
    const KeptWrappers kept = screening_.screen_wrappers_of_launcher(known, has_consent());
    const auto first_unknown = launch_.argv.end() - std::ssize(known.command);
    const auto launcher = launch_.argv.begin() + launch_.launcher_at;
    plan_.launcher = kept.words;
    plan_.launcher.insert(plan_.launcher.end(), first_unknown, launcher + 1);
    plan_.starts_by_consent |= kept.need_consent || first_unknown != launcher;
    if (plan_.starts_by_consent && !has_consent())
      doubt("only --program allows what stands before the launcher");
  }

  bool has_consent() const { return !consent_.programs.empty(); }

  // A trial cannot keep the launcher from reading these files.
  void vet_option_files() {
    for (const OptionFile& file : line_.option_files)
      if (!file.words || !are_harmless_options(*file.words))
        doubt(text("the launcher reads {}, which may run a command or write a file", file.path));
  }

  // The words are read as a launch line of their own. They are harmless if a trial would leave none out.
  bool are_harmless_options(Strings words) const {
    const Strings program{harmless_program};
    words.insert(words.begin(), "mpirun");
    append(words, program);
    const auto refuse = [](const std::string& path) -> std::string { throw Error("it names {}", path); };
    LaunchLine line;
    try {
      line = parse_launch_line(words, job_.launcher, context_on_this_host(refuse));
    } catch (const Error&) {
      return false;
    }
    const Launch& launch = line.launch;
    const bool steers_logins = any_in(launch.settings, [](const auto& setting) {
      return contains_any(setting.first, {"LAUNCHER", "BOOTSTRAP"});
    });
    if (launch.programs.size() != 1 || launch.programs[0].command != program || steers_logins ||
        !launch.unknown_options.empty() || !launch.outputs.empty())
      return false;
    Planner inner(line, consent_, job_, circumstances_);
    inner.screen_line();
    return inner.doubts_.empty() && inner.bans_.empty() && inner.screening_.unseen().empty();
  }

  void vet_circumstances() {
    if (circumstances_.leaves_out_hosts) ban("-x leaves out hosts that the launch would use");
    if (circumstances_.has_hostfile_on_stream) ban("the hostfile can be read only once");
    for (const Scheduler& scheduler : all_schedulers())
      if (scheduler.steps != nullptr && !scheduler.steps->obstacle().empty())
        ban(scheduler.steps->obstacle());
    const std::string shell = starter_->remote_shell().command.front();
    if (const TaskShell* own = scheduler_of(job_).task_shell;
        own != nullptr && shell.ends_with("/" + own->command))
      ban(text("the launcher is given {} by its path, and stopping a trial's task would end the job",
               own->command));
    if (would_submit()) ban(would_submit_a_job);
    if (const std::string reason = starter_->trial_obstacle(); !reason.empty()) ban(reason);
    if (!job_.has_launch_line()) name_launcher();
    if (!consent_.to_launch) ban("no trial was asked for");
  }

  bool would_submit() const {
    const Scheduler& own = scheduler_of(job_);
    if (job_.is_in_allocation())
      return own.steps != nullptr && own.own_job().empty() && !starter_->uses_ssh();
    const std::string shell = base_name(starter_->remote_shell().command.front());
    return any_in(all_schedulers(), [&](const Scheduler& scheduler) {
      return shell == scheduler.remote_shell || has(scheduler.submit_commands, shell);
    });
  }

  // By its name, as the user would type it: Open MPI 4 behaves otherwise when it is given a full path.
  void name_launcher() {
    const Launcher& launcher = job_.launcher;
    const std::string program =
        launcher.kind == launcher.library ? launcher.path.plain() : starter_->habits.command;
    if (program.empty() || launcher.kind == "none") ban("no known launcher was found on the PATH");
    plan_.launcher = {base_name(program)};
  }

  // This asks ssh, and so is left out where nothing will be launched.
  void guard_ssh() {
    if (!doubts_.empty() || !bans_.empty()) return;
    if (const std::optional<SshGuard> guard = guard_against_ssh_masters(job_, *starter_))
      plan_.ssh_guard = *guard;
    else
      doubt("its remote shell could become an ssh master, which another job might come to share");
  }

  void fit_step() {
    if (!doubts_.empty() || !bans_.empty()) return;
    plan_.step = plan_step(job_, *starter_, circumstances_.hosts_to_choose_from);
    if (plan_.step.is_flattened)
      screening_.leave_unseen(
          "Starting daemons from node to node was not tried, since each would need a task.");
    if (plan_.step.may_hide_wait)
      screening_.leave_unseen(text(
          "Whether the launch would wait for the step that this shell runs in was not tried, since this {} "
          "counts the probes' step too.",
          scheduler_of(job_).title));
  }

  TrialPlan finish() {
    if (!doubts_.empty())
      plan_.obstacle = {.reason = doubts_.front(), .is_doubt = true};
    else if (!bans_.empty())
      plan_.obstacle = {.reason = bans_.front()};
    append(plan_.file_parameters, screening_.file_parameters());
    plan_.unseen = screening_.unseen();
    plan_.withholds_code = screening_.withholds_code();
    plan_.withholds_arguments = screening_.withholds_arguments();
    plan_.failed_wrappers = screening_.failed_wrappers();
    return std::move(plan_);
  }

  const LaunchLine& line_;
  const Launch& launch_ = line_.launch;
  const Consent& consent_;
  const Job& job_;
  const Circumstances& circumstances_;
  std::unique_ptr<Starter> starter_ = make_starter(job_);
  Screening screening_;
  Adviser adviser_;
  Strings doubts_, bans_;  // the first is the one that is reported
  TrialPlan plan_;
};

}  // namespace

TrialPlan plan_trial(const LaunchLine& line, const Consent& consent, const Job& job,
                     const Circumstances& circumstances) {
  return Planner(line, consent, job, circumstances).plan();
}

void record_plan(const TrialPlan& plan, Launch& launch) {
  append(launch.unseen, plan.unseen);
  launch.withholds_code = plan.withholds_code;
  launch.withholds_arguments = plan.withholds_arguments;
  launch.failed_wrappers = plan.failed_wrappers;
  launch.advice = plan.advice;
  for (std::size_t number = 0; number < launch.programs.size(); ++number) {
    launch.programs[number].enclosure = plan.enclosures[number];
    launch.programs[number].advice = plan.advice_by_program[number];
  }
}

}  // namespace cc
