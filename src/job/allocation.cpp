#include "lib/base/host_range.hpp"
#include "job/host_list.hpp"

namespace cc {
namespace {

std::string first_set(std::initializer_list<const char*> names) {
  for (const char* name : names)
    if (!environment(name).empty()) return name;
  return "";
}

// Slurm writes counts as "2(x3),1".
std::vector<int> slurm_counts(const std::string& written) {
  std::vector<int> counts;
  for (const auto& group : split(written, ",")) {
    const auto repeats = contains(group, "(x") ? to_integer(before(after(group, "(x"), ")")).value_or(0) : 1;
    if (repeats < 1 || counts.size() + static_cast<std::size_t>(repeats) > most_hosts)
      throw Error("'{}' is not a count such as 2(x3)", shorten(group, 40));
    counts.insert(counts.end(), static_cast<std::size_t>(repeats), parse_slot_count(before(group, "(x"), 0));
  }
  return counts;
}

// By host; none where they do not fit, as inside a step that spans only some nodes.
std::vector<int> counts_in(const std::string& variable, std::size_t hosts) {
  const auto counts = slurm_counts(environment(variable));
  if (counts.size() > hosts)
    throw Error("{} has {} counts for {}", variable, counts.size(), count_of(hosts, "host"));
  return counts.size() == hosts ? counts : std::vector<int>{};
}

// The variables of a heterogeneous job's parts end in `suffix`.
void add_slurm_part(const std::string& list, const std::string& suffix, int part, HostList& hosts) {
  const Strings names = expand_hosts(list);
  const std::vector<int> cpus = counts_in("SLURM_JOB_CPUS_PER_NODE" + suffix, names.size());
  const std::string tasks_variable = "SLURM_TASKS_PER_NODE" + suffix;
  const std::vector<int> slots =
      environment(tasks_variable).empty() ? cpus : counts_in(tasks_variable, names.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    Host host = parse_host_word(names[index]);
    if (!slots.empty()) host.slots = slots[index];
    if (!cpus.empty()) host.cpus = cpus[index];
    host.part = part;
    hosts.add(host);
  }
}

HostList slurm_hosts(const std::string& list) {
  constexpr int most_parts = 128;
  HostList hosts;
  for (int part = 0; part < most_parts; ++part) {
    const std::string suffix = text("_HET_GROUP_{}", part);
    add_slurm_part(environment("SLURM_JOB_NODELIST" + suffix), suffix, part, hosts);
  }
  if (hosts.hosts().empty()) add_slurm_part(list, "", 0, hosts);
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
  return before(environment(first_set({"SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"})),
                ".");
}

Allocation read_allocation() {
  const std::string variable =
      first_set({"SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURM_JOB_NODELIST_HET_GROUP_0", "PBS_NODEFILE",
                 "LSB_MCPU_HOSTS", "LSB_DJOB_HOSTFILE", "PE_HOSTFILE"});
  if (variable.empty()) return {};
  const std::string value = environment(variable);
  try {
    if (variable.starts_with("SLURM"))
      return {Scheduler::slurm, slurm_hosts(value), "", contains(variable, "HET_GROUP")};
    if (variable == "LSB_MCPU_HOSTS") return {Scheduler::lsf, lsf_hosts(value)};
    return {variable.starts_with("PBS")   ? Scheduler::pbs
            : variable.starts_with("LSB") ? Scheduler::lsf
                                          : Scheduler::grid_engine,
            file_hosts(value), variable == "PE_HOSTFILE" ? "" : value};
  } catch (const Error& error) {
    throw Error("the allocation in {}: {}", variable, error.what());
  }
}

}  // namespace cc
