// What may be executed. A command that came from the user is started only if it is known to be harmless.
#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/process/containers.hpp"
#include "lib/process/invocation.hpp"

namespace cc {
namespace {

bool is_own_program(const std::string& path) {
  return path.starts_with("/proc/self/fd/") || base_name(dir_name(path)).starts_with(".clustercheck-trial-");
}

// A program names its own loader, so the name alone proves nothing. A real loader needs no loader.
bool is_loader(const std::string& path) {
  if (!starts_with_any(base_name(path), {"ld-linux", "ld-musl", "ld-lsb", "ld-2.", "ld64.so", "ld.so"}))
    return false;
  const MappedFile file = Root().map(path, whole_file);
  const Elf elf = read_elf(file.bytes());
  const bool is_musl = has_any_text(file.bytes(), {"Dynamic Program Loader"});
  return is_elf(file.bytes()) && elf.loader.empty() && (elf.soname.starts_with("ld") || is_musl);
}

bool only_lists(const Command& command) {
  const Strings& argv = command.argv;
  if (argv.size() == 3 && argv[1] == "--list") return is_loader(argv[0]);
  if (!command.variables.contains("LD_TRACE_LOADED_OBJECTS") || base_name(argv[0]).starts_with("ld-musl"))
    return false;
  // A file that may be run and not read can only be listed by starting it, which the loader cuts short.
  return argv.size() == 1 ? access(argv[0].c_str(), R_OK) != 0 : is_loader(argv[0]);
}

// Looks at the file's content, since a program of the user's may be called python.
bool is_real_python(const std::string& path) {
  const MappedFile file = Root().map(path, whole_file);
  return is_elf(file.bytes()) && has_any_text(file.bytes(), {"Py_BytesMain", "Py_Main", "libpypy"});
}

bool is_compiled(const std::string& word) {
  return is_elf(Root().read(real_program_path(word), 64).value_or(""));
}

// A script in sbatch's place might drop the option. Words after a colon belong to another part of the job.
bool only_tests_submission(const Strings& argv) {
  return argv.size() > 1 && argv[1] == "--test-only" && !has(argv, ":") && is_compiled(argv[0]);
}

// Other shells run parts of a script even under -n.
bool only_reads_script(const Strings& argv) {
  if (argv.size() < 2) return false;
  const Strings options(argv.begin() + 1, argv.end() - 1);
  return is_system_program(argv[0]) && one_of(base_name(real_program_path(argv[0])), {"bash", "dash"}) &&
         (options == Strings{"-n", "--"} || options == Strings{"-n", "-O", "extglob", "--"});
}

bool are_harmless(const std::vector<WrapperStep>& steps) {
  return all_in(steps, [](const WrapperStep& step) {
    return step.use >= WrapperUse::tried && is_system_program(step.words.front());
  });
}

// A path that a shell has yet to expand may lead anywhere, so its last part decides.
bool may_lead_to(const std::string& path, const std::string& program, const std::string& programs_file) {
  if (base_name(path) != base_name(program)) return is_same_file(path, programs_file);
  return is_same_file(path, program) || contains_any(path, {"$", "~"}) ||
         is_same_file(Root().which(path, search_path()).value_or(path), programs_file);
}

// The word, and all that a shell or a launcher might take out of it.
Strings pieces_of(const std::string& word) {
  const std::string unquoted = join(split(word, "\"'\\"), "");
  Strings pieces = split(replace_all(unquoted, ")/", " $/"), " \t\r\n`;&|()<>=,:");
  add_once(pieces, word);
  return pieces;
}

}  // namespace

std::string program_named_in(const Strings& words, const Strings& programs) {
  for (const auto& program : programs) {
    const std::string file = Root().which(program, search_path()).value_or(program);
    const auto leads_there = [&](const std::string& piece) {
      return piece == program || may_lead_to(piece, program, file);
    };
    const bool is_several_pieces = pieces_of(program).size() > 1;
    for (const auto& word : words)
      if (any_in(pieces_of(word), leads_there) || (is_several_pieces && contains(word, program)))
        return program;
  }
  return "";
}

bool is_launcher_name(const std::string& name) {
  return one_of(name, {"mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.openmpi", "mpirun.mpich",
                       "mpiexec.mpich", "mpiexec.hydra", "orterun", "prterun", "oshrun", "shmemrun", "srun"});
}

std::string launcher_name_of(const std::string& word) {
  if (is_launcher_name(base_name(word))) return base_name(word);
  const std::string target = base_name(real_program_path(word));
  if (target == "prte") return "prterun";
  return is_launcher_name(target) ? target : "";
}

bool is_real_launcher(const std::string& path) {
  const MappedFile file = Root().map(path);
  return is_elf(file.bytes()) && !contains(read_elf(file.bytes()).dynamic_names, "MPI_Init") &&
         has_any_text(file.bytes(), {"libopen-rte", "libprrte", "OMPI_PRTERUN", "HYDRA_", "libslurm"});
}

bool is_system_program(const std::string& word) {
  // From Ubuntu 25.10 on, env, nice and timeout are links into the last of these.
  return one_of(dir_name(real_program_path(word)),
                {"/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/lib/cargo/bin/coreutils"});
}

bool may_run(const Command& command) {
  const Strings& argv = command.argv;
  if (argv.empty() || !program_named_in(argv, command.named_programs).empty()) return false;
  switch (command.role) {
    case Role::system_tool:
      if (base_name(argv[0]) == "sbatch") return only_tests_submission(argv);
      return one_of(base_name(argv[0]),
                    {"getent", "munge", "qrsh", "qstat", "rpm", "scontrol", "squeue", "srun", "ssh"});
    case Role::launcher_tool:
      return one_of(base_name(argv[0]), {"ompi_info", "prte_info", "ompi-prte_info", "mpichversion"}) &&
             (environment(found_launcher_variable).empty() || is_compiled(argv[0]));
    case Role::daemon: return one_of(base_name(argv[0]), {"orted", "prted", "ompi-prted"});
    case Role::own_program:
      // Perhaps as: LOADER --library-path FOLDERS PROGRAM
      return is_own_program(argv[0]) || (argv.size() > 3 && is_loader(argv[0]) && is_own_program(argv[3]));
    case Role::launcher: {
      const Invocation invocation = look_through_wrappers(argv);
      const std::string& launcher = invocation.command.front();
      return are_harmless(invocation.steps) && !launcher_name_of(launcher).empty() &&
             (environment(found_launcher_variable).empty() || is_real_launcher(real_program_path(launcher)));
    }
    case Role::wrapper: {
      const Invocation invocation = look_through_wrappers(argv);
      return are_harmless(invocation.steps) && invocation.command == Strings{harmless_program};
    }
    case Role::listing: return only_lists(command);
    case Role::syntax_check: return only_reads_script(argv);
    case Role::python: return is_real_python(argv[0]);
    case Role::container: {
      const auto call = read_container_call(argv);
      return call && objection_to_container(*call).empty() && call->command().size() == 1 &&
             base_name(argv.back()).starts_with("stand-in");
    }
    case Role::image_login: return getuid() != 0 && geteuid() != 0;
    case Role::before_program:
    case Role::remote_shell:
    case Role::asked_for: return true;
  }
  return false;
}

}  // namespace cc
