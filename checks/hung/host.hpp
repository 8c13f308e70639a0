// The parts that run on a host.
#pragma once

#include "hung/facts.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc::checks::hung {

// A member with its processes. The first is the one that the member is named after.
struct Unit {
  Member member;
  std::vector<ProcessEntry> processes;
  Variables variables = {};  // of the first process
};
struct Census {
  std::vector<Unit> units;
  int ended_logins = 0;
};
Census find_members(const Identity& identity);
// Whether a command line tells a daemon to call back there, as in "--control-port head:40019".
bool names_callback(std::string_view line, const CallbackPoint& callback);

// Of what the helper printed for one rank.
Stack read_samples(std::string_view printed);
std::set<pid_t> threads_of_libraries(std::string_view printed);

Sight look_at_job(const LookQuestion& question, OperationContext& context);
LauncherOutput read_launcher_output(const RunningJob& job, OperationContext& context);
Stacks sample_ranks(const StackQuestion& question, OperationContext& context);

}  // namespace cc::checks::hung
