#include "policy/policy.hpp"

#include <set>

#include "clustercheck/host_range.hpp"

namespace cc {
namespace {

bool has_expired(const Waiver& waiver, const Policy& policy) {
  return !waiver.expires.empty() && waiver.expires < policy.today;
}

bool is_ignored(const Finding& finding, const Policy& policy) {
  return has(policy.ignored, finding.code) || has(policy.ignored, finding.check());
}

void override_severities(const Config& config, std::vector<Finding>& findings) {
  for (auto& finding : findings)
    if (const auto changed = config.severities.find(finding.code); changed != config.severities.end())
      finding.severity = changed->second;
}

// Returns whether the waiver applied. A finding that it covers only in part is split in two.
bool waive(const Waiver& waiver, const Job& job, std::vector<Finding>& findings) {
  const auto covers = [&](const std::string& name) {
    return waiver.hosts.empty() || waiver.hosts.matches(name);
  };
  const auto keep = [&](Finding& finding, bool covered) {
    std::erase_if(finding.hosts, [&](HostId host) { return covers(job.host(host).name) != covered; });
    std::erase_if(finding.absent_hosts, [&](const std::string& name) { return covers(name) != covered; });
  };
  bool used = false;
  std::vector<Finding> split_off;
  for (auto& finding : findings) {
    if (finding.code != waiver.code || (!waiver.subject.empty() && finding.subject != waiver.subject))
      continue;
    Finding waived = finding;
    keep(waived, true);
    const Strings names = culprit_names(job, waived);
    if (names.empty() && !waiver.hosts.empty()) continue;
    used = true;
    if (!finding.waiver.empty()) continue;
    waived.waiver = waiver.reason;
    if (names.size() == finding.hosts.size() + finding.absent_hosts.size()) {
      finding = waived;
      continue;
    }
    keep(finding, false);
    finding.detail("waived", text("for {}: {}", fold_briefly(names), waiver.reason));
    split_off.push_back(waived);
  }
  append(findings, split_off);
  return used;
}

// A waiver is only unused if this run could have produced its finding.
bool could_have_applied(const Waiver& waiver, const Job& job, const Outcome& outcome) {
  for (const auto& check : outcome.checks)
    if (check.name == before(waiver.code, ".") && !check.skipped.empty()) return false;
  const auto covered = [&](HostId host) {
    return waiver.hosts.empty() || waiver.hosts.matches(job.host(host).name);
  };
  return job.mode == Mode::cluster && std::any_of(job.listed.begin(), job.listed.end(), covered) &&
         std::none_of(outcome.unreached.begin(), outcome.unreached.end(), covered);
}

void apply_waivers(const Policy& policy, const Job& job, Outcome& outcome) {
  Findings reports;
  for (const auto& waiver : policy.config.waivers) {
    const std::string place = text("{}:{}", policy.config.path, waiver.line);
    if (has_expired(waiver, policy))
      reports.add("policy.expired-waiver", Severity::warning, {},
                  text("{}: the waiver of {} expired on {}", place, waiver.code, waiver.expires));
    else if (!waive(waiver, job, outcome.findings) && could_have_applied(waiver, job, outcome))
      reports.add("policy.unused-waiver", Severity::note, {},
                  text("{}: the waiver of {} matches no finding", place, waiver.code));
    else
      continue;
    Finding& report = reports.list.back().detail("reason", waiver.reason);
    report.subject = text("{} {}", waiver.code, waiver.reason);
    report.fix = "remove it, or renew it if it is still needed";
    if (const auto changed = policy.config.severities.find(report.code);
        changed != policy.config.severities.end())
      report.severity = changed->second;
  }
  append(outcome.findings, reports.list);
}

void set_statuses(const Job& job, Outcome& outcome) {
  // A host whose absence is waived is known to be out, and does not make the run incomplete.
  std::set<HostId> unexcused(outcome.unreached.begin(), outcome.unreached.end());
  for (const auto& finding : outcome.findings) {
    if (!finding.waiver.empty() && (finding.check() == "probe" || has(finding.links.explains, Cause::login)))
      for (const HostId host : finding.hosts) unexcused.erase(host);
    const auto named = [&](const CheckOutcome& check) { return check.name == finding.check(); };
    if (std::none_of(outcome.checks.begin(), outcome.checks.end(), named))
      outcome.checks.push_back({finding.check()});
  }
  const auto rank = [](Status status) {
    return status == Status::fail ? 3 : status == Status::incomplete ? 2 : status == Status::warn ? 1 : 0;
  };
  const auto raise = [&](Status& status, Status to) { status = rank(to) > rank(status) ? to : status; };
  for (auto& check : outcome.checks) {
    check.status = check.skipped.empty() ? Status::pass : Status::skipped;
    if (check.incomplete.empty() && check.skipped.empty() && check.needs_hosts && !unexcused.empty()) {
      check.incomplete = text("{} of {} not checked", unexcused.size(),
                              count_of(std::max(job.listed.size(), unexcused.size()), "host"));
      check.lacks_only_hosts = true;
    }
    if (!check.incomplete.empty()) raise(check.status, Status::incomplete);
    for (const auto& finding : outcome.findings)
      if (finding.check() == check.name && finding.waiver.empty() && finding.severity != Severity::note)
        raise(check.status, finding.severity == Severity::error ? Status::fail
                            : finding.unchecked                 ? Status::incomplete
                                                                : Status::warn);
    check.reason = check.status == Status::skipped ? check.skipped : check.incomplete;
    raise(outcome.verdict, check.status);
    if (check.saw_failure && outcome.count(Severity::error) > 0) check.status = Status::fail;
  }
  if (!unexcused.empty()) raise(outcome.verdict, Status::incomplete);
  if (std::all_of(outcome.checks.begin(), outcome.checks.end(),
                  [](const auto& check) { return check.status == Status::skipped; }))
    outcome.verdict = Status::incomplete;
}

void find_cures(const Job& job, Outcome& outcome) {
  std::set<HostId> unfit(outcome.unreached.begin(), outcome.unreached.end());
  for (const auto& finding : outcome.findings) {
    if (!finding.waiver.empty() || finding.severity == Severity::note) continue;
    for (const auto& setting : finding.settings)
      if (std::none_of(outcome.suggested.begin(), outcome.suggested.end(),
                       [&](const Setting& one) { return one.key == setting.key; }))
        outcome.suggested.push_back(setting);
    if (finding.spared.all || (finding.severity != Severity::error && !outcome.reaches_threshold(finding)))
      continue;
    std::set<HostId> culprits(finding.hosts.begin(), finding.hosts.end());
    for (const HostId host : finding.spared.hosts) culprits.erase(host);
    // Where a setting cures what all hosts have, dropping them all would be no use.
    const auto fit = std::count_if(job.listed.begin(), job.listed.end(), [&](HostId host) {
      return !culprits.contains(host) && !unfit.contains(host);
    });
    if (fit > 1 || finding.settings.empty()) unfit.merge(culprits);
  }
  for (const HostId host : job.listed)
    if (unfit.contains(host)) outcome.unfit.push_back(host);
}

}  // namespace

void screen_findings(const Policy& policy, const Job& job, std::vector<Finding>& findings) {
  override_severities(policy.config, findings);
  for (const auto& waiver : policy.config.waivers)
    if (!has_expired(waiver, policy)) waive(waiver, job, findings);
  for (Finding& finding : findings) {
    const bool is_lowered =
        policy.config.severities.contains(finding.code) && finding.severity != Severity::error;
    if (finding.waiver.empty() && !is_lowered && !is_ignored(finding, policy)) continue;
    // That nothing is known of a host without a login is no second fault.
    std::erase_if(finding.links.explains, [](Cause cause) { return cause != Cause::login; });
    finding.links.follows.clear();
    finding.trial.bearing = Bearing::none;
  }
}

void apply_policy(const Policy& policy, const Job& job, Outcome& outcome) {
  outcome.threshold = policy.threshold;
  outcome.ignored = policy.ignored;
  override_severities(policy.config, outcome.findings);
  apply_waivers(policy, job, outcome);
  std::erase_if(outcome.findings, [&](const Finding& finding) { return is_ignored(finding, policy); });
  std::stable_sort(outcome.findings.begin(), outcome.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
  for (Finding& finding : outcome.findings) spell_out_culprits(job, finding);
  for (TrialResult& trial : outcome.trials)
    if (trial.failure) spell_out_culprits(job, *trial.failure);
  set_statuses(job, outcome);
  find_cures(job, outcome);
}

}  // namespace cc
