// The calls that the ranks make together: collectives, and the windows, files and spawns of some programs.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

std::string describe_settings(const Variables& settings) {
  Strings words;
  for (const auto& [name, value] : settings) words.push_back(text("{} = {}", name, value));
  return words.empty() ? "the library's defaults" : shorten(join(words, "; "), 300);
}

Finding call_warning(const char* code, const std::string& call, const std::string& message) {
  Finding finding{code, Severity::warning, {head_id}, message};
  finding.evidence(text("the program imports {}; a run that never makes that call is not affected", call));
  finding.subject = call;
  finding.spared.all = true;
  return finding;
}

struct Refusal {
  HostIds hosts;
  Strings reasons;  // of the first host
};

// By call. Ranks that are still in a call count only if no rank has failed, since they wait for that rank.
std::map<std::string, Refusal> refusals_in(const Overview& overview) {
  std::map<std::string, Refusal> refused;
  std::map<std::string, Refusal> hung;
  overview.for_each_rank([&](HostId host, const Rank& rank, const Surroundings&) {
    if (rank.makes_optional_calls && !rank.call.empty())
      hung[rank.call] = {overview.expected, {"the call hangs"}};
    for (const auto& [call, reason] : rank.refused_calls) {
      Refusal& refusal = refused[call];
      if (refusal.hosts.empty()) refusal.reasons = {reason};
      if (refusal.hosts.empty()) append(refusal.reasons, rank.said);
      add_once(refusal.hosts, host);
    }
  });
  return refused.empty() ? hung : refused;
}

Finding describe_refusal(const Overview& overview, const std::string& call, const Refusal& refusal) {
  const bool everywhere = refusal.hosts.size() >= overview.expected.size();
  Finding finding =
      call_warning("trial.call-fails", call,
                   text("{} fails in the trial launch{}", call, everywhere ? "" : " on " + the_culprits));
  if (!everywhere) finding.hosts = refusal.hosts;
  const HostId witness = refusal.hosts.empty() ? head_id : refusal.hosts.front();
  for (const auto& reason : refusal.reasons) finding.detail(overview.cluster.name(witness), reason);
  if (call == file_call) {
    finding.fix = "use an MPI that was built with MPI-IO, and see that no setting turns MPI-IO off";
  } else if (call.ends_with("_shared")) {
    finding.fix = "make room in /dev/shm; the trial asked for 8 MiB for each rank";
  } else {
    finding.settings = overview.cluster.starter.remedy(Remedy::windows_over_tcp);
    finding.fix = "allow a one-sided component that suits this network; Open MPI's parameter for that is osc";
  }
  return finding;
}

void judge_refusals(const Overview& overview, std::vector<Finding>& warnings) {
  std::map<std::string, Refusal> refusals = refusals_in(overview);
  // A library that can make no window at all refuses both calls.
  if (refusals.contains("MPI_Win_create")) refusals.erase("MPI_Win_allocate");
  for (const auto& [call, refusal] : refusals) warnings.push_back(describe_refusal(overview, call, refusal));
}

void judge_spawning(const Overview& overview, std::vector<Finding>& warnings) {
  const Starter& starter = overview.cluster.starter;
  const Settings oversubscribe = starter.remedy(Remedy::oversubscribe);
  if (starter.grade(Hazard::ranks_over_slots) != Severity::error || oversubscribe.empty() ||
      has(overview.line.setting_keys, oversubscribe.front().key) ||
      !overview.any_rank([](const Rank& rank) { return rank.slots > 0 && rank.slots <= rank.size; }))
    return;
  Finding finding = call_warning("trial.no-slot-to-spawn", spawn_call,
                                 "the ranks take every slot, so a process that they spawn would find none");
  finding.settings = oversubscribe;
  finding.fix = "list more slots, or start fewer ranks";
  warnings.push_back(finding);
}

void judge_shared_directory(const Overview& overview, std::vector<Finding>& warnings) {
  std::map<std::string, Groups<std::string>> by_directory;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    if (!seen.directory_identity.empty())
      add_once(by_directory[seen.directory][seen.directory_identity], host);
  });
  for (const auto& [directory, by_identity] : by_directory) {
    if (by_identity.size() < 2) continue;
    Finding finding = call_warning("trial.file-not-shared", file_call,
                                   text("the program uses MPI-IO, and its ranks do not share {}", directory));
    finding.evidence("opening a file there would hang under Open MPI, and fail under MPICH");
    finding.fix = "start from a folder that all hosts share, or have the program open its files in one";
    warnings.push_back(finding);
    return;
  }
}

}  // namespace

std::string failed_collective(const Overview& overview) {
  const auto lacks_messages = [](const Rank& rank) {
    return !rank.awaits_small.empty() || !rank.awaits_large.empty();
  };
  if (overview.failed_stage() != RankStage::exchanging || overview.any_rank(lacks_messages)) return "";
  for (const auto& [host, seen] : overview.progress)
    for (const Rank& rank : seen->ranks)
      if (rank.has_failed()) return rank.call;
  // In the order of the calls. Some ranks may get through a call in which the others are stuck.
  for (const char* call :
       {"MPI_Ibarrier", "MPI_Barrier", "MPI_Allreduce of 8 bytes", "MPI_Allreduce of 1 MiB"})
    if (overview.any_rank([&](const Rank& rank) { return rank.call == call; })) return call;
  return "";
}

void blame_collective_settings(const Overview& overview, Finding& failure) {
  Groups<Variables> alike;
  overview.for_each_rank([&](HostId host, const Rank&, const Surroundings& seen) {
    add_once(alike[seen.collective_settings], host);
  });
  if (alike.size() < 2) return;
  // In a tie, the hosts with the fewest settings are right.
  std::multimap<std::size_t, HostIds> by_count;
  for (const auto& [settings, hosts] : alike) by_count.emplace(settings.size(), hosts);
  std::vector<HostIds> groups;
  for (const auto& [count, hosts] : by_count) groups.push_back(hosts);
  failure.hosts = find_odd_hosts(groups, overview.cluster.reference).odd;
  failure.spared.all = false;
  failure.message =
      text("{} chooses other algorithms for collective calls, and the trial launch {} in {}", the_culprits,
           overview.course() == Course::stalled ? "hangs" : "fails", failed_collective(overview));
  for (const auto& [settings, hosts] : alike)
    failure.detail(overview.cluster.names(hosts), describe_settings(settings));
  failure.fix =
      "make these settings the same on all hosts; look in Open MPI's parameter files and in rc files";
}

std::vector<Finding> judge_optional_calls(const Overview& overview) {
  std::vector<Finding> warnings;
  judge_refusals(overview, warnings);
  judge_spawning(overview, warnings);
  judge_shared_directory(overview, warnings);
  return warnings;
}

}  // namespace cc::checks::trial
