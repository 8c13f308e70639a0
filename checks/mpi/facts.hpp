#pragma once

#include "clustercheck/check.hpp"
#include "lib/program/program.hpp"

namespace cc::checks::mpi {

struct InspectArguments : Launching {
  bool is_daemon = false;
  // An installed probe of release 0.1 reads only this member.
  std::string program = command.empty() ? "" : command.front();
  CC_FIELDS(command, directory, variables, prefix, search_directory, library_path, is_daemon, program)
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
  Version version;
  FilePath path;
  Strings files;  // each a name and a digest
  CC_FIELDS(version, path, files)
};

struct Candidates {
  Strings libraries;
  CC_FIELDS(libraries)
};
struct LibraryFile {
  std::string path, digest;  // empty if the host has no MPI library
  CC_FIELDS(path, digest)
};

struct ImageArguments {
  std::string root;
  Strings parameters;  // to read from the installation's files
  CC_FIELDS(root, parameters)
};
CC_ENUM(Piece, launcher, daemon, library, plug_in)
struct BrokenPiece {
  Piece piece = Piece::launcher;
  std::string path;
  Strings lacking;  // libraries; none if the piece itself is missing
  CC_FIELDS(piece, path, lacking)
};
// Whether an installation would work, as far as its files tell.
struct Workings {
  std::vector<BrokenPiece> broken;
  Marked<TextKind::version, Strings> plug_ins;
  HostSettings settings;
  bool has_mpi = false;
  CC_FIELDS(broken, plug_ins, settings, has_mpi)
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
inline constexpr Operation<ImageArguments, Workings> examine_image{"mpi.image"};
inline constexpr Operation<InspectArguments, Binary> inspect_binary{"mpi.binary", "daemon program"};
inline constexpr Operation<Prefix, PrefixDefault> ask_prefix_default{"mpi.prefix-default"};
inline constexpr Operation<InstallationArguments, Installation> read_installation{"mpi.installation"};

// The launcher's path inside the root, with links followed. `wanted` is tried before the usual names.
std::optional<std::string> find_installed_launcher(const Root& root, const std::string& wanted);
Strings library_folders_of(const Root& root, const std::string& prefix);
Workings examine_workings(const ImageArguments& arguments, OperationContext& context);

Tasks plan_installation(const Cluster& cluster);
// Call this after judge_daemon: it passes over the hosts whose daemon is already blamed.
void judge_installation(const Cluster& cluster, Findings& findings);
Tasks plan_daemon(const Cluster& cluster, int round);
void judge_daemon(const Cluster& cluster, Findings& findings);
Tasks plan_programs(const Cluster& cluster, int round);
void judge_programs(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::mpi
