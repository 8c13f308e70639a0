#include "cli/death_report.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include "cli/gather.hpp"
#include "cli/outputs.hpp"
#include "cli/run.hpp"
#include "job/memory_limit.hpp"
#include "lib/program/output.hpp"

namespace cc {
namespace {

void check_and_publish(const JobEnd& end, const Strings& hosts, const Options& given, const Config& config) {
  Options options = without_lasting_outputs(given);
  options.hung = options.trial = options.measure = options.stacks = false;
  if (!hosts.empty()) options.host_lists = hosts;
  add_once(options.skip, "trial");
  if (options.deadline == 0) options.deadline = 3 * options.timeout;
  const auto began = Clock::now();
  const Criteria criteria = load_criteria(options, config);
  std::optional<Interrupted> unused;
  Snapshot snapshot = gather(criteria, began, unused);
  snapshot.evidence.head.job_end = end;
  snapshot.evidence.head.memory_limit = memory_limit_of(snapshot.job);
  judge_and_publish(snapshot, criteria, began);
}

}  // namespace

// With O_PATH, a pipe or a terminal is not opened.
JobOutput::JobOutput(const Strings& paths) {
  for (const auto& path : paths) {
    File& file = files_.emplace_back(File{Fd(open(path.c_str(), O_PATH | O_CLOEXEC))});
    struct stat status {};
    if (fstat(file.handle.get(), &status) == 0 && S_ISREG(status.st_mode))
      file.start = status.st_size;
    else
      file.handle.close();
  }
}

std::vector<int> JobOutput::descriptors() const {
  std::vector<int> numbers;
  for (const File& file : files_) numbers.push_back(file.handle.get());
  return numbers;
}

std::optional<Death> JobOutput::death() const {
  Strings endings;
  for (const File& file : files_)
    add_once(endings, end_of_file(text("/proc/self/fd/{}", file.handle.get()), file.start).value_or(""));
  return death_in(join(endings, "\n"));
}

// Launchers pass on a rank's signal as a shell does.
JobEnd job_end_of(int raw_status, const std::optional<Death>& printed) {
  constexpr int shell_offset = 128;
  if (WIFSIGNALED(raw_status)) return {{.signal = WTERMSIG(raw_status)}, JobEnd::Witness::own_signal};
  const int status = WEXITSTATUS(raw_status);
  if (printed && (printed->signal != 0 || printed->status != 0)) return {*printed};
  Death death = printed.value_or(Death{});
  const bool is_signal = !printed && status > shell_offset && status <= shell_offset + SIGSYS;
  (is_signal ? death.signal : death.status) = is_signal ? status - shell_offset : status;
  return {death, printed ? JobEnd::Witness::output : JobEnd::Witness::status};
}

void report_death(const JobEnd& end, const Strings& hosts, const Options& options, const Config& config) {
  std::string failure;
  try {
    if (!hosts.empty() || !options.launch.empty()) return check_and_publish(end, hosts, options, config);
  } catch (const Error& error) {
    failure = text("; the hosts cannot be checked now ({})", error.what());
  }
  complain(options.redact ? describe_end(end, "") : describe_end(end, end.death.host) + failure);
}

}  // namespace cc
