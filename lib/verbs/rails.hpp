// RDMA as the head plans it: which ports the job would use, which of them meet, and the tasks that join them.
#pragma once

#include "clustercheck/check.hpp"
#include "lib/verbs/verbs.hpp"

namespace cc::verbs {

// An active port that the job's settings allow.
struct Rail {
  HostId host = 0;
  const Port* port = nullptr;
  const Gid* gid = nullptr;  // null if the settings name an empty entry, or the port has no GID
  int key_index = 0;         // negative if the settings name a partition that the port is not in
  std::string network = {};  // equal for rails that can be expected to reach each other
  bool is_preferred = true;  // the settings name the port, or it is among the host's fastest
  Need need = Need::certain;

  bool is_testable() const { return port->fabric == Fabric::infiniband || port->fabric == Fabric::roce; }
  bool can_be_opened() const {
    return is_testable() && port->access_problem.empty() && gid != nullptr && key_index >= 0;
  }
};

// Messages go from one rail to the other.
struct Wire {
  const Rail* from;
  const Rail* to;
  auto operator<=>(const Wire&) const = default;
};

// The workers of a job that would use RDMA or, without a launch line, those that have a port.
HostIds hosts_to_ask(const Cluster& cluster);

class Rails {
 public:
  Rails(const Cluster& cluster, const Operations& operations);

  const Cluster& cluster;
  const Operations& operations;
  std::map<HostId, std::vector<Rail>> by_host;  // the hosts that have told their ports

  // The hosts that have a rail which can be opened, in the list's order.
  HostIds hosts() const;
  // Each rail of one host with its counterpart on the other.
  std::vector<Wire> between(HostId from, HostId to) const;

 private:
  bool may_be_routed(const Rail& one, const Rail& other, bool hosts_share_a_network) const;

  std::map<std::string, std::set<HostId>> members_;  // by network
};

// One set of helpers, with a pair of queues for each wire. Its tasks go out in order: open, connect, and then
// any number of exchanges or streams.
class Wiring {
 public:
  Wiring(const Rails& rails, std::string label, std::vector<Wire> wires);

  const std::vector<Wire> wires;

  Tasks open(int buffer_bytes) const;
  Tasks connect(bool is_patient) const;
  // `chosen` are positions in `wires`, and `step` keeps the results apart.
  Tasks send(Verb verb, const std::string& step, const std::vector<std::size_t>& chosen,
             Millis duration = {}) const;

  // Null if the rail has no wire, or its host did not answer.
  const OpenPort* opened(const Rail* rail) const;
  bool failed_to_open(const Rail* rail) const;
  // For each chosen wire, the report of that step, or the report of connecting if that failed.
  std::vector<Report> reports(const std::string& step, const std::vector<std::size_t>& chosen) const;

 private:
  // One end of a wire.
  struct End {
    const Rail* rail;
    int queue;
  };
  bool is_open(const End& end) const;
  Order order_for(const End& own, const End& other) const;
  Report report_at(HostId host, const std::string& step, std::size_t position) const;
  // Each wire's report of connecting. A host answers its orders in turn, so this must walk the wires exactly
  // as `connect` does.
  std::vector<Report> connections() const;
  Tasks tasks_for(const std::string& step, Orders common,
                  const std::map<HostId, std::vector<Order>>& orders) const;

  const Rails& rails_;
  std::string label_;
  std::vector<std::pair<End, End>> ends_;                 // by wire
  std::map<HostId, std::vector<const Rail*>> requested_;  // in the order of the requests
  std::map<const Rail*, int> queue_counts_;
};

}  // namespace cc::verbs
