// Modulefiles, in Tcl or Lua. They are read and never run, so only plain assignments are followed.
#pragma once

#include "lib/base/files.hpp"

namespace cc::checks::mpi {

// A parameter of Open MPI. Makers turn it off where they ship plug-ins whose libraries a site may lack.
constexpr const char* load_errors_parameter = "mca_base_component_show_load_errors";
inline bool is_off(const std::string& value) { return one_of(lower(value), {"0", "false", "no", "none"}); }

struct Modulefile {
  std::string path;
  Strings programs, libraries, modules;  // the folders that it adds to PATH, LD_LIBRARY_PATH and MODULEPATH
  Strings loads;                         // the names of other modules
  bool is_mpi = false;                   // by its name, its family or its variables
  bool is_understood = true;             // every folder that it adds could be worked out

  bool hides_load_errors = false;

  std::string name() const;  // the last two parts of the path, as in openmpi5/5.0.3
};

// Nothing if the content is no modulefile.
std::optional<Modulefile> parse_modulefile(const std::string& path, std::string_view content);

// The folders in which the image's module command would look at first.
Strings system_module_folders(const Root& root);

// The module, those that it loads, and those that make it available in a hierarchy.
std::vector<const Modulefile*> loaded_with(const Modulefile& module, const std::vector<Modulefile>& all);

}  // namespace cc::checks::mpi
