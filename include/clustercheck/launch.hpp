// The launcher on the head, and what its launch line asks for.
#pragma once

#include <utility>

#include "lib/base/codec.hpp"
#include "lib/base/host_range.hpp"

namespace cc {

// The launcher on the head. Only its own starter reads more than `kind`.
struct Launcher {
  OwnWord<> kind = "none";     // the name of its starter
  OwnWord<> library = "none";  // the same, or for one that brings no MPI, that of the mpirun on the PATH
  Version version = {};
  FilePath path = {};                  // as found on the head; empty if it is not installed there
  FilePath home = {};                  // the folder from which it takes its daemon
  std::string device = {};             // MPICH's, such as ch4:ucx
  std::string system_parameters = {};  // the folder of Open MPI's parameter files
  std::optional<OwnWord<Strings>> schedulers =
      {};                         // those that it was built to launch under; nothing if not known
  OwnWord<Variables> facts = {};  // whatever else its starter found out
  Strings failure = {};           // if it cannot even tell its version: what it said, and what may be why
  CC_FIELDS(kind, library, version, path, home, device, system_parameters, schedulers, facts, failure)
};

constexpr int most_ranks = 10'000'000;

// One program of a launch line.
struct Program {
  FilePath path;  // behind any wrappers; empty if an unknown option hides it
  std::optional<int> ranks;
  FilePath directory;            // from -wdir
  HostNames hosts;               // where this program has a host list of its own
  OwnWord<Variables> variables;  // allow-listed
  Strings wrappers = {};         // env, taskset and their kind
  std::string tasks = {};  // from a table of tasks, as in "0,2-3" or "*"; `ranks` is then the whole table's
  CC_FIELDS(path, ranks, directory, hosts, variables, wrappers, tasks)

  Strings command = {};  // as written, with wrappers and arguments; never saved
};

// The words of a launch line that make up one option, so that a fix can replace them.
struct OptionSpan {
  OwnWord<> key;  // the setting that it sets, or "hosts", or "ranks"
  int first = 0, count = 0;
  bool confidential = false;  // it gives a value to a variable that is not allow-listed
  CC_FIELDS(key, first, count, confidential)
};

// An option with its values, or other words of a launch line.
struct LinePart {
  std::string key;  // as in OptionSpan; empty if no fix replaces it
  Strings words;
};

// In a trial's line, these words stand for paths that are only known once the hosts are prepared.
constexpr const char* stand_in_word = "@STAND-IN@";
constexpr const char* hostfile_word = "@HOSTFILE@";
// This one stands for a random number, by which the trial knows its daemons.
constexpr const char* mark_number_word = "@MARK@";

// A launch line whose programs are replaced by a stand-in, which takes the program's number as its argument.
struct TrialLine {
  std::string cure;           // a digest of the corrections in it; empty for the line as it was given
  std::string obstacle;       // why it must not be run
  HostIds hosts;              // those that it lists
  bool in_doubt = false;      // the obstacle is a doubt about the line, which leaves the run incomplete
  bool is_flattened = false;  // the head starts every daemon, although the real launch would use a tree
  std::string name = {};      // that its results are saved under; no other launch of the run has it
  CC_FIELDS(name, cure, obstacle, hosts, in_doubt, is_flattened)

  // Never saved, since they may hold secrets.
  Strings argv = {};
  Variables variables = {};  // an empty value removes one
  std::string hostfile = {};
};

CC_ENUM(Folders, must_exist, are_made, may_be_made)

// A file that the launcher would write. The trial leaves its option out, so it is judged apart.
struct OutputFile {
  std::string option, path;
  bool on_head = false, on_rank_hosts = false;
  Folders folders = Folders::must_exist;  // those above the file
  CC_FIELDS(option, path, on_head, on_rank_hosts, folders)
};

// What decides a launch. Without a launch line only the directory and the head's settings are known.
struct Launch {
  Strings argv;
  int launcher_at = 0;  // in argv; env, time and their kind may come before it
  std::vector<OptionSpan> spans;
  std::vector<Program> programs;
  Strings unknown_options;
  OwnWord<Variables> settings;  // allow-listed MCA parameters and variables
  OwnWord<Strings> exported;    // variables passed on by name
  std::optional<int> ranks_per_host;
  std::string mapping;     // --map-by
  int cores_per_rank = 0;  // where the line binds each rank to that many
  FilePath prefix;
  bool by_full_path = false, no_prefix = false;
  bool oversubscribe = false, hardware_threads = false, unbound = false, no_local = false;
  bool keeps_environment_back = false, sends_program = false, allows_root = false;
  FilePath directory;
  Strings unread_options;     // known ones whose effect the rules do not follow
  std::string binding;        // --bind-to
  bool in_container = false;  // the programs' paths are those inside an image
  bool has_prolog = false;    // a script of the user's prepares the ranks' environment

  // The record of what is hidden from the checks, or left out of the trial.
  Strings unseen;                    // sentences, for what nothing looks at
  Strings left_to_trial;             // wrappers that only a rank can try
  bool withholds_code = false;       // a setting that may run or load something is kept from the trial
  bool launcher_is_unknown = false;  // the first word may add hosts or options
  std::vector<OutputFile> outputs;
  Variables foreign_options;  // by unknown option, the launchers that have it
  Variables failed_wrappers;  // by wrapper before the launcher, what it said
  CC_FIELDS(unseen, left_to_trial, withholds_code, launcher_is_unknown, outputs, foreign_options,
            failed_wrappers, argv, launcher_at, unread_options, binding, in_container, has_prolog, spans,
            programs, unknown_options, settings, exported, ranks_per_host, mapping, cores_per_rank, prefix,
            by_full_path, no_prefix, oversubscribe, hardware_threads, unbound, no_local,
            keeps_environment_back, sends_program, allows_root, directory)

  // Never saved: what follows the launcher, with stand-ins and without the options that have side effects.
  std::vector<LinePart> harmless_parts;
  Strings shaping_wrappers;         // the words before the launcher that the trial keeps
  Strings file_parameters;          // each NAME=VALUE, of the MCA parameters that lead to parameter files
  bool asks_for_resources = false;  // such as CPUs for each rank, which not every node may have
  int hosts_to_choose_from = 0;     // in the allocation, unless the line itself says which it uses
  std::string trial_obstacle;
  bool trial_in_doubt = false;

  // The first reason stays.
  void forbid_trial(const std::string& reason) {
    if (trial_obstacle.empty()) trial_obstacle = reason;
  }
  void doubt_trial(const std::string& reason) {
    if (!std::exchange(trial_in_doubt, true)) trial_obstacle = reason;
  }
  const std::string& launcher_word() const { return argv[static_cast<std::size_t>(launcher_at)]; }
  std::string directory_of(const Program& program) const {
    if (program.directory.empty()) return directory;
    return program.directory.starts_with("/") ? program.directory.plain()
                                              : directory + "/" + program.directory;
  }
};

}  // namespace cc
