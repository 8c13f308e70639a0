// Whether a command would start on this host, found out without starting it.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/containers.hpp"
#include "lib/process/process.hpp"

namespace cc {

CC_ENUM(Presence, runnable, missing, not_executable, cannot_load)
// The files that a command needs before its own code runs.
CC_ENUM(Part, program, wrapper, interpreter, script)

// How sure it is that a failing import ends the script.
CC_ENUM(Import, certain, after_own_code, after_path_change)

struct MissingModule {
  std::string name;
  Import import = Import::certain;
  CC_FIELDS(name, import)
};

// What was looked for and not found. In the facts of release 0.1, this is `unsaid`.
CC_ENUM(Lack, unsaid, nothing, name_on_path, library, symbol_version, valid_syntax, plain_file)

struct Binary {
  Presence presence = Presence::missing;
  FilePath path;
  std::string digest;
  std::string problem;                          // why it cannot load, or where it was looked for
  Strings libraries;                            // all that it loads
  Variables mpi_libraries;                      // digests by name
  Marked<TextKind::version, Strings> versions;  // of a daemon: the version numbers written in it

  Part part = Part::program;     // the part that `presence` describes
  std::string name = {};         // of that part, as written
  std::string mpi_library = {};  // the path of the library that has MPI_Init
  // The shell or container runtime that decides what runs, and in which environment.
  std::string hidden_by = {};
  bool lacks_interpreter_line = false;
  std::string python = {};  // the interpreter's installation or virtual environment
  std::vector<MissingModule> missing_modules = {};
  std::string mpi_folder = {};  // of the first of mpi_libraries
  Lack lack = Lack::nothing;
  bool is_unlisted = false;      // the host does not let the loader list its libraries
  std::int64_t modified_ms = 0;  // of a program's file
  CC_FIELDS(modified_ms, is_unlisted, lack, presence, path, digest, problem, libraries, mpi_libraries,
            versions, part, name, mpi_library, hidden_by, lacks_interpreter_line, python, missing_modules,
            mpi_folder)

  // These stay on the host.
  Variables library_paths = {};  // by name
  std::string executable = {};   // the ELF file that the kernel would start
  std::string untried_wrapper = {};

  // Works out `lack` from `problem`, for the facts of earlier releases.
  void complete() {
    if (lack != Lack::unsaid) return;
    lack = problem.starts_with("PATH is")   ? Lack::name_on_path
           : problem.ends_with("not found") ? Lack::library
           : contains(problem, "not found") ? Lack::symbol_version
                                            : Lack::nothing;
  }
};

struct Search {
  bool in_working_directory = false;  // after the PATH
  Millis limit{};
  bool tries_wrappers = false;  // only a rank has the CPUs and limits that the wrappers would meet
};

// Follows wrappers and #! lines, and asks the loader and Python. It changes this process's environment and
// directory as the wrappers would. It leaves the digests empty.
Binary inspect_command(const Strings& words, const Search& search);

// Whether the program runs a script that is named after it, as python3 does.
bool is_interpreter(const std::string& program);
// Whether the path is that of a system program that starts no other, such as hostname.
bool starts_nothing(const std::string& path);
// Larger files are told apart by their beginning, which holds the linker's build id.
constexpr std::size_t program_bytes = 64U << 20U;
constexpr std::size_t library_bytes = 4U << 20U;
// The version number that follows `mark`, or "".
std::string version_after(std::string_view content, std::string_view mark);
// Whether the library is one that only Open MPI has.
bool is_open_mpis_own(const std::string& name);
// Also one of its runtime.
bool is_mpi_library(const std::string& name);
// Fills in the digests of the file and of its MPI libraries.
void digest_files(bool is_daemon, Binary& binary);

// "libmpi" for /lib/libmpi.so.40.
inline std::string library_stem(const std::string& library) { return before(base_name(library), ".so"); }

}  // namespace cc
