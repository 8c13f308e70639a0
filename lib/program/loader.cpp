// Asking the dynamic loader what a program would load, as ldd does.
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "lib/base/elf.hpp"
#include "lib/process/harm.hpp"
#include "lib/program/inspect.hpp"

namespace cc {
namespace {

// For a file that we may run but not read. The kernel loads the file, and stops before the first instruction.
// Returns whether a loader was mapped beside it, which would list its libraries instead of running it.
bool starts_through_loader(const std::string& path) {
  constexpr std::int64_t smallest_loader_kib = 64;
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0) execl(path.c_str(), path.c_str(), nullptr);
    _exit(1);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) return false;
  const Strings mapped = split(after(Root().line(text("/proc/{}/status", child)), "VmLib:"));
  const bool is_script = split(Root().line(text("/proc/{}/cmdline", child)), {"\0", 1}).size() != 1;
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
  return !is_script && !mapped.empty() && to_integer(mapped.front()) > smallest_loader_kib;
}

// Nothing if there is no loader that is known to list instead of running.
std::optional<Command> listing_command(const std::string& path, const Elf& elf) {
  // The loader maps a preloaded library for the listing, and runs none of it. But it would run an auditor.
  Command command{{elf.loader, path},
                  {{"LD_TRACE_LOADED_OBJECTS", "1"}, {"LD_PRELOAD", wanted_value_of("LD_PRELOAD")}}};
  command.role = Role::listing;
  if (elf.has_auditor) return std::nullopt;
  // musl's loader ignores LD_TRACE_LOADED_OBJECTS.
  if (base_name(elf.loader).starts_with("ld-musl")) command.argv = {elf.loader, "--list", path};
  const bool unreadable = access(path.c_str(), R_OK) != 0;
  if (unreadable && Root().glob("/lib/ld-musl*").empty() && starts_through_loader(path))
    command.argv = {path};
  return may_run(command) ? std::optional(command) : std::nullopt;
}

// A profiler has MPI_Init too, and hands it on to the library that has PMPI_Init. Names decide only the order
// of the search.
std::string library_with_mpi_init(Strings paths) {
  std::ranges::stable_partition(paths,
                                [](const std::string& path) { return contains(base_name(path), "mpi"); });
  std::string without_profiling;
  for (const auto& path : paths) {
    const MappedFile library = Root().map(path, whole_file);
    if (!defines_symbol(library.bytes(), "MPI_Init")) continue;
    if (defines_symbol(library.bytes(), "PMPI_Init")) return path;
    if (without_profiling.empty()) without_profiling = path;
  }
  return without_profiling;
}

void read_listing(const Output& listing, Binary& binary) {
  Strings missing;
  Strings paths;
  for (const auto& line : split(listing.out, "\n")) {
    const std::string entry(trim(before(line, " (0x")));
    // A library that is preloaded, or linked by its path, is listed by the path alone. So is the loader.
    const bool by_path = !contains(entry, " => ");
    if (by_path && (!contains(entry, "/") || starts_with_any(base_name(entry), {"ld-", "ld64."}))) continue;
    const std::string name = by_path ? base_name(entry) : before(entry, " => ");
    const std::string path = by_path ? entry : after(entry, " => ");
    if (!by_path || contains(name, "mpi")) binary.libraries.push_back(name);
    if (path == "not found") {
      add_once(missing, name);
      continue;
    }
    binary.library_paths[name] = path;
    paths.push_back(path);
  }
  if (binary.mpi_library.empty()) binary.mpi_library = library_with_mpi_init(paths);
  sort_unique(binary.libraries);
  if (!missing.empty()) {
    binary.problem = join(missing, ", ") + " not found";
    binary.lack = Lack::library;
    return;
  }
  for (const auto& line : split(listing.out + listing.err, "\n")) {
    if (contains(line, "weak version") || !binary.problem.empty()) continue;
    if (contains(line, "' not found")) binary.lack = Lack::symbol_version;
    if (contains_any(line, {"' not found", "error while loading", "Error loading"}))
      binary.problem = shorten(after(line, ": "), 200);
  }
}

// The loader dies without a word when it touches a library that was cut short.
std::string explain_crash(Command listing, int status, Millis limit) {
  listing.variables["LD_DEBUG"] = "libs";
  std::string last_tried;
  for (const auto& line : split(run(listing, limit).err, "\n"))
    if (contains(line, "trying file=")) last_tried = after(line, "trying file=");
  if (read_elf(Root().map(last_tried, whole_file).bytes()).truncated) return last_tried + " is truncated";
  return status > 128 ? text("the loader crashes on it ({})", strsignal(status - 128))
                      : text("the loader refuses it with status {}", status);
}

std::string problem_of(const Elf& elf) {
  if (elf.truncated) return "the file is truncated";
  if (elf.foreign) return "it was built for another architecture";
  if (!elf.loader.empty() && !Root().is_executable(elf.loader))
    return text("its loader {} is missing", elf.loader);
  return "";
}

}  // namespace

void ask_loader(Binary& binary, Millis limit, const std::string& plug_in) {
  const std::string path = Root().resolve(binary.executable).value_or(binary.executable);
  const Elf elf = read_elf(Root().map(path, whole_file).bytes());
  binary.libraries.clear();
  binary.lack = Lack::nothing;
  binary.problem = problem_of(elf);
  if (auto command = binary.problem.empty() ? listing_command(path, elf) : std::nullopt) {
    if (!plug_in.empty()) command->variables["LD_PRELOAD"] = plug_in;
    const Output listing = run(*command, limit);
    // fapolicyd does not let the loader open a program, and lets the kernel start it.
    binary.is_unlisted =
        listing.status == 127 && says_refusal(listing.err) && access(path.c_str(), R_OK) == 0 &&
        (contains(listing.err, path + ": cannot open") || contains(listing.err, elf.loader + ": "));
    if (binary.is_unlisted) {
      binary.presence = Presence::runnable;
      return;
    }
    read_listing(listing, binary);
    if (binary.problem.empty() && listing.status.value_or(0) != 0)
      binary.problem = explain_crash(*command, *listing.status, limit);
  }
  binary.presence = binary.problem.empty() ? Presence::runnable : Presence::cannot_load;
}

}  // namespace cc
