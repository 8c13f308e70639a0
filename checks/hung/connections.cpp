// Connections of the job that get no answer, blamed as the TCP check blames its own.
#include "hung/wording.hpp"
#include "lib/net/blame.hpp"

namespace cc::checks::hung {
namespace {

struct StuckConnection {
  const Seen* from;
  const Wait* wait;
  std::optional<HostId> to;  // nothing if no other host of the job is known to have the address
};
using StuckConnections = std::vector<StuckConnection>;

// A process may also dial a licence server or a monitor, from a thread that nobody waits for. A connection of
// the MPI's leads to another process of the job.
bool is_waited_for(const JobView& view, const StuckConnection& connection) {
  const Wait& wait = *connection.wait;
  if (connection.from->member.part == Part::script) return false;
  if (!connection.from->is_rank() && !view.has_all_ranks()) return true;
  if (wait.what == Awaited::acknowledgement) return connection.to.has_value();
  return view.may_listen_on(wait.port) || (connection.to && !view.sights.contains(*connection.to));
}

StuckConnections stuck_connections(const JobView& view, Awaited what) {
  StuckConnections stuck;
  for (const Seen& seen : view.members) {
    for (const Wait& wait : seen.member.waits) {
      if (wait.what != what) continue;
      const auto to =
          seen.member.part == Part::login ? view.destination_of(seen.member) : view.owner_of(wait.peer);
      stuck.push_back({&seen, &wait, to == seen.host ? std::nullopt : to});
    }
  }
  return stuck;
}

// That a connection was made says nothing about whether it carries much data, nor in which way it was
// dialled.
std::vector<Edge> edges_of(const JobView& view, const StuckConnections& stuck) {
  std::set<std::pair<HostId, HostId>> failed;
  for (const StuckConnection& connection : stuck) failed.insert({connection.from->host, *connection.to});
  std::vector<Edge> edges;
  for (const auto& [from, to] : failed) edges.push_back({from, to, false});
  if (stuck.front().wait->what != Awaited::connection) return edges;
  for (const auto& [host, sight] : view.sights)
    for (const IpAddress address : sight->peers)
      if (const auto peer = view.owner_of(address);
          peer && peer != host && !failed.contains({host, *peer}) && !failed.contains({*peer, host}))
        edges.push_back({host, *peer, true});
  return edges;
}

// Where the evidence cannot tell, both ends are named.
HostIds blame_ends(const JobView& view, const StuckConnections& stuck) {
  std::vector<bool> is_hub(view.cluster.job.hosts.size());
  is_hub[head_id] = true;
  HostIds culprits;
  for (const Blame& blame : assign_blame(edges_of(view, stuck), is_hub))
    for (const auto& side : blame.sides) append(culprits, side);
  return culprits;
}

Finding describe_stuck(const JobView& view, const StuckConnections& stuck, HostIds culprits) {
  sort_unique(culprits);
  const StuckConnection& example = stuck.front();
  Finding finding{"hung.connection", Severity::error, culprits,
                  sentence_about(view, {example.from}, predicate_of_wait(view, *example.wait))};
  std::set<HostId> witnesses;
  for (const StuckConnection& connection : stuck)
    witnesses.insert({connection.from->host, connection.to.value_or(connection.from->host)});
  for (const HostId culprit : culprits) witnesses.erase(culprit);
  finding.seen_from.assign(witnesses.begin(), witnesses.end());
  if (stuck.size() > 1)
    finding.evidence(text("{} are stuck in this way", count_of(stuck.size(), "connection")));
  finding.subject = name_of(example.wait->what);
  finding.fix = example.wait->what == Awaited::connection
                    ? text("look for a firewall or a wrong route on {}", the_culprits)
                    : text("look for what drops packets at {}: a filter, or a switch port with a small MTU",
                           the_culprits);
  finding.links.is_symptom = true;
  finding.trial.bearing = Bearing::cause;
  return finding;
}

// Either end is known to be waited for, or else the dialling end is all that can be named.
void report_stuck(const JobView& view, const StuckConnections& all, Findings& findings) {
  const auto is_login = [](const StuckConnection& one) {
    return one.to && one.from->member.part == Part::login;
  };
  const auto is_to_stranger = [](const StuckConnection& one) { return !one.to; };
  HostIds culprits;
  for (const StuckConnection& connection : all) {
    if (is_login(connection)) culprits.push_back(*connection.to);
    if (is_to_stranger(connection)) culprits.push_back(connection.from->host);
  }
  if (const auto between_hosts = without(without(all, is_login), is_to_stranger); !between_hosts.empty())
    append(culprits, blame_ends(view, between_hosts));
  Finding& finding = findings.list.emplace_back(describe_stuck(view, all, culprits));
  if (!all_in(all, is_to_stranger)) return;
  finding.fix = text("find out what should answer at {}; no other host of the job has that address alone",
                     all.front().wait->peer.to_text());
  finding.spared.all = true;
}

}  // namespace

void judge_connections(const JobView& view, Findings& findings) {
  for (const Awaited what : {Awaited::connection, Awaited::acknowledgement}) {
    const StuckConnections all = stuck_connections(view, what);
    const StuckConnections awaited =
        without(all, [&](const StuckConnection& one) { return !is_waited_for(view, one); });
    if (all.empty()) continue;
    report_stuck(view, awaited.empty() ? all : awaited, findings);
    if (!awaited.empty()) continue;
    Finding& finding = findings.list.back();
    const auto holds_up_rank = [](const StuckConnection& one) {
      return one.wait->is_in_call && one.from->is_rank();
    };
    if (any_in(all, holds_up_rank)) {
      finding.lower_to_warning(
          "that is no connection between ranks, and the rank may give up on it and go on");
    } else {
      finding.severity = Severity::note;
      finding.detail("but", "the job is not seen to wait for that connection");
    }
  }
}

}  // namespace cc::checks::hung
