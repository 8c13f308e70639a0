// What else uses this host's processors and memory.
#include <unistd.h>

#include "lib/process/process_table.hpp"
#include "speed/facts.hpp"

namespace cc::checks::speed {
namespace {

constexpr Millis watch_time = 250ms;

std::string digits_after(std::string_view whole, std::string_view mark) {
  const std::string rest = after(whole, mark);
  return rest.substr(0, rest.find_first_not_of("0123456789"));
}

std::string job_supervised_by(const ProcessEntry& process, const JobMarks& marks) {
  const std::string& mark = value_of(marks.supervisors, process.name);
  return mark.empty() ? "" : digits_after(Root().line(process.file("cmdline")), mark);
}

std::string job_of(const ProcessEntry& process, const JobMarks& marks) {
  const std::string groups = Root().line(process.file("cgroup"));
  for (const auto& mark : marks.control_groups)
    if (std::string job = digits_after(groups, mark); !job.empty()) return job;
  return "";
}

Consumer describe_consumer(const ProcessEntry& process, std::int64_t cpu_percent, const JobMarks& marks) {
  const std::int64_t resident_kib = process.resident_pages * (sysconf(_SC_PAGESIZE) / 1024);
  return {process.id, process.name, process.uid, cpu_percent, resident_kib, job_of(process, marks)};
}

// In clock ticks, of all processes, even those that are hidden from this user.
std::int64_t time_in_user_mode() {
  Strings fields = split(before(Root().line("/proc/stat"), "\n"));
  fields.resize(3);
  return to_integer(fields[1]).value_or(0) + to_integer(fields[2]).value_or(0);
}

}  // namespace

Load measure_load(const JobMarks& marks, OperationContext& /*context*/) {
  const auto began = Clock::now();
  const std::int64_t user_time_before = time_in_user_mode();
  std::map<pid_t, std::int64_t> time_before;
  for (const ProcessEntry& process : list_processes()) time_before[process.id] = process.cpu_time;
  usleep(static_cast<useconds_t>(watch_time.count() * 1000));
  const std::int64_t elapsed_ms = std::chrono::duration_cast<Millis>(Clock::now() - began).count();
  const auto as_percent = [&](std::int64_t ticks) {
    return ticks * 100'000 / (sysconf(_SC_CLK_TCK) * elapsed_ms);
  };
  Load load{0, memory_kib("MemTotal"), memory_kib("MemAvailable"), {}, {}, {}};
  std::int64_t most_pages = 0;
  for (const ProcessEntry& process : list_processes()) {
    if (process.is_kernel_thread || process.name == "clustercheck") continue;
    if (const std::string job = job_supervised_by(process, marks); !job.empty()) add_once(load.jobs, job);
    const std::int64_t percent = as_percent(process.cpu_time - time_before[process.id]);
    load.cpu_percent += percent;
    if (percent > load.busiest.cpu_percent) load.busiest = describe_consumer(process, percent, marks);
    if (process.resident_pages > most_pages) load.largest = describe_consumer(process, percent, marks);
    most_pages = std::max(most_pages, process.resident_pages);
  }
  const bool others_are_hidden = !read_process(1);
  if (others_are_hidden) load.cpu_percent = as_percent(time_in_user_mode() - user_time_before);
  return load;
}

}  // namespace cc::checks::speed
