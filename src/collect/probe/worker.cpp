#include "collect/probe/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/process/invocation.hpp"

namespace cc {
namespace {

// A worker stuck on a dead mount must not hold the session's streams open. Returns where requests arrive.
Fd leave_the_session(int requests, int answer) {
  dup2(requests, STDIN_FILENO);
  dup2(answer, STDOUT_FILENO);
  dup2(answer, STDERR_FILENO);
  close_inherited_descriptors();
  Fd own_requests(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
  return own_requests;
}

bool is_as_it_was(const Variables& first_environment) {
  std::array<char, 2> root_only{};
  const bool has_children = waitpid(-1, nullptr, WNOHANG) >= 0;
  return !has_children && getcwd(root_only.data(), root_only.size()) != nullptr &&
         whole_environment() == first_environment;
}

Request next_request(const Fd& requests) {
  std::string line;
  while (!line.ends_with('\n'))
    if (!read_some(requests.get(), line)) _exit(0);
  return decode<Request>(Value::parse(line));
}

[[noreturn]] void work(const Implementations& operations, Request request, const Fd& requests) {
  const Variables first_environment = whole_environment();
  for (;; request = next_request(requests)) {
    OperationContext context;
    const std::string reply = perform(*find_operation(operations, request.operation), request, context);
    if (!context.tidies_up && !context.afterwards && is_as_it_was(first_environment)) {
      write_all(STDOUT_FILENO, reply + "\n=");
      continue;
    }
    if (context.tidies_up) prctl(PR_SET_PDEATHSIG, SIGTERM);
    write_all(STDOUT_FILENO, reply + (context.tidies_up ? "\n*" : context.afterwards ? "\n+" : "\n"));
    close(STDOUT_FILENO);
    if (context.afterwards) context.afterwards();
    _exit(0);
  }
}

}  // namespace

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

const Implementation* find_operation(const Implementations& operations, const std::string& name) {
  for (const Implementation& operation : operations)
    if (operation.name == name && operation.run) return &operation;
  return nullptr;
}

Worker::Worker(const Implementations& operations, const Request& request)
    : id(request.id), deadline(Clock::now() + Millis(request.limit_ms)) {
  Pipe answers = open_pipe();
  Pipe requests = open_pipe();
  pid_ = fork();
  if (pid_ < 0) throw Error("cannot start a process: {}", errno_text());
  setpgid(pid_, pid_);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    work(operations, request, leave_the_session(requests.reading.get(), answers.writing.get()));
  }
  answer = std::move(answers.reading);
  requests_ = std::move(requests.writing);
}

bool Worker::take(const Request& request) {
  id = request.id;
  deadline = Clock::now() + Millis(request.limit_ms);
  output.clear();
  return write_all(requests_.get(), encode(request).dump() + "\n");
}

}  // namespace cc
