// Which programs run in the jail. A compiled program runs only if it is known to be a tool or an interpreter.
#include <elf.h>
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
    return words.size() == 2 && one_of(words[1], {"--version", "-V", "--help", "-h", "--mpi=list"});
  return one_of(name, {"squeue", "sinfo", "sacct", "sstat", "sprio", "sshare", "qstat", "qhost", "bjobs",
                       "nvidia-smi", "rocm-smi", "ibstat", "ibv_devinfo", "clustercheck", "mail", "mailx"});
}

// These are system tools, but they act through a scheduler or the network, or start a program by themselves.
bool reaches_out(const std::string& name) {
  static const Strings names = split(
      "sbatch salloc sattach sbcast scancel scontrol scrontab sacctmgr strigger qsub qdel qalter qhold qrls "
      "qmod qresub qrsh qconf pbsdsh bsub bkill blaunch jsrun aprun flux orted prted hydra_pmi_proxy "
      "mpirun_rsh ssh scp sftp rsh pdsh clush curl wget sendmail sudo su gdb strace ltrace perf");
  return has(names, name) || is_container_runtime(name) ||
         starts_with_any(name, {"ld-linux", "ld-musl", "ld-2.", "ld.so", "valgrind", "qemu-"});
}

bool is_loader(const File& file) { return starts_with_any(base_name(file.real), {"ld-linux", "ld-2."}); }

// scontrol needs no controller to expand a list of hosts, and under ldd the loader only lists.
bool has_harmless_form(const Invoked& command) {
  const Strings& words = command.words;
  if (base_name(command.file->real) == "scontrol")
    return words.size() > 2 && words[1] == "show" && words[2].starts_with("host");
  return is_loader(*command.file) && is_in_system_folder(command.file->real) && words.size() > 1 &&
         (one_of(words[1], {"--verify", "--version"}) ||
          command.environment.contains("LD_TRACE_LOADED_OBJECTS"));
}

// Modules and environments bring their own. A program of the user's may have such a name, so the content
// counts.
bool is_interpreter_file(const std::string& name, std::string_view content) {
  static const Variables marks{{"python", "Py_"},        {"pypy", "libpypy"},
                               {"bash", "BASH_VERSION"}, {"zsh", "ZSH_"},
                               {"tcsh", "TCSH"},         {"perl", "Perl_"},
                               {"lua", "LUA_"},          {"tclsh", "Tcl_"},
                               {"ruby", "ruby_"},        {"Rscript", "RHOME"},
                               {"R", "libR.so"},         {"modulecmd", "MODULEPATH"},
                               {"mamba", "libmamba"},    {"micromamba", "MAMBA_ROOT_PREFIX"}};
  const std::string& mark = value_of(marks, name.substr(0, name.find_first_of("0123456789.-")));
  return !mark.empty() && has_any_text(content, {mark});
}

bool calls_mpi(std::string_view content, const Elf& elf) {
  using namespace std::string_view_literals;
  return has_any_text(elf.dynamic_names, {"MPI_Init\0"sv, "MPI_Init_thread\0"sv, "mpi_init_"}) ||
         (elf.needed.empty() && has_any_text(content, {"PMPI_Init"}));
}

bool is_native(std::string_view content) {
  return is_elf(content) && content.size() > EI_CLASS && content[EI_CLASS] == ELFCLASS64 &&
         !read_elf(content).foreign;
}

bool may_run_in_jail(const File& file) {
  if (file.is_made()) return false;
  const MappedFile mapped = Root().map(file.real, whole_file);
  const Elf elf = read_elf(mapped.bytes());
  if (!is_native(mapped.bytes()) || calls_mpi(mapped.bytes(), elf)) return false;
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
    command_.prints_to_job_output = call.file_of(STDOUT_FILENO) == &witness_.output;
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
      if (auto answer = is_elf(beginning) ? decide_on_program(beginning) : decide_on_script()) return *answer;
      Strings line = interpreter_line(beginning);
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

  // As it was called, and as its file has it.
  Strings names() const { return {base_name(path_), base_name(command_.file->real)}; }
  bool is_called_launcher() const {
    return any_in(names(), [](const std::string& name) { return is_launcher_name(name) || name == "prte"; });
  }

  std::optional<Answer> skip_by_name() {
    for (const auto& name : names()) {
      const bool asks = only_asks(name, command_.words);
      if (!asks && !reaches_out(name)) continue;
      witness_.note_skipped(call_.actor, command_, {.name = name}, !asks || !command_.prints_to_job_output);
      return answer::Exit{};
    }
    return std::nullopt;
  }

  // A script that is called like a launcher runs here, where it does no harm, until it starts the real one.
  // Returns nothing if its interpreter is to run.
  std::optional<Answer> decide_on_script() {
    if (Tree::refusal(*command_.file, R_OK) != 0) return run_or_skip();
    if (is_called_launcher() && !only_asks(names().front(), command_.words)) {
      witness_.note_launch(call_.actor, command_, /*is_by_script=*/true);
      return std::nullopt;
    }
    return witness_.is_own(*command_.file) ? std::nullopt : skip_by_name();
  }

  std::optional<Answer> decide_on_program(const std::string& beginning) {
    const Strings& words = command_.words;
    // ldd tries the loaders of other architectures too, and must not take them to work.
    if (is_loader(*command_.file) && !is_native(beginning)) return failure(EPERM);
    if (has_harmless_form(command_)) return start();
    // env starts what follows the dashes, as clustercheck would.
    const auto dashes = std::ranges::find(words, "--");
    if (has(names(), "clustercheck") && has(words, "--exec") && dashes != words.end())
      if (const File* env = call_.tree.find("/usr/bin/env").file)
        return answer::Execute{env, {"env"}, static_cast<std::size_t>(dashes - words.begin()) + 1};
    if (auto answer = skip_by_name()) return answer;
    if (!is_called_launcher() || !is_real_launcher(command_.file->real)) return run_or_skip();
    witness_.note_launch(call_.actor, command_, /*is_by_script=*/false);
    return answer::Exit{};
  }

  Answer start() {
    witness_.note_start(call_.actor, command_);
    return answer::Execute{command_.file, interpreter_};
  }

  Answer run_or_skip() {
    File& file = *command_.file;
    if (!file.may_run) file.may_run = may_run_in_jail(file);
    if (*file.may_run && !file.is_made()) return start();
    const MappedFile mapped = Root().map(call_.tree.content_path(file), whole_file);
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
