// The launcher on the head, and what its launch line asks for.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/base/host_range.hpp"
#include "lib/process/containers.hpp"
#include "lib/program/library.hpp"

namespace cc {

// The launcher on the head. Only its own starter reads more than `kind`.
struct Launcher {
  OwnWord<> kind = "none";     // the name of its starter
  OwnWord<> library = "none";  // as `kind`; for one that has no MPI, the kind of the PATH's mpirun
  Version version = {};
  FilePath path = {};                  // as found on the head; empty if it is not installed there
  FilePath home = {};                  // the folder of its own programs; empty if its daemon is not found
  MpichDevice device = {};             // MPICH's, such as ch4:ucx
  std::string system_parameters = {};  // the folder of Open MPI's parameter files
  // The schedulers that the launcher was built to work under; nothing if that is not known.
  std::optional<OwnWord<Strings>> schedulers = {};
  OwnWord<Variables> facts = {};  // whatever else its starter found out
  Quotations failure = {};        // if it cannot even print its version: what it said, and likely causes
  // For a runtime that is installed apart, or under other names: the daemon, and the folder of its parameter
  // files.
  FilePath daemon = {}, runtime_parameters = {};
  CC_FIELDS(kind, library, version, path, home, device, system_parameters, schedulers, facts, failure, daemon,
            runtime_parameters)
};

constexpr int most_ranks = 10'000'000;

// What stands between the launcher and a program, and is really run in a trial: a container runtime, or
// wrappers that --program allows. Only a rank can look at the program behind it.
struct Enclosure {
  FilePath program;         // as written; empty if the program has no enclosure
  bool by_consent = false;  // --program names the program
  std::string runtime;      // such as apptainer, if one is among the words before the program
  FilePath image;
  int runtime_at = 0;  // in the launch line; 0 if the runtime's words are not there, as in an app file
  CC_FIELDS(program, by_consent, runtime, image, runtime_at)

  // Never saved.
  Strings opening = {};  // the words before the program; none if it is not known where they begin
  Strings command = {};  // the program and its arguments

  bool exists() const { return !program.empty(); }
};

// One program of a launch line.
struct Program {
  FilePath path;  // behind any wrappers; empty if an unknown option hides it
  std::optional<int> ranks;
  FilePath directory;            // from -wdir
  HostNames hosts;               // where this program has a host list of its own
  OwnWord<Variables> variables;  // only allow-listed variables are kept
  Strings wrappers = {};         // env, taskset and their kind
  std::string tasks = {};    // from a table of tasks, as in "0,2-3" or "*"; `ranks` is then the whole table's
  Enclosure enclosure = {};  // `path` is then the runtime or the first wrapper
  std::string advice =
      {};  // sentences on how to let a trial see the program, should it turn out to be hidden
  CC_FIELDS(path, ranks, directory, hosts, variables, wrappers, tasks, enclosure, advice)

  // Never saved.
  Strings command = {};    // as written, with wrappers and arguments
  Strings arguments = {};  // the words after `path`, or after the enclosure's program
};

// The words of a launch line that make up one option, so that a fix can replace them.
struct OptionSpan {
  OwnWord<> key;  // the setting that it sets, or "hosts", or "ranks"
  int first = 0, count = 0;
  bool confidential = false;  // it gives a value to a variable that is not allow-listed
  CC_FIELDS(key, first, count, confidential)
};

// An option of the launcher's that stands among the program's arguments, although the line has none like it.
struct MisplacedOption {
  int first = 0, count = 0;
  CC_FIELDS(first, count)
};

// Another launcher's option, for which this launcher has one of its own.
struct Translation {
  int first = 0, count = 0;  // the words of the launch line
  std::string option;        // with its dashes; empty if the words give the ranks a variable
  CC_FIELDS(first, count, option)
};

CC_ENUM(Folders, must_exist, are_made, may_be_made)

// A file that the launcher would write. The trial leaves its option out, so it is judged apart.
struct OutputFile {
  std::string option, path;
  bool on_head = false, on_rank_hosts = false;
  Folders folders = Folders::must_exist;  // the folders on the file's path
  CC_FIELDS(option, path, on_head, on_rank_hosts, folders)
};

// What decides a launch. Without a launch line only the directory and the head's settings are known.
struct Launch {
  Marked<TextKind::remark, Strings> argv;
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
  Strings unread_options;     // known options whose effect the rules do not follow
  std::string binding;        // --bind-to
  bool in_container = false;  // the programs' paths are those inside an image
  bool has_prolog = false;    // a script of the user's prepares the ranks' environment

  // The record of what is hidden from the checks, or left out of the trial.
  Strings unseen;                    // a sentence for each part that neither a check nor the trial looks at
  Strings left_to_trial;             // wrappers that only a rank can try
  bool withholds_code = false;       // a setting that may run or load something is kept from the trial
  bool withholds_arguments = false;  // so is one with arguments for the remote shell or the scheduler
  bool launcher_is_unknown = false;  // the first word may add hosts or options
  std::vector<OutputFile> outputs;
  Variables foreign_options;              // for each unknown option, the other launchers that have it
  std::vector<Translation> translations;  // of those; the rules judge the line as if they had been made
  std::vector<MisplacedOption> misplaced_options;
  Marked<TextKind::quotation, Variables>
      failed_wrappers;  // for each wrapper before the launcher that failed, what it said
  std::string
      advice;  // as in Program, for a line that is not tried since its launcher or an option is unknown
  CC_FIELDS(misplaced_options, translations, advice, unseen, left_to_trial, withholds_code,
            withholds_arguments, launcher_is_unknown, outputs, foreign_options, failed_wrappers, argv,
            launcher_at, unread_options, binding, in_container, has_prolog, spans, programs, unknown_options,
            settings, exported, ranks_per_host, mapping, cores_per_rank, prefix, by_full_path, no_prefix,
            oversubscribe, hardware_threads, unbound, no_local, keeps_environment_back, sends_program,
            allows_root, directory)

  // Never saved.
  bool asks_for_resources = false;  // such as CPUs for each rank, which not every node may have

  bool has_enclosure() const {
    return any_in(programs, [](const Program& program) { return program.enclosure.exists(); });
  }
  const std::string& launcher_word() const { return argv[static_cast<std::size_t>(launcher_at)]; }
  std::string directory_of(const Program& program) const {
    if (program.directory.empty()) return directory;
    return program.directory.starts_with("/") ? program.directory.plain()
                                              : directory + "/" + program.directory;
  }
};

// Sentences for Findings::unseen. They are here so that two checks that meet one hidden program say the same.
inline std::string unseen_behind(const Program& program, const std::string& hidden_by) {
  const std::string& name = program.enclosure.exists() ? program.enclosure.program : program.path;
  const bool is_script = !name.empty() && base_name(name) != hidden_by;
  return text("{}Only {} could be checked, not what it starts, nor in which environment.{}",
              is_script ? text("{} is run by {}. ", name, hidden_by) : "", hidden_by, program.advice);
}
inline std::string unseen_without_mpi(const Program& program) {
  return text("{} shows no MPI library, so what it starts or loads was not checked.{}",
              program.enclosure.exists() ? program.enclosure.program : program.path, program.advice);
}
inline std::string unseen_in_enclosure(const Program& program, const std::string& obstacle) {
  const std::string& name = program.enclosure.program;
  const std::string advice =
      text(" Add --program {} to let the trial run all that stands before it.", shell_quote(name));
  return text("{} was not checked, since {}.{}", name, obstacle, program.enclosure.by_consent ? "" : advice);
}

}  // namespace cc
