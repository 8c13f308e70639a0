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

// Asks ompi_info or prte_info where its installation keeps the parameter files. "" if it does not say.
std::string ask_for_parameter_folder(const std::string& teller);

struct ParameterSources {
  Strings folders;          // of the installation's own files, as far as the rules know them
  Strings file_parameters;  // each NAME=VALUE
  std::string directory;    // of the launch
  Strings program_folders;  // of the launcher and its daemon, where the programs that can be asked are
  CC_FIELDS(folders, file_parameters, directory, program_folders)
};

// Why the files that these sources and this process's variables lead to make a trial unsafe, or "". On the
// head, it is a reason too if the installation does not say where its files are, or if a file that is named
// is not found, since the launcher may look in more places.
std::string objection_to_parameter_files(const ParameterSources& sources, bool is_head);

}  // namespace cc
