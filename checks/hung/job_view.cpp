#include "hung/job_view.hpp"

#include "lib/base/digest.hpp"

namespace cc::checks::hung {
namespace {

// The last look that was made down the launch tree.
const Sight* first_sight(const Cluster& cluster, HostId host) {
  for (int tier = most_tiers; tier >= 0; --tier)
    if (const Sight* sight = cluster.facts(look, host, tier_label(tier))) return sight;
  return nullptr;
}

void keep_what_lasted(const Sight& later, Member& member) {
  const auto again = std::ranges::find(later.members, member.id, &Member::id);
  const bool is_gone = again == later.members.end();
  std::erase_if(member.waits, [&](const Wait& wait) { return is_gone || !has(again->waits, wait); });
  const bool has_woken = is_gone || again->times_asleep != member.times_asleep || again->chain.links.empty();
  if (has_woken)
    member.chain = {};
  else if (again->chain.outlook > member.chain.outlook)
    member.chain = again->chain;
  if (is_gone) return;
  member.awaits_outsiders_lock &= again->awaits_outsiders_lock;
  member.stores |= again->stores;
  member.activity = again->activity;
  member.sends |= again->sends;
  member.writes |= again->writes;
}

// A process that the kernel does not show may be a rank.
bool is_seen_to_wait(const Seen& seen) {
  return seen.is_rank() ? seen.standing() >= Standing::awaits_ranks : !seen.member.is_closed;
}

bool is_in_open_wait(const Seen& seen) {
  if (!seen.is_rank() || seen.standing() == Standing::awaits_ranks || seen.is_in_call()) return false;
  const auto awaits_server = [](const Wait& wait) {
    return wait.what == Awaited::answer || wait.what == Awaited::local_server;
  };
  const bool is_unclear =
      seen.standing() == Standing::blocked && seen.member.chain.outlook == Outlook::unknown;
  return (is_unclear && seen.fault() == nullptr) || any_in(seen.member.waits, awaits_server);
}

const LauncherOutput& output_in(const Cluster& cluster) {
  static const LauncherOutput none;
  const LauncherOutput* output = cluster.facts(read_output, head_id);
  return output == nullptr ? none : *output;
}

}  // namespace

JobView::JobView(const Cluster& the_cluster)
    : cluster(the_cluster), job(*the_cluster.job.running), output(output_in(the_cluster)) {
  for (HostId host = 0; host < cluster.job.host_count(); ++host) {
    by_name_.emplace(cluster.name(host), host);
    by_name_.emplace(first_label(cluster.name(host)), host);
    by_name_.emplace(cluster.job.host(host).name_in_scheduler(), host);
    if (!cluster.is_reached(host)) continue;
    for (const Interface& interface : cluster.machine(host).interfaces)
      for (const Cidr& own : interface.addresses) owners_[own.address].insert(cluster.first_alias(host));
  }
  // Of a host that was not reached, only the address that ssh dialled is known.
  for (HostId host = 0; host < cluster.job.host_count(); ++host)
    if (const auto dialled = IpAddress::parse(cluster.evidence.login(host).log.address))
      owners_.emplace(*dialled, std::set{host});
  for (const HostId host : cluster.distinct(cluster.reached()))
    if (const Sight* sight = first_sight(cluster, host)) add_host(host, *sight);
  do_all_ranks_wait_ = ranks > 0 && sees_all_hosts() && all_in(members, is_seen_to_wait);
  has_open_wait_ = any_in(members, is_in_open_wait);
  exchanges_messages |= is_any_connection_busy() || is_rdma_busy();
}

void JobView::add_host(HostId host, const Sight& sight) {
  const Sight* later = cluster.facts(look, host, again_label);
  const auto is_a_rank = [&](const Member& member) { return member.part == Part::rank; };
  // Ranks that have started meanwhile show that the first look is out of date.
  const bool is_outdated = later != nullptr && std::ranges::count_if(later->members, is_a_rank) >
                                                   std::ranges::count_if(sight.members, is_a_rank);
  const Sight& current = *(sights[host] = is_outdated ? later : &sight);
  announced_size = std::max(announced_size, current.announced_size);
  ended_logins += current.ended_logins;
  knows_ports_ &= current.listening_ports.has_value() || current.members.empty();
  if (current.listening_ports)
    ports_.insert(current.listening_ports->begin(), current.listening_ports->end());
  for (const Sight* one : {&sight, later != nullptr ? later : &sight}) note_traffic(host, one->traffic);
  std::map<pid_t, const Stack*> stacks;
  if (const Stacks* sampled = cluster.facts(sample_stacks, host)) {
    for (const Stack& stack : sampled->stacks) stacks[stack.id] = &stack;
    note_traffic(host, sampled->traffic.value_or(Traffic{}));
  }
  for (const Member& member : current.members) {
    Seen& seen = members.emplace_back(Seen{host, member, stacks[member.id]});
    if (later != nullptr) keep_what_lasted(is_outdated ? sight : *later, seen.member);
    if (seen.is_rank()) add_rank(seen);
    writes |= seen.member.writes && (seen.is_rank() || job.is_script);
  }
}

void JobView::add_rank(Seen& rank) {
  Member& member = rank.member;
  if (rank.has_stack() && rank.stack->times_asleep != member.times_asleep) member.chain = {};
  follow_through_launcher(rank);
  // A signal's handler may write a heartbeat in the midst of a call.
  if (rank.is_held_by_output || (rank.stays_in_call() && !contains(rank.stack->call, "File")))
    member.writes = false;
  leaves_calls |= rank.stack != nullptr && rank.stack->has_left_a_call;
  has_rank_that_can_go_on |= rank.standing() == Standing::goes_on;
  awaits_launcher |= member.activity == Activity::awaiting_launcher;
  ++ranks;
  ++ranks_by_host[rank.host];
}

// A rank's standard streams lead to the launcher's.
void JobView::follow_through_launcher(Seen& rank) const {
  WaitChain& chain = rank.member.chain;
  const auto ends_at = [&](Sleep::On on) {
    return !chain.links.empty() && chain.outlook == Outlook::unknown && chain.root().on == on &&
           chain.root().is_standard_stream;
  };
  const bool awaits_room = ends_at(Sleep::On::writing);
  rank.is_held_by_output =
      !output.reader.links.empty() && (awaits_room || (rank.member.writes && !rank.member.stores));
  if (awaits_room && output.is_read_slowly) chain.outlook = Outlook::moves;
  if (!ends_at(Sleep::On::reading) || output.writer.links.empty()) return;
  rank.launchers_link = chain.links.size();
  append(chain.links, output.writer.links);
  chain.outlook = output.writer.outlook;
}

void JobView::note_traffic(HostId host, const Traffic& traffic) {
  exchanges_messages |= traffic.is_local;
  for (const IpAddress address : traffic.busy_peers)
    if (const auto owners = owners_.find(address); owners != owners_.end())
      for (const HostId peer : owners->second) busy_pairs_.insert({cluster.first_alias(host), peer});
}

// A rank may also send a heartbeat to a monitor, so the other end must be a rank's too.
bool JobView::is_any_connection_busy() const {
  return any_in(busy_pairs_, [&](const auto& pair) {
    const auto& [host, peer] = pair;
    return busy_pairs_.contains({peer, host}) || !has_processes(peer);
  });
}

// The ports count for other jobs and for file systems too. So all hosts must show traffic, and it does not
// count against stacks that stand still.
bool JobView::is_rdma_busy() const {
  // The check rdma runs meanwhile, with some twenty packets for each of up to 32 peers.
  const std::int64_t fewest_packets_per_s = 500 + 50 * std::min<std::int64_t>(std::ssize(sights), 32);
  const auto is_busy = [&](const auto& entry) {
    return sights.at(entry.first)->traffic.rdma_packets_per_s >= fewest_packets_per_s;
  };
  return ranks > 0 && all_in(ranks_by_host, is_busy) && !can_no_rank_advance();
}

const Seen* JobView::last_holder_for(const Seen& rank) const {
  const Seen* last = &rank;
  for (std::set<const Seen*> met;
       last->standing() == Standing::blocked && last->member.chain.outlook == Outlook::with_rank;) {
    const auto holder = std::ranges::find_if(members, [&](const Seen& other) {
      return other.host == last->host && other.member.id == last->member.chain.rank;
    });
    if (holder == members.end() || !met.insert(last).second) return nullptr;
    last = &*holder;
  }
  return last;
}

bool JobView::is_a_witness(const Seen& rank) const {
  const Seen* holder = last_holder_for(rank);
  return holder != nullptr && holder != &rank && holder->standing() == Standing::blocked;
}

// Open MPI's launcher passes a stop on to all ranks, and does not stop itself.
bool JobView::is_suspended() const {
  const auto is_stopped = [](const Seen& seen) {
    return seen.fault() != nullptr && seen.fault()->what == Awaited::continuation;
  };
  return any_in(members,
                [&](const Seen& seen) {
                  return seen.host == head_id && seen.member.id == job.process && is_stopped(seen);
                }) ||
         (ranks > 0 &&
          all_in(members, [&](const Seen& seen) { return !seen.is_rank() || is_stopped(seen); }));
}

bool JobView::may_compute() const {
  return !sees_all_hosts() || any_in(members, [&](const Seen& seen) {
    const bool runs = seen.member.activity == Activity::running || seen.member.is_busy;
    const bool awaits_worker =
        seen.member.chain.links.size() > 1 && seen.member.chain.root().on == Sleep::On::nothing;
    if (!seen.is_rank()) return seen.member.is_closed || (job.is_script && runs);
    return seen.standing() <= Standing::unknown && (runs || awaits_worker);
  });
}

// The ranks that only wait for a blocked one add nothing but chances to differ.
std::string JobView::mark() const {
  std::string blocked;
  std::string waiting;
  for (const Seen& seen : members) {
    if (!seen.is_rank()) continue;
    const std::string who = text(" {}/{}:", seen.host, seen.member.id);
    if (seen.standing() == Standing::blocked)
      blocked += who + (output.reader.links.empty() ? std::to_string(seen.member.times_asleep) : "");
    if (seen.fault() != nullptr) blocked += text("{}{}", who, seen.fault()->id);
    if (seen.stays_in_call()) waiting += who + seen.stack->place;
  }
  return short_digest(blocked.empty() ? waiting : blocked);
}

bool JobView::sees_all_hosts() const {
  return all_in(cluster.job.listed, [&](HostId host) {
    return sights.contains(cluster.first_alias(host)) ||
           cluster.evidence.login(host).reach == Reach::not_needed;
  });
}

bool JobView::is_overdue() const {
  constexpr std::int64_t logins_until_overdue = 6;
  return job.age_s * 1000 > logins_until_overdue * cluster.options.timeout_ms;
}

bool JobView::has_ended() const {
  const auto is_the_process = [&](const Member& member) { return member.id == job.process; };
  return sights.contains(head_id) && !any_in(sights.at(head_id)->members, is_the_process);
}

int JobView::expected_ranks() const {
  if (announced_size > 0 || !cluster.job.has_launch_line()) return announced_size;
  int placed = 0;
  for (const HostId host : cluster.job.listed) placed += cluster.ranks(host);
  return placed;
}

HostIds JobView::hosts_short_of_ranks() const {
  HostIds hosts;
  int lacking = 0;
  for (const HostId host : cluster.distinct(cluster.job.listed)) {
    const HostId machine = cluster.first_alias(host);
    const int found = ranks_by_host.contains(machine) ? ranks_by_host.at(machine) : 0;
    if (found >= cluster.ranks_on_machine(host)) continue;
    lacking += cluster.ranks_on_machine(host) - found;
    if (sights.contains(machine)) hosts.push_back(machine);
  }
  return lacking == expected_ranks() - ranks ? hosts : HostIds{};
}

std::set<HostId> JobView::hosts_with_login() const {
  std::set<HostId> hosts;
  for (const Seen& seen : members)
    if (const auto host = destination_of(seen.member)) hosts.insert(cluster.first_alias(*host));
  return hosts;
}

std::optional<HostId> JobView::owner_of(IpAddress address) const {
  const auto found = owners_.find(address);
  if (found == owners_.end() || found->second.size() != 1) return std::nullopt;
  return *found->second.begin();
}

std::optional<HostId> JobView::host_named(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<HostId> JobView::destination_of(const Member& login) const {
  return login.part == Part::login ? host_named(login.destination) : std::nullopt;
}

}  // namespace cc::checks::hung
