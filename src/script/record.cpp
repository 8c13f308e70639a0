#include "lib/process/invocation.hpp"
#include "lib/process/secrets.hpp"
#include "script/review.hpp"

namespace cc::script {

// Messages and commands are to stay usable, so only credentials are hidden in them.
ScriptRecord record_of(ScriptRecord record, const Findings& findings, const rehearsal::Transcript& transcript,
                       const std::string& script) {
  Secrets secrets(Strings{"PATH", "LD_LIBRARY_PATH", "PWD", "HOME", "USER"});
  secrets.learn_environment(whole_environment());
  for (const Variables& environment : transcript.environments) secrets.learn_environment(environment);
  secrets.learn_script(script);
  for (const auto& other : transcript.scripts) secrets.learn_script(other);
  const auto usable = [&](const std::string& words) {
    return secrets.hide_credentials(hide_assignments(words, names_credential));
  };
  for (const Finding& finding : findings.list) {
    ScriptRecord::Problem& problem =
        record.problems.emplace_back(ScriptRecord::Problem{.code = finding.code,
                                                           .severity = finding.severity,
                                                           .message = usable(finding.message),
                                                           .fix = usable(finding.fix),
                                                           .subject = usable(finding.subject),
                                                           .waiver = finding.waiver,
                                                           .details = {},
                                                           .hosts = finding.absent_hosts,
                                                           .file = finding.file,
                                                           .line = finding.line,
                                                           .lets_job_run = finding.lets_job_run,
                                                           .unchecked = finding.unchecked});
    for (const Detail& detail : finding.details)
      problem.details.push_back({detail.label, usable(detail.text)});
  }
  for (auto* steps : {&record.launches, &record.skipped})
    for (ScriptRecord::Step& step : *steps) step.command = usable(step.command);
  for (const auto& sentence : findings.unseen) record.unseen.push_back(usable(sentence));
  record.incomplete = usable(findings.incomplete);
  return record;
}

}  // namespace cc::script
