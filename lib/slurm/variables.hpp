// What Slurm has put into the environment of another process.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

constexpr const char* slurm_job_variable = "SLURM_JOB_ID";
constexpr const char* slurm_step_variable = "SLURM_STEP_ID";  // a batch script has none
constexpr const char* slurm_task_variable = "SLURM_PROCID";
constexpr const char* slurm_task_count_variable = "SLURM_STEP_NUM_TASKS";

// This is how srun --propagate tells the nodes a limit. The U makes them take it, whatever slurm.conf says.
inline void forbid_core_files_in_steps(Variables& variables) { variables["SLURM_RLIMIT_CORE"] = "U0"; }

// Makes the variables describe an allocation of just these nodes.
inline void narrow_allocation(const std::string& nodes, Variables& variables) {
  if (value_of(variables, "SLURM_JOB_NODELIST") == nodes) return;
  variables["SLURM_JOB_NODELIST"] = nodes;
  for (const char* name : {"SLURM_NODELIST", "SLURM_JOB_CPUS_PER_NODE", "SLURM_TASKS_PER_NODE"})
    variables.erase(name);
}

}  // namespace cc
