#include "hung/job_view.hpp"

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
  if (is_gone) return;
  member.activity = again->activity;
  member.sends |= again->sends;
  member.writes |= again->writes;
}

}  // namespace

const Wait* Seen::fault() const {
  const auto found = std::ranges::find_if(member.waits, is_sign_of_fault);
  return found == member.waits.end() ? nullptr : &*found;
}

bool Seen::can_go_on() const {
  const auto waits_for = [&](Awaited what) {
    return std::ranges::count(member.waits, what, &Wait::what) > 0;
  };
  if (waits_for(Awaited::continuation)) return false;
  // While the main thread is blocked, only another thread or a helper can go on.
  if (waits_for(Awaited::fifo) || waits_for(Awaited::lock) || waits_for(Awaited::file_system))
    return member.is_busy || waits_for(Awaited::timer);
  // A rank that waits for a message spins too, so only its stack shows that it computes.
  return waits_for(Awaited::timer) ||
         (has_stack() && stack->call.empty() && member.activity == Activity::running);
}

JobView::JobView(const Cluster& the_cluster) : cluster(the_cluster), job(*the_cluster.job.running) {
  for (HostId host = 0; host < cluster.job.host_count(); ++host) {
    by_name_.emplace(cluster.name(host), host);
    by_name_.emplace(first_label(cluster.name(host)), host);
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
  for (const Sight* one : {&sight, later != nullptr ? later : &sight})
    exchanges_messages |= any_in(one->busy_peers, [&](IpAddress peer) { return owners_.contains(peer); });
  std::map<pid_t, const Stack*> stacks;
  if (const Stacks* sampled = cluster.facts(sample_stacks, host))
    for (const Stack& stack : sampled->stacks) stacks[stack.id] = &stack;
  for (const Member& member : current.members) {
    Seen& seen = members.emplace_back(Seen{host, member});
    if (later != nullptr) keep_what_lasted(is_outdated ? sight : *later, seen.member);
    writes |= seen.member.writes && (seen.is_rank() || job.is_script);
    if (!seen.is_rank()) continue;
    seen.stack = stacks[member.id];
    leaves_calls |= seen.stack != nullptr && seen.stack->has_left_a_call;
    has_rank_that_can_go_on |= seen.can_go_on();
    awaits_launcher |= seen.member.activity == Activity::awaiting_launcher;
    ++ranks;
    ++ranks_by_host[host];
  }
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

std::optional<HostId> JobView::destination_of(const Member& login) const {
  const auto found = by_name_.find(login.destination);
  if (login.part != Part::login || found == by_name_.end()) return std::nullopt;
  return found->second;
}

}  // namespace cc::checks::hung
