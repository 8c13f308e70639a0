#include "job/host_list.hpp"
#include "lib/slurm/slurm.hpp"

namespace cc {
namespace {

HostList slurm_hosts(const std::string& variable) {
  HostList hosts;
  for (const SlurmShare& share : slurm_shares(variable)) {
    Host host = parse_host_word(share.node);
    if (share.tasks) host.slots = share.tasks;
    host.cpus = share.cpus;
    host.part = share.part;
    hosts.add(host);
  }
  return hosts;
}

HostList lsf_hosts(const std::string& pairs) {
  const Strings words = split(pairs);
  if (words.size() % 2 != 0) throw Error("expected pairs of host and count");
  HostList hosts;
  for (std::size_t index = 0; index < words.size(); index += 2)
    hosts.add(parse_host_word(words[index] + ":" + words[index + 1]));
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

}  // namespace

std::string own_job_id() {
  const std::string id = slurm_job_id();
  return before(id.empty() ? environment(first_set({"PBS_JOBID", "LSB_JOBID", "JOB_ID"})) : id, ".");
}

Allocation read_allocation() {
  const std::string of_slurm = slurm_node_list_variable();
  const std::string variable =
      !of_slurm.empty() ? of_slurm
                        : first_set({"PBS_NODEFILE", "LSB_MCPU_HOSTS", "LSB_DJOB_HOSTFILE", "PE_HOSTFILE"});
  if (variable.empty()) return {};
  const std::string value = environment(variable);
  try {
    if (!of_slurm.empty())
      return {Scheduler::slurm, slurm_hosts(variable), "", names_only_one_part(variable)};
    if (variable == "LSB_MCPU_HOSTS") return {Scheduler::lsf, lsf_hosts(value)};
    return {variable.starts_with("PBS")   ? Scheduler::pbs
            : variable.starts_with("LSB") ? Scheduler::lsf
                                          : Scheduler::grid_engine,
            file_hosts(value), variable == "PE_HOSTFILE" ? "" : value};
  } catch (const Error& error) {
    const std::string problem = text("the allocation in {}: {}", variable, error.what());
    if (!variable.ends_with("FILE")) throw Error("{}", problem);
    return {.scheduler = Scheduler::none, .hosts = {}, .problem = problem, .variable = variable};
  }
}

}  // namespace cc
