#include "cli/gather.hpp"

#include <unistd.h>

#include <ctime>

#include "cli/live_view.hpp"
#include "cli/outputs.hpp"
#include "cli/run.hpp"
#include "compare/compare.hpp"
#include "job/live_launchers.hpp"
#include "job/running_job.hpp"
#include "launchers/detect.hpp"
#include "lib/base/digest.hpp"
#include "redact/hiding.hpp"
#include "trial/drive/launches.hpp"
#include "trial/experiments/investigation.hpp"

namespace cc {

extern const std::string_view embedded_probe, embedded_probe_checksum, embedded_packed_probe,
    embedded_stack_helper;

namespace {

CollectOptions collect_options(const Options& options, const Job& job, Clock::time_point began) {
  CollectOptions how;
  how.checks = selected_checks(options);
  how.setting_sources = setting_sources(job);
  how.delivery = {embedded_probe, embedded_packed_probe, std::string(embedded_probe_checksum),
                  options.probe,  !options.no_cache,     "@" + random_token().substr(8)};
  how.fanout = options.fanout;
  if (options.deadline > 0)
    how.deadline = Millis(static_cast<int>(options.deadline * 1000) -
                          std::chrono::duration_cast<Millis>(Clock::now() - began).count());
  return how;
}

// A login that has failed is a fault before the check ssh has finished. Which host is the odd one out is not
// known until all have logged in.
void show_faults_so_far(const Strings& finished, const Evidence& evidence, const Judges& judges,
                        const std::function<void(const Finding&)>& show) {
  const bool may_compare =
      !any_in(evidence.logins, [](const Login& one) { return one.reach == Reach::not_tried; });
  Strings checks = finished;
  add_once(checks, "ssh");
  for (const Finding& finding : judges.of_some(checks).findings)
    if (has(finding.links.explains, Cause::login) ||
        (has(finished, finding.check()) && (may_compare || finding.attributes.empty())))
      show(finding);
}

void ask_for_secrets(Collection& collection, Evidence& evidence, Hiding& hiding) {
  const Tasks questions = hiding.questions(evidence);
  if (questions.empty()) return;
  const auto plan = [&](const Cluster&, int round) { return round == 0 ? questions : Tasks{}; };
  collection.try_afterwards({"", plan, false, "looking for secrets in what is quoted"});
  hiding.learn_answers(evidence);
}

// Nothing for a run that neither has a launch line nor asks for a trial. An image's trials are made inside
// it.
std::optional<TrialPlan> plan_for(const Options& options, const Draft& draft) {
  if (options.hung || options.image || (!draft.job.has_launch_line() && !options.trial)) return std::nullopt;
  const Consent consent{.to_launch = !options.lint && has(selected_checks(options), "trial"),
                        .programs = options.programs};
  return plan_trial(draft.line, consent, draft.job, draft.circumstances);
}

// The words repeat the given line's env, which may name a directory relative to `first_directory`.
ReadLaunch read_corrected(Options options, const Strings& words, const std::string& first_directory) {
  options.launch = words;
  const ChangedEnvironment as_at_first({.unset = {}, .set = {}, .directory = first_directory});
  const ChangedEnvironment as_for_launcher(look_through_launcher(words).environment);
  Draft draft = build_job(options);
  const TrialPlan plan = *plan_for(options, draft);
  record_plan(plan, draft.job.launch);
  return {std::move(draft.job), plan};
}

std::string launcher_of(const Snapshot& baseline) {
  const auto paths = std::ranges::find(baseline.attributes, "mpi_path", &Column::name);
  const Column::Entry* usual =
      paths == baseline.attributes.end() ? nullptr : usual_entry(*paths, baseline.job.listed);
  return usual == nullptr ? "" : usual->value;
}

}  // namespace

Snapshot gather(const Criteria& criteria, Clock::time_point began, std::optional<Interrupted>& interruption) {
  const Options& options = criteria.options;
  const Options outputs = with_absolute_outputs(options);
  // For a line such as `env X=1 mpirun`, everything is checked with X=1, as the launcher would see it.
  const EnvironmentChange change = look_through_launcher(options.launch).environment;
  const std::string first_directory = change.directory.empty() ? "" : Root().resolve(".").value_or("");
  const ChangedEnvironment as_for_launcher(change);
  const std::time_t now = std::time(nullptr);
  std::optional<AdoptedLaunch> adopted;
  if (options.hung) adopted.emplace(choose_launcher(options), options);
  const Draft draft = adopted ? adopted->build_job() : build_job(options);
  Snapshot snapshot{.taken = now, .job = draft.job, .options = draft.options};
  snapshot.evidence.head = draft.head;
  snapshot.options.stack_helper = embedded_stack_helper;
  if (options.image && criteria.baseline)
    snapshot.options.baselines_launcher = launcher_of(*criteria.baseline);
  if (options.image && options.trial && has(selected_checks(options), "trial"))
    snapshot.options.image_trial_timeout_ms = static_cast<int>(options.login_limit().count());
  snapshot.options.site_checks = criteria.site_checks.runnable;
  snapshot.options.unrunnable_site_checks = criteria.site_checks.not_executable;
  as_bad_usage([&] {
    protect_inputs(outputs, draft);
    note_site_rules(criteria, snapshot);
  });
  const std::optional<TrialPlan> plan = plan_for(options, draft);
  if (plan) record_plan(*plan, snapshot.job.launch);
  const auto starter = make_starter(snapshot.job);
  CollectOptions how = collect_options(options, snapshot.job, began);
  Judges judges{[&] { return evaluate(snapshot, *starter, criteria); },
                [&](const Strings& checks) { return evaluate_some(checks, snapshot, *starter, criteria); },
                [](const Finding&) {},
                [&](const Strings& words) { return read_corrected(options, words, first_directory); }};
  Hiding hiding(snapshot);
  LiveView view;
  if (is_terminal(STDERR_FILENO) && !options.quiet && options.state.empty())
    how.progress = std::bind_front(&LiveView::show_activity, &view);
  // These lines stay on the screen, and would have the real names.
  const auto show = [&](Finding finding) {
    finding.message = hiding.hide(finding.message);
    if (how.progress && !options.redact) view.show_fault(finding);
  };
  if (how.progress && !options.redact)
    how.on_news = [&](const Strings& finished) {
      show_faults_so_far(finished, snapshot.evidence, judges, show);
    };
  Collection collection(snapshot, *starter, how);
  judges.on_failure = [&](const Finding& failure) {
    show(failure);
    // The experiments may use up the time, or be interrupted.
    ask_for_secrets(collection, snapshot.evidence, hiding);
  };
  try {
    if (plan && snapshot.checks.contains("trial")) try_launches(collection, snapshot, *plan, judges);
    forget_answers_to_experiments(snapshot.evidence);
    ask_for_secrets(collection, snapshot.evidence, hiding);
    collection.close();
  } catch (const Interrupted& interrupted) {
    if (snapshot.trial.inquiry.empty()) throw;
    interruption = interrupted;
    forget_answers_to_experiments(snapshot.evidence);
  }
  forget_calls_for_tasks(snapshot.evidence);
  hiding.apply_to(snapshot);
  snapshot.duration_ms = std::chrono::duration_cast<Millis>(Clock::now() - began).count();
  return snapshot;
}

}  // namespace cc
