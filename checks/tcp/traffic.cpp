#include "tcp/traffic.hpp"

namespace cc::checks::tcp {
namespace {

bool repeats(const Attempt& later, const Attempt& first) {
  return later.peer == first.peer && later.purpose == first.purpose && later.from == first.from &&
         later.to == first.to && later.bulk == first.bulk;
}

}  // namespace

const Interface* sending_interface(const Machine& machine, const Attempt& attempt) {
  if (const Interface* found = machine.interface_with(attempt.sender())) return found;
  const Interface* first = nullptr;
  for (const Interface& interface : machine.interfaces) {
    if (interface.primary().holds(attempt.sender())) return &interface;
    if (first == nullptr && interface.family() == attempt.to.family()) first = &interface;
  }
  return first;
}

Traffic::Traffic(const Cluster& the_cluster)
    : cluster(the_cluster),
      workers(cluster.distinct(cluster.workers())),
      uses_(cluster.job.hosts.size()),
      distances_(peer_distances(workers.size(), cluster.options.mesh)) {
  for (const HostId host : cluster.reached())
    uses_[host] = cluster.data_plane().use(cluster.machine(host), cluster.settings(host));
  for (const HostId host : workers)
    for (const auto& interface : cluster.machine(host).interfaces)
      add_once(duplicates[interface.primary().address], host);
  std::erase_if(duplicates, [](const auto& entry) { return entry.second.size() < 2; });
}

HostIds Traffic::peers_of(std::size_t position) const {
  HostIds peers;
  for (const std::size_t distance : distances_)
    peers.push_back(workers[(position + distance) % workers.size()]);
  return peers;
}

std::vector<Path> Traffic::rank_paths(HostId from, HostId to) const {
  if (cluster.data_plane().traits.rdma || use(from).interfaces.empty() || use(to).interfaces.empty())
    return {};
  std::vector<Path> paths = cluster.data_plane().paths(use(from), use(to));
  // With no usable pair the job fails, and a dial shows the reason.
  for (const Interface* remote : use(to).interfaces)
    if (paths.empty() && use(from).uses(remote->family())) paths.push_back({{}, remote->primary().address});
  if (paths.empty()) return {};
  if (!any_in(paths, [](const Path& path) { return path.need == Need::certain; }))
    paths.front().need = Need::certain;
  return paths;
}

bool Traffic::are_of_other_families(HostId one, HostId other) const {
  return !use(one).interfaces.empty() && !use(other).interfaces.empty() && rank_paths(one, other).empty();
}

bool Traffic::can_call_back(HostId host, IpFamily family) const {
  const Machine& machine = cluster.machine(host);
  if (family == IpFamily::v6) return cluster.starter.has_ipv6() && machine.has_family(family);
  return machine.has_family(family) || machine.interfaces.empty();
}

std::vector<const Interface*> Traffic::daemon_interfaces(HostId host) const {
  std::vector<const Interface*> found;
  for (const Interface& interface : cluster.machine(host).interfaces)
    if (can_call_back(host, interface.family()) &&
        cluster.starter.listens_on(cluster.machine(host), interface))
      found.push_back(&interface);
  return found;
}

std::vector<Traffic::Wanted> Traffic::between(HostId from, HostId to) const {
  const bool any_launcher = cluster.data_plane().traits.is_guess;
  std::vector<Wanted> wanted;
  if (use(from).problem.empty() && use(to).problem.empty()) {
    for (const Path& path : rank_paths(from, to)) {
      wanted.push_back({{path.from, path.to, any_launcher ? Need::possible : path.need}, Purpose::ranks});
      if (any_launcher) wanted.push_back({path, Purpose::ephemeral_ranks});
    }
  }
  for (const auto& remote : cluster.machine(to).interfaces) {
    const IpAddress address = remote.primary().address;
    const bool shared = any_in(cluster.machine(from).interfaces, [&](const Interface& local) {
      return local.carrier && local.primary().holds(address);
    });
    if (shared && remote.carrier &&
        !any_in(wanted, [&](const Wanted& one) { return one.path.to == address; }))
      wanted.push_back({{{}, address, Need::unused}, Purpose::ranks});
  }
  return wanted;
}

HostIds Traffic::callers() const {
  constexpr std::size_t most_per_parent = 256;
  Groups<HostId> children;
  for (HostId host = 1; host < cluster.job.host_count() && cluster.starter.habits.calls_back; ++host) {
    const HostId parent = cluster.parent(host);
    if (cluster.is_reached(host) && cluster.is_reached(parent) &&
        cluster.first_alias(host) != cluster.first_alias(parent))
      children[parent].push_back(host);
  }
  HostIds hosts;
  for (const auto& [parent, all] : children)
    for (std::size_t index = 0; index < all.size();
         index += (all.size() + most_per_parent - 1) / most_per_parent)
      hosts.push_back(all[index]);
  return hosts;
}

std::vector<IpAddress> Traffic::callback_addresses(HostId host) const {
  const HostId parent = cluster.parent(host);
  const Machine& machine = cluster.machine(host);
  std::vector<IpAddress> addresses;
  if (const std::string name = cluster.starter.callback(parent).name; !name.empty()) {
    const Lookup* found = cluster.facts(find_parent, host);
    // A name that leads anywhere else is the dns check's finding, and is not dialled.
    for (const auto& written : is_address(name)   ? Strings{name}
                               : found != nullptr ? found->addresses
                                                  : Strings{})
      if (const auto address = IpAddress::parse(written);
          is_dialable(written) && can_call_back(host, address->family()))
        return cluster.machine(parent).owns(written) ? std::vector{*address} : addresses;
    return addresses;
  }
  for (const Interface* interface : daemon_interfaces(parent))
    if (can_call_back(host, interface->family())) addresses.push_back(interface->primary().address);
  const auto promise = [&](IpAddress address) {
    if (machine.interface_with(address) != nullptr) return -1;
    const Route* route = machine.route_to(address);
    if (route == nullptr) return 0;
    return route->via_gateway ? 1 : 2;
  };
  std::ranges::stable_sort(addresses, [&](IpAddress a, IpAddress b) { return promise(a) > promise(b); });
  return addresses;
}

std::vector<const Attempt*> Traffic::attempts_in(HostId host, const char* round) const {
  std::vector<const Attempt*> attempts;
  if (const Attempts* made = cluster.facts(dial_peers, host, round))
    for (const auto& attempt : made->attempts)
      if (cluster.is_reached(attempt.peer) && attempt.fate != Fate::untried) attempts.push_back(&attempt);
  return attempts;
}

std::vector<const Attempt*> Traffic::attempts_of(HostId host) const {
  std::vector<const Attempt*> attempts = attempts_in(host, "");
  for (const Attempt* later : attempts_in(host, follow_up)) {
    const auto first =
        std::ranges::find_if(attempts, [&](const Attempt* one) { return repeats(*later, *one); });
    if (first == attempts.end())
      attempts.push_back(later);
    else if (later->connected() && (*first)->fate != Fate::ok)
      *first = later;
  }
  return attempts;
}

std::vector<const Attempt*> Traffic::retries_of(HostId host) const {
  const std::vector<const Attempt*> later = attempts_in(host, follow_up);
  std::vector<const Attempt*> retries = later.empty() ? later : attempts_in(host, "");
  std::erase_if(retries, [&](const Attempt* first) {
    const auto passes = [&](const Attempt* again) {
      return again->fate == Fate::ok && repeats(*again, *first);
    };
    return first->fate == Fate::ok || fails_for_shared_address(*first) || !any_in(later, passes) ||
           !may_need(host, *first);
  });
  return retries;
}

bool Traffic::may_need(HostId host, const Attempt& attempt) const {
  return attempt.purpose == Purpose::callback ||
         any_in(between(host, attempt.peer), [&](const Wanted& wanted) {
           return wanted.path.to == attempt.to && wanted.path.need != Need::unused;
         });
}

int LinkGraph::endpoint_of(HostId host, const Interface* interface) {
  const auto [entry, is_new] =
      endpoint_ids_.try_emplace({host, interface}, static_cast<int>(endpoints.size()));
  if (is_new) endpoints.push_back({host, interface});
  return entry->second;
}

void LinkGraph::add_links(const Traffic& traffic, HostId host, const HostIds& planned) {
  const Machine& machine = traffic.cluster.machine(host);
  std::map<HostId, std::vector<const Attempt*>> by_peer;
  for (const HostId peer : planned) by_peer[peer];
  for (const Attempt* attempt : traffic.attempts_of(host))
    if (attempt->purpose != Purpose::callback) by_peer[attempt->peer].push_back(attempt);
  for (const auto& [peer, attempts] : by_peer) {
    const std::size_t links_before = links.size();
    for (const auto& [path, purpose] : traffic.between(host, peer)) {
      bool tried = traffic.duplicates.contains(path.to);
      for (const Attempt* attempt : attempts) {
        if (attempt->to != path.to || attempt->purpose != purpose) continue;
        tried = true;
        if (traffic.fails_for_shared_address(*attempt)) continue;
        const Interface* source = sending_interface(machine, *attempt);
        if (source == nullptr) continue;
        const Interface* target = traffic.cluster.machine(peer).interface_with(path.to);
        links.push_back({endpoint_of(host, source), endpoint_of(peer, target), attempt, path.need});
      }
      if (!tried && path.need == Need::certain && has(planned, peer)) pairs_missed.insert({host, peer});
    }
    pairs_tested += links.size() > links_before ? 1 : 0;
  }
}

void LinkGraph::blame_network(const std::vector<std::size_t>& network, const std::vector<bool>& hub) {
  // If a failure surely stops the job, failures on paths that the job might not take only blur the blame.
  const bool has_certain_failure = any_in(network, [&](std::size_t position) {
    return links[position].need == Need::certain && !links[position].attempt->connected();
  });
  for (const auto& [purpose, bulk] : {std::pair{Purpose::ranks, false},
                                      {Purpose::ephemeral_ranks, false},
                                      {Purpose::ranks, true},
                                      {Purpose::ephemeral_ranks, true}}) {
    std::vector<Edge> edges;
    std::vector<std::size_t> positions;
    for (const std::size_t position : network) {
      const Link& link = links[position];
      if (has_certain_failure && link.need == Need::possible && !link.attempt->connected()) continue;
      if (link.attempt->purpose != purpose || (bulk && !(link.attempt->bulk && link.attempt->connected())))
        continue;
      edges.push_back(
          {link.from, link.to, bulk ? link.attempt->fate == Fate::ok : link.attempt->connected()});
      positions.push_back(position);
    }
    for (Blame& blame : assign_blame(edges, hub)) {
      for (std::size_t& failure : blame.failures) failure = positions[failure];
      verdicts.push_back({std::move(blame), bulk});
    }
  }
}

LinkGraph::LinkGraph(const Traffic& traffic) {
  for (std::size_t position = 0; position < traffic.workers.size(); ++position)
    add_links(traffic, traffic.workers[position], traffic.peers_of(position));
  std::vector<Edge> edges;
  for (const Link& link : links) edges.push_back({link.from, link.to, true});
  networks = find_networks(edges, endpoints.size());
  std::vector<bool> hub;
  for (const Endpoint& endpoint : endpoints) hub.push_back(endpoint.host == head_id);
  for (const auto& network : networks) blame_network(network, hub);
}

}  // namespace cc::checks::tcp
