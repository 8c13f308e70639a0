#pragma once

#include "clustercheck/operation.hpp"
#include "clustercheck/scheduler.hpp"
#include "lib/program/deaths.hpp"
#include "lib/waiting/chain.hpp"
#include "lib/waiting/waiting.hpp"

namespace cc::checks::hung {

// Where a launcher or a daemon awaits the daemons that it starts.
struct CallbackPoint {
  Strings names;  // and addresses
  std::vector<int> ports;
  CC_FIELDS(names, ports)
};

// A bridge for containers has the same address on every host.
inline CallbackPoint callback_at(const Machine& machine, Strings names, const std::vector<int>& ports) {
  names.push_back(machine.hostname);
  for (const Interface& interface : machine.interfaces)
    for (const Cidr& own : interface.addresses)
      if (!interface.is_host_local()) names.push_back(own.address.to_text());
  return {names, ports};
}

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
  // Between the two looks. It sends if any of its connections is busy. What it writes is its own work, and no
  // heartbeat; it stores if some of that goes to a file.
  bool sends = false, writes = false, stores = false;
  bool is_busy = false;  // it used much CPU time, perhaps in another thread than the one that waits
  std::vector<Wait> waits = {};
  bool is_closed = false;  // the kernel does not show its variables, so it may be a rank too
  // The lock is held on this host, by a process that is not the job's and will not let go.
  bool awaits_outsiders_lock = false;
  FilePath input = {};            // release 0.2 has no chain, but the pipe or terminal on which it is blocked
  WaitChain chain = {};           // if its main thread slept through both looks
  std::int64_t times_asleep = 0;  // of that thread
  bool is_in_background = false;  // of its terminal
  bool has_mpi = false;           // it has loaded an MPI library
  int busy_threads = 0;
  std::string cpus = {};  // to which those are bound, as in "0-3,8"
  CC_FIELDS(part, id, name, rank, destination, activity, sends, writes, stores, is_busy, waits, is_closed,
            awaits_outsiders_lock, input, chain, times_asleep, is_in_background, has_mpi, busy_threads, cpus)
};

// What the ranks of one host have exchanged within some time.
struct Traffic {
  std::vector<IpAddress> busy_peers = {};  // the other ends of the connections that carried bytes
  bool is_local = false;                   // also a connection between two ranks of this host did
  bool uses_rdma = false;                  // a rank has a device open
  std::optional<std::int64_t> rdma_packets_per_s = {};  // of the ports, which other jobs may share
  CC_FIELDS(busy_peers, is_local, uses_rdma, rdma_packets_per_s)
};

// The job on one host.
struct Sight {
  std::vector<Member> members;
  int announced_size = 0;                           // of the whole job, as the launcher has told the ranks
  int ended_logins = 0;                             // that their parent has not noticed yet
  std::vector<IpAddress> peers;                     // the other ends of the ranks' connections
  Traffic traffic;                                  // between the looks
  std::vector<int> ports;                           // on which a daemon here awaits those that it starts
  std::optional<std::vector<int>> listening_ports;  // of all members; old snapshots lack them
  bool hides_waits = false;                         // the kernel does not say where a member sleeps
  int reachable_cpus = 0;
  bool has_script_at_work =
      false;  // beside the launcher, the script that has started it runs another command
  std::vector<IpAddress> busy_peers;  // where release 0.2 has those of `traffic`
  CC_FIELDS(members, announced_size, ended_logins, peers, traffic, ports, listening_ports, hides_waits,
            reachable_cpus, has_script_at_work, busy_peers)

  void complete() { append(traffic.busy_peers, busy_peers); }
};

// The launcher's standard streams.
struct LauncherOutput {
  FilePath file;  // its standard error, if that is one
  Quotations lines;
  bool tells_of_lost_connection = false;  // between two ranks
  bool tells_of_exception = false;        // in Python
  std::optional<Death> death = {};        // of a rank, if the last lines tell of one
  bool is_read_slowly = false;
  WaitChain reader = {};  // of a stream whose pipe is full, and is not being read
  WaitChain writer = {};  // of its standard input, if that is a pipe or a terminal
  CC_FIELDS(file, lines, tells_of_lost_connection, tells_of_exception, death, is_read_slowly, reader, writer)
};

struct StackQuestion {
  Identity identity;
  std::string helper;  // in base64
  CC_FIELDS(identity, helper)
};

// The liveliest of a rank's other threads, without those of the MPI library. One that listens waits for input
// from elsewhere, one that beats writes a little now and then, and one that naps wakes silently.
CC_ENUM(Threads, idle, listen, beat, nap, work)
// Whether those threads may call MPI while the main thread is in a call.
CC_ENUM(ThreadLevel, unknown, serial, multiple)

// Where a rank's main thread was, over several samples.
struct Stack {
  pid_t id = 0;               // as in Member; a spawned process has the same number as one of the ranks
  std::string call = {};      // as in MPI_Recv; empty outside the MPI library
  std::string function = {};  // the user's, as the linker names it
  bool is_still = false;      // in all samples it was in one and the same call, and it moved no data
  bool has_left_a_call = false;
  std::string obstacle = {};  // why there is no sample
  bool uses_gpu = false;
  FilePath file = {};  // of the function's source, where the program has that
  int line = 0;
  std::string place = {};  // a digest of the caller's address and stack
  std::int64_t times_asleep = 0;
  Threads threads = Threads::idle;
  ThreadLevel thread_level = ThreadLevel::unknown;
  FilePath device = {};  // one that it has open, and whose work cannot be seen
  std::int64_t resident_bytes = 0;
  bool hides_shared_memory = false;
  CC_FIELDS(id, call, function, is_still, has_left_a_call, obstacle, uses_gpu, file, line, place,
            times_asleep, threads, thread_level, device, resident_bytes, hides_shared_memory)
};
struct Stacks {
  std::vector<Stack> stacks;
  std::optional<Traffic> traffic = {};  // while the samples were taken; old snapshots lack it
  CC_FIELDS(stacks, traffic)
};

// Of the process that --watch keeps beside the launcher.
inline constexpr const char* bystander_name = "bystander";

// Stack::function, for a frame of the interpreter or of mpi4py.
inline constexpr const char* python_code = "Python";
// Stack::call, where the stack does not show which call it is.
inline constexpr const char* unknown_call = "the MPI library";

inline constexpr Operation<LookQuestion, Sight> look{"hung.look", "tier again"};
inline constexpr Operation<RunningJob, LauncherOutput> read_output{"hung.output"};
inline constexpr Operation<StackQuestion, Stacks> sample_stacks{"hung.stacks"};

// Other waits, as for an answer or a timer, are common in healthy jobs.
inline bool is_sign_of_fault(const Wait& wait) {
  return wait.what != Awaited::answer && wait.what != Awaited::local_server && wait.what != Awaited::timer;
}

// The calls that return only when another rank takes part.
inline bool awaits_other_ranks(std::string_view call) {
  const bool is_on_a_file =
      call.starts_with("MPI_File_") && (contains_any(call, {"_all", "_ordered", "_set_"}) ||
                                        one_of(call, {"MPI_File_open", "MPI_File_close", "MPI_File_sync"}));
  const bool is_on_a_window = starts_with_any(
      call, {"MPI_Win_fence", "MPI_Win_create", "MPI_Win_allocate", "MPI_Win_free", "MPI_Win_lock",
             "MPI_Win_unlock", "MPI_Win_flush", "MPI_Win_start", "MPI_Win_complete", "MPI_Win_wait"});
  const bool makes_communicator = starts_with_any(
      call, {"MPI_Comm_split", "MPI_Comm_dup", "MPI_Comm_create", "MPI_Comm_disconnect", "MPI_Intercomm_",
             "MPI_Cart_create", "MPI_Cart_sub", "MPI_Graph_create", "MPI_Dist_graph_create"});
  const bool passes_messages = starts_with_any(
      call, {"MPI_Recv",   "MPI_Mrecv",     "MPI_Send",          "MPI_Ssend",   "MPI_Rsend",
             "MPI_Wait",   "MPI_Probe",     "MPI_Mprobe",        "MPI_Barrier", "MPI_Bcast",
             "MPI_Reduce", "MPI_All",       "MPI_Gather",        "MPI_Scatter", "MPI_Scan",
             "MPI_Exscan", "MPI_Neighbor_", "MPI_Buffer_detach", "MPI_Init",    "MPI_Finalize"});
  return (is_on_a_file || is_on_a_window || makes_communicator || passes_messages) &&
         !one_of(call, {"MPI_Reduce_local", "MPI_Alloc_mem", "MPI_Initialized", "MPI_Finalized"});
}

}  // namespace cc::checks::hung
