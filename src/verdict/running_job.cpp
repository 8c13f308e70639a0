// Under --hung, an error is something that keeps this job from advancing. The rules only say why.
#include "verdict/passes.hpp"

namespace cc {
namespace {

bool is_of_live_job(const Finding& finding) { return finding.check() == "hung"; }

bool touches(const Finding& finding, const HostIds& hosts) {
  const std::set<HostId> wanted(hosts.begin(), hosts.end());
  const auto is_wanted = [&](HostId host) { return wanted.contains(host); };
  return any_in(finding.hosts, is_wanted) || any_in(finding.links.affected, is_wanted);
}

// 0 if the finding does not explain the symptom, and more the better it does.
int fitness_as_cause(const Finding& finding, const Finding& symptom) {
  const bool bears_on_launch =
      finding.trial.bearing != Bearing::none || has(finding.links.explains, Cause::login);
  if (is_of_live_job(finding) || !bears_on_launch || finding.severity == Severity::note ||
      !finding.waiver.empty())
    return 0;
  const bool shares_culprit = touches(finding, symptom.hosts);
  // A warning is only a suspicion, so it must be about the very host.
  if (finding.severity != Severity::error) return shares_culprit ? 1 : 0;
  if (shares_culprit) return 3;
  const bool reaches_all = finding.spared.all || has(finding.hosts, head_id) || symptom.hosts.empty();
  return reaches_all || touches(finding, symptom.seen_from) ? 2 : 0;
}

// Returns whether the symptom has a cause among the findings.
bool fold_symptom(const Job& job, const Finding& symptom, std::vector<Finding>& findings) {
  const auto fitness = [&](const Finding& finding) { return fitness_as_cause(finding, symptom); };
  Finding& cause = *std::ranges::max_element(findings, {}, fitness);
  if (fitness(cause) == 0) return false;
  cause.severity = std::max(cause.severity, symptom.severity);
  cause.detail("hence", message_of(job, symptom));
  cause.trial.bearing = Bearing::cause;
  cause.links.is_suffered |= symptom.links.is_suffered;
  return true;
}

void fold_symptoms(const Job& job, std::vector<Finding>& findings) {
  for (std::size_t index = findings.size(); index-- > 0;) {
    const Finding finding = findings[index];
    if (finding.links.is_symptom && finding.trial.bearing != Bearing::none &&
        finding.severity != Severity::note && fold_symptom(job, finding, findings))
      findings.erase(findings.begin() + static_cast<long>(index));
  }
}

// As when the program was deleted after it had started, or the job itself has taken its ports.
void drop_disproved_forecast(const JobPicture& picture, Finding& finding) {
  if (!picture.has_all_ranks || finding.trial.bearing != Bearing::tested_by_line) return;
  finding.severity = Severity::note;
  finding.settings.clear();
  finding.detail("overruled", "all ranks of the job have started all the same");
}

// The launch waits for a host, and the finding says why that host cannot start.
bool explains_late_start(const JobPicture& picture, const Finding& finding) {
  // An rc file that is merely slow looks the same at first.
  if (picture.awaited_hosts.empty() || (finding.code == "ssh.login-hangs" && !picture.is_overdue))
    return false;
  const auto is_awaited = [&](HostId host) { return has(picture.awaited_hosts, host); };
  return finding.spared.all || has(finding.hosts, head_id) || touches(finding, picture.awaited_hosts) ||
         any_in(finding.seen_from, is_awaited);
}

// Why an error of the rules does not show that this job is stuck, or "".
std::string why_beside_the_point(const JobPicture& picture, const Finding& finding) {
  if (finding.links.is_suffered) return "";
  if (picture.shows_progress || picture.state == JobState::ended) return "the job is not stuck";
  const bool is_of_login = has(finding.links.explains, Cause::login);
  const bool bears_on_launch = finding.trial.bearing != Bearing::none;
  if (!bears_on_launch && !is_of_login) return "that does not make a job hang";
  const bool is_shown = picture.all_ranks_wait || (picture.has_lost_connection && finding.check() == "tcp");
  if (explains_late_start(picture, finding) || (bears_on_launch && !is_of_login && is_shown)) return "";
  return "the job is not seen to suffer from that";
}

void lower_unless_it_explains(const JobPicture& picture, Finding& finding) {
  if (finding.severity != Severity::error || is_of_live_job(finding)) return;
  const std::string reason = why_beside_the_point(picture, finding);
  if (reason.empty()) return;
  finding.lower_to_warning(reason);
  finding.settings.clear();
}

// A job that advances passes. What kept a host from being looked at must still be said.
void make_note_of(Finding& finding) {
  if (is_of_live_job(finding) || finding.links.slows_job || finding.unchecked ||
      has(finding.links.explains, Cause::login))
    return;
  finding.severity = Severity::note;
}

}  // namespace

void weigh_running_job(Case& verdict) {
  Outcome& outcome = verdict.outcome;
  if (!outcome.running_job) return;
  JobPicture& picture = *outcome.running_job;
  for (Finding& finding : outcome.findings) drop_disproved_forecast(picture, finding);
  fold_symptoms(verdict.job, outcome.findings);
  for (Finding& finding : outcome.findings) lower_unless_it_explains(picture, finding);
  if (outcome.count(Severity::error) > 0 && !picture.shows_progress) picture.state = JobState::stuck;
  if (picture.state == JobState::advancing) std::ranges::for_each(outcome.findings, make_note_of);
  if (picture.state == JobState::quiet && picture.may_compute && picture.ranks > 0 &&
      !verdict.cluster.options.samples_stacks)
    outcome.caveats.emplace_back(
        "Ranks that wait for a message spin too. --stacks shows which call each rank is in.");
}

}  // namespace cc
