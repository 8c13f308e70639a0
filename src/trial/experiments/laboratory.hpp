// Launches experiments within their time, and records them in the snapshot.
#pragma once

#include "checks/trial/results.hpp"
#include "collect/collect.hpp"
#include "trial/drive/rounds.hpp"
#include "trial/experiments/search.hpp"
#include "trial/plan/trial_line.hpp"

namespace cc {

using RunCutShort = std::function<Collection::Cut(const Rounds&)>;

// Thrown once no launch may follow. All that was launched is on record by then.
struct InquiryOver {
  InquiryEnding ending;
};

class Laboratory {
 public:
  // The snapshot's first trial must have failed.
  Laboratory(Snapshot& snapshot, const Starter& starter, const TrialPlan& the_plan, RunCutShort run_rounds);

  const Cluster cluster;
  const TrialPlan& plan;
  Inquiry& inquiry;

  FailingLaunch whole_launch() const { return {{}, given_.symptom}; }
  // As Launches. Both throw InquiryOver.
  std::vector<Observation> launch(const std::vector<Variation>& variations);
  void ask(const Tasks& tasks, const std::string& activity);

  // For the results of a task, which forget_answers_to_experiments then knows.
  std::string new_label() { return checks::trial::experiment_prefix + std::to_string(++labels_); }
  // An attempt in which this host's ranks passed with nothing changed; its name is empty if there is none.
  Attempt passing_attempt_on(HostId host) const;
  // Those that a launch reads, the one that counts most first.
  Strings parameter_files() const;

 private:
  void find_ranks();
  TrialLine line_for(const Variation& variation);
  Tasks plan_patches(const Variation& variation, const std::string& name) const;
  std::vector<TrialLine> prepare(const std::vector<Variation>& variations);
  void pace(std::vector<TrialLine>& lines);
  Observation record(const Variation& variation, const TrialLine& line);
  std::string describe(const std::vector<Variation>& variations) const;
  void end_if_cut_short(Collection::Cut cut) const;

  Evidence& evidence_;
  RunCutShort run_rounds_;
  checks::trial::Sample given_;
  RanksByHost ranks_;
  HostIds hosts_to_keep_;  // a launch of the whole line counts as passed only if these get ranks
  Clock::time_point end_;
  std::optional<Millis> longest_pass_;
  std::map<HostId, std::string> passing_attempts_;
  int labels_ = 0;
};

}  // namespace cc
