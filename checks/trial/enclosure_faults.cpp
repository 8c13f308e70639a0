// Failures of a trial that lie with a wrapper or a container runtime.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

// The program whose enclosure has failed or hangs before it starts the stand-in, or null.
const Program* program_not_entered(const Overview& overview) {
  const auto& programs = overview.cluster.job.launch.programs;
  const bool hung = overview.course() == Course::stalled;
  for (const auto& [host, seen] : overview.progress)
    for (const Rank& rank : seen->ranks)
      if ((hung || rank.has_failed()) && rank.entering >= 0 && rank.entering < std::ssize(programs))
        return &programs[*rank.entering];
  return nullptr;
}

void blame_opening(const Overview& overview, const Program& program, Finding& failure) {
  const Enclosure& enclosure = program.enclosure;
  const std::string& opener =
      program.wrappers.empty() || !enclosure.by_consent ? program.path.plain() : program.wrappers.front();
  const std::string where = failure.spared.all ? "all hosts" : the_culprits;
  if (overview.course() == Course::stalled) {
    failure.message =
        text("the trial launch hangs in {} on {}, before that starts the program", opener, where);
    failure.fix = text("find out what {} waits for; if it is only slow, raise --timeout", opener);
    failure.trial.doubt = opener + " may only be slow";
    return;
  }
  const bool is_runtime = is_container_runtime(opener);
  failure.code = is_runtime ? "trial.container-fails" : "trial.wrapper-ended";
  failure.subject = opener;
  failure.message = is_runtime ? text("{} cannot start the container on {}", opener, where)
                               : text("{} ends on {} without starting {}", opener, where, enclosure.program);
  // The message says what the rank's own error does.
  std::erase_if(failure.details,
                [](const Detail& detail) { return detail.text.ends_with("without starting the program"); });
  if (failure.details.empty()) failure.evidence("it printed nothing");
  failure.fix =
      text("deal with what {} says{}", opener, failure.spared.all ? "" : " there, or leave the host out");
}

// This needs no knowledge of the enclosure's words, so it also serves a runtime that a script hides.
void blame_lost_variables(const Overview& overview, Finding& failure) {
  bool are_lost = false;
  overview.for_each_rank([&](HostId, const Rank& rank, const Surroundings& seen) {
    // A site's launcher may tell the size in a variable that is not known.
    are_lost |= seen.lacks_launchers_variables && (rank.announced_size > 0 || rank.size == 1);
  });
  if (!are_lost) return;
  if (failure.hosts.empty()) failure.hosts = {head_id};
  failure.details.insert(failure.details.begin(),
                         {"cause", "the launcher's variables do not reach the program"});
  failure.fix =
      "keep the wrapper or the container from clearing the environment, as --cleanenv, APPTAINER_CLEANENV "
      "and env -i do";
}

}  // namespace

void blame_enclosure(const Overview& overview, Finding& failure) {
  const Launch& launch = overview.cluster.job.launch;
  const bool ended_before_ranks = overview.started == 0 && overview.course() == Course::failed;
  if (const Program* program = program_not_entered(overview)) {
    blame_opening(overview, *program, failure);
  } else if (launch.launcher_is_unknown && ended_before_ranks) {
    failure.code = "trial.wrapper-ended";
    failure.subject = launch.launcher_word();
    failure.message = text("{} ends without starting the program", launch.launcher_word());
    failure.fix = text("deal with what {} says", launch.launcher_word());
  } else if (overview.line.cure.empty() && overview.failed_stage() >= RankStage::initialising) {
    blame_runtime_options(overview, failure);
    if (failure.code == "trial.failed") blame_lost_variables(overview, failure);
  }
}

}  // namespace cc::checks::trial
