#include "lib/slurm/slurm.hpp"

#include "lib/base/host_range.hpp"

namespace cc {
namespace {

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

// A count for each host. Empty if the variable has too few, as inside a step that spans only some nodes.
std::vector<int> counts_in(const std::string& variable, std::size_t hosts) {
  const auto counts = slurm_counts(environment(variable));
  if (counts.size() > hosts)
    throw Error("{} has {} counts for {}", variable, counts.size(), count_of(hosts, "host"));
  return counts.size() == hosts ? counts : std::vector<int>{};
}

// The variables of a heterogeneous job's parts end in `suffix`.
void add_shares(const std::string& list, const std::string& suffix, int part,
                std::vector<SlurmShare>& shares) {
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

}  // namespace

std::string slurm_job_id() { return environment(first_set({"SLURM_JOB_ID", "SLURM_JOBID"})); }
std::string slurm_node_name() { return environment("SLURMD_NODENAME"); }

bool is_in_slurm_prolog() {
  return one_of(after(environment("SLURM_SCRIPT_CONTEXT"), "_"), {"slurmctld", "slurmd"});
}

std::string slurm_node_list_variable() {
  return first_set({"SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURM_JOB_NODELIST_HET_GROUP_0"});
}

std::vector<SlurmShare> slurm_shares(const std::string& node_list_variable) {
  constexpr int most_parts = 128;
  std::vector<SlurmShare> shares;
  for (int part = 0; part < most_parts; ++part) {
    const std::string suffix = text("_HET_GROUP_{}", part);
    add_shares(environment("SLURM_JOB_NODELIST" + suffix), suffix, part, shares);
  }
  if (shares.empty()) add_shares(environment(node_list_variable), "", 0, shares);
  return shares;
}

Command slurm_step(const Strings& nodes, int part, const Strings& task) {
  const std::string count = std::to_string(nodes.size());
  Command command{.argv = {"srun"}, .detached = true, .stop_signal = SIGTERM};
  if (part > 0) command.argv.push_back(text("--het-group={}", part));
  append(command.argv, {"--job-name=clustercheck", "--overlap", "--nodes=" + count, "--ntasks=" + count,
                        "--nodelist=" + fold_hosts(nodes, Folding::trailing_only)});
  append(command.argv,
         split("--ntasks-per-node=1 --cpus-per-task=1 --label --input=all --kill-on-bad-exit=0 --wait=0 "
               "--mpi=none --cpu-bind=none --chdir=/ --export=ALL --gres=none"));
  append(command.argv, task);
  // srun reads these as options, and they describe the user's job, not this step.
  for (const char* name :
       {"SLURM_DISTRIBUTION", "SLURM_HOSTFILE", "SLURM_UNBUFFEREDIO", "SLURM_NTASKS_PER_NODE",
        "SLURM_NTASKS_PER_GPU", "SLURM_GPUS_PER_TASK", "SLURM_GPUS", "SLURM_GPUS_PER_NODE",
        "SLURM_GPUS_PER_SOCKET", "SLURM_CPUS_PER_GPU", "SLURM_MEM_PER_GPU", "SLURM_GPU_BIND",
        "SLURM_TRES_PER_TASK", "SLURM_TRES_BIND", "SLURM_CONTAINER", "SRUN_CONTAINER"})
    command.variables[name] = "";
  return command;
}

Strings search_paths_withheld_by_srun() {
  const Strings exported = split(environment(first_set({"SRUN_EXPORT_ENV", "SLURM_EXPORT_ENV"})), ",");
  if (exported.empty()) return {};
  return without(Strings{"PATH", "LD_LIBRARY_PATH"}, [&](const std::string& name) {
    const auto passes_it = [&](const std::string& entry) {
      return lower(entry) == "all" || before(entry, "=") == name;
    };
    return environment(name).empty() || any_in(exported, passes_it);
  });
}

SrunLine kind_of_srun_line(std::string_view line) {
  if (!line.starts_with("srun: ")) return SrunLine::other;
  if (!line.starts_with("srun: error") && !line.starts_with("srun: fatal")) return SrunLine::notice;
  return contains(line, "Task launch") ? SrunLine::failed_launch : SrunLine::error;
}

std::string slurm_controller_named_in(std::string_view said) {
  return before(after(after(said, "Slurmctld("), ") at "), " ");
}

bool is_slurm_installed() { return Root().which("sbatch", search_path()).has_value(); }

std::string sbatch_without(const Strings& nodes) {
  return "sbatch --exclude=" + fold_hosts(nodes, Folding::trailing_only);
}

}  // namespace cc
