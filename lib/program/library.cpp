#include "lib/program/library.hpp"

#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/program.hpp"

namespace cc {
namespace {

using namespace std::string_view_literals;

void read_family(std::string_view content, Library& library) {
  const Elf elf = read_elf(content);
  for (const auto& name : elf.needed) library.needs.push_back(library_stem(name));
  if (has(library.needs, "libopen-pal")) {
    library.family = Family::open_mpi;
    // Up to version 4 the runtime is a library of its own.
    library.version = std::to_string(has(library.needs, "libopen-rte") ? 4 : 5);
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
  read_family(Root().map(path, whole_file).bytes(), library);
  return library;
}

Library identify_library(const LibraryQuestion& question, Millis limit) {
  enter_surroundings(question.program);
  const Binary binary = inspect_command(question.program.command, {question.program.search_directory, limit});
  Library library;
  library.is_programs = !binary.mpi_library.empty();
  const std::string path = library.is_programs ? binary.mpi_library : find_library(question.otherwise);
  read_family(Root().map(path, whole_file).bytes(), library);
  if (library.family == Family::unknown) return library;
  for (const auto& [name, mark] : question.marks) {
    const auto linked = binary.library_paths.find(name);
    const std::string companion = linked != binary.library_paths.end()
                                      ? linked->second
                                      : find_library({dir_name(path) + "/" + name, name});
    if (has_any_text(Root().map(companion).bytes(), {mark})) library.features.push_back(mark);
  }
  return library;
}

}  // namespace cc
