#include "job/other_files.hpp"

#include <fnmatch.h>

#include "clustercheck/scheduler.hpp"
#include "clustercheck/script.hpp"
#include "lib/base/elf.hpp"

namespace cc {
namespace {

constexpr const char* advice_for_other_text =
    "name a file with one host on each line; for a job that is running, type: clustercheck --hung";

bool is_named_like(const std::string& path, const char* patterns) {
  return any_in(split(patterns), [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), lower(base_name(path)).c_str(), 0) == 0;
  });
}

// Unlike node12, head.example.org and gpu-a.
bool is_plain_word(std::string word) {
  word.erase(word.find_last_not_of(".,:") + 1);
  return !word.empty() && word != "localhost" &&
         all_in(word, [](char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; });
}

// The words that the hostfile's reader would take for names.
Strings names_in(const std::string& line) {
  const Strings words = split(before(before(before(line, "#"), "//"), "="));
  Strings names = words;
  // The last word before an equals sign is a key, and Grid Engine's lines go on after the count.
  if (contains(before(line, "#"), "=") && names.size() > 1) names.pop_back();
  if (words.size() > 2 && contains(words[2], "@")) names.resize(1);
  return names;
}

bool is_command(const Strings& names) {
  static const Strings commands = split(
      "aprun bash cd conda echo exec export import make mkdir module mpiexec mpirun python python3 set sh "
      "source spack ulimit umask unset");
  return names.size() > 1 &&
         (has(commands, names.front()) || scheduler_with_command(names.front()) != nullptr);
}

// As in "0.25" or "1200", which ssh would take for an address.
bool is_figure(const std::string& word) {
  return word.find_first_not_of("0123456789.") == std::string::npos && split(word, ".").size() != 4;
}

bool is_sentence(const Strings& names) {
  static const Strings common = split(
      "all and are at by complete completed done ended error failed finished for from hello in is job not of "
      "on running started starting step the time to warning was with");
  constexpr std::ptrdiff_t most_plain_names = 4;
  const auto is_common = [](const std::string& word) {
    return has(common, before(before(lower(word), ":"), "."));
  };
  return names.size() > 1 &&
         (any_in(names, is_common) || std::ranges::count_if(names, is_plain_word) > most_plain_names);
}

const Scheduler* scheduler_with_directive_in(const std::string& script) {
  for (const Scheduler& scheduler : all_schedulers())
    if (!scheduler.directive.empty() && contains("\n" + script, "\n" + scheduler.directive))
      return &scheduler;
  return nullptr;
}

std::string advice_for_script(const std::string& path, const std::string& script) {
  const Scheduler* scheduler = scheduler_with_directive_in(script);
  if (scheduler != nullptr && scheduler->submissions == nullptr)
    return "put the check in front of its launch line: clustercheck --exec -- mpirun -np 4 ./app";
  return (scheduler == nullptr ? "to check its launches, type: clustercheck --rehearse -- "
                               : "to check it before you submit it, type: clustercheck -- ") +
         shell_join(command_for_script(path, script));
}

}  // namespace

Strings command_for_script(const std::string& path, const std::string& script) {
  const Scheduler* scheduler = scheduler_with_directive_in(script);
  if (scheduler != nullptr && scheduler->submissions != nullptr)
    return {scheduler->submissions->command, path};
  if (Root().is_executable(path)) return {contains(path, "/") ? path : "./" + path};
  Strings words = interpreter_line(script);
  if (words.empty()) words = {path.ends_with(".py") ? "python3" : "bash"};
  words.push_back(path);
  return words;
}

void refuse_other_file(std::string_view content, const std::string& path) {
  constexpr std::size_t bytes_looked_at = 64U << 10U;
  std::string beginning(content.substr(content.starts_with("\xef\xbb\xbf") ? 3 : 0, bytes_looked_at));
  if (content.size() > bytes_looked_at) beginning.resize(beginning.rfind('\n') + 1);
  if (beginning.starts_with("#!/") || beginning.starts_with("#! /") ||
      scheduler_with_directive_in(beginning) != nullptr)
    throw Error("{} is a script, not a list of hosts; {}", path, advice_for_script(path, beginning));
  // The output of "mpirun hostname" is a list of hosts all the same.
  const bool is_log = is_named_like(path, "*.out *.err *.log *.[oe][0-9]*");
  const bool is_script = is_named_like(path, "*.sh *.sbatch *.py");
  bool is_in_comment = false;
  std::size_t number = 0;
  for (std::size_t start = 0, end = 0; start < beginning.size(); start = end + 1) {
    end = std::min(beginning.find('\n', start), beginning.size());
    const std::string line = beginning.substr(start, end - start);
    ++number;
    const Strings names = is_in_comment ? Strings{} : names_in(before(line, "/*"));
    if (contains(line, "/*") || is_in_comment) is_in_comment = !contains(line, "*/");
    if (names.empty() || (names.size() == 1 && contains(lower(line), "slots"))) continue;
    const std::string shown = shorten(trim(line), 40);
    if (is_command(names))
      throw Error("{}:{}: '{}' is a command, not a host; {}", path, number, shown,
                  advice_for_script(path, beginning));
    const bool is_odd_in_log = (is_log || is_script) && is_plain_word(names.front()) &&
                               (names.size() > 1 || lower(names.front()) != names.front() || is_script);
    if (is_sentence(names) || is_figure(names.front()) || is_odd_in_log)
      throw Error("{}:{}: '{}' does not read like a host; {}", path, number, shown,
                  is_script ? advice_for_script(path, beginning) : advice_for_other_text);
  }
}

}  // namespace cc
