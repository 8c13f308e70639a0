// Failed connections between ranks, gathered by their cause.
#pragma once

#include "tcp/traffic.hpp"

namespace cc::checks::tcp {

enum class FaultKind {
  blocked_inbound,
  blocked_outbound,
  unreachable,
  wrong_host,
  partition,
  black_hole,
  rewritten
};

// Endpoints that fail alike on one network are gathered, and so are the networks on which the same
// hosts fail alike.
struct Fault {
  FaultKind kind = FaultKind::unreachable;
  Need need = Need::unused;
  Blame::Shape shape = Blame::Shape::endpoint;
  std::vector<std::vector<int>> sides;  // endpoints
  std::vector<std::size_t> failures;    // links
};

std::vector<Fault> gather_faults(const Cluster& cluster, const Survey& survey);
Finding describe_fault(const Cluster& cluster, const Survey& survey, const Fault& fault);

}  // namespace cc::checks::tcp
