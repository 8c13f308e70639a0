// The hosts' sights of the job, put together.
#pragma once

#include "clustercheck/check.hpp"
#include "hung/facts.hpp"

namespace cc::checks::hung {

// A launch tree is followed this many levels down, where a daemon names only its parent.
constexpr int most_tiers = 3;
inline std::string tier_label(int tier) { return tier == 0 ? "" : text("tier{}", tier); }
constexpr const char* again_label = "again";

// What a rank needs in order to go on.
enum class Standing {
  goes_on,       // nobody: it is seen to compute, to sleep for a set time, or to wait for one that does
  unknown,       // it may compute, or spin while it waits
  awaits_ranks,  // another rank, perhaps through the launcher
  blocked,       // something outside MPI, at which the waits of the others end
};

// A member, with only the waits that lasted through all looks.
struct Seen {
  HostId host = 0;
  Member member;
  const Stack* stack = nullptr;
  // The launcher's output is not read, and this rank does nothing but add to it, or wait to.
  bool is_held_by_output = false;
  // Where its chain leads through the launcher, the position of the launcher's link; else 0.
  std::size_t launchers_link = 0;

  bool is_rank() const { return member.part == Part::rank; }
  // The first wait that is a sign of a fault, or null.
  const Wait* fault() const;
  bool has_stack() const { return stack != nullptr && stack->obstacle.empty(); }
  bool is_in_call() const { return has_stack() && !stack->call.empty(); }
  bool stays_in_call() const { return is_in_call() && stack->is_still && awaits_other_ranks(stack->call); }
  bool sleeps_on(Sleep::On what) const {
    return !member.chain.links.empty() && member.chain.own().on == what;
  }
  bool has_lively_thread() const { return has_stack() && stack->threads != Threads::idle; }
  Standing standing() const;

 private:
  bool waits_for(Awaited what) const { return std::ranges::count(member.waits, what, &Wait::what) > 0; }
  Standing standing_in_call() const;
  Standing standing_asleep() const;
};

class JobView {
 public:
  explicit JobView(const Cluster& the_cluster);

  const Cluster& cluster;
  const RunningJob& job;
  std::map<HostId, const Sight*> sights;  // the first of each machine that answered
  const LauncherOutput& output;
  std::vector<Seen> members;
  std::map<HostId, int> ranks_by_host;  // without the hosts that have none
  int ranks = 0, announced_size = 0, ended_logins = 0;
  bool exchanges_messages = false, writes = false, leaves_calls = false, awaits_launcher = false;
  bool has_rank_that_can_go_on = false;

  bool advances() const { return exchanges_messages || writes || leaves_calls; }
  // If so, the job is not stuck, whatever else is seen.
  bool shows_progress() const { return advances() || has_rank_that_can_go_on; }
  // Every rank that is left is seen to wait, and every host was seen.
  bool can_no_rank_advance() const { return do_all_ranks_wait_ && !shows_progress(); }
  // A rank waits for something whose end cannot be seen, such as a server. After that, any other may go on.
  bool has_open_wait() const { return has_open_wait_; }
  // The rank to which a wait for a lock or a pipe leads in the end. Null if the waits form a ring.
  const Seen* last_holder_for(const Seen& rank) const;
  // It waits for a rank that is blocked by something else, and so gets no finding of its own.
  bool is_a_witness(const Seen& rank) const;
  bool is_suspended() const;
  bool may_compute() const;
  // Tells this standstill from the next one at the same place.
  std::string mark() const;
  // Whether a process of the job may listen on the port, on any host.
  bool may_listen_on(int port) const { return !knows_ports_ || ports_.contains(port); }

  bool has_processes(HostId host) const { return sights.contains(host) && !sights.at(host)->members.empty(); }
  bool sees_all_hosts() const;
  bool has_ended() const;
  // Whether a launch of this age is no longer merely slow.
  bool is_overdue() const;
  bool has_all_ranks() const { return ranks > 0 && ranks >= expected_ranks(); }
  int expected_ranks() const;
  // The hosts that were seen, and have fewer ranks than the line gives them. None if that does not add up.
  HostIds hosts_short_of_ranks() const;
  // The hosts to which a login of the launcher's is still open.
  std::set<HostId> hosts_with_login() const;

  // The one host that has the address, or to which a login goes.
  std::optional<HostId> owner_of(IpAddress address) const;
  std::optional<HostId> host_named(const std::string& name) const;
  std::optional<HostId> destination_of(const Member& login) const;

 private:
  void add_host(HostId host, const Sight& sight);
  void add_rank(Seen& rank);
  void follow_through_launcher(Seen& rank) const;
  void note_traffic(HostId host, const Traffic& traffic);
  bool is_any_connection_busy() const;
  bool is_rdma_busy() const;

  std::map<IpAddress, std::set<HostId>> owners_;
  std::map<std::string, HostId> by_name_;
  std::set<std::pair<HostId, HostId>> busy_pairs_;  // a host, and the other end of a rank's connection
  std::set<int> ports_{job.ports.begin(), job.ports.end()};
  bool knows_ports_ = true, do_all_ranks_wait_ = false, has_open_wait_ = false;
};

// The parts of the judge. Each adds findings.
void judge_local_waits(const JobView& view, Findings& findings);
void judge_output(const JobView& view, Findings& findings);
void judge_blocked_ranks(const JobView& view, Findings& findings);
void judge_step(const JobView& view, Findings& findings);
void judge_connections(const JobView& view, Findings& findings);
void judge_absent_ranks(const JobView& view, Findings& findings);
void judge_calls(const JobView& view, Findings& findings);
void judge_crowding(const JobView& view, Findings& findings);
// Whether no rank has left a call in which it needs another rank.
bool all_ranks_await_others(const JobView& view);

JobPicture picture_of(const JobView& view, const Findings& findings);
// Sentences for Findings::unseen. Absent ranks need none if a finding explains the hang.
Strings unseen_in(const JobView& view, bool is_explained);

}  // namespace cc::checks::hung
