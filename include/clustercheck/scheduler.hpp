// A scheduler: it gives a job its hosts. It may also start tasks there, and tell of running jobs and of the
// state of its nodes. Nothing here changes a job or a node. docs/writing-a-launcher.md says how to add one.
#pragma once

#include "clustercheck/finding.hpp"
#include "lib/process/process_table.hpp"

namespace cc {

// What a job has been given, as this process's environment says.
struct Grant {
  struct Share {
    std::string host;  // a name, perhaps with ":slots"
    std::optional<int> tasks = {};
    int cpus = 0, part = 0;
  };
  std::vector<Share> shares = {};
  std::string file = {};         // instead of the shares, a file that lists them
  bool is_hostfile = false;      // a launcher can be given that file
  bool is_only_by_part = false;  // the job has several parts, and no variable names the whole
};

// The variables by which a process on a node shows where it belongs.
struct TaskVariables {
  std::string job, step;  // a job's script has no step
  std::string node, task, task_count;
  CC_FIELDS(job, step, node, task, task_count)
};

// A step of the job that this process runs in.
struct StepState {
  std::string id, name;
  Strings nodes;
  bool is_waiting = false;    // for what other steps hold
  bool is_around_us = false;  // this process runs inside it, so it will not end first
  pid_t starter = 0;          // the process that asked for it, if that is on this host
};

// Starting tasks on the nodes of a job, without a login. The tasks of one command are a step.
class Steps {
 public:
  virtual ~Steps() = default;

  std::string command;  // also the name for --transport
  TaskVariables variables;
  Variables to_overlap;        // a step with these does not wait until the job's other steps have ended
  std::string overlap_option;  // does the same
  std::string end_on_failure_option;  // ends a step when one of its tasks fails
  std::string one_cpu_option;   // of `start`; without it, a task may use all of the job's CPUs on its node
  Variables to_forbid_cores;    // the tasks of a step with these leave no core file
  std::string restart_command;  // for root, on a node where no task starts
  std::string export_advice;    // how to make steps get all of the job's variables
  std::string export_cause;     // a common reason why they do not

  // Why this process cannot start a step although it has a job's variables, or "".
  virtual std::string obstacle() const = 0;
  // One task on each node, beside the job's own steps. All tasks get the command's standard input, and each
  // line of their output begins with "NUMBER: ".
  virtual Command start(const Strings& nodes, int part, const Strings& task) const = 0;
  // With `job_is_gone`, no step could start, whatever it asks for. With `failed_setup`, a node's daemon
  // works, and what the site runs there before a task does not.
  enum class Line { other, notice, error, job_is_gone, failed_launch, failed_setup };
  // Of what the command prints on its standard error.
  virtual Line kind_of(std::string_view line) const = 0;
  // The steps that hold CPUs or wait for some, without those of `start`. None if the scheduler does not
  // answer.
  virtual std::vector<StepState> list(Millis limit) const = 0;
  // Whether a step of `start` keeps other steps waiting, unless they have `to_overlap`. Asks the scheduler.
  virtual bool holds_cpus() const = 0;
  // In words, what the launch line or this process's job asks for; or "".
  virtual std::string memory_limit(const Strings& line) const = 0;
  // Which of PATH and LD_LIBRARY_PATH are set here, and would not reach a launcher's step.
  virtual Strings withheld_search_paths() const = 0;
};

// Of `steps.list`. The step in question is the one whose starter has the property.
StepQueue queue_of(const Steps& steps, const std::function<bool(pid_t)>& is_its_starter, Millis limit);
// For a step that waits: the holders, the cure and the fix.
void describe_queue(const Steps& steps, const StepQueue& queue, Finding& finding);

// Starting one task on one node of a job, as ssh would. The launchers start their daemons that way. Each task
// takes one of the job's slots, and a signal to the command or to its task ends the whole job. So the probes
// are never signalled, and a trial's daemons run inside the probes' tasks.
class TaskShell {
 public:
  struct Call {
    std::string host, line;  // the line is for a shell
  };
  // How a launcher is made to run a program of ours in the command's place.
  struct Diversion {
    std::string program;  // its path, below the folder that `root_variable` then names
    std::string root_variable;
    Variables variables;  // with these, the real command starts nothing
  };

  virtual ~TaskShell() = default;

  std::string command;         // also the name for --transport
  std::string refusal_advice;  // for a node that takes no task

  virtual Command start(const std::string& host, const Strings& task) const = 0;
  // Pure. Takes the command's arguments.
  virtual Call read_call(const Strings& arguments) const = 0;
  virtual Diversion diversion() const = 0;
};

// The key of Launcher::facts that holds those names, with blanks between them.
constexpr const char* withheld_from_steps = "withheld-by-srun";

// For --hung: the jobs that are running. The members that take a limit ask the scheduler, and throw Error.
class LiveJobs {
 public:
  struct Batch {
    std::string id;  // the number in the job's environment
    std::string first_node;
    Strings output_files;
    std::string array_task = {};  // where the number alone does not say which
  };
  struct Step {
    std::string job, step;
    std::string nodes;        // as a range
    bool is_waiting = false;  // it has no number yet
  };
  enum class Fate { may_run, ended, failed };
  struct NotRunning : Error {
    NotRunning(const std::string& message, Fate its_fate) : Error("{}", message), fate(its_fate) {}
    Fate fate;
  };

  virtual ~LiveJobs() = default;

  std::string client;         // the command that shows the scheduler to be installed
  std::string queue_command;  // shows why the user's jobs wait

  // Of a process with these variables: the job that it belongs to, or ""; and whether that job's script has
  // started it, and not one of its steps or tasks.
  virtual std::string job_in(const Variables& variables) const = 0;
  virtual bool is_of_script(const Variables& variables) const = 0;
  // Throws Error unless the id names one running job of this user's.
  virtual Batch running_job(const std::string& id, Millis limit) const = 0;
  // The ids of this user's.
  virtual Strings running_jobs(Millis limit) const = 0;
  // One task on the job's first node, which gets the command's standard streams.
  virtual Command enter(const Batch& job, const Strings& task) const = 0;

  // The rest is for a scheduler that has Steps.
  // The step that this process of Steps::command has started, if any.
  virtual std::optional<Step> step_of(const ProcessEntry& /*starter*/, Millis /*limit*/) const { return {}; }
  // Whether these words of Steps::command start a step of ours, or only give the user a shell.
  virtual bool starts_no_job(const Strings& /*words*/) const { return false; }
  // Makes the variables describe an allocation of just the step's nodes.
  virtual void narrow_to(const Step& /*step*/, Variables& /*variables*/) const {}
};

// For --partition: the nodes as the scheduler knows them.
class NodeStates {
 public:
  struct Condition {
    bool is_out_of_service = false;  // the scheduler knows, and starts no job there
    bool is_in_reserve = false;      // that, with nothing wrong: it is powered off, or not yet installed
    bool can_be_woken = false;       // that, and a job would get it powered on
    bool is_silent = false;          // it does not answer the scheduler, which still counts on it
    bool has_daemon = true, runs_a_job = false;
  };

  virtual ~NodeStates() = default;

  std::string reasons_command;  // shows why nodes are out of service

  // All nodes, or those of the partitions. Throws Error, also for a partition that has none.
  virtual std::vector<Node> read(const Strings& partitions, Millis limit) const = 0;
  // Pure.
  virtual Condition condition_of(const Node& node) const = 0;
};

class Submissions;

// A scheduler's entry in all_schedulers(). The parts that it lacks are null.
struct Scheduler {
  std::string name;        // in snapshots and reports
  std::string title = {};  // for people

  // Of each list, the first variable that is set counts.
  Strings job_variables = {};         // have the job's number
  Strings allocation_variables = {};  // show that this process runs in a job
  // Takes that variable's name. Throws Error if the variables are damaged.
  Grant (*read_grant)(const std::string& variable) = nullptr;

  Strings submit_commands = {};
  std::string remote_shell = {};  // launchers start their daemons with it; outside a job, it submits one
  std::string directive = {};     // begins a line of options in a job's script
  // The command that submits a job without these nodes.
  std::string (*submit_without)(const Strings& nodes) = nullptr;
  // For redaction: the host that one of the scheduler's messages names, or "".
  std::string (*host_named_in)(std::string_view message) = nullptr;
  // For each process that supervises a job on a node, what precedes the job's number in its title.
  Variables supervisors = {};
  Strings control_group_marks = {};  // what precedes that number in the control group of the job's processes

  // For a scheduler that has neither Steps nor a TaskShell: what to type instead.
  Strings own_launchers = {};          // which are not run
  std::string on_each_node = {};       // starts a command once on each of the job's nodes
  std::string presence_variable = {};  // shows that this process runs in a job whose hosts cannot be read
  std::string hosts_command = {};      // prints those

  const Steps* steps = nullptr;
  const TaskShell* task_shell = nullptr;
  const LiveJobs* live_jobs = nullptr;  // needs one of those two
  const NodeStates* node_states = nullptr;
  const Submissions* submissions = nullptr;

  // The number of its job that this process runs in, or "".
  std::string own_job() const;
};

// In the order of schedulers/meson.build.
const std::vector<Scheduler>& all_schedulers();
// For no_scheduler, one that has no parts. Throws Error for an unknown name.
const Scheduler& scheduler_named(const std::string& name);
inline const Scheduler& scheduler_of(const Job& job) { return scheduler_named(job.scheduler); }
// The scheduler whose Steps::command has this name, or null.
const Scheduler* scheduler_with_command(const std::string& name);

// The scheduler in whose job this process runs although its hosts cannot be read, or null.
const Scheduler* scheduler_without_hosts();

// The one to ask for a part outside a job too, as under --partition: the first that has the part.
template <class Part>
const Scheduler& scheduler_with(const Part* Scheduler::*part) {
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.*part != nullptr) return scheduler;
  throw std::logic_error("no scheduler has that part");
}

// For a finding's words: the steps of the job's scheduler or, if it has none, of the first that has.
inline const Steps& steps_of(const Job& job) {
  const Steps* own = scheduler_of(job).steps;
  return own != nullptr ? *own : *scheduler_with(&Scheduler::steps).steps;
}

inline NodeStates::Condition condition_of(const Node& node) {
  return scheduler_with(&Scheduler::node_states).node_states->condition_of(node);
}

}  // namespace cc
