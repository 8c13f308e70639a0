#include "trial/overview.hpp"

#include "trial/core_guard.hpp"

namespace cc::checks::trial {
namespace {

// A trial that keeps advancing gets this many times its patience.
constexpr int most_patiences = 12;
// After one rank has failed, the others get this long to fail too, since that decides which hosts are at
// fault.
constexpr Millis moment_to_fail = 1s;
constexpr Millis moment_to_answer = 100ms, time_to_fall_back = 3200ms;

bool has_timed_out(const Cluster& cluster, HostId host) {
  return any_in(cluster.evidence.results, [&](const auto& entry) {
    const auto found = entry.second.find(host);
    return found != entry.second.end() && found->second.ending == Ending::timed_out;
  });
}

// Why a host cannot take part in a trial. Of several, the first is reported.
enum class Unfitness { no_task, unchecked, not_briefed, login_failed, hangs, no_folder };

std::optional<Unfitness> unfitness_of(const Cluster& cluster, const TrialLine& line, HostId host) {
  const Reach reach = cluster.evidence.login(host).reach;
  if (reach == Reach::not_needed) return std::nullopt;
  const bool needs_task = scheduler_of(cluster.job).task_shell != nullptr && !cluster.starter.uses_ssh();
  if (needs_task && cluster.evidence.login(host).via == Via::ssh) return Unfitness::no_task;
  if (reach == Reach::login_failed || reach == Reach::not_started) return Unfitness::login_failed;
  if (!cluster.is_reached(host)) return Unfitness::unchecked;
  const HostId machine = cluster.first_alias(host);
  const Place* place = cluster.facts(prepare, machine);
  if (cluster.evidence.result(prepare.name, machine) != nullptr &&
      (place == nullptr || place->folder.empty()))
    return Unfitness::no_folder;
  const Result* briefed = cluster.evidence.result(result_key(brief.name, line.name), machine);
  if (briefed != nullptr && briefed->ending == Ending::failed) return Unfitness::not_briefed;
  if (has_timed_out(cluster, host)) return Unfitness::hangs;
  return std::nullopt;
}

std::string describe(Unfitness unfitness, const std::string& hosts) {
  switch (unfitness) {
    case Unfitness::no_task:
      return text("the probe on {} has no task of the job in which to run a daemon", hosts);
    case Unfitness::unchecked: return text("{} could not be checked", hosts);
    case Unfitness::not_briefed:
      return text("the probe on {} cannot prepare to enter a container or run a wrapper", hosts);
    case Unfitness::login_failed: return text("the launch needs {}, where the login failed", hosts);
    case Unfitness::hangs:
      return text("something hangs on {}, and a process that is stuck there could not be ended", hosts);
    case Unfitness::no_folder: break;
  }
  return text("no folder on {} has room for the stand-in and allows running it", hosts);
}

}  // namespace

Overview::Overview(const Cluster& the_cluster, const TrialLine& the_line)
    : cluster(the_cluster), line(the_line) {
  hosts = {head_id};
  for (const HostId host : line.hosts) {
    if (!cluster.is_reached(host)) continue;
    hosts.push_back(cluster.first_alias(host));
    if (cluster.ranks(host) > 0) expected.push_back(cluster.first_alias(host));
  }
  sort_unique(hosts);
  sort_unique(expected);
  for (const HostId host : hosts) {
    const Progress* found = cluster.facts(watch, host, line.name + last_look);
    if (found == nullptr) found = cluster.facts(watch, host, line.name);
    if (found == nullptr) continue;
    progress[host] = found;
    started += static_cast<int>(found->ranks.size());
    for (const Rank& rank : found->ranks) announced = std::max({announced, rank.announced_size, rank.size});
  }
}

TrialObstacle Overview::obstacle() const {
  if (!line.objection.empty()) return {line.objection};
  // Snapshots of release 0.1 do not say which obstacles were doubts.
  if (!line.obstacle.empty())
    return {line.obstacle, line.in_doubt || !cluster.job.launch.unknown_options.empty()};
  if (const Start* start = cluster.facts(start_launcher, head_id, line.name)) return {start->refusal, true};
  if (cluster.evidence.result(result_key(start_launcher.name, line.name), head_id) != nullptr) return {};
  Groups<std::string> objections;
  for (const HostId host : hosts)
    if (const Place* place = cluster.facts(prepare, host); place != nullptr && !place->objection.empty())
      objections[place->objection].push_back(host);
  if (!objections.empty())
    return {text("on {}, {}", cluster.names(objections.begin()->second), objections.begin()->first), true};
  if (core_guard_of(cluster, line) == CoreGuard::none)
    return {text("a daemon that crashed on {} would overwrite a core file, and the remote shell cannot be "
                 "told not to; put ulimit -S -c 0 into your rc file there",
                 cluster.names(hosts_that_dump_core(cluster))),
            true};
  HostIds needed = line.hosts;
  needed.push_back(head_id);
  Groups<Unfitness> unfit;
  for (const HostId host : needed)
    if (const auto why = unfitness_of(cluster, line, host)) unfit[*why].push_back(host);
  if (unfit.empty()) return {};
  return {describe(unfit.begin()->first, cluster.names(unfit.begin()->second))};
}

// Larger launches are silent for longer: 0.5% of --timeout more for each of the first 1,000 hosts.
Millis Overview::patience() const {
  const Millis usual =
      Millis(cluster.options.timeout_ms) * (200 + std::min<long>(std::ssize(line.hosts), 1000)) / 200;
  return line.patience_ms == 0 ? usual : std::min(usual, Millis(line.patience_ms));
}

const Progress& Overview::on_head() const {
  static const Progress nothing;
  return progress.contains(head_id) ? *progress.at(head_id) : nothing;
}

const StepQueue* Overview::queue() const {
  return all_have_started() ? nullptr : cluster.facts(read_queue, head_id, line.name);
}

bool Overview::may_be_queued() const {
  return scheduler_of(cluster.job).steps != nullptr && !cluster.starter.uses_ssh() && !line.is_experiment &&
         !all_have_started() && (queue() != nullptr || Millis(on_head().quiet_ms) > moment_to_answer);
}

HostIds Overview::hosts_with(const std::function<bool(const Rank&)>& property) const {
  HostIds found;
  for (const auto& [host, seen] : progress)
    if (any_in(seen->ranks, property)) found.push_back(host);
  return found;
}

void Overview::for_each_rank(
    const std::function<void(HostId, const Rank&, const Surroundings&)>& visit) const {
  for (const auto& [host, seen] : progress)
    for (const Rank& rank : seen->ranks)
      if (rank.stage > RankStage::inspecting) visit(host, rank, seen->surroundings[rank.surroundings]);
}

std::map<int, HostId> Overview::hosts_of_ranks() const {
  std::map<int, HostId> found;
  for_each_rank([&](HostId host, const Rank& rank, const Surroundings&) {
    if (rank.size > 0) found[rank.number] = host;
  });
  return found;
}

std::set<HostPair> Overview::pairs_that_lack_messages() const {
  const std::map<int, HostId> host_of = hosts_of_ranks();
  std::set<HostPair> pairs;
  for_each_rank([&](HostId host, const Rank& rank, const Surroundings&) {
    for (const auto* peers : {&rank.awaits_small, &rank.awaits_large})
      for (const int peer : *peers)
        if (host_of.contains(peer)) pairs.insert(std::minmax(host, host_of.at(peer)));
  });
  return pairs;
}

// A launch may get past most faults by itself, once the kernel has given up on a neighbour after three
// seconds.
bool Overview::waits_on_known_fault() const {
  const bool had_time = is_quiet_for(std::max(time_to_fall_back, patience() / 3));
  if (line.named_culprits.empty() || !(had_time || (line.are_firewalled && is_quiet_for(moment_to_answer))))
    return false;
  const auto is_named = [&](HostId host) { return std::ranges::binary_search(line.named_culprits, host); };
  for (const auto& [host, seen] : progress) {
    const auto leads_to_culprit = [&](IpAddress address) { return any_in(owners_of(address), is_named); };
    if (any_in(seen->unanswered, leads_to_culprit) || (is_named(host) && !seen->unanswered.empty()))
      return true;
    const bool has_lost_daemon =
        seen->processes == 0 && has(expected, host) && !on_head().launcher_lines.empty();
    if (had_time && is_named(host) && has_lost_daemon) return true;
  }
  const std::set<HostPair> pairs = had_time ? pairs_that_lack_messages() : std::set<HostPair>{};
  return !pairs.empty() &&
         all_in(pairs, [&](const HostPair& pair) { return is_named(pair.first) || is_named(pair.second); });
}

HostIds Overview::owners_of(IpAddress address) const {
  if (owners_.empty())
    for (const HostId host : without(hosts, [&](HostId one) { return !cluster.is_reached(one); }))
      for (const auto& interface : cluster.machine(host).interfaces)
        for (const auto& own : interface.addresses) owners_[own.address].push_back(host);
  return owners_[address];
}

// Ranks that spin while they start can keep the watching probe from the CPU for a while.
bool Overview::may_answer_later(const Result& look) const {
  constexpr int patiences_while_starved = 6;
  const Result* launch = cluster.evidence.result(result_key(start_launcher.name, line.name), head_id);
  return look.ending == Ending::timed_out && launch != nullptr && launch->asked_ms != 0 &&
         Millis(look.answered_ms - launch->asked_ms) < patiences_while_starved * patience();
}

bool Overview::is_disturbed() const {
  const auto has_stopped_reporting = [&](HostId host) {
    const Result* result = cluster.evidence.result(result_key(watch.name, line.name), host);
    return result != nullptr && result->ending != Ending::answered && !may_answer_later(*result);
  };
  const auto was_lost = [&](HostId host) { return cluster.evidence.login(host).reach == Reach::lost; };
  const auto helper_did_not_start = [](const Rank& rank) {
    return rank.died && rank.stage == RankStage::inspecting;
  };
  return cluster.facts(start_launcher, head_id, line.name) == nullptr || !cluster.is_reached(head_id) ||
         any_in(hosts, has_stopped_reporting) || any_in(line.hosts, was_lost) || on_head().lacks_stand_in ||
         any_rank(helper_did_not_start);
}

// Where an enclosure hides the size of the job, each rank may take itself for all of it.
bool Overview::may_run_alone() const {
  return cluster.job.launch.has_enclosure() &&
         any_rank([](const Rank& rank) { return rank.announced_size == 0 && rank.size == 1; });
}

bool Overview::all_have_started() const {
  if (may_run_alone() && !is_quiet_for(moment_to_fail)) return false;
  if (announced > 0) return started == announced;
  // Where the launcher does not tell the size, only the list says whether ranks are still to come.
  return started > 0 && all_in(expected, [&](HostId host) { return has_ranks(host); });
}

bool Overview::holds_ranks() const {
  if (!cluster.starter.trial_habits().init_may_lack_barrier) return false;
  const auto is_on_its_way = [](const Rank& rank) { return !rank.is_at_rest(/*is_held=*/true); };
  return !all_have_started() || any_rank(is_on_its_way);
}

bool Overview::all_are_done() const {
  const auto is_unfinished = [&](const Rank& rank) {
    return rank.stage != RankStage::done || rank.has_failed() ||
           (rank.has_left_init() && rank.size != started);
  };
  return all_have_started() && !any_rank(is_unfinished);
}

bool Overview::is_quiet_for(Millis time) const {
  return all_in(progress, [&](const auto& entry) { return Millis(entry.second->quiet_ms) > time; });
}

// Once a call has failed on one rank, the others may wait in it for ever.
bool Overview::awaits_optional_calls() const {
  const bool one_has_failed = any_rank([](const Rank& rank) { return !rank.refused_calls.empty(); });
  return any_rank([](const Rank& rank) { return rank.makes_optional_calls; }) && !on_head().launcher_status &&
         !line.is_experiment && !is_quiet_for(one_has_failed ? moment_to_fail : patience()) &&
         Millis(on_head().age_ms) <= most_patiences * patience();
}

bool Overview::failure_is_clear() const {
  RankStage stage = RankStage::done;
  for (const auto& [host, seen] : progress)
    for (const Rank& rank : seen->ranks)
      if (rank.has_failed()) stage = std::min(stage, rank.stage);
  if (stage == RankStage::done) return false;
  if (line.is_experiment) return true;
  const auto may_still_fail = [&](const Rank& rank) { return !rank.has_failed() && rank.stage <= stage; };
  return (started >= announced && !any_rank(may_still_fail)) || is_quiet_for(moment_to_fail);
}

bool Overview::has_had_last_look() const {
  return cluster.evidence.result(result_key(watch.name, line.name + last_look), head_id) != nullptr;
}

RankStage Overview::failed_stage() const {
  RankStage failed = RankStage::done;
  RankStage earliest = started < announced || started == 0 ? RankStage::starting : RankStage::done;
  for (const auto& [host, seen] : progress) {
    for (const Rank& rank : seen->ranks) {
      if (rank.has_failed()) failed = std::min(failed, rank.stage);
      earliest = std::min(earliest, rank.stage);
    }
  }
  if (failed != RankStage::done) return failed;
  // All are done, and yet they did not make one job.
  return earliest == RankStage::done ? RankStage::initialising : earliest;
}

bool Overview::spares_head() const {
  return cluster.starter.uses_ssh() ||
         (cluster.starter.habits.calls_back && failed_stage() == RankStage::starting);
}

Course Overview::course() const {
  if (progress.size() == hosts.size() && all_are_done())
    return awaits_optional_calls() && !is_disturbed() ? Course::running : Course::passed;
  if (is_disturbed()) return Course::disturbed;
  if (progress.size() < hosts.size()) return line.is_called_off ? Course::too_slow : Course::running;
  if (on_head().launcher_status || has_had_last_look() || failure_is_clear()) return Course::failed;
  if (may_run_alone() && started > 1 && is_quiet_for(moment_to_fail)) return Course::failed;
  if (queue() != nullptr && queue()->waits_for_ever()) return Course::stalled;
  if (is_quiet_for(patience()) || waits_on_known_fault()) return Course::stalled;
  const bool is_overdue =
      line.is_experiment ? line.is_called_off : Millis(on_head().age_ms) > most_patiences * patience();
  return is_overdue ? Course::too_slow : Course::running;
}

}  // namespace cc::checks::trial
