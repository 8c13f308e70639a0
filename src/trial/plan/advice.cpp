#include "trial/plan/advice.hpp"

#include <unistd.h>

#include "launchers/line/enclosure.hpp"
#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/program.hpp"

namespace cc {
namespace {

// The later, the likelier.
enum class Likeness { none, name_on_path, absent_path, executable_path, mpi_program };

bool is_surely_no_program(const std::string& word) {
  return word.starts_with("-") || contains_any(word, {"=", ":", " "}) || word.ends_with(".sif") ||
         to_integer(word) || is_shell(word) || is_container_runtime(word);
}

Likeness likeness_of(const std::string& word) {
  if (const auto path = Root().which(word, search_path() + ":.")) {
    const MappedFile file = Root().map(*path, whole_file);
    if (!launcher_name_of(word).empty()) return Likeness::none;
    if (is_interpreter(word) || any_in(read_elf(file.bytes()).needed, is_mpi_library))
      return Likeness::mpi_program;
    return contains(word, "/") ? Likeness::executable_path : Likeness::name_on_path;
  }
  // It may exist only inside an image, or on the nodes. A name with an extension is more likely data.
  const bool is_plain_path = contains(word, "/") && !contains(base_name(word), ".") && !word.ends_with("/");
  return is_plain_path && !Root().exists(word) ? Likeness::absent_path : Likeness::none;
}

// Of two scripts in a row, the first is more likely a wrapper. Of two other words, the second is an argument.
std::string likeliest_of(const Strings& words) {
  std::string likeliest;
  Likeness best = Likeness::none;
  for (const auto& word : words) {
    const Likeness likeness = likeness_of(word);
    if (likeness < best || (likeness == best && likeness != Likeness::executable_path)) continue;
    likeliest = word;
    best = likeness;
  }
  return likeliest;
}

}  // namespace

// A child looks at the files, since a word may lie on a mount that hangs.
std::string Adviser::likeliest_program(const Strings& words) {
  constexpr std::size_t most_words = 100;
  Strings candidates = without(words, is_surely_no_program);
  candidates.resize(std::min(candidates.size(), most_words));
  if (candidates.empty() || has_hung_) return "";
  const auto answer = [&] { return write_all(STDOUT_FILENO, likeliest_of(candidates)) ? 0 : 1; };
  const Output output = run({.argv = {}, .body = answer}, 2s);
  has_hung_ = !output.status;
  return output.ok() ? output.out : "";
}

std::string Adviser::to_name_program(const Strings& words) {
  const std::string likeliest = has_runscript(words) ? "" : likeliest_program(words);
  if (likeliest.empty()) return "";
  return text(" If {} is your program, add --program {} to let the trial run all that stands before it.",
              likeliest, shell_quote(likeliest));
}

std::string Adviser::on_container(const ContainerCall& call) {
  const std::string reason = text(" The container was not entered, since {}.", call.objection);
  if (!call.instead.empty()) return text("{} To have the program checked, {}.", reason, call.instead);
  if (call.command_at == 0) return reason + to_name_program({call.words.begin() + 1, call.words.end()});
  return text("{} Add --program {} to let the trial run all that stands before it.", reason,
              shell_quote(call.command().front()));
}

std::string Adviser::on_program(const Program& program, const Strings& named_programs) {
  if (has_runscript(program.command))
    return " To have the program checked, write apptainer exec IMAGE PROGRAM.";
  return find_named_program(program.command, named_programs) ? "" : to_name_program(program.arguments);
}

}  // namespace cc
