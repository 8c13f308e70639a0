// One attempt as a whole, from what its hosts last reported.
#pragma once

#include "clustercheck/check.hpp"
#include "trial/facts.hpp"

namespace cc::checks::trial {

enum class Course {
  running,
  passed,
  failed,     // a rank failed, or the launcher ended first
  stalled,    // nothing has advanced on any host for the trial's patience
  too_slow,   // it still advances, and has had all its time
  disturbed,  // a host's probe was lost, or the stand-in itself could not start
};

// Added to the label of the look that follows a failure.
inline constexpr const char* last_look = "-last";

class Overview {
 public:
  Overview(const Cluster& cluster, const TrialLine& line);

  const Cluster& cluster;
  const TrialLine& line;
  HostIds hosts;     // the hosts that take part: one name per machine, the head included
  HostIds expected;  // the hosts that should get ranks
  std::map<HostId, const Progress*> progress;
  int started = 0, announced = 0;  // ranks

  // Why the trial cannot be run.
  TrialObstacle obstacle() const;
  Course course() const;
  RankStage failed_stage() const;  // of a launch that failed or stalled
  // Whether ranks on the head get to the failed stage more easily than others: without a daemon, or a login.
  bool spares_head() const;
  bool has_had_last_look() const;
  // Whether the ranks must still wait for each other before they send.
  bool holds_ranks() const;
  // How long nothing may advance. It follows --timeout and the size of the job.
  Millis patience() const;
  // Whether the launch is likely to hang, so that frequent looks save time.
  bool expects_trouble() const { return line.is_experiment || !line.named_culprits.empty(); }
  // Whether the launch has stopped, and waits on a host that the rules have found at fault.
  bool waits_on_known_fault() const;
  const Progress& on_head() const;
  // Whether the scheduler should be asked for that, and its answer while the ranks have not all started.
  bool may_be_queued() const;
  const StepQueue* queue() const;
  HostIds hosts_with(const std::function<bool(const Rank&)>& property) const;
  bool any_rank(const std::function<bool(const Rank&)>& property) const {
    return !hosts_with(property).empty();
  }
  bool has_ranks(HostId host) const { return progress.contains(host) && !progress.at(host)->ranks.empty(); }
  // Visits the ranks that have reported their surroundings.
  void for_each_rank(const std::function<void(HostId, const Rank&, const Surroundings&)>& visit) const;
  // By the number of a rank.
  std::map<int, HostId> hosts_of_ranks() const;
  // The pairs of hosts between which messages are missing, the lower first.
  std::set<HostPair> pairs_that_lack_messages() const;
  // The hosts that have this address.
  HostIds owners_of(IpAddress address) const;

 private:
  bool may_answer_later(const Result& look) const;
  bool is_disturbed() const;
  bool may_run_alone() const;
  bool all_have_started() const;
  bool all_are_done() const;
  bool is_quiet_for(Millis time) const;
  bool awaits_optional_calls() const;
  bool failure_is_clear() const;

  mutable Groups<IpAddress> owners_;
};

// For a trial that failed or stalled.
Finding describe_failure(const Overview& overview);
// As in "the trial launch hangs in MPI_Init".
std::string describe_stage(const Overview& overview);
// Rewrites the failure of the line as it was given by what the experiments have shown.
void add_conclusions(const Overview& overview, Finding& failure);
void describe_waits(const Overview& overview, Finding& failure);
// Replaces the failure, if the launch's step has only waited for the job's other steps.
void blame_other_steps(const Overview& overview, Finding& failure);
// Gives the failure its own code and fix, if a wrapper, a container runtime or one of its options is the
// cause.
void blame_enclosure(const Overview& overview, Finding& failure);
// Offers the first change to the runtime's options that no trial has refuted. The change names the cause once
// a trial with it has passed.
void blame_runtime_options(const Overview& overview, Finding& failure);
// For a line that the launcher has refused. Once a trial with that mapping has passed, it names the cause.
void offer_other_mapping(const Overview& overview, Finding& failure);
// The collective call in which a trial failed or stalled, or "".
std::string failed_collective(const Overview& overview);
// If hosts choose different algorithms for collective calls, blames the odd ones for the failure.
void blame_collective_settings(const Overview& overview, Finding& failure);
// Warnings about the windows, files and spawns of a trial that passed.
std::vector<Finding> judge_optional_calls(const Overview& overview);
void judge_libraries(const Overview& overview, Findings& findings);
// Behind a script or one of these wrappers, the program's surroundings are not those that the stand-in saw.
bool is_changed_by(const Cluster& cluster, const Surroundings& seen,
                   std::initializer_list<std::string_view> wrappers);
// For each variable that matters and that the head's ranks got, the hosts whose ranks did not get that value.
Groups<std::string> variables_not_passed(const Overview& overview);
// Warnings about the ranks and threads of a trial that passed, where they would share CPUs.
std::vector<Finding> judge_cpus(const Overview& overview);
// Limits and variables that differ between the ranks of a trial.
void judge_settings(const Overview& overview, Findings& findings);

// Says in `result` what carried the messages of a trial that passed, and warns of a silent fallback to TCP.
void judge_carrier(const Overview& overview, TrialResult& result, Findings& findings);

// As judge_trials. One result stands for all the MPIs of the image.
std::vector<TrialResult> judge_image_trials(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::trial
