// Slurm's entry in the list of schedulers, and the allocation that its variables describe.
#include "schedulers/slurm/slurm.hpp"

namespace cc::schedulers::slurm {
namespace {

// Slurm writes counts as "2(x3),1".
std::vector<int> parse_counts(const std::string& written) {
  std::vector<int> counts;
  for (const auto& group : split(written, ",")) {
    const auto repeats = contains(group, "(x") ? to_integer(before(after(group, "(x"), ")")).value_or(0) : 1;
    if (repeats < 1 || counts.size() + static_cast<std::size_t>(repeats) > most_hosts)
      throw Error("'{}' is not a count such as 2(x3)", shorten(group, 40));
    counts.insert(counts.end(), static_cast<std::size_t>(repeats), parse_slot_count(before(group, "(x"), 0));
  }
  return counts;
}

// A count for each host. Empty if the variable has too few, as inside a step that spans only some nodes.
std::vector<int> counts_in(const std::string& variable, std::size_t hosts) {
  const auto counts = parse_counts(environment(variable));
  if (counts.size() > hosts)
    throw Error("{} has {} counts for {}", variable, counts.size(), count_of(hosts, "host"));
  return counts.size() == hosts ? counts : std::vector<int>{};
}

// The variables of a heterogeneous job's parts end in `suffix`.
void add_shares(const std::string& list, const std::string& suffix, int part,
                std::vector<Grant::Share>& shares) {
  const Strings names = expand_hosts(list);
  const std::vector<int> cpus = counts_in("SLURM_JOB_CPUS_PER_NODE" + suffix, names.size());
  const std::string tasks_variable = "SLURM_TASKS_PER_NODE" + suffix;
  const std::vector<int> tasks =
      environment(tasks_variable).empty() ? cpus : counts_in(tasks_variable, names.size());
  for (std::size_t index = 0; index < names.size(); ++index)
    shares.push_back({names[index], tasks.empty() ? std::nullopt : std::optional(tasks[index]),
                      cpus.empty() ? 0 : cpus[index], part});
  if (shares.size() > most_host_mentions)
    throw Error("its parts name more than {} hosts", most_host_mentions);
}

// In a heterogeneous job from salloc, no variable lists all the nodes.
Grant read_grant(const std::string& variable) {
  constexpr int most_parts = 128;
  Grant grant{.is_only_by_part = contains(variable, "HET_GROUP")};
  for (int part = 0; part < most_parts; ++part) {
    const std::string suffix = text("_HET_GROUP_{}", part);
    add_shares(environment("SLURM_JOB_NODELIST" + suffix), suffix, part, grant.shares);
  }
  if (grant.shares.empty()) add_shares(environment(variable), "", 0, grant.shares);
  return grant;
}

std::string sbatch_without(const Strings& nodes) {
  return "sbatch --exclude=" + fold_hosts(nodes, Folding::trailing_only);
}

// As in "Slurmctld(primary) at ctl is DOWN".
std::string controller_named_in(std::string_view message) {
  return before(after(after(message, "Slurmctld("), ") at "), " ");
}

}  // namespace

Scheduler scheduler() {
  return {.name = "slurm",
          .title = "Slurm",
          .job_variables = {"SLURM_JOB_ID", "SLURM_JOBID"},
          .allocation_variables = {"SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURM_JOB_NODELIST_HET_GROUP_0"},
          .read_grant = read_grant,
          .submit_commands = {"salloc", "sbatch"},
          .remote_shell = "srun",
          .directive = "#SBATCH ",
          .submit_without = sbatch_without,
          .host_named_in = controller_named_in,
          .supervisors = {{"slurmstepd", "["}},
          .control_group_marks = {"/job_"},
          .steps = &steps(),
          .live_jobs = &live_jobs(),
          .node_states = &node_states(),
          .submissions = &submissions()};
}

}  // namespace cc::schedulers::slurm
