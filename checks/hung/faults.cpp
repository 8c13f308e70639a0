// Processes that are stopped, or blocked on something of their own host.
#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

// By what they wait for, and by who they are.
using WaitKey = std::tuple<std::string, Part, std::string>;
using Waiters = std::map<WaitKey, Alike>;

Waiters waiters_for(const JobView& view, Awaited what) {
  const auto works = [](const Seen& seen) { return seen.member.activity == Activity::running; };
  // A script may start one command to wait for another.
  if (view.job.is_script && any_in(view.members, works)) return {};
  Waiters waiters;
  for (const Seen& seen : view.members) {
    const auto wait = std::ranges::find(seen.member.waits, what, &Wait::what);
    if (wait == seen.member.waits.end()) continue;
    const std::string who = seen.is_rank() ? "" : subject_of({&seen});
    waiters[{predicate_of_wait(view, *wait), seen.member.part, who}].push_back(&seen);
  }
  return waiters;
}

Waiters::const_iterator first_of(const Waiters& waiters) {
  return std::ranges::min_element(waiters, {}, [](const auto& entry) { return entry.second.front(); });
}

// Only a process on the same host can open a FIFO's other end, and a rank that runs may be about to.
bool may_get_a_partner(const JobView& view, const Waiters& waiters) {
  std::set<HostId> with_runner;
  for (const Seen& seen : view.members)
    if (seen.is_rank() && seen.member.activity == Activity::running && !seen.has_stack() &&
        seen.fault() == nullptr)
      with_runner.insert(seen.host);
  return all_in(waiters, [&](const auto& entry) {
    return all_in(entry.second, [&](const Seen* seen) { return with_runner.contains(seen->host); });
  });
}

// In a job that advances, ranks may well queue for a file. A stopped process is always worth a word.
Severity severity_of_wait(const JobView& view, Awaited what) {
  const bool others_have_their_turn = view.exchanges_messages || (what != Awaited::fifo && view.advances());
  return what != Awaited::continuation && others_have_their_turn ? Severity::note : Severity::error;
}

// By the holder: one that is at work will let go, and so will a rank, unless all ranks wait.
void weigh_lock(const JobView& view, const Waiters& waiters, Finding& finding) {
  const auto is_with_rank_that_waits = [&](const Seen* seen) {
    return seen->member.chain.outlook == Outlook::with_rank && view.can_no_rank_advance() &&
           !view.is_a_witness(*seen);
  };
  const auto is_hopeless = [&](const Seen* seen) {
    return seen->member.awaits_outsiders_lock || (is_with_rank_that_waits(seen) && !view.has_open_wait());
  };
  const auto is_in_doubt = [&](const Seen* seen) {
    const WaitChain& chain = seen->member.chain;
    return is_with_rank_that_waits(seen) ||
           (chain.outlook == Outlook::unknown && (chain.links.size() > 1 || view.can_no_rank_advance()));
  };
  const auto holds_for_any = [&](const auto& holds) {
    return any_in(waiters, [&](const auto& entry) { return any_in(entry.second, holds); });
  };
  describe_chain(view, *first_of(waiters)->second.front(), finding);
  if (holds_for_any(is_hopeless)) return;
  if (holds_for_any(is_in_doubt))
    finding.lower_to_warning("the holder may yet let go");
  else
    finding.severity = Severity::note;
}

Finding describe_waiters(const JobView& view, const char* code, Awaited what, const Waiters& waiters) {
  const auto first = first_of(waiters);
  Finding finding{
      code, severity_of_wait(view, what), {}, sentence_about(view, first->second, std::get<0>(first->first))};
  std::size_t others = 0;
  for (const auto& [key, group] : waiters) {
    append(finding.hosts, hosts_of(group));
    others += key == first->first ? 0 : group.size();
  }
  sort_unique(finding.hosts);
  if (others > 0) finding.detail("also", text("{} more in the same way, on {}", others, the_culprits));
  if (const Seen& seen = *first->second.front(); seen.has_stack()) note_source(*seen.stack, finding);
  finding.spared.all = true;
  finding.trial.bearing = Bearing::cause;
  return finding;
}

std::string how_to_continue(const JobView& view, const Waiters& stopped) {
  constexpr std::size_t most_ids = 8;
  const HostId host = stopped.begin()->second.front()->host;
  Strings ids;
  for (const auto& [key, group] : stopped)
    for (const Seen* seen : group)
      for (const Wait& wait : seen->member.waits)
        if (seen->host == host && wait.what == Awaited::continuation && ids.size() < most_ids)
          ids.push_back(std::to_string(wait.id));
  return text("unless that is meant, on {}: kill -CONT {}", view.cluster.name(host), join(ids, " "));
}

// A terminal stops the launcher together with its logins, and Open MPI passes the stop on to all ranks.
void judge_stopped(const JobView& view, Findings& findings) {
  const Waiters stopped = waiters_for(view, Awaited::continuation);
  if (stopped.empty()) return;
  const auto launcher = std::ranges::find_if(stopped, [&](const auto& entry) {
    const Member& member = entry.second.front()->member;
    return member.part == Part::launcher ||
           (member.id == view.job.process && member.part == Part::script && member.is_in_background);
  });
  const bool is_whole_job = launcher != stopped.end();
  Finding finding = describe_waiters(view, "hung.stopped", Awaited::continuation,
                                     is_whole_job ? Waiters{*launcher} : stopped);
  finding.fix = how_to_continue(view, stopped);
  if (is_whole_job) {
    finding.hosts.clear();
    finding.evidence(
        "Ctrl-Z does that, and so does reading the terminal from the background, as for a password");
    finding.fix = "type fg in the shell that started the job";
    if (launcher->second.front()->member.is_in_background)
      finding.fix += "\nto run a job in the background, start it with < /dev/null";
  }
  findings.list.push_back(std::move(finding));
}

}  // namespace

void judge_local_waits(const JobView& view, Findings& findings) {
  judge_stopped(view, findings);
  const auto report = [&](const char* code, Awaited what, const char* fix) -> Finding* {
    const Waiters waiters = waiters_for(view, what);
    if (waiters.empty()) return nullptr;
    findings.list.push_back(describe_waiters(view, code, what, waiters));
    findings.list.back().fix = fix;
    return &findings.list.back();
  };
  Finding* fifo =
      report("hung.fifo", Awaited::fifo,
             "start the program for the FIFO's other end on that same host, or use a regular file");
  if (fifo != nullptr && may_get_a_partner(view, waiters_for(view, Awaited::fifo)))
    fifo->lower_to_warning(
        "another rank there is running, and may yet open it; --stacks shows whether it computes");
  if (fifo != nullptr && view.has_open_wait())
    fifo->lower_to_warning("a process of the job waits for something else, and may open it afterwards");
  if (fifo != nullptr && fifo->hosts == HostIds{head_id} && view.sights.at(head_id)->has_script_at_work)
    fifo->lower_to_warning("another command of the job's script is at work, and may yet open it");
  if (Finding* finding =
          report("hung.lock", Awaited::lock, "find the holder of the lock on that host with: lslocks"))
    weigh_lock(view, waiters_for(view, Awaited::lock), *finding);
  if (Finding* finding =
          report("hung.file-system", Awaited::file_system,
                 "look at that mount and its server; dmesg on the host often names the server")) {
    finding->spared.all = false;
    finding->links.follows = {Cause::hung_mount};
    const auto is_remote = [](const Wait& wait) {
      return wait.what == Awaited::file_system && !wait.may_be_on_local_disk;
    };
    if (!any_in(view.members, [&](const Seen& seen) { return any_in(seen.member.waits, is_remote); }))
      finding->lower_to_warning("that may be a local disk, which is only slow");
  }
}

}  // namespace cc::checks::hung
