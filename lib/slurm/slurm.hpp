// The Slurm job that this process runs in, and how to start a step in it.
#pragma once

#include "lib/process/process.hpp"

namespace cc {

// Each is "" outside a job.
std::string slurm_job_id();
std::string slurm_node_name();           // of this host
std::string slurm_node_list_variable();  // the name of the variable that lists the job's nodes
// A daemon's prolog or epilog has a job's variables, and cannot start a step in that job.
bool is_in_slurm_prolog();

// In a heterogeneous job from salloc, no variable lists all the nodes.
inline bool names_only_one_part(const std::string& variable) { return contains(variable, "HET_GROUP"); }

// What the job has on one node.
struct SlurmShare {
  std::string node;
  std::optional<int> tasks;
  int cpus = 0, part = 0;
};
// Throws Error if Slurm's variables are damaged.
std::vector<SlurmShare> slurm_shares(const std::string& node_list_variable);

// A step with one labelled task on each node, beside the job's own steps. All tasks get its standard input.
Command slurm_step(const Strings& nodes, int part, const Strings& task);
// Without this variable, a step would wait until the user's other steps have ended.
constexpr const char* slurm_overlap_variable = "SLURM_OVERLAP";

// Which of PATH and LD_LIBRARY_PATH are set here, and would not reach a step that has no --export.
// That is how it is in a job from sbatch --export=NONE.
Strings search_paths_withheld_by_srun();
// The key of Launcher::facts that holds those names, with blanks between them.
constexpr const char* withheld_by_srun = "withheld-by-srun";

enum class SrunLine { other, notice, error, failed_launch };
SrunLine kind_of_srun_line(std::string_view line);

// "ctl" for "Slurmctld(primary) at ctl is DOWN"; "" for any other text.
std::string slurm_controller_named_in(std::string_view said);

bool is_slurm_installed();
// The command that submits a job without these nodes.
std::string sbatch_without(const Strings& nodes);

}  // namespace cc
