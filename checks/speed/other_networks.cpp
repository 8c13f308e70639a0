// Whether a network that all hosts share, and the job leaves unused, is much faster than the job's own.
// One pair of hosts measures each network in turn, while all else is quiet.
#include "speed/measurement.hpp"

namespace cc::checks::speed {
namespace {

constexpr std::size_t most_networks = 3;
constexpr int stream_ms = 200, much_faster = 4;

struct Comparison {
  HostPair pair;
  std::vector<NetworkUse> uses;
  std::vector<std::vector<Path>> networks;  // the job's own paths first; none if there is no other network
};

Comparison comparison_for(const Cluster& cluster) {
  const DataPlane& plane = cluster.data_plane();
  const HostIds hosts = cluster.distinct(cluster.workers());
  Comparison found{{hosts[0], hosts[1]}, {}, {}};
  if (plane.traits.rdma || plane.traits.is_guess || cluster.facts(open_sink, hosts[1]) == nullptr)
    return found;
  for (const HostId host : hosts)
    found.uses.push_back(plane.use(cluster.machine(host), cluster.settings(host)));
  if (found.uses[0].interfaces.empty() || found.uses[1].interfaces.empty()) return found;
  const std::vector<Path> own = plane.paths(found.uses[0], found.uses[1]);
  for (const Interface& target : cluster.machine(hosts[1]).interfaces) {
    const IpAddress address = target.primary().address;
    const auto is_on_it = [&](const NetworkUse& use) {
      return any_in(use.machine->interfaces,
                    [&](const Interface& one) { return one.carrier && one.primary().holds(address); });
    };
    const auto uses_device = [&](const Path& path) {
      return cluster.machine(hosts[1]).interface_with(path.to)->name == target.name;
    };
    if (!address.is_v6 && all_in(found.uses, is_on_it) && !any_in(own, uses_device) &&
        cluster.machine(hosts[0]).interface_with(address) == nullptr && found.networks.size() < most_networks)
      found.networks.push_back({{{}, address}});
  }
  if (!found.networks.empty()) found.networks.insert(found.networks.begin(), own);
  return found;
}

std::string label_of(std::size_t network) { return text("network-{}", network); }

std::int64_t kilobits_on(const Cluster& cluster, const Comparison& comparison, std::size_t network) {
  std::int64_t sum = 0;
  if (const Streamed* streamed = cluster.facts(send_streams, comparison.pair.first, label_of(network)))
    for (const Figures& figures : streamed->figures) sum += figures.kilobits;
  return sum;
}

}  // namespace

Tasks plan_other_networks(const Cluster& cluster, std::size_t step) {
  const Comparison comparison = comparison_for(cluster);
  if (step >= comparison.networks.size()) return {};
  StreamArguments arguments{cluster.options.token, stream_ms, {}};
  for (const Path& path : comparison.networks[step])
    arguments.streams.push_back({path.from, path.to, cluster.facts(open_sink, comparison.pair.second)->port});
  Task streams = task(send_streams, {comparison.pair.first}, arguments, label_of(step));
  streams.is_optional = true;
  return {streams};
}

void judge_other_networks(const Cluster& cluster, Findings& findings) {
  const Comparison comparison = comparison_for(cluster);
  std::vector<std::int64_t> rates;
  for (std::size_t network = 0; network < comparison.networks.size(); ++network)
    rates.push_back(kilobits_on(cluster, comparison, network));
  const auto best = std::ranges::max_element(rates);
  if (rates.empty() || rates.front() == 0) return;
  // The pair's own link may be the only slow one.
  double fastest_link = megabits(rates.front());
  for (const LinkSpeed& link : findings.speeds) fastest_link = std::max(fastest_link, link.megabits_out);
  if (megabits(*best) < much_faster * fastest_link) return;
  const auto& [from, to] = comparison.pair;
  const Interface& faster =
      *cluster.machine(to).interface_with(comparison.networks[best - rates.begin()].front().to);
  Finding& finding = findings.add(
      "speed.faster-network", Severity::warning, {head_id},
      text("the job leaves a much faster network unused: {} on {}", faster.subnet().to_text(), faster.name));
  finding.evidence(text("from {} to {}: {} there, and {} on the job's network", cluster.name(from),
                        cluster.name(to), rate_text(*best), rate_text(rates.front())));
  const Variables cure =
      cluster.data_plane().cure(choice_of(IpFamily::v4, {faster.subnet()}, comparison.uses), comparison.uses);
  finding.settings = cluster.starter.set_variables(cure);
  finding.fix = "name that network in MPI's settings, if it is meant for jobs";
  finding.subject = faster.name;
  finding.spared.all = true;
}

}  // namespace cc::checks::speed
