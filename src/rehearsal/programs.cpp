// Which programs run in the jail. A compiled program runs only if it is known to be a tool or an interpreter.
#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/process/containers.hpp"
#include "lib/process/invocation.hpp"
#include "rehearsal/calls.hpp"

namespace cc::rehearsal {
namespace {

constexpr int most_interpreters = 4;
constexpr std::size_t longest_interpreter_line = 256;

// These only ask, so the job goes the same way without them, unless it uses what they print.
bool only_asks(const std::string& name, const Strings& words) {
  if (name == "scontrol") return has(words, "show");
  if (is_launcher_name(name))
    return words.size() == 2 && one_of(words[1], {"--version", "-V", "--help", "-h"});
  return one_of(name, {"squeue", "sinfo", "sacct", "sstat", "sprio", "sshare", "qstat", "qhost", "bjobs",
                       "nvidia-smi", "rocm-smi", "ibstat", "ibv_devinfo", "clustercheck", "mail", "mailx"});
}

// These are system tools, but they act through a scheduler or the network, or start a program by themselves.
bool reaches_out(const std::string& name) {
  static const Strings names = split(
      "sbatch salloc sattach sbcast scancel scontrol scrontab sacctmgr strigger qsub qdel qalter qhold qrls "
      "qmod "
      "qresub qrsh qconf pbsdsh bsub bkill blaunch jsrun aprun flux orted prted hydra_pmi_proxy mpirun_rsh "
      "ssh scp "
      "sftp rsh pdsh clush curl wget sendmail sudo su gdb strace ltrace perf");
  return has(names, name) || is_container_runtime(name) ||
         starts_with_any(name, {"ld-linux", "ld-musl", "ld-2.", "ld.so", "valgrind", "qemu-"});
}

// scontrol needs no controller to expand a list of hosts, and under ldd the loader only lists.
bool has_harmless_form(const Invoked& command) {
  const std::string name = base_name(command.file->real);
  const Strings& words = command.words;
  if (name == "scontrol") return words.size() > 2 && words[1] == "show" && words[2].starts_with("host");
  return starts_with_any(name, {"ld-linux", "ld-2."}) && is_in_system_folder(command.file->real) &&
         words.size() > 1 &&
         (words[1] == "--verify" || words[1] == "--version" ||
          command.environment.contains("LD_TRACE_LOADED_OBJECTS"));
}

// Modules and environments bring their own. A program of the user's may have such a name, so the content
// counts.
bool is_interpreter_file(const std::string& name, std::string_view content) {
  static const Variables marks{{"python", "Py_"},    {"pypy", "pypy"},        {"bash", "BASH_VERSION"},
                               {"zsh", "ZSH_"},      {"tcsh", "TCSH"},        {"perl", "Perl_"},
                               {"lua", "LUA_"},      {"tclsh", "Tcl_"},       {"ruby", "ruby_"},
                               {"Rscript", "RHOME"}, {"R", "libR.so"},        {"modulecmd", "MODULEPATH"},
                               {"mamba", "mamba"},   {"micromamba", "MAMBA_"}};
  const std::string& mark = value_of(marks, name.substr(0, name.find_first_of("0123456789.-")));
  return !mark.empty() && has_any_text(content, {mark});
}

bool calls_mpi(std::string_view content, const Elf& elf) {
  using namespace std::string_view_literals;
  return has_any_text(elf.dynamic_names, {"MPI_Init\0"sv, "MPI_Init_thread\0"sv, "mpi_init_"}) ||
         (elf.needed.empty() && has_any_text(content, {"PMPI_Init"}));
}

bool may_run_in_jail(const File& file) {
  if (file.is_made()) return false;
  const MappedFile mapped = Root().map(file.real, whole_file);
  const Elf elf = read_elf(mapped.bytes());
  if (mapped.bytes().empty() || elf.foreign || calls_mpi(mapped.bytes(), elf)) return false;
  if (is_interpreter_file(base_name(file.real), mapped.bytes())) return true;
  const bool loads_mpi =
      any_in(elf.needed, [](const std::string& name) { return name.starts_with("libmpi"); });
  return is_in_system_folder(file.real) && !loads_mpi;
}

class Start {
 public:
  explicit Start(Call& call) : call_(call) {
    for (const auto& entry : call.tracee.read_texts(call.arguments[3]))
      command_.environment.emplace(before(entry, "="), after(entry, "="));
    command_.words = call.tracee.read_texts(call.arguments[2]);
    if (command_.words.empty()) command_.words = {path_};
    command_.directory = call.file_of(AT_FDCWD);
  }

  Answer decide() {
    Found found = call_.find_at(1, 0);
    for (int depth = 0; depth <= most_interpreters && command_.directory != nullptr; ++depth) {
      if (const int error = refusal(found)) {
        call_.actor.note_miss({Use::execute, path_, found.lacking, error});
        return failure(error);
      }
      command_.file = found.file;
      const std::string beginning = call_.tree.read(*found.file, longest_interpreter_line);
      Strings line = interpreter_line(beginning);
      const bool is_own_script = !line.empty() && witness_.is_own(*found.file);
      if (is_elf(beginning) && has_harmless_form(command_)) return start();
      if (!is_own_script && is_left_out()) return answer::Exit{};
      if (is_elf(beginning) || Tree::refusal(*found.file, R_OK) != 0) return run_or_skip();
      if (line.empty()) return failure(ENOEXEC);
      // As the kernel does: the script's path takes the place of the first word.
      line.push_back(std::exchange(path_, line.front()));
      command_.words.erase(command_.words.begin());
      command_.words.insert(command_.words.begin(), line.begin(), line.end());
      if (depth > 0) interpreter_.erase(interpreter_.begin());
      interpreter_.insert(interpreter_.begin(), line.begin(), line.end());
      found = call_.tree.find(*command_.directory, path_, Follow::all, call_.actor.id);
    }
    return failure(ELOOP);
  }

 private:
  static int refusal(const Found& found) {
    if (found.file == nullptr) return found.error;
    return S_ISREG(found.file->mode) ? Tree::refusal(*found.file, X_OK) : EACCES;
  }

  bool prints_to_job_output() const { return call_.file_of(STDOUT_FILENO) == &witness_.output; }

  // By its name as it was called, or as its file has it.
  bool is_left_out() {
    Strings& words = command_.words;
    const Strings names{base_name(path_), base_name(command_.file->real)};
    if (const auto dashes = std::ranges::find(words, "--");
        has(names, "clustercheck") && has(words, "--exec") && words.end() - dashes > 1) {
      command_.words = {dashes + 1, words.end()};
      command_.file = nullptr;
      witness_.note_launch(call_.actor, command_);
      return true;
    }
    for (const auto& name : names) {
      if (only_asks(name, words))
        witness_.note_skipped(call_.actor, command_, {.name = name}, !prints_to_job_output());
      else if (is_launcher_name(name) || name == "prte")
        witness_.note_launch(call_.actor, command_);
      else if (reaches_out(name))
        witness_.note_skipped(call_.actor, command_, {.name = name}, true);
      else
        continue;
      return true;
    }
    return false;
  }

  Answer start() {
    witness_.note_start(call_.actor, command_);
    return answer::Execute{command_.file, interpreter_};
  }

  Answer run_or_skip() {
    File& file = *command_.file;
    if (!file.may_run) file.may_run = may_run_in_jail(file);
    if (*file.may_run && !file.is_made()) return start();
    const MappedFile mapped =
        Root().map(file.is_hollow ? file.original : call_.tree.backing(file), whole_file);
    const bool is_mpi = calls_mpi(mapped.bytes(), read_elf(mapped.bytes()));
    witness_.note_skipped(call_.actor, command_,
                          {.name = command_.words.front(), .path = file.real_content(), .calls_mpi = is_mpi},
                          true);
    return answer::Exit{};
  }

  Call& call_;
  Witness& witness_ = call_.jail.witness;
  std::string path_ = call_.tracee.read_text(call_.arguments[1]);
  Invoked command_;
  Strings interpreter_;
};

}  // namespace

Answer execute_program(Call& call) { return Start(call).decide(); }

}  // namespace cc::rehearsal
