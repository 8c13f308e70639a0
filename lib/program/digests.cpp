// Telling one build of a program, or of its MPI libraries, from another.
#include <sys/stat.h>

#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"
#include "lib/program/program.hpp"

namespace cc {

std::string version_after(std::string_view content, std::string_view mark) {
  const Strings words = split(after(content, mark).substr(0, 80), " \t\r\n\"'\\");
  return words.empty() || !is_digit(words[0][0]) ? "" : words[0];
}

bool is_open_mpis_own(const std::string& name) {
  return one_of(library_stem(name), {"libopen_mpi", "libopen-pal", "libopen-rte"});
}

bool is_mpi_library(const std::string& name) {
  return is_open_mpis_own(name) || one_of(library_stem(name), {"libmpi", "libmpich", "libprrte"});
}

void digest_files(bool is_daemon, Binary& binary) {
  // These libraries hold the runtime's own version. Others also hold versions of what they were built with.
  const auto bears_version = [](const std::string& name) {
    return one_of(library_stem(name), {"libprrte", "libopen-pal"});
  };
  const MappedFile program = Root().map(binary.path, program_bytes);
  if (!program.bytes().empty()) binary.digest = short_digest(program.bytes());
  if (struct stat status{}; !is_daemon && stat(binary.path.c_str(), &status) == 0)
    binary.modified_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000;
  if (is_daemon && is_elf(program.bytes())) binary.versions = version_strings(program.bytes());
  for (const auto& [name, path] : binary.library_paths) {
    if (!is_mpi_library(name)) continue;
    const MappedFile library = Root().map(path, library_bytes);
    if (binary.mpi_folder.empty()) binary.mpi_folder = dir_name(path);
    binary.mpi_libraries[name] = short_digest(library.bytes());
    if (is_daemon && binary.versions.empty() && bears_version(name))
      binary.versions = version_strings(library.bytes());
  }
}

}  // namespace cc
