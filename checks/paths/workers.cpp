// Looking at many paths, of which some may lie on a mount that hangs.
//
// A worker is a child process that looks at the paths of one mount. It writes a line with each path before it
// touches that path, and then a line with the answer. So if it falls silent, its last line says where.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <list>

#include "paths/host.hpp"

namespace cc::checks::paths {
namespace {

constexpr std::size_t most_workers = 32;  // beyond that, mounts share them
constexpr Millis time_to_answer = 400ms;  // is kept back from the operation's limit

struct WorkerLine {
  std::string heading_for;  // empty in an answer
  Sighting answer;
  CC_FIELDS(heading_for, answer)
};

// By the path's text alone, so links are not followed.
std::string mount_point_of(const std::string& path, const std::vector<MountEntry>& mounts) {
  const std::string point = mount_of(std::filesystem::path(path).lexically_normal(), mounts).point;
  return point.empty() ? "/" : point;
}

// The path with its first link replaced by the link's target, or "" if it has no link.
std::string behind_first_link(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::filesystem::path start = path.substr(0, end);
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(start, no_link);
    if (!no_link) return (start.parent_path() / target).string() + path.substr(start.string().size());
  }
  return "";
}

void tell_parent(const WorkerLine& line) { write_all(STDOUT_FILENO, encode(line).dump() + "\n"); }

// A link may lead to another mount, which must then get the blame.
void answer_aloud(const Question& question) {
  constexpr int most_links = 40;
  tell_parent({question.path(), {}});
  const std::string path = path_for_rank(question);
  std::string target = behind_first_link(path);
  for (int links = 0; links < most_links && !target.empty(); ++links) {
    tell_parent({target, {}});
    target = behind_first_link(target);
  }
  tell_parent({"", look_at(path, question)});
}

class Worker {
 public:
  // `share` has the positions of this worker's questions.
  Worker(const std::vector<Question>& questions, std::vector<std::size_t> share) : share_(std::move(share)) {
    Pipe lines = open_pipe();
    pid_ = fork();
    if (pid_ < 0) throw Error("cannot start a process: {}", errno_text());
    if (pid_ == 0) work(questions, lines.writing);
    lines_ = std::move(lines.reading);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  // A worker that is stuck may never end, so only one that has finished is awaited.
  ~Worker() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, is_at_work() ? WNOHANG : 0);
  }

  bool is_at_work() const { return static_cast<bool>(lines_); }
  int stream() const { return lines_.get(); }

  void listen() {
    last_heard_ = Clock::now();
    if (!read_some(lines_.get(), heard_)) lines_.close();
  }

  // A file system that is merely slow has answered within `patience`, and is not said to hang.
  void hand_over(std::vector<Sighting>& sightings, const std::vector<MountEntry>& mounts,
                 Millis patience) const {
    auto position = share_.begin();
    std::string heading_for;
    for (const auto& json : split(heard_.substr(0, heard_.rfind('\n') + 1), "\n")) {
      const auto line = decode<WorkerLine>(Value::parse(json));
      heading_for = line.heading_for;
      if (heading_for.empty()) sightings[*position++] = line.answer;
    }
    if (heading_for.empty() || !is_at_work() || Clock::now() < last_heard_ + patience) return;
    const std::string point = mount_point_of(heading_for, mounts);
    sightings[*position] = {.sight = Sight::hangs, .hung_at = point == "/" ? heading_for : point};
  }

 private:
  // A stuck worker must not hold the operation's streams open.
  [[noreturn]] void work(const std::vector<Question>& questions, const Fd& lines) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(lines.get(), STDOUT_FILENO);
    close_inherited_descriptors();
    try {
      for (const std::size_t position : share_) answer_aloud(questions[position]);
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }

  std::vector<std::size_t> share_;
  pid_t pid_ = -1;
  Fd lines_;
  std::string heard_;
  Clock::time_point last_heard_ = Clock::now();
};

std::list<Worker> start_workers(const std::vector<Question>& questions,
                                const std::vector<MountEntry>& mounts) {
  std::map<std::string, std::size_t> number_of_mount;
  std::map<std::size_t, std::vector<std::size_t>> shares;
  for (std::size_t position = 0; position < questions.size(); ++position) {
    const std::string point = mount_point_of(questions[position].path(), mounts);
    const std::size_t number = number_of_mount.emplace(point, number_of_mount.size()).first->second;
    shares[number % most_workers].push_back(position);
  }
  std::list<Worker> workers;
  for (const auto& [number, share] : shares) workers.emplace_back(questions, share);
  return workers;
}

}  // namespace

std::vector<Sighting> look_in_time(const std::vector<Question>& questions, Millis limit) {
  constexpr int turn_ms = 50;
  const auto deadline = Clock::now() + limit - time_to_answer;
  const std::vector<MountEntry> mounts = mount_table();
  std::list<Worker> workers = start_workers(questions, mounts);
  while (any_in(workers, std::mem_fn(&Worker::is_at_work)) && Clock::now() < deadline) {
    std::vector<pollfd> streams;
    for (const Worker& worker : workers) streams.push_back({worker.stream(), POLLIN, 0});
    if (poll(streams.data(), streams.size(), turn_ms) <= 0) continue;
    auto stream = streams.begin();
    for (Worker& worker : workers)
      if ((stream++)->revents != 0) worker.listen();
  }
  std::vector<Sighting> sightings(questions.size());
  for (const Worker& worker : workers) worker.hand_over(sightings, mounts, limit / 2);
  return sightings;
}

}  // namespace cc::checks::paths
