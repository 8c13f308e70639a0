// Hosts whose daemon or ranks are not there. A job may still be starting, and ranks may have finished early,
// so being absent is a fault only if something is seen to wait for them.
#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

bool ranks_wait_for_the_absent(const JobView& view) {
  const auto is_finishing = [](const Seen& seen) {
    return seen.stack != nullptr && seen.stack->call == "MPI_Finalize";
  };
  return view.awaits_launcher || (all_ranks_await_others(view) && !any_in(view.members, is_finishing));
}

Finding& report_absence(const char* code, const HostIds& culprits, const std::string& message,
                        Findings& findings) {
  Finding& finding = findings.add(code, Severity::error, culprits, message);
  finding.links.is_symptom = true;
  finding.trial.bearing = Bearing::cause;
  return finding;
}

// When a rank fails, the launcher may end the ranks of some other hosts before it hangs. So among several
// hosts, only those are blamed that its output names. The head's name is in many lines, as their author.
HostIds culprits_among(const JobView& view, const HostIds& hosts) {
  const Cluster& cluster = view.cluster;
  if (hosts.size() == 1) return hosts;
  const std::set<std::string> words = first_labels_in(view.output.lines);
  return without(hosts, [&](HostId host) {
    return host == head_id || !words.contains(first_label(cluster.machine(host).hostname));
  });
}

void report_missing_ranks(const JobView& view, const HostIds& hosts, Findings& findings) {
  constexpr std::size_t longest_line = 150;
  const HostIds culprits = culprits_among(view, hosts);
  Finding& finding =
      report_absence("hung.not-started", culprits,
                     text("ranks on {} have ended or never started, and the others wait for them",
                          culprits.empty() ? view.cluster.names(hosts) : the_culprits),
                     findings);
  // The program itself may have ended them.
  finding.spared.all = true;
  const std::string line = shell_join(view.cluster.job.launch.argv);
  finding.fix =
      line.empty() || line.size() > longest_line
          ? "end the job, and put clustercheck -- before its launch line, so that a trial finds the cause"
          : "end the job, and let a trial find the cause: clustercheck -- " + line;
}

// The hosts where a process is blocked have a finding of their own.
std::set<HostId> hosts_with_faults(const JobView& view) {
  std::set<HostId> hosts;
  for (const Seen& seen : view.members)
    if (seen.fault() != nullptr) hosts.insert(view.destination_of(seen.member).value_or(seen.host));
  return hosts;
}

// Empty unless the numbers of the ranks that are left account for the job's size.
std::vector<int> numbers_of_absent_ranks(const JobView& view) {
  std::set<int> present;
  for (const Seen& seen : view.members)
    if (seen.is_rank()) present.insert(seen.member.rank);
  std::vector<int> absent;
  for (int rank = 0; rank < view.announced_size; ++rank)
    if (!present.contains(rank)) absent.push_back(rank);
  const bool adds_up = view.sees_all_hosts() && std::ssize(absent) == view.announced_size - view.ranks;
  return adds_up ? absent : std::vector<int>{};
}

bool are_all_past_start(const JobView& view) {
  return all_ranks_await_others(view) && all_in(view.members, [](const Seen& seen) {
           return !seen.is_rank() || !starts_with_any(seen.stack->call, {"MPI_Init", "MPI_Finalize"});
         });
}

// Returns whether ranks are known to have started, and to have ended too early.
bool report_ended_ranks(const JobView& view, Findings& findings) {
  const std::vector<int> absent = numbers_of_absent_ranks(view);
  const std::optional<Death>& death = view.output.death;
  const bool has_died = death && death->rank && has(absent, *death->rank) &&
                        any_in(view.members, [](const Seen& seen) { return seen.member.has_mpi; });
  if (absent.empty() || (!has_died && !are_all_past_start(view))) return false;
  const auto named = has_died ? view.host_named(death->host) : std::nullopt;
  const HostIds hosts = named ? HostIds{*named} : view.hosts_short_of_ranks();
  const std::vector<int> ranks = has_died ? std::vector{*death->rank} : absent;
  const bool are_awaited = view.can_no_rank_advance();
  Finding& finding = report_absence(
      "hung.rank-ended", hosts,
      text("{}{} {}, and the other ranks {}", subject_of(ranks), hosts.empty() ? "" : " on " + the_culprits,
           has_died            ? describe_death(*death)
           : ranks.size() == 1 ? "has ended"
                               : "have ended",
           are_awaited ? "wait" : "were left running"),
      findings);
  finding.links.is_symptom = !has_died;
  if (has_died) finding.death = death;
  finding.spared.all = true;
  finding.fix = "end the job, and find out why that rank has ended";
  if (!view.job.step.empty())
    finding.fix += text("\nwith {}, the step ends as soon as a rank fails",
                        steps_of(view.cluster.job).end_on_failure_option);
  if (!are_awaited && has_died && death->signal == 0)
    finding.lower_to_warning("the others may not need it any more; --stacks shows whether they wait");
  return true;
}

}  // namespace

void judge_absent_ranks(const JobView& view, Findings& findings) {
  if (view.has_all_ranks() || report_ended_ranks(view, findings) || view.shows_progress()) return;
  const std::set<HostId> with_login = view.hosts_with_login();
  const std::set<HostId> explained = hosts_with_faults(view);
  const bool are_awaited = ranks_wait_for_the_absent(view);
  HostIds not_logged_in;
  HostIds without_ranks;
  for (const HostId host : view.hosts_short_of_ranks()) {
    if (explained.contains(host)) continue;
    const bool has_login_ended = view.ended_logins > 0 && !with_login.contains(host);
    const bool has_had_its_time = has_login_ended || view.is_overdue() || view.ranks_by_host.contains(host);
    if (!view.has_processes(host) && with_login.contains(host)) {
      if (view.is_overdue() && (view.ranks == 0 || are_awaited)) not_logged_in.push_back(host);
    } else if (are_awaited && has_had_its_time) {
      without_ranks.push_back(host);
    }
  }
  if (!without_ranks.empty()) report_missing_ranks(view, without_ranks, findings);
  if (not_logged_in.empty()) return;
  const std::string age = duration_text(view.job.age_s);
  report_absence("hung.not-started", not_logged_in,
                 text("after {}, the launcher's login to {} has started no daemon", age, the_culprits),
                 findings)
      .fix =
      "see whether the launcher's terminal asks for a password or about a host key, or an rc file waits";
}

}  // namespace cc::checks::hung
