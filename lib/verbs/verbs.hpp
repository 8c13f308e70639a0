// RDMA on one host: its ports, and the steps by which a helper sends messages over them.
#pragma once

#include "clustercheck/operation.hpp"

namespace cc::verbs {

struct Gid {
  int index = 0;
  std::string value;      // as sysfs writes it
  bool routable = false;  // RoCE v2
  std::string interface;
  CC_FIELDS(index, value, routable, interface)
  // Empty unless the GID is a mapped IPv4 address, such as ::ffff:10.0.0.1.
  IpAddress ipv4() const {
    return IpAddress::parse(value).value_or(IpAddress{}).mapped_v4().value_or(IpAddress{});
  }
};

// Only InfiniBand and RoCE have the reliable connections that the helper uses.
CC_ENUM(Fabric, infiniband, roce, iwarp, efa, other)

struct Port {
  std::string name;  // as in mlx5_0:1
  std::string state;
  Fabric fabric = Fabric::other;
  bool is_software = false;
  int megabits = 0;
  std::string manager;              // the subnet manager's address, which tells fabrics apart
  std::vector<Gid> gids;            // without the empty ones
  std::vector<int> partition_keys;  // by index
  std::string device_file, access_problem;
  CC_FIELDS(name, state, fabric, is_software, megabits, manager, gids, partition_keys, device_file,
            access_problem)
  bool is_active() const { return state == "ACTIVE"; }
};

struct Adapters {
  std::vector<Port> ports;
  std::optional<std::int64_t> locked_bytes;  // nothing means unlimited
  CC_FIELDS(ports, locked_bytes)
};

struct PortRequest {
  std::string port;
  int gid_index = 0, key_index = 0, queues = 0;
  CC_FIELDS(port, gid_index, key_index, queues)
};
struct OpenArguments {
  LibraryQuestion library;
  int buffer_bytes = 0;
  std::vector<PortRequest> ports;
  CC_FIELDS(library, buffer_bytes, ports)
};

// What a peer must know of a port.
struct Endpoint {
  int lid = 0, mtu = 0;
  Marked<TextKind::secret> gid;
  std::uint64_t buffer = 0, key = 0;
  CC_FIELDS(lid, mtu, gid, buffer, key)
};

// How far a helper got: `done`, or else the step that failed.
CC_ENUM(Opening, helper, library, provider, device, memory, queues, done)

struct OpenPort {
  Opening opening = Opening::helper;
  std::string problem;
  int process = 0;  // the helper, which stays until it is dismissed
  Endpoint address;
  std::vector<int> queues;  // their numbers
  CC_FIELDS(opening, problem, process, address, queues)
};
struct OpenPorts {
  std::vector<OpenPort> ports;  // as requested
  CC_FIELDS(ports)
};

// `exchange` sends a small and a large message and reads one back; `stream` writes for a while.
CC_ENUM(Verb, connect, exchange, stream)

// A step for one queue of one helper.
struct Order {
  int process = 0, queue = 0;
  std::string port;
  Endpoint peer;
  int peer_queue = 0;
  CC_FIELDS(process, queue, port, peer, peer_queue)
};
struct Orders {
  Verb verb = Verb::connect;
  bool is_patient = false;  // connections wait longer for each acknowledgement
  int duration_ms = 0;      // of a stream
  std::vector<Order> orders;
  CC_FIELDS(verb, is_patient, duration_ms, orders)
};

CC_ENUM(Fate, untried, ok, no_path, blocked, large_lost)

struct Report {
  Fate fate = Fate::untried;
  std::string problem = {};
  std::int64_t kilobits = 0, round_trip_us = 0, packets = 0, resent = 0;  // of a stream; kilobits per second
  CC_FIELDS(fate, problem, kilobits, round_trip_us, packets, resent)
};
struct Reports {
  std::vector<Report> reports;  // as ordered
  CC_FIELDS(reports)
};

// A result belongs to the check that its operation is named after, so each check names these operations
// itself, as in "rdma.open" and "speed.open".
struct Operations {
  Operation<NoArguments, Adapters> read_adapters;
  Operation<OpenArguments, OpenPorts> open_ports;
  Operation<Orders, Reports> give_orders;
};
Implementations implement_all(const Operations& operations);

// The RDMA ports that sysfs lists below `root`.
std::vector<Port> ports_in(const Root& root);

}  // namespace cc::verbs
