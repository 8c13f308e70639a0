// Hosts that are busy or short of memory, unlike the others of their class.
#include "speed/measurement.hpp"

namespace cc::checks::speed {
namespace {

// A rank that shares its CPU holds up all the others, so half a CPU counts.
constexpr std::int64_t most_extra_cpu_percent = 50;
constexpr double least_share_of_usual_memory = 0.5;

struct UsualLoad {
  std::int64_t cpu_percent = 0;
  double free_share = 0;
};

double free_share_of(const Load& load) {
  return load.total_kib <= 0 ? 0
                             : static_cast<double>(load.available_kib) / static_cast<double>(load.total_kib);
}

// For each host that told its load, what is usual in its class.
std::map<HostId, UsualLoad> usual_loads(const Cluster& cluster) {
  Groups<std::string> classes;
  for (const HostId host : cluster.distinct(cluster.workers()))
    if (cluster.facts(watch_load, host, first_stage) != nullptr)
      classes[cluster.job.host(host).node_class].push_back(host);
  std::map<HostId, UsualLoad> found;
  for (const auto& [name, hosts] : classes) {
    std::vector<std::int64_t> busy;
    std::vector<double> free;
    for (const HostId host : hosts) {
      busy.push_back(cluster.facts(watch_load, host, first_stage)->cpu_percent);
      free.push_back(free_share_of(*cluster.facts(watch_load, host, first_stage)));
    }
    const UsualLoad usual{quantile(busy, 0.4), quantile(free, 0.6)};
    for (const HostId host : hosts) found[host] = usual;
  }
  return found;
}

bool is_busy(const Load* load, const UsualLoad& usual) {
  return load != nullptr && load->cpu_percent >= usual.cpu_percent + most_extra_cpu_percent;
}

bool has_another_job(const Cluster& cluster, HostId host, const Load& load) {
  const std::string& own_job = cluster.evidence.head.job_id;
  Strings jobs = load.jobs;
  append(jobs, {load.busiest.job, load.largest.job});
  const auto& node = cluster.job.host(host).node;
  const bool is_allocated = node && own_job.empty() && condition_of(*node).runs_a_job;
  return is_allocated || any_in(jobs, [&](const std::string& id) { return !id.empty() && id != own_job; });
}

void name_consumer(const Consumer& consumer, const std::string& amount, Finding& finding) {
  if (consumer.id == 0) {
    finding.fix = "look for the cause there, as root: top";
    return;
  }
  finding.evidence(
      text("{} (process {}, of uid {}) takes {}", consumer.name, consumer.id, consumer.uid, amount));
  finding.fix =
      text("if that process is left over, on {}, as its owner or root: kill {}", the_culprits, consumer.id);
}

}  // namespace

HostIds busy_suspects(const Cluster& cluster) {
  HostIds hosts;
  for (const auto& [host, usual] : usual_loads(cluster))
    if (is_busy(cluster.facts(watch_load, host, first_stage), usual)) hosts.push_back(host);
  return hosts;
}

HostIds judge_load(const Cluster& cluster, Findings& findings) {
  HostIds taken;
  for (const auto& [host, usual] : usual_loads(cluster)) {
    const Load& load = *cluster.facts(watch_load, host, first_stage);
    if (has_another_job(cluster, host, load)) {
      taken.push_back(host);
      continue;
    }
    if (const Load* later = cluster.facts(watch_load, host, second_stage); is_busy(later, usual)) {
      Finding& finding = findings.add("speed.busy-host", Severity::warning, {host},
                                      the_culprits + " is busy, and its peers are not");
      finding.evidence(text("{}% of a CPU is in use, against {}%", later->cpu_percent, usual.cpu_percent));
      name_consumer(later->busiest, text("{}%", later->busiest.cpu_percent), finding);
    }
    if (load.available_kib > 0 && free_share_of(load) < least_share_of_usual_memory * usual.free_share) {
      Finding& finding = findings.add("speed.low-memory", Severity::warning, {host},
                                      the_culprits + " is short of memory, and its peers are not");
      finding.evidence(text("{:.0f}% of it is available, against {:.0f}%", 100 * free_share_of(load),
                            100 * usual.free_share));
      // Files in /dev/shm and huge pages belong to no process.
      const bool explains_it = 10 * load.largest.resident_kib > load.total_kib - load.available_kib;
      name_consumer(explains_it ? load.largest : Consumer{}, size_text(load.largest.resident_kib * 1024),
                    finding);
    }
  }
  if (!taken.empty())
    findings.add("speed.other-job", Severity::note, taken,
                 text("another job runs on {}, so its load and speed were not judged", the_culprits));
  return taken;
}

}  // namespace cc::checks::speed
