// The launches that a rehearsal has reached. Each distinct one is checked by an ordinary run.
#pragma once

#include "launchers/line/launch_line.hpp"
#include "script/review.hpp"

namespace cc::script {

// What such a run has given.
struct Checked {
  Launch launch;
  std::string scheduler_of_launcher;  // if the launcher is a scheduler's own
  bool refuses_extra_ranks = false;
  std::vector<Finding> findings;  // their culprits are in `absent_hosts`
  Strings unseen, hosts;
  std::string incomplete, account, corrected_line;
};

// Checks the words in this process's directory and environment. With `is_here_only`, it contacts no other
// host, and makes no trial. Throws Error.
using CheckLaunch = std::function<Checked(const Strings& words, bool is_here_only)>;

// A launch line as it can be checked outside the jail, where the script's own files do not exist.
struct StandIns {
  Strings words;
  Variables originals;  // by what stands in for them
  bool has_made_folder = false;

  std::string restore(std::string sentence) const;
};
StandIns stand_ins_for(const rehearsal::SeenLaunch& launch);

// The check runs outside the jail, so it takes neither tools nor a place for its files from the script.
Variables environment_for_check(const rehearsal::SeenLaunch& launch, const Variables& of_script);
// Why the launch's hosts must be left alone, or "". A check of them would really run the remote shell and
// launch agent that the script has chosen, and start steps in the job that it names.
std::string obstacle_to_hosts(const rehearsal::SeenLaunch& launch, const Variables& variables);

struct DistinctLaunch {
  const rehearsal::SeenLaunch* seen;
  int count = 1;
  std::optional<Checked> checked = {};
  std::string account = {};
};

// `resources` is null unless the script is yet to be submitted.
std::vector<DistinctLaunch> judge_launches(Review& review, const Resources* resources,
                                           const CheckLaunch& check);
// The ranks and threads of the launches, and MPI programs without one, against what the job has.
void judge_use_of_resources(Review& review, const Resources& resources,
                            const std::vector<DistinctLaunch>& launches, Millis limit);

}  // namespace cc::script
