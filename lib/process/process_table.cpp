#include "lib/process/process_table.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <set>

namespace cc {
namespace {

// The kernel sets this flag if the program got privileges that its caller lacked. A set-uid program can make
// all its ids root's, but keeps the flag.
bool has_gained_privileges(const ProcessEntry& process) {
  const std::string vector = Root().read(process.file("auxv")).value_or("");
  // The entries of a 32-bit program are half as wide.
  const auto has_flag = [&]<class Word>(Word) {
    std::array<Word, 2> entry{};
    for (std::size_t at = 0; at + sizeof entry <= vector.size(); at += sizeof entry) {
      std::memcpy(entry.data(), &vector[at], sizeof entry);
      if (entry[0] == AT_SECURE && entry[1] == 1) return true;
    }
    return false;
  };
  return has_flag(std::uint64_t{}) || has_flag(std::uint32_t{});
}

std::optional<ProcessEntry> read_entry(pid_t id, const std::string& folder) {
  // The fields of /proc/PID/stat, counted from the one after the command's name.
  enum Field : std::size_t {
    state = 0,
    parent = 1,
    group = 2,
    session = 3,
    foreground_group = 5,
    minor_faults = 7,
    major_faults = 9,
    user_time = 11,
    system_time = 12,
    threads = 17,
    start_time = 19,
    virtual_size = 20,
    resident = 21
  };
  const std::string line = Root().line(folder + "/stat");
  const auto name_end = line.rfind(')');
  const Strings fields = split(line.substr(name_end + 1));
  struct stat owner {};
  if (fields.size() <= resident || stat(folder.c_str(), &owner) != 0) return std::nullopt;
  const auto number = [&](Field field) { return to_integer(fields[field]).value_or(0); };
  // The first thread is also a zombie while another thread executes a program, as those of Go programs do.
  return ProcessEntry{
      .id = id,
      .parent = static_cast<pid_t>(number(parent)),
      .group = static_cast<pid_t>(number(group)),
      .session = static_cast<pid_t>(number(session)),
      .uid = owner.st_uid,
      .name = after(line.substr(0, name_end), "("),
      .has_ended = fields[state] == "Z" && number(threads) == 1,
      .is_runnable = fields[state] == "R",
      .is_stopped = fields[state] == "T",
      .is_kernel_thread = number(virtual_size) == 0,
      .is_held_by_debugger = fields[state] == "t",
      .is_uninterruptible = one_of(fields[state], {"D", "I"}),
      .is_in_background = number(foreground_group) > 0 && fields[foreground_group] != fields[group],
      .started = number(start_time),
      .cpu_time = number(user_time) + number(system_time),
      .page_faults = number(minor_faults) + number(major_faults),
      .resident_pages = number(resident)};
}

}  // namespace

std::optional<ProcessEntry> read_process(pid_t id) { return read_entry(id, text("/proc/{}", id)); }

bool is_running(const ProcessEntry& process) {
  const auto now = read_process(process.id);
  return now && now->started == process.started && !now->has_ended;
}

std::vector<ProcessEntry> threads_of(pid_t id) {
  std::vector<ProcessEntry> threads;
  for (const auto& name : Root().list(text("/proc/{}/task", id)))
    if (auto thread =
            read_entry(static_cast<pid_t>(to_integer(name).value_or(0)), text("/proc/{}/task/{}", id, name)))
      threads.push_back(std::move(*thread));
  std::ranges::stable_partition(threads, [&](const ProcessEntry& thread) { return thread.id == id; });
  return threads;
}

std::string ProcessEntry::field(std::string_view part, std::string_view key) const {
  const std::string lines = "\n" + Root().read(file(part)).value_or("");
  return std::string(trim(before(after(lines, text("\n{}:", key)), "\n")));
}

// An empty word counts too.
Strings ProcessEntry::words() const {
  const std::string line = Root().read(file("cmdline")).value_or("");
  Strings found;
  for (std::size_t start = 0; start < line.size(); start += found.back().size() + 1)
    found.emplace_back(line.c_str() + start);
  return found;
}

Variables ProcessEntry::environment() const {
  Variables variables;
  for (const auto& entry : split(Root().read(file("environ")).value_or(""), {"\0", 1}))
    variables.emplace(before(entry, "="), after(entry, "="));
  return variables;
}

bool ProcessEntry::is_wholly_ours() const {
  if (uid != geteuid()) return false;
  const Strings ids = split(field("status", "Uid"));
  return ids == Strings(4, std::to_string(uid)) && !has_gained_privileges(*this);
}

std::vector<ProcessEntry> families_of(std::vector<ProcessEntry> roots, const std::vector<ProcessEntry>& all) {
  std::multimap<pid_t, const ProcessEntry*> children;
  for (const ProcessEntry& process : all) children.emplace(process.parent, &process);
  // A root may be another root's descendant, which then began earlier.
  std::ranges::stable_sort(roots, {}, &ProcessEntry::started);
  std::vector<ProcessEntry> members;
  std::set<pid_t> met;
  for (const ProcessEntry& root : roots) {
    std::size_t next = members.size();
    if (met.insert(root.id).second) members.push_back(root);
    for (; next < members.size(); ++next)
      for (auto [child, end] = children.equal_range(members[next].id); child != end; ++child)
        if (met.insert(child->second->id).second) members.push_back(*child->second);
  }
  return members;
}

bool is_ssh_master(pid_t id) {
  const std::string title = Root().read(text("/proc/{}/cmdline", id), 4096).value_or("");
  return title.starts_with("ssh: ") && contains(title, "mux]");
}

std::vector<ProcessEntry> list_processes() {
  std::vector<ProcessEntry> found;
  for (const auto& name : Root().list("/proc"))
    if (const auto id = to_integer(name))
      if (auto process = read_process(static_cast<pid_t>(*id))) found.push_back(std::move(*process));
  return found;
}

}  // namespace cc
