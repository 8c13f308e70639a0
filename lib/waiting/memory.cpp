#include "lib/waiting/memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/files.hpp"

namespace cc {
namespace {

// An MPI library's queues are small. A larger mapping holds the program's own data.
constexpr std::uint64_t largest_queue = 256U << 20U, most_bytes_read = 64U << 20U;

bool may_be_a_queue(const Mapping& mapping) {
  const bool is_memory = starts_with_any(mapping.path, {"/dev/shm/", "/dev/zero", "/SYSV", "/memfd:"}) ||
                         contains_any(mapping.path, {"/vader_segment.", "/sm_segment."});
  return is_memory && mapping.is_shared && mapping.is_writable &&
         mapping.end - mapping.start <= largest_queue;
}

// The addresses of the pages that the process has in use.
std::vector<std::uint64_t> present_pages(const Fd& page_map, const Mapping& mapping,
                                         std::uint64_t page_size) {
  constexpr std::uint64_t is_present = std::uint64_t{1} << 63U, entry_size = sizeof(std::uint64_t);
  std::vector<std::uint64_t> entries((mapping.end - mapping.start) / page_size);
  std::vector<std::uint64_t> pages;
  if (pread(page_map.get(), entries.data(), entries.size() * entry_size,
            static_cast<off_t>(mapping.start / page_size * entry_size)) <= 0)
    return pages;
  for (std::size_t index = 0; index < entries.size(); ++index)
    if ((entries[index] & is_present) != 0) pages.push_back(mapping.start + index * page_size);
  return pages;
}

}  // namespace

// As in "7f00-7f80 rw-s 00000000 00:1a 42   /dev/shm/queue".
std::vector<Mapping> parse_mappings(std::string_view table) {
  std::vector<Mapping> mappings;
  for (const auto& line : split(table, "\n")) {
    const std::string modes = before(after(line, " "), " ");
    const auto path_at = line.find('/');
    mappings.push_back({.start = std::strtoull(line.c_str(), nullptr, 16),
                        .end = std::strtoull(after(line, "-").c_str(), nullptr, 16),
                        .is_shared = modes.ends_with('s'),
                        .is_writable = modes.starts_with("rw"),
                        .path = path_at == std::string::npos ? "" : line.substr(path_at)});
  }
  return mappings;
}

std::vector<Mapping> mappings_of(pid_t process) {
  return parse_mappings(Root().read(text("/proc/{}/maps", process)).value_or(""));
}

std::optional<std::size_t> digest_of_shared_memory(pid_t process) {
  const Fd memory(open(text("/proc/{}/mem", process).c_str(), O_RDONLY | O_CLOEXEC));
  const Fd page_map(open(text("/proc/{}/pagemap", process).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory || !page_map) return std::nullopt;
  std::string page(sysconf(_SC_PAGESIZE), '\0');
  std::size_t digest = 0;
  std::uint64_t bytes_read = 0;
  for (const Mapping& mapping : without(mappings_of(process), std::not_fn(may_be_a_queue))) {
    for (const std::uint64_t address : present_pages(page_map, mapping, page.size())) {
      bytes_read += page.size();
      if (bytes_read > most_bytes_read) return std::nullopt;
      if (pread(memory.get(), page.data(), page.size(), static_cast<off_t>(address)) > 0)
        digest = digest * 31 + std::hash<std::string>()(page);
    }
  }
  return digest;
}

}  // namespace cc
