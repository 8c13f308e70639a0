#include "ssh/peers.hpp"

#include "lib/base/digest.hpp"

namespace cc::checks::ssh {
namespace {

constexpr std::size_t keys_per_host = 32;

// Two logins from clients with the same set-up end the same way if these are equal.
struct Circumstances {
  std::string server;
  Trust trust;
  bool needed, has_own_port_or_user;
  HostId unconnected_peer;  // a pair that could not even connect is a case of its own
  auto operator<=>(const Circumstances&) const = default;
};

// From 9.8 on, sshd locks out a source whose logins fail.
bool penalises_failures(const Cluster& cluster, const Setup& setup, HostId host) {
  const std::string& version = cluster.evidence.login(host).log.server_version;
  const auto turns_it_off = [](const std::string& line) { return lower(line) == "persourcepenalties no"; };
  return !version.empty() && !is_older(version, "9.8") &&
         !any_in(setup.server_config.value_or(Strings{}), turns_it_off);
}

// If the site has set its own penalties, even one failed login may lock the source out.
bool has_own_penalties(const Setup& setup) {
  return any_in(setup.server_config.value_or(Strings{}), [](const std::string& line) {
    return lower(line).starts_with("persourcepenalties ") &&
           (contains(line, "min:") || contains(line, "auth"));
  });
}

// Returns nothing if the launch does not need this login and a failure could lock the source out.
std::optional<PeerLoginArguments> login_for(const Cluster& cluster, const Peers& peers, const Case& tried) {
  const HostId peer = tried.peer;
  PeerLoginArguments arguments{peer, peers.target(tried.source, peer), cluster.machine(peer).other_addresses,
                               cluster.options.remote_shell, cluster.options.keep_key_exchange};
  for (const auto& interface : cluster.machine(peer).interfaces)
    for (const auto& own : interface.addresses) arguments.addresses.push_back(own.address.to_text());
  if (tried.needed || !penalises_failures(cluster, peers.setup(peer), peer)) return arguments;
  if (has_own_penalties(peers.setup(peer))) return std::nullopt;
  arguments.remember_as = short_digest(text("{} {} {} {}", cluster.name(tried.source), cluster.name(peer),
                                            peers.setup(tried.source).client_digest, tried.server));
  return arguments;
}

std::string first_try(std::size_t index) { return std::to_string(index); }
std::string second_try(std::size_t index) { return first_try(index) + "-again"; }

}  // namespace

Peers::Peers(const Cluster& cluster) : cluster_(cluster) {
  const bool launch_or_check_logs_in =
      cluster.starter.uses_ssh() || cluster.options.transport == TransportKind::ssh;
  if (cluster.options.transport == TransportKind::tasks) return;
  if (!is_openssh(cluster.options.remote_shell) || !launch_or_check_logs_in) return;
  for (const HostId host : cluster.distinct(cluster.reached())) {
    const Setup* setup = cluster.facts(read_setup, host);
    if (setup == nullptr) continue;
    if (host != head_id) {
      clients_[setup->client_digest].push_back(host);
      nodes_.push_back(host);
    } else if (cluster.options.transport == TransportKind::steps) {
      clients_[""].push_back(host);  // the head has not yet logged in anywhere
    }
  }
}

// Each group starts at its own place in the list, so that all groups do not ask about the same few nodes.
void Peers::share_out(const HostIds& clients, std::map<HostId, HostIds>& shares) const {
  const auto start = static_cast<std::size_t>(
      std::upper_bound(nodes_.begin(), nodes_.end(), clients.front()) - nodes_.begin());
  const std::size_t turns = std::min(nodes_.size(), clients.size() * keys_per_host);
  for (std::size_t turn = 0; turn < turns; ++turn) {
    const HostId peer = nodes_[(start + turn) % nodes_.size()];
    HostId source = clients[turn % clients.size()];
    if (source == peer) source = clients[(turn + 1) % clients.size()];
    if (source != peer) add_once(shares[source], peer);
  }
}

std::map<HostId, HostIds> Peers::shares() const {
  std::map<HostId, HostIds> shares;
  for (const HostId peer : nodes_) {
    const HostId parent = cluster_.parent(peer);
    const bool is_already_made = parent == head_id && !clients_.contains("");
    if (is_needed(parent, peer) && !is_already_made) shares[parent].push_back(peer);
  }
  for (const auto& [digest, clients] : clients_)
    if (clients.front() != head_id) share_out(clients, shares);
  return shares;
}

void Peers::add_cases(const HostIds& clients, std::map<HostId, std::vector<Case>>& by_source) const {
  struct Place {
    HostId source;
    std::size_t index;
  };
  std::map<Circumstances, Place> places;
  for (const HostId source : clients) {
    const Screening* screening = cluster_.facts(screen_keys, source);
    if (screening == nullptr || !setup(source).has_client) continue;
    std::set<Trust> optional_logins;
    for (const auto& [peer, trust, is_unreachable] : screening->peers) {
      if (!std::binary_search(nodes_.begin(), nodes_.end(), peer)) continue;
      const Host& entry = cluster_.job.host(peer);
      const Circumstances kind{setup(peer).server_digest, trust, is_needed(source, peer),
                               entry.port != 0 || !entry.user.empty(), is_unreachable ? peer : head_id};
      if (!places.contains(kind)) {
        std::vector<Case>& own = by_source[source];
        if (own.size() == most_logins_per_host) continue;
        if (!kind.needed && !optional_logins.insert(trust).second) continue;
        places[kind] = {source, own.size()};
        own.push_back({&clients, kind.server, kind.needed, source, peer});
      }
      by_source[places[kind].source][places[kind].index].peers.push_back(peer);
    }
  }
}

std::map<HostId, std::vector<Case>> Peers::cases() const {
  std::map<HostId, std::vector<Case>> by_source;
  for (const auto& [digest, clients] : clients_) add_cases(clients, by_source);
  return by_source;
}

Tasks plan_screening(const Cluster& cluster) {
  const Peers peers(cluster);
  Tasks tasks;
  for (const auto& [source, share] : peers.shares()) {
    ScreenArguments arguments;
    for (const HostId peer : share) {
      const Login& login = cluster.evidence.login(peer);
      const SshTarget target = peers.target(source, peer);
      const bool as_from_head = target.name == login.target.name && target.port == login.target.port &&
                                !login.setup.key_name.empty();
      PeerKey key{peer, as_from_head ? login.setup.key_name : target.name, fingerprint_of(cluster, peer)};
      if (peers.is_needed(source, peer) && cluster.machine(peer).owns(login.log.address)) {
        key.address = login.log.address;
        key.port = login.setup.port;
      }
      arguments.peers.push_back(key);
    }
    tasks.push_back(task(screen_keys, {source}, arguments));
  }
  return tasks;
}

Tasks plan_peer_logins(const Cluster& cluster) {
  const Peers peers(cluster);
  Tasks tasks;
  for (const auto& [source, cases] : peers.cases())
    for (std::size_t index = 0; index < cases.size(); ++index)
      if (const auto login = login_for(cluster, peers, cases[index]))
        tasks.push_back(task(try_login, {source}, *login, first_try(index)));
  return tasks;
}

// Lost packets are no ground for blame, so a login that got no answer is made again.
Tasks plan_second_peer_logins(const Cluster& cluster) {
  const Peers peers(cluster);
  Tasks tasks;
  for (const auto& [source, cases] : peers.cases()) {
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const PeerLogin* first = cluster.facts(try_login, source, first_try(index));
      if (first == nullptr || first->log.failure != SshFailure::down) continue;
      if (const auto login = login_for(cluster, peers, cases[index]))
        tasks.emplace_back(task(try_login, {source}, *login, second_try(index))).is_optional = true;
    }
  }
  return tasks;
}

const PeerLogin* last_login(const Cluster& cluster, HostId source, std::size_t index) {
  const PeerLogin* second = cluster.facts(try_login, source, second_try(index));
  return second != nullptr ? second : cluster.facts(try_login, source, first_try(index));
}

}  // namespace cc::checks::ssh
