// One status for each check, and one for the run.
#include "verdict/passes.hpp"

namespace cc {
namespace {

void worsen(Status& status, Status to) {
  const auto rank = [](Status one) {
    return one == Status::fail ? 3 : one == Status::incomplete ? 2 : one == Status::warn ? 1 : 0;
  };
  if (rank(to) > rank(status)) status = to;
}

// A host whose absence is waived is known to be out, and does not make the run incomplete.
std::size_t count_unexcused_absences(const Outcome& outcome) {
  std::set<HostId> unexcused(outcome.unreached.begin(), outcome.unreached.end());
  for (const Finding& finding : outcome.findings)
    if (!finding.waiver.empty() && (finding.check() == "probe" || has(finding.links.explains, Cause::login)))
      for (const HostId host : finding.hosts) unexcused.erase(host);
  return unexcused.size();
}

Status status_on_reached_hosts(const CheckOutcome& check, const Outcome& outcome) {
  // A trial that failed has failed, even where another check's finding stands for that.
  const auto& failure = outcome.trials.empty() ? std::nullopt : outcome.trials.front().failure;
  if (failure && failure->check() == check.name && failure->severity == Severity::error &&
      outcome.count(Severity::error) > 0)
    return Status::fail;
  Status status = !check.incomplete.empty() ? Status::incomplete
                  : check.skipped.empty()   ? Status::pass
                                            : Status::skipped;
  for (const Finding& finding : outcome.findings) {
    if (finding.check() != check.name || !finding.waiver.empty()) continue;
    if (finding.severity == Severity::error) worsen(status, Status::fail);
    if (finding.severity == Severity::warning)
      worsen(status, finding.unchecked ? Status::incomplete : Status::warn);
  }
  return status;
}

}  // namespace

void set_statuses(Case& verdict) {
  Outcome& outcome = verdict.outcome;
  // The findings of the run itself, such as probe.lost, get a line like those of a check.
  for (const Finding& finding : outcome.findings)
    if (!any_in(outcome.checks, [&](const CheckOutcome& check) { return check.name == finding.check(); }))
      outcome.checks.push_back({finding.check()});

  const std::size_t absent = count_unexcused_absences(outcome);
  // Whatever excuses the single hosts, a run without any has shown nothing.
  const bool has_no_host = verdict.job.mode != Mode::lint && !any_in(verdict.job.listed, [&](HostId host) {
                             return verdict.cluster.is_reached(host);
                           });
  for (CheckOutcome& check : outcome.checks) {
    check.status = check.where_run = status_on_reached_hosts(check, outcome);
    if ((absent > 0 || has_no_host) && check.needs_hosts && check.incomplete.empty() &&
        check.skipped.empty()) {
      const std::size_t all = std::max(verdict.job.listed.size(), absent);
      check.incomplete =
          absent > 0 ? text("{} of {} not checked", absent, count_of(all, "host")) : "no host was checked";
      worsen(check.status, Status::incomplete);
    }
    check.reason = check.status == Status::skipped ? check.skipped : check.incomplete;
    worsen(outcome.verdict, check.status);
  }
  const auto is_skipped = [](const CheckOutcome& check) { return check.status == Status::skipped; };
  if (absent > 0 || has_no_host || all_in(outcome.checks, is_skipped))
    worsen(outcome.verdict, Status::incomplete);
}

}  // namespace cc
