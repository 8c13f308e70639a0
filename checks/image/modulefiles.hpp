// Modulefiles, in Tcl or Lua. They are read and never run, so only plain assignments are followed.
#pragma once

#include "lib/base/files.hpp"

namespace cc::checks::image {

// A parameter of Open MPI. Makers turn it off where they ship plug-ins whose libraries a site may lack.
constexpr const char* load_errors_parameter = "mca_base_component_show_load_errors";
inline bool is_off(const std::string& value) { return one_of(lower(value), {"0", "false", "no", "none"}); }

// A change that a module makes to a variable.
struct VariableChange {
  enum class Kind { set, prepend, append };
  Kind kind;
  std::string name, value;
};

struct Modulefile {
  std::string path;
  std::string folder = {};  // the entry of MODULEPATH that it lies in
  // The folders that it adds to PATH, LD_LIBRARY_PATH and MODULEPATH.
  Strings programs = {}, libraries = {}, modules = {};
  Strings loads = {};                      // the names of other modules
  Strings prerequisites = {};              // those among them that the user may have to load first
  std::vector<Strings> requirements = {};  // it cannot be loaded unless one name of each list exists
  std::vector<VariableChange> assignments = {};
  bool is_mpi = false;        // by its name, its family or its variables
  bool is_understood = true;  // all its commands were followed, and every folder that it adds worked out
  bool is_certain = true;     // also, no assignment is computed or depends on a condition
  bool hides_load_errors = false;

  std::string name() const;       // the last two parts of the path, as in openmpi5/5.0.3
  std::string full_name() const;  // the path from `folder` on
  bool goes_by(const std::string& wanted) const;
};

// Nothing if the content is no modulefile.
std::optional<Modulefile> parse_modulefile(const std::string& path, std::string_view content);

// The folders in which the image's module command would look at first.
struct ModulePath {
  Strings folders;
  bool is_whole = true;  // no script has a "module use" of a variable
};
ModulePath system_module_path(const Root& root);

// The module, all versions of those that it loads, and those that make it available in a hierarchy.
std::vector<const Modulefile*> loaded_with(const Modulefile& module, const std::vector<Modulefile>& all);

// How a user gets one module, where the latest version is taken for the default.
struct LoadOrder {
  std::vector<const Modulefile*> typed;   // after "module load"
  std::vector<const Modulefile*> loaded;  // those, and what they load by themselves
};
LoadOrder load_order_of(const Modulefile& module, const std::vector<Modulefile>& all);

}  // namespace cc::checks::image
