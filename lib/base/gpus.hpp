// NVIDIA's and AMD's GPUs, from sysfs and procfs.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

struct Gpus {
  Strings models;  // one for each card
  std::string driver;
};
// The GPUs that a loaded driver lists.
Gpus gpus_in(const Root& root);
// How many more devices than cards there are, where MIG has cut cards into slices.
int further_gpu_slices(const Root& root);
bool has_gpu_on_bus(const Root& root);

}  // namespace cc
