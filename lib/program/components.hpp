// Open MPI's components, which are either inside its libraries or plug-ins beside them.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

// From Open MPI 6 on, libmpi is a thin layer over libopen_mpi beside it. Returns the path of that library, or
// for any other MPI the given path.
std::string core_library(const Root& root, const std::string& library);

// The components that are built into the library at this path, as in pml_ob1.
Strings built_in_components(const Root& root, const std::string& library);

// The plug-ins of the Open MPI whose libraries are in this folder.
Strings plug_in_files(const Root& root, const std::string& folder);

// "pml_ob1" for /lib/openmpi/mca_pml_ob1.so.
inline std::string component_of(const std::string& file) {
  return before(after(base_name(file), "mca_"), ".so");
}

}  // namespace cc
