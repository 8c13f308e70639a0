// The connections that the job would open, and what became of those that were tried.
#pragma once

#include "clustercheck/check.hpp"
#include "tcp/facts.hpp"

namespace cc::checks::tcp {

// The interface that has the attempt's source, or else its subnet, as for a temporary address. Without a
// route the kernel picks no source, and the first interface of the target's family stands in. Null if there
// is none.
const Interface* sending_interface(const Machine& machine, const Attempt& attempt);

class Traffic {
 public:
  struct Wanted {
    Path path;
    Purpose purpose;
  };

  explicit Traffic(const Cluster& cluster);

  const Cluster& cluster;
  HostIds workers;  // one name per machine
  // The addresses that several machines have, each with those machines.
  std::map<IpAddress, HostIds> duplicates;

  const NetworkUse& use(HostId host) const { return uses_[static_cast<std::size_t>(host)]; }
  // The workers that the worker at this position tests.
  HostIds peers_of(std::size_t position) const;
  // The connections that ranks would open, and then one for each shared subnet that they would leave unused.
  std::vector<Wanted> between(HostId from, HostId to) const;
  // Whether the ranks on both hosts have interfaces, and cannot pair them for lack of a common family.
  bool are_of_other_families(HostId one, HostId other) const;
  bool can_call_back(HostId host, IpFamily family) const;
  std::vector<const Interface*> daemon_interfaces(HostId host) const;
  // The hosts whose daemon's call back is tested: a bounded number for each parent.
  HostIds callers() const;
  // The parent's addresses to which the host's daemon could call back, the likeliest first.
  std::vector<IpAddress> callback_addresses(HostId host) const;
  // Both rounds' attempts, except those to hosts that were lost since. A repeated attempt counts once.
  std::vector<const Attempt*> attempts_of(HostId host) const;
  // The attempts that failed at first, and passed when they were repeated.
  std::vector<const Attempt*> retries_of(HostId host) const;
  bool may_need(HostId host, const Attempt& attempt) const;
  // If two machines have the sender's address, the answer may go to the wrong one, so a failure is no news.
  bool fails_for_shared_address(const Attempt& attempt) const {
    return attempt.fate != Fate::ok && duplicates.contains(attempt.sender());
  }

 private:
  std::vector<Path> rank_paths(HostId from, HostId to) const;
  std::vector<const Attempt*> attempts_in(HostId host, const char* round) const;

  std::vector<NetworkUse> uses_;
  std::vector<std::size_t> distances_;
};

// The attempts between ranks, as a graph over the hosts' interfaces.
class LinkGraph {
 public:
  struct Endpoint {
    HostId host;
    const Interface* interface;
  };
  struct Link {
    int from, to;  // endpoints
    const Attempt* attempt;
    Need need;
  };
  // A blame whose failures are positions in `links`.
  struct Verdict {
    Blame blame;
    bool bulk;  // connections work, and large packets do not
  };

  explicit LinkGraph(const Traffic& traffic);

  std::vector<Endpoint> endpoints;
  std::vector<Link> links;
  std::vector<std::vector<std::size_t>> networks;  // for each network, its positions in `links`
  std::vector<Verdict> verdicts;
  std::size_t pairs_tested = 0;
  std::set<HostPair> pairs_missed;  // the job needs them, and there is no result

 private:
  int endpoint_of(HostId host, const Interface* interface);
  void add_links(const Traffic& traffic, HostId host, const HostIds& planned);
  void blame_network(const std::vector<std::size_t>& network, const std::vector<bool>& hub);

  std::map<std::pair<HostId, const Interface*>, int> endpoint_ids_;
};

// One finding for each cause of failed connections. Adds the culprits' subnets to `bad_subnets`.
std::vector<Finding> describe_faults(const Cluster& cluster, const LinkGraph& graph,
                                     std::set<Cidr>& bad_subnets);
void judge_traffic(const Traffic& traffic, Findings& findings);
std::optional<Finding> find_ranks_of_other_family(const Traffic& traffic);
// Call these two after the ranks' traffic has been judged.
void judge_family_of_daemons(const Traffic& traffic, Findings& findings);
void judge_callbacks(const Traffic& traffic, Findings& findings);
// The ranks' range, from the first port that the launcher leaves them.
PortRange ports_for_listener(const Traffic& traffic, HostId host);
// Whether the daemons are kept in a range, which a firewall may open, and the ranks are not.
bool may_move_ranks(const Traffic& traffic, HostId host);
void judge_port_ranges(const Traffic& traffic, Findings& findings);
// Gives blocked connections a cure that needs no root, where a range that the job already names is open.
void offer_open_ports(const Traffic& traffic, Findings& findings);
// The settings that keep the job on networks that work. Empty if no choice of networks would do.
Settings cure_for(const Traffic& traffic, const LinkGraph& graph, const std::set<Cidr>& bad_subnets);
Reachability picture_of(const LinkGraph& graph, const std::vector<std::size_t>& network);

}  // namespace cc::checks::tcp
