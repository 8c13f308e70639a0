#pragma once

#include "clustercheck/operation.hpp"
#include "lib/process/parameter_files.hpp"
#include "lib/program/output.hpp"
#include "lib/program/program.hpp"
#include "lib/waiting/waiting.hpp"
#include "trial/record/record.hpp"

namespace cc::checks::trial {

// What the stand-in needs to know.
struct Instructions {
  std::vector<Strings> commands;  // by program; an empty command is not inspected
  bool in_working_directory = false;
  Strings libraries;          // the launcher's MPI, by path or name, for a program that shows none
  std::string size_variable;  // the variable in which the launcher tells a rank the job's size
  std::string task_variable;  // the variable with the rank's number, if that decides its program
  Strings tasks = {};         // by program, the task numbers that run it
  bool awaits_go = false;     // no rank sends until the head has seen all of them leave MPI_Init
  CC_FIELDS(commands, in_working_directory, libraries, size_variable, task_variable, tasks, awaits_go)
};

// What daemons and ranks would read on a host, beyond the head's reach.
struct Vetting {
  Strings login_variables;  // prefixes of their names
  std::optional<ParameterSources> parameter_files;
  bool is_head = false;
  CC_FIELDS(login_variables, parameter_files, is_head)
};

struct PrepareArguments {
  std::string mark;  // random; in the name of the folder, and carried by the trial's processes
  Instructions instructions;
  std::string signature;  // words that mark a daemon's command line, where the mark itself cannot get there
  std::string temporary;  // the launcher's folder for session files, as the head knows it
  Vetting vetting;
  CC_FIELDS(mark, instructions, signature, temporary, vetting)
};
struct Place {
  std::string folder;       // empty if there is nowhere to run the stand-in
  std::string objection;    // why a trial could do harm on this host
  bool dumps_core = false;  // a daemon that is started as the probe was would leave a core file
  CC_FIELDS(folder, objection, dumps_core)
};

// How a rank gets to a program that has an enclosure.
struct Entrance {
  Strings opening;  // the words to run on the stand-in; none if the launch line itself has them
  Strings command;  // the program inside; empty if there is no enclosure
  bool by_consent = false;
  std::string directory = {};  // in which the launch starts
  Strings named_programs = {};
  CC_FIELDS(opening, command, by_consent, directory, named_programs)
};
// What the stand-in needs to know of one attempt, if the line has an enclosure or a corrected command.
struct Briefing {
  Attempt attempt;
  std::vector<Entrance> entrances;     // by program
  Strings size_variables;              // those of all launchers, if it is not known which one will run
  std::vector<Strings> commands = {};  // in place of those in the Instructions
  CC_FIELDS(attempt, entrances, size_variables, commands)
};

// What the trial's own ssh adds to each login of the launcher's.
struct LoginGuard {
  Strings options;
  std::string first_command;  // for the remote shell, ending in a semicolon
  CC_FIELDS(options, first_command)
};

// As in TaskShell. With no program, nothing is diverted.
struct Diversion {
  std::string program, root_variable;
  bool is_answered = false;  // otherwise each call is refused
  CC_FIELDS(program, root_variable, is_answered)
};

struct LaunchArguments {
  Attempt attempt;
  Strings argv;
  Variables variables;
  std::string directory, hostfile;
  bool by_consent = false;
  Strings named_programs = {};
  LoginGuard login_guard = {};
  Diversion diversion = {};
  CC_FIELDS(diversion, attempt, argv, variables, directory, hostfile, by_consent, named_programs, login_guard)
};
struct Start {
  std::string refusal;  // why the launcher was not started
  CC_FIELDS(refusal)
};

// In order. A rank that has no MPI library to load goes from `inspecting` to `done`.
CC_ENUM(RankStage, starting, inspecting, loading, initialising, exchanging, done)

// What a rank got from the launcher.
struct Surroundings {
  int program = 0;
  FilePath directory;
  std::optional<std::int64_t> stack_bytes, open_files, locked_bytes;  // nothing means unlimited
  int usable_cpus = 0;
  Variables variables;  // of threads and transports; only counts of threads have their values
  FilePath library;
  bool library_is_programs = false;
  std::string hidden_by;
  bool shows_no_mpi = false;  // never set for those system programs that start nothing
  std::string untried_wrapper;
  Variables collective_settings;   // those that choose the algorithms of collective calls
  Strings optional_calls;          // those that the program imports
  std::string directory_identity;  // as from local_folder_identity, if the program imports MPI-IO
  std::string obstacle;            // why the rank stayed outside the program's enclosure
  Strings withheld;                // variables of the enclosure's making that may load code or write files
  bool lacks_launchers_variables = false;  // the enclosure has not passed them on
  FilePath unknown_library = {};  // the program's, if the helper does not know its handles and so loads none
  std::int64_t library_size = 0;
  int reachable_cpus = 0;  // that the rank could have without its binding
  bool is_openmp = false;  // the program starts OpenMP threads, and does not itself say how many
  CC_FIELDS(reachable_cpus, is_openmp, library_size, unknown_library, lacks_launchers_variables, obstacle,
            withheld, program, directory, stack_bytes, open_files, locked_bytes, usable_cpus, variables,
            library, library_is_programs, hidden_by, shows_no_mpi, untried_wrapper, collective_settings,
            optional_calls, directory_identity)
  bool operator==(const Surroundings&) const = default;
};

struct Rank {
  RankStage stage = RankStage::starting;
  int surroundings = 0;  // a position in Progress::surroundings
  int announced_size = 0, number = 0, size = 0;
  std::vector<int> met, awaits_small, awaits_large;  // peers
  Quotation error;
  bool died = false;  // by itself, and not by the launcher's hand
  Quotations said;
  std::vector<int> large_peers = {};
  std::optional<std::int64_t> tcp_bytes = {};  // the bytes that the rank has received over TCP
  std::optional<bool> crashed = false;         // it died of a signal; release 0.1 left it out
  std::string call = {};                       // the collective call that the rank is in, as in "MPI_Barrier"
  bool makes_optional_calls = false;           // these come after `done`, and cannot fail the trial
  Marked<TextKind::quotation, Variables> refused_calls = {};  // for each optional call that failed, why
  int slots = 0;                     // of the whole job, if a spawn would need a free one
  std::optional<int> entering = {};  // the program whose runtime or wrapper has yet to start the stand-in
  std::string cpus = {};  // behind the program's wrappers, as in "0-3,8"; empty if that is not known
  CC_FIELDS(cpus, entering, call, makes_optional_calls, refused_calls, slots, crashed, large_peers, tcp_bytes,
            stage, surroundings, announced_size, number, size, met, awaits_small, awaits_large, error, died,
            said)
  bool has_failed() const { return died || !error.empty(); }
  bool has_left_init() const { return size != 0; }
  // Whether the rank can go no further for now: it is done, has failed, or is held after MPI_Init.
  bool is_at_rest(bool is_held) const {
    return (stage == RankStage::done && !makes_optional_calls) || has_failed() ||
           (is_held && has_left_init());
  }
};

struct WatchArguments {
  Attempt attempt;
  int wait_ms = 0;
  bool until_settled = false;  // answer as soon as this host has nothing more to wait for
  bool all_is_quiet = false;   // nothing advanced on any host at the last look
  bool holds_ranks = false;    // the ranks await the head's go, and it is too early for that
  CC_FIELDS(attempt, wait_ms, until_settled, all_is_quiet, holds_ranks)
};

// The trial on one host, so far.
struct Progress {
  std::vector<Surroundings> surroundings;
  std::vector<Rank> ranks;
  int processes = 0;
  std::int64_t age_ms = 0, quiet_ms = 0;         // since the first look, and since anything advanced
  std::int64_t advanced_ms = 0;                  // its age at the last sure sign of life
  std::vector<IpAddress> connected, unanswered;  // addresses of its TCP connections
  // On the head.
  std::optional<int> launcher_status;
  Quotations launcher_lines;
  bool lacks_stand_in = false;  // the launcher went to a host that was not prepared, or it cannot load there
  // Of a daemon that has run inside the probe's task, and has ended.
  std::optional<int> daemon_status = {};
  Quotations daemon_lines = {};
  CC_FIELDS(daemon_status, daemon_lines, surroundings, ranks, processes, age_ms, quiet_ms, advanced_ms,
            connected, unanswered, launcher_status, launcher_lines, lacks_stand_in)

  // Earlier releases did not save `crashed`, so it is read from the error's words.
  void complete() {
    for (Rank& rank : ranks) rank.crashed = rank.crashed.value_or(rank.error.starts_with("it crashed"));
  }
  void validate() const {
    for (const Rank& rank : ranks)
      if (rank.stage > RankStage::inspecting &&
          (rank.surroundings < 0 || rank.surroundings >= std::ssize(surroundings)))
        throw Error("a rank without surroundings");
  }
  bool is_at_rest(bool ranks_are_held) const {
    return !ranks.empty() && all_in(ranks, [&](const Rank& rank) { return rank.is_at_rest(ranks_are_held); });
  }
  bool is_settled() const { return is_at_rest(/*ranks_are_held=*/false); }
};

struct Waits {
  std::vector<Wait> waits;
  CC_FIELDS(waits)
};

// What the scheduler says of a trial whose ranks have not all started.
struct QueueQuestion {
  std::string scheduler, mark;
  CC_FIELDS(scheduler, mark)
};

struct EndArguments {
  Attempt attempt;
  bool passed = false;      // then the ranks are let go, instead of the launcher being stopped
  int wait_ms = 0;          // for the launcher to end
  bool is_hurried = false;  // a launcher that is stopped gets less time before it is killed
  CC_FIELDS(attempt, passed, wait_ms, is_hurried)
};

// The child that runs `prepare` stays as the keeper. When the session ends, it ends the trial's processes and
// removes the folder.
inline constexpr Operation<PrepareArguments, Place> prepare{"trial.prepare"};
inline constexpr Operation<Briefing, NoArguments> brief{"trial.brief"};
inline constexpr Operation<LaunchArguments, Start> start_launcher{"trial.launch"};
inline constexpr Operation<WatchArguments, Progress> watch{"trial.watch"};
inline constexpr Operation<Attempt, Waits> read_waits{"trial.waits"};
inline constexpr Operation<QueueQuestion, StepQueue> read_queue{"trial.queue"};  // on the head only
inline constexpr Operation<EndArguments, NoArguments> conclude{"trial.conclude"};
inline constexpr Operation<Attempt, NoArguments> sweep{"trial.sweep"};

// The stand-in is the probe, started as: stand-in --as-rank ATTEMPT PROGRAM-NUMBER
inline constexpr const char* stand_in_file = "stand-in";
// Where the stand-in takes the place of a single word, it gets the program's arguments, and a runtime may
// clear its environment. The name of a link then tells it what to do: stand-in-for-ATTEMPT.PROGRAM-NUMBER if
// the launch line has it, or stand-in-within-RANK.PROGRAM-NUMBER if a stand-in outside has started the
// enclosure.
inline constexpr const char* named_stand_in_prefix = "stand-in-for-";
inline constexpr const char* inner_stand_in_prefix = "stand-in-within-";
// A wrapper may copy its program, and a copy of the link would not know what to do. So a wrapper gets a
// script whose #! line names the link. The dot in its path shows whether the wrapper has passed the word on
// unchanged.
inline std::string script_for(const std::string& link) {
  constexpr std::size_t longest_interpreter = 125;  // before Linux 5.1
  const bool fits = link.size() <= longest_interpreter && !contains(link, " ");
  return fits ? text("{}/./script-{}", dir_name(link), base_name(link)) : link;
}
// What is printed where the launcher starts a rank on a host that was not prepared.
inline constexpr const char* no_stand_in_mark = "not found here";
inline constexpr const char* rank_option = "--as-rank";
inline constexpr const char* ssh_option = "--as-ssh";
inline constexpr const char* mark_variable = "CLUSTERCHECK_TRIAL";

// The optional calls that are judged by more than what the library answers.
inline constexpr const char* spawn_call = "MPI_Comm_spawn";
inline constexpr const char* file_call = "MPI_File_open";

inline bool counts_threads(std::string_view variable) { return variable.ends_with("_NUM_THREADS"); }
inline bool steers_threads(std::string_view variable) {
  return counts_threads(variable) || one_of(before(variable, "_"), {"OMP", "KMP", "GOMP"});
}

}  // namespace cc::checks::trial

// src/trial, which gathers these facts.
namespace cc::trial {
using namespace checks::trial;
}
