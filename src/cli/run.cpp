#include "cli/run.hpp"

#include <unistd.h>

#include <ctime>

#include "cli/accept.hpp"
#include "cli/launches.hpp"
#include "cli/live_view.hpp"
#include "cli/outputs.hpp"
#include "cli/redacted_run.hpp"
#include "collect/trial_stage.hpp"
#include "compare/accept.hpp"
#include "experiments/investigation.hpp"
#include "launchers/detect.hpp"
#include "lib/base/digest.hpp"
#include "report/report.hpp"
#include "report/state.hpp"
#include "verdict/judge.hpp"

namespace cc {

extern const std::string_view embedded_probe, embedded_probe_checksum, embedded_packed_probe;

namespace {

Snapshot load_snapshot(const std::string& path) { return read_snapshot(read_input(path, 1U << 30U), path); }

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

// Takes hosts out of a saved run, as if it had never contacted them.
void leave_out(const Strings& names, Snapshot& snapshot) {
  Job& job = snapshot.job;
  append(job.excluded, names);
  const std::set<std::string> unwanted(names.begin(), names.end());
  const auto is_unwanted = [&](HostId host) { return unwanted.contains(job.host(host).name); };
  std::erase_if(snapshot.evidence.head.out_of_service,
                [&](const SlurmNode& node) { return unwanted.contains(node.hostname); });
  if (std::erase_if(job.listed, is_unwanted) == 0) return;
  if (job.listed.empty()) throw Error("no hosts are left to check");
  for (HostId host = 1; host < job.host_count(); ++host)
    if (is_unwanted(host)) snapshot.evidence.logins[host].reach = Reach::not_needed;
  snapshot.evidence.forget_trials();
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
    snapshot.evidence.forget_trials();
    job.launch.foreign_options.clear();
    snapshot.evidence.results.erase(library_operation.name);
  }
  return snapshot;
}

Standards standards_for(const Options& options, const Config& config, const Job& job) {
  Standards standards;
  standards.expected = config.expected;
  for (const auto& rule : config.classes) {
    NodeClass& node_class = standards.classes.emplace_back(NodeClass{rule.name, {}, rule.expected});
    for (HostId host = 0; host < job.host_count(); ++host)
      if (rule.hosts.matches(job.host(host).name)) node_class.hosts.push_back(host);
  }
  standards.is_subset = options.subset || options.accept;
  standards.max_down = options.max_down;
  standards.by_majority = options.reference == "majority";
  for (HostId host = 0; host < job.host_count(); ++host)
    if (job.host(host).name == options.reference && options.reference != "head") standards.reference = host;
  if (!standards.reference && !one_of(options.reference, {"head", "majority"}) && job.mode == Mode::cluster)
    throw Error("--reference {}: expected head, majority or one of the hosts", options.reference);
  return standards;
}

// What the checks must know of the configuration to plan their tasks.
void note_site_rules(const Standards& standards, Snapshot& snapshot) {
  Job& job = snapshot.job;
  const auto classes = standards.classes_by_host(job.hosts.size());
  for (HostId host = 0; host < job.host_count(); ++host)
    if (classes[host] != nullptr) job.hosts[host].node_class = classes[host]->name;
  std::vector<Variables> rules{standards.expected};
  for (const NodeClass& node_class : standards.classes) rules.push_back(node_class.expected);
  for (const Variables& rule : rules)
    for (const auto& [name, value] : rule)
      if (const std::string key = after(name, "."); key.starts_with("/"))
        add_once(snapshot.options.expected_mounts, key);
}

std::string today() {
  std::array<char, 16> date{};
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::strftime(date.data(), date.size(), "%Y-%m-%d", localtime_r(&now, &parts));
  return date.data();
}

// What a run is judged by.
struct Criteria {
  const Options& options;
  const Config& config;
  std::optional<Snapshot> baseline = {};
  SiteChecks site_checks = {};
  bool is_as_saved =
      false;  // the snapshot is a file, judged for its own hosts and launcher, so it should be whole
};

// Damaged inputs are refused before any host is contacted.
Criteria load_criteria(const Options& options, const Config& config) {
  Criteria criteria{options, config};
  if (!options.baseline.empty()) criteria.baseline = load_snapshot(options.baseline);
  if (options.accept && options.from.empty())
    require_acceptable(*criteria.baseline, options.image   ? Mode::image
                                           : options.local ? Mode::local
                                                           : Mode::cluster);
  if (!options.checks_dir.empty() && options.from.empty())
    criteria.site_checks = load_site_checks(options.checks_dir);
  if (!options.state.empty()) load_state(options.state);
  return criteria;
}

Outcome evaluate(Snapshot& snapshot, const Starter& starter, const Criteria& criteria) {
  const Options& options = criteria.options;
  Standards standards = standards_for(options, criteria.config, snapshot.job);
  if (criteria.baseline && snapshot.job.mode != Mode::lint) standards.baseline = &*criteria.baseline;
  const Policy policy{criteria.config, options.ignore, enum_named<Threshold>(options.fail_on), today(),
                      options.write_hostfile};
  standards.is_as_saved = criteria.is_as_saved;
  try {
    return judge(snapshot, starter, selected_checks(options), standards, policy);
  } catch (const Error& error) {
    if (options.from.empty()) throw;
    throw Error("{}: damaged facts: {}", options.from, error.what());
  }
}

// A look at the run so far. Whatever needs all the facts, such as a baseline, is left out.
Outcome evaluate_some(const Strings& checks, Snapshot& snapshot, const Starter& starter,
                      const Criteria& criteria) {
  const Options& options = criteria.options;
  Outcome outcome = judge(snapshot, starter, checks, standards_for(options, criteria.config, snapshot.job),
                          {.config = criteria.config, .ignored = options.ignore, .today = today()});
  std::erase_if(outcome.findings, [&](const Finding& finding) { return !has(checks, finding.check()); });
  return outcome;
}

// A login that has failed is a fault before the check ssh has finished. Which host is the odd one out is not
// known until all have logged in.
void show_faults_so_far(const Strings& finished, const Evidence& evidence, const Judges& judges,
                        LiveView& view) {
  const bool may_compare =
      !any_in(evidence.logins, [](const Login& one) { return one.reach == Reach::not_tried; });
  Strings checks = finished;
  add_once(checks, "ssh");
  for (const Finding& finding : judges.of_some(checks).findings)
    if (has(finding.links.explains, Cause::login) ||
        (has(finished, finding.check()) && (may_compare || finding.attributes.empty())))
      view.show_fault(finding);
}

std::string launcher_of(const Snapshot& baseline) {
  const auto paths = std::ranges::find(baseline.attributes, "mpi_path", &Column::name);
  const Column::Entry* usual =
      paths == baseline.attributes.end() ? nullptr : usual_entry(*paths, baseline.job.listed);
  return usual == nullptr ? "" : usual->value;
}

// A signal that comes once experiments have begun leaves something to report, and goes into `interruption`.
Snapshot gather(const Criteria& criteria, Clock::time_point began, std::optional<Interrupted>& interruption) {
  const Options& options = criteria.options;
  // For a line such as `env X=1 mpirun`, everything is checked with X=1, as the launcher would see it.
  const ChangedEnvironment as_for_launcher(look_through_launcher(options.launch).environment);
  const std::time_t now = std::time(nullptr);
  const Draft draft = build_job(options);
  Snapshot snapshot{.taken = now, .job = draft.job, .options = draft.options};
  snapshot.evidence.head = draft.head;
  if (options.image && criteria.baseline)
    snapshot.options.baselines_launcher = launcher_of(*criteria.baseline);
  snapshot.options.site_checks = criteria.site_checks.runnable;
  snapshot.options.unrunnable_site_checks = criteria.site_checks.not_executable;
  as_bad_usage([&] {
    protect_inputs(options, draft);
    note_site_rules(standards_for(options, criteria.config, snapshot.job), snapshot);
  });
  const auto starter = make_starter(snapshot.job);
  CollectOptions how = collect_options(options, snapshot.job, began);
  Judges judges{[&] { return evaluate(snapshot, *starter, criteria); },
                [&](const Strings& checks) { return evaluate_some(checks, snapshot, *starter, criteria); },
                [](const Finding&) {}};
  LiveView view;
  if (is_terminal(STDERR_FILENO) && !options.quiet && options.state.empty())
    how.progress = std::bind_front(&LiveView::show_activity, &view);
  // These lines stay on the screen, and would have the real names.
  if (how.progress && !options.redact) {
    how.on_news = [&](const Strings& finished) {
      show_faults_so_far(finished, snapshot.evidence, judges, view);
    };
    judges.on_failure = std::bind_front(&LiveView::show_fault, &view);
  }
  Collection collection(snapshot, *starter, how);
  try {
    if (TrialStage::is_selected(snapshot) && (snapshot.job.has_launch_line() || options.trial))
      try_launches(collection, snapshot, *starter, judges);
    collection.close();
  } catch (const Interrupted& interrupted) {
    if (snapshot.evidence.inquiry.empty()) throw;
    interruption = interrupted;
  }
  forget_answers_to_experiments(snapshot.evidence);
  snapshot.duration_ms = std::chrono::duration_cast<Millis>(Clock::now() - began).count();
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
  for (TrialLine& line : run.snapshot.evidence.trials) {
    if (!outcome.cure || !real_outcome.cure || line.cure != real_outcome.cure->digest()) continue;
    line.cure = outcome.cure->digest();
    outcome = evaluate(run.snapshot, *starter, criteria);
  }
  if (essence_of_findings(outcome) != essence_of_findings(real_outcome))
    outcome.caveats.emplace_back(
        "Redaction has changed the findings, which depend on the real names. The exit status is that of the "
        "real ones.");
  return publish(run.options, {run.snapshot, outcome, criteria.baseline}, began);
}

// The run is then judged against the new baseline, so what was accepted is no fault. Returns whether the
// baseline was written.
bool accept(Snapshot& snapshot, const Starter& starter, Criteria& criteria, Outcome& outcome) {
  try {
    Accepted accepted = accept_into_file(criteria.options.baseline, snapshot);
    criteria.baseline = std::move(accepted.baseline);
    outcome = evaluate(snapshot, starter, criteria);
    outcome.accepted = accepted.account;
    return true;
  } catch (const Error& error) {
    complain(error.what());
    return false;
  }
}

int exit_status(const Options& options, const Outcome& outcome) {
  const bool stopped = any_in(outcome.findings, [&](const Finding& finding) {
    return outcome.reaches_threshold(finding) && !(options.exec && finding.unchecked);
  });
  const bool incomplete = outcome.verdict == Status::incomplete;
  if (options.exec && stopped)
    write_all(STDERR_FILENO, "clustercheck: the job was not launched\n");
  else if (options.exec && incomplete)
    write_all(STDERR_FILENO, "clustercheck: the check was incomplete; launching anyway\n");
  if (options.exec) return stopped ? exit_launch_stopped : 0;
  if (options.format == "nagios") return nagios_status(outcome);
  return stopped || (incomplete && outcome.threshold != Threshold::never) ? exit_findings : 0;
}

}  // namespace

int check_and_report(const Options& options, const Config& config) {
  const auto began = std::chrono::steady_clock::now();
  Criteria criteria = as_bad_usage([&] { return load_criteria(options, config); });
  std::optional<Interrupted> interruption;
  Snapshot snapshot =
      options.from.empty() ? gather(criteria, began, interruption) : reopen(options, criteria.is_as_saved);
  const auto starter = make_starter(snapshot.job);
  Outcome outcome = evaluate(snapshot, *starter, criteria);

  const bool is_accepted =
      !options.accept || (!interruption && accept(snapshot, *starter, criteria, outcome));
  const bool is_all_written = options.redact
                                  ? publish_redacted(criteria, snapshot, outcome, began)
                                  : publish(options, {snapshot, outcome, criteria.baseline}, began);
  if (interruption) throw Interrupted{interruption->signal};
  // A status from the findings takes precedence over an output that failed.
  const int status = exit_status(options, outcome);
  if (status != 0 || (is_all_written && is_accepted) || options.exec) return status;
  return options.format == "nagios" ? exit_nagios_unknown : exit_usage;
}

}  // namespace cc
