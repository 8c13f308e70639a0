// The memory of each host, against the ranks that it would run.
#include "clustercheck/check.hpp"

#include "ram/facts.hpp"

namespace cc::checks::ram {
namespace {

const Trait overcommit_trait{.name = "overcommit",
                             .label = "the overcommit policy",
                             .code = "ram.overcommit-mismatch",
                             .fix = "set vm.overcommit_memory alike on all hosts"};

constexpr std::int64_t mebibyte = 1 << 20;
// For each rank, in MiB.
constexpr std::int64_t least_mib = 16, ample_mib = 256;

Finding too_little_ram(Severity severity, const HostIds& hosts) {
  const std::int64_t limit = severity == Severity::error ? least_mib : ample_mib;
  Finding finding{"ram.too-little", severity, hosts,
                  text("less than {} MiB of memory is available for each rank on {}", limit, the_culprits)};
  finding.fix = text("end other work on {}, or start fewer ranks there", the_culprits);
  finding.links.follows = {Cause::too_many_ranks};
  // A real program needs more memory than the stand-in, so a trial that passes clears nothing.
  finding.stops_launch(Bearing::cause);
  return finding;
}

class RamCheck final : public Check {
 public:
  CheckInfo info() const override { return {.summary = "there is memory for the ranks"}; }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 0) return {};
    return {task(read_ram, cluster.workers())};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    Groups<Severity> short_of_ram;
    for (const HostId host : cluster.distinct(cluster.workers())) {
      const Ram* facts = cluster.facts(read_ram, host);
      if (facts == nullptr) continue;
      const std::int64_t mib_per_rank = facts->available / mebibyte / cluster.ranks_on_machine(host);
      if (mib_per_rank >= ample_mib) continue;
      short_of_ram[mib_per_rank < least_mib ? Severity::error : Severity::warning].push_back(host);
    }
    for (const auto& [severity, hosts] : short_of_ram)
      findings.list.push_back(too_little_ram(severity, hosts));
    findings.found = cluster.describe_workers(
        read_ram, [](const Ram& ram) { return "overcommit policy " + ram.overcommit; });
  }

  std::vector<const Trait*> traits() const override { return {&overcommit_trait}; }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    const Ram* facts = cluster.facts(read_ram, host);
    if (facts == nullptr) return {};
    return {{&overcommit_trait, facts->overcommit}};
  }
};

}  // namespace

const Check& check() { return instance_of<RamCheck>; }

}  // namespace cc::checks::ram
