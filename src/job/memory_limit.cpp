#include "job/memory_limit.hpp"

#include "clustercheck/scheduler.hpp"

namespace cc {
namespace {

// The lowest limit of the group and those above it. Version 1 writes a huge number for none.
std::optional<std::int64_t> limit_of_control_group(const std::string& process) {
  std::int64_t lowest = std::int64_t{1} << 60U;
  std::optional<std::int64_t> found;
  for (const auto& line : split(Root().read(text("/proc/{}/cgroup", process)).value_or(""), "\n")) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && !contains(line, ":memory:")) continue;
    std::string folder = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const auto& part : split(after(after(line, ":"), ":"), "/")) {
      folder += "/" + part;
      const auto limit =
          to_integer(Root().line(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes")));
      if (limit && *limit < lowest) found = lowest = *limit;
    }
  }
  return found;
}

}  // namespace

std::string memory_limit_of(const Job& job) {
  if (std::string given = steps_of(job).memory_limit(job.launch.argv); !given.empty()) return given;
  const auto bytes = limit_of_control_group(job.running ? std::to_string(job.running->process) : "self");
  return bytes ? size_text(*bytes) + " in the launcher's control group" : "";
}

}  // namespace cc
