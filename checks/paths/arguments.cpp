// Which of a program's arguments may name an input. Only the words are looked at, never the disk.
#include "lib/process/invocation.hpp"
#include "lib/program/inspect.hpp"
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

constexpr std::size_t most_candidates = 2000;
constexpr std::size_t longest_path = 4095;

// An argument that is no option, with the option or key before it, as in "-in FILE" and "--input=FILE".
struct Argument {
  std::string key, word;
};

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

// As in in.melt and data/mesh, but not 0.5s, eth0, a URL or a pattern.
bool is_like_file_name(const std::string& word) {
  const auto has_letter = [](const std::string& part) {
    return any_in(part, [](unsigned char c) { return std::isalpha(c) != 0; });
  };
  if (!has_letter(word) || word.find_first_of("%*?$={}[]:,@ ") != std::string::npos) return false;
  const bool is_quantity = is_digit(word.front()) && !has_letter(word.substr(0, word.rfind('.') + 2));
  return contains(word, "/") || (contains(word, ".") && !is_quantity);
}

bool is_called_input(const std::string& program, const Argument& argument) {
  if (!one_of(argument.key, {"-in", "-i", "-input", "--input"})) return false;
  // After these options, LAMMPS takes any word but "none" for a file.
  return base_name(program).starts_with("lmp") ? argument.word != "none" : is_like_file_name(argument.word);
}

bool can_be_input(const std::string& word) {
  const bool is_the_kernels =
      starts_with_any(word, {"/proc/", "/sys/", "/dev/"}) && !word.starts_with("/dev/shm/");
  return !word.empty() && word.size() <= longest_path && !is_numeral(word) && !is_the_kernels;
}

// Open MPI's --preload-files copies these to the hosts itself.
Strings preloaded_names(const Launch& launch) {
  Strings names;
  for (const Argument& argument : arguments_among(launch.argv))
    if (argument.key.ends_with("-preload-files"))
      for (const auto& path : split(argument.word, ",")) names.push_back(base_name(path));
  return names;
}

// A container has files of its own, and a script may make a file or change the directory first.
bool may_see_other_files(const Launch& launch, const Program& program) {
  const bool is_script = is_shell(program.path) || program.path.ends_with(".sh");
  return program.enclosure.exists() || launch.in_container || launch.has_prolog || is_script ||
         is_container_runtime(program.path) || base_name(program.path) == "bwrap";
}

// env -C may change the directory once more.
std::string starting_directory(const Launch& launch, const Program& program) {
  const std::string change = look_through_wrappers(program.command).environment.directory;
  if (change.empty()) return launch.directory_of(program);
  return change.starts_with("/") ? change : launch.directory_of(program) + "/" + change;
}

std::vector<Candidate> candidates_of(const Cluster& cluster, int number, const Strings& preloaded) {
  const Launch& launch = cluster.job.launch;
  const Program& program = launch.programs[number];
  const std::string& name = program.enclosure.exists() ? program.enclosure.program : program.path;
  const std::string directory = starting_directory(launch, program);
  std::vector<Candidate> candidates;
  for (const Argument& argument : arguments_among(behind_script(name, program.arguments))) {
    if (!can_be_input(argument.word) || argument.word == name || has(preloaded, base_name(argument.word)))
      continue;
    const bool is_input = is_called_input(name, argument);
    if (!is_input && may_be_output(argument)) continue;
    const bool must_exist = is_input && !may_see_other_files(launch, program);
    candidates.push_back({question_about(cluster, Use::input, directory, argument.word),
                          {number},
                          must_exist ? argument.key : ""});
  }
  return candidates;
}

}  // namespace

Candidates candidates_in_line(const Cluster& cluster) {
  const Strings preloaded = preloaded_names(cluster.job.launch);
  std::vector<Candidate> all;
  std::map<std::string, std::size_t> position_of_path;
  for (int number = 0; number < std::ssize(cluster.job.launch.programs); ++number)
    for (const Candidate& candidate : candidates_of(cluster, number, preloaded)) {
      const auto [entry, is_new] = position_of_path.emplace(candidate.question.path(), all.size());
      if (is_new) all.push_back(candidate);
      Candidate& known = all[entry->second];
      add_once(known.programs, number);
      if (known.option.empty()) known.option = candidate.option;
    }
  // What the line calls an input is never left out for the other words.
  std::ranges::stable_partition(all, [](const Candidate& candidate) { return !candidate.option.empty(); });
  const std::size_t kept = std::min(all.size(), most_candidates);
  const int left_out = static_cast<int>(all.size() - kept);
  all.resize(kept);
  return {all, left_out};
}

}  // namespace cc::checks::paths
