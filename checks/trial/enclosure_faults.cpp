// Failures of a trial that lie with a wrapper, a container runtime, or an option of the runtime.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

// A change to the runtime's options that may let the ranks reach each other.
struct Candidate {
  RuntimeChange change;
  std::string cause;  // if the change works, as in "--cleanenv hides the launcher's variables from the ranks"
};

Candidate operator+(Candidate first, const Candidate& second) {
  append(first.change.dropped, second.change.dropped);
  append(first.change.added, second.change.added);
  first.cause += (first.cause.empty() || second.cause.empty() ? "" : ", and ") + second.cause;
  return first;
}

// The options with which no job of several hosts can work. What else they do is kept.
Candidate without_sure_obstacles(const ContainerCall& call) {
  Candidate found;
  const auto drop = [&](const char* option, const Strings& instead, const char* effect) {
    if (call.has_option(option))
      found = found + Candidate{{{option}, instead}, text("{} {}", option, effect)};
  };
  const char* hides_variables = "hides the launcher's variables from the ranks";
  for (const char* option : {"--cleanenv", "--clearenv"}) drop(option, {}, hides_variables);
  drop("--containall", {"--contain"}, hides_variables);
  drop("--compat", {"--contain", "--no-eval", "--no-umask", "--writable-tmpfs"}, hides_variables);
  if (any_in(call.options, [](const RuntimeOption& one) {
        return one.name == "--unset-env" && contains(one.values[0], "*");
      }))
    drop("--unset-env", {}, hides_variables);
  const char* hides_network = "takes the hosts' network from the ranks";
  for (const char* option : {"--net", "--network", "--unshare-net"}) drop(option, {}, hides_network);
  if (call.has_option("--unshare-all") && !call.has_option("--share-net"))
    found = found + Candidate{{{}, {"--share-net"}}, text("--unshare-all {}", hides_network)};
  return found;
}

// The launcher's daemon keeps files for the ranks in /tmp, and the ranks meet in /dev/shm.
Candidate with_hosts_folders(const ContainerCall& call) {
  const char* effect = "hides the launcher's files in /tmp from the ranks";
  if (call.runtime == Runtime::bubblewrap)
    return {{{}, {"--bind", "/tmp", "/tmp", "--bind", "/dev/shm", "/dev/shm"}},
            "the container hides the host's /tmp or /dev/shm from the ranks"};
  if (call.has_option("--private-tmp")) return {{{"--private-tmp"}, {}}, text("--private-tmp {}", effect)};
  for (const char* option : {"--contain", "--containall", "--compat", "--no-mount"})
    if (call.has_option(option)) return {{{}, {"--bind", "/tmp"}}, text("{} {}", option, effect)};
  return {};
}

// The ranks of a host read each other's memory, which they may not do from namespaces of their own.
Candidate with_shared_namespaces(const ContainerCall& call, const Overview& overview) {
  std::set<std::size_t> ranks_per_host;
  for (const auto& [host, seen] : overview.progress)
    if (!seen->ranks.empty()) ranks_per_host.insert(seen->ranks.size());
  if (ranks_per_host.empty() || *ranks_per_host.rbegin() < 2) return {};
  const std::string cause =
      "each rank has a container of its own, and cannot share memory with its neighbours";
  if (call.runtime == Runtime::apptainer)
    return call.has_option("--sharens") ? Candidate{} : Candidate{{{}, {"--sharens"}}, cause};
  if (call.runtime == Runtime::charliecloud && ranks_per_host.size() == 1 && !call.has_option("--join-ct"))
    return {{{}, {text("--join-ct={}", *ranks_per_host.begin())}}, cause};
  // UCX can do without the two transports that need more than a shared /dev/shm.
  bool has_chosen_transports = false;
  overview.for_each_rank([&](HostId, const Rank&, const Surroundings& seen) {
    has_chosen_transports |= seen.variables.contains("UCX_TLS");
  });
  if (has_chosen_transports) return {};
  if (call.runtime == Runtime::charliecloud) return {{{}, {"--set-env=UCX_TLS=^posix,cma"}}, cause};
  return {{{}, {"--setenv", "UCX_TLS", "^posix,cma"}}, cause};
}

// PMIx lets in only the user who started the launcher.
Candidate as_the_same_user(const ContainerCall& call) {
  for (const char* option : {"--fakeroot", "--uid"})
    if (call.has_option(option))
      return {{{option}, {}},
              text("{} makes the ranks another user, whom the launcher's daemon turns away", option)};
  return {};
}

// The smallest changes come first, so that the first to work names the cause.
std::vector<Candidate> candidates_for(const ContainerCall& call, const Overview& overview) {
  const Candidate sure = without_sure_obstacles(call);
  const Candidate folders = with_hosts_folders(call);
  const Candidate namespaces = with_shared_namespaces(call, overview);
  const Candidate user = as_the_same_user(call);
  return without(
      std::vector{sure, sure + user, sure + folders, sure + namespaces, sure + user + folders + namespaces},
      [](const Candidate& candidate) { return candidate.change.empty(); });
}

// Nothing if no trial has had that change.
std::optional<Course> course_with(const RuntimeChange& change, const Cluster& cluster) {
  for (const TrialLine& line : cluster.evidence.trials)
    if (line.runtime_change == change) return Overview(cluster, line).course();
  return std::nullopt;
}

std::string describe(const RuntimeChange& change, const std::string& runtime) {
  const std::string dropped = join(change.dropped, " and ");
  const std::string added = shell_join(change.added);
  if (dropped.empty()) return text("give {} {}", runtime, added);
  return added.empty() ? text("leave out {}'s {}", runtime, dropped)
                       : text("give {} {} in place of {}", runtime, added, dropped);
}

// One change is made to every container of the line, so they must have one runtime.
std::optional<ContainerCall> call_to_change(const Launch& launch) {
  const Enclosure* first = nullptr;
  for (const Program& program : launch.programs) {
    if (program.enclosure.runtime.empty()) continue;
    if (first == nullptr) first = &program.enclosure;
    const int at = program.enclosure.runtime_at;
    if (program.enclosure.runtime != first->runtime || at <= 0 || at >= std::ssize(launch.argv))
      return std::nullopt;
  }
  if (first == nullptr) return std::nullopt;
  return read_container_call({launch.argv.begin() + first->runtime_at, launch.argv.end()});
}

// Offers the first change that no trial has refuted. It becomes the cause once a trial with it has passed.
void blame_runtime_options(const Overview& overview, Finding& failure) {
  const auto call = call_to_change(overview.cluster.job.launch);
  if (!call) return;
  for (const Candidate& candidate : candidates_for(*call, overview)) {
    const std::optional<Course> course = course_with(candidate.change, overview.cluster);
    if (course && course != Course::passed) continue;
    failure.settings = {{.key = "container", .arguments = {}, .runtime_change = candidate.change}};
    if (!course) return;
    failure.details.insert(failure.details.begin(), {"hence", message_of(overview.cluster.job, failure)});
    failure.code = "trial.container-isolates";
    failure.message = candidate.cause;
    failure.hosts = {head_id};
    failure.spared.all = true;
    failure.fix = describe(candidate.change, base_name(call->words.front()));
    return;
  }
}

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
