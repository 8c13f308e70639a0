#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::slurm {

// What keeps a node from taking jobs. `unknown` means that Slurm's commands were not found.
CC_ENUM(Obstacle, none, unknown, munge, slurmd, controller)

struct Services {
  Obstacle obstacle = Obstacle::none;
  Quotation said;
  CC_FIELDS(obstacle, said)
};

// For a node that checks itself.
struct Munge {
  bool is_installed = false;
  bool is_needed = false;  // slurmd runs here, and does not answer without it
  Quotation problem;
  CC_FIELDS(is_installed, is_needed, problem)
};

struct Hardware {
  std::int64_t memory_mib = 0;
  int gpus = 0;
  bool lacks_gpu_driver = false;  // the bus shows an NVIDIA or AMD card, and no driver lists a GPU
  CC_FIELDS(memory_mib, gpus, lacks_gpu_driver)
};

struct SearchPath {
  std::string path;  // the head's PATH, in case Slurm is not on the PATH of a login
  CC_FIELDS(path)
};

inline constexpr Operation<SearchPath, Services> ask_services{"slurm.services"};
inline constexpr Operation<NoArguments, Munge> try_munge{"slurm.munge"};
inline constexpr Operation<NoArguments, Hardware> count_hardware{"slurm.hardware"};

}  // namespace cc::checks::slurm
