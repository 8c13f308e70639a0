#include "launchers/line/enclosure.hpp"

#include "launchers/line/screening.hpp"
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

// A runscript may start the real program, whatever words it is given.
bool has_runscript(const Strings& words) {
  for (std::size_t at = 0; at < words.size(); ++at)
    if (const auto call =
            is_container_runtime(words[at]) ? read_container_call(words_from(words, at)) : std::nullopt)
      return call->starts_runscript;
  return !words.empty() && look_through_wrappers(words).command.front().ends_with(".sif");
}

void put_inside(const Strings& command, Program& program) {
  const Strings behind_wrappers = look_through_wrappers(command).command;
  program.enclosure.command = command;
  program.enclosure.program = behind_wrappers.front();
  program.arguments = words_from(behind_wrappers, 1);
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

std::string advice_on_container(const ContainerCall& call, const LaunchContext& context) {
  const std::string reason = text(" The container was not entered, since {}.", call.objection);
  if (!call.instead.empty()) return text("{} To have the program checked, {}.", reason, call.instead);
  if (call.command_at == 0) return reason + advice_to_name_program(words_from(call.words, 1), context);
  return text("{} Add --program {} to let the trial run all that stands before it.", reason,
              shell_quote(call.command().front()));
}

void enclose_by_consent(std::size_t command_at, std::size_t first_word, Program& program) {
  program.enclosure.by_consent = true;
  program.enclosure.opening = words_before(program.command, command_at);
  put_inside(words_from(program.command, command_at), program);
  note_runtime(program.command, command_at, first_word, program.enclosure);
}

// `invocation` leads to the runtime.
void enclose_in_container(const ContainerCall& call, const Invocation& invocation, std::size_t first_word,
                          Program& program) {
  program.enclosure.opening = words_before(call.words, call.command_at);
  put_inside(call.command(), program);
  const bool is_in_line = first_word > 0 && invocation.is_tail_of_words;
  note_runtime(call.words, 1, is_in_line ? first_word + program.command.size() - call.words.size() : 0,
               program.enclosure);
}

}  // namespace

std::optional<std::size_t> find_named_program(const Strings& words, const LaunchContext& context) {
  const auto is_named = [&](const std::string& word) { return has(context.named_programs, word); };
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

void read_program(Program& program, std::size_t first_word, const LaunchContext& context, Launch& launch) {
  const Invocation invocation = look_through_wrappers(program.command);
  program.path = invocation.command.front();
  program.arguments = words_from(invocation.command, 1);
  program.wrappers = invocation.wrappers;
  const std::optional<std::size_t> named_at = find_named_program(program.command, context);
  const std::optional<ContainerCall> call = read_container_call(invocation.command);
  if (named_at > 0) {
    enclose_by_consent(*named_at, first_word, program);
  } else {
    screen_wrappers_of_program(invocation, launch);
    if (call && call->objection.empty()) enclose_in_container(*call, invocation, first_word, program);
  }
  if (program.enclosure.exists())
    screen_wrappers_of_program(look_through_wrappers(program.enclosure.command), launch);
  if (call) program.enclosure.image = call->image;
  if (call && !program.enclosure.exists())
    program.arguments = call->command_at == 0 ? Strings{} : words_from(call->command(), 1);
  if (call && !program.enclosure.exists())
    program.advice = advice_on_container(*call, context);
  else if (has_runscript(program.command))
    program.advice = " To have the program checked, write apptainer exec IMAGE PROGRAM.";
  else if (!named_at)
    program.advice = advice_to_name_program(program.arguments, context);
}

Strings enclose_in_unknown_words(const Strings& words, std::size_t number, const LaunchContext& context,
                                 Program& program) {
  const std::size_t command_at = *find_named_program(words, context);
  program.path.clear();
  program.wrappers.clear();
  program.advice.clear();
  program.enclosure = {};
  program.enclosure.by_consent = true;
  program.command = words_from(words, command_at);
  put_inside(program.command, program);
  Strings for_trial = words;
  for (std::size_t at = command_at; at < words.size(); ++at)
    if (at == command_at || has(context.named_programs, words[at]))
      for_trial[at] = named_stand_in_word + std::to_string(number);
  return for_trial;
}

std::string advice_to_name_program(const Strings& words, const LaunchContext& context) {
  const std::string likeliest = has_runscript(words) ? "" : context.likeliest_program(words);
  if (likeliest.empty()) return "";
  return text(" If {} is your program, add --program {} to let the trial run all that stands before it.",
              likeliest, shell_quote(likeliest));
}

void try_verbatim(const LaunchContext& context, Launch& launch) {
  const std::size_t first = static_cast<std::size_t>(launch.launcher_at) + 1;
  Strings for_trial = words_before(launch.argv, first);
  std::size_t number = 0;
  for (auto part = launch.argv.begin() + static_cast<long>(first); part < launch.argv.end(); ++number) {
    const auto end = std::find(part, launch.argv.end(), ":");
    const Strings words(part, end);
    if (!find_named_program(words, context))
      throw Error("the trial would run all of '{}', since --program names none of these words",
                  shorten(shell_join(words), 100));
    if (number == launch.programs.size()) launch.programs.emplace_back();
    append(for_trial, enclose_in_unknown_words(words, number, context, launch.programs[number]));
    if (end == launch.argv.end()) break;
    for_trial.emplace_back(":");
    part = end + 1;
  }
  launch.programs.resize(std::min(launch.programs.size(), number + 1));
  // A cure replaces the options that it knows.
  Strings keys(for_trial.size());
  for (const OptionSpan& span : launch.spans) std::fill_n(keys.begin() + span.first, span.count, span.key);
  launch.harmless_parts.clear();
  for (std::size_t at = first; at < for_trial.size(); ++at)
    launch.harmless_parts.push_back({keys[at], {for_trial[at]}});
  launch.is_verbatim = launch.starts_by_consent = true;
  launch.trial_obstacle.clear();
  launch.trial_in_doubt = launch.withholds_code = launch.has_prolog = false;
  launch.sends_program = launch.in_container = false;
  launch.unseen.clear();
  launch.outputs.clear();
}

}  // namespace cc
