// One cause is one finding.
#include "verdict/passes.hpp"

namespace cc {
namespace {

// By cause and host, the positions of the findings that explain it there.
using Explainers = std::map<std::pair<Cause, HostId>, std::vector<std::size_t>>;

Explainers explainers_among(const std::vector<Finding>& findings) {
  Explainers explainers;
  for (std::size_t index = 0; index < findings.size(); ++index)
    for (const Cause cause : findings[index].links.explains)
      for (const HostIds* hosts : {&findings[index].hosts, &findings[index].links.affected})
        for (const HostId host : *hosts) explainers[{cause, host}].push_back(index);
  return explainers;
}

// For each culprit of the effect, the first usable finding that explains it. None unless they explain enough.
std::set<std::size_t> causes_of(const Finding& effect, const Explainers& explainers, const auto& is_usable) {
  const auto first_for = [&](HostId host) -> std::optional<std::size_t> {
    for (const Cause cause : effect.links.follows)
      if (const auto candidates = explainers.find({cause, host}); candidates != explainers.end())
        for (const std::size_t candidate : candidates->second)
          if (is_usable(candidate)) return candidate;
    return std::nullopt;
  };
  std::set<std::size_t> causes;
  for (const HostId host : effect.hosts) {
    const auto cause = first_for(host);
    if (!cause && !effect.links.either_end) return {};
    if (cause) causes.insert(*cause);
  }
  return causes;
}

void take_in(const Job& job, const Finding& effect, Finding& cause) {
  cause.severity = std::max(cause.severity, effect.severity);
  if (effect.severity == Severity::error && !effect.lets_job_run) cause.lets_job_run = false;
  cause.links.is_suffered |= effect.links.is_suffered;
  if (!effect.unchecked) cause.detail("hence", message_of(job, effect));
  if (cause.settings.empty()) cause.settings = effect.settings;
  if (cause.trial.bearing == Bearing::none) cause.trial.bearing = effect.trial.bearing;
}

}  // namespace

void fold_consequences(Case& verdict) {
  std::vector<Finding>& findings = verdict.outcome.findings;
  const Explainers explainers = explainers_among(findings);
  std::vector<bool> folded(findings.size());
  // Gaps come last in the list, and go into a login's finding before that goes into its own cause.
  for (std::size_t index = findings.size(); index-- > 0;) {
    const auto is_usable = [&](std::size_t other) { return other != index && !folded[other]; };
    for (const std::size_t cause : causes_of(findings[index], explainers, is_usable)) {
      take_in(verdict.job, findings[index], findings[cause]);
      folded[index] = true;
    }
  }
  std::erase_if(findings, [&](const Finding& finding) { return folded[&finding - findings.data()]; });
}

}  // namespace cc
