// The script that a shell, Rscript or julia would read. Where an option leaves doubt, no script is looked
// for.
#include "lib/process/invocation.hpp"
#include "lib/program/inspect.hpp"

namespace cc {
namespace {

std::string script_of_shell(const Strings& arguments) {
  for (const auto& word : arguments) {
    if (!word.starts_with("-") && !word.starts_with("+")) return word;
    if (word.find_first_of("csoO") != std::string::npos) break;
  }
  return "";
}

// Rscript's options have two dashes and no separate value. -e takes an expression in the script's place.
std::string script_of_rscript(const Strings& arguments) {
  for (const auto& word : arguments)
    if (!word.starts_with("--")) return word.starts_with("-") ? "" : word;
  return "";
}

std::string script_of_julia(const Strings& arguments) {
  const Strings with_value =
      split("-t --threads -p --procs -J --sysimage -L --load -C --cpu-target --gcthreads");
  const Strings without_value = split("-- -q --quiet -i --interactive --project -O -g");
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (!word.starts_with("-") && !word.starts_with("+")) return word;
    if (one_of(before(word, "="), {"--eval", "--print", "--module"})) break;
    const bool has_value_attached = word.starts_with("--")
                                        ? contains(word, "=")
                                        : word.size() > 2 && contains("tpJLCOg", word.substr(1, 1));
    if (has(with_value, word))
      ++at;
    else if (!has_value_attached && !has(without_value, word) && !word.starts_with("+"))
      break;
  }
  return "";
}

}  // namespace

bool is_interpreter(const std::string& program) {
  return is_python(program) || is_shell(program) || one_of(base_name(program), {"Rscript", "julia"});
}

void locate_other_script(const Strings& command, Binary& binary) {
  const std::string name = base_name(command.front());
  const Strings arguments(command.begin() + 1, command.end());
  const std::string script = is_shell(name)      ? script_of_shell(arguments)
                             : name == "Rscript" ? script_of_rscript(arguments)
                             : name == "julia"   ? script_of_julia(arguments)
                                                 : "";
  if (script.empty()) return;
  binary.part = Part::script;
  binary.name = binary.path = script;
  const bool is_on_path = is_shell(name) && Root().which(script, search_path());
  if (!Root().exists(script) && !is_on_path) binary.presence = Presence::missing;
}

}  // namespace cc
