// For node_exporter's textfile collector: no sample timestamps, explicit zeros, no messages in labels.
#include "report/report.hpp"

namespace cc {
namespace {

std::string label(std::string_view name, std::string_view value) {
  const std::string escaped = replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\"");
  return text("{}=\"{}\"", name, escaped);
}

class Metrics {
 public:
  void gauge(std::string_view name, std::string_view help) {
    name_ = text("clustercheck_{}", name);
    out += text("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
  }
  void sample(const Strings& labels, const auto& value) {
    out += text("{}{} {}\n", name_, labels.empty() ? "" : "{" + join(labels, ",") + "}", value);
  }
  std::string out;

 private:
  std::string name_;
};

void add_speeds(const Job& job, const Outcome& outcome, Metrics& metrics) {
  if (outcome.speeds.empty()) return;
  const auto labels_of = [&](const LinkSpeed& link, Strings more = {}) {
    more.insert(more.begin(), {label("host", job.host(link.host).name), label("device", link.device)});
    return more;
  };
  constexpr double bytes_per_megabit = 125'000;
  metrics.gauge("link_bytes_per_second", "The best throughput of the link against any partner.");
  for (const LinkSpeed& link : outcome.speeds) {
    metrics.sample(labels_of(link, {label("direction", "out")}), link.megabits_out * bytes_per_megabit);
    metrics.sample(labels_of(link, {label("direction", "in")}), link.megabits_in * bytes_per_megabit);
  }
  metrics.gauge("link_retransmitted_ratio",
                "The share of packets that were sent again, in the worse direction.");
  for (const LinkSpeed& link : outcome.speeds) metrics.sample(labels_of(link), link.resent_share);
  metrics.gauge("link_round_trip_seconds", "The shortest round trip to any partner.");
  for (const LinkSpeed& link : outcome.speeds)
    metrics.sample(labels_of(link), static_cast<double>(link.round_trip_us) / 1e6);
}

}  // namespace

std::string render_prometheus(const Job& job, const Outcome& outcome) {
  std::map<std::pair<std::string, Severity>, int> by_check;
  std::map<std::pair<std::string, Severity>, int> by_code;
  std::map<std::pair<HostId, Severity>, int> by_host;
  for (const auto& finding : outcome.findings) {
    if (!finding.waiver.empty()) continue;
    ++by_check[{finding.check(), finding.severity}];
    ++by_code[{finding.code, finding.severity}];
    for (const HostId host : finding.hosts) ++by_host[{host, finding.severity}];
  }
  Metrics metrics;
  metrics.gauge("last_run_timestamp_seconds", "When the hosts were checked.");
  metrics.sample({}, outcome.taken);
  metrics.gauge("run_duration_seconds", "How long the check took.");
  metrics.sample({}, static_cast<double>(outcome.duration_ms) / 1000);
  metrics.gauge("verdict", "1 for the verdict of the run, 0 for the others.");
  for (const Status status : {Status::pass, Status::warn, Status::fail, Status::incomplete})
    metrics.sample({label("verdict", name_of(status))}, status == outcome.verdict ? 1 : 0);
  metrics.gauge("hosts", "Hosts in the list.");
  metrics.sample({}, job.listed.size());
  metrics.gauge("unchecked_hosts", "Hosts that could not be checked.");
  metrics.sample({}, outcome.unreached.size());
  metrics.gauge("unseen", "Parts of the launch or image that could not be looked at.");
  metrics.sample({}, outcome.unseen.size());
  if (outcome.running_job) {
    metrics.gauge("job_state", "1 for the state of the job that --hung looked at, 0 for the others.");
    for (const auto& state : names_of<JobState>())
      metrics.sample({label("state", state)}, state == name_of(outcome.running_job->state) ? 1 : 0);
  }
  metrics.gauge("check_status", "1 for the status of each check, 0 for the others.");
  for (const auto& check : outcome.checks)
    for (const auto& status : names_of<Status>())
      metrics.sample({label("check", check.name), label("status", status)},
                     status == name_of(check.status) ? 1 : 0);
  metrics.gauge("findings", "Findings that are not waived.");
  for (const auto& check : outcome.checks)
    for (const Severity severity : {Severity::error, Severity::warning, Severity::note})
      metrics.sample({label("check", check.name), label("severity", name_of(severity))},
                     by_check[{check.name, severity}]);
  metrics.gauge("host_findings", "Findings that name the host as a culprit.");
  for (const HostId host : job.listed)
    for (const Severity severity : {Severity::error, Severity::warning})
      metrics.sample({label("host", job.host(host).name), label("severity", name_of(severity))},
                     by_host[{host, severity}]);
  metrics.gauge("code_findings", "Findings that are not waived, for each code that has any.");
  for (const auto& [kind, count] : by_code)
    metrics.sample({label("code", kind.first), label("severity", name_of(kind.second))}, count);
  metrics.gauge(
      "host_reached",
      "1 if the host was checked, 0 if it could not be. Nodes that are out of service are left out.");
  const std::set<HostId> unreached(outcome.unreached.begin(), outcome.unreached.end());
  for (const HostId host : job.mode == Mode::lint ? HostIds{} : job.listed)
    metrics.sample({label("host", job.host(host).name)}, unreached.contains(host) ? 0 : 1);
  metrics.gauge("out_of_service_hosts", "Nodes that Slurm has down, drained, in maintenance or powered off.");
  metrics.sample({}, outcome.out_of_service);
  add_speeds(job, outcome, metrics);
  return metrics.out;
}

}  // namespace cc
