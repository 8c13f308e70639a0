#include "verdict/judge.hpp"

#include <set>

#include "checks/registry.hpp"

namespace cc {
namespace {

// A check that measures counts as selected only if the snapshot has its facts.
bool is_selected(const RegisteredCheck& registered, const Snapshot& snapshot, const Strings& selected) {
  const auto& [name, check] = registered;
  return has(selected, name) && (snapshot.checks.contains(name) || check.info().phase != Phase::measuring);
}

std::string why_not_run(const Snapshot& snapshot, const Strings& selected,
                        const RegisteredCheck& registered) {
  if (!is_selected(registered, snapshot, selected)) return "not selected";
  if (snapshot.checks.contains(registered.name)) return "";
  if (snapshot.job.mode == Mode::lint) return "--lint contacts no host";
  return snapshot.job.mode == Mode::image ? "not part of an image" : "not in the snapshot";
}

void upgrade_facts(Snapshot& snapshot) {
  for (const auto& [name, check] : all_checks()) {
    const auto saved = snapshot.checks.find(name);
    if (saved == snapshot.checks.end() || saved->second >= check.info().facts_version) continue;
    upgrade_facts_of(name, check, saved->second, snapshot.evidence);
    saved->second = check.info().facts_version;
  }
}

void absorb(const std::string& name, Findings& findings, bool needs_hosts, Outcome& outcome) {
  outcome.checks.push_back({name, findings.skipped, findings.incomplete, findings.coverage, needs_hosts,
                            !findings.incomplete.empty()});
  std::move(findings.list.begin(), findings.list.end(), std::back_inserter(outcome.findings));
  append(outcome.networks, findings.networks);
  append(outcome.trials, findings.trials);
  append(outcome.speeds, findings.speeds);
  append(outcome.caveats, findings.caveats);
  append(outcome.unseen, findings.unseen);
  outcome.checks.back().pairs = findings.pairs;
  if (!findings.trials.empty()) {
    const auto& failure = findings.trials.front().failure;
    outcome.checks.back().saw_failure = failure && failure->severity == Severity::error;
  }
}

// A check that fails costs its own result, not the report.
bool judge_safely(const RegisteredCheck& registered, const Cluster& cluster, Findings& findings) {
  try {
    registered.check.judge(cluster, findings);
    return true;
  } catch (const Error&) {
    throw;  // facts that cannot be decoded: the snapshot is damaged
  } catch (const std::exception& error) {
    findings = {};
    findings.incomplete = text("the check itself failed: {}", error.what());
    return false;
  }
}

void doubt_the_environment(const std::string& hidden_by, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (!finding.trial.depends_on_environment || finding.severity != Severity::error) continue;
    finding.severity = Severity::warning;
    finding.detail("but", hidden_by + " may give the ranks other settings; the real job may run");
  }
}

// Rules must never stop a launch that runs, and they cannot be sure of one that they did not read whole.
void doubt_the_line(const Launch& launch, std::vector<Finding>& findings) {
  Strings options = launch.unknown_options;
  append(options, launch.unread_options);
  if (launch.launcher_is_unknown) options.push_back(launch.launcher_word());
  for (Finding& finding : findings) {
    const bool depends_on_line =
        finding.trial.bearing > Bearing::cause || finding.trial.depends_on_environment;
    if (options.empty() || !depends_on_line || finding.severity != Severity::error) continue;
    finding.severity = Severity::warning;
    finding.detail("but", text("the rules do not follow {}; the real job may run", join(options, " and ")));
  }
}

void drop_settled_notes(const std::vector<Cause>& settled, std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    return any_in(finding.links.follows, [&](Cause cause) { return has(settled, cause); });
  });
}

// The mpi check and the trial may both have met the same hidden program.
void list_unseen(const Job& job, Outcome& outcome) {
  const Strings by_checks = std::exchange(outcome.unseen, unseen_in_launch(job, outcome));
  for (const auto& sentence : by_checks) add_once(outcome.unseen, sentence);
}

void list_what_is_not_image(Strings& names) {
  for (auto& name : names) name = before(name, ".");
  for (const auto& registered : all_checks())
    for (const Trait* trait : registered.check.traits())
      if (trait->scope != Scope::image) names.push_back(trait->name);
  sort_unique(names);
}

}  // namespace

std::string message_of(const Job& job, Finding finding) {
  spell_out_culprits(job, finding);
  return finding.message;
}

void fold_consequences(const Job& job, std::vector<Finding>& findings) {
  std::vector<bool> folded(findings.size());
  std::map<std::pair<Cause, HostId>, std::vector<std::size_t>> explainers;
  for (std::size_t index = 0; index < findings.size(); ++index)
    for (const Cause cause : findings[index].links.explains)
      for (const HostIds* hosts : {&findings[index].hosts, &findings[index].links.affected})
        for (const HostId host : *hosts) explainers[{cause, host}].push_back(index);
  // Gaps come last in the list, and go into a login's finding before that goes into its own cause.
  for (std::size_t index = findings.size(); index-- > 0;) {
    const Finding& effect = findings[index];
    std::set<std::size_t> causes;
    std::size_t explained = 0;
    for (const HostId host : effect.hosts) {
      bool found = false;
      for (const Cause cause : effect.links.follows) {
        const auto candidates = explainers.find({cause, host});
        if (candidates == explainers.end()) continue;
        for (const std::size_t other : candidates->second)
          if (other != index && !folded[other] && !std::exchange(found, true)) causes.insert(other);
      }
      explained += found ? 1 : 0;
    }
    if (explained == 0 || (explained < effect.hosts.size() && !effect.links.either_end)) continue;
    folded[index] = true;
    for (const std::size_t other : causes) {
      Finding& cause = findings[other];
      cause.severity = std::max(cause.severity, effect.severity);
      if (!effect.unchecked) cause.detail("hence", message_of(job, effect));
      if (cause.settings.empty()) cause.settings = effect.settings;
      if (cause.trial.bearing == Bearing::none) cause.trial.bearing = effect.trial.bearing;
    }
  }
  std::vector<Finding> kept;
  for (std::size_t index = 0; index < findings.size(); ++index)
    if (!folded[index]) kept.push_back(std::move(findings[index]));
  findings = std::move(kept);
}

void upgrade_facts_of(const std::string& name, const Check& check, int saved_version, Evidence& evidence) {
  for (auto& [key, results] : evidence.results)
    for (auto& [host, result] : results)
      if (before(key, ".") == name && result.ending == Ending::answered)
        result.facts = check.upgrade(before(key, "/"), result.facts, saved_version);
}

Outcome judge(Snapshot& snapshot, const Starter& starter, const Strings& selected,
              const Standards& standards) {
  upgrade_facts(snapshot);
  const Cluster cluster(snapshot, starter);
  Outcome outcome;
  outcome.launcher_title = starter.title();
  outcome.taken = snapshot.taken;
  outcome.duration_ms = snapshot.duration_ms;
  if (snapshot.job.launcher.kind == "none" && snapshot.job.launcher.path.empty() &&
      snapshot.job.mode == Mode::cluster)
    outcome.caveats.emplace_back(
        "No mpirun was found on the PATH, so MPI's installation, settings and daemons were not checked.");
  if (!snapshot.evidence.head.out_of_service.empty())
    outcome.caveats.push_back(text("Not checked: {} that Slurm has out of service.",
                                   count_of(snapshot.evidence.head.out_of_service.size(), "node")));
  Findings gaps;
  Strings with_gaps = judge_gaps(cluster, selected, standards, gaps);
  if (standards.may_lack_facts) append(with_gaps, checks_that_lack_facts(snapshot, starter));
  std::vector<const Check*> judged;
  Strings gathered_traits;
  std::vector<Cause> settled;
  std::string hidden_by = snapshot.job.launch.has_prolog     ? "the prolog"
                          : snapshot.job.launch.in_container ? "the container"
                                                             : "";
  for (const auto& registered : all_checks()) {
    const std::string& name = registered.name;
    Findings findings;
    findings.skipped = why_not_run(snapshot, selected, registered);
    if (findings.skipped.empty() && snapshot.checks.at(name) > registered.check.info().facts_version)
      findings.incomplete = "its facts were saved by a newer version, which gathers them differently";
    else if (findings.skipped.empty() && judge_safely(registered, cluster, findings))
      judged.push_back(&registered.check);
    if (has(with_gaps, name) && has(selected, name)) findings.incomplete = "some of its facts did not arrive";
    if (has(snapshot.unfinished, name) && has(selected, name))
      findings.incomplete = "the deadline passed first";
    if (snapshot.failed_plans.contains(name) && has(selected, name))
      findings.incomplete = "the check itself failed: " + snapshot.failed_plans.at(name);
    if (!findings.hidden_by.empty()) hidden_by = findings.hidden_by;
    append(settled, findings.settled);
    absorb(name, findings, registered.check.info().on_hosts, outcome);
    outcome.checks.back().is_selected = is_selected(registered, snapshot, selected);
    outcome.checks.back().lacks_facts |= !has(judged, &registered.check);
    if (outcome.checks.back().lacks_facts || snapshot.job.mode == Mode::image) continue;
    for (const Trait* trait : registered.check.traits())
      if (trait->scope != Scope::session || trait->form == Form::options)
        gathered_traits.push_back(trait->name);
  }
  list_unseen(snapshot.job, outcome);
  drop_settled_notes(settled, outcome.findings);
  snapshot.attributes = tabulate(cluster, judged);
  Findings differences;
  const Outliers outliers = compare_hosts(cluster, snapshot.attributes, standards, differences);
  find_unverified_expectations(cluster, snapshot.attributes, standards, gathered_traits, differences);
  append(outcome.findings, differences.list);
  if (standards.baseline != nullptr) {
    Findings drift;
    outcome.left_out = compare_with_baseline(cluster, snapshot.attributes, *standards.baseline, drift);
    absorb("baseline", drift, true, outcome);
  }
  if (snapshot.job.mode == Mode::image) list_what_is_not_image(outcome.left_out);
  append(outcome.findings, gaps.list);
  doubt_the_line(snapshot.job.launch, outcome.findings);
  if (!hidden_by.empty()) doubt_the_environment(hidden_by, outcome.findings);
  standards.screen(outcome.findings);
  fold_consequences(snapshot.job, outcome.findings);
  if (!outcome.trials.empty()) weigh_trial(snapshot.job, outcome.trials.front(), outcome.findings);
  outcome.host_groups = group_hosts(cluster, snapshot.attributes, standards, outliers);
  for (HostId host = 0; host < snapshot.job.host_count() && snapshot.job.mode != Mode::lint; ++host)
    if (!cluster.is_reached(host) && snapshot.evidence.login(host).reach != Reach::not_needed)
      outcome.unreached.push_back(host);
  return outcome;
}

}  // namespace cc
