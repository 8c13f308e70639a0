// The messages that are sent over the job's rails, and what became of them.
#pragma once

#include "lib/verbs/rails.hpp"
#include "rdma/facts.hpp"

namespace cc::checks::rdma {

using verbs::Fate;
using verbs::Rail;
using verbs::Wire;

// Larger than any MTU.
constexpr int large_message_bytes = 16384;

// The wires as a graph whose endpoints are rails.
class Graph {
 public:
  struct Link {
    Wire wire;
    verbs::Report report;
  };
  // A blame whose failures are positions in `links`.
  struct Verdict {
    Blame blame;
    bool large_only;
    bool network_is_dead;  // no message of that size passes anywhere on the network
  };

  explicit Graph(std::vector<Link> all);

  std::vector<Link> links;  // without those that were not tried
  std::vector<const Rail*> endpoints;
  std::vector<Verdict> verdicts;

 private:
  void blame_network(const std::vector<Edge>& edges, const std::vector<std::size_t>& network,
                     bool large_only);
};

class RailTest {
 public:
  explicit RailTest(const Cluster& cluster);

  const verbs::Rails rails;
  const verbs::Wiring first;  // the first try, between the pairs that peer_distances picks

  // The second try: the wires that failed, and wires from the suspects to further hosts.
  verbs::Wiring second() const;
  // The links of both tries. A wire that was repeated counts once, with its better result.
  std::vector<Graph::Link> links() const;
};

// The tasks of one step of a try: 0 opens the ports, 1 connects them, and 2 exchanges messages.
Tasks plan_step(const verbs::Wiring& wiring, int step, bool is_patient);

// A finding, with the ports that the job would have to leave out to be rid of it.
struct Trouble {
  Finding finding;
  Strings ports;
};
// Ports that are down or cannot be used, and settings that name what is not there.
std::vector<Trouble> find_unusable_ports(const RailTest& test);
std::vector<Trouble> find_lost_messages(const RailTest& test, const Graph& graph);
// A fault that all hosts share on real hardware becomes a warning: the test is proven only on Soft-RoCE.
void doubt_on_untested_fabric(Finding& finding);

}  // namespace cc::checks::rdma
