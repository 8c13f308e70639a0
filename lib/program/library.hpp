// The MPI library that carries a job's data.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/process.hpp"

namespace cc {

// Intel MPI and MVAPICH descend from MPICH, and share its ABI.
CC_ENUM(Family, unknown, open_mpi, mpich, intel, mvapich)

inline constexpr char device_words[] = "ch3 ch4 ucx ofi nemesis sock mrail";
using MpichDevice = OwnWord<std::string, device_words>;

// libopen-pal has this text only if Open MPI was built with IPv6.
inline constexpr const char* open_mpi_ipv6_mark = "/proc/net/if_inet6";

struct Library {
  Family family = Family::unknown;
  Version version = {};      // of Open MPI, as far as it is known
  MpichDevice device = {};   // of MPICH's family, such as ch4:ucx; the first is the default
  Strings needs = {};        // the stems of the libraries that it links, such as libpmix
  Strings features = {};     // the marks that were found
  bool is_programs = false;  // the program links it; otherwise it is merely the launcher's library
  bool lacks_ipv6 = false;   // it is known to be an Open MPI that was built so
  // Open MPI's pml, mtl and btl components that can be loaded, as in pml_ucx. None if that is not known.
  Strings components = {};
  CC_FIELDS(family, version, device, needs, features, is_programs, lacks_ipv6, components)
};

// Text that shows how a companion behaves: a library beside the MPI, such as UCX, with no version number.
struct FeatureMark {
  std::string library, mark;
  CC_FIELDS(library, mark)
};

// How a launcher would start a command on a host.
struct Launching {
  Strings command;                // starts with a path, or a name to look up
  std::string directory;          // the working directory
  Variables variables;            // those that the launcher sets
  std::string prefix;             // its bin and lib go in front of the search paths
  bool search_directory = false;  // after the PATH
  std::string library_path = {};  // goes in front of LD_LIBRARY_PATH, and of the prefix
  CC_FIELDS(command, directory, variables, prefix, search_directory, library_path)
};

struct LibraryQuestion {
  Launching program;
  Strings otherwise;  // the launcher's own library, by path or name
  std::vector<FeatureMark> marks;
  CC_FIELDS(program, otherwise, marks)
};

// Gives this process the directory and variables that the launcher would give the command.
void enter_surroundings(const Launching& launching);
// The path of the first candidate that exists, or "". A bare name is looked up where the loader would.
std::string find_library(const Strings& candidates);
// The family and version of the library at that path, which a program links.
Library read_library(const std::string& path);
// Whether the library has the handles of Open MPI, of MPICH or of the standard ABI.
bool has_known_abi(const std::string& path);

// Changes this process as enter_surroundings does.
Library identify_library(const LibraryQuestion& question, Millis limit);
// The path of a library as the job's MPI would load it, or its bare name where the loader is to search.
// Changes this process as enter_surroundings does.
std::string locate_companion(const LibraryQuestion& question, const std::string& name, Millis limit);

// The names of the MPI library of Open MPI, or of MPICH's family, the likeliest first.
const Strings& library_names_of(Family family);
// By the names of the libraries that a program loads: open_mpi, mpich for all that share its ABI, or unknown.
Family family_by_names(const Strings& libraries);

// For a person: "Open MPI" or "MPICH". Libraries with the same name start each other's programs.
inline std::string abi_name(Family family) {
  return family == Family::unknown ? "" : family == Family::open_mpi ? "Open MPI" : "MPICH";
}

}  // namespace cc
