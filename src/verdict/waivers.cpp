// Which findings a waiver covers, and which waivers have had their day.
#include "verdict/passes.hpp"

namespace cc {
namespace {

using Coverage = std::function<bool(const std::string& host)>;

bool has_expired(const Waiver& waiver, const Policy& policy) {
  return !waiver.expires.empty() && waiver.expires < policy.today;
}

bool names_finding(const Waiver& waiver, const Finding& finding) {
  if (!waiver.subject.empty() && finding.subject != waiver.subject) return false;
  if (waiver.code.empty() || waiver.code == finding.code || waiver.code == finding.check()) return true;
  // A waiver for all hosts says that they may differ, and not that they may break a rule.
  return !waiver.hosts.empty() && has(finding.other_codes, waiver.code);
}

// Why a finding is waived.
struct Excuse {
  std::string reason;
  bool spreads;

  void apply_to(Finding& finding) const {
    finding.waiver = reason;
    finding.waiver_spreads = spreads;
  }
};

// Waives the finding for the covered hosts. If others remain, the waived part goes to `split_off`.
void waive_for(const Coverage& covers, const Excuse& excuse, const Job& job, Finding& finding,
               std::vector<Finding>& split_off) {
  const auto keep = [&](Finding& part, bool covered) {
    std::erase_if(part.hosts, [&](HostId host) { return covers(job.host(host).name) != covered; });
    std::erase_if(part.absent_hosts, [&](const std::string& name) { return covers(name) != covered; });
  };
  Finding waived = finding;
  keep(waived, true);
  const Strings names = culprit_names(job, waived);
  if (names.empty() || !finding.waiver.empty()) return;
  // Where either of two ends may be at fault, the one that is known to be faulty is.
  if (names.size() == finding.hosts.size() + finding.absent_hosts.size() ||
      (finding.links.either_end && finding.hosts.size() == 2)) {
    excuse.apply_to(finding);
    return;
  }
  excuse.apply_to(waived);
  split_off.push_back(std::move(waived));
  keep(finding, false);
  finding.detail("waived", text("for {}: {}", fold_briefly(names), excuse.reason));
}

void apply_waiver(const Waiver& waiver, const Job& job, std::vector<Finding>& findings) {
  const Coverage covers = [&](const std::string& name) { return waiver.hosts.matches(name); };
  // A waiver of one code for all hosts says only that they may differ.
  const Excuse excuse{waiver.reason, !waiver.hosts.empty() || !contains(waiver.code, ".")};
  std::vector<Finding> split_off;
  for (Finding& finding : findings) {
    if (!names_finding(waiver, finding)) continue;
    if (waiver.hosts.empty() && finding.waiver.empty()) excuse.apply_to(finding);
    if (!waiver.hosts.empty()) waive_for(covers, excuse, job, finding, split_off);
  }
  append(findings, split_off);
}

// One wrong value can differ from the peers, from the baseline and from a rule at once.
void spread_to_same_cause(const Job& job, std::vector<Finding>& findings) {
  std::vector<Finding> waived;
  std::copy_if(findings.begin(), findings.end(), std::back_inserter(waived),
               [](const Finding& one) { return one.waiver_spreads && !one.attributes.empty(); });
  for (const Finding& cause : waived) {
    const Strings names = job.names_of(cause.hosts);
    const std::set<std::string> hosts(names.begin(), names.end());
    std::vector<Finding> split_off;
    for (Finding& finding : findings)
      if (has(finding.attributes, cause.attributes.front()))
        waive_for([&](const std::string& name) { return hosts.contains(name); }, {cause.waiver, true}, job,
                  finding, split_off);
    append(findings, split_off);
  }
}

// A waiver is only unused if this run could have produced its finding.
bool could_have_applied(const Waiver& waiver, const Job& job, const Outcome& outcome) {
  for (const auto& check : outcome.checks)
    if (check.name == before(waiver.code, ".") && !check.skipped.empty()) return false;
  const auto covered = [&](HostId host) {
    return waiver.hosts.empty() || waiver.hosts.matches(job.host(host).name);
  };
  return job.mode == Mode::cluster && any_in(job.listed, covered) && !any_in(outcome.unreached, covered);
}

bool matches_any(const Waiver& waiver, const Job& job, const std::vector<Finding>& findings) {
  const auto is_covered = [&](const std::string& name) { return waiver.hosts.matches(name); };
  return any_in(findings, [&](const Finding& finding) {
    return names_finding(waiver, finding) &&
           (waiver.hosts.empty() || any_in(culprit_names(job, finding), is_covered));
  });
}

}  // namespace

void apply_waivers(Case& verdict) {
  for (const Waiver& waiver : verdict.policy.config.waivers)
    if (!has_expired(waiver, verdict.policy)) apply_waiver(waiver, verdict.job, verdict.outcome.findings);
  spread_to_same_cause(verdict.job, verdict.outcome.findings);
}

void review_waivers(Case& verdict) {
  const Policy& policy = verdict.policy;
  Outcome& outcome = verdict.outcome;
  Findings reports;
  for (const Waiver& waiver : policy.config.waivers) {
    const std::string name = text("{}:{}: the waiver of {}", policy.config.path, waiver.line,
                                  waiver.code.empty() ? "whole hosts" : waiver.code);
    if (has_expired(waiver, policy))
      reports.add("policy.expired-waiver", Severity::warning, {},
                  text("{} expired on {}", name, waiver.expires));
    else if (!matches_any(waiver, verdict.job, outcome.findings) &&
             could_have_applied(waiver, verdict.job, outcome))
      reports.add("policy.unused-waiver", Severity::note, {}, name + " matches no finding");
    else
      continue;
    Finding& report = reports.list.back().detail("reason", waiver.reason);
    report.subject = text("{} {}", waiver.code, waiver.reason);
    report.fix = "remove it, or renew it if it is still needed";
  }
  append(outcome.findings, reports.list);
}

}  // namespace cc
