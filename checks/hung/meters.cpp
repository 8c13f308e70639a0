#include "hung/meters.hpp"

#include "lib/base/adapters.hpp"

namespace cc::checks::hung {
namespace {

// Per second, more than a heartbeat or a keep-alive makes.
constexpr std::int64_t bulk_of_files = 64 << 10, bulk_of_messages = 4 << 10;

bool exceeds(std::int64_t amount, std::int64_t per_second, Millis time) {
  return amount > per_second * std::max(time, Millis(1s)).count() / 1000;
}

std::int64_t counter_of(const ProcessEntry& process, const std::string& file, const char* name) {
  return to_integer(process.field(file, name)).value_or(0);
}

bool uses_rdma(pid_t id) {
  return any_in(Root().list(text("/proc/{}/fd", id)), [&](const std::string& descriptor) {
    return starts_with_any(target_of_descriptor(id, descriptor), {"/dev/infiniband/uverbs", "/dev/hfi1"});
  });
}

std::map<std::string, pid_t> sockets_of_ranks(const Census& census) {
  std::map<std::string, pid_t> owners;
  for (const Unit& unit : census.units) {
    if (unit.member.part != Part::rank) continue;
    for (const ProcessEntry& process : unit.processes)
      for (const auto& inode : socket_inodes_of(process.id)) owners[inode] = unit.member.id;
  }
  return owners;
}

}  // namespace

bool Written::shows_work_since(const Written& earlier, Millis time) const {
  return own != earlier.own || exceeds(stored - earlier.stored, bulk_of_files, time);
}

Written written_by(const Unit& unit) {
  const ProcessEntry& program = unit.processes.front();
  const Sleep::On on = sleep_of(read_process(program.id).value_or(program)).on;
  const bool do_all_count = !unit.member.has_mpi || on == Sleep::On::child || on == Sleep::On::reading;
  Written written{.own = counter_of(program, text("task/{}/io", program.id), "wchar")};
  for (const ProcessEntry& process : unit.processes) {
    written.stored += counter_of(process, "io", "write_bytes");
    if (do_all_count && process.id != program.id) written.own += counter_of(process, "io", "wchar");
  }
  return written;
}

TrafficMeter::TrafficMeter(const Census& census) : owners_(sockets_of_ranks(census)) {
  uses_rdma_ = any_in(census.units, [](const Unit& unit) {
    return unit.member.part == Part::rank && uses_rdma(unit.member.id);
  });
  if (uses_rdma_) first_packets_ = packets_carried(Root());
}

// A library that is turned away dials again for ever, so only connections that last count.
TrafficMeter::Reading TrafficMeter::read() const {
  auto last_bytes = bytes_carried();
  const std::vector<SocketEntry> sockets = tcp_sockets();
  std::map<std::pair<int, int>, std::string> by_ports;
  for (const SocketEntry& socket : sockets) by_ports[{socket.local_port, socket.remote_port}] = socket.inode;
  Reading reading{.traffic = {.uses_rdma = uses_rdma_}, .peers = {}, .senders = {}};
  for (const SocketEntry& socket : sockets) {
    if (!socket.is_established || !owners_.contains(socket.inode)) continue;
    if (!socket.remote.is_loopback()) reading.peers.push_back(socket.remote);
    if (!first_bytes_.contains(socket.inode) || last_bytes[socket.inode] <= first_bytes_.at(socket.inode))
      continue;
    const auto other_end = by_ports.find({socket.remote_port, socket.local_port});
    const bool is_between_ranks = other_end != by_ports.end() && owners_.contains(other_end->second);
    reading.traffic.is_local |= is_between_ranks;
    if (other_end == by_ports.end()) reading.traffic.busy_peers.push_back(socket.remote);
    if (is_between_ranks || !socket.remote.is_loopback()) reading.senders.insert(owners_.at(socket.inode));
  }
  sort_unique(reading.peers);
  sort_unique(reading.traffic.busy_peers);
  if (const auto packets = first_packets_ ? packets_carried(Root()) : std::nullopt)
    reading.traffic.rdma_packets_per_s =
        (*packets - *first_packets_) * 1000 / std::max<std::int64_t>(1, (Clock::now() - began_) / 1ms);
  return reading;
}

bool Totals::shows_work_since(const Totals& earlier, Millis time) const {
  return ranks > 0 && (written.shows_work_since(earlier.written, time) ||
                       exceeds(carried - earlier.carried, bulk_of_messages, time));
}

Totals totals_of(const Census& census) {
  Totals totals;
  for (const Unit& unit : census.units) {
    if (unit.member.part != Part::rank) continue;
    const Written written = written_by(unit);
    ++totals.ranks;
    totals.written.own += written.own;
    totals.written.stored += written.stored;
  }
  auto bytes = bytes_carried();
  for (const auto& [inode, rank] : sockets_of_ranks(census))
    totals.carried += static_cast<std::int64_t>(bytes[inode]);
  return totals;
}

}  // namespace cc::checks::hung
