#include "clustercheck/check.hpp"
#include "cpu/facts.hpp"

namespace cc::checks::cpu {
namespace {

void note_effect(const Difference& /*difference*/, Finding& finding) {
  finding.lets_job_run = true;
  if (finding.severity == Severity::error)
    finding.detail("effect", "the job may still start, but ranks would be placed and bound unevenly");
}

void word_smt(const Difference& difference, Finding& finding) {
  const bool turned_on = difference.expected == "1";
  if (turned_on || difference.value == "1") {
    finding.message = text("hyperthreading is {} on {}, and {} on {}", turned_on ? "enabled" : "disabled",
                           difference.culprits, turned_on ? "disabled" : "enabled", difference.reference);
    finding.fix = text("on {}, as root: echo {} > /sys/devices/system/cpu/smt/control   (or in the BIOS)",
                       difference.culprits, turned_on ? "off" : "on");
  }
  note_effect(difference, finding);
}

// Each architecture may have its own build of the program, and a trial that passes shows that.
void leave_to_trial(const Difference& /*difference*/, Finding& finding) {
  finding.stops_launch(Bearing::tested_by_line);
}

const char* const bring_online =
    "compare the BIOS settings, or bring offline CPUs back with chcpu -e, as root";

const Trait architecture{
    .name = "architecture",
    .label = "architecture",
    .code = "cpu.architecture-mismatch",
    .severity = Severity::error,
    .fix = "run the job on one architecture, or declare a class for each in the configuration file",
    .marker = KindMarker::incompatible,
    .reword = leave_to_trial};
const Trait model{.name = "cpu_model",
                  .label = "CPU model",
                  .code = "cpu.model-mismatch",
                  .fix = "move the host to a class of its own",
                  .marker = KindMarker::always};
const Trait threads_per_core{.name = "threads_per_core",
                             .label = "threads per core",
                             .code = "cpu.smt-mismatch",
                             .severity = Severity::error,
                             .fix = bring_online,
                             .masked_by = {"cpu_model"},
                             .reword = word_smt};
const Trait cores{.name = "cores",
                  .label = "core count",
                  .code = "cpu.core-mismatch",
                  .severity = Severity::error,
                  .fix = bring_online,
                  .masked_by = {"cpu_model", "threads_per_core"},
                  .reword = note_effect,
                  .follows = {Cause::fewer_cpus}};
const Trait packages{.name = "packages",
                     .label = "package count",
                     .code = "cpu.package-mismatch",
                     .fix = "compare the hardware, or the virtual machine's CPU layout",
                     .masked_by = {"cpu_model", "cores"}};
const Trait numa_nodes{.name = "numa_nodes",
                       .label = "NUMA node count",
                       .code = "cpu.numa-mismatch",
                       .fix = "compare the BIOS settings (NPS, SNC, node interleaving)",
                       .masked_by = {"cpu_model", "cores", "packages"}};
const Trait vector_extensions{.name = "vector_extensions",
                              .label = "vector extensions",
                              .code = "cpu.vector-mismatch",
                              .fix = "compare the BIOS or hypervisor settings, or build for the lesser set",
                              .masked_by = {"cpu_model"}};
const Trait usable_threads{.name = "usable_cpus",
                           .label = "the number of CPUs that a login may use",
                           .scope = Scope::session,
                           .code = "cpu.narrow-cpuset",
                           .fix = "look at the cpuset or CPUAffinity of sshd and of the user's slice",
                           .only_when_lower = true,
                           .masked_by = {"cpu_model", "cores", "threads_per_core"}};

void judge_slots(const Cluster& cluster, Findings& findings) {
  const Job& job = cluster.job;
  Groups<std::tuple<int, int, bool>> crowded;
  for (const HostId host : cluster.distinct(cluster.workers())) {
    const Topology* facts = cluster.facts(read_topology, host);
    // A count that the launcher or scheduler chose cannot be wrong.
    const bool is_from_scheduler = job.host(host).node && job.host(host).slots == job.host(host).node->cpus;
    if (facts == nullptr || !job.host(host).slots || job.is_in_allocation() || is_from_scheduler) continue;
    const int usable = job.launch.hardware_threads ? facts->allowed_threads : facts->allowed_cores;
    if (cluster.slots(host) > usable)
      crowded[{cluster.slots(host), usable, cluster.ranks(host) > usable}].push_back(host);
  }
  for (const auto& [counts, hosts] : crowded) {
    const auto [slots, usable, filled] = counts;
    Finding& finding = findings.add(
        "cpu.too-many-slots", filled ? cluster.starter.grade(Hazard::ranks_over_cores) : Severity::note,
        hosts,
        text("the list gives {} {} slots, with {} usable", the_culprits, slots, count_of(usable, "core")));
    finding.evidence(finding.severity == Severity::error
                         ? text("{} refuses to bind more ranks than there are cores", cluster.starter.title())
                         : "ranks that share a core spin while they wait, and run many times slower");
    finding.fix = text("lower the count to {}", usable);
    if (finding.severity == Severity::error) finding.settings = cluster.starter.remedy(Remedy::unbind);
    finding.links.follows = {Cause::too_many_ranks};
    finding.stops_launch(Bearing::tested_by_line);
  }
}

// If the same CPUs are offline on all hosts, the comparator sees no difference, but it is worth a note.
void judge_offline(const Cluster& cluster, Findings& findings) {
  Groups<std::string> by_list;
  for (const HostId host : cluster.distinct(cluster.reached()))
    if (const Topology* facts = cluster.facts(read_topology, host);
        facts != nullptr && !facts->offline.empty())
      by_list[facts->offline].push_back(host);
  for (const auto& [list, hosts] : by_list)
    findings.add("cpu.offline", Severity::note, hosts, text("CPUs {} are offline on {}", list, the_culprits))
        .fix = "as root: chcpu -e " + shell_quote(list);
}

class CpuCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "processors are alike, and have a core for every slot"};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    return round == 0 ? Tasks{task(read_topology, cluster.reached())} : Tasks{};
  }

  std::vector<const Trait*> traits() const override {
    return {&architecture, &model,      &threads_per_core,  &cores,
            &packages,     &numa_nodes, &vector_extensions, &usable_threads};
  }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    const Topology* facts = cluster.facts(read_topology, host);
    if (facts == nullptr) return {};
    const std::string layout =
        text("{}, {}{}", count_of(facts->cores, "core"), count_of(facts->threads, "thread"),
             facts->offline.empty() ? "" : text(", CPUs {} offline", facts->offline));
    std::string per_core = std::to_string(facts->most_threads_per_core);
    if (facts->fewest_threads_per_core != facts->most_threads_per_core)
      per_core = text("{}-{} ({} in all)", facts->fewest_threads_per_core, per_core, facts->threads);
    Attributes attributes{{&architecture, facts->architecture},
                          {&model, facts->model},
                          {&threads_per_core, per_core, layout},
                          {&cores, std::to_string(facts->cores), layout},
                          {&packages, std::to_string(facts->packages)},
                          {&numa_nodes, std::to_string(facts->numa_nodes)},
                          {&vector_extensions, join(facts->vector_extensions, " ")}};
    // A scheduler narrows the cpuset on purpose.
    if (!cluster.job.is_in_allocation())
      attributes.push_back({&usable_threads, std::to_string(facts->bound_threads)});
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    judge_slots(cluster, findings);
    judge_offline(cluster, findings);
    findings.found = cluster.describe_workers(read_topology, [](const Topology& cpu) {
      return text("{} and {} ({})", count_of(cpu.cores, "core"), count_of(cpu.threads, "thread"),
                  cpu.model.empty() ? cpu.architecture : cpu.model);
    });
  }
};

}  // namespace

const Check& check() { return instance_of<CpuCheck>; }

}  // namespace cc::checks::cpu
