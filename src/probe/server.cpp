#include "probe/server.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <list>

#include "probe/protocol.hpp"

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

std::string failure(int id, Ending ending, const std::string& error) {
  return encode(Reply{id, ending, {}, error}).dump();
}

std::string perform(const Implementation& operation, const Request& request, OperationContext& context) {
  context.limit = Millis(request.limit_ms);
  try {
    return encode(Reply{request.id, Ending::answered, operation.run(request.arguments, context), ""}).dump();
  } catch (const std::exception& error) {
    return failure(request.id, Ending::failed, error.what());
  }
}

// An operation's child. It leads a process group, so that whatever it starts ends with it.
class Worker {
 public:
  Worker(const Implementation& operation, const Request& request)
      : id(request.id), deadline(Clock::now() + Millis(request.limit_ms)) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
    answer = Fd(ends[0]);
    const Fd writing(ends[1]);
    pid_ = fork();
    if (pid_ < 0) throw Error("cannot start a process: {}", errno_text());
    setpgid(pid_, pid_);
    if (pid_ == 0) work(operation, request, writing.get());
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { kill(-pid_, SIGKILL); }

  bool stays() const { return output.ends_with("\n+") || tidies_up(); }
  bool tidies_up() const { return output.ends_with("\n*"); }
  void ask_to_end() const { kill(pid_, SIGTERM); }
  bool has_ended() const { return kill(pid_, 0) != 0; }

  int id;
  Clock::time_point deadline;
  Fd answer;
  std::string output;  // a reply, a newline, and "+" if the worker stays or "*" if it also tidies up

 private:
  [[noreturn]] static void work(const Implementation& operation, const Request& request, int answer) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A worker stuck on a dead mount must not hold the session's streams open.
    dup2(answer, STDOUT_FILENO);
    dup2(answer, STDERR_FILENO);
    close_inherited_descriptors();
    const int nothing = open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDERR_FILENO}) dup2(nothing, stream);
    OperationContext context;
    const std::string reply = perform(operation, request, context);
    if (context.tidies_up) prctl(PR_SET_PDEATHSIG, SIGTERM);
    write_all(STDOUT_FILENO, reply + (context.tidies_up ? "\n*" : context.afterwards ? "\n+" : "\n"));
    close(STDOUT_FILENO);
    if (context.afterwards) context.afterwards();
    _exit(0);
  }

  pid_t pid_;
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
      start_queued();
      std::vector<pollfd> streams{{STDIN_FILENO, POLLIN, 0}};
      auto wake = Clock::now() + 1s;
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

  // What an operation started in a session of its own has become a child of this process. Returns whether any
  // is left.
  bool end_strays() const {
    Strings strays = children();
    std::erase_if(strays, [&](const std::string& child) { return has(inherited_children_, child); });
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
      queued_.push_back(decode<Request>(Value::parse(line.substr(blank))));
    });
  }

  void start_queued() {
    for (; !queued_.empty(); queued_.pop_front()) {
      const Request& request = queued_.front();
      const auto operation = std::find_if(operations_.begin(), operations_.end(),
                                          [&](const auto& one) { return one.name == request.operation; });
      OperationContext context;
      try {
        if (operation == operations_.end() || !operation->run)
          reply(failure(request.id, Ending::failed,
                        "the probe is of another version, and lacks this operation"));
        else if (operation->blocking == Blocking::never)
          reply(perform(*operation, request, context));
        else
          working_.emplace_back(*operation, request);
      } catch (const Error& error) {
        // Under low limits on files or processes, it can start once another has ended.
        if (!working_.empty()) return;
        reply(failure(request.id, Ending::failed, error.what()));
      }
    }
  }

  void attend(std::list<Worker>::iterator worker, bool readable) {
    if (readable && read_some(worker->answer.get(), worker->output)) return;
    if (!readable && Clock::now() < worker->deadline) return;
    if (contains(worker->output, "\n"))
      reply(before(worker->output, "\n"));
    else
      reply(failure(worker->id, readable ? Ending::failed : Ending::timed_out, readable ? "it crashed" : ""));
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
  std::deque<Request> queued_;
  std::list<Worker> working_, staying_;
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

std::optional<int> run_as_probe(const Strings& arguments) {
  if (arguments.size() == 3 && arguments[0] == "--serve") {
    tidy_cache();
    return serve(arguments[1], arguments[2], host_operations());
  }
  for (const auto& operation : host_operations())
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
  operations.push_back(implement(
      machine_operation, [](auto&&...) { return describe_this_machine(); }, Blocking::never));
  operations.push_back(implement(
      settings_operation, [](const SettingSources& sources, auto&) { return read_settings(sources); }));
  operations.push_back(
      implement(library_operation, [](const LibraryQuestion& question, OperationContext& context) {
        return identify_library(question, context.limit / 2);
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
