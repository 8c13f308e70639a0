#include "cli/mistakes.hpp"

#include "cli/run.hpp"
#include "cli/script_run.hpp"
#include "clustercheck/starter.hpp"
#include "job/other_files.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {
namespace {

// The arguments on both sides of --.
struct Line {
  Strings own, launch;

  Strings words() const {
    Strings all = own;
    if (!launch.empty()) all.emplace_back("--");
    append(all, launch);
    return all;
  }
};

std::optional<Options> options_of(const Strings& arguments) {
  try {
    return parse_options(arguments);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_accepted(const Line& line) {
  try {
    validate(parse_options(line.words()));
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool starts_a_launch(Strings words) {
  if (is_assignment(words.front())) words.insert(words.begin(), "env");
  return !launcher_name_of(look_through_launcher(words).command.front()).empty() ||
         submitter_of(words) != nullptr;
}

// As in "clustercheck -v mpirun ./app" and "clustercheck -- -v mpirun ./app". srun may be an option's value.
void move_dashes(Line& line) {
  if (!line.launch.empty() && !line.launch.front().starts_with("-")) return;
  constexpr std::ptrdiff_t most_own_words = 64;
  Strings all = line.own;
  append(all, line.launch);
  for (auto word = all.begin(); word != all.end() && word - all.begin() < most_own_words; ++word) {
    const bool is_a_value = word != all.begin() && one_of(*(word - 1), {"--transport", "--ssh"});
    if (is_a_value || !starts_a_launch(Strings(word, all.end()))) continue;
    line = {Strings(all.begin(), word), Strings(word, all.end())};
    return;
  }
}

// As in "clustercheck --rehearse job.sh" and "clustercheck --rehearse python3 driver.py".
void name_rehearsed_command(Line& line) {
  const auto option = std::ranges::find(line.own, "--rehearse");
  if (!line.launch.empty() || line.own.end() - option < 2 || option[1].starts_with("-")) return;
  const Strings rest(option + 1, line.own.end());
  const auto script = Root().read(rest.front());
  if (script) line.launch = command_for_script(rest.front(), *script);
  line.launch.insert(line.launch.end(), rest.begin() + (script ? 1 : 0), rest.end());
  line.own.erase(option + 1, line.own.end());
}

// As in --mesure, -exec and mpirun's --hostfile.
void respell_options(Line& line) {
  constexpr std::size_t most_slips = 2, shortest_word = 5, longest_word = 40;
  const Strings known = long_options();
  Strings respelt;
  for (const auto& word : line.own) {
    const std::string name = before(word, "=");
    if (one_of(name, {"--hostfile", "-hostfile", "--machinefile", "-machinefile", "-f"})) {
      if (name != word) respelt.push_back(after(word, "="));
      continue;
    }
    respelt.push_back(name == "-H" ? "-w" : word);
    if (!name.starts_with("-") || name.size() < shortest_word || name.size() > longest_word) continue;
    const auto nearest = std::min_element(known.begin(), known.end(), [&](const auto& a, const auto& b) {
      return distance_between(name, a) < distance_between(name, b);
    });
    if (distance_between(name, *nearest) <= most_slips) respelt.back() = *nearest + word.substr(name.size());
  }
  line.own = respelt;
}

// As in "clustercheck node1 node2" and "clustercheck -w node1 node2".
void gather_hosts(Line& line) {
  const auto is_a_name = [](const std::string& word) {
    return !word.starts_with("-") && !contains(word, "/") && !Root().exists(word);
  };
  const auto first = std::adjacent_find(line.own.begin(), line.own.end(), [&](const auto& a, const auto& b) {
    return is_a_name(a) && is_a_name(b);
  });
  if (first == line.own.end() || !line.launch.empty()) return;
  const auto end = std::find_if_not(first, line.own.end(), is_a_name);
  Strings gathered(line.own.begin(), first);
  if (gathered.empty() || !one_of(gathered.back(), {"-w", "--hosts"})) gathered.emplace_back("-w");
  gathered.push_back(join(split(join({first, end}, ","), ","), ","));
  gathered.insert(gathered.end(), end, line.own.end());
  line.own = gathered;
}

// As in "clustercheck hosts -- mpirun ./app". Every mpirun reads -machinefile with its counts.
void hand_hostfile_to_launcher(Line& line) {
  const auto options = options_of(line.words());
  if (!options || options->hostfile.empty() || line.launch.empty()) return;
  std::erase(line.own, options->hostfile);
  if (has(line.launch, options->hostfile)) return;
  const auto launcher = std::find_if(line.launch.begin(), line.launch.end(),
                                     [](const auto& word) { return !launcher_name_of(word).empty(); });
  if (launcher == line.launch.end()) return;
  std::string option = "-machinefile";
  for (const StarterKind& kind : all_starters())
    if (kind.recognise == nullptr && has(kind.commands, launcher_name_of(*launcher)))
      option = kind.make(Job{})->habits.hostfile_option;
  line.launch.insert(launcher + 1, {option, options->hostfile});
}

}  // namespace

std::string with_correction(const std::string& refusal, const Strings& arguments) {
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  Line line{Strings(arguments.begin(), dashes), {}};
  if (dashes != arguments.end()) line.launch.assign(dashes + 1, arguments.end());
  for (const auto correct :
       {move_dashes, name_rehearsed_command, respell_options, gather_hosts, hand_hostfile_to_launcher}) {
    correct(line);
    if (line.words() == arguments || line.words().empty() || !is_accepted(line)) continue;
    const bool lacked_dashes = dashes == arguments.end() && !line.launch.empty();
    return text("{}; type: clustercheck {}",
                lacked_dashes ? "a launch line goes after --" : before(refusal, "; see "),
                shell_join(line.words()));
  }
  return refusal;
}

}  // namespace cc
