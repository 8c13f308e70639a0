#include "lib/program/library.hpp"

#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/components.hpp"
#include "lib/program/linking.hpp"
#include "lib/program/program.hpp"

namespace cc {
namespace {

using namespace std::string_view_literals;

// Takes the path that core_library gives.
void read_family(const std::string& core, Library& library) {
  const MappedFile file = Root().map(core, whole_file);
  const Elf elf = read_elf(file.bytes());
  for (const auto& name : elf.needed) library.needs.push_back(library_stem(name));
  if (has(library.needs, "libopen-pal")) {
    library.family = Family::open_mpi;
    // Up to version 4 the runtime is a library of its own.
    library.version = has(library.needs, "libopen-rte")     ? "4"
                      : library_stem(core) == "libopen_mpi" ? "6"
                                                            : "5";
    return;
  }
  for (const std::string_view device : {"\0ch4:"sv, "\0ch3:"sv})
    if (const auto at = find_text(elf.constants, device);
        at != std::string_view::npos && library.device.empty())
      library.device = before(elf.constants.substr(at + 1, 40), "\0"sv);
  if (library.device.empty()) return;
  library.family = has_any_text(elf.constants, {"Intel(R) MPI Library"}) ? Family::intel
                   : has_any_text(elf.constants, {"MVAPICH"})            ? Family::mvapich
                                                                         : Family::mpich;
}

std::string find_companion(const Binary& program, const std::string& mpi, const std::string& name) {
  const std::string& linked = value_of(program.library_paths, name);
  return linked.empty() ? find_library({dir_name(mpi) + "/" + name, name}) : linked;
}

bool carries_data(const std::string& component) {
  return starts_with_any(component, {"pml_", "mtl_", "btl_"});
}

// Open MPI passes over a plug-in that it cannot load. That takes time to find out, and matters only with
// RDMA.
Strings loadable_plug_ins(const std::string& library) {
  const std::string folder = dir_name(Root().resolve(library).value_or(library));
  Strings files = without(plug_in_files(Root(), folder),
                          [](const auto& file) { return !carries_data(component_of(file)); });
  if (Root().list("/sys/class/infiniband").empty()) return files;
  Strings folders = split(environment("LD_LIBRARY_PATH"), ":");
  folders.push_back(folder);
  Linker linker{Root()};
  OrdinaryUser user(Root(), /*has_own_rights=*/true);
  return without(files, [&](const std::string& file) {
    return !LoadedProgram(linker, user, folders).load(file, LoadedProgram::Symbols::ignored).is_empty();
  });
}

void read_open_mpi_build(const Binary& program, const std::string& path, Library& library) {
  const MappedFile mpi = Root().map(path, whole_file);
  Strings components = built_in_components(Root(), path);
  for (const auto& name : read_elf(mpi.bytes()).needed) {
    if (library_stem(name) != "libopen-pal") continue;
    const std::string base = find_companion(program, path, name);
    if (base.empty()) return;
    library.lacks_ipv6 = !has_any_text(Root().map(base, whole_file).bytes(), {open_mpi_ipv6_mark});
    append(components, built_in_components(Root(), base));
  }
  for (const auto& file : loadable_plug_ins(path)) components.push_back(component_of(file));
  // Every build has ob1, so without it the plug-ins were not found.
  const bool is_elsewhere =
      !environment("OMPI_MCA_mca_base_component_path").empty() || !has(components, "pml_ob1");
  if (!is_elsewhere) library.components = without(components, std::not_fn(carries_data));
  sort_unique(library.components);
}

}  // namespace

void enter_surroundings(const Launching& launching) {
  // Where the directory is missing, Open MPI falls back to the home directory.
  if (!apply({.cleared = false, .unset = {}, .set = launching.variables, .directory = launching.directory}))
    std::ignore = chdir(environment("HOME").c_str());
  const auto search_first = [](const std::string& folders) {
    const std::string others = environment("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", (others.empty() ? folders : folders + ":" + others).c_str(), 1);
  };
  if (!launching.prefix.empty()) {
    setenv("PATH", text("{}/bin:{}", launching.prefix, search_path()).c_str(), 1);
    search_first(launching.prefix + "/lib");
  }
  if (!launching.library_path.empty()) search_first(launching.library_path);
}

std::string find_library(const Strings& candidates) {
  Strings folders = split(environment("LD_LIBRARY_PATH"), ":");
  append(folders, Root().glob("/usr/lib/*64*-linux-gnu"));
  append(folders, {"/usr/lib64", "/usr/lib"});
  for (const auto& candidate : candidates) {
    if (contains(candidate, "/") && Root().exists(candidate)) return candidate;
    for (const auto& folder : contains(candidate, "/") ? Strings{} : folders)
      if (Root().exists(folder + "/" + candidate)) return folder + "/" + candidate;
  }
  const auto cache = parse_loader_cache(Root().map(loader_cache_file).bytes());
  for (const auto& candidate : candidates)
    if (const auto cached = cache.find(candidate); cached != cache.end() && Root().exists(cached->second))
      return cached->second;
  return "";
}

std::string locate_companion(const LibraryQuestion& question, const std::string& name, Millis limit) {
  enter_surroundings(question.program);
  const Binary binary = inspect_command(question.program.command, {question.program.search_directory, limit});
  if (binary.library_paths.contains(name)) return binary.library_paths.at(name);
  const std::string mpi = binary.mpi_library.empty() ? find_library(question.otherwise) : binary.mpi_library;
  const std::string beside = dir_name(mpi) + "/" + name;
  return !mpi.empty() && Root().exists(beside) ? beside : name;
}

Library read_library(const std::string& path) {
  Library library{.is_programs = true};
  read_family(core_library(Root(), path), library);
  return library;
}

const Strings& library_names_of(Family family) {
  static const Strings of_open_mpi{"libmpi.so.40", "libmpi.so.20", "libmpi.so.80"};
  static const Strings of_mpich{"libmpi.so.12", "libmpich.so.12", "libmpi.so.0"};
  return family == Family::open_mpi ? of_open_mpi : of_mpich;
}

Family family_by_names(const Strings& libraries) {
  for (const auto& [family, stem] :
       {std::pair{Family::open_mpi, "libopen-pal"}, {Family::mpich, "libmpich."}})
    for (const auto& name : libraries)
      if (name.starts_with(stem) || has(library_names_of(family), name)) return family;
  return Family::unknown;
}

bool has_known_abi(const std::string& path) {
  if (library_stem(path) == "libmpi_abi" || read_library(path).family != Family::unknown) return true;
  const MappedFile file = Root().map(path, whole_file);
  // MPICH's ABI has MPIR_Dup_fn for MPI_DUP_FN.
  return defines_symbol(file.bytes(), "ompi_mpi_comm_world") || defines_symbol(file.bytes(), "MPIR_Dup_fn") ||
         has_any_text(file.bytes(), {"MPICH Version", "CRAY MPICH"});
}

Library identify_library(const LibraryQuestion& question, Millis limit) {
  enter_surroundings(question.program);
  const Binary binary = inspect_command(question.program.command, {question.program.search_directory, limit});
  Library library;
  library.is_programs = !binary.mpi_library.empty();
  const std::string path =
      core_library(Root(), library.is_programs ? binary.mpi_library : find_library(question.otherwise));
  read_family(path, library);
  if (library.family == Family::unknown) return library;
  for (const auto& [name, mark] : question.marks)
    if (has_any_text(Root().map(find_companion(binary, path, name)).bytes(), {mark}))
      library.features.push_back(mark);
  if (library.family == Family::open_mpi) read_open_mpi_build(binary, path, library);
  return library;
}

}  // namespace cc
