#pragma once

#include "clustercheck/check.hpp"
#include "lib/program/linking.hpp"
#include "lib/program/program.hpp"
#include "trial/record/image_trial.hpp"

namespace cc::checks::image {

struct InstallationArguments {
  std::string root, launcher;
  bool is_gate = false;  // the PATH then has no say
  CC_FIELDS(root, launcher, is_gate)
};
// Read from files alone, so that a running node and an unpacked image give the same answer.
struct Installation {
  Version version;
  FilePath path;
  Strings files;  // each a name and a digest
  CC_FIELDS(version, path, files)
};

struct ImageArguments {
  std::string root;
  Strings parameters;         // to read from the installation's files
  std::string launcher;       // as in InstallationArguments
  bool is_gate = false;       // as in InstallationArguments; otherwise this is a running node
  bool keeps_record = false;  // also digest the files
  CC_FIELDS(root, parameters, launcher, is_gate, keeps_record)
};
CC_ENUM(Piece, launcher, daemon, library, plug_in)
// Without any of the LinkFaults, the piece itself is missing.
struct BrokenPiece : LinkFaults {
  Piece piece = Piece::launcher;
  std::string path;
  bool is_optional = false;  // a launch does without it
  bool is_spare = false;     // also, its makers expect that it may not load
  CC_FIELDS(piece, path, is_optional, is_spare)
  using Bases = std::tuple<LinkFaults>;
};
// The first four are the names of --mpi. An MPI that is `library_only` is started by a scheduler.
CC_ENUM(MpiKind, openmpi4, openmpi5, mpich, intel, library_only, unknown)

// One MPI of an image, and whether it would work, as far as its files tell.
struct FoundMpi {
  MpiKind kind = MpiKind::unknown;
  Version title;
  FilePath folder;  // of its programs
  std::string module;
  bool is_primary = false;  // read_installation describes it too
  Strings files;            // each a name and a digest
  Marked<TextKind::version, Strings> plug_ins;
  Strings components;  // of Open MPI, as in Library
  std::vector<BrokenPiece> broken;
  HostSettings settings;
  bool has_hidden_libraries = false;  // its modules add folders that lie outside the image, or are computed
  Strings scripted_libraries;         // those that it lacks unless a script of its makers adds their folder
  bool is_for_scheduler = false;      // it was built without a launcher
  bool is_static = false;             // it was built without a shared library
  bool lacks_library = false;         // it is an unknown launcher alone, and so no MPI
  bool is_only_script = false;        // also, that is a script, as the mpiexec of PBS is
  Marked<TextKind::path, Variables> lost_requirements;  // by a module's name, the modulefile that needs it
  std::vector<Denial> closed_modules;
  std::vector<FilePath> unfollowed_modules;  // among those that it is loaded with
  ImageLaunch launch;                        // its launcher is empty if it cannot be tried
  CC_FIELDS(has_hidden_libraries, kind, title, folder, module, is_primary, files, plug_ins, components,
            broken, settings, scripted_libraries, is_for_scheduler, is_static, lacks_library, is_only_script,
            lost_requirements, closed_modules, unfollowed_modules, launch)
};

// Release 0.1 looked only on the PATH.
CC_ENUM(Searched, on_path, in_part, everywhere)

struct Workings {
  Searched search = Searched::on_path;
  std::vector<FoundMpi> installations;
  FilePath unlisted_folder;                        // of an installation that the search itself did not find
  Marked<TextKind::path, Variables> lost_modules;  // by modulefile, the folder that should have an MPI
  std::vector<FilePath> unfollowed_modules;        // of MPIs that lie outside the image, or cannot be found
  Marked<TextKind::version, Strings> plug_ins;     // of the primary MPI, if that is Open MPI up to version 4
  std::vector<Denial> closed_folders;              // to which the modules of MPIs lead
  std::vector<FilePath> unsearched;                // since this process may not read them
  bool has_mpi = false;
  bool is_inspected = false;  // for broken pieces; earlier releases did that only in the gate
  // Only release 0.1 gives these two, for its one MPI.
  std::vector<BrokenPiece> broken;
  HostSettings settings;
  CC_FIELDS(search, installations, unlisted_folder, lost_modules, unfollowed_modules, plug_ins, has_mpi,
            broken, settings, closed_folders, unsearched, is_inspected)

  void complete() {
    if (search != Searched::on_path || !has_mpi) return;
    FoundMpi& only = installations.emplace_back();
    only.broken = broken;
    only.settings = settings;
  }
};

inline constexpr Operation<ImageArguments, Workings> examine_image{"mpi.image"};
inline constexpr Operation<InstallationArguments, Installation> read_installation{"mpi.installation"};

// verdict.cpp
// A few at a time, since they share the machine. `batch` counts from 0.
Tasks plan_image_trials(const Cluster& cluster, int batch);
std::vector<const Trait*> image_traits();
Attributes image_attributes(const Workings& workings);
void judge_image(const Cluster& cluster, const Workings& workings, Findings& findings);
// piece_verdict.cpp
std::string description_of(const FoundMpi& mpi);
// The subject of a sentence about what is lacking.
inline std::string owner_of_files(const Job& job) {
  return job.mode == Mode::image ? "the image" : the_culprits;
}
void judge_pieces(const Job& job, const FoundMpi& mpi, Findings& findings);
Finding& report_denials(const Job& job, const std::vector<Denial>& denials, const std::string& what,
                        Findings& findings);

}  // namespace cc::checks::image
