// Finding the PRRTE that Open MPI's mpirun hands a launch to.
#pragma once

#include "lib/base/files.hpp"

namespace cc::starters::open_mpi {

// Only an mpirun that was built for a PRRTE apart from it has this format of a path.
constexpr const char* outer_prrte_mark = "%s%sbin%sprterun";

// The path of the daemon that this mpirun would start, or "" if there is none or that cannot be told. It goes
// by the variables of this process.
std::string find_prrte_daemon(const std::string& mpirun);

// For an mpirun whose daemon is not found: a prted in a folder that distributions use, unless the PATH has
// one.
std::string find_stray_daemon(const std::string& mpirun);

// The path of PRRTE's program of that name, as in "prte_info", which has the same prefix as the daemon's.
inline std::string beside_daemon(const std::string& daemon, const std::string& name) {
  return text("{}/{}{}", dir_name(daemon), before(base_name(daemon), "prted"), name);
}

}  // namespace cc::starters::open_mpi
