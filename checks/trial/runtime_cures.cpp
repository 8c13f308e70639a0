// The changes to a container runtime's options that may let the ranks reach each other, tried one by one.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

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
  for (const TrialLine& line : cluster.trial.lines)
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

}  // namespace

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

}  // namespace cc::checks::trial
