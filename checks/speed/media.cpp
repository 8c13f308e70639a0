// A schedule as tasks, and their results as samples, for TCP and for RDMA.
#include "lib/verbs/rails.hpp"
#include "speed/measurement.hpp"

namespace cc::checks::speed {
namespace {

constexpr Millis round_time = 200ms;

class TcpMedium final : public Medium {
 public:
  explicit TcpMedium(const Cluster& cluster) : cluster_(cluster) {
    for (const HostId host : cluster.distinct(cluster.workers()))
      uses_[host] = cluster.data_plane().use(cluster.machine(host), cluster.settings(host));
  }

  // The sinks take the ranks' own ports, which a firewall may be set up for.
  Tasks prepare() const override {
    Groups<std::pair<PortRange, bool>> alike;
    for (const auto& [host, use] : uses_)
      alike[{use.ports, use.machine->has_family(IpFamily::v6)}].push_back(host);
    Tasks tasks;
    for (const auto& [sink, hosts] : alike)
      tasks.push_back(task(open_sink, hosts, {cluster_.options.token, sink.first, sink.second}));
    return tasks;
  }

  std::map<HostId, std::vector<Lane>> lanes() const override {
    std::map<HostId, std::vector<Lane>> found;
    for (const auto& [host, use] : uses_) {
      const Sink* sink = cluster_.facts(open_sink, host);
      for (const Interface* interface : use.interfaces)
        if (interface->carrier && sink != nullptr && sink->port != 0)
          found[host].push_back({interface->name, interface->subnet().to_text(), interface->megabits});
    }
    return found;
  }

  std::size_t setup_steps() const override { return 0; }

  Tasks plan(const std::string& stage, const Schedule& schedule, std::size_t step) const override {
    Tasks tasks;
    for (const HostPair& pair : schedule[step]) {
      StreamArguments arguments{cluster_.options.token, static_cast<int>(round_time.count()), {}};
      for (const Path& path : paths(pair))
        arguments.streams.push_back({path.from, path.to, cluster_.facts(open_sink, pair.second)->port});
      tasks.push_back(task(send_streams, {pair.first}, arguments, text("{}-{}", stage, step)));
    }
    return tasks;
  }

  std::vector<Sample> samples(const std::string& stage, const Schedule& schedule) const override {
    std::vector<Sample> found;
    for (std::size_t round = 0; round < schedule.size(); ++round) {
      for (const HostPair& pair : schedule[round]) {
        const Streamed* streamed = cluster_.facts(send_streams, pair.first, text("{}-{}", stage, round));
        if (streamed == nullptr) continue;
        const std::vector<Path> taken = paths(pair);
        for (std::size_t index = 0; index < std::min(taken.size(), streamed->figures.size()); ++index)
          found.push_back({pair, source_device(pair.first, taken[index]),
                           cluster_.machine(pair.second).interface_with(taken[index].to)->name,
                           streamed->figures[index]});
      }
    }
    return found;
  }

 private:
  std::vector<Path> paths(const HostPair& pair) const {
    return without(cluster_.data_plane().paths(uses_.at(pair.first), uses_.at(pair.second)),
                   [&](const Path& path) {
                     return path.need != Need::certain ||
                            cluster_.machine(pair.first).interface_with(path.to) != nullptr;
                   });
  }

  std::string source_device(HostId host, const Path& path) const {
    const Machine& machine = cluster_.machine(host);
    if (const Interface* bound = machine.interface_with(path.from)) return bound->name;
    const Route* route = machine.route_to(path.to);
    return route == nullptr ? "" : route->device;
  }

  const Cluster& cluster_;
  std::map<HostId, NetworkUse> uses_;
};

class RdmaMedium final : public Medium {
 public:
  explicit RdmaMedium(const Cluster& cluster) : rails_(cluster, rdma_steps) {}

  Tasks prepare() const override {
    return {task(rdma_steps.read_adapters, verbs::hosts_to_ask(rails_.cluster))};
  }

  std::map<HostId, std::vector<Lane>> lanes() const override {
    std::map<HostId, std::vector<Lane>> found;
    for (const auto& [host, rails] : rails_.by_host)
      for (const verbs::Rail& rail : rails)
        if (rail.can_be_opened() && rail.is_preferred)
          found[host].push_back({rail.port->name, rail.network, rail.port->megabits});
    return found;
  }

  std::size_t setup_steps() const override { return 2; }

  Tasks plan(const std::string& stage, const Schedule& schedule, std::size_t step) const override {
    constexpr int message_bytes = 1 << 16;
    const Wired wired = wire_up(stage, schedule);
    if (step < setup_steps())
      return step == 0 ? wired.wiring.open(message_bytes) : wired.wiring.connect(false);
    const std::size_t round = step - setup_steps();
    return wired.wiring.send(verbs::Verb::stream, std::to_string(round), wired.rounds[round], round_time);
  }

  std::vector<Sample> samples(const std::string& stage, const Schedule& schedule) const override {
    const Wired wired = wire_up(stage, schedule);
    std::vector<Sample> found;
    for (std::size_t round = 0; round < schedule.size(); ++round) {
      auto position = wired.rounds[round].begin();
      for (const verbs::Report& report : wired.wiring.reports(std::to_string(round), wired.rounds[round])) {
        const auto& [from, to] = wired.wiring.wires[*position++];
        found.push_back({{from->host, to->host},
                         from->port->name,
                         to->port->name,
                         {report.kilobits, report.round_trip_us, report.packets, report.resent}});
      }
    }
    return found;
  }

  HostIds unable(const Schedule& first_schedule) const override {
    const Wired wired = wire_up(first_stage, first_schedule);
    const auto cannot_send = [&](const verbs::Rail& rail) {
      return !rail.can_be_opened() || !rail.is_preferred || wired.wiring.failed_to_open(&rail);
    };
    HostIds hosts;
    for (const auto& [host, rails] : rails_.by_host)
      if (all_in(rails, cannot_send)) hosts.push_back(host);
    return hosts;
  }

 private:
  struct Wired {
    verbs::Wiring wiring;
    std::vector<std::vector<std::size_t>> rounds;  // positions of wires
  };

  Wired wire_up(const std::string& stage, const Schedule& schedule) const {
    std::vector<verbs::Wire> wires;
    std::vector<std::vector<std::size_t>> rounds(schedule.size());
    for (std::size_t round = 0; round < schedule.size(); ++round) {
      for (const auto& [from, to] : schedule[round]) {
        for (const verbs::Wire& wire : rails_.between(from, to)) {
          if (!wire.from->is_preferred || !wire.to->is_preferred) continue;
          rounds[round].push_back(wires.size());
          wires.push_back(wire);
        }
      }
    }
    return {{rails_, stage, wires}, rounds};
  }

  verbs::Rails rails_;
};

}  // namespace

std::unique_ptr<Medium> medium_of(const Cluster& cluster) {
  if (cluster.data_plane().traits.rdma) return std::make_unique<RdmaMedium>(cluster);
  return std::make_unique<TcpMedium>(cluster);
}

}  // namespace cc::checks::speed
