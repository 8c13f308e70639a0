// The trial's parts that run on a host. They meet in a private folder:
//
//   .clustercheck-trial-MARK/          may be on a file system that hosts share
//     stand-in, helper, instructions
//     stand-in-for-*                   links to the stand-in, for the words that --program names
//     ATTEMPT.*.conf                   an experiment's copies of parameter files
//     MACHINE/                         this host's own
//       lock                           held while the session lasts
//       signatures, supervisors, sessions   how to know the trial's processes
//       traces                         how to know the files that they leave
//       swept, closing                 no attempt is under way; no rank may start its helper any more
//       bin/ssh                        on the head, first on the launcher's PATH
//       ATTEMPT/rank-ID, said-ID       each rank's report and output
//       ATTEMPT/briefing, stand-in-within-*, entered-ID, sighting-*   for programs that have an enclosure
//       borrowed-*, ATTEMPT/patch, maps   for experiments: a good host's libraries, and what is changed
//       ATTEMPT/launcher, output, status   on the head: its id, what it printed, and how it ended
//       ATTEMPT/root/, call-*, ending-*    the shim for a task shell, its calls, and their answers
//       ATTEMPT/daemon-output, daemon-status   of a daemon that such a call has started
#pragma once

#include <sys/resource.h>

#include <array>
#include <set>

#include "checks/trial/experiment_facts.hpp"
#include "checks/trial/task_facts.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc::trial {

class Folder {
 public:
  explicit Folder(std::string path);
  // Inside a container, the host may have another name, so the caller says which folder is the host's own.
  Folder(std::string path, std::string own) : path_(std::move(path)), own_(std::move(own)) {}
  // Makes the folder in the first place that has room and allows execution.
  static std::optional<Folder> create(const PrepareArguments& arguments);
  // Throws Error if this host has no folder with that mark.
  static Folder of(const std::string& mark);

  // This host's folders whose keeper was killed before it could tidy up. Unless `everywhere`, it looks only
  // in /tmp, /var/tmp and /dev/shm, which are never mounts that may hang.
  static std::vector<Folder> abandoned(bool everywhere);

  const std::string& path() const { return path_; }
  std::string mark() const;
  std::string own(const std::string& name) const { return own_ + "/" + name; }
  // Makes the attempt's folder if need be.
  std::string of_attempt(const std::string& name) const;
  // Gives the stand-in a further name. Throws Error.
  void link_stand_in(const std::string& name) const;
  // Makes the file of script_for. Throws Error.
  void write_script_for(const std::string& link) const;
  void remove() const;

 private:
  std::string path_, own_;
};

void append_to(const std::string& path, std::string_view content);

struct TrialProcess {
  pid_t id = 0, parent = 0;
  std::int64_t page_faults = 0;
  std::string command_line;  // with single blanks, and without quotes
  pid_t session = 0;
};
// The user's processes that began after the trial did and have its variable or a daemon's signature, run
// one of its programs, or are in the session of one of its enclosures, with their descendants.
std::vector<TrialProcess> processes_of(const Folder& folder);
void end_processes(const Folder& folder);
// Ends the processes of an enclosure's session, once they have had a moment to end by themselves.
void end_session(pid_t session);
// Notes the files that the ranks' helpers have made, and ends the helpers. An `attempt` of "" means all.
void end_helpers(const Folder& folder, const std::string& attempt);
// In clock ticks since the boot.
std::string own_start_time();

// A launcher that is stopped leaves session folders and shared memory. The note_ functions record what tells
// the trial's files from another job's, and remove_leftovers removes just the trial's.
void note_process_ids(const Folder& folder, const std::vector<TrialProcess>& processes);
void note_open_files(const Folder& folder, pid_t process);
void note_temporary_folder(const Folder& folder, const std::string& path);
void remove_leftovers(const Folder& folder);

// Why a trial could run a command or write a file on this host, or "".
std::string objection_on_this_host(const Vetting& vetting);
// Why the command must not be started here and now, or "".
std::string objection_to_final_words(const Command& command);
// Overrides the settings in ucx.conf files that would make this process write files.
void silence_library_files(const std::string& mpi_library);

// Returns the PATH for the launcher.
std::string install_ssh_shim(const Folder& folder, const LoginGuard& guard);
int act_as_ssh(const Strings& arguments);

// Makes the command find the shim in place of the scheduler's task shell.
void divert_task_shell(const Folder& folder, const std::string& attempt_folder, const Diversion& diversion,
                       Command& command);
int act_as_task_shell(const Strings& arguments);
TaskCalls collect_calls(const CallsQuestion& question, OperationContext& context);
NoArguments answer_call(const CallEnding& ending, OperationContext& context);
NoArguments supervise_daemon(const DaemonArguments& arguments, OperationContext& context);

struct Sockets {
  std::vector<SocketEntry> tcp;  // those that are connected or being connected
  Strings name_lookups;          // their inodes
};
Sockets sockets_of(const std::vector<TrialProcess>& processes);
Waits waits_of_trial(const Attempt& attempt, OperationContext& context);

// What this process sees, for a rank whose program is `binary`. It leaves the choice of the library open.
Surroundings look_around(const Binary& binary);

// Fills in the ranks, their surroundings, and the addresses to which the ranks that are done are connected.
Progress read_reports(const std::string& attempt_folder);

Progress watch_host(const WatchArguments& arguments, OperationContext& context);
Start supervise_launcher(const LaunchArguments& arguments, OperationContext& context);
// Waits until the launcher of an attempt has ended, after a SIGTERM if `stop`. Does nothing on a node.
void await_launcher(const std::string& attempt_folder, bool stop, Millis limit);

// One rank's files, as its stand-in uses them.
class Post {
 public:
  // Without an `id`, this is a new rank.
  Post(Folder folder, const std::string& attempt_name, const std::string& id = "");

  const Folder folder;
  const std::string attempt, id;  // the attempt's folder, and the rank's name in it
  std::string report_file() const { return text("{}/rank-{}", attempt, id); }
  std::string output_file() const { return text("{}/said-{}", attempt, id); }
  std::string entry_file() const { return text("{}/entered-{}", attempt, id); }

  void say(const std::string& line) const { append_to(report_file(), line + "\n"); }
  // The value of the first such line in the report, which the stand-in outside may have written.
  std::string reported(const std::string& word) const;
  bool is_released() const { return Root().exists(attempt + "/release"); }
  bool is_closing() const {
    return Root().exists(attempt + "/closing") || Root().exists(folder.own("closing"));
  }
  // Returns false if the session's keeper is gone first, in which case nobody else would end this rank.
  bool wait_until(const std::function<bool()>& condition, Millis between_looks = 100ms) const;
  // Sends this process's output to output_file.
  void capture_output() const;

 private:
  Fd lock_;
};

// Returns when the helper has ended, and reports that if it was too early.
void run_helper(const Post& post, const Binary& binary, const Surroundings& found, bool awaits_go);
// Runs the words on an inner stand-in, which does the rank's work, and returns when they have ended. Returns
// why the stand-in cannot be run inside, or "" if it ran or the enclosure itself has failed.
std::string run_enclosure(const Post& post, int program, const Entrance& entrance);
NoArguments brief_host(const Briefing& briefing, OperationContext& context);
// Keeps one rank's view of an enclosed program for read_sightings.
void record_sighting(const Post& post, ProgramSighting sighting, const Strings& command);
ProgramSightings read_sightings(const Attempt& attempt, OperationContext& context);

struct ShellLimit {
  const char* command;
  int resource;
  std::int64_t unit;
};
constexpr std::array<ShellLimit, 7> shell_limits{{{"ulimit -n", RLIMIT_NOFILE, 1},
                                                  {"ulimit -u", RLIMIT_NPROC, 1},
                                                  {"ulimit -s", RLIMIT_STACK, 1024},
                                                  {"ulimit -l", RLIMIT_MEMLOCK, 1024},
                                                  {"ulimit -v", RLIMIT_AS, 1024},
                                                  {"ulimit -d", RLIMIT_DATA, 1024},
                                                  {"ulimit -f", RLIMIT_FSIZE, 1024}}};
// In an experiment's folder: what the first rank to pass had mapped.
constexpr const char* maps_file = "maps";
HostSuspects survey_host(const SurveyArguments& arguments, OperationContext& context);
FilePiece lend_piece(const FilePiece& wanted, OperationContext& context);
NoArguments borrow_piece(const FilePiece& piece, OperationContext& context);
std::string borrowed_file(const Folder& folder, const std::string& path);

NoArguments patch_host(const PatchArguments& arguments, OperationContext& context);
// The launcher keeps its own libraries, since it would hand their paths on to other hosts.
enum class Patched { launcher, daemon_or_rank };
// Changes this process, if the attempt has a patch. Returns the program that this host's ranks are to run.
std::optional<int> apply_patch(const std::string& attempt_folder, Patched process);
int act_as_daemon(const Strings& arguments);

// The three ways in which the stand-in is started.
int act_as_rank(const Strings& arguments);
int act_as_named_program(const Strings& words);
int act_within_enclosure(const Strings& words);

}  // namespace cc::trial
