#include "trial/drive/review.hpp"

namespace cc {
namespace {

// Those whose facts depend on the line. Logins are not made again, and a site's checks are not run twice.
Strings checks_to_repeat(const Outcome& outcome, const Snapshot& snapshot) {
  Strings checks{"tcp", "mpi"};
  for (const Finding& finding : outcome.findings)
    if (!finding.settings.empty() && one_of(finding.check(), {"dns", "rdma", "limits", "paths"}))
      add_once(checks, finding.check());
  return without(checks, [&](const std::string& check) { return !snapshot.checks.contains(check); });
}

// While it lives, the snapshot is that of a run with the corrected launch, whose checks have yet to be asked.
class AsIfCorrected {
 public:
  AsIfCorrected(Snapshot& snapshot, const Job& corrected, const HostIds& kept, const Strings& checks)
      : snapshot_(snapshot),
        job_(snapshot.job),
        results_(snapshot.evidence.results),
        trial_(std::exchange(snapshot.trial, {})) {
    snapshot.job.launch = corrected.launch;
    snapshot.job.launcher = corrected.launcher;
    snapshot.job.head_settings = corrected.head_settings;
    snapshot.job.listed = kept;
    const std::set<HostId> staying(kept.begin(), kept.end());
    for (const HostId host : job_.listed)
      if (host != head_id && !staying.contains(host))
        dropped_[host] = std::exchange(snapshot.evidence.logins[host].reach, Reach::not_needed);
    std::erase_if(snapshot.evidence.results, [&](const auto& entry) {
      return has(checks, before(entry.first, ".")) || entry.first == sightings_operation.name;
    });
  }
  AsIfCorrected(const AsIfCorrected&) = delete;
  AsIfCorrected& operator=(const AsIfCorrected&) = delete;

  ~AsIfCorrected() {
    snapshot_.job = std::move(job_);
    snapshot_.evidence.results = std::move(results_);
    snapshot_.trial = std::move(trial_);
    // A session may have been lost meanwhile.
    for (const auto& [host, reach] : dropped_)
      if (Reach& now = snapshot_.evidence.logins[host].reach; now == Reach::not_needed) now = reach;
  }

 private:
  Snapshot& snapshot_;
  Job job_;
  decltype(Evidence::results) results_;
  TrialRecord trial_;
  std::map<HostId, Reach> dropped_;
};

}  // namespace

std::string objection_to_cure(const Outcome& outcome, const Job& corrected, Collection& collection,
                              Snapshot& snapshot, const Judges& judges) {
  const Strings checks = checks_to_repeat(outcome, snapshot);
  const AsIfCorrected pretence(snapshot, corrected, outcome.cure->hosts, checks);
  collection.check_again(checks);
  for (const Finding& finding : judges.of_some(checks).findings)
    if (finding.severity == Severity::error && finding.waiver.empty() && !finding.lets_job_run)
      return finding.message;
  return "";
}

}  // namespace cc
