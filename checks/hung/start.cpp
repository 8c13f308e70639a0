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

Finding& report_absence(const HostIds& culprits, const std::string& message, Findings& findings) {
  Finding& finding = findings.add("hung.not-started", Severity::error, culprits, message);
  finding.links.is_symptom = true;
  finding.trial.bearing = Bearing::cause;
  return finding;
}

// When a rank fails, the launcher may end the ranks of some other hosts before it hangs. So among several
// hosts, only those are blamed that its output names. The head's name is in many lines, as their author.
HostIds culprits_among(const JobView& view, const HostIds& hosts) {
  const Cluster& cluster = view.cluster;
  if (hosts.size() == 1) return hosts;
  const LauncherOutput* output = cluster.facts(read_output, head_id);
  if (output == nullptr) return {};
  const std::set<std::string> words = first_labels_in(output->lines);
  return without(hosts, [&](HostId host) {
    return host == head_id || !words.contains(first_label(cluster.machine(host).hostname));
  });
}

void report_missing_ranks(const JobView& view, const HostIds& hosts, Findings& findings) {
  constexpr std::size_t longest_line = 150;
  const HostIds culprits = culprits_among(view, hosts);
  Finding& finding =
      report_absence(culprits,
                     text("ranks on {} have ended or never started, and the others wait for them",
                          culprits.empty() ? view.cluster.names(hosts) : the_culprits),
                     findings);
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

}  // namespace

void judge_start(const JobView& view, Findings& findings) {
  if (view.has_all_ranks() || view.shows_progress()) return;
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
  report_absence(not_logged_in,
                 text("after {}, the launcher's login to {} has started no daemon", age, the_culprits),
                 findings)
      .fix =
      "see whether the launcher's terminal asks for a password or about a host key, or an rc file waits";
}

}  // namespace cc::checks::hung
