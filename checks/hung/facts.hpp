#pragma once

#include "clustercheck/operation.hpp"
#include "clustercheck/scheduler.hpp"
#include "lib/waiting/waiting.hpp"

namespace cc::checks::hung {

// Where a launcher or a daemon awaits the daemons that it starts.
struct CallbackPoint {
  Strings names;  // and addresses
  std::vector<int> ports;
  CC_FIELDS(names, ports)
};

// What tells the job's processes from those of the user's other jobs.
struct Identity {
  RunningJob job;
  bool is_head = false;
  std::vector<CallbackPoint> callbacks;
  std::string step_command = {};  // this and the variables are those of the scheduler's Steps
  TaskVariables names = {};
  CC_FIELDS(job, is_head, callbacks, step_command, names)
};

struct LookQuestion {
  Identity identity;
  int pause_ms = 0;  // between the two looks
  CC_FIELDS(identity, pause_ms)
};

// `daemon` is also whatever runs before a daemon does, such as a login's shell. `script` is a process of a
// batch job that runs no launcher.
CC_ENUM(Part, launcher, daemon, login, rank, script)
CC_ENUM(Activity, sleeping, running, awaiting_launcher, in_debugger)

// One process of the job. A rank also stands for its wrappers and children.
struct Member {
  Part part = Part::daemon;
  pid_t id = 0;
  std::string name;
  int rank = 0;
  HostName destination = {};  // of a login
  Activity activity = Activity::sleeping;
  bool sends = false, writes = false;  // between the two looks; it sends if any of its connections is busy
  bool is_busy = false;  // it used much CPU time, perhaps in another thread than the one that waits
  std::vector<Wait> waits = {};
  bool is_closed = false;  // the kernel does not show its variables, so it may be a rank too
  // The lock is held on this host, by an idle process that is not the job's.
  bool awaits_outsiders_lock = false;
  FilePath input = {};  // the pipe or terminal on which it is blocked, or "standard input"
  CC_FIELDS(part, id, name, rank, destination, activity, sends, writes, is_busy, waits, is_closed,
            awaits_outsiders_lock, input)
};

// The job on one host.
struct Sight {
  std::vector<Member> members;
  int announced_size = 0;  // of the whole job, as the launcher has told the ranks
  int ended_logins = 0;    // that their parent has not noticed yet
  // The other ends of the ranks' connections, and those with which bytes were exchanged between the looks.
  std::vector<IpAddress> peers, busy_peers;
  std::vector<int> ports;                           // on which a daemon here awaits those that it starts
  std::optional<std::vector<int>> listening_ports;  // of all members; old snapshots lack them
  bool hides_waits = false;                         // the kernel does not say where a member sleeps
  CC_FIELDS(members, announced_size, ended_logins, peers, busy_peers, ports, listening_ports, hides_waits)
};

struct LauncherOutput {
  FilePath file;
  Quotations lines;
  bool tells_of_lost_connection = false;  // between two ranks
  CC_FIELDS(file, lines, tells_of_lost_connection)
};

struct StackQuestion {
  Identity identity;
  std::string helper;  // in base64
  CC_FIELDS(identity, helper)
};

// Where a rank's main thread was, over several samples.
struct Stack {
  pid_t id = 0;               // as in Member; a spawned process has the same number as one of the ranks
  std::string call = {};      // as in MPI_Recv; empty outside the MPI library
  std::string function = {};  // the user's, as the linker names it
  bool is_still = false;      // in all samples it was in one and the same call, and no other thread worked
  bool has_left_a_call = false;
  std::string obstacle = {};  // why there is no sample
  bool uses_gpu = false;
  CC_FIELDS(id, call, function, is_still, has_left_a_call, obstacle, uses_gpu)
};
struct Stacks {
  std::vector<Stack> stacks;
  CC_FIELDS(stacks)
};

// Stack::call, where the stack does not show which call it is.
inline constexpr const char* unknown_call = "the MPI library";

inline constexpr Operation<LookQuestion, Sight> look{"hung.look", "tier again"};
inline constexpr Operation<RunningJob, LauncherOutput> read_output{"hung.output"};
inline constexpr Operation<StackQuestion, Stacks> sample_stacks{"hung.stacks"};

// The calls that return only when another rank takes part.
inline bool awaits_other_ranks(std::string_view call) {
  return starts_with_any(
             call, {"MPI_Recv",       "MPI_Send",     "MPI_Ssend",       "MPI_Wait",      "MPI_Probe",
                    "MPI_Mprobe",     "MPI_Barrier",  "MPI_Bcast",       "MPI_Reduce",    "MPI_All",
                    "MPI_Gather",     "MPI_Scatter",  "MPI_Scan",        "MPI_Exscan",    "MPI_Neighbor_",
                    "MPI_Comm_split", "MPI_Comm_dup", "MPI_Comm_create", "MPI_Win_fence", "MPI_Init",
                    "MPI_Finalize"}) &&
         !one_of(call, {"MPI_Reduce_local", "MPI_Alloc_mem", "MPI_Initialized", "MPI_Finalized"});
}

}  // namespace cc::checks::hung
