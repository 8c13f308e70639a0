#include "cli/run.hpp"

#include <unistd.h>

#include "cli/accept.hpp"
#include "cli/gather.hpp"
#include "cli/outputs.hpp"
#include "cli/redacted_run.hpp"
#include "cli/relay.hpp"
#include "cli/script_run.hpp"
#include "report/report.hpp"

namespace cc {
namespace {

// Takes hosts out of a saved run, as if it had never contacted them.
void leave_out(const Strings& names, Snapshot& snapshot) {
  Job& job = snapshot.job;
  append(job.excluded, names);
  const std::set<std::string> unwanted(names.begin(), names.end());
  const auto is_unwanted = [&](HostId host) { return unwanted.contains(job.host(host).name); };
  std::erase_if(snapshot.evidence.head.out_of_service,
                [&](const Node& node) { return unwanted.contains(node.hostname); });
  if (std::erase_if(job.listed, is_unwanted) == 0) return;
  if (job.listed.empty()) throw Error("no hosts are left to check");
  for (HostId host = 1; host < job.host_count(); ++host)
    if (is_unwanted(host)) snapshot.evidence.logins[host].reach = Reach::not_needed;
  snapshot.trial = {};
}

// Loads the snapshot of --from. `is_as_saved` becomes false under -x or another --mpi, since such a run would
// have asked for other facts.
Snapshot reopen(const Options& options, bool& is_as_saved) {
  Snapshot snapshot = load_snapshot(options.from);
  is_as_saved = options.excluded.empty();
  leave_out(expand_host_lists(options.excluded), snapshot);
  Job& job = snapshot.job;
  if (options.mpi != "auto") snapshot.options.wanted_mpi = options.mpi;
  if (options.mpi != "auto" && options.mpi != job.launcher.kind) {
    // What was seen of one launcher and its library says nothing about another.
    job.launcher = {
        .kind = options.mpi, .library = options.mpi, .system_parameters = job.launcher.system_parameters};
    is_as_saved = false;
    snapshot.trial = {};
    job.launch.foreign_options.clear();
    snapshot.evidence.results.erase(library_operation.name);
  }
  return snapshot;
}

auto essence_of_findings(const Outcome& outcome) {
  std::multiset<std::tuple<std::string, Severity, HostIds>> essence;
  for (const Finding& finding : outcome.findings)
    essence.emplace(finding.code, finding.severity, finding.hosts);
  return std::pair{outcome.verdict, essence};
}

// The reports come from judging the redacted snapshot, so they cannot hold a name that it does not.
bool publish_redacted(const Criteria& real_criteria, const Snapshot& real, const Outcome& real_outcome,
                      Clock::time_point began) {
  RedactedRun run = redact_run(real_criteria.options, real_criteria.config, real, real_criteria.baseline);
  const Criteria criteria{run.options, run.config, std::move(run.baseline), {}, real_criteria.is_as_saved};
  const auto starter = make_starter(run.snapshot.job);
  Outcome outcome = evaluate(run.snapshot, *starter, criteria);
  // The trial of a cure is known by the cure's digest, which the new names have changed.
  for (TrialLine& line : run.snapshot.trial.lines) {
    if (!outcome.cure || !real_outcome.cure || line.cure != real_outcome.cure->digest()) continue;
    line.cure = outcome.cure->digest();
    outcome = evaluate(run.snapshot, *starter, criteria);
  }
  if (run.texts_left_out > 0)
    outcome.caveats.push_back(
        text("Redaction has left out {} that might hold a secret. LEFT-OUT marks each place.",
             count_of(run.texts_left_out, "quoted text")));
  if (essence_of_findings(outcome) != essence_of_findings(real_outcome))
    outcome.caveats.emplace_back(
        "Redaction has changed the findings, which depend on the real names. The exit status is that of the "
        "real ones.");
  return publish(run.options, {run.snapshot, outcome, criteria.baseline}, began);
}

bool publish_as_asked(const Criteria& criteria, Snapshot& snapshot, Outcome& outcome,
                      Clock::time_point began) {
  return criteria.options.redact ? publish_redacted(criteria, snapshot, outcome, began)
                                 : publish(criteria.options, {snapshot, outcome, criteria.baseline}, began);
}

// The run is then judged against the new baseline, so what was accepted is no fault. Returns whether all
// was written to the baseline.
bool accept(Snapshot& snapshot, const Starter& starter, Criteria& criteria, Outcome& outcome) {
  try {
    Accepted accepted = accept_into_file(criteria.options.baseline, snapshot, outcome);
    criteria.baseline = std::move(accepted.baseline);
    outcome = evaluate(snapshot, starter, criteria);
    outcome.accepted = accepted.account;
    return accepted.is_whole;
  } catch (const Error& error) {
    complain(error.what());
    return false;
  }
}

// A job that would run is held back only where the user or the site has asked for that.
bool holds_back_job(const Options& options, const Outcome& outcome, const Finding& finding) {
  return outcome.reaches_threshold(finding) && !finding.unchecked &&
         (options.has_fail_on || !finding.lets_job_run);
}

int status_before_launch(const Options& options, const Outcome& outcome) {
  const bool is_held_back =
      any_in(outcome.findings, std::bind_front(holds_back_job, options, std::cref(outcome)));
  if (is_held_back && outcome.script && outcome.script->is_submission)
    write_all(STDERR_FILENO, "clustercheck: the job was not submitted\n");
  else if (is_held_back)
    write_all(STDERR_FILENO, "clustercheck: the job was not launched\n");
  else if (outcome.verdict == Status::incomplete)
    write_all(STDERR_FILENO, "clustercheck: the check was incomplete; launching anyway\n");
  else if (outcome.count(Severity::error) > 0 && outcome.threshold != Threshold::never)
    write_all(STDERR_FILENO, "clustercheck: these findings do not stop the job; launching it\n");
  return is_held_back ? exit_launch_stopped : 0;
}

int exit_status(const Options& options, const Outcome& outcome) {
  if (options.exec) return status_before_launch(options, outcome);
  if (options.format == "nagios") return nagios_status(outcome);
  const bool has_findings =
      any_in(outcome.findings, [&](const Finding& finding) { return outcome.reaches_threshold(finding); });
  // A job that is seen to advance is not stuck, whichever hosts could not be checked.
  const bool is_answered = outcome.running_job && outcome.running_job->state == JobState::advancing;
  const bool is_incomplete = outcome.verdict == Status::incomplete && outcome.threshold != Threshold::never;
  return has_findings || (is_incomplete && !is_answered) ? exit_findings : 0;
}

}  // namespace

void judge_and_publish(Snapshot& snapshot, const Criteria& criteria, Clock::time_point began) {
  Outcome outcome = evaluate(snapshot, *make_starter(snapshot.job), criteria);
  publish_as_asked(criteria, snapshot, outcome, began);
}

int check_and_report(const Options& options, const Config& config) {
  const auto began = std::chrono::steady_clock::now();
  Criteria criteria = as_bad_usage([&] { return load_criteria(options, config); });
  std::optional<Interrupted> interruption;
  Snapshot snapshot = !options.from.empty()      ? reopen(options, criteria.is_as_saved)
                      : is_about_script(options) ? gather_for_script(criteria, began)
                      : !options.job.empty()     ? gather_for_batch_job(criteria, began)
                                                 : gather(criteria, began, interruption);
  const auto starter = make_starter(snapshot.job);
  Outcome outcome = evaluate(snapshot, *starter, criteria);

  const bool is_accepted =
      !options.accept || (!interruption && accept(snapshot, *starter, criteria, outcome));
  const bool is_all_written = publish_as_asked(criteria, snapshot, outcome, began);
  if (interruption) throw Interrupted{interruption->signal};
  // A status from the findings takes precedence over an output that failed.
  const int status = exit_status(options, outcome);
  if (status != 0 || (is_all_written && is_accepted) || options.exec) return status;
  return options.format == "nagios" ? exit_nagios_unknown : exit_usage;
}

}  // namespace cc
