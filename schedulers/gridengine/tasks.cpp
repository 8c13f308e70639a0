// The tasks of a parallel job, which qrsh -inherit starts.
#include "schedulers/gridengine/grid_engine.hpp"

namespace cc::schedulers::gridengine {
namespace {

class Qrsh final : public TaskShell {
 public:
  Qrsh() {
    command = "qrsh";
    refusal_advice =
        "ask for a parallel environment with control_slaves TRUE, which qconf -sp NAME shows, and let this "
        "job's "
        "other launches end first; if only some nodes refuse, have sge_execd restarted there";
  }

  // The outer shell turns a task's death by a signal into a status, which does the job no harm.
  Command start(const std::string& host, const Strings& task) const override {
    const std::string own = environment("SGE_ROOT") + "/" + diversion().program;
    Command qrsh{.argv = {Root().is_executable(own) ? own : command, "-inherit", "-V", "-noshell", host,
                          "/bin/sh", "-c", R"("$@"; exit $(($? < 128 ? $? : 1)))", "sh"},
                 .detached = true,
                 .stop_signal = no_signal};
    append(qrsh.argv, task);
    return qrsh;
  }

  Call read_call(const Strings& arguments) const override {
    auto word = arguments.begin();
    for (; word != arguments.end() && word->starts_with("-"); ++word)
      if (one_of(*word, {"-v", "-now", "-pty", "-b", "-N", "-wd"}) && word + 1 != arguments.end()) ++word;
    if (word == arguments.end()) return {};
    const Strings task(word + 1, arguments.end());
    const bool has_shell = std::find(arguments.begin(), word, "-noshell") == word;
    return {*word, has_shell ? join(task, " ") : shell_join(task)};
  }

  // No job has a task with this number.
  Diversion diversion() const override {
    return {text("bin/{}/qrsh", environment("ARC")), "SGE_ROOT", {{"SGE_TASK_ID", "2000000000"}}};
  }
};

}  // namespace

const TaskShell& task_shell() {
  static const Qrsh instance;
  return instance;
}

}  // namespace cc::schedulers::gridengine
