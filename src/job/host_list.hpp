// Host lists from files, options and schedulers, read as their author meant them.
#pragma once

#include <unordered_map>

#include "clustercheck/scheduler.hpp"

namespace cc {

// Each host once, in order of first mention.
class HostList {
 public:
  // The slots of a repeated host add up, and a mention without a count is one slot. True for a repeat.
  // Throws Error for a name or user that could be taken for an option or shell text.
  bool add(const Host& host);
  bool includes(const std::string& name) const { return positions_.contains(name); }
  void remove(const Strings& names);
  const std::vector<Host>& hosts() const { return hosts_; }

  std::vector<SyntaxUse> syntax_uses;

 private:
  std::vector<Host> hosts_;
  std::unordered_map<std::string, std::size_t> positions_;
};

// Throws Error unless a host or user name is safe to give to ssh; `what` says which it is.
void require_plain(std::string_view word, std::string_view what);
// Reads "[user@]name[:slots]". Throws Error.
Host parse_host_word(std::string_view word);
// Reads Open MPI, Hydra, Intel MPI and Grid Engine files, and ranges. `allocation` is what +nK
// refers to. Throws Error, naming the line, where the meaning is unclear.
HostList parse_hostfile(std::string_view content, const std::string& path, const Strings& allocation = {});

// Reads the argument of -w. A host that is named again without a slot count gains no slot.
HostList parse_host_option(const Strings& lists);

struct Allocation {
  std::string scheduler = no_scheduler;
  HostList hosts;
  std::string file = {};         // the scheduler's list of the hosts, if it writes one
  bool is_only_by_part = false;  // as in Grant
  // Why the scheduler's file could not be read, as when its job is long over. That matters only if the hosts
  // are to come from it.
  std::string problem = {}, variable = {};
};
// From this process's environment. Throws Error if the scheduler's variables are damaged.
Allocation read_allocation();
// The number of the scheduler's job that this process runs in, or "".
std::string own_job_id();

}  // namespace cc
