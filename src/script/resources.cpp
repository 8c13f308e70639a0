// Whether the script's launches fit what the job asks for, and use it.
#include "lib/program/inspect.hpp"
#include "script/launches.hpp"

namespace cc::script {
namespace {

using rehearsal::SeenLaunch;

// What one launch asks for. Zero stands for the launcher's default.
struct Demand {
  std::int64_t ranks = 0, nodes = 0, threads = 1;
  bool is_placed = false;  // the line says where the ranks go
};

bool lists_hosts(const Launch& launch) {
  return any_in(launch.spans, [](const OptionSpan& span) { return span.key == "hosts"; });
}

// The value of one of the launcher's options that the parser leaves to the trial.
std::int64_t count_of_option(const Launch& launch, const std::string& letter, const std::string& name) {
  const std::size_t end =
      launch.argv.size() - (launch.programs.empty() ? 0 : launch.programs.back().command.size());
  for (std::size_t at = 1; at < std::min(end, launch.argv.size()); ++at) {
    const std::string& word = launch.argv[at];
    const std::string value = one_of(word, {letter, name}) && at + 1 < launch.argv.size()
                                  ? launch.argv[at + 1]
                              : word.starts_with(name + "=") ? after(word, "=")
                              : word.starts_with(letter)     ? after(word, letter)
                                                             : "";
    if (const auto count = to_integer(before(value, "-"))) return std::min<std::int64_t>(*count, most_ranks);
  }
  return 0;
}

Demand demand_of(const Checked& checked, const Variables& environment, const Resources& resources) {
  const Launch& launch = checked.launch;
  Demand demand;
  std::string threads = value_of(environment, "OMP_NUM_THREADS");
  for (const Program& program : launch.programs) {
    demand.ranks += program.ranks.value_or(0);
    for (const auto& word : launch.argv)
      if (contains(word, "OMP_NUM_THREADS=")) threads = after(word, "OMP_NUM_THREADS=");
    if (!program.tasks.empty()) break;
  }
  demand.threads = std::clamp<std::int64_t>(to_integer(before(threads, ",")).value_or(1), 1, most_ranks);
  if (!checked.scheduler_of_launcher.empty()) demand.nodes = count_of_option(launch, "-N", "--nodes");
  if (demand.ranks == 0 && launch.ranks_per_host)
    demand.ranks = *launch.ranks_per_host * (demand.nodes > 0 ? demand.nodes : resources.nodes);
  demand.is_placed = launch.ranks_per_host || !launch.mapping.empty() || launch.asks_for_resources ||
                     launch.cores_per_rank > 1 || !launch.unread_options.empty() || lists_hosts(launch);
  return demand;
}

// Whether the line's counts are the real job's. The number itself may stand in the line.
bool are_counts_known(const Review& review, const SeenLaunch& seen, const Demand& demand) {
  const std::string& source = seen.place.source;
  if (seen.is_by_script || !review.doubt_about_branch(seen.place, seen.departures).empty()) return false;
  if (has(split(source, " \t=\"',"), std::to_string(demand.ranks)) ||
      (demand.ranks == 0 && demand.nodes == 0))
    return true;
  return !source.empty() && review.doubt_about_words(seen).empty();
}

Finding& add_about_launch(Review& review, const SeenLaunch& seen, std::string code, Severity severity,
                          const std::string& message) {
  return review.add(seen.place, std::move(code), severity, message)
      .detail("launch", shorten(shell_join(seen.words), 200));
}

// srun may use every CPU of the job. An mpirun has a slot for each task, unless its line lists the hosts.
bool judge_ranks(Review& review, const Resources& resources, const DistinctLaunch& launch,
                 const Demand& demand) {
  const Checked& checked = *launch.checked;
  const bool is_step = !checked.scheduler_of_launcher.empty();
  const bool goes_by_tasks =
      !is_step && checked.refuses_extra_ranks && !lists_hosts(checked.launch) && resources.tasks > 0;
  const std::int64_t room = goes_by_tasks ? resources.tasks : resources.cpus;
  const bool lacks_nodes = resources.nodes > 0 && demand.nodes > resources.nodes;
  if (!lacks_nodes && (room == 0 || demand.ranks <= room || checked.launch.oversubscribe)) return false;
  const bool is_refused = is_step || goes_by_tasks;
  Finding& finding = add_about_launch(
      review, *launch.seen, "script.too-many-ranks", is_refused ? Severity::error : Severity::warning,
      lacks_nodes ? text("the launch asks for {} nodes, and the job has {}", demand.nodes, resources.nodes)
                  : text("the launch asks for {} ranks, and the job has {}", demand.ranks,
                         count_of(room, goes_by_tasks ? "task" : "CPU")));
  finding.detail("effect", is_refused ? "the launcher would refuse to start"
                                      : "ranks that share a CPU run many times slower");
  finding.fix = lacks_nodes ? text("ask for --nodes={} in the header", demand.nodes)
                            : text(
                                  "leave the count to the launcher, or ask for --ntasks={} in a partition "
                                  "that has as many CPUs",
                                  demand.ranks);
  if (resources.may_get_more && !goes_by_tasks)
    finding.lower_to_warning("the job may get more or larger nodes");
  return true;
}

void judge_threads(Review& review, const Resources& resources, const DistinctLaunch& launch,
                   const Demand& demand) {
  const std::int64_t ranks = demand.ranks > 0 ? demand.ranks
                             : demand.nodes > 0 && resources.tasks == 0
                                 ? demand.nodes
                                 : std::max(resources.tasks, resources.nodes);
  if (demand.threads == 1 || resources.cpus == 0 || ranks * demand.threads <= resources.cpus ||
      has(review.guesses.variables, "OMP_NUM_THREADS") || resources.may_get_more)
    return;
  add_about_launch(review, *launch.seen, "script.too-many-threads", Severity::warning,
                   text("{} with {} threads each would run on {}", count_of(ranks, "rank"), demand.threads,
                        count_of(resources.cpus, "CPU")))
      .evidence("threads that share a CPU spin while they wait, and run many times slower")
      .fix = text("set OMP_NUM_THREADS={}, or ask for --cpus-per-task={} in the header",
                  std::max<std::int64_t>(resources.cpus / ranks, 1), demand.threads);
}

// Launches may run side by side, so all of them together must leave a node without work. srun spreads its
// tasks, and an mpirun fills one node after the other.
void judge_idle_nodes(Review& review, const Resources& resources,
                      const std::vector<DistinctLaunch>& launches) {
  const rehearsal::Transcript& transcript = review.transcript;
  if (resources.nodes < 2 || resources.tasks == 0 || launches.empty() || !transcript.cut.empty() ||
      transcript.status != 0)
    return;
  const std::int64_t per_node = (resources.tasks + resources.nodes - 1) / resources.nodes;
  std::int64_t nodes = 0;
  for (const DistinctLaunch& launch : launches) {
    if (!launch.checked) return;
    const Demand demand =
        demand_of(*launch.checked, transcript.environments.at(launch.seen->environment), resources);
    if (demand.ranks == 0 || demand.is_placed || !are_counts_known(review, *launch.seen, demand)) return;
    nodes += launch.count * (launch.checked->scheduler_of_launcher.empty()
                                 ? (demand.ranks + per_node - 1) / per_node
                                 : demand.ranks);
  }
  if (nodes >= resources.nodes) return;
  add_about_launch(review, *launches.front().seen, "script.idle-nodes", Severity::warning,
                   text("{} of the job's {} nodes would stay idle", resources.nodes - nodes, resources.nodes))
      .evidence(text("the job has {} tasks", resources.tasks))
      .fix = "leave the count of ranks to the launcher, or ask for fewer tasks in the header";
}

bool runs_in_background(const Place& place) {
  const std::string code = replace_all(before(place.source, " #"), "&&", "");
  return code.ends_with("&") || contains(code, " & ");
}

// The scheduler ends all that the script has left running.
void judge_unawaited(Review& review) {
  const rehearsal::Transcript& transcript = review.transcript;
  const auto may_wait = [](const Outline& script) {
    return any_in(script, [](const OutlineLine& line) {
      return contains_any(line.code, {"wait", "sleep", "fg", "--pid", "read"});
    });
  };
  const auto is_in_background = [](const SeenLaunch& launch) { return runs_in_background(launch.place); };
  if (transcript.launches.empty() || !all_in(transcript.launches, is_in_background) ||
      !transcript.skipped.empty() || !transcript.cut.empty() || any_in(review.outlines, may_wait))
    return;
  add_about_launch(review, transcript.launches.front(), "script.not-awaited", Severity::warning,
                   "the script does not wait for this launch")
      .detail("effect", "the job would end with the script, and the launch with it")
      .fix = "end the script with the line: wait";
}

bool loads_mpi(const rehearsal::SkippedCommand& command, const Variables& environment, Millis limit) {
  if (command.path.empty()) return false;
  const ChangedEnvironment as_for_command({true, {}, environment, ""});
  return !inspect_command({command.path}, {.limit = limit}).mpi_library.empty();
}

// A suite's serial tools load MPI with its other libraries, and some programs prepare their own input, alone.
// Both come with a launch.
void judge_unlaunched(Review& review, const Resources& resources, Millis limit) {
  const rehearsal::Transcript& transcript = review.transcript;
  const int tasks = std::max(resources.tasks, resources.nodes);
  const bool has_no_launch = transcript.launches.empty() && transcript.cut.empty() && transcript.status == 0;
  for (const rehearsal::SkippedCommand& command : transcript.skipped) {
    const bool is_also_launched = any_in(transcript.launches, [&](const SeenLaunch& launch) {
      return any_in(launch.words,
                    [&](const std::string& word) { return base_name(word) == base_name(command.name); });
    });
    // Several at once are a farm of single tasks.
    if (tasks < 2 || is_also_launched || runs_in_background(command.place) ||
        (transcript.status != 0 && !review.unreached_launches.empty()) ||
        contains_any(command.place.source, {"xargs", "parallel", "--version", "--help"}) ||
        !(command.calls_mpi ||
          (has_no_launch && loads_mpi(command, transcript.environments.at(command.environment), limit))))
      continue;
    review
        .add(command.place, "script.no-launcher", Severity::warning,
             text("the MPI program {} is started without a launcher", command.name))
        .detail("effect", text("it would run as one rank, in a job of {} tasks", tasks))
        .fix = "put srun or mpirun in front of it";
  }
}

}  // namespace

void judge_use_of_resources(Review& review, const Resources& resources,
                            const std::vector<DistinctLaunch>& launches, Millis limit) {
  judge_unlaunched(review, resources, limit);
  // Where the hosts are reached, the usual checks have counted.
  if (!review.guesses.is_on_other_host) return;
  for (const DistinctLaunch& launch : launches) {
    if (!launch.checked) continue;
    const Demand demand =
        demand_of(*launch.checked, review.transcript.environments.at(launch.seen->environment), resources);
    if (!are_counts_known(review, *launch.seen, demand))
      review.doubt(launch.seen->place, "the count of ranks was not checked",
                   "the script works it out as it runs");
    else if (!judge_ranks(review, resources, launch, demand))
      judge_threads(review, resources, launch, demand);
  }
  judge_idle_nodes(review, resources, launches);
  judge_unawaited(review);
}

}  // namespace cc::script
