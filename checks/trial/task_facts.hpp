// Where the launcher starts its daemons through a scheduler's TaskShell, the probe on each host lends its own
// task. A shim on the head takes the launcher's calls, and the probe runs each as a child.
#pragma once

#include "trial/facts.hpp"

namespace cc::checks::trial {

struct TaskCall {
  std::string id;
  Strings arguments;
  // How the caller's environment differs from that of the probes' own calls.
  Variables set;
  Strings unset;
  CC_FIELDS(id, arguments, set, unset)
};
struct TaskCalls {
  std::vector<TaskCall> calls;
  CC_FIELDS(calls)
};
struct CallsQuestion {
  Attempt attempt;
  int expected = 0, wait_ms = 0;  // it answers as soon as there are so many
  CC_FIELDS(attempt, expected, wait_ms)
};

struct DaemonArguments {
  Attempt attempt;
  TaskCall call;
  std::string line;
  Diversion diversion;
  CC_FIELDS(attempt, call, line, diversion)
};

// What the shim prints and returns.
struct CallEnding {
  Attempt attempt;
  std::string id;
  int status = 0;
  Strings lines;
  CC_FIELDS(attempt, id, status, lines)
};

// Their results may hold secrets, and are never saved.
inline constexpr const char* task_operations = "trial.task-";
inline constexpr Operation<CallsQuestion, TaskCalls> take_calls{"trial.task-calls"};
inline constexpr Operation<DaemonArguments, NoArguments> start_daemon{"trial.task-daemon"};
inline constexpr Operation<CallEnding, NoArguments> end_call{"trial.task-ending"};

inline constexpr const char* task_shell_option = "--as-task-shell";

}  // namespace cc::checks::trial
