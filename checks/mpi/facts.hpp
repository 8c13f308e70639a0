#pragma once

#include "clustercheck/check.hpp"
#include "lib/program/program.hpp"

namespace cc::checks::mpi {

struct InspectArguments : Launching {
  bool is_daemon = false;
  CC_FIELDS(command, directory, variables, prefix, search_directory, library_path, is_daemon)
};

struct Prefix {
  std::string prefix, teller;
  CC_FIELDS(prefix, teller)
};
struct PrefixDefault {
  bool by_default = false;
  CC_FIELDS(by_default)
};

struct Candidates {
  Strings libraries;
  CC_FIELDS(libraries)
};
struct LibraryFile {
  std::string path, digest;  // empty if the host has no MPI library
  CC_FIELDS(path, digest)
};

// The file or folder that a container runtime would start from.
struct ContainerImage {
  std::string problem;  // why it cannot be read
  std::string digest;   // of a file; empty for a folder
  std::int64_t bytes = 0;
  bool is_unknown = false;  // a script in the runtime's place may take the name for anything
  CC_FIELDS(problem, digest, bytes, is_unknown)
};

inline constexpr Operation<Launching, ContainerImage> find_container_image{"mpi.container-image", "program"};
inline constexpr Operation<Candidates, LibraryFile> digest_library{"mpi.library"};
inline constexpr Operation<InspectArguments, Binary> inspect_binary{"mpi.binary", "daemon program"};
inline constexpr Operation<Prefix, PrefixDefault> ask_prefix_default{"mpi.prefix-default"};

Tasks plan_libraries(const Cluster& cluster);
// Call this after judge_daemon: it passes over the hosts whose daemon is already blamed.
void judge_libraries(const Cluster& cluster, Findings& findings);

void judge_words(const Cluster& cluster, Findings& findings);
void judge_rank_counts(const Cluster& cluster, Findings& findings);

Tasks plan_daemon(const Cluster& cluster, int round);
void judge_daemon(const Cluster& cluster, Findings& findings);
Tasks plan_programs(const Cluster& cluster, int round);
void judge_programs(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::mpi
