// What each trial launch showed, and what it could not.
#include "trial/core_guard.hpp"
#include "trial/overview.hpp"
#include "trial/results.hpp"

namespace cc::checks::trial {
namespace {

// What the ranks could see of the program.
struct SeenProgram {
  std::string hidden_by, borrowed_library;
  bool has_unknown_library = false, lacks_library = false, lacks_setting = false;
};

SeenProgram program_seen_by(const Overview& overview) {
  SeenProgram seen_program;
  overview.for_each_rank([&](HostId, const Rank&, const Surroundings& seen) {
    if (!seen.hidden_by.empty()) seen_program.hidden_by = seen.hidden_by;
    if (!seen.obstacle.empty() && seen_program.hidden_by.empty())
      seen_program.hidden_by = "what stands before the program";
    if (!seen.library_is_programs) seen_program.borrowed_library = seen.library;
    seen_program.lacks_setting |= !seen.withheld.empty();
    seen_program.has_unknown_library |= !seen.unknown_library.empty();
    seen_program.lacks_library |= seen.library.empty();
  });
  return seen_program;
}

Strings unseen_by(const Overview& overview) {
  const auto& programs = overview.cluster.job.launch.programs;
  Strings unseen;
  overview.for_each_rank([&](HostId, const Rank&, const Surroundings& seen) {
    const bool is_known = seen.program >= 0 && seen.program < std::ssize(programs);
    static const Program unknown{};
    const Program& program = is_known ? programs[seen.program] : unknown;
    if (!seen.obstacle.empty())
      add_once(unseen, unseen_in_enclosure(program, seen.obstacle));
    else if (!seen.hidden_by.empty())
      add_once(unseen, unseen_behind(program, seen.hidden_by));
    else if (seen.shows_no_mpi && is_known)
      add_once(unseen, unseen_without_mpi(program));
    if (!seen.unknown_library.empty())
      add_once(unseen, text("{} is an MPI that clustercheck does not know, so the ranks were started and "
                            "exchanged no messages.",
                            seen.unknown_library));
    for (const auto& name : seen.withheld)
      add_once(unseen,
               text("The setting {} was not tried, since it may load other code or write files.", name));
    if (!seen.untried_wrapper.empty())
      add_once(unseen,
               text("The wrapper {} was not tried, since it is not the system's own or depends on the task.",
                    seen.untried_wrapper));
  });
  if (overview.line.is_flattened)
    unseen.emplace_back(
        "The launcher's logins from node to node were not tried, since they would become ssh masters.");
  if (core_guard_of(overview.cluster, overview.line) == CoreGuard::flat_own_ssh)
    unseen.emplace_back(
        "The launcher's logins from node to node were not tried, since their daemons could dump core.");
  return unseen;
}

Strings remarks_on(const Overview& overview) {
  const SeenProgram seen_program = program_seen_by(overview);
  Strings remarks;
  if (seen_program.lacks_library && !seen_program.has_unknown_library)
    remarks.emplace_back(
        "No MPI library was found for the ranks, so they were started and exchanged no messages.");
  else if (!seen_program.borrowed_library.empty())
    remarks.push_back(text(
        "{}, so the trial used {} library, {}.",
        overview.cluster.job.has_launch_line() ? "The program shows no MPI library" : "There is no program",
        overview.cluster.starter.trial_habits().libraries.empty() ? "another program's" : "the launcher's",
        seen_program.borrowed_library));
  HostIds idle = without(overview.line.hosts,
                         [&](HostId host) { return overview.has_ranks(overview.cluster.first_alias(host)); });
  if (!idle.empty()) remarks.push_back(text("Listed, but given no ranks: {}.", overview.cluster.names(idle)));
  return remarks;
}

void record_pass(const Overview& overview, TrialResult& result) {
  result.ending = TrialEnding::passed;
  result.account = text("a trial launch of {} on {} passed", count_of(result.ranks, "rank"),
                        count_of(result.hosts, "host"));
  result.warnings = judge_optional_calls(overview);
  append(result.warnings, judge_cpus(overview));
  result.was_flattened =
      overview.line.is_flattened || core_guard_of(overview.cluster, overview.line) == CoreGuard::flat_own_ssh;
  result.exchanged_messages = !program_seen_by(overview).lacks_library;
  const std::map<int, HostId> host_of = overview.hosts_of_ranks();
  overview.for_each_rank([&](HostId host, const Rank& rank, const Surroundings&) {
    for (const int peer : rank.met)
      if (host_of.contains(peer)) result.pairs.insert({host, host_of.at(peer)});
  });
  for (const auto& [host, seen] : overview.progress) {
    result.addresses.insert(seen->connected.begin(), seen->connected.end());
    result.addresses.insert(seen->unanswered.begin(), seen->unanswered.end());
  }
}

// A failure after the ranks have started is the program's own only if the trial had the program's library and
// environment. Otherwise the finding gets a doubt.
void record_failure(const Overview& overview, TrialResult& result) {
  const Job& job = overview.cluster.job;
  const SeenProgram seen_program = program_seen_by(overview);
  Finding failure = describe_failure(overview);
  const bool used_mpi = overview.failed_stage() >= RankStage::loading;
  result.failed_while_starting = overview.failed_stage() == RankStage::starting;
  std::string& doubt = failure.trial.doubt;
  if (used_mpi && !seen_program.borrowed_library.empty() && job.has_launch_line())
    doubt = text("the program shows no MPI library, so the trial used {}", seen_program.borrowed_library);
  if (used_mpi && !seen_program.hidden_by.empty())
    doubt = seen_program.hidden_by + " may change the ranks' environment and library";
  if (!result.failed_while_starting && job.launch.has_prolog)
    doubt = "the prolog, which the trial leaves out, may change the ranks' environment";
  if (used_mpi && (job.launch.withholds_code || seen_program.lacks_setting))
    doubt = "the trial left out a setting that the ranks may need";
  result.ending = TrialEnding::failed;
  result.account = overview.course() == Course::stalled ? "the trial launch hung" : "the trial launch failed";
  if (&overview.line == overview.cluster.trial.lines.data()) add_conclusions(overview, failure);
  failure.spared.needs_remote_twin = overview.spares_head();
  result.failure = std::move(failure);
}

std::string symptom_of(const Overview& overview) {
  const Strings& printed = overview.on_head().launcher_lines;
  std::string words = printed.empty() || overview.course() == Course::stalled ? "" : printed.front();
  const RankStage stage = overview.failed_stage();
  for (const auto& [host, seen] : overview.progress)
    for (const Rank& rank : seen->ranks)
      if (rank.has_failed() && rank.stage == stage)
        words = rank.said.empty() ? rank.error.plain() : rank.said.front();
  return text("{} {}", name_of(stage), gist_of(words));
}

void judge_given_line(const Overview& overview, TrialResult& given, Findings& findings) {
  if (given.ending == TrialEnding::not_run) {
    findings.skipped = given.account;
    findings.unseen = {text("No trial was made, so nothing was launched: {}.{}", given.account,
                            overview.cluster.job.launch.advice)};
    if (overview.obstacle().is_doubt) findings.incomplete = "no trial was made";
    return;
  }
  if (given.ending == TrialEnding::undecided) findings.incomplete = given.account;
  const bool may_be_slow = overview.course() == Course::stalled &&
                           overview.any_rank([](const Rank& rank) { return rank.entering.has_value(); });
  if (may_be_slow) findings.incomplete = "the trial launch did not get as far as the program";
  findings.unseen = unseen_by(overview);
  if (given.ending == TrialEnding::passed) {
    findings.caveats = remarks_on(overview);
    judge_carrier(overview, given, findings);
  }
  append(findings.list, given.warnings);
  judge_libraries(overview, findings);
  judge_settings(overview, findings);
}

// This check plans nothing. src/trial makes the launches, and the check judges them.
class TrialCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "the real launcher starts a stand-in for the program, whose ranks exchange messages",
            .on_images = true,
            .on_hosts = false,
            .relates_hosts = true};
  }

  void judge(const Cluster& cluster, Findings& findings) const override { judge_trials(cluster, findings); }
};

}  // namespace

std::vector<TrialResult> judge_trials(const Cluster& cluster, Findings& findings) {
  if (cluster.job.mode == Mode::image) return judge_image_trials(cluster, findings);
  std::vector<TrialResult> results;
  for (const TrialLine& line : cluster.trial.lines) results.push_back(result_of(cluster, line));
  if (!results.empty())
    judge_given_line(Overview(cluster, cluster.trial.lines.front()), results.front(), findings);
  else
    findings.skipped =
        cluster.job.running ? "--hung looks at the job itself" : "there is no launch line, and no --trial";
  return results;
}

TrialResult result_of(const Cluster& cluster, const TrialLine& line) {
  const Overview overview(cluster, line);
  TrialResult result{line.cure};
  result.account = overview.obstacle().reason;
  result.objection = line.objection;
  if (!result.account.empty()) return result;
  result.ranks = overview.started;
  for (const auto& [host, seen] : overview.progress)
    if (!seen->ranks.empty()) result.ranks_by_host[host] = static_cast<int>(seen->ranks.size());
  result.hosts = static_cast<int>(result.ranks_by_host.size());
  result.ending = TrialEnding::undecided;
  switch (overview.course()) {
    case Course::passed: record_pass(overview, result); break;
    case Course::failed:
    case Course::stalled: record_failure(overview, result); break;
    case Course::too_slow:
      result.account =
          text("the trial launch was still advancing after {} s, and was stopped; raise --timeout",
               overview.on_head().age_ms / 1000);
      break;
    case Course::disturbed:
      result.account = "the trial's stand-in could not run on every host";
      if (cluster.job.launch.launcher_is_unknown)
        result.account +=
            text("; name the hosts that {} uses, with a hostfile or -w", cluster.job.launch.launcher_word());
      break;
    case Course::running: result.account = "the trial launch did not finish";
  }
  return result;
}

Sample sample_of(const Cluster& cluster, const TrialLine& line) {
  const Overview overview(cluster, line);
  if (!overview.obstacle().reason.empty()) return {TrialEnding::not_run};
  const Course course = overview.course();
  Sample sample{.has_hung = course == Course::stalled,
                .hosts_with_ranks = overview.hosts_with([](const Rank&) { return true; }),
                .launcher_lines = overview.on_head().launcher_lines};
  for (const auto& [host, seen] : overview.progress)
    sample.duration = std::max(sample.duration, Millis(sample.has_hung ? seen->advanced_ms : seen->age_ms));
  if (course == Course::passed) sample.ending = TrialEnding::passed;
  if (course != Course::failed && course != Course::stalled) return sample;
  sample.ending = TrialEnding::failed;
  sample.symptom = symptom_of(overview);
  return sample;
}

const Check& check() { return instance_of<TrialCheck>; }

}  // namespace cc::checks::trial
