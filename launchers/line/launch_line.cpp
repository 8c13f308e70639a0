// Cutting a launch line into options and programs.
#include "launchers/line/launch_line.hpp"

#include "launchers/detect.hpp"
#include "launchers/line/enclosure.hpp"
#include "launchers/line/meanings.hpp"
#include "launchers/line/option_table.hpp"
#include "launchers/line/screening.hpp"
#include "launchers/line/unknown_options.hpp"

namespace cc {
namespace {

constexpr std::size_t most_programs = 1000;

PartEffect effect_of(const std::string& name, Meaning meaning) {
  using enum Meaning;
  if (has(std::array{hostfile, rankfile, hosts, added_hostfile, added_hosts, excluded_hosts, host_count,
                     first_host, job_part, ranks, no_local},
          meaning) ||
      one_of(name, {"jobid", "rmk", "machines", "machinelist"}))
    return PartEffect::hosts_or_ranks;
  return has(std::array{unread, resources, ranks_per_host, one_per_host, cores_per_rank, mapping, by_host},
             meaning)
             ? PartEffect::placement
             : PartEffect::other;
}

class LineParser {
 public:
  LineParser(const Launcher& launcher, const LaunchContext& context)
      : context_(context),
        grammar_(starter_kind(launcher.kind).grammar),
        options_(grammar_),
        interpreter_(line_, grammar_, setting_sources(launcher)) {}

  LaunchLine parse(const Strings& argv) {
    launch_.argv = argv;
    launch_.launcher_at = static_cast<int>(
        std::max(argv.size() - look_through_launcher(argv).command.size(), context_.launcher_at));
    launch_.by_full_path = launch_.launcher_word().starts_with("/");
    launch_.mapping = grammar_.default_mapping;
    note_assignments(argv, 1, launch_.launcher_at);
    read_programs(argv, launch_.launcher_at + 1);
    if (!interpreter_.app_file.empty()) read_app_file();
    if (interpreter_.has_rank_table && launch_.programs.size() == 1) read_rank_table();
    if (launch_.programs.empty() ||
        any_in(launch_.programs, [](const Program& one) { return one.command.empty(); }))
      launch_.doubt_trial("the launch line has no program");
    for (auto& program : launch_.programs)
      if (program.directory.empty() && grammar_.first_directory_is_global)
        program.directory = launch_.programs.front().directory;
    return std::move(line_);
  }

 private:
  void read_programs(const Strings& words, std::size_t at) {
    while (at < words.size()) {
      const auto end = std::find(words.begin() + static_cast<long>(at), words.end(), ":");
      Cursor cursor{words, at, static_cast<std::size_t>(end - words.begin())};
      begin_program();
      line_.hosts.resize(launch_.programs.size());
      if (launch_.programs.size() == 1) read_option_variables();
      while (cursor.at < cursor.end && !cursor.is_plain(cursor.at) && words[cursor.at] != "--")
        read_option(cursor);
      if (cursor.at < cursor.end && words[cursor.at] == "--") ++cursor.at;
      read_rest_of_part(cursor);
      if (end != words.end()) launch_.harmless_parts.push_back({"", {":"}});
      at = cursor.end + 1;
    }
  }

  void read_rest_of_part(const Cursor& cursor) {
    const std::size_t number = launch_.programs.size() - 1;
    Program& program = launch_.programs.back();
    if (cursor.at < cursor.end && cursor.program_is_certain) {
      read_command(cursor);
      launch_.harmless_parts.push_back({"", {stand_in_word, std::to_string(number)}});
    } else if (find_named_program(cursor.rest(), context_)) {
      launch_.harmless_parts.push_back(
          {"", enclose_in_unknown_words(cursor.rest(), number, context_, program)});
    }
  }

  void begin_program() {
    if (launch_.programs.size() == most_programs)
      throw Error("the launch line has more than {} programs", most_programs);
    launch_.programs.emplace_back();
  }

  void read_option_variables() {
    for (const auto& [variable, name] : grammar_.option_variables) {
      const std::string value = context_.variable(variable);
      OptionSpan unused;
      // Such a variable may also take a word, as in I_MPI_PERHOST=all.
      const bool is_usable =
          !value.empty() && (options_.find(name)->meaning != Meaning::ranks_per_host || to_integer(value));
      if (is_usable) interpreter_.apply(name, *options_.find(name), {value}, unused);
    }
  }

  void read_command(const Cursor& cursor) {
    Program& program = launch_.programs.back();
    program.command = cursor.rest();
    read_program(program, cursor.words == launch_.argv ? cursor.at : 0, context_, launch_);
    const Invocation invocation = look_through_wrappers(program.command);
    note_assignments(cursor.words, cursor.at + 1,
                     invocation.is_tail_of_words ? cursor.end - invocation.command.size() : cursor.end);
    if (invocation.is_tail_of_words) hide_assignments_of_enclosure(cursor, invocation.command.size());
    for (const auto& [name, value] : invocation.environment.set) {
      OptionSpan unused;
      interpreter_.set_program_variable(name, value, unused);
    }
  }

  // What env sets is hidden in a snapshot, and replaced by a fix, like any other variable.
  void note_assignments(const Strings& words, std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at) {
      if (!is_assignment(words[at])) continue;
      const std::string name = before(words[at], "=");
      const bool is_whole_command = contains(words[at], " ");
      add_span(words, {is_whole_command ? "" : name, static_cast<int>(at), 1,
                       is_whole_command || !interpreter_.is_allowed(name)});
    }
  }

  // As in "apptainer exec --env TOKEN=x", where no fix may take the assignment from its option.
  void hide_assignments_of_enclosure(const Cursor& cursor, std::size_t words_behind_wrappers) {
    const Program& program = launch_.programs.back();
    if (!program.enclosure.exists() && !is_container_runtime(program.path)) return;
    const std::size_t end = cursor.end - (program.enclosure.exists() ? program.arguments.size() : 0);
    for (std::size_t at = cursor.end - words_behind_wrappers; at < end; ++at) {
      const std::string& word = cursor.words[at];
      if (is_assignment(word.starts_with("-") ? after(word, "=") : word))
        add_span(cursor.words, {"", static_cast<int>(at), 1, true});
    }
  }

  // A span points into the launch line, so words that come from a file get no span.
  void add_span(const Strings& words, const OptionSpan& span) {
    if (words == launch_.argv) launch_.spans.push_back(span);
  }

  Strings lines_of(const std::string& file) const {
    Strings lines;
    for (const auto& line : split(context_.read_file(file), "\r\n"))
      if (const std::string content(trim(before(line, "#"))); !content.empty()) lines.push_back(content);
    return lines;
  }

  void read_app_file() {
    const Strings words = split(join(lines_of(interpreter_.app_file), " : "));
    const std::string file = std::exchange(interpreter_.app_file, "");
    launch_.programs.clear();
    read_programs(words, 0);
    if (!interpreter_.app_file.empty()) launch_.doubt_trial(file + " names a further file of programs");
    for (const LinePart& part : launch_.harmless_parts)
      if (contains_any(join(part.words, " "), {"\"", "'", "\\"}))
        launch_.doubt_trial("an option in " + file + " is quoted");
  }

  // Reads the table of srun --multi-prog. One stand-in serves all lines, and picks its own by task number.
  void read_rank_table() {
    const Program table = launch_.programs.front();
    launch_.programs.clear();
    for (const auto& line : table.path.empty() ? Strings{} : lines_of(table.path)) {
      const Strings words = split(line);
      if (words.size() < 2) throw Error("{}: '{}' names no program", table.path, shorten(line, 40));
      begin_program();
      launch_.programs.back() = {
          .path = "", .ranks = table.ranks, .directory = table.directory, .hosts = {}, .variables = {}};
      launch_.programs.back().tasks = words.front();
      read_command({words, 1, words.size()});
      if (!contains(launch_.programs.back().path, "%")) continue;
      launch_.doubt_trial("a program's name depends on its task");
      launch_.programs.back().path.clear();
    }
  }

  void read_option(Cursor& cursor) {
    const std::string& word = cursor.words[cursor.at];
    std::string name = option_name(word);
    Strings values = contains(word, "=") ? Strings{after(word, "=")} : Strings{};
    if (grammar_.like_getopt && !word.starts_with("--") && word.size() > 2) {
      name = word.substr(1, 1);
      values = {word.substr(2)};
      skip_short_flags(word, name, values);
    }
    name = options_.completion_of(name);
    const LaunchOption* option = options_.find(name);
    if (option == nullptr) return read_unknown_option(name, cursor);
    const std::size_t first = cursor.at++;
    take_values(*option, cursor, values, word);
    if (option->meaning == Meaning::hosts) refuse_blanks_in_list(cursor);
    OptionSpan span{"", static_cast<int>(first), static_cast<int>(cursor.at - first)};
    interpreter_.apply(name, *option, values, span);
    if (!span.key.empty()) add_span(cursor.words, span);
    const Strings words = screen_option({*option, cursor.slice(first, cursor.at), values}, context_, launch_);
    add_option({span.key, words, span.first, span.count, effect_of(name, option->meaning)}, cursor);
  }

  void add_option(LinePart part, const Cursor& cursor) {
    if (cursor.words != launch_.argv) part.first = part.count = 0;
    launch_.harmless_parts.push_back(std::move(part));
  }

  // In "-hosts a:1, b:1" the launcher would take b:1 for the program.
  void refuse_blanks_in_list(const Cursor& cursor) const {
    Strings joined = cursor.slice(0, cursor.at);
    std::size_t at = cursor.at;
    const auto continues_list = [&](const std::string& word) {
      return (joined.back().ends_with(",") || word.starts_with(",")) && !contains(word, "/") &&
             !context_.is_program(word);
    };
    while (cursor.is_plain(at) && at + 1 < cursor.end && continues_list(cursor.words[at]))
      joined.back() += cursor.words[at++];
    if (at == cursor.at) return;
    append(joined, cursor.slice(at, cursor.words.size()));
    throw Error("a blank ends the host list, so {} would be taken for the program; write: {}",
                shorten(cursor.words[cursor.at], 40), shell_join(joined));
  }

  // In -lun4, the flags l and u come before the option that takes the value.
  void skip_short_flags(const std::string& word, std::string& name, Strings& values) {
    for (const LaunchOption* flag = options_.find(name);
         flag != nullptr && flag->values == 0 && !values.empty() && !is_digit(values[0][0]);
         flag = options_.find(name)) {
      if (flag->meaning == Meaning::no_trial)
        launch_.doubt_trial(text("a trial cannot be made with -{}", name));
      if (flag->meaning != Meaning::cosmetic && flag->meaning != Meaning::none)
        launch_.unread_options.push_back(word);
      name = values[0].substr(0, 1);
      values = values[0].size() > 1 ? Strings{values[0].substr(1)} : Strings{};
    }
  }

  static void take_values(const LaunchOption& option, Cursor& cursor, Strings& values,
                          const std::string& word) {
    const bool is_variable =
        option.meaning == Meaning::global_variable || option.meaning == Meaning::program_variable;
    while (std::ssize(values) < option.values) {
      if (is_variable && values.size() == 1 && contains(values[0], "="))
        values = {before(values[0], "="), after(values[0], "=")};
      else if (cursor.at < cursor.end)
        values.push_back(cursor.words[cursor.at++]);
      else
        throw Error("{} in the launch line needs a value", word);
    }
  }

  void read_unknown_option(const std::string& name, Cursor& cursor) {
    const std::size_t first = cursor.at++;
    const std::string written = before(cursor.words[first], "=");
    launch_.unknown_options.push_back(written);
    if (const std::string owners = options_.owners_of(option_name(written)); !owners.empty())
      launch_.foreign_options[written] = owners;
    skip_unknown_option(name, options_, context_, cursor, launch_);
    if (contains(join(cursor.slice(first, cursor.at), " "), "="))
      add_span(cursor.words, {"", static_cast<int>(first), static_cast<int>(cursor.at - first), true});
    add_option({"", cursor.slice(first, cursor.at), static_cast<int>(first),
                static_cast<int>(cursor.at - first), PartEffect::placement},
               cursor);
  }

  const LaunchContext& context_;
  const Grammar& grammar_;
  OptionTable options_;
  LaunchLine line_;
  Launch& launch_ = line_.launch;
  Interpreter interpreter_;
};

}  // namespace

Invocation look_through_launcher(const Strings& argv) {
  Invocation invocation = look_through_wrappers(argv);
  if (!invocation.is_tail_of_words) return {.wrappers = {}, .environment = {}, .command = argv, .shell = {}};
  return invocation;
}

LaunchLine parse_launch_line(const Strings& argv, const Launcher& launcher, const LaunchContext& context) {
  return LineParser(launcher, context).parse(argv);
}

}  // namespace cc
