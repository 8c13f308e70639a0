// From a command's words to the ELF file that would run, through wrappers and #! lines.
#include "lib/program/inspect.hpp"
#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"

namespace cc {
namespace {

// The kernel's own limit on interpreters that are scripts themselves.
constexpr int most_interpreters = 4;

// Finds a part of the command as execvp would. Says in `binary` what was found, or why nothing was.
bool locate(const std::string& name, Part part, bool in_working_directory, Binary& binary) {
  const auto found = Root().which(name, search_path() + (in_working_directory ? ":." : ""));
  binary.part = part;
  binary.name = name;
  binary.path = found.value_or("");
  binary.presence = found ? Presence::runnable : Presence::missing;
  if (found) return true;
  if (name.ends_with("\r")) {
    binary.problem = "the #! line ends in a carriage return: the script has Windows line endings";
  } else if (!contains(name, "/")) {
    binary.problem = "PATH is " + shorten(search_path(), 300);
    binary.lack = Lack::name_on_path;
  } else if (Root().exists(name)) {
    binary.presence = Presence::not_executable;
    if (Root().exists(name + "/.")) binary.lack = Lack::plain_file;
  }
  return false;
}

void inspect_executable(const Strings& command, Millis limit, Binary& binary) {
  binary.executable = binary.path;
  ask_loader(binary, limit);
  if (binary.presence != Presence::runnable) return;
  const Strings arguments(command.begin() + 1, command.end());
  if (is_shell(command.front()) || is_container_runtime(command.front()))
    binary.hidden_by = base_name(command.front());
  locate_other_script(command, binary);
  if (is_python(command.front())) inspect_python(arguments, limit, binary);
}

// Tries the wrapper if that is harmless. If the wrapper fails, returns false and says why in `binary`.
bool works(const WrapperStep& step, Binary& binary) {
  if (step.use < WrapperUse::tried) return true;
  // An image may lack even this program.
  const auto complaint = Root().exists(harmless_program) ? try_wrapper(step) : std::nullopt;
  if (!complaint) binary.untried_wrapper = step.words.front();
  if (complaint.value_or("").empty()) return true;
  binary.presence = Presence::cannot_load;
  binary.problem = *complaint;
  return false;
}

// Returns the command behind the wrappers, with its file in `binary`; nothing if a part is missing.
Strings find_behind_wrappers(const Strings& words, Part part, const Search& search, Binary& binary) {
  const Invocation invocation = look_through_wrappers(words);
  for (const WrapperStep& step : invocation.steps)
    if (!locate(step.words.front(), Part::wrapper, false, binary) ||
        (search.tries_wrappers && !works(step, binary)))
      return {};
  if (!invocation.shell.empty()) binary.hidden_by = invocation.shell;
  if (!apply(invocation.environment)) {
    binary.presence = Presence::cannot_load;
    binary.problem = text("it cannot enter {}", invocation.environment.directory);
    return {};
  }
  const bool launcher_searches = search.in_working_directory && invocation.wrappers.empty();
  return locate(invocation.command.front(), part, launcher_searches, binary) ? invocation.command : Strings{};
}

// Neither ELF nor #!. Some launchers hand such a file to sh.
void judge_other_file(std::string_view beginning, Binary& binary) {
  if (beginning.empty() || contains(beginning, {"\0", 1})) {
    binary.presence = Presence::cannot_load;
    binary.problem = beginning.empty() ? "the file is empty" : "the file is neither a program nor a script";
    return;
  }
  binary.lacks_interpreter_line = true;
  binary.hidden_by = "sh";
}

}  // namespace

bool starts_nothing(const std::string& path) {
  return one_of(dir_name(path), {"/usr/bin", "/bin"}) &&
         one_of(base_name(path), {"date", "echo", "hostname", "id", "nproc", "printenv", "pwd", "sleep",
                                  "true", "uname", "uptime", "whoami"});
}

Binary inspect_command(const Strings& words, const Search& search) {
  Binary binary;
  if (words.empty()) return binary;
  Strings command = find_behind_wrappers(words, Part::program, search, binary);
  const std::string first_path = binary.path;
  for (int depth = 0; depth <= most_interpreters && !command.empty(); ++depth) {
    const auto beginning = Root().read(binary.path, 256);
    if (!beginning || is_elf(*beginning)) {
      inspect_executable(command, search.limit, binary);
      break;
    }
    Strings interpreted = interpreter_line(*beginning);
    if (interpreted.empty()) {
      judge_other_file(*beginning, binary);
      break;
    }
    interpreted.push_back(binary.path);
    interpreted.insert(interpreted.end(), command.begin() + 1, command.end());
    command = find_behind_wrappers(interpreted, Part::interpreter, {}, binary);
    if (!command.empty() && Root().read(binary.path, 2) == "#!") binary.hidden_by = base_name(binary.path);
  }
  // The script, not its interpreter, is the file that must be the same on all hosts.
  if (binary.part == Part::interpreter && binary.presence == Presence::runnable) binary.path = first_path;
  return binary;
}

}  // namespace cc
