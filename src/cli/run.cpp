#include "cli/run.hpp"

#include <unistd.h>

#include <array>
#include <ctime>

#include "cli/job_builder.hpp"
#include "cli/way_forward.hpp"
#include "clustercheck/digest.hpp"
#include "engine/collect.hpp"
#include "engine/judge.hpp"
#include "launcher/launch_line.hpp"
#include "launcher/detect.hpp"
#include "policy/policy.hpp"
#include "policy/state.hpp"
#include "report/report.hpp"

namespace cc {

extern const std::string_view embedded_probe, embedded_probe_checksum;

namespace {

Snapshot load_snapshot(const std::string& path) { return read_snapshot(read_input(path, 1U << 30U), path); }

bool is_terminal(int stream) { return isatty(stream) == 1 && environment("TERM") != "dumb"; }

CollectOptions collect_options(const Options& options, const Job& job, Clock::time_point began) {
  CollectOptions how;
  how.checks = selected_checks(options);
  how.setting_sources = setting_sources(job.launcher);
  how.delivery = {embedded_probe, std::string(embedded_probe_checksum), options.probe, !options.no_cache,
                  "@" + random_token().substr(8)};
  how.fanout = options.fanout;
  if (options.deadline > 0)
    how.deadline = Millis(static_cast<int>(options.deadline * 1000) -
                          std::chrono::duration_cast<Millis>(Clock::now() - began).count());
  if (is_terminal(STDERR_FILENO) && !options.quiet && options.state.empty())
    how.progress = [shown = false](const std::string& activity) mutable {
      if (std::exchange(shown, true) || !activity.empty()) write_all(STDERR_FILENO, "\r\033[K" + activity);
    };
  return how;
}

Snapshot reopen(const Options& options) {
  Snapshot snapshot = load_snapshot(options.from);
  Job& job = snapshot.job;
  if (options.mpi != "auto" && options.mpi != job.launcher.kind) {
    // What was seen of one launcher and its library says nothing about another.
    job.launcher = {.kind = options.mpi, .library = options.mpi, .system_parameters = job.launcher.system_parameters};
    job.trials.clear();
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
  standards.by_majority = options.reference == "majority";
  for (HostId host = 0; host < job.host_count(); ++host)
    if (job.host(host).name == options.reference && options.reference != "head") standards.reference = host;
  if (!standards.reference && !one_of(options.reference, {"head", "majority"}) && job.mode == Mode::cluster)
    throw Error("--reference {}: expected head, majority or one of the hosts", options.reference);
  return standards;
}

std::string today() {
  std::array<char, 16> date{};
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::strftime(date.data(), date.size(), "%Y-%m-%d", localtime_r(&now, &parts));
  return date.data();
}

// What a run is judged by.
struct Rules {
  const Options& options;
  const Config& config;
  std::optional<Snapshot> baseline;
};

Outcome evaluate(Snapshot& snapshot, const Starter& starter, const Rules& rules) {
  const Options& options = rules.options;
  Standards standards = standards_for(options, rules.config, snapshot.job);
  if (rules.baseline && snapshot.job.mode != Mode::lint) standards.baseline = &*rules.baseline;
  try {
    Outcome outcome = judge(snapshot, starter, selected_checks(options), standards);
    apply_policy({rules.config, options.ignore, enum_named<Threshold>(options.fail_on), today()},
                 snapshot.job, outcome);
    return outcome;
  } catch (const Error& error) {
    if (options.from.empty()) throw;
    throw Error("{}: damaged facts: {}", options.from, error.what());
  }
}

// The line as it was given, and then the corrected one, while the hosts' sessions are still open.
void try_launches(Collection& collection, Snapshot& snapshot, const Starter& starter,
                  const Rules& rules) {
  Job& job = snapshot.job;
  job.trials = {trial_line(job, starter)};
  collection.run(Phase::launching);
  const Outcome outcome = evaluate(snapshot, starter, rules);
  const auto cure =
      WayForward(job, starter, snapshot.evidence, outcome, rules.options.write_hostfile).cure();
  if (!cure || outcome.trials.empty()) return;
  job.trials.push_back(trial_line(job, starter, *cure));
  collection.run(Phase::launching);
}

Snapshot gather(const Rules& rules) {
  const Options& options = rules.options;
  const auto began = Clock::now();
  // All is looked at as the launcher would see it behind `env X=1`.
  const ChangedEnvironment as_for_launcher(look_through_launcher(options.launch).environment);
  Snapshot snapshot;
  snapshot.taken = std::time(nullptr);
  snapshot.job = build_job(options);
  const auto starter = make_starter(snapshot.job);
  const CollectOptions how = collect_options(options, snapshot.job, began);
  Collection collection(snapshot, *starter, how);
  if (snapshot.job.mode != Mode::lint && (snapshot.job.has_launch_line() || options.trial))
    try_launches(collection, snapshot, *starter, rules);
  collection.close();
  snapshot.duration_ms = std::chrono::duration_cast<Millis>(Clock::now() - began).count();
  return snapshot;
}

void publish(const Options& options, const Job& job, Outcome& outcome) {
  for (const auto& report : options.reports)
    replace_file(after(report, "="), render(enum_named<Format>(before(report, "=")), job, outcome,
                                            {false, options.verbose, false}));
  Fd lock;
  State state;
  if (!options.state.empty()) {
    lock = lock_state(options.state);
    state = load_state(options.state);
    outcome.changes = advance_state(state, job, outcome, options.settle);
  }
  const int stream = options.exec ? STDERR_FILENO : STDOUT_FILENO;
  const Style style{is_terminal(stream) && environment("NO_COLOR").empty(), options.verbose, options.quiet};
  if (!write_all(stream, render(enum_named<Format>(options.format), job, outcome, style)) && !options.exec)
    throw Error("cannot write the report: {}", errno_text());
  // After printing: a run that is killed in between repeats its news rather than losing it.
  if (lock) replace_file(options.state, encode(state).dump() + "\n");
}

int exit_status(const Options& options, const Outcome& outcome) {
  const auto stops = [&](const Finding& finding) {
    return outcome.reaches_threshold(finding) && !(options.exec && finding.unchecked);
  };
  const bool stopped = std::any_of(outcome.findings.begin(), outcome.findings.end(), stops);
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
  // Damaged inputs are refused before any host is contacted.
  Rules rules{options, config, std::nullopt};
  if (!options.baseline.empty()) rules.baseline = load_snapshot(options.baseline);
  if (!options.state.empty()) load_state(options.state);

  Snapshot snapshot = options.from.empty() ? gather(rules) : reopen(options);
  const Job& job = snapshot.job;
  const auto starter = make_starter(job);
  Outcome outcome = evaluate(snapshot, *starter, rules);

  const WayForward way(job, *starter, snapshot.evidence, outcome, options.write_hostfile);
  if (!options.write_hostfile.empty()) way.write_hostfile();
  outcome.written_hostfile = options.write_hostfile;
  offer(way.cure(), job, outcome);
  if (!options.save.empty()) {
    hide_confidential_values(snapshot.job.launch);
    replace_file(options.save, write_snapshot(snapshot));
  }
  publish(options, job, outcome);
  return exit_status(options, outcome);
}

}  // namespace cc
