// How far the job got, and what its processes do, with those that are alike put together.
#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

std::string predicate_of_activity(const Member& member) {
  if (member.activity == Activity::in_debugger) return "is held by a debugger";
  if (member.sends) return "exchanges messages";
  if (member.activity == Activity::awaiting_launcher)
    return "waits for the launcher, as in MPI_Init or MPI_Finalize";
  if (member.activity == Activity::sleeping) return member.writes ? "writes output" : "sleeps";
  if (member.part != Part::rank) return "is running";
  return member.writes ? "is running and writes output" : "is running and sends nothing";
}

// Empty for a launcher or daemon that waits as usual.
std::string predicate_of(const JobView& view, const Seen& seen) {
  const Member& member = seen.member;
  if (const Wait* fault = seen.fault()) {
    // Each rank has a port of its own, which would keep the ranks that wait for one host apart.
    std::string words = replace_all(predicate_of_wait(view, *fault), text(" port {}", fault->port), "");
    if (fault->what == Awaited::fifo && !fault->path.empty()) words = "waits to open " + fault->path;
    return words + place_of(seen);
  }
  if (!member.input.empty()) return "waits for data from " + member.input + place_of(seen);
  const bool is_on_pipe = seen.sleeps_on(Sleep::On::reading) || seen.sleeps_on(Sleep::On::writing);
  const bool is_outside_mpi = seen.has_stack() && !seen.is_in_call();
  if (seen.is_rank() && !member.chain.links.empty() && (is_on_pipe || (is_outside_mpi && !member.is_busy)))
    return describe_sleep(member.chain.own()) + place_of(seen);
  if (is_outside_mpi && member.activity == Activity::sleeping) return "sleeps" + place_of(seen);
  // A rank that computes is at another line in each sample.
  if (is_outside_mpi) return predicate_of_stack({.function = seen.stack->function});
  if (seen.has_stack()) return predicate_of_stack(*seen.stack);
  for (const Wait& wait : member.waits)
    if (wait.what != Awaited::timer && member.part != Part::login) return predicate_of_wait(view, wait);
  const bool is_a_sleep = member.name == "sleep";
  const bool is_below_script = member.part == Part::script && member.id != view.job.process;
  return seen.is_rank() || is_below_script || is_a_sleep ? predicate_of_activity(member) : "";
}

ProcessGroup describe_group(const JobView& view, const std::string& predicate, const Alike& members) {
  ProcessGroup group{sentence_about(view, members, predicate), hosts_of(members), ranks_of(members)};
  // Where most ranks are needs no saying.
  if (group.hosts.size() > 1 && 2 * std::ssize(group.ranks) > view.ranks)
    group.sentence = subject_of(members) + " " + predicate_for(members, predicate);
  if (!members.front()->has_stack()) return group;
  group.call = members.front()->stack->call;
  const Stack& stack = *members.front()->stack;
  group.function = readable_name(stack.function);
  if (stack.line == 0 || any_in(members, [&](const Seen* seen) {
        return !seen->has_stack() || seen->stack->line != stack.line;
      }))
    return group;
  group.file = stack.file;
  group.line = stack.line;
  if (predicate == predicate_of_stack({.function = stack.function}))
    group.sentence = sentence_about(view, members, predicate_of_stack(stack));
  return group;
}

std::vector<ProcessGroup> groups_of(const JobView& view) {
  std::map<std::pair<std::string, std::string>, Alike> alike;  // by predicate, and by who they are
  for (const Seen& seen : view.members)
    if (const std::string predicate = predicate_of(view, seen); !predicate.empty())
      alike[{predicate, seen.is_rank() ? "" : subject_of({&seen})}].push_back(&seen);
  std::vector<std::pair<std::string, Alike>> sorted;
  for (auto& [key, members] : alike) sorted.emplace_back(key.first, std::move(members));
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) {
    const Seen& first = *entry.second.front();
    return std::tuple{first.fault() == nullptr, entry.second.size(), first.member.rank};
  });
  std::vector<ProcessGroup> groups;
  for (const auto& [predicate, members] : sorted) groups.push_back(describe_group(view, predicate, members));
  return groups;
}

// As in "on node[1,3]; none on node2; node4 was not seen".
std::string presence(const JobView& view, const HostIds& wanted, const HostIds& present) {
  HostIds absent;
  HostIds unseen;
  for (const HostId host : wanted)
    if (!std::ranges::binary_search(present, host))
      (view.sights.contains(host) ? absent : unseen).push_back(host);
  const Cluster& cluster = view.cluster;
  Strings parts;
  if (!present.empty()) parts.push_back("on " + cluster.names(present));
  if (!absent.empty()) parts.push_back("none on " + cluster.names(absent));
  if (!unseen.empty()) parts.push_back("not seen on " + cluster.names(unseen));
  return join(parts, "; ");
}

// The scheduler's command that has been given a step to start and has started nothing, or "".
std::string waiting_step_command(const JobView& view, const JobPicture& picture) {
  if (!view.job.step.empty() || view.ranks != 0 || !picture.with_daemon.empty()) return "";
  for (const Seen& seen : view.members)
    if (scheduler_with_command(seen.member.name) != nullptr) return seen.member.name;
  return "";
}

void describe_progress(const JobView& view, JobPicture& picture) {
  const Cluster& cluster = view.cluster;
  HostIds workers;
  for (const HostId host : cluster.job.listed)
    if (cluster.ranks(host) > 0 && !picture.has_all_ranks) workers.push_back(cluster.first_alias(host));
  sort_unique(workers);
  for (const Seen& seen : view.members)
    if (seen.member.part == Part::daemon && seen.host != head_id) picture.with_daemon.push_back(seen.host);
  sort_unique(picture.with_daemon);
  for (const auto& [host, count] : view.ranks_by_host) picture.with_ranks.push_back(host);
  if (view.job.is_script) return;

  const HostIds nodes = without(workers, [](HostId host) { return host == head_id; });
  const std::string daemons = presence(view, nodes, picture.with_daemon);
  if (cluster.starter.habits.calls_back && !daemons.empty()) picture.progress.push_back({"daemons", daemons});
  const std::string count = picture.expected_ranks >= std::max(picture.ranks, 1)
                                ? text("{} of {}", picture.ranks, picture.expected_ranks)
                                : std::to_string(picture.ranks);
  const std::string where = presence(view, workers, picture.with_ranks);
  picture.progress.push_back({"ranks", where.empty() ? count : count + ", " + where});
  if (const std::string command = waiting_step_command(view, picture); !command.empty())
    picture.progress.push_back(
        {"step", command + (view.job.queue.is_waiting
                                ? " waits for CPUs or memory that other steps hold"
                                : " has started nothing; other steps may hold the job's CPUs")});
  std::map<std::string, Strings> others;  // their processes, by their state
  for (const OtherLaunch& other : view.job.others)
    others[name_of(other.state)].push_back(std::to_string(other.process));
  for (const auto& [state, ids] : others)
    picture.progress.push_back(
        {"beside", text("{}, {}: --pid {}", count_of(ids.size(), "other launcher"), state, join(ids, ", "))});
}

JobState state_of(const JobView& view) {
  if (view.has_ended()) return JobState::ended;
  if (view.advances()) return JobState::advancing;
  const bool may_have_ranks =
      any_in(view.members, [](const Seen& seen) { return seen.is_rank() || seen.member.is_closed; });
  return may_have_ranks || view.job.is_script ? JobState::quiet : JobState::starting;
}

// Ranks that are absent may also have finished, so others must be seen to wait for them.
HostIds awaited_hosts(const JobView& view, const JobPicture& picture) {
  const bool is_waiting = picture.state == JobState::starting ? waiting_step_command(view, picture).empty()
                                                              : view.awaits_launcher;
  if (!is_waiting || picture.has_all_ranks || picture.shows_progress) return {};
  const Cluster& cluster = view.cluster;
  return without(cluster.job.listed,
                 [&](HostId host) { return view.ranks_by_host.contains(cluster.first_alias(host)); });
}

// Ranks that use a GPU may wait for that.
bool do_all_ranks_wait(const JobView& view) {
  const auto all_ranks = [&](const auto& holds) {
    return view.ranks > 0 &&
           all_in(view.members, [&](const Seen& seen) { return !seen.is_rank() || holds(seen); });
  };
  if (view.shows_progress() || view.ranks < view.expected_ranks()) return false;
  return all_ranks([](const Seen& seen) { return seen.member.activity == Activity::awaiting_launcher; }) ||
         (all_ranks_await_others(view) && all_ranks([](const Seen& seen) { return !seen.stack->uses_gpu; }));
}

bool is_probably_stuck(const JobView& view, const Findings& findings) {
  const bool has_warning =
      any_in(findings.list, [](const Finding& one) { return one.severity != Severity::note; });
  return has_warning &&
         (view.can_no_rank_advance() || (!view.output.reader.links.empty() && !view.shows_progress()));
}

}  // namespace

JobPicture picture_of(const JobView& view, const Findings& findings) {
  const RunningJob& job = view.job;
  JobPicture picture;
  picture.state = state_of(view);
  picture.has_all_ranks = view.has_all_ranks();
  picture.is_overdue = view.is_overdue();
  picture.shows_progress = view.shows_progress();
  picture.all_ranks_wait = do_all_ranks_wait(view);
  picture.is_suspended = view.is_suspended();
  picture.may_compute = view.may_compute();
  picture.is_probably_stuck = is_probably_stuck(view, findings);
  picture.mark = view.mark();
  picture.ranks = view.ranks;
  picture.expected_ranks = view.expected_ranks();
  picture.title = text(
      "{}{} (process {} on {}) started {} ago{}", job.id.empty() ? "" : text("Job {}: ", job.id),
      job.is_script && !job.id.empty() ? "its script" : job.name, job.process, view.cluster.name(head_id),
      duration_text(job.age_s), job.is_script ? ", and runs no launcher now" : "");
  describe_progress(view, picture);
  picture.awaited_hosts = awaited_hosts(view, picture);
  picture.groups = groups_of(view);
  picture.has_lost_connection = view.output.tells_of_lost_connection;
  picture.output_file = view.output.file;
  picture.decisive_lines = view.output.lines;
  return picture;
}

}  // namespace cc::checks::hung
