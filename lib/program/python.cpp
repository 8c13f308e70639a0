// A Python command: its script, its imports and the MPI behind mpi4py.
#include "lib/program/inspect.hpp"

namespace cc {

extern const std::string_view embedded_import_finder;

namespace {

struct PythonCommand {
  Strings path_flags;  // those that change where modules are looked for
  bool uses_site = true;
  bool runs_under_mpi4py = false;
  std::string kind, target;  // "script", "module" or "code"; empty for standard input
};

PythonCommand read_python_command(const Strings& arguments) {
  PythonCommand command;
  for (std::size_t at = 0; at < arguments.size() && command.kind.empty(); ++at) {
    const std::string& word = arguments[at];
    if (word == "-") break;
    if (!word.starts_with("-"))
      return {command.path_flags, command.uses_site, command.runs_under_mpi4py, "script", word};
    // The runners' own options that take a value.
    if (command.runs_under_mpi4py && one_of(word, {"-rc", "--rc", "-p", "-profile", "--profile"})) {
      ++at;
      continue;
    }
    if (word == "--check-hash-based-pycs") ++at;
    if (word.starts_with("--")) continue;
    const auto with_value = word.find_first_of("cmWX");
    for (const char flag : word.substr(0, with_value)) {
      if (contains("IEsP", {&flag, 1})) command.path_flags.push_back({'-', flag});
      if (flag == 'S') command.uses_site = false;
    }
    if (with_value == std::string::npos) continue;
    std::string value = word.substr(with_value + 1);
    if (value.empty() && ++at < arguments.size()) value = arguments[at];
    if (word[with_value] == 'W' || word[with_value] == 'X') continue;
    command.kind = word[with_value] == 'm' ? "module" : "code";
    command.target = value;
    // mpi4py's own runners take a whole Python command again.
    if (one_of(value, {"mpi4py", "mpi4py.run", "mpi4py.futures"}) && at + 1 < arguments.size()) {
      command.runs_under_mpi4py = true;
      command.kind.clear();
    }
  }
  return command;
}

// Returns whether the script can be read as source.
bool locate_script(PythonCommand& command, Binary& binary) {
  const auto script = Root().resolve(command.target);
  if (script && Root().exists(*script + "/.")) return false;
  binary.part = Part::script;
  binary.name = binary.path = command.target;
  const auto beginning = script ? Root().read(*script, 4) : std::nullopt;
  if (!beginning) {
    binary.presence = script ? Presence::cannot_load : Presence::missing;
    binary.problem = script ? "it may not be read" : "";
    return false;
  }
  command.target = *script;
  const bool is_archive = beginning->starts_with("PK\3\4") || script->ends_with(".pyz");
  return !is_archive && !script->ends_with(".pyc");
}

}  // namespace

bool is_python(const std::string& program) {
  const std::string name = base_name(program);
  return any_in(Strings{"python", "pypy"}, [&](const std::string& stem) {
    return name.starts_with(stem) &&
           name.find_first_not_of("0123456789.tmd", stem.size()) == std::string::npos;
  });
}

void inspect_python(const Strings& arguments, Millis limit, Binary& binary) {
  PythonCommand command = read_python_command(arguments);
  if (command.kind.empty() || (command.kind == "script" && !locate_script(command, binary))) return;
  Strings argv{binary.executable, "-S", "-B"};
  append(argv, command.path_flags);
  append(argv, {"-c", std::string(embedded_import_finder), command.uses_site ? "site" : "no-site",
                command.kind, command.target});
  // PYTHONPATH goes as an argument: as a variable, it would let the user's files replace start-up modules.
  const bool ignores_variables = has(command.path_flags, "-E") || has(command.path_flags, "-I");
  argv.push_back(ignores_variables ? "" : environment("PYTHONPATH"));
  if (command.runs_under_mpi4py) argv.emplace_back("mpi4py");
  const Command finder{.argv = argv, .variables = {{"PYTHONPATH", ""}}, .role = Role::python};
  if (!may_run(finder)) return;
  for (const auto& line : split(run(finder, limit).out, "\n")) {
    const std::string word = before(line, " ");
    const std::string value = after(line, " ");
    if (word == "@prefix") {
      const std::string home = environment("HOME") + "/";
      binary.python = value.starts_with(home) ? "~/" + value.substr(home.size()) : value;
    } else if (word == "@missing") {
      binary.missing_modules.push_back({before(value, " "), enum_named<Import>(after(value, " "))});
    } else if (word == "@syntax") {
      binary.presence = Presence::cannot_load;
      binary.lack = Lack::valid_syntax;
      binary.problem = shorten(value, 300);
      return;
    } else if (word == "@mpi4py") {
      ask_loader(binary, limit, value);
      if (!binary.problem.empty()) binary.problem = "mpi4py: " + binary.problem;
    }
  }
}

}  // namespace cc
