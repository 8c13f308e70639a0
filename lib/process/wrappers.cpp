#include <poll.h>

#include <array>

#include "lib/process/invocation.hpp"

namespace cc {
namespace {

struct Wrapper {
  const char* name;
  const char* options_with_value = "";
  std::size_t operands = 0;  // between the options and the command
  WrapperUse use = WrapperUse::unknown;
  const char* harmless_options = "";  // any other option makes the wrapper's use unknown
};

constexpr std::array known_wrappers{
    Wrapper{"env", "-u --unset -C --chdir -S --split-string -a --argv0", 0, WrapperUse::followed,
            "- -i --ignore-environment -u --unset -C --chdir -S --split-string"},
    Wrapper{"taskset", "", 1, WrapperUse::shaping, "-a --all-tasks -c --cpu-list"},
    Wrapper{"numactl",
            "-i -p -P -m -N -C -c -w --interleave --preferred --preferred-many --membind --cpunodebind "
            "--physcpubind --cpubind --weighted-interleave",
            0, WrapperUse::shaping,
            "-a -b -l -i -p -P -m -N -C -c -w --all --balancing --localalloc --interleave --preferred "
            "--preferred-many --membind --cpunodebind --physcpubind --cpubind --weighted-interleave"},
    Wrapper{"prlimit", "", 0, WrapperUse::shaping,
            "--as --core --cpu --data --fsize --locks --memlock --msgqueue --nice --nofile --nproc --rss "
            "--rtprio --rttime --sigpending --stack"},
    Wrapper{"nice", "-n --adjustment", 0, WrapperUse::tried, "-n --adjustment -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"},
    Wrapper{"ionice", "-c -n --class --classdata", 0, WrapperUse::tried,
            "-c -n -t --class --classdata --ignore"},
    Wrapper{"chrt", "-T -P -D --sched-runtime --sched-period --sched-deadline", 1, WrapperUse::tried,
            "-b -f -i -o -r --batch --fifo --idle --other --rr"},
    Wrapper{"stdbuf", "-i -o -e --input --output --error", 0, WrapperUse::tried,
            "-i -o -e --input --output --error"},
    Wrapper{"time", "-f -o --format --output", 0, WrapperUse::tried,
            "-f -p -q -v --format --portability --quiet --verbose"},
    Wrapper{"timeout", "-s -k --signal --kill-after", 1, WrapperUse::tried,
            "-s -k -v --signal --kill-after --verbose --foreground --preserve-status"},
    Wrapper{"nohup", "", 0, WrapperUse::tried},
    Wrapper{"setsid", "", 0, WrapperUse::tried, "-f -w --fork --wait"},
    Wrapper{"strace", "-o -e -s -a -b -I -P -u -X -S -O -U"},
    Wrapper{"unbuffer"},
    Wrapper{"valgrind"},
};

// A relative path such as ./env is the user's own program, whatever it is called.
const Wrapper* wrapper_named(const std::string& word) {
  if (contains(word, "/") && !word.starts_with("/")) return nullptr;
  for (const Wrapper& wrapper : known_wrappers)
    if (base_name(word) == wrapper.name) return &wrapper;
  return nullptr;
}

struct Option {
  std::string name, value;
};

// Removes the first option from `words`, as getopt would read it: -ab VALUE, -bVALUE, --long=VALUE.
std::vector<Option> take_option(const Wrapper& wrapper, Strings& words) {
  const Strings with_value = split(wrapper.options_with_value);
  const std::string word = words.front();
  words.erase(words.begin());
  std::vector<Option> options;
  if (word.starts_with("--") || word == "-") {
    options.push_back({before(word, "="), after(word, "=")});
  } else {
    for (std::size_t at = 1; at < word.size(); ++at) {
      Option& option = options.emplace_back(Option{{'-', word[at]}, ""});
      if (!has(with_value, option.name)) continue;
      option.value = word.substr(at + 1);
      break;
    }
  }
  Option& last = options.back();
  if (has(with_value, last.name) && last.value.empty() && !words.empty()) {
    last.value = words.front();
    words.erase(words.begin());
  }
  return options;
}

bool needs_a_shell(std::string_view line) {
  return line.find_first_of("$`;&|<>(){}*?[]~#\\\n'\"") != std::string_view::npos;
}

void take_assignments(Invocation& invocation) {
  Strings& words = invocation.command;
  const auto end = std::find_if_not(words.begin(), words.end(), is_assignment);
  for (auto word = words.begin(); word != end; ++word)
    invocation.environment.set[before(*word, "=")] = after(*word, "=");
  words.erase(words.begin(), end);
}

// Returns false for an option that cannot be followed.
bool follow_env_option(const Option& option, Invocation& invocation) {
  EnvironmentChange& change = invocation.environment;
  if (one_of(option.name, {"-", "-i", "--ignore-environment"})) {
    change.cleared = true;
    change.set.clear();
  } else if (one_of(option.name, {"-u", "--unset"})) {
    change.unset.push_back(option.value);
    change.set.erase(option.value);
  } else if (one_of(option.name, {"-C", "--chdir"})) {
    change.directory = option.value;
  } else if (one_of(option.name, {"-S", "--split-string"})) {
    const Strings words = split(option.value);
    invocation.command.insert(invocation.command.begin(), words.begin(), words.end());
    invocation.is_tail_of_words = false;
    return !needs_a_shell(option.value);
  }
  return true;
}

std::optional<Invocation> behind_wrapper(const Wrapper& wrapper, Invocation invocation) {
  Strings& words = invocation.command;
  const bool is_env = std::string_view(wrapper.name) == "env";
  WrapperStep step{words, wrapper.use};
  invocation.wrappers.push_back(words.front());
  words.erase(words.begin());
  while (!words.empty() && words.front().starts_with("-")) {
    const std::vector<Option> options = take_option(wrapper, words);
    if (options.back().name == "--") break;
    for (const Option& option : options) {
      if (!has(split(wrapper.harmless_options), option.name)) step.use = WrapperUse::unknown;
      if (is_env && !follow_env_option(option, invocation)) return std::nullopt;
    }
  }
  if (is_env) take_assignments(invocation);
  if (words.size() <= wrapper.operands) return std::nullopt;
  words.erase(words.begin(), words.begin() + static_cast<long>(wrapper.operands));
  // What env sets may be secret, and is known from the environment.
  step.words.resize(is_env ? 1 : step.words.size() - words.size());
  invocation.steps.push_back(std::move(step));
  return invocation;
}

// Only `sh -c` with one plain command is followed.
std::optional<Invocation> behind_shell(Invocation invocation) {
  const Strings words = invocation.command;
  if (words.size() < 3 || words[1] != "-c" || needs_a_shell(words[2])) return std::nullopt;
  invocation.wrappers.push_back(words[0]);
  invocation.steps.push_back({{words[0]}, WrapperUse::followed});
  invocation.shell = base_name(words[0]);
  invocation.is_tail_of_words = false;
  invocation.command = split(words[2]);
  take_assignments(invocation);
  if (!invocation.command.empty() && invocation.command.front() == "exec")
    invocation.command.erase(invocation.command.begin());
  const Strings built_in = split(". : cd command eval exit export set source time type ulimit umask");
  if (invocation.command.empty() || has(built_in, invocation.command.front())) return std::nullopt;
  return invocation;
}

}  // namespace

bool is_shell(std::string_view program) {
  return one_of(base_name(program), {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish"});
}

bool is_assignment(std::string_view word) {
  const auto end = word.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  return end != std::string_view::npos && end > 0 && word[end] == '=';
}

std::optional<std::string> try_wrapper(const WrapperStep& step) {
  Command command{.argv = step.words, .role = Role::wrapper};
  command.argv.emplace_back(harmless_program);
  // srun would replace %t and %o with a task's number.
  if (contains_any(join(step.words, " "), {"%t", "%o"}) || !may_run(command)) return std::nullopt;
  const Output output = run(command, 10s);
  if (!output.status) return std::nullopt;
  if (output.ok()) return "";
  const Strings complaints = split(output.err, "\n");
  return complaints.empty() ? text("it ends with status {}", *output.status)
                            : shorten(complaints.front(), 200);
}

bool chooses_cpus(const WrapperStep& step) {
  const std::string name = base_name(step.words.front());
  return name == "taskset" || (name == "numactl" && any_in(step.words, [](const std::string& word) {
                                 return starts_with_any(word, {"-C", "-N", "-c", "--physcpu", "--cpu"});
                               }));
}

std::string cpus_behind(const std::vector<WrapperStep>& steps) {
  const auto cpus_of = [](const std::string& process) {
    const std::string status = Root().read("/proc/" + process + "/status").value_or("");
    return before(after(status, "\nCpus_allowed_list:\t"), "\n");
  };
  Command command{.argv = {}, .role = Role::wrapper};
  for (const WrapperStep& step : steps)
    if (chooses_cpus(step)) append(command.argv, step.words);
  if (command.argv.empty()) return cpus_of("self");
  command.argv.emplace_back(harmless_program);
  if (contains(join(command.argv, " "), "%") || !may_run(command)) return "";
  // A process that has ended shows its CPUs until it is reaped.
  const Process child(command);
  constexpr int patience_ms = 10'000;
  pollfd ending{child.err.get(), POLLIN, 0};
  return poll(&ending, 1, patience_ms) == 1 && ending.revents == POLLHUP ? cpus_of(std::to_string(child.id()))
                                                                         : "";
}

Invocation look_through_wrappers(const Strings& words) {
  constexpr int most_wrappers = 16;
  Invocation invocation;
  invocation.command = words;
  for (int depth = 0; depth < most_wrappers && !invocation.command.empty(); ++depth) {
    const std::string& first = invocation.command.front();
    std::optional<Invocation> inner;
    if (const Wrapper* wrapper = wrapper_named(first))
      inner = behind_wrapper(*wrapper, invocation);
    else if (is_shell(first))
      inner = behind_shell(invocation);
    if (!inner) break;
    invocation = std::move(*inner);
  }
  return invocation;
}

}  // namespace cc
