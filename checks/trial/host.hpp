// The trial's parts that run on a host. They meet in a private folder:
//
//   .clustercheck-trial-MARK/          may be on a file system that hosts share
//     stand-in, helper, instructions
//     MACHINE/                         this host's own
//       lock                           held while the session lasts
//       signatures, supervisors        how to know the trial's processes
//       traces                         how to know the files that they leave
//       swept, closing                 no attempt is under way; no rank may start its helper any more
//       bin/ssh                        on the head, first on the launcher's PATH
//       ATTEMPT/rank-PID, said-PID     each rank's report and output
//       ATTEMPT/launcher, output, status   on the head: its id, what it printed, and how it ended
#pragma once

#include <set>

#include "trial/facts.hpp"

namespace cc::checks::trial {

class Folder {
 public:
  explicit Folder(std::string path);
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
  void remove() const;

 private:
  std::string path_, own_;
};

void append_to(const std::string& path, std::string_view content);

struct TrialProcess {
  pid_t id = 0, parent = 0;
  std::int64_t page_faults = 0;
  std::string command_line;  // with single blanks, and without quotes
};
// The user's processes that began after the trial did and carry its mark or a signature, with their
// descendants.
std::vector<TrialProcess> processes_of(const Folder& folder);
void end_processes(const Folder& folder);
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
// Overrides the settings in ucx.conf files that would make this process write files.
void silence_library_files(const std::string& mpi_library);

// Returns the PATH for the launcher.
std::string install_ssh_shim(const Folder& folder);
int act_as_ssh(const Strings& arguments);

struct Connection {
  IpAddress remote;
  bool answered = false;
  std::string state;  // changes while data moves
  std::string inode;
};
struct Sockets {
  std::vector<Connection> tcp;
  Strings name_lookups;  // their inodes
};
Sockets sockets_of(const std::vector<TrialProcess>& processes);

// What this process sees, for a rank whose program is `binary`. It leaves the choice of the library open.
Surroundings look_around(const Binary& binary);

// Fills in the ranks and their surroundings.
Progress read_reports(const std::string& attempt_folder);
// The few lines of a launcher's or a rank's output that say what went wrong.
Strings decisive_lines(std::string_view output);

Progress watch_host(const WatchArguments& arguments, OperationContext& context);
NoArguments supervise_launcher(const LaunchArguments& arguments, OperationContext& context);
// Waits until the launcher of an attempt has ended, after a SIGTERM if `stop`. Does nothing on a node.
void await_launcher(const std::string& attempt_folder, bool stop, Millis limit);
int act_as_rank(const Strings& arguments);

}  // namespace cc::checks::trial
