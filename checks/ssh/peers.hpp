// Which logins between nodes to try. Every pair would cost more than the launch, so pairs are sorted into
// cases (same client set-up, same server set-up, same state of known_hosts) and one login decides each.
#pragma once

#include "ssh/facts.hpp"

namespace cc::checks::ssh {

constexpr std::size_t most_logins_per_host = 8;

struct Case {
  const HostIds* clients;  // the source, and the hosts with the same client set-up
  std::string server;      // the peers' server_digest
  bool needed;             // the launcher's tree makes this login
  HostId source, peer;     // the pair that is tried
  HostIds peers = {};      // all the peers that this login stands for
};

// The result of a source's login for its case number `index`. A second try replaces the first.
const PeerLogin* last_login(const Cluster& cluster, HostId source, std::size_t index);

class Peers {
 public:
  explicit Peers(const Cluster& cluster);

  // The hosts besides the head whose set-up is known.
  const HostIds& nodes() const { return nodes_; }
  const Setup& setup(HostId host) const { return *cluster_.facts(read_setup, host); }
  bool is_needed(HostId source, HostId peer) const {
    return cluster_.starter.uses_ssh() && cluster_.parent(peer) == source;
  }
  SshTarget target(HostId source, HostId peer) const {
    return cluster_.starter.login_target(peer, is_needed(source, peer) ? source : head_id);
  }
  // By source, the peers whose keys it looks up: its children in the tree, and its share of the rest.
  std::map<HostId, HostIds> shares() const;
  // By source, the cases that it tries.
  std::map<HostId, std::vector<Case>> cases() const;

 private:
  void share_out(const HostIds& clients, std::map<HostId, HostIds>& shares) const;
  void add_cases(const HostIds& clients, std::map<HostId, std::vector<Case>>& by_source) const;

  const Cluster& cluster_;
  Groups<std::string> clients_;
  HostIds nodes_;
};

}  // namespace cc::checks::ssh
