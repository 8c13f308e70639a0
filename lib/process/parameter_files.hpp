// Tells whether a trial is safe with every parameter file that Open MPI, PRRTE or PMIx might read here.
#pragma once

#include "lib/base/codec.hpp"

namespace cc {

// Whether the parameter names further files, or the folders in which they are looked for.
bool leads_to_parameter_files(const std::string& parameter);

struct FileSetting {
  std::string name, value;
  bool is_variable = false;  // as in -x NAME=VALUE
};
// Finds all that any of the files' dialects would take for a setting, and perhaps more.
std::vector<FileSetting> settings_in(std::string_view content);

struct ParameterSources {
  Strings folders;          // of the installation's own files
  Strings file_parameters;  // each NAME=VALUE
  std::string directory;    // of the launch
  CC_FIELDS(folders, file_parameters, directory)
};

// Why the files that these sources and this process's variables lead to make a trial unsafe, or "". On the
// head, a file that is named and not found is a reason too, since the launcher may look in more places.
std::string objection_to_parameter_files(const ParameterSources& sources, bool is_head);

}  // namespace cc
