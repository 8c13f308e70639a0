// What the user handed over, and this run did not look at. The checks add what was hidden from them.
#include "verdict/judge.hpp"

namespace cc {
namespace {

bool has_looked_at_hosts(const std::string& name, const Job& job, const Outcome& outcome) {
  return job.mode != Mode::lint && any_in(outcome.checks, [&](const CheckOutcome& check) {
           return check.name == name && check.skipped.empty();
         });
}

// What only the real launcher or a real rank can judge.
Strings left_to_the_trial(const Launch& launch) {
  Strings words = launch.unknown_options;
  append(words, launch.unread_options);
  append(words, launch.left_to_trial);
  sort_unique(words);
  if (words.empty()) return {};
  return {text("The rules do not follow {}, and no trial showed the effect.",
               shorten(join(words, " and "), 200))};
}

Strings unseen_requirements(const Job& job, const Outcome& outcome) {
  if (has_looked_at_hosts("paths", job, outcome)) return {};
  const char* reason = job.mode == Mode::lint    ? "--lint contacts no host"
                       : job.mode == Mode::image ? "--image looks only at the image"
                                                 : "the check paths was not run";
  Strings unseen;
  if (!job.files.needs.empty())
    unseen.push_back(text("What --needs names was not checked, since {}.", reason));
  if (!job.files.writes.empty())
    unseen.push_back(text("What --writes names was not checked, since {}.", reason));
  return unseen;
}

}  // namespace

Strings unseen_in_launch(const Job& job, const Outcome& outcome) {
  const Launch& launch = job.launch;
  Strings unseen = launch.unseen;
  append(unseen, unseen_requirements(job, outcome));
  const Launcher& launcher = job.launcher;
  if (!job.has_launch_line()) {
    if (launcher.kind == "none" && !launcher.path.empty() && launcher.failure.empty() &&
        job.mode == Mode::cluster)
      unseen.push_back(
          text("{} is not a launcher that clustercheck knows, so its installation, settings and daemons were "
               "not checked.",
               launcher.path));
    return unseen;
  }
  const TrialEnding ending = outcome.trials.empty() ? TrialEnding::not_run : outcome.trials.front().ending;
  if (ending != TrialEnding::passed && ending != TrialEnding::failed) {
    append(unseen, left_to_the_trial(launch));
    if (!has_looked_at_hosts("mpi", job, outcome))
      unseen.emplace_back(
          job.mode == Mode::lint
              ? "The program was not checked, since --lint contacts no host."
              : "The program was not checked, since neither the check mpi nor a trial was run.");
  }
  if (!has_looked_at_hosts("paths", job, outcome))
    for (const OutputFile& file : launch.outputs)
      add_once(unseen, text("Whether {} can write its files was not checked.", file.option));
  return unseen;
}

}  // namespace cc
