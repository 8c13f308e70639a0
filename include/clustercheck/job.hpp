// What is to be launched where: the input of a run.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/invocation.hpp"
#include "lib/net/mesh.hpp"
#include "lib/program/settings.hpp"
#include "lib/net/address.hpp"

namespace cc {

// A node as Slurm's controller sees it.
struct SlurmNode {
  std::string name, hostname;
  std::string state, reason;
  int cpus = 0, gpus = 0;
  std::int64_t memory_mib = 0;
  CC_FIELDS(name, hostname, state, reason, cpus, gpus, memory_mib)
  bool has_state(std::string_view flag) const { return has(split(state, "+*$@#~%!^-"), flag); }
};

struct Host {
  std::string name;  // as written, without user@
  std::optional<int> slots, max_slots;
  std::string user;
  int port = 0;
  int line = 0;                 // where the hostfile first names it
  std::string node_name = {};   // the scheduler's name for it, where that differs
  int cpus = 0;                 // that the scheduler has given to the job there
  int part = 0;                 // of a heterogeneous job
  std::string node_class = {};  // by the configuration
  std::optional<SlurmNode> slurm = {};
  CC_FIELDS(name, slots, max_slots, user, port, line, node_name, cpus, part, node_class, slurm)
};

// A way of writing a host list that at least one launcher does not read as it is meant.
CC_ENUM(Syntax, bom, crlf, unended_comment, c_comment, colon_count, slots_key, login_key, hydra_user, binding,
        ifhn, unknown_key, capital_key, bare_count, several_hosts, range, exclusion, rank_line, grid_engine,
        dotted_user, ipv6, repeated_slots, max_below_slots)

struct Quirk {
  Syntax syntax = Syntax::bom;
  int line = 0;        // the first line that has it
  std::string source;  // that line's text
  int lines = 0;       // how many lines have it
  Strings hosts;
  std::string path = {};  // of its file, where the launch has several
  CC_FIELDS(syntax, line, source, lines, hosts, path)
};

struct Hostfile {
  std::string path;    // empty when the hosts came from elsewhere
  std::string option;  // the launcher option that names it, if any
  std::vector<Quirk> quirks;
  CC_FIELDS(path, option, quirks)
};

// The launcher on the head. Only its own starter reads more than `kind`.
struct Launcher {
  std::string kind = "none";     // the name of its starter
  std::string library = "none";  // the same, or for one that brings no MPI, that of the mpirun on the PATH
  std::string version = {};
  std::string path = {};                   // as found on the head; empty if it is not installed there
  std::string home = {};                   // the folder from which it takes its daemon
  std::string device = {};                 // MPICH's, such as ch4:ucx
  std::string system_parameters = {};      // the folder of Open MPI's parameter files
  std::optional<Strings> schedulers = {};  // those that it was built to launch under; nothing if not known
  Variables facts = {};                    // whatever else its starter found out
  Strings failure = {};  // if it cannot even tell its version: what it said, and what may be why
  CC_FIELDS(kind, library, version, path, home, device, system_parameters, schedulers, facts, failure)
};

constexpr int most_ranks = 10'000'000;

// One program of a launch line.
struct Program {
  std::string path;  // behind any wrappers; empty if an unknown option hides it
  std::optional<int> ranks;
  std::string directory;   // from -wdir
  Strings hosts;           // where this program has a host list of its own
  Variables variables;     // allow-listed
  Strings wrappers = {};   // env, taskset and their kind
  std::string tasks = {};  // from a table of tasks, as in "0,2-3" or "*"; `ranks` is then the whole table's
  CC_FIELDS(path, ranks, directory, hosts, variables, wrappers, tasks)

  Strings command = {};  // as written, with wrappers and arguments; never saved
};

// The words of a launch line that make up one option, so that a fix can replace them.
struct OptionSpan {
  std::string key;  // the setting that it sets, or "hosts", or "ranks"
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
  CC_FIELDS(cure, obstacle, hosts, in_doubt, is_flattened)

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
  Variables settings;  // allow-listed MCA parameters and variables
  Strings exported;    // variables passed on by name
  std::optional<int> ranks_per_host;
  std::string mapping;     // --map-by
  int cores_per_rank = 0;  // where the line binds each rank to that many
  std::string prefix;
  bool by_full_path = false, no_prefix = false;
  bool oversubscribe = false, hardware_threads = false, unbound = false, no_local = false;
  bool keeps_environment_back = false, sends_program = false, allows_root = false;
  std::string directory;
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
    return program.directory.starts_with("/") ? program.directory : directory + "/" + program.directory;
  }
};

CC_ENUM(Scheduler, none, slurm, pbs, lsf, grid_engine)
CC_ENUM(Mode, cluster, lint, local, image)
CC_ENUM(TransportKind, ssh, srun)

struct SiteCheck {
  std::string name;
  std::string content;  // never saved
  CC_FIELDS(name)
};

struct Job {
  Mode mode = Mode::cluster;
  std::vector<Host> hosts;  // the head first, listed or not
  HostIds listed;           // in the list's order
  Strings head_spellings;   // the entries that the launcher takes for the head
  Strings head_aliases;     // the entries that resolve to the head, whatever the launcher thinks
  Strings excluded;         // by -x, or since they are out of service
  std::vector<SlurmNode> out_of_service;
  bool asks_slurm = false;    // the hosts are to work as Slurm's nodes
  std::string slurm_problem;  // why its controller could not be asked
  Strings expected_mounts;
  Hostfile hostfile;
  Scheduler scheduler = Scheduler::none;
  std::string job_id;  // the scheduler's number for it
  Strings outside_allocation;
  bool ignores_allocation = false;  // the hosts are the scheduler's, and the launcher would not find them
  bool is_heterogeneous = false;    // and Slurm names its hosts only in variables that srun alone reads
  std::string allocation_file;      // that lists them, if there is one
  Launcher launcher;
  Launch launch;
  std::string head_hostname, head_shell;
  std::string user;  // who ran the check
  HostSettings head_settings;
  TransportKind transport = TransportKind::ssh;
  Strings remote_shell;
  std::string remote_shell_origin;  // the launcher's setting that chose it, and where that is set
  bool keep_key_exchange = false;
  MeshMode mesh = MeshMode::automatic;
  int timeout_ms = 0;         // for one login
  bool keeps_record = false;  // attributes that no check compares are wanted too
  std::string image_root;
  std::vector<SiteCheck> site_checks;
  Strings unrunnable_site_checks;  // programs in their folder that are not executable
  bool has_slurm = false;          // sbatch is installed, in a job or not
  std::vector<TrialLine> trials;   // the line as given, and then perhaps a corrected one
  Strings inputs;                  // the host lists and other files that were read for it; never saved
  std::string token;               // proves that a connection belongs to this run; never saved
  CC_FIELDS(mode, hosts, listed, head_spellings, head_aliases, excluded, out_of_service, asks_slurm,
            slurm_problem, expected_mounts, hostfile, scheduler, job_id, outside_allocation,
            ignores_allocation, is_heterogeneous, allocation_file, launcher, launch, head_hostname,
            head_shell, user, head_settings, transport, remote_shell, remote_shell_origin, keep_key_exchange,
            mesh, timeout_ms, keeps_record, image_root, site_checks, unrunnable_site_checks, has_slurm,
            trials)

  const Host& host(HostId id) const { return hosts[static_cast<std::size_t>(id)]; }
  Strings names_of(const HostIds& ids) const {
    Strings names;
    for (const HostId id : ids) names.push_back(host(id).name);
    return names;
  }
  // For a new list. Nodes may be told to call the head by its name there, which thus cannot be localhost.
  Host listable_host(HostId id) const {
    Host entry = host(id);
    if (id == head_id && (entry.name == "localhost" || is_loopback(entry.name))) entry.name = head_hostname;
    return entry;
  }
  int host_count() const { return static_cast<int>(hosts.size()); }
  bool has_launch_line() const { return !launch.argv.empty(); }
  // One machine may be, or be held against, an image. Lists of its software are too long to gather from many.
  bool records_image() const { return mode == Mode::image || (mode == Mode::local && keeps_record); }
  // Above three seconds, which is how long the kernel waits for an ARP answer.
  Millis round_limit() const { return Millis(std::max(3500, timeout_ms / 5 * 2)); }
};

}  // namespace cc
