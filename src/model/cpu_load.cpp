#include "clustercheck/cpu_load.hpp"

#include "lib/base/host_range.hpp"

namespace cc {
namespace {

std::optional<std::pair<Crowding, std::string>> crowding_of(const HostLoad& load, Tense tense) {
  const char* would = tense == Tense::would ? "would " : "";
  const char* are = tense == Tense::would ? "would be" : "are";
  if (load.threads > load.cpus && load.threads > load.ranks)
    return {{Crowding::threads_over_cpus,
             text("{} threads {}run on {}", load.threads, would, count_of(load.cpus, "CPU"))}};
  for (const auto& [list, binding] : load.bindings) {
    if (binding.size == 0 || binding.threads <= binding.size) continue;
    const std::string cpus = count_of(binding.size, "CPU");
    if (binding.threads > binding.ranks)
      return {{Crowding::threads_bound,
               text("{}{} threads {} bound to {}", binding.ranks == 1 ? "each rank's " : "", binding.threads,
                    are, cpus)}};
    if (const auto idle = load.cpus - load.cpus_in_use(); idle > 0)
      return {{Crowding::ranks_bound,
               text("{} ranks {}share {}, and leave {} idle,", binding.ranks, would, cpus, idle)}};
  }
  return std::nullopt;
}

}  // namespace

HostLoad::Binding& HostLoad::binding_for(const std::string& list) {
  knows_cpus &= !list.empty();
  Binding& binding = bindings[list.empty() ? text("rank {}", ranks) : list];
  if (binding.ranks > 0 || list.empty()) return binding;
  for (const auto& cpu : expand_hosts("[" + list + "]")) binding.cpus.insert(cpu);
  binding.size = std::ssize(binding.cpus);
  return binding;
}

void HostLoad::add_rank(Binding& binding, std::int64_t its_threads) {
  ++binding.ranks;
  ++ranks;
  binding.threads += its_threads;
  threads += its_threads;
}

// A scheduler's other jobs have the rest, even where nothing keeps this one off their CPUs.
void HostLoad::keep_to(int given) {
  if (given > 0 && knows_cpus) cpus = std::min(cpus, std::max<std::int64_t>(given, cpus_in_use()));
}

std::int64_t HostLoad::cpus_in_use() const {
  std::set<std::string> all;
  for (const auto& [list, binding] : bindings) all.insert(binding.cpus.begin(), binding.cpus.end());
  return std::ssize(all);
}

std::vector<std::pair<Crowding, Finding>> warnings_about(const std::map<HostId, HostLoad>& loads,
                                                         Tense tense) {
  std::map<std::pair<Crowding, std::string>, HostIds> crowded;
  for (const auto& [host, load] : loads)
    if (const auto crowding = crowding_of(load, tense)) crowded[*crowding].push_back(host);
  std::vector<std::pair<Crowding, Finding>> warnings;
  for (const auto& [crowding, hosts] : crowded) {
    const auto& [kind, words] = crowding;
    const bool has_threads = kind != Crowding::ranks_bound;
    Finding finding{has_threads ? "trial.too-many-threads" : "trial.ranks-share-cpus", Severity::warning,
                    hosts, text("{} on {}", words, the_culprits)};
    finding.evidence(text("{} that share a CPU spin while they wait, and run many times slower",
                          has_threads ? "threads" : "ranks"));
    finding.spared.all = true;
    warnings.emplace_back(kind, std::move(finding));
  }
  return warnings;
}

}  // namespace cc
