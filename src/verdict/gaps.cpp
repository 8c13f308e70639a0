// Nothing passes unchecked: every host or operation that gave no facts ends up in a finding.
#include "verdict/judge.hpp"

namespace cc {
namespace {

std::string fix_for_no_probe(LoginProblem problem, const Steps& steps) {
  if (problem == LoginProblem::went_silent) return "look at the host's load and its link, or raise --timeout";
  if (problem == LoginProblem::job_is_gone)
    return text("{} is left from a job that has ended: start a new shell, and a new job in it",
                steps.variables.job);
  if (problem == LoginProblem::step_refused)
    return text("deal with what {} objects to, or pass --transport ssh", steps.command);
  if (problem == LoginProblem::lacks_libraries)
    return "this build needs its libraries at the same paths on every host: build it in a folder that the "
           "hosts share, or use the static program from the archive";
  return "for another architecture or nowhere to execute, install the probe there and pass --probe PATH";
}

std::string fix_for_no_task(LoginProblem problem, const Steps& steps) {
  if (problem == LoginProblem::failed_setup)
    return "have the administrators mend the site's task prolog or plug-in there, which fails before each "
           "task";
  if (problem == LoginProblem::library_path)
    return "take the folder at fault out of LD_LIBRARY_PATH, or have its file system mounted again there";
  return "on those nodes, as root: " + steps.restart_command;
}

void report_unreached(const Steps& steps, Reach reach, const std::string& reason, LoginProblem problem,
                      const HostIds& hosts, Findings& findings) {
  const auto add = [&](const char* code, const std::string& message, const std::string& fix) -> Finding& {
    Finding& finding = findings.add(code, Severity::warning, hosts, message).evidence(reason);
    finding.fix = fix;
    finding.unchecked = finding.spared.needs_remote_twin = true;
    return finding;
  };
  switch (reach) {
    case Reach::not_needed:
      findings.add("probe.not-needed", Severity::note, hosts,
                   text("the launch does not use {}, so it was not checked", the_culprits));
      break;
    case Reach::login_failed:
      add("probe.login-failed", "could not log in to " + the_culprits, "run the ssh check for the cause")
          .links.follows = {Cause::login};
      break;
    case Reach::not_tried:
      add("probe.not-tried", text("{} not tried: {}", count_of(hosts.size(), "host"), the_culprits),
          "fix the logins that were denied, then run again")
          .links.follows = {Cause::login};
      break;
    case Reach::no_probe:
      add("probe.cannot-run", text("the probe cannot run on {}, so nothing was checked there", the_culprits),
          fix_for_no_probe(problem, steps));
      break;
    case Reach::not_started: {
      Finding& finding =
          add("probe.not-started", text("{} cannot start a task on {}", steps.command, the_culprits),
              fix_for_no_task(problem, steps));
      finding.severity = Severity::error;
      finding.unchecked = false;
      break;
    }
    case Reach::lost:
      add("probe.lost", text("lost {} during the check", the_culprits),
          "look at the host's load and its logs, then run again");
      break;
    default:
      add("probe.out-of-time", text("the deadline passed before {} could be checked", the_culprits),
          "raise --deadline");
  }
}

// The launch would be refused just as the probes' step was.
void blame_ended_job(const Job& job, Finding& finding) {
  finding.code = "probe.job-ended";
  finding.message = text("this shell's variables name a {} job that is not running, so no step can start",
                         scheduler_of(job).title);
  finding.severity = Severity::error;
  finding.unchecked = false;
  finding.hosts = {head_id};
  finding.spared.all = true;
}

void note_out_of_service(const std::vector<Node>& nodes, Findings& findings) {
  constexpr std::size_t most_reasons = 20;
  if (nodes.empty()) return;
  const Scheduler& scheduler = scheduler_with(&Scheduler::node_states);
  Finding finding{
      "probe.out-of-service",
      Severity::note,
      {},
      text("{} has {} out of service, so nothing was checked there", scheduler.title, the_culprits)};
  std::map<std::string, Strings> by_reason;
  for (const Node& node : nodes) {
    finding.absent_hosts.push_back(node.hostname);
    by_reason[lower(node.state) + (node.reason.empty() ? "" : ": " + node.reason)].push_back(node.hostname);
  }
  for (const auto& [reason, names] : by_reason)
    if (finding.details.size() < most_reasons) finding.detail(fold_briefly(names), reason);
  if (by_reason.size() > most_reasons)
    finding.detail("others", scheduler.node_states->reasons_command + " lists them all");
  finding.fix =
      text("test a repaired node before you resume it: clustercheck --mpi {} -w NODE", scheduler.name);
  findings.list.push_back(std::move(finding));
}

void report_unreached_hosts(const Cluster& cluster, Findings& findings) {
  const std::set<std::string> excluded(cluster.job.excluded.begin(), cluster.job.excluded.end());
  Groups<std::pair<Reach, std::string>> unreached;
  for (HostId host = 0; host < cluster.job.host_count(); ++host) {
    if (cluster.is_reached(host) || (host != head_id && excluded.contains(cluster.name(host)))) continue;
    const Login& login = cluster.evidence.login(host);
    const Result* greeting = cluster.evidence.result(machine_operation.name, host);
    if (login.reach == Reach::reached && greeting != nullptr)
      unreached[{Reach::no_probe, greeting->error}].push_back(host);
    else if (login.reach == Reach::reached)
      unreached[{Reach::out_of_time, ""}].push_back(host);
    else
      unreached[{login.reach, login.reach == Reach::login_failed ? "" : login.reason}].push_back(host);
  }
  for (const auto& [cause, hosts] : unreached) {
    const auto& [reach, reason] = cause;
    const Login& example = cluster.evidence.login(hosts[0]);
    report_unreached(steps_of(cluster.job), reach, reach == Reach::login_failed ? example.reason : reason,
                     example.problem, hosts, findings);
    if (example.problem == LoginProblem::job_is_gone && cluster.job.has_launch_line() &&
        cluster.starter.asks_scheduler())
      blame_ended_job(cluster.job, findings.list.back());
  }
}

// The launcher would ask for its daemons' tasks just as the probes did.
void report_refused_tasks(const Cluster& cluster, Findings& findings) {
  const Job& job = cluster.job;
  const Scheduler& scheduler = scheduler_of(job);
  if (cluster.options.transport != TransportKind::tasks || scheduler.task_shell == nullptr) return;
  HostIds hosts;
  std::size_t tried = 0;
  for (HostId host = 1; host < job.host_count(); ++host) {
    const Login& login = cluster.evidence.login(host);
    tried += login.reach == Reach::not_needed ? 0 : 1;
    if (job.running ? login.reach == Reach::login_failed : !login.refused_task.empty()) hosts.push_back(host);
  }
  if (hosts.empty()) return;
  const bool stops_launch = job.has_launch_line() && !job.running && cluster.starter.asks_scheduler();
  Finding& finding = findings.add(
      "probe.task-refused", stops_launch ? Severity::error : Severity::warning, hosts,
      job.running ? text("the job has no slot to spare on {}, and ssh fails there too", the_culprits)
                  : text("{} starts no task of this job on {}, so the launcher cannot start its daemon there",
                         scheduler.title, the_culprits));
  const Login& example = cluster.evidence.login(hosts.front());
  finding.evidence(example.refused_task.empty() ? example.reason : example.refused_task);
  finding.fix = job.running ? "ask for two slots or more on each node, or let ssh reach the nodes"
                            : scheduler.task_shell->refusal_advice;
  finding.unchecked = job.running.has_value();
  finding.links.explains = {Cause::login};
  finding.spared.all = hosts.size() == tried;
}

Groups<std::string> report_missing_results(const Cluster& cluster, const Strings& selected,
                                           Findings& findings) {
  Groups<std::string> checks;
  std::map<HostId, std::pair<Strings, Strings>> missing;  // what timed out, and what failed
  for (const auto& [key, results] : cluster.evidence.results) {
    const std::string check = before(key, ".");
    for (const auto& [host, result] : results) {
      if (result.ending == Ending::answered || !cluster.is_reached(host) ||
          (check != "probe" && !has(selected, check)))
        continue;
      checks[check].push_back(host);
      if (result.ending == Ending::timed_out)
        missing[host].first.push_back(key);
      else
        missing[host].second.push_back(key + ": " + result.error);
    }
  }
  Groups<std::pair<bool, Strings>> alike;
  for (const auto& [host, operations] : missing) {
    if (!operations.first.empty()) alike[{true, operations.first}].push_back(host);
    if (!operations.second.empty()) alike[{false, operations.second}].push_back(host);
  }
  for (const auto& [what, hosts] : alike) {
    const auto& [timed_out, operations] = what;
    Finding& finding =
        findings.add(timed_out ? "probe.timed-out" : "probe.failed", Severity::warning, hosts,
                     text("some facts {} on {}",
                          timed_out ? "did not arrive in time" : "could not be gathered", the_culprits));
    finding.evidence(shorten(join(operations, "; "), 300)).unchecked = true;
    if (timed_out) finding.fix = "look for a hung mount or heavy load there, or raise --timeout";
    if (timed_out) finding.links.follows = {Cause::hung_mount};
  }
  return checks;
}

}  // namespace

Groups<std::string> judge_gaps(const Cluster& cluster, const Strings& selected, Findings& findings) {
  note_out_of_service(cluster.evidence.head.out_of_service, findings);
  if (cluster.job.mode == Mode::lint) return {};
  report_refused_tasks(cluster, findings);
  report_unreached_hosts(cluster, findings);
  return report_missing_results(cluster, selected, findings);
}

void count_unexcused_gaps(Case& verdict) {
  std::set<HostId> unexcused;
  for (const Finding& finding : verdict.outcome.findings)
    if (finding.check() == "probe" && finding.waiver.empty())
      unexcused.insert(finding.hosts.begin(), finding.hosts.end());
  for (CheckOutcome& check : verdict.outcome.checks) {
    if (!any_in(check.gaps, [&](HostId host) { return unexcused.contains(host); })) continue;
    check.incomplete = some_facts_are_missing;
    check.lacks_facts = true;
  }
}

}  // namespace cc
