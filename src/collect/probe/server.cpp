#include "collect/probe/server.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/auxv.h>
#include <deque>
#include <list>

#include "checks/registry.hpp"
#include "collect/probe/worker.hpp"
#include "lib/process/process_table.hpp"
#include "trial/host/operations.hpp"

namespace cc {
namespace {

volatile std::sig_atomic_t stop_requested = 0;

// Without SA_RESTART, so that a signal also ends a write that the head no longer reads.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = 1; };
  for (const int number : {SIGALRM, SIGTERM, SIGINT, SIGHUP}) sigaction(number, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
}

// How long a request waits for a busy worker before a new worker is started for it.
constexpr Millis wait_for_worker = 200ms;

struct Queued {
  Request request;
  Clock::time_point overdue;
};

class Server {
 public:
  Server(std::string marker, std::string channel, Implementations operations)
      : marker_(std::move(marker)), channel_(std::move(channel)), operations_(std::move(operations)) {
    const auto dismiss_workers = [this](auto&&...) {
      dismiss();
      return NoArguments{};
    };
    operations_.push_back(implement(dismiss_operation, dismiss_workers, Blocking::never));
  }

  void run() {
    send(text("\n{}:READY {}\n", marker_, protocol_version));
    alarm(probe_patience_seconds);
    while (stop_requested == 0) {
      while (!queued_.empty() && hand_to_worker(queued_.front())) queued_.pop_front();
      std::vector<pollfd> streams{{STDIN_FILENO, POLLIN, 0}};
      auto wake = Clock::now() + 1s;
      if (!queued_.empty() && queued_.front().overdue > Clock::now()) wake = queued_.front().overdue;
      for (const auto& worker : working_) {
        streams.push_back({worker.answer.get(), POLLIN, 0});
        wake = std::min(wake, worker.deadline);
      }
      if (poll(streams.data(), streams.size(), millis_until(wake)) < 0) continue;
      auto stream = streams.begin();
      for (auto worker = working_.begin(); worker != working_.end();)
        attend(worker++, (++stream)->revents != 0);
      reap();
      if (streams[0].revents != 0) read_requests();
    }
    // An answer that is on its way may come from a worker that has something to tidy up.
    for (auto worker = working_.begin(); worker != working_.end();) collect_last_word(worker++);
    working_.clear();
    dismiss();
    let_workers_tidy_up();
    // Reaping here leaves nothing behind, even where init does not reap. A stuck worker is not awaited.
    for (const auto patience = Clock::now() + 100ms; end_strays() && Clock::now() < patience; reap())
      usleep(200);
  }

 private:
  static void reap() {
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }

  static Strings children() { return split(Root().line(text("/proc/self/task/{}/children", getpid()))); }

  // Kills the processes that operations started in sessions of their own, and that this process has since
  // adopted. Returns whether there were any.
  bool end_strays() const {
    Strings strays = without(children(), [&](const std::string& child) {
      return has(inherited_children_, child) ||
             is_ssh_master(static_cast<pid_t>(to_integer(child).value_or(0)));
    });
    for (const auto& stray : strays)
      if (const auto id = to_integer(stray); id > 0) kill(static_cast<pid_t>(*id), SIGKILL);
    return !strays.empty();
  }

  void collect_last_word(std::list<Worker>::iterator worker) {
    pollfd stream{worker->answer.get(), POLLIN, 0};
    if (poll(&stream, 1, 0) > 0) read_some(stream.fd, worker->output);
    if (worker->stays()) staying_.splice(staying_.end(), working_, worker);
  }

  void dismiss() {
    free_.clear();
    staying_.remove_if([](const Worker& worker) { return !worker.tidies_up(); });
  }

  void let_workers_tidy_up() {
    for (const Worker& worker : staying_) worker.ask_to_end();
    for (const auto patience = Clock::now() + time_to_tidy_up;
         !staying_.empty() && Clock::now() < patience;) {
      usleep(500);
      reap();
      staying_.remove_if([](const Worker& worker) { return worker.has_ended(); });
    }
    staying_.clear();
  }

  static void send(std::string_view data) {
    if (!write_all(STDOUT_FILENO, data)) stop_requested = 1;
  }
  void reply(std::string_view json) const { send(frame_reply(marker_, json)); }

  void read_requests() {
    std::string data;
    if (!read_some(STDIN_FILENO, data)) stop_requested = 1;
    alarm(probe_patience_seconds);
    // A long request may take a while to arrive, and the head must not take that for silence.
    if (!data.empty() && !data.ends_with('\n') && Clock::now() > next_sign_of_life_) {
      send(text("{}:BUSY\n", marker_));
      next_sign_of_life_ = Clock::now() + 500ms;
    }
    lines_.feed(data, [&](std::string_view line) {
      if (line.starts_with('!')) return send(text("{}:ECHO {}\n", marker_, line.substr(1)));
      const auto blank = line.find(' ');
      if (blank == std::string_view::npos ||
          (line[0] != '*' && !has(split(line.substr(0, blank), ","), channel_)))
        return;
      accept(decode<Request>(Value::parse(line.substr(blank))));
    });
  }

  // False if the request has to wait.
  bool hand_to_worker(const Queued& queued) {
    for (; !free_.empty(); free_.pop_front()) {
      if (!free_.front().take(queued.request)) continue;
      working_.splice(working_.end(), free_, free_.begin());
      return true;
    }
    if (!working_.empty() && Clock::now() < queued.overdue) return false;
    try {
      working_.emplace_back(operations_, queued.request);
    } catch (const Error& error) {
      // Under low limits on files or processes, a new worker can start once another has ended.
      if (!working_.empty()) return false;
      reply(failure(queued.request.id, Ending::failed, error.what()));
    }
    return true;
  }

  void accept(Request request) {
    const Implementation* operation = find_operation(operations_, request.operation);
    OperationContext context;
    if (operation == nullptr)
      reply(failure(request.id, Ending::failed, "the probe is of another version, and lacks this operation"));
    else if (operation->blocking == Blocking::never)
      reply(perform(*operation, request, context));
    else
      queued_.push_back({std::move(request), Clock::now() + wait_for_worker});
  }

  void attend(std::list<Worker>::iterator worker, bool readable) {
    if (readable && read_some(worker->answer.get(), worker->output) && !worker->is_free()) return;
    if (!readable && Clock::now() < worker->deadline) return;
    if (contains(worker->output, "\n"))
      reply(before(worker->output, "\n"));
    else
      reply(failure(worker->id, readable ? Ending::failed : Ending::timed_out, readable ? "it crashed" : ""));
    if (worker->is_free() && free_.empty()) return free_.splice(free_.end(), working_, worker);
    worker->answer.close();
    if (worker->stays())
      staying_.splice(staying_.end(), working_, worker);
    else
      working_.erase(worker);
  }

  std::string marker_, channel_;
  Implementations operations_;
  Strings inherited_children_ = children();  // started by the user's rc files
  Clock::time_point next_sign_of_life_;
  LineSplitter lines_{64U << 20U};
  std::deque<Queued> queued_;
  std::list<Worker> working_, free_, staying_;
};

// Removes the probes of other versions and the remains of broken uploads. Fresh files may be another run's.
void tidy_cache() {
  constexpr std::time_t seconds_in_use = 600;
  const std::string own = cached_probe_path();
  for (const auto& path : own.empty() ? Strings{} : Root().glob(dir_name(own) + "/*")) {
    struct stat status {};
    if (path != own && lstat(path.c_str(), &status) == 0 &&
        std::time(nullptr) - status.st_mtime > seconds_in_use)
      unlink(path.c_str());
  }
}

}  // namespace

Implementations probe_operations() {
  Implementations operations = host_operations();
  append(operations, trial::operations());
  return operations;
}

std::optional<int> run_as_probe(const Strings& arguments) {
  // A wrapper may choose the first argument, but not the executed path. Behind a #! line, that path is the
  // script's, and the first argument is this program's own.
  const std::string executed =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  for (const auto& operation : probe_operations())
    for (const std::string& own_path : {executed, std::string(program_invocation_name)})
      if (operation.main != nullptr && base_name(own_path).starts_with(operation.name)) {
        Strings words{own_path, executed};
        const bool is_behind_script = own_path != executed && !arguments.empty();
        words.insert(words.end(), arguments.begin() + (is_behind_script ? 1 : 0), arguments.end());
        return operation.main(words);
      }
  if (arguments.size() == 3 && arguments[0] == "--serve") {
    tidy_cache();
    return serve(arguments[1], arguments[2], probe_operations());
  }
  for (const auto& operation : probe_operations())
    if (operation.main != nullptr && !arguments.empty() && arguments[0] == operation.name)
      return operation.main({arguments.begin() + 1, arguments.end()});
  return std::nullopt;
}

int serve(const std::string& marker, const std::string& channel, Implementations operations) {
  stop_on_signals();
  prctl(PR_SET_NAME, "clustercheck");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // The working directory may be on a mount that hangs.
  if (chdir("/") != 0) return 1;
  for (const Implementation& operation : operations)
    if (operation.at_start != nullptr) operation.at_start();
  operations.push_back(implement(
      machine_operation, [](auto&&...) { return describe_this_machine(); }, Blocking::never));
  operations.push_back(implement(
      settings_operation, [](const SettingSources& sources, auto&) { return read_settings(sources); }));
  operations.push_back(
      implement(library_operation, [](const LibraryQuestion& question, OperationContext& context) {
        return identify_library(question, context.limit / 2);
      }));
  operations.push_back(implement(secrets_operation, [](const SecretsQuestion& question, auto&) {
    return find_secrets_of_this_host(question);
  }));
  try {
    Server(marker, channel, std::move(operations)).run();
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, text("clustercheck probe: {}\n", error.what()));
    return 1;
  }
  return 0;
}

}  // namespace cc
