// Cutting a launch line into options and programs.
#include "launchers/line/launch_line.hpp"

#include "launchers/detect.hpp"
#include "launchers/line/enclosure.hpp"
#include "launchers/line/meanings.hpp"
#include "launchers/line/option_table.hpp"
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
    line_.standing = context_.standing;
    launch_.argv = argv;
    launch_.launcher_at = static_cast<int>(
        std::max(argv.size() - look_through_launcher(argv).command.size(), context_.launcher_at));
    launch_.launcher_is_unknown = context_.standing != LauncherStanding::known;
    launch_.by_full_path = launch_.launcher_word().starts_with("/");
    launch_.mapping = grammar_.default_mapping;
    note_assignments(argv, 1, launch_.launcher_at);
    if (context_.standing == LauncherStanding::site_script)
      read_site_script();
    else
      read_launchers_words();
    note_unknown_wrapper();
    return std::move(line_);
  }

 private:
  void read_launchers_words() {
    read_all_programs();
    if (launch_.programs.empty() ||
        any_in(launch_.programs, [](const Program& one) { return one.command.empty(); }))
      line_.ambiguities.emplace_back("the launch line has no program");
    for (LinePart& part : line_.parts) note_side_effects(part);
    if (launch_.programs.size() == 1 && line_.app_file.empty()) note_misplaced_options();
    for (std::size_t number = 0; number < launch_.programs.size(); ++number) {
      const Enclosure& enclosure = line_.enclosures[number];
      if (!enclosure.by_consent) note_shaping_wrappers(launch_.programs[number].command);
      note_shaping_wrappers(enclosure.command);
    }
  }

  // The script may have options of its own, so those of the launcher are read only as far as that makes
  // sense.
  void read_site_script() {
    try {
      read_all_programs();
    } catch (const Error&) {
      const LaunchLine partly_read = std::exchange(line_, {});
      line_.standing = partly_read.standing;
      launch_.argv = partly_read.launch.argv;
      launch_.launcher_at = partly_read.launch.launcher_at;
      launch_.launcher_is_unknown = true;
    }
    read_named_programs(context_, line_);
    launch_.left_to_trial = {launch_.launcher_word()};
  }

  void read_all_programs() {
    read_programs(launch_.argv, launch_.launcher_at + 1);
    if (!interpreter_.app_file.empty()) read_app_file();
    if (interpreter_.has_rank_table && launch_.programs.size() == 1) read_rank_table();
    for (auto& program : launch_.programs)
      if (program.directory.empty() && grammar_.first_directory_is_global)
        program.directory = launch_.programs.front().directory;
  }

  // Such a wrapper may change all that the launcher gets, so the rules are unsure of the line.
  void note_unknown_wrapper() {
    const std::size_t first = launch_.argv.size() - look_through_launcher(launch_.argv).command.size();
    if (std::cmp_less(first, launch_.launcher_at)) launch_.unread_options.push_back(launch_.argv[first]);
  }

  // Programs have options such as -f, -n and --host of their own, so only these names count.
  void note_misplaced_options() {
    const Program& program = launch_.programs.front();
    const Strings& argv = launch_.argv;
    const std::size_t first = argv.size() - std::min(argv.size(), program.arguments.size());
    for (std::size_t at = first; at < argv.size() && !launch_.launcher_is_unknown; ++at) {
      const std::string name = argv[at].starts_with("-") ? option_name(argv[at]) : "";
      const int count = contains(argv[at], "=") ? 1 : 2;
      if (options_.find(name) == nullptr || at + count > argv.size()) continue;
      const bool names_hosts = one_of(name, {"hostfile", "machinefile", "hosts"}) ||
                               (one_of(name, {"host", "H"}) && contains(argv[at + count - 1], ","));
      const bool is_lacking =
          names_hosts ? line_.hosts.front().sources.empty() : name == "np" && !program.ranks;
      if (!is_lacking) continue;
      launch_.misplaced_options.push_back({static_cast<int>(at), count});
      at += count - 1;
    }
  }

  void note_shaping_wrappers(const Strings& command) {
    for (const WrapperStep& step : look_through_wrappers(command).steps)
      if (step.use == WrapperUse::shaping) add_once(launch_.left_to_trial, step.words.front());
  }

  void note_side_effects(LinePart& part) {
    if (part.kind == LinePart::Kind::unknown_option) return note_unknown_option(part);
    if (part.option == nullptr) return;
    launch_.has_prolog |= part.option->meaning == Meaning::prolog;
    launch_.in_container |= part.option->meaning == Meaning::container;
    launch_.sends_program |= part.option->meaning == Meaning::sends_program;
    const std::optional<OutputFile> file = output_of(part);
    if (!file) return;
    const std::vector<Program>& programs = part.is_outside_app_file ? outer_programs_ : launch_.programs;
    const bool has_own_directory =
        part.program < programs.size() && !programs[part.program].directory.empty();
    const bool is_unplaced =
        contains(dir_name(file->path), "%") || (has_own_directory && !file->path.starts_with("/"));
    part.output = is_unplaced ? LinePart::Output::unknown_place : LinePart::Output::known_place;
    if (!is_unplaced) launch_.outputs.push_back(*file);
  }

  void note_unknown_option(const LinePart& part) {
    const std::string written = part.written_name();
    launch_.unknown_options.push_back(written);
    const std::string owners = options_.owners_of(option_name(written));
    if (!owners.empty() && !launch_.launcher_is_unknown) launch_.foreign_options[written] = owners;
  }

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
      if (cursor.at < cursor.end) read_rest_of_part(cursor);
      if (end != words.end()) add_part({.kind = LinePart::Kind::colon, .words = {":"}});
      at = cursor.end + 1;
    }
  }

  void read_rest_of_part(const Cursor& cursor) {
    const auto kind = cursor.program_is_certain ? LinePart::Kind::command : LinePart::Kind::unknown_words;
    add_part({.kind = kind, .words = cursor.rest()});
    if (cursor.program_is_certain)
      read_command(cursor);
    else if (find_named_program(cursor.rest(), context_.named_programs))
      line_.enclosures.back() = read_named_program(cursor.rest(), context_, launch_.programs.back());
  }

  void add_part(LinePart part) {
    part.program = launch_.programs.size() - 1;
    line_.parts.push_back(std::move(part));
  }

  void forget_programs() {
    launch_.programs.clear();
    line_.enclosures.clear();
  }

  void begin_program() {
    if (launch_.programs.size() == most_programs)
      throw Error("the launch line has more than {} programs", most_programs);
    launch_.programs.emplace_back();
    line_.enclosures.emplace_back();
  }

  void read_option_variables() {
    for (const auto& [variable, name] : grammar_.option_variables) {
      const std::string value = context_.variable(variable);
      OptionSpan unused;
      // Such a variable may also take a word, as in I_MPI_PERHOST=all.
      const bool is_usable =
          !value.empty() && (options_.find(name)->meaning != Meaning::ranks_per_host || to_integer(value));
      if (!is_usable) continue;
      interpreter_.apply(name, *options_.find(name), {value}, unused);
      add_part({.kind = LinePart::Kind::implied_option, .name = name, .option = options_.find(name)});
    }
  }

  void read_command(const Cursor& cursor) {
    Program& program = launch_.programs.back();
    program.command = cursor.rest();
    line_.enclosures.back() = read_program(cursor.words == launch_.argv ? cursor.at : 0, context_, program);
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
    const auto call = read_container_call(look_through_wrappers(program.command).command);
    const Enclosure& enclosure = line_.enclosures.back();
    // Behind an unusual form of the runtime's words, it is less certain where the program's own begin.
    const bool is_enclosed =
        enclosure.exists() && (enclosure.by_consent || (call && call->objection.empty()));
    if (!is_enclosed && !is_container_runtime(program.path)) return;
    const std::size_t end = cursor.end - (is_enclosed ? program.arguments.size() : 0);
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
    line_.app_file = std::exchange(interpreter_.app_file, "");
    const Strings words = split(join(lines_of(line_.app_file), " : "));
    for (LinePart& part : line_.parts) part.is_outside_app_file = true;
    outer_programs_ = launch_.programs;
    forget_programs();
    read_programs(words, 0);
    if (!interpreter_.app_file.empty())
      line_.ambiguities.push_back(line_.app_file + " names a further file of programs");
  }

  // The line's program is a table, with task numbers and a command on each line.
  void read_rank_table() {
    const Program table = launch_.programs.front();
    forget_programs();
    for (const auto& line : table.path.empty() ? Strings{} : lines_of(table.path)) {
      const Strings words = split(line);
      if (words.size() < 2) throw Error("{}: '{}' names no program", table.path, shorten(line, 40));
      begin_program();
      launch_.programs.back() = {
          .path = "", .ranks = table.ranks, .directory = table.directory, .hosts = {}, .variables = {}};
      launch_.programs.back().tasks = words.front();
      read_command({words, 1, words.size()});
      if (!contains(launch_.programs.back().path, "%")) continue;
      line_.ambiguities.emplace_back("a program's name depends on its task");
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
    add_option({.key = span.key,
                .effect = effect_of(name, option->meaning),
                .name = name,
                .option = option,
                .values = values},
               first, cursor);
  }

  // The option's words go from `first` to the cursor.
  void add_option(LinePart part, std::size_t first, const Cursor& cursor) {
    part.words = cursor.slice(first, cursor.at);
    if (cursor.words == launch_.argv) {
      part.first = static_cast<int>(first);
      part.count = static_cast<int>(cursor.at - first);
    }
    add_part(std::move(part));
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
    throw LaunchWouldFail("a blank ends the host list, so {} would be taken for the program; write: {}",
                          shorten(cursor.words[cursor.at], 40), shell_join(joined));
  }

  // In -lun4, the flags l and u come before the option that takes the value.
  void skip_short_flags(const std::string& word, std::string& name, Strings& values) {
    for (const LaunchOption* flag = options_.find(name);
         flag != nullptr && flag->values == 0 && !values.empty() && !is_digit(values[0][0]);
         flag = options_.find(name)) {
      add_part({.kind = LinePart::Kind::implied_option, .name = name, .option = flag});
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
        throw LaunchWouldFail("{} in the launch line needs a value", word);
    }
  }

  void read_unknown_option(const std::string& name, Cursor& cursor) {
    const std::size_t first = cursor.at++;
    const bool is_program_clear = skip_unknown_option(options_, context_, cursor);
    if (contains(join(cursor.slice(first, cursor.at), " "), "="))
      add_span(cursor.words, {"", static_cast<int>(first), static_cast<int>(cursor.at - first), true});
    const std::string& word = cursor.words[first];
    add_option(
        {.kind = LinePart::Kind::unknown_option,
         .effect = PartEffect::placement,
         .name = name,
         .values = contains(word, "=") ? Strings{after(word, "=")} : cursor.slice(first + 1, cursor.at),
         .hides_program = !is_program_clear},
        first, cursor);
    translate(line_.parts.back());
  }

  // The line is judged as it was meant, so that its hosts are checked and its translation can be tried.
  void translate(const LinePart& part) {
    const LaunchOption* foreign = launch_.launcher_is_unknown ? nullptr : options_.foreign(part.name);
    if (foreign == nullptr || part.count == 0 || std::ssize(part.values) != foreign->values) return;
    if (foreign->meaning == Meaning::hostfile && !context_.is_plain_file(part.values.front())) return;
    const bool is_count = foreign->meaning == Meaning::ranks || foreign->meaning == Meaning::ranks_per_host;
    if (is_count && !to_integer(part.values.front())) return;
    const std::string own = sets_variable(foreign->meaning) ? "" : options_.spelling_of(foreign->meaning);
    OptionSpan unused;
    interpreter_.apply(own.empty() ? part.name : option_name(own), *foreign, part.values, unused);
    launch_.translations.push_back({part.first, part.count, own});
  }

  const LaunchContext& context_;
  const Grammar& grammar_;
  OptionTable options_;
  std::vector<Program> outer_programs_;  // those that an app file has replaced
  LaunchLine line_;
  Launch& launch_ = line_.launch;
  Interpreter interpreter_;
};

}  // namespace

std::string LinePart::written_name() const {
  const std::string& word = words.front();
  const bool has_value_attached =
      kind == Kind::option && words.size() == 1 && values.size() == 1 && !contains(word, "=");
  return has_value_attached ? word.substr(0, word.size() - values[0].size()) : before(word, "=");
}

bool is_plain_file(const std::string& word) { return Root().read(word, 0) && !Root().is_executable(word); }

LaunchContext context_on_this_host(std::function<std::string(const std::string&)> read_file) {
  return {.is_program =
              [](const std::string& word) { return Root().which(word, search_path() + ":.").has_value(); },
          .read_file = std::move(read_file),
          .is_plain_file = is_plain_file,
          .variable = environment};
}

Invocation look_through_launcher(const Strings& argv) {
  Invocation invocation = look_through_wrappers(argv);
  if (!invocation.is_tail_of_words) return {.wrappers = {}, .environment = {}, .command = argv, .shell = {}};
  return invocation;
}

LaunchLine parse_launch_line(const Strings& argv, const Launcher& launcher, const LaunchContext& context) {
  return LineParser(launcher, context).parse(argv);
}

}  // namespace cc
