#include "launchers/line/enclosure.hpp"

#include "lib/program/program.hpp"

namespace cc {
namespace {

Strings words_from(const Strings& words, std::size_t first) {
  return {words.begin() + static_cast<long>(first), words.end()};
}

Strings words_before(const Strings& words, std::size_t end) {
  return {words.begin(), words.begin() + static_cast<long>(end)};
}

// As -c and -lc do.
bool takes_a_command(const std::string& option) {
  return option.starts_with("-") && !option.starts_with("--") && contains(option, "c");
}

// In "bash -c 'exec "$@"' bash ./app", the second bash is only the name that the command gets as $0.
bool is_only_a_name(const Strings& words, std::size_t at) {
  return at > 2 && takes_a_command(words[at - 2]) && any_in(words_before(words, at - 2), is_shell) &&
         contains_any(words[at - 1], {"$@", "$*", "$1", "${"}) && !contains_any(words[at - 1], {"$0", "${0"});
}

// In "python3 -u -m mpi4py train.py", the stand-in must take the place of python3 too. Where that is a wrong
// guess, the stand-in finds out which of the two places it was started from.
std::size_t start_of_command(const Strings& words, std::size_t program_at) {
  // Before a script with such a name, any word up to the interpreter may be an option's value.
  const auto is_script = [](const std::string& word) {
    return word.ends_with(".py") || word.ends_with(".R") || word.ends_with(".jl");
  };
  for (std::size_t at = program_at; at-- > 0;) {
    if (is_interpreter(words[at])) {
      const Strings options = words_from(words_before(words, program_at), at);
      const bool runs_command = is_shell(words[at]) ? any_in(options, takes_a_command) : has(options, "-c");
      return runs_command || is_only_a_name(words, at) ? program_at : at;
    }
    const bool may_be_value =
        is_script(words[program_at]) && !is_script(words[at]) && at > 0 && words[at - 1].starts_with("-");
    if (!words[at].starts_with("-") && !words[at].starts_with("mpi4py") && !may_be_value) break;
  }
  return program_at;
}

// The program's arguments are then those of the command inside.
Enclosure enclose(const Strings& opening, const Strings& command, Program& program) {
  const Strings behind_wrappers = look_through_wrappers(command).command;
  program.arguments = words_from(behind_wrappers, 1);
  Enclosure enclosure;
  enclosure.program = behind_wrappers.front();
  enclosure.opening = opening;
  enclosure.command = command;
  return enclosure;
}

// Notes the first runtime among the words before the program, for the findings that name its options.
void note_runtime(const Strings& words, std::size_t end, std::size_t first_word, Enclosure& enclosure) {
  for (std::size_t at = 0; at < end && enclosure.runtime.empty(); ++at) {
    const auto call =
        is_container_runtime(words[at]) ? read_container_call(words_from(words, at)) : std::nullopt;
    if (!call) continue;
    enclosure.runtime = base_name(words[at]);
    enclosure.image = call->image;
    enclosure.runtime_at = first_word == 0 ? 0 : static_cast<int>(first_word + at);
  }
}

}  // namespace

bool has_runscript(const Strings& words) {
  for (std::size_t at = 0; at < words.size(); ++at)
    if (const auto call =
            is_container_runtime(words[at]) ? read_container_call(words_from(words, at)) : std::nullopt)
      return call->starts_runscript;
  return !words.empty() && look_through_wrappers(words).command.front().ends_with(".sif");
}

std::optional<std::size_t> find_named_program(const Strings& words, const Strings& named_programs) {
  const auto is_named = [&](const std::string& word) { return has(named_programs, word); };
  const auto named = std::find_if(words.begin(), words.end(), is_named);
  if (named == words.end()) return std::nullopt;
  if (named != words.begin() && std::find(named + 1, words.end(), *named) != words.end())
    throw Error("--program {}: the line has that word twice, so it is not certain which is the program",
                shorten(*named, 100));
  if (has_runscript({words.begin(), named}))
    throw Error(
        "--program {}: the image's runscript may start the real program; write apptainer exec IMAGE PROGRAM",
        shorten(*named, 100));
  return start_of_command(words, static_cast<std::size_t>(named - words.begin()));
}

Enclosure read_program(std::size_t first_word, const LaunchContext& context, Program& program) {
  const Strings& words = program.command;
  const Invocation invocation = look_through_wrappers(words);
  const std::optional<std::size_t> named_at = find_named_program(words, context.named_programs);
  const std::optional<ContainerCall> call = read_container_call(invocation.command);
  program.path = invocation.command.front();
  program.arguments = call ? Strings{} : words_from(invocation.command, 1);
  program.wrappers = invocation.wrappers;
  Enclosure enclosure;
  if (named_at > 0) {
    enclosure = enclose(words_before(words, *named_at), words_from(words, *named_at), program);
    enclosure.by_consent = true;
    note_runtime(words, *named_at, first_word, enclosure);
  } else if (call && call->command_at != 0) {
    enclosure = enclose(words_before(call->words, call->command_at), call->command(), program);
    const bool is_in_line = first_word > 0 && invocation.is_tail_of_words;
    note_runtime(call->words, 1, is_in_line ? first_word + words.size() - call->words.size() : 0, enclosure);
  }
  if (call) program.enclosure.image = enclosure.image = call->image;
  return enclosure;
}

Enclosure read_named_program(const Strings& words, const LaunchContext& context, Program& program) {
  program.path.clear();
  program.wrappers.clear();
  program.enclosure = {};
  program.command = words_from(words, *find_named_program(words, context.named_programs));
  Enclosure enclosure = enclose({}, program.command, program);
  enclosure.by_consent = true;
  return enclosure;
}

void read_named_programs(const LaunchContext& context, LaunchLine& line) {
  const std::vector<Strings> parts = words_by_program(line.launch);
  line.launch.programs.resize(parts.size());
  line.enclosures.resize(parts.size());
  for (std::size_t number = 0; number < parts.size(); ++number) {
    if (!find_named_program(parts[number], context.named_programs))
      throw Error("the trial would run all of '{}', since --program names none of these words",
                  shorten(shell_join(parts[number]), 100));
    line.enclosures[number] = read_named_program(parts[number], context, line.launch.programs[number]);
  }
}

std::vector<Strings> words_by_program(const Launch& launch) {
  std::vector<Strings> parts;
  bool begins_part = true;
  for (const auto& word : words_from(launch.argv, static_cast<std::size_t>(launch.launcher_at) + 1)) {
    if (begins_part) parts.emplace_back();
    begins_part = word == ":";
    if (!begins_part) parts.back().push_back(word);
  }
  return parts;
}

}  // namespace cc
