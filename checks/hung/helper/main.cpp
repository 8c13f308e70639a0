// stack-helper PID [THREAD...]: prints a few samples of a process's call stack, which elfutils unwinds from a
// copy, and the library in which each of the further threads sleeps.
// checks/hung/frames.cpp reads the lines. The helper is static, and is sent to the hosts only for --stacks.
#include <elfutils/libdwfl.h>
#include <elfutils/version.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <string_view>
#include <vector>

#include "hung/helper/capture.hpp"
#include "hung/helper/source.hpp"

namespace cc::stacks {
namespace {

constexpr int samples = 4, most_frames = 128;
constexpr useconds_t between_samples_us = 400'000;

struct Target {
  pid_t process = 0;
  Dwfl* session = nullptr;
  Capture capture = {};
  int frames = 0;
  std::map<Dwarf_Addr, SourceLine> lines = {};
  std::string library = {};  // in which another thread sleeps
};
Target target;  // elfutils gives no argument of ours to the function that finds files

const std::string& program_path() {
  static const std::string path = [] {
    std::array<char, 4096> program{};
    const std::string link = "/proc/" + std::to_string(target.process) + "/exe";
    return std::string(readlink(link.c_str(), program.data(), program.size() - 1) > 0 ? program.data() : "");
  }();
  return path;
}

// The process may be in a container, and its program may have been replaced since it started.
int find_file(Dwfl_Module* module, void** user, const char* name, Dwarf_Addr base, char** found, Elf** elf) {
  const std::string folder = "/proc/" + std::to_string(target.process);
  const std::string path = program_path() == name ? folder + "/exe" : folder + "/root" + name;
  struct stat status {};
  if (name[0] != '/' || stat(path.c_str(), &status) != 0)
    return dwfl_linux_proc_find_elf(module, user, name, base, found, elf);
  return S_ISREG(status.st_mode) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
}

// Looking for separate files of debugging symbols could ask a server.
int find_no_symbols(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                    char**) {
  return -1;
}

pid_t next_thread(Dwfl* /*session*/, void* /*argument*/, void** thread) {
  const bool is_first = *thread == nullptr;
  *thread = &target;
  return is_first ? target.process : 0;
}

// Arm may sign a return address in the bits above the 48 of an address. Only the newest elfutils can be told
// to take the signature off, and the unwinder needs no word for more than an address.
Dwarf_Word without_signature(Dwarf_Word word) {
#if defined(__aarch64__)
  word &= (Dwarf_Word{1} << 48U) - 1;
#endif
  return word;
}

// What lies outside the copy is read from the running process: the outermost frames, which seldom change, and
// what a function that calls no other keeps below the stack pointer.
bool read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* /*argument*/) {
  const Capture& capture = target.capture;
  const std::uint64_t offset = address - capture.stack_start;
  const bool is_copied = offset < capture.stack.size() && offset + sizeof *word <= capture.stack.size();
  const std::string bytes = is_copied ? capture.stack.substr(offset, sizeof *word)
                                      : read_memory(target.process, address, sizeof *word);
  std::memcpy(word, bytes.data(), bytes.size());
  *word = without_signature(*word);
  return bytes.size() == sizeof *word;
}

bool set_registers(Dwfl_Thread* thread, void* /*argument*/) {
  for (const auto& [number, content] : target.capture.registers) {
    const Dwarf_Word value = without_signature(content);
    dwfl_thread_state_registers(thread, number, 1, &value);
  }
  dwfl_thread_state_register_pc(thread, target.capture.instruction);
  return true;
}

// A loop's counter is in a preserved register or on the stack. So this digest tells a caller that waits in
// one call from a caller that makes the same call again and again. Before version 0.188, elfutils does not
// give a frame's registers.
std::string state_of([[maybe_unused]] Dwfl_Frame* frame) {
#if _ELFUTILS_PREREQ(0, 188)
  const Capture& capture = target.capture;
  Dwarf_Word value = 0;
  std::string stack;
  std::string registers;
  if (dwfl_frame_reg(frame, stack_register, &value) == 0 &&
      value - capture.stack_start < capture.stack.size())
    stack = capture.stack.substr(value - capture.stack_start);
  for (const int number : preserved_registers)
    if (dwfl_frame_reg(frame, number, &value) == 0) registers += " " + std::to_string(value);
  const auto digest = [](const std::string& bytes) {
    return std::to_string(std::hash<std::string>()(bytes));
  };
  const bool has_all_registers = capture.registers.size() > 1;
  return digest(stack) + "/" + (has_all_registers ? digest(registers) : "");
#else
  return "?";
#endif
}

void print_source(Dwfl_Module* module, Dwarf_Addr address) {
  const auto [entry, is_new] = target.lines.try_emplace(address);
  SourceLine& source = entry->second;
  if (is_new) source = source_line_at(module, address);
  if (source.file.empty() || source.line == 0) return;
  std::printf("source\t%s\t%s:%d\n", source.inlined.empty() ? "?" : source.inlined.c_str(),
              source.file.c_str(), source.line);
}

int print_frame(Dwfl_Frame* frame, void* /*argument*/) {
  Dwarf_Addr address = 0;
  bool is_innermost = false;
  if (!dwfl_frame_pc(frame, &address, &is_innermost)) return DWARF_CB_ABORT;
  // A return address may lie just beyond its function.
  const Dwarf_Addr inside = is_innermost ? address : address - 1;
  Dwfl_Module* module = dwfl_addrmodule(target.session, inside);
  if (module == nullptr) return DWARF_CB_ABORT;
  Dwarf_Addr start = 0;
  const char* file = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module, inside, &offset, &symbol, nullptr, nullptr, nullptr);
  const bool is_named = name != nullptr && *name != '\0' && offset < symbol.st_size;
  std::printf("frame\t%s\t0x%llx\t%s\t%s\n", state_of(frame).c_str(),
              static_cast<unsigned long long>(address - start), is_named ? name : "?", file);
  print_source(module, inside);
  return ++target.frames < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void open_session() {
  static const Dwfl_Callbacks finders{find_file, find_no_symbols, nullptr, nullptr};
  static const Dwfl_Thread_Callbacks readers{next_thread,   nullptr, read_word,
                                             set_registers, nullptr, nullptr};
  target.session = dwfl_begin(&finders);
  if (target.session == nullptr || dwfl_linux_proc_report(target.session, target.process) != 0 ||
      dwfl_report_end(target.session, nullptr, nullptr) != 0 ||
      !dwfl_attach_state(target.session, nullptr, target.process, &readers, nullptr))
    throw NoSample{"the rank's program and libraries cannot be read"};
}

// Some instructions have no rule for finding the caller: hand-written code, and on Arm the linker's stubs and
// the vDSO, where a polling rank spends a tenth of its time. The stack then ends early, with or without an
// error, and the sample is taken again.
void print_sample() {
  constexpr int most_tries = 6, fewest_frames = 4;
  for (int tries = 1;; ++tries) {
    target.capture = capture_thread(target.process);
    if (target.session == nullptr) open_session();
    target.frames = 0;
    dwfl_getthread_frames(target.session, target.process, print_frame, nullptr);
    if (target.frames >= fewest_frames || tries == most_tries) break;
    std::puts("discard");
    usleep(1000);
  }
  std::puts("end");
  std::fflush(stdout);
}

// Stops at the first frame outside the C library.
int note_library(Dwfl_Frame* frame, void* /*argument*/) {
  Dwarf_Addr address = 0;
  Dwfl_Module* module =
      dwfl_frame_pc(frame, &address, nullptr) ? dwfl_addrmodule(target.session, address) : nullptr;
  if (module == nullptr) return DWARF_CB_ABORT;
  target.library = dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const std::string name = target.library.substr(target.library.rfind('/') + 1);
  const bool is_of_c =
      name.starts_with("libc.") || name.starts_with("libc-") || name.starts_with("libpthread");
  return is_of_c && ++target.frames < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void print_library_of(pid_t thread) {
  const auto capture = capture_asleep(thread);
  if (!capture) return;
  target.capture = *capture;
  target.frames = 0;
  target.library = "?";
  dwfl_getthread_frames(target.session, target.process, note_library, nullptr);
  std::printf("thread\t%d\t%s\n", thread, target.library.c_str());
}

// What the symbols say of the level of thread support.
struct LevelClues {
  std::optional<int> provided;
  bool calls_init = false, calls_init_thread = false;
};

// Open MPI and MPICH keep the level in a variable. Where that is stripped, plain MPI_Init means one thread.
int read_clues(Dwfl_Module* module, void** /*user*/, const char* file, Dwarf_Addr /*start*/, void* argument) {
  auto& clues = *static_cast<LevelClues*>(argument);
  const std::string_view path = file;
  if (path.find("/libmpi") == std::string_view::npos && path != program_path()) return DWARF_CB_OK;
  for (int index = 1, count = dwfl_module_getsymtab(module); index < count; ++index) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* found = dwfl_module_getsym_info(module, index, &symbol, &address, nullptr, nullptr, nullptr);
    std::string_view name = found == nullptr ? "" : found;
    name = name.substr(0, name.find('@'));
    if (symbol.st_shndx != SHN_UNDEF && (name == "ompi_mpi_thread_provided" || name == "MPIR_ThreadInfo")) {
      const std::string bytes = read_memory(target.process, address, sizeof(int));
      if (bytes.size() == sizeof(int)) std::memcpy(&clues.provided.emplace(), bytes.data(), bytes.size());
    }
    if (path != program_path()) continue;
    clues.calls_init |= name == "MPI_Init" || name == "mpi_init_" || name == "mpi_init_f08_";
    clues.calls_init_thread |= name == "MPI_Init_thread" || name.starts_with("mpi_init_thread_");
  }
  return DWARF_CB_OK;
}

void print_thread_level() {
  constexpr int multiple = 3;  // in every MPI's mpi.h
  LevelClues clues;
  dwfl_getmodules(target.session, read_clues, &clues, 0);
  if (!clues.provided && clues.calls_init && !clues.calls_init_thread) clues.provided = 0;
  if (clues.provided)
    std::printf("level\t%s\n", *clues.provided >= 0 && *clues.provided < multiple ? "serial" : "multiple");
}

void print_samples(const std::vector<pid_t>& threads) {
  for (int sample = 0; sample < samples; ++sample) {
    if (sample > 0) usleep(between_samples_us);
    print_sample();
  }
  for (const pid_t thread : threads) print_library_of(thread);
  print_thread_level();
}

}  // namespace
}  // namespace cc::stacks

int main(int argc, char** argv) {
  using namespace cc::stacks;
  if (argc < 2) return 2;
  target.process = std::atoi(argv[1]);
  std::vector<pid_t> threads;
  for (int index = 2; index < argc; ++index) threads.push_back(std::atoi(argv[index]));
  try {
    print_samples(threads);
    return 0;
  } catch (const NoSample& obstacle) {
    std::printf("obstacle\t%s\n", obstacle.words.c_str());
    return 1;
  }
}
