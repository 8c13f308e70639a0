// How the job can go ahead: a hostfile without the bad hosts, and the launch line with its cures.
#pragma once

#include "clustercheck/check.hpp"
#include "model/outcome.hpp"
#include "launchers/line/trial_line.hpp"

namespace cc {

class WayForward {
 public:
  // `new_hostfile` is where the hosts that passed are to be written, or "".
  WayForward(const Job& job, const Starter& starter, const Evidence& evidence, const Outcome& outcome,
             std::string new_hostfile);

  void write_hostfile() const;  // throws Error
  // Nothing unless the settings, and the new hostfile if there is one, deal with every error.
  std::optional<Cure> cure() const;
  // Puts the corrected line into the outcome, and each finding's settings into its fix. A cure whose trial
  // did not run the job that the user meant is withdrawn instead.
  void offer(Outcome& outcome) const;

 private:
  std::string hostfile_text() const;
  void refuse_to_shrink_on_no_evidence() const;
  void use_new_list(Cure& cure) const;
  std::string flaw_in(const TrialResult& trial, const Cure& cure) const;
  int ranks_on(const HostIds& hosts) const;

  const Job& job_;
  const Starter& starter_;
  const Evidence& evidence_;
  const Outcome& outcome_;
  Cluster cluster_;
  std::string new_hostfile_;
  HostIds passed_;
};

}  // namespace cc
