// Whether the ranks' messages went over TCP or RDMA, by what their sockets received.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

constexpr std::int64_t large_message_bytes = 1 << 20;

struct Carriers {
  HostIds only_tcp;    // hosts all of whose ranks got all their large messages that way
  HostIds tcp_within;  // hosts on which a rank got those of its neighbours that way too
  bool any_tcp = false, any_rdma = false;
};

Carriers carriers_of(const Overview& overview) {
  const std::map<int, HostId> host_of = overview.hosts_of_ranks();
  Carriers carriers;
  std::map<HostId, bool> is_only_tcp;
  overview.for_each_rank([&](HostId host, const Rank& rank, const Surroundings&) {
    const auto is_remote = [&](int peer) { return host_of.contains(peer) && host_of.at(peer) != host; };
    const auto messages = std::count_if(rank.large_peers.begin(), rank.large_peers.end(), is_remote);
    const auto all_messages = std::ssize(rank.large_peers);
    if (all_messages > messages && rank.tcp_bytes >= all_messages * large_message_bytes)
      add_once(carriers.tcp_within, host);
    if (messages == 0 || !rank.tcp_bytes || !overview.cluster.is_reached(host)) return;
    const bool all_by_tcp = *rank.tcp_bytes >= messages * large_message_bytes;
    is_only_tcp.try_emplace(host, true).first->second &= all_by_tcp;
    carriers.any_tcp |= *rank.tcp_bytes >= large_message_bytes;
    carriers.any_rdma |= !all_by_tcp && !overview.cluster.machine(host).rdma_devices.empty();
  });
  for (const auto& [host, only_tcp] : is_only_tcp)
    if (only_tcp) carriers.only_tcp.push_back(host);
  return carriers;
}

}  // namespace

void judge_carrier(const Overview& overview, TrialResult& result, Findings& findings) {
  const Cluster& cluster = overview.cluster;
  const Carriers carriers = carriers_of(overview);
  // Under two names, a machine is two hosts to the launcher.
  const bool has_aliases = cluster.distinct(cluster.workers()).size() < cluster.workers().size();
  if (!carriers.tcp_within.empty() && !has_aliases)
    findings
        .add("trial.no-shared-memory", Severity::note, carriers.tcp_within,
             text("ranks that share {} exchange messages over TCP, which is slower than shared memory",
                  the_culprits))
        .fix = "allow shared memory: add vader to Open MPI's btl, or sm to UCX_TLS";
  if (!carriers.any_tcp && !carriers.any_rdma) return;
  result.carrier = !carriers.any_rdma ? "TCP" : carriers.any_tcp ? "RDMA and TCP" : "RDMA";
  if (any_in(cluster.workers(), [&](HostId host) { return !cluster.machine(host).rdma_devices.empty(); }))
    result.account += " over " + result.carrier;
  if (!cluster.data_plane().traits.rdma || carriers.only_tcp.empty()) return;
  Finding& finding =
      findings.add("trial.fell-back", Severity::warning, carriers.only_tcp,
                   text("the job falls back to TCP in silence on {}, although RDMA is there", the_culprits));
  finding.fix = "ask the MPI library why, as with UCX_LOG_LEVEL=info or FI_LOG_LEVEL=info";
  finding.spared.all = !carriers.any_rdma;
  finding.links = {.follows = {Cause::rdma_port}, .either_end = true};
}

}  // namespace cc::checks::trial
