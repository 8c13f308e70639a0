// The passes that turn what the checks found into a verdict. Nothing else changes a finding's severity, hosts
// or fix. passes.cpp has their order, and the reason for each place in it.
#pragma once

#include "clustercheck/check.hpp"
#include "config/config.hpp"
#include "model/outcome.hpp"

namespace cc {

// What the site and the command line say about findings.
struct Policy {
  const Config& config;
  Strings ignored = {};  // codes and checks
  Threshold threshold = Threshold::error;
  std::string today = {};         // YYYY-MM-DD
  std::string new_hostfile = {};  // where the hosts that passed are to be written, if anywhere
};

// What a pass works on.
struct Case {
  const Cluster& cluster;
  const Policy& policy;
  Outcome outcome = {};
  std::vector<Cause> settled = {};  // from all checks, as in Findings
  std::string hidden_by = {};       // the same
  const Job& job = cluster.job;
};

void run_passes(Case& verdict);

void drop_settled_notes(Case& verdict);
// Lowers to a warning each error that may not hold for the real job, and says why.
void lower_doubted_errors(Case& verdict);
void add_trial_failure(Case& verdict);
void override_severities(Case& verdict);
// A finding that is waived on only some of its hosts is split in two.
void apply_waivers(Case& verdict);
// A check is incomplete if it lacks the facts of a host whose gaps are not waived.
void count_unexcused_gaps(Case& verdict);
// Cuts the links of the findings that policy silences or lowers, so that policy acts on no other with them.
void set_apart_silenced(Case& verdict);
// Folds each finding into the findings that explain it.
void fold_consequences(Case& verdict);
// The trial's failure stays a finding only if no other finding names its cause.
void weigh_failed_trial(Case& verdict);
// Lowers to a warning each error that a passing trial disproved.
void weigh_passed_trial(Case& verdict);
// Under --hung: folds each symptom into its cause, and lowers the errors that do not explain a hang.
void weigh_running_job(Case& verdict);
// Adds a finding for each waiver that has expired or matches nothing.
void review_waivers(Case& verdict);
void drop_ignored(Case& verdict);
void put_worst_first(Case& verdict);
void name_culprits(Case& verdict);
// Finds the hosts to drop and the settings to add, and a Cure if those deal with every error.
void choose_cure(Case& verdict);
// Writes the corrected line, and each finding's settings into its fix. A cure whose trial failed, or did not
// run the job that the user meant, is withdrawn instead.
void offer_cure(Case& verdict);
// Decides whether the report may advise to leave the unfit hosts out.
void weigh_exclusion(Case& verdict);
// Of each check, and of the run.
void set_statuses(Case& verdict);

}  // namespace cc
