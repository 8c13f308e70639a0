#include "starters/open_mpi/prrte.hpp"

#include "lib/base/elf.hpp"
#include "lib/process/process.hpp"

namespace cc::starters::open_mpi {
namespace {

std::string real_folder_of(const std::string& program) {
  const std::string real = real_program_path(program);
  return real.empty() ? "" : dir_name(real);
}

// The folders in which PRRTE's programs may be, in mpirun's own order.
Strings runtime_folders(const std::string& mpirun) {
  const MappedFile file = Root().map(mpirun);
  const bool uses_outer_prrte = has_any_text(file.bytes(), {outer_prrte_mark});
  const bool has_own_prrte = !uses_outer_prrte && has_any_text(file.bytes(), {"OMPI_PRTERUN"});
  // mpirun passes its own new place on to a PRRTE that came with it.
  const bool has_moved = has_own_prrte && !environment("OPAL_PREFIX").empty();
  if (const std::string prefix = environment(has_moved ? "OPAL_PREFIX" : "PRTE_PREFIX"); !prefix.empty())
    return {prefix + "/bin"};
  if (const std::string named = environment("OMPI_PRTERUN"); !named.empty()) return {real_folder_of(named)};
  if (has_own_prrte) return {dir_name(mpirun)};
  if (uses_outer_prrte) {
    const std::string built_in = built_in_path(file.bytes(), "/prterun");
    return {real_folder_of(built_in.empty() ? "prterun" : built_in)};
  }
  // It is PRRTE's own launcher, has PRRTE linked into it, or is a site's script.
  Strings folders = split(search_path(), ":");
  folders.insert(folders.begin(), dir_name(mpirun));
  return folders;
}

// Takes a pattern for each level below the folder.
std::string first_program_like(const std::string& folder, const Strings& levels) {
  if (levels.empty()) return Root().is_executable(folder) ? folder : "";
  const std::string next = folder + "/" + levels.front();
  for (const auto& path : contains(levels.front(), "*") ? Root().glob(next) : Strings{next})
    if (std::string found = first_program_like(path, {levels.begin() + 1, levels.end()}); !found.empty())
      return found;
  return "";
}

}  // namespace

std::string find_prrte_daemon(const std::string& mpirun) {
  const auto real = Root().resolve(mpirun);
  for (const auto& folder : real ? runtime_folders(*real) : Strings{})
    for (const char* name : {"/ompi-prted", "/prted"})
      if (folder.starts_with("/") && Root().is_executable(folder + name)) return folder + name;
  return "";
}

std::string find_stray_daemon(const std::string& mpirun) {
  if (Root().which("prted", search_path())) return "";
  for (const std::string& prefix :
       {dir_name(dir_name(mpirun)), std::string("/usr"), std::string("/usr/local"), std::string("/opt")})
    for (const char* folder :
         {"sbin", "libexec", "libexec/*", "libexec/*/bin", "lib*/*/bin", "lib/*-gnu/*/bin", "*prrte*/bin"})
      if (std::string path = first_program_like(prefix, split(text("{}/prted", folder), "/")); !path.empty())
        return path;
  return "";
}

}  // namespace cc::starters::open_mpi
