#include "job/host_list.hpp"

namespace cc {
namespace {

HostList shared_hosts(const std::vector<Grant::Share>& shares) {
  HostList hosts;
  for (const Grant::Share& share : shares) {
    Host host = parse_host_word(share.host);
    if (share.tasks) host.slots = share.tasks;
    host.cpus = share.cpus;
    host.part = share.part;
    hosts.add(host);
  }
  return hosts;
}

// In a scheduler's file a bare line is one slot.
HostList file_hosts(const std::string& path) {
  const HostList read = parse_hostfile(read_input(path, 64U << 20U), path);
  HostList hosts;
  for (Host host : read.hosts()) {
    host.slots = host.slots.value_or(1);
    host.line = 0;
    hosts.add(host);
  }
  return hosts;
}

Allocation allocation_in(const std::string& variable, const Scheduler& scheduler) {
  Grant grant;
  try {
    grant = scheduler.read_grant(variable);
    return {.scheduler = scheduler.name,
            .hosts = grant.file.empty() ? shared_hosts(grant.shares) : file_hosts(grant.file),
            .file = grant.is_hostfile ? grant.file : "",
            .is_only_by_part = grant.is_only_by_part};
  } catch (const Error& error) {
    const std::string problem = text("the allocation in {}: {}", variable, error.what());
    if (grant.file.empty()) throw Error("{}", problem);
    return {.hosts = {}, .problem = problem, .variable = variable};
  }
}

}  // namespace

std::string own_job_id() {
  for (const Scheduler& scheduler : all_schedulers())
    if (std::string id = scheduler.own_job(); !id.empty()) return id;
  return "";
}

Allocation read_allocation() {
  for (const Scheduler& scheduler : all_schedulers())
    if (const std::string variable = first_set(scheduler.allocation_variables); !variable.empty())
      return allocation_in(variable, scheduler);
  return {};
}

}  // namespace cc
