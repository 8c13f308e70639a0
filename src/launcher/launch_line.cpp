#include "launcher/launch_line.hpp"

#include <array>

#include "clustercheck/host_range.hpp"
#include "launcher/launch_options.hpp"
#include "launcher/models.hpp"

namespace cc {
namespace {

constexpr int most_ranks = 10'000'000;
constexpr std::size_t most_programs = 1000;

class LineParser {
 public:
  LineParser(const Launcher& launcher, const LaunchContext& context)
      : kind_(launcher.kind),
        context_(context),
        options_(launch_options(kind_)),
        allowed_(setting_sources(launcher)) {}

  LaunchLine parse(const Strings& argv) {
    launch_.argv = argv;
    const Invocation invocation = look_through_launcher(argv);
    launch_.launcher_at = static_cast<int>(argv.size() - invocation.command.size());
    launch_.by_full_path = launch_.launcher_word().starts_with("/");
    note_assignments(argv, 1, launch_.launcher_at);
    // srun spreads its tasks over all the nodes that it has.
    if (kind_ == LauncherKind::slurm) launch_.mapping = "node";
    read_programs(argv, launch_.launcher_at + 1);
    if (!app_file_.empty()) read_app_file();
    if (launch_.programs.empty() ||
        any_in(launch_.programs, [](const Program& one) { return one.command.empty(); }))
      forbid_trial("the launch line has no program");
    // Options before the first program also apply to the others, unless those have their own.
    for (auto& program : launch_.programs)
      if (program.directory.empty() && is_hydra()) program.directory = launch_.programs.front().directory;
    if (host_lists_ == 1)
      for (auto& program : launch_.programs) program.hosts.clear();
    return std::move(line_);
  }

 private:
  bool is_hydra() const { return kind_ == LauncherKind::mpich || kind_ == LauncherKind::intel; }

  void read_programs(const Strings& words, std::size_t at) {
    while (at < words.size()) {
      const auto end = static_cast<std::size_t>(
          std::find(words.begin() + static_cast<long>(at), words.end(), ":") - words.begin());
      if (launch_.programs.size() == most_programs)
        throw Error("the launch line has more than {} programs", most_programs);
      launch_.programs.emplace_back();
      bool certain = true;
      while (at < end && words[at].starts_with("-") && words[at] != "--")
        at = read_option(words, at, end, certain);
      if (at < end && words[at] == "--") ++at;
      if (at < end && certain) read_command(words, at, end);
      if (end < words.size()) launch_.harmless_parts.push_back({"", {":"}});
      at = end + 1;
    }
  }

  void read_command(const Strings& words, std::size_t at, std::size_t end) {
    Program& program = launch_.programs.back();
    program.command.assign(words.begin() + static_cast<long>(at), words.begin() + static_cast<long>(end));
    const Invocation invocation = look_through_wrappers(program.command);
    program.path = invocation.command.front();
    program.wrappers = invocation.wrappers;
    if (invocation.is_tail_of_words) note_assignments(words, at + 1, end - invocation.command.size());
    for (const auto& [name, value] : invocation.environment.set) {
      OptionSpan unused;
      set_program_variable(name, value, unused);
    }
    launch_.harmless_parts.push_back({"", {stand_in_word, std::to_string(launch_.programs.size() - 1)}});
  }

  // What env sets is hidden in a snapshot, and replaced by a fix, like any other variable.
  void note_assignments(const Strings& words, std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at)
      if (const std::string name = before(words[at], "="); is_assignment(words[at]))
        launch_.spans.push_back({name, static_cast<int>(at), 1, !has(allowed_.variables, name)});
  }

  void forbid_trial(const std::string& reason) {
    if (launch_.trial_obstacle.empty()) launch_.trial_obstacle = reason;
  }

  bool has_side_effect(const LaunchOption& option, const Strings& values) const {
    if (option.meaning == Meaning::parameter) return has(parameters_with_side_effects(), values.front());
    return has(std::array{Meaning::side_effect, Meaning::prolog, Meaning::sends_program, Meaning::app_file},
               option.meaning);
  }

  // A word that follows an unknown option is surely no program if it is a number, a list, or a plain file.
  bool is_surely_a_value(const std::string& word) const {
    const bool looks_like_data = word.find_first_not_of("0123456789.") == std::string::npos ||
                                 (!contains(word, "/") && word.find_first_of(",:=") != std::string::npos);
    return looks_like_data || context_.is_plain_file(word);
  }

  bool may_write_files(const std::string& name) const {
    const auto abbreviates = [&](const auto& known) {
      return name.size() > 1 && known.first.starts_with(name) && known.second.meaning != Meaning::parameter &&
             (has_side_effect(known.second, {}) || known.second.meaning == Meaning::no_trial);
    };
    return any_in(options_, abbreviates) ||
           contains_any(name, {"out", "err", "log", "report", "trace", "dump", "container"});
  }

  // Returns the position after the option and what are taken for its values.
  std::size_t read_unknown_option(const std::string& name, const Strings& words, std::size_t at,
                                  std::size_t end, bool& certain) {
    const std::string written = before(words[at], "=");
    const bool has_its_value = contains(words[at], "=");
    launch_.unknown_options.push_back(written);
    const std::size_t next = has_its_value ? at + 1 : skip_unknown_values(words, at + 1, end, certain);
    const Strings values(words.begin() + static_cast<long>(at) + 1, words.begin() + static_cast<long>(next));
    // It might take the supposed program for a value, and one of that program's arguments for the program.
    const bool may_take_program =
        !has_its_value && values.empty() && next + 1 < end && !words[next].starts_with("-");
    if (!certain || may_take_program ||
        !all_in(values, [&](const auto& word) { return is_surely_a_value(word); }))
      forbid_trial(text("after the unknown option {}, it is not certain which word is the program", written));
    if (may_write_files(name)) forbid_trial(text("the unknown option {} may have side effects", written));
    keep_for_trial("", words, at, next);
    return next;
  }

  void keep_for_trial(const std::string& key, const Strings& words, std::size_t first, std::size_t end) {
    launch_.harmless_parts.push_back(
        {key, {words.begin() + static_cast<long>(first), words.begin() + static_cast<long>(end)}});
  }

  void read_app_file() {
    Strings words;
    for (const auto& line : split(context_.read_file(app_file_), "\n")) {
      const Strings more = split(before(line, "#"));
      if (!more.empty() && !words.empty()) words.emplace_back(":");
      append(words, more);
    }
    const auto spans = launch_.spans;
    launch_.programs.clear();
    read_programs(words, 0);
    launch_.spans = spans;
  }

  // Returns the position after the option and its values.
  std::size_t read_option(const Strings& words, std::size_t at, std::size_t end, bool& certain) {
    const std::string& word = words[at];
    std::string name = before(word.substr(std::min(word.find_first_not_of('-'), word.size())), "=");
    Strings values;
    if (contains(word, "=")) values.push_back(after(word, "="));
    if (kind_ == LauncherKind::slurm && !word.starts_with("--") && word.size() > 2) {
      name = word.substr(1, 1);
      values = {word.substr(2)};
      if (options_.contains(name) && options_.at(name).values == 0 && !is_digit(word[2]))
        forbid_trial(text("{} joins several options in one word", word));
    }
    const auto known = options_.find(name);
    if (known == options_.end()) return read_unknown_option(name, words, at, end, certain);
    const LaunchOption& option = known->second;
    const bool is_variable =
        option.meaning == Meaning::global_variable || option.meaning == Meaning::program_variable;
    std::size_t next = at + 1;
    while (std::ssize(values) < option.values) {
      if (is_variable && values.size() == 1 && contains(values[0], "="))
        values = {before(values[0], "="), after(values[0], "=")};
      else if (next < end)
        values.push_back(words[next++]);
      else
        throw Error("{} in the launch line needs a value", word);
    }
    OptionSpan span{"", static_cast<int>(at), static_cast<int>(next - at)};
    apply(name, option, values, span);
    if (!span.key.empty()) launch_.spans.push_back(span);
    if (option.meaning == Meaning::no_trial)
      forbid_trial(text("a trial cannot be made with {}", before(word, "=")));
    if (!has_side_effect(option, values)) keep_for_trial(span.key, words, at, next);
    return next;
  }

  // Words after an unknown option are its values unless they can be the program. Where more than
  // one reading remains, the program is left unknown rather than guessed.
  std::size_t skip_unknown_values(const Strings& words, std::size_t at, std::size_t end,
                                  bool& certain) const {
    const auto is_plain = [&](std::size_t position) {
      return position < end && !words[position].starts_with("-");
    };
    const auto is_known_option = [&](const std::string& word) {
      return word.starts_with("-") &&
             options_.contains(before(word.substr(std::min(word.find_first_not_of('-'), word.size())), "="));
    };
    const std::size_t first = at;
    while (is_plain(at) && at + 1 < end && !context_.is_program(words[at])) {
      // A path may well be a program that the head lacks.
      if (at - first == 2 || (contains(words[at], "/") && !is_known_option(words[at + 1]) &&
                              !context_.is_program(words[at + 1]))) {
        certain = false;
        return at;
      }
      ++at;
    }
    if (!is_plain(at)) return at;
    if (at + 1 == end)
      certain &= at == first || context_.is_program(words[at]) || contains(words[at], "/");
    else if (context_.is_program(words[at + 1]))
      certain = false;
    else if (!contains(words[at], "/") && is_known_option(words[at + 1]))
      return certain = false, at + 1;
    return at;
  }

  static int count(const std::string& name, const std::string& value) {
    const auto number = to_integer(value);
    if (!number || *number < 0 || *number > most_ranks)
      throw Error("-{} {} in the launch line is not a count up to {}", name, shorten(value, 40), most_ranks);
    return static_cast<int>(*number);
  }

  void set_ranks_per_host(const std::string& name, const std::string& value) {
    launch_.ranks_per_host = std::clamp(count(name, value), 1, 16384);
  }

  void set_variable(const std::string& name, const std::string& value, Variables& into,
                    OptionSpan& span) const {
    span.key = name;
    span.confidential = !has(allowed_.variables, name);
    if (!span.confidential) into[name] = value;
  }

  void set_program_variable(const std::string& name, const std::string& value, OptionSpan& span) {
    set_variable(name, value, launch_.programs.back().variables, span);
    // The network is judged once for the job, by the first program's settings.
    if (launch_.programs.size() == 1 && !span.confidential && !name.ends_with("PATH"))
      launch_.settings[name] = value;
  }

  void set_mapping(const std::string& policy) {
    launch_.mapping = lower(policy);
    const Strings parts = split(launch_.mapping, ":,");
    if (parts.size() >= 3 && parts[0] == "ppr" && parts[2] == "node") set_ranks_per_host("map-by", parts[1]);
    for (const auto& part : parts) {
      launch_.oversubscribe |= part.starts_with("oversub");
      launch_.hardware_threads |= one_of(part, {"hwtcpus", "hwthread"});
      launch_.no_local |= part == "nolocal";
      if (part.starts_with("pe=")) launch_.cores_per_rank = count("map-by", after(part, "="));
    }
  }

  void add_hosts(const std::string& list) {
    ++host_lists_;
    for (const auto& word : expand_hosts(list)) {
      line_.host_words.push_back(word);
      launch_.programs.back().hosts.push_back(before(word.substr(word.rfind('@') + 1), ":"));
    }
    if (line_.host_words.size() > most_hosts)
      throw Error("the launch line names more than {} hosts", most_hosts);
  }

  void apply(const std::string& name, const LaunchOption& option, const Strings& values, OptionSpan& span) {
    Program& program = launch_.programs.back();
    const std::string value = values.empty() ? "" : values.front();
    switch (option.meaning) {
      case Meaning::none:
      case Meaning::side_effect:
      case Meaning::no_trial: break;
      case Meaning::prolog: launch_.has_prolog = true; break;
      case Meaning::hostfile:
        line_.hostfile = {value, name, {}};
        span.key = "hosts";
        break;
      case Meaning::hosts:
        add_hosts(value);
        span.key = "hosts";
        break;
      case Meaning::excluded_hosts: line_.excluded = expand_hosts(value); break;
      case Meaning::host_count:
        line_.host_count = count(name, before(value, "-"));
        span.key = "host-count";
        break;
      case Meaning::ranks:
        if (count(name, value) > 0) program.ranks = count(name, value);
        total_ranks_ += count(name, value);
        if (total_ranks_ > most_ranks) throw Error("the launch line asks for more than {} ranks", most_ranks);
        span.key = "ranks";
        break;
      case Meaning::ranks_per_host: set_ranks_per_host(name, value); break;
      case Meaning::one_per_host: launch_.ranks_per_host = 1; break;
      case Meaning::mapping: set_mapping(value); break;
      case Meaning::by_host: launch_.mapping = "node"; break;
      case Meaning::binding:
        launch_.unbound = lower(value) == "none" || contains(lower(value), "overload");
        launch_.hardware_threads |= lower(value).starts_with("hwthread");
        span.key = "bind-to";
        break;
      case Meaning::oversubscribe: launch_.oversubscribe = true; break;
      case Meaning::hardware_threads: launch_.hardware_threads = true; break;
      case Meaning::no_local: launch_.no_local = true; break;
      case Meaning::parameter:
        if (has(allowed_.parameters, value)) launch_.settings[value] = values[1];
        span.key = value;
        break;
      case Meaning::export_variable:
        if (contains(value, "="))
          set_variable(before(value, "="), after(value, "="), launch_.settings, span);
        else
          launch_.exported.push_back(span.key = value);
        break;
      case Meaning::global_variable: set_variable(value, values[1], launch_.settings, span); break;
      case Meaning::program_variable: set_program_variable(value, values[1], span); break;
      case Meaning::export_list: append(launch_.exported, split(value, ",")); [[fallthrough]];
      case Meaning::export_none: launch_.keeps_environment_back = true; break;
      case Meaning::prefix:
        launch_.prefix = value;
        span.key = "prefix";
        break;
      case Meaning::no_prefix:
        launch_.no_prefix = true;
        span.key = "prefix";
        break;
      case Meaning::directory: program.directory = value; break;
      case Meaning::sends_program: launch_.sends_program = true; break;
      case Meaning::allow_root: launch_.allows_root = true; break;
      case Meaning::app_file: app_file_ = value; break;
      case Meaning::setting: launch_.settings[span.key = option.setting] = value; break;
    }
  }

  LauncherKind kind_;
  const LaunchContext& context_;
  const std::map<std::string, LaunchOption>& options_;
  SettingSources allowed_;
  LaunchLine line_;
  Launch& launch_ = line_.launch;
  std::string app_file_;
  int host_lists_ = 0, total_ranks_ = 0;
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

std::string corrected_line(const Launch& launch, const Settings& settings) {
  std::vector<bool> replaced(launch.argv.size());
  Strings words;
  Strings added;
  for (const auto& setting : settings) {
    for (const auto& span : launch.spans)
      if (span.key == setting.key) std::fill_n(replaced.begin() + span.first, span.count, true);
    append(added, setting.arguments);
    if (setting.arguments.empty())
      for (const auto& [name, value] : setting.variables) words.push_back(name + "=" + shell_quote(value));
  }
  for (std::size_t at = 0; at < launch.argv.size(); ++at) {
    if (!replaced[at]) words.push_back(shell_quote(launch.argv[at]));
    if (at == static_cast<std::size_t>(launch.launcher_at) && !added.empty())
      words.push_back(shell_join(added));
  }
  return join(words, " ");
}

void hide_confidential_values(Launch& launch) {
  for (const auto& span : launch.spans) {
    if (!span.confidential) continue;
    std::string& last = launch.argv[static_cast<std::size_t>(span.first + span.count - 1)];
    last = span.count == 3 ? "HIDDEN" : before(last, span.key + "=") + span.key + "=HIDDEN";
  }
}

}  // namespace cc
