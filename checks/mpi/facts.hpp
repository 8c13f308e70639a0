#pragma once

#include "clustercheck/check.hpp"

namespace cc::checks::mpi {

struct InspectArguments {
  std::string program;    // a path, or a name to look up
  std::string directory;  // the working directory
  Variables variables;    // PATH and LD_LIBRARY_PATH, where the launcher sets them
  std::string prefix;     // its bin and lib go in front of those
  bool is_daemon = false;
  bool search_directory = false;  // after the PATH
  CC_FIELDS(program, directory, variables, prefix, is_daemon, search_directory)
};

CC_ENUM(Presence, runnable, missing, not_executable, cannot_load)

struct Binary {
  Presence presence = Presence::missing;
  std::string path, digest;
  std::string problem;      // why it cannot load, or where it was looked for
  Strings libraries;        // all that it loads
  Variables mpi_libraries;  // digests by name
  Strings versions;         // of a daemon: the version numbers written in it
  CC_FIELDS(presence, path, digest, problem, libraries, mpi_libraries, versions)
};

struct Prefix {
  std::string prefix;
  CC_FIELDS(prefix)
};
struct PrefixDefault {
  bool by_default = false;
  CC_FIELDS(by_default)
};

struct InstallationArguments {
  std::string root, launcher;
  CC_FIELDS(root, launcher)
};
// Read from files alone, so that a running node and an unpacked image give the same answer.
struct Installation {
  std::string version, path;
  Strings files;  // each a name and a digest
  CC_FIELDS(version, path, files)
};

inline constexpr Operation<InspectArguments, Binary> inspect_binary{"mpi.binary"};
inline constexpr Operation<Prefix, PrefixDefault> ask_prefix_default{"mpi.prefix-default"};
inline constexpr Operation<InstallationArguments, Installation> read_installation{"mpi.installation"};

Tasks plan_daemon(const Cluster& cluster, int round);
void judge_daemon(const Cluster& cluster, Findings& findings);
Tasks plan_programs(const Cluster& cluster);
void judge_programs(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::mpi
