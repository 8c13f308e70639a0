// Whether the nodes that Slurm takes to be usable really are.
#include "clustercheck/check.hpp"
#include "slurm/facts.hpp"

namespace cc::checks::slurm {
namespace {

constexpr const char* second_look = "again";

const Trait munge_state{.name = "munge", .label = "munge's daemon", .may_appear = true};

HostIds slurm_nodes(const Cluster& cluster) {
  return without(cluster.distinct(cluster.reached()), [&](HostId host) {
    return !cluster.job.host(host).node || !condition_of(*cluster.job.host(host).node).has_daemon;
  });
}

// A busy daemon may miss one question, so the second look counts.
const Services* services_of(const Cluster& cluster, HostId host) {
  const Services* later = cluster.facts(ask_services, host, second_look);
  return later != nullptr ? later : cluster.facts(ask_services, host);
}

void report_obstacle(Obstacle obstacle, const std::string& said, const HostIds& hosts, Findings& findings) {
  const auto add = [&](const char* code, const std::string& message) -> Finding& {
    return findings.add(code, Severity::error, hosts, message).evidence(said);
  };
  if (obstacle == Obstacle::controller) {
    add("slurm.controller-unreachable", text("Slurm's controller does not answer {}", the_culprits)).fix =
        "compare the munge key, the clock and slurm.conf there with the controller's, "
        "and look for a firewall";
    return;
  }
  const bool is_munge = obstacle == Obstacle::munge;
  const std::string command = is_munge ? "systemctl restart munge slurmd" : "systemctl restart slurmd";
  Finding& finding = add(is_munge ? "slurm.munge-down" : "slurm.slurmd-down",
                         text("{} does not work on {}", is_munge ? "munge" : "slurmd", the_culprits));
  finding.fix = "there, as root: " + command;
  finding.repairs = {{command, true}};
}

void judge_services(const Cluster& cluster, Findings& findings) {
  Groups<Obstacle> hindered;
  std::map<Obstacle, std::string> examples;
  for (const HostId host : slurm_nodes(cluster)) {
    const Services* asked = services_of(cluster, host);
    if (asked == nullptr) continue;
    Services services = *asked;
    if (services.obstacle <= Obstacle::unknown && condition_of(*cluster.job.host(host).node).is_silent)
      services = {Obstacle::slurmd, "the controller gets no answer from it"};
    hindered[services.obstacle].push_back(host);
    examples.emplace(services.obstacle, services.said);
  }
  for (const auto& [obstacle, hosts] : hindered) {
    if (obstacle == Obstacle::unknown)
      findings.incomplete = text("{} on {}", examples[obstacle], cluster.names(hosts));
    if (obstacle > Obstacle::unknown) report_obstacle(obstacle, examples[obstacle], hosts, findings);
  }
}

struct Resource {
  const char* attribute;
  const char* unit;
  Cause cause;
  std::function<std::pair<std::int64_t, std::int64_t>(HostId)> found_and_believed;
};

std::string drain_command(const std::string& nodes) {
  return text("scontrol update NodeName={} State=DRAIN Reason=hardware", nodes);
}

void judge_resource(const Cluster& cluster, const HostIds& hosts, const Resource& resource,
                    Findings& findings) {
  Groups<std::pair<std::int64_t, std::int64_t>> short_of;
  for (const HostId host : hosts)
    if (const auto counts = resource.found_and_believed(host); counts.first < counts.second)
      short_of[counts].push_back(host);
  for (const auto& [counts, culprits] : short_of) {
    Finding& finding = findings.add("slurm.less-hardware", Severity::error, culprits,
                                    text("{} has {} {}, and Slurm believes {}", the_culprits, counts.first,
                                         resource.unit, counts.second));
    finding.subject = resource.attribute;
    finding.attributes = {resource.attribute};
    finding.links.explains = {resource.cause};
    finding.fix = "repair it or correct slurm.conf; until then, as root: " + drain_command(the_culprits);
    for (const HostId host : culprits)
      finding.repairs.push_back(
          {drain_command(shell_quote(cluster.job.host(host).node->name)), true, {head_id}, {host}});
  }
}

void judge_hardware(const Cluster& cluster, Findings& findings) {
  HostIds hosts = without(slurm_nodes(cluster),
                          [&](HostId host) { return cluster.facts(count_hardware, host) == nullptr; });
  const auto found = [&](HostId host) { return *cluster.facts(count_hardware, host); };
  const auto believed = [&](HostId host) { return *cluster.job.host(host).node; };
  const auto cpus = [&](HostId host) {
    return std::pair{cluster.machine(host).threads, believed(host).cpus};
  };
  const auto memory = [&](HostId host) {
    const bool is_accepted =
        found(host).memory_mib + believed(host).spare_memory_mib >= believed(host).memory_mib;
    return std::pair{is_accepted ? believed(host).memory_mib : found(host).memory_mib,
                     believed(host).memory_mib};
  };
  const auto gpus = [&](HostId host) { return std::pair{found(host).gpus, believed(host).gpus}; };
  judge_resource(cluster, hosts, {"cores", "CPUs", Cause::fewer_cpus, cpus}, findings);
  judge_resource(cluster, hosts, {"memory_mib", "MiB of memory", Cause::less_memory, memory}, findings);
  // If no host shows a GPU, the GPUs may be of a make that is not counted.
  if (any_in(hosts, [&](HostId host) { return found(host).gpus > 0 || found(host).lacks_gpu_driver; }))
    return judge_resource(cluster, hosts, {"gpus", "GPUs", Cause::fewer_gpus, gpus}, findings);
  std::erase_if(hosts, [&](HostId host) { return believed(host).gpus == 0; });
  if (!hosts.empty())
    findings.caveats.push_back(
        text("Slurm believes that {} has GPUs, and none of NVIDIA's or AMD's is there to count.",
             cluster.names(hosts)));
}

bool checks_only_munge(const Cluster& cluster) {
  return cluster.job.mode == Mode::local && !cluster.options.asks_for_nodes;
}

bool is_needed_and_down(const Munge& munge) { return munge.is_needed && !munge.problem.empty(); }

void judge_own_munge(const Cluster& cluster, Findings& findings) {
  const Munge* munge = cluster.facts(try_munge, head_id);
  if (munge == nullptr || !munge->is_needed) return;
  findings.skipped.clear();
  findings.coverage = "munge only";
  if (is_needed_and_down(*munge)) report_obstacle(Obstacle::munge, munge->problem, {head_id}, findings);
}

class SlurmCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "slurmd and munge work, and nodes have the hardware that Slurm believes"};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round == 0 && checks_only_munge(cluster)) {
      Task own = task(try_munge, {head_id});
      own.is_optional = true;  // snapshots of earlier releases lack it
      return {own};
    }
    HostIds hosts = slurm_nodes(cluster);
    if (hosts.empty() || round > 1) return {};
    const SearchPath path{value_of(cluster.job.head_settings.environment, "PATH")};
    if (round == 0) return {task(ask_services, hosts, path), task(count_hardware, hosts)};
    std::erase_if(hosts, [&](HostId host) {
      const Services* first = cluster.facts(ask_services, host);
      return first == nullptr || first->obstacle <= Obstacle::unknown;
    });
    return {task(ask_services, hosts, path, second_look)};
  }

  std::vector<const Trait*> traits() const override { return {&munge_state}; }

  // Where no slurmd shows that munge is needed, a baseline can.
  Attributes attributes(const Cluster& cluster, HostId host) const override {
    const Munge* munge = cluster.facts(try_munge, host);
    if (munge == nullptr || !munge->is_installed || is_needed_and_down(*munge)) return {};
    return {{&munge_state, munge->problem.empty() ? "running" : absent_value}};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    const Job& job = cluster.job;
    if (!cluster.options.asks_for_nodes) {
      findings.skipped = "there is no --partition, and no --mpi slurm";
      return judge_own_munge(cluster, findings);
    }
    findings.incomplete = cluster.evidence.head.scheduler_problem;
    HostIds unknown = without(job.listed, [&](HostId host) { return job.host(host).node.has_value(); });
    if (!unknown.empty() && cluster.evidence.head.scheduler_problem.empty())
      findings.caveats.push_back(text("Slurm has no node {}.", cluster.names(unknown)));
    if (unknown.size() == job.listed.size() && cluster.evidence.head.scheduler_problem.empty())
      findings.skipped = "no host is one of Slurm's nodes";
    const HostIds by_address =
        without(job.listed, [&](HostId host) { return job.host(host).address.empty(); });
    if (!by_address.empty())
      findings.caveats.push_back(
          text("The names {} do not resolve, so Slurm's NodeAddr was used. Outside Slurm, mpirun could not "
               "reach them by name.",
               cluster.names(by_address)));
    findings.found = count_of(job.listed.size() - unknown.size(), "node") + " of Slurm's";
    judge_services(cluster, findings);
    judge_hardware(cluster, findings);
  }
};

}  // namespace

const Check& check() { return instance_of<SlurmCheck>; }

}  // namespace cc::checks::slurm
