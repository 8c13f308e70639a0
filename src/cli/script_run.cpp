#include "cli/script_run.hpp"

#include <ctime>

#include "cli/gather.hpp"
#include "cli/outputs.hpp"
#include "cli/run.hpp"
#include "collect/collect.hpp"
#include "report/report.hpp"
#include "script/launches.hpp"

namespace cc {
namespace {

// Those of the job that this process runs in.
Resources allocated_resources() {
  Resources resources;
  for (const Allocation allocation = read_allocation(); const Host& host : allocation.hosts.hosts())
    resources.tasks += host.slots.value_or(1);
  return resources;
}

class ScriptRun {
 public:
  ScriptRun(const Criteria& criteria, Clock::time_point began) : criteria_(criteria), began_(began) {}

  ScriptRecord run() {
    const Submissions* submitter = submitter_of(options_.launch);
    if (submitter == nullptr) return rehearse_command();
    const Invocation invocation = look_through_launcher(options_.launch);
    const ChangedEnvironment as_for_submission(invocation.environment);
    if (!Root().which(invocation.command.front(), search_path()))
      throw LaunchWouldFail("{} is not on the PATH of this machine", invocation.command.front());
    const Submission submission = submitter->examine(invocation.command, time_left(options_.login_limit()));
    record_.name = submission.name;
    record_.is_submission = true;
    findings_ = submission.findings;
    const bool can_start = script::judge_interpreter(submission, options_.login_limit(), findings_);
    if (options_.rehearse && can_start) {
      if (!submission.left_out.empty()) findings_.unseen.push_back(submission.left_out);
      script::Guesses guesses;
      rehearsal::Stage stage = script::stage_for(submission, guesses);
      return rehearse(std::move(stage), guesses, submission.resources, submission.content);
    }
    findings_.unseen.push_back(options_.rehearse
                                   ? "The script's commands were not rehearsed, since it cannot start."
                                   : "The script's commands were not checked. Add --rehearse to run them "
                                     "where they can change nothing.");
    if (!options_.needs.empty() || !options_.writes.empty())
      findings_.unseen.emplace_back("What --needs and --writes name was not checked, since no launch was.");
    return script::record_of(record_, findings_, {}, submission.content);
  }

 private:
  Millis time_left(Millis most) const {
    if (options_.deadline == 0) return most;
    const auto deadline = began_ + Millis(static_cast<std::int64_t>(options_.deadline * 1000));
    return std::clamp(Millis(millis_until(deadline)), 100ms, most);
  }

  ScriptRecord rehearse_command() {
    const Strings& words = options_.launch;
    if (!Root().which(words.front(), search_path()))
      throw LaunchWouldFail("{} {}", words.front(),
                            Root().exists(words.front())
                                ? "cannot be executed; write its interpreter before it"
                                : "does not exist, and is not on the PATH");
    record_.name = shell_join(words);
    return rehearse(script::stage_for(words), {}, allocated_resources(), "");
  }

  ScriptRecord rehearse(rehearsal::Stage stage, const script::Guesses& guesses, const Resources& resources,
                        const std::string& content) {
    stage.limit = time_left(stage.limit);
    const rehearsal::Rehearsal done(stage);
    const rehearsal::Transcript& transcript = done.transcript;
    if (!transcript.obstacle.empty()) {
      findings_.incomplete = "nothing was rehearsed, since " + transcript.obstacle;
      findings_.unseen.emplace_back("The script's commands were not checked.");
      return script::record_of(record_, findings_, transcript, content);
    }
    protect_what_is_read(transcript);
    record_.was_rehearsed = true;
    script::Review review(transcript, guesses, findings_);
    script::judge_failures(review);
    const auto launches = script::judge_launches(review, record_.is_submission ? &resources : nullptr,
                                                 std::bind_front(&ScriptRun::check_launch, this));
    script::judge_use_of_resources(review, resources, launches, options_.login_limit());
    review.finish();
    list_steps(transcript, launches);
    return script::record_of(record_, findings_, transcript, content);
  }

  void protect_what_is_read(const rehearsal::Transcript& transcript) const {
    Draft draft;
    draft.inputs = transcript.inputs;
    for (const rehearsal::SeenLaunch& launch : transcript.launches)
      for (const rehearsal::NamedFile& file : launch.files)
        if (file.standing == rehearsal::Standing::real) draft.inputs.push_back(file.path);
    for (const rehearsal::SkippedCommand& command : transcript.skipped) draft.inputs.push_back(command.path);
    sort_unique(draft.inputs);
    as_bad_usage([&] { protect_inputs(outputs_, draft); });
  }

  void list_steps(const rehearsal::Transcript& transcript,
                  const std::vector<script::DistinctLaunch>& launches) {
    for (const auto& [seen, count, checked, account] : launches) {
      Launch line = checked && checked->launch.argv.size() == seen->words.size() ? checked->launch : Launch{};
      line.argv = seen->words;
      hide_confidential_values(line);
      record_.launches.push_back(
          {shell_join(line.argv), seen->directory, seen->place.file, seen->place.line, count, account});
      if (checked) append<std::string>(record_.hosts, checked->hosts);
    }
    Strings skipped;
    for (const rehearsal::SkippedCommand& command : transcript.skipped) {
      record_.skipped.push_back({command.name, "", command.place.file, command.place.line, 1, ""});
      add_once(skipped, command.name);
    }
    if (!skipped.empty())
      findings_.unseen.push_back(
          text("The rehearsal skipped {}, and so what depends on that.", shorten(join(skipped, ", "), 200)));
    else if (!transcript.departures.first_other.empty())
      findings_.unseen.push_back(text("In the rehearsal {}, so what depends on that was not checked.",
                                      transcript.departures.first_other));
    if (!options_.checks_dir.empty())
      findings_.unseen.emplace_back("The site checks are not run for a rehearsal.");
    if (record_.is_submission && !launches.empty())
      findings_.unseen.emplace_back(
          "The nodes are not known yet. To check them when the job starts, put this before the launcher: "
          "clustercheck --exec --");
  }

  script::Checked check_launch(const Strings& words, bool is_here_only) const {
    Options options = options_;
    options.launch = words;
    options.rehearse = options.exec = false;
    options.only = without(options.only, [](const std::string& check) { return check == script_check; });
    // So that no other host is contacted, and no step is started.
    options.is_here_only = is_here_only;
    if (is_here_only) {
      options.only = {"mpi", "paths"};
      options.transport = "ssh";
    }
    // Site checks would get the script's search paths.
    options.checks_dir.clear();
    const Criteria criteria{options, criteria_.config};
    std::optional<Interrupted> interruption;
    Snapshot snapshot = gather(criteria, began_, interruption);
    if (interruption) throw Interrupted{interruption->signal};
    const auto starter = make_starter(snapshot.job);
    Outcome outcome = evaluate(snapshot, *starter, criteria);
    const Job& job = snapshot.job;
    std::erase_if(outcome.findings, [](const Finding& finding) { return finding.code.ends_with("-waiver"); });
    for (Finding& finding : outcome.findings) {
      finding.absent_hosts = is_here_only ? Strings{} : culprit_names(job, finding);
      if (!finding.seen_from.empty())
        finding.detail("seen from", fold_briefly(job.names_of(finding.seen_from)));
    }
    Strings hosts;
    for (const Host& host : job.hosts) hosts.push_back(host.name);
    return {.launch = job.launch,
            .scheduler_of_launcher = starter->habits.own_scheduler,
            .refuses_extra_ranks = starter->grade(Hazard::ranks_over_slots) == Severity::error,
            .findings = outcome.findings,
            .unseen = outcome.unseen,
            .hosts = hosts,
            .incomplete = outcome.verdict == Status::incomplete ? reasons_for_gaps(outcome).front() : "",
            .account = is_here_only ? text("checked on this machine, for {}", outcome.launcher_title)
                                    : launch_account(job, outcome),
            .corrected_line = outcome.corrected_line};
  }

  const Criteria& criteria_;
  const Options& options_ = criteria_.options;
  const Options outputs_ = with_absolute_outputs(options_);
  Clock::time_point began_;
  ScriptRecord record_;
  Findings findings_;
};

}  // namespace

const Submissions* submitter_of(const Strings& words) {
  const Strings command = look_through_launcher(words).command;
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.submissions != nullptr && !command.empty() &&
        base_name(command.front()) == scheduler.submissions->command)
      return scheduler.submissions;
  return nullptr;
}

bool is_about_script(const Options& options) {
  return options.rehearse || submitter_of(options.launch) != nullptr;
}

Snapshot gather_for_script(const Criteria& criteria, Clock::time_point began) {
  Draft draft;
  draft.job.launch.argv = criteria.options.launch;
  as_bad_usage([&] { protect_inputs(criteria.options, draft); });
  Snapshot snapshot{.taken = std::time(nullptr), .job = {}};
  Job& job = snapshot.job;
  job.mode = Mode::lint;
  job.head_hostname = describe_this_machine().hostname;
  job.user = environment("USER");
  job.hosts = {{job.head_hostname, {}, {}, "", 0, 0}};
  job.listed = {head_id};
  snapshot.checks[script_check] = CheckInfo().facts_version;
  snapshot.evidence.logins.resize(1);
  snapshot.evidence.head.script = ScriptRun(criteria, began).run();
  snapshot.duration_ms = std::chrono::duration_cast<Millis>(Clock::now() - began).count();
  return snapshot;
}

}  // namespace cc
