#include "lib/program/arguments.hpp"

#include "lib/process/invocation.hpp"
#include "lib/program/inspect.hpp"

namespace cc {
namespace {

constexpr std::size_t longest_path = 4095;

bool is_numeral(const std::string& word) {
  char* end = nullptr;
  std::strtod(word.c_str(), &end);
  return *end == '\0';
}

// mpi.program-missing is about an interpreter's script, so this returns only what follows the script.
Strings behind_script(const std::string& program, const Strings& words) {
  const bool is_julia = base_name(program) == "julia";
  if (!is_python(program) && !is_shell(program) && !is_julia && base_name(program) != "Rscript") return words;
  const Strings with_value = split(is_julia            ? "-t -p -J -L -C --threads --procs --sysimage --load"
                                   : is_shell(program) ? "-o -O +o +O --rcfile"
                                                       : "-W -X --check-hash-based-pycs");
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_value = word != words.begin() && has(with_value, *(word - 1));
    const bool runs_script = one_of(*word, {"mpi4py", "mpi4py.run", "mpi4py.futures"});
    if (!starts_with_any(*word, {"-", "+"}) && !is_value && !runs_script) return {word + 1, words.end()};
  }
  return {};
}

// As in "out" and "results", but not "outline".
bool speaks_of_output(const std::string& name) {
  static const Strings signs = split(
      "out output outputs outfile log logs logfile err stdout stderr screen result results report dump save "
      "write export dest trace");
  return any_in(split(lower(name), "-_.0123456789"),
                [](const std::string& part) { return has(signs, part); });
}

// An earlier run may have left such a file on the head.
bool may_be_output(const Argument& argument) {
  return one_of(argument.key, {"-o", "--o", "-O", "-e", "-l", "-sc", "of"}) ||
         speaks_of_output(argument.key) || speaks_of_output(base_name(argument.word));
}

bool is_called_input(const Argument& argument) {
  return one_of(argument.key, {"-in", "-i", "-input", "--input"}) && is_like_file_name(argument.word);
}

bool can_be_input(const std::string& word) {
  const bool is_the_kernels =
      starts_with_any(word, {"/proc/", "/sys/", "/dev/"}) && !word.starts_with("/dev/shm/");
  return !word.empty() && word.size() <= longest_path && !is_numeral(word) && !is_the_kernels;
}

}  // namespace

bool is_like_file_name(const std::string& word) {
  const auto has_letter = [](const std::string& part) {
    return any_in(part, [](unsigned char c) { return std::isalpha(c) != 0; });
  };
  if (!has_letter(word) || word.find_first_of("%*?$={}[]:,@ ") != std::string::npos) return false;
  const bool is_quantity = is_digit(word.front()) && !has_letter(word.substr(0, word.rfind('.') + 2));
  return contains(word, "/") || (contains(word, ".") && !is_quantity);
}

std::vector<Argument> arguments_among(const Strings& words) {
  std::vector<Argument> arguments;
  std::string option;
  for (const auto& word : words) {
    const bool is_option = word.starts_with("-");
    const bool has_key = is_option ? contains(word, "=") : is_assignment(word);
    if (has_key)
      arguments.push_back({before(word, "="), after(word, "=")});
    else if (!is_option)
      arguments.push_back({option, word});
    option = is_option && !has_key ? word : "";
  }
  return arguments;
}

Strings folders_of_outputs(const std::string& program, const Strings& arguments) {
  Strings folders;
  for (const Argument& argument : arguments_among(behind_script(program, arguments)))
    if (can_be_input(argument.word) && may_be_output(argument) && contains(argument.word, "/") &&
        is_like_file_name(argument.word))
      folders.push_back(argument.word.substr(0, argument.word.rfind('/') + 1));
  return folders;
}

std::vector<Argument> possible_inputs(const std::string& program, const Strings& arguments) {
  std::vector<Argument> inputs;
  for (const Argument& argument : arguments_among(behind_script(program, arguments))) {
    if (!can_be_input(argument.word) || argument.word == program) continue;
    if (is_called_input(argument))
      inputs.push_back(argument);
    else if (!may_be_output(argument))
      inputs.push_back({"", argument.word});
  }
  return inputs;
}

}  // namespace cc
