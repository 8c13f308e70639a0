// Finding the MPIs in an image, and their pieces. Nothing in the image is run.
#pragma once

#include "image/facts.hpp"
#include "image/modulefiles.hpp"

namespace cc::checks::image {

// The folders of an image that may belong to an MPI.
struct Layout {
  Variables program_folders;  // each with the path that its links lead to
  Strings library_folders;    // under /opt and /usr/local
  std::vector<Modulefile> modules;
  Strings module_folders;                 // that are or may come to be on MODULEPATH
  std::string module_aliases;             // the text of the files that give modules further names
  Strings closed_paths;                   // that this process may not read
  Strings remote_points, planned_points;  // where something is mounted now, and where it will be
  bool has_unknown_modules = false;       // a script computes a further entry of MODULEPATH
  bool is_partial = false;                // the time ran out
};

// On a running host, it does not enter network file systems, which are no part of the image and may hang.
Layout search_image(const Root& root, Clock::time_point deadline);

// Whether the path lies where the running nodes mount something, so that an image need not have it.
bool is_mounted_later(const Root& root, const Layout& layout, const std::string& path);

// One MPI, and where its modules let it find programs and libraries.
struct Site {
  MpiKind kind = MpiKind::unknown;
  std::string folder;  // of its programs
  Strings programs = {}, libraries = {};
  bool hides_load_errors = false;
  bool has_hidden_libraries = false;  // as in FoundMpi
  bool is_told = false;               // modules that are understood say where its libraries are
  Strings scripted_libraries = {};    // otherwise, the folders that a script may add
  bool needs_guess = false;           // a trial would not run that script, and adds those folders itself
};

// Where an MPI with this prefix may have libraries.
Strings folders_under(const Root& root, const std::string& prefix);
// The kind of MPI that this file launches, by its content.
MpiKind kind_of_launcher(const Root& root, const std::string& path);
// The MPIs that have a launcher, a daemon or a tool in this folder.
std::set<MpiKind> kinds_in(const Root& root, const std::string& folder);
// The library of an MPI that may have no programs of its own.
std::optional<std::string> find_any_library(const Root& root, const std::string& folder);

// The launcher's path inside the root, with links followed. `wanted` is tried before the usual names.
std::optional<std::string> find_installed_launcher(const Root& root, const std::string& wanted,
                                                   bool ignores_path);
Strings library_folders_of(const Root& root, const std::string& prefix);
Workings examine_workings(const ImageArguments& arguments, OperationContext& context);

FoundMpi inspect_site(const Site& site, const ImageArguments& arguments, Linker& linker, OrdinaryUser& user);

}  // namespace cc::checks::image
