// The result of a run: what policy works on and reports show.
#pragma once

#include "clustercheck/script.hpp"
#include "launchers/line/cure.hpp"
#include "trial/record/result.hpp"

namespace cc {

CC_ENUM(Status, pass, warn, fail, skipped, incomplete)
CC_ENUM(Threshold, warning, error, never)

struct CheckOutcome {
  std::string name;
  std::string skipped = {}, incomplete = {}, coverage = {};
  bool needs_hosts = false;
  bool lacks_facts = false;  // it was not run, or did not finish on hosts that were reached
  Status status = Status::pass;
  std::string reason = {};          // for skipped and incomplete
  Status where_run = Status::pass;  // the status on the hosts that were reached
  PairCount pairs = {};
  bool is_selected = true;
  HostIds gaps = {};  // reached hosts on which one of its operations failed or timed out
  std::string found = {};
};

// Hosts that agree on everything that differs anywhere in the cluster.
struct HostGroup {
  struct Cell {
    std::string label, text;
    bool stands_out = false;  // within the class, or against its rules
    auto operator<=>(const Cell&) const = default;
  };
  HostIds hosts;
  std::string class_name;
  std::vector<Cell> differences;
};

CC_ENUM(ChangeKind, appeared, changed, resolved)

// News since the run that wrote the state file.
struct Change {
  ChangeKind kind;
  Finding finding;  // with only the hosts that the news is about
};

struct Outcome {
  std::string launcher_title;
  std::vector<CheckOutcome> checks;
  std::vector<Finding> findings;  // the worst first
  HostIds unreached;
  std::size_t out_of_service = 0;  // nodes that the scheduler has down or drained
  const Scheduler* scheduler = &scheduler_named(
      no_scheduler);  // in use for this run's hosts or launch; that it is installed is not enough
  std::vector<Reachability> networks;
  std::vector<LinkSpeed> speeds;
  Strings unseen;   // the parts of the launch or image that were not looked at; the summary begins with them
  Strings caveats;  // what else a reader might take as shown, and was not
  std::vector<TrialResult> trials;  // the line as given, and then perhaps a corrected one
  std::optional<JobPicture> running_job;
  bool has_job_died = false;
  std::optional<ScriptRecord> script;
  std::vector<HostGroup> host_groups;
  bool has_baseline = false;
  bool is_subset = false;  // hosts that the job does not list may still exist
  Strings left_out;        // baseline attributes that were not compared
  std::int64_t taken = 0, duration_ms = 0;

  // Set by the verdict's passes.
  Status verdict = Status::pass;
  Threshold threshold = Threshold::error;
  Strings ignored;  // codes and checks
  Settings suggested;
  HostIds unfit;                      // listed hosts that the job should do without
  HostIds passed;                     // listed hosts that the job can keep
  std::string passed_hostfile;        // those, as the text of a hostfile
  bool dropping_hosts_helps = false;  // like hosts are free of the faults of `unfit`
  bool exclusion_cures = false;       // that, and the job has no error that other hosts would have too
  bool is_cure_refuted = false;
  std::optional<Cure> cure;  // if `suggested`, and perhaps that hostfile, deal with every error
  std::string corrected_line, written_hostfile;
  std::optional<TrialResult> correction_trial;  // if the corrected line was to be tried
  std::string correction_flaw;                  // why it is not offered, although its trial passed
  int ranks_asked = 0, ranks_offered = 0;       // by the line as given, and by the corrected one
  int slots_listed = 0, slots_written = 0;      // in the list as given, and in the written one
  std::optional<std::vector<Change>> changes;
  Strings accepted;  // what --accept has done to the baseline, in sentences

  // Waived findings never count.
  std::size_t count(Severity severity) const {
    return static_cast<std::size_t>(std::count_if(findings.begin(), findings.end(), [&](const Finding& one) {
      return one.severity == severity && one.waiver.empty();
    }));
  }
  // Whether its culprits should leave the host list.
  bool counts_against_hosts(const Finding& finding) const {
    return finding.waiver.empty() && !finding.spared.all &&
           (finding.severity == Severity::error || reaches_threshold(finding));
  }
  bool reaches_threshold(const Finding& finding) const {
    return finding.waiver.empty() && threshold != Threshold::never &&
           finding.severity >= (threshold == Threshold::error ? Severity::error : Severity::warning);
  }
};

inline Strings culprit_names(const Job& job, const Finding& finding) {
  Strings names = job.names_of(finding.hosts);
  append(names, finding.absent_hosts);
  return names;
}

}  // namespace cc
