#pragma once

#include "clustercheck/operation.hpp"
#include "clustercheck/program.hpp"

namespace cc::checks::trial {

// What the stand-in needs to know.
struct Instructions {
  std::vector<Strings> commands;  // by program; an empty one is not inspected
  bool in_working_directory = false;
  Strings libraries;          // the launcher's own, by path or name, for a program that shows none
  std::string size_variable;  // in which the launcher tells a rank the size of the job
  std::string task_variable;  // and its own number, if that decides its program
  Strings tasks = {};         // then, by program
  CC_FIELDS(commands, in_working_directory, libraries, size_variable, task_variable, tasks)
};

struct PrepareArguments {
  std::string mark;    // random; in the name of the folder, and carried by the trial's processes
  std::string helper;  // base64
  Instructions instructions;
  CC_FIELDS(mark, helper, instructions)
};
struct Place {
  std::string folder;  // empty if there is nowhere to run the stand-in
  CC_FIELDS(folder)
};

// One launch among those that use a folder.
struct Attempt {
  std::string mark, name;
  CC_FIELDS(mark, name)
};

struct LaunchArguments {
  Attempt attempt;
  Strings argv;
  Variables variables;
  std::string directory, hostfile;
  CC_FIELDS(attempt, argv, variables, directory, hostfile)
};

// In order. A rank that has no MPI library to load goes from `inspecting` to `done`.
CC_ENUM(Stage, starting, inspecting, loading, initialising, exchanging, done)

// What a rank got from the launcher.
struct Surroundings {
  int program = 0;
  std::string directory;
  std::optional<std::int64_t> stack_bytes, open_files, locked_bytes;  // nothing means unlimited
  int usable_cpus = 0;
  Variables variables;  // of threads and transports; only counts of threads have their values
  std::string library;
  bool library_is_programs = false;
  std::string hidden_by;
  CC_FIELDS(program, directory, stack_bytes, open_files, locked_bytes, usable_cpus, variables, library,
            library_is_programs, hidden_by)
  bool operator==(const Surroundings&) const = default;
};

struct Rank {
  Stage stage = Stage::starting;
  int surroundings = 0;  // a position in Progress::surroundings
  int announced_size = 0, number = 0, size = 0;
  std::vector<int> met, awaits_small, awaits_large;  // peers
  std::string error;
  bool died = false;  // by itself, and not by the launcher's hand
  Strings said;
  std::vector<int> large_peers = {};
  std::optional<std::int64_t> tcp_bytes = {};  // that it has received
  CC_FIELDS(large_peers, tcp_bytes, stage, surroundings, announced_size, number, size, met, awaits_small,
            awaits_large, error, died, said)
  bool has_failed() const { return died || !error.empty(); }
};

struct WatchArguments {
  Attempt attempt;
  int wait_ms = 0;
  bool until_settled = false;  // answer as soon as this host has nothing more to wait for
  Strings daemon_options;      // after these, the launcher tells its daemons where to call back
  Strings signatures;          // such words, which mark a command line as this trial's
  bool all_is_quiet = false;   // nothing advanced on any host at the last look
  CC_FIELDS(attempt, wait_ms, until_settled, daemon_options, signatures, all_is_quiet)
};

// The trial on one host, so far.
struct Progress {
  std::vector<Surroundings> surroundings;
  std::vector<Rank> ranks;
  int processes = 0;
  std::int64_t age_ms = 0, quiet_ms = 0;    // since the first look, and since anything advanced
  std::vector<Ipv4> connected, unanswered;  // addresses of its TCP connections
  Strings signatures;
  // On the head.
  std::optional<int> launcher_status;
  Strings launcher_lines;
  bool lacks_stand_in = false;  // the launcher went to a host that was not prepared
  CC_FIELDS(surroundings, ranks, processes, age_ms, quiet_ms, connected, unanswered, signatures,
            launcher_status, launcher_lines, lacks_stand_in)

  void validate() const {
    for (const Rank& rank : ranks)
      if (rank.stage > Stage::inspecting &&
          (rank.surroundings < 0 || rank.surroundings >= std::ssize(surroundings)))
        throw Error("a rank without surroundings");
  }
  bool is_settled() const {
    return !ranks.empty() &&
           all_in(ranks, [](const Rank& rank) { return rank.stage == Stage::done || rank.has_failed(); });
  }
};

struct EndArguments {
  Attempt attempt;
  bool passed = false;  // then the ranks are let go, instead of the launcher being stopped
  int wait_ms = 0;      // for the launcher to end
  CC_FIELDS(attempt, passed, wait_ms)
};

// Its child stays, and ends the trial's processes and removes the folder when the session ends.
inline constexpr Operation<PrepareArguments, Place> prepare{"trial.prepare"};
inline constexpr Operation<LaunchArguments, NoArguments> start_launcher{"trial.launch"};
inline constexpr Operation<WatchArguments, Progress> watch{"trial.watch"};
inline constexpr Operation<EndArguments, NoArguments> conclude{"trial.conclude"};
inline constexpr Operation<Attempt, NoArguments> sweep{"trial.sweep"};

// The stand-in is the probe, started as: stand-in --as-rank ATTEMPT PROGRAM-NUMBER
inline constexpr const char* stand_in_file = "stand-in";
inline constexpr const char* rank_option = "--as-rank";
inline constexpr const char* mark_variable = "CLUSTERCHECK_TRIAL";

inline bool counts_threads(std::string_view variable) { return variable.ends_with("_NUM_THREADS"); }
inline bool steers_threads(std::string_view variable) {
  return counts_threads(variable) || one_of(before(variable, "_"), {"OMP", "KMP", "GOMP"});
}

}  // namespace cc::checks::trial
