// Brings what src/script has found before the verdict.
#include "clustercheck/check.hpp"

namespace cc::checks::script {
namespace {

class ScriptCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "with sbatch or --rehearse: the job script would be accepted, and reach its launches",
            .without_hosts = true,
            .on_hosts = false,
            .needs_script = true};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (!cluster.evidence.head.script) throw Error("the record of the script is missing");
    const ScriptRecord& record = *cluster.evidence.head.script;
    findings.unseen = record.unseen;
    findings.incomplete = record.incomplete;
    for (const ScriptRecord::Problem& problem : record.problems) {
      Finding& finding = findings.add(problem.code, problem.severity, {}, problem.message);
      for (const auto& [label, content] : problem.details) finding.detail(label, content);
      finding.absent_hosts = problem.hosts;
      finding.file = problem.file;
      finding.line = problem.line;
      finding.unchecked = problem.unchecked;
      finding.lets_job_run = problem.lets_job_run;
      finding.fix = problem.fix;
      finding.subject = problem.subject;
      finding.waiver = problem.waiver;
      finding.spared.all = true;
    }
  }
};

}  // namespace

const Check& check() { return instance_of<ScriptCheck>; }

}  // namespace cc::checks::script
