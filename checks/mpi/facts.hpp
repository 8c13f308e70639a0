#pragma once

#include "clustercheck/check.hpp"
#include "clustercheck/program.hpp"

namespace cc::checks::mpi {

struct InspectArguments : Launching {
  bool is_daemon = false;
  std::string program =
      command.empty() ? "" : command.front();  // all that an installed probe of release 0.1 reads
  CC_FIELDS(command, directory, variables, prefix, search_directory, is_daemon, program)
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
Tasks plan_programs(const Cluster& cluster, int round);
void judge_programs(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::mpi
