// Writing a launch line back.
#include "launchers/line/launch_line.hpp"

namespace cc {
namespace {

constexpr const char* hidden_word = "HIDDEN";

bool is_allow_listed(const std::string& name, const Launch& launch) {
  return launch.settings.contains(name) ||
         any_in(launch.programs, [&](const Program& program) { return program.variables.contains(name); });
}

// As in --mca NAME VALUE and -genv NAME VALUE, whichever launcher they are given to.
void hide_named_values(Launch& launch, Strings& secrets) {
  Strings& words = launch.argv;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string option = before(words[at], "=");
    if (!option.starts_with("-") || !(option.ends_with("mca") || option.ends_with("env"))) continue;
    const bool name_is_attached = option != words[at];
    const std::size_t value_at = at + (name_is_attached ? 1 : 2);
    if (value_at >= words.size()) continue;
    const std::string name = name_is_attached ? after(words[at], "=") : words[at + 1];
    const bool takes_no_value =
        contains(name, "=") || name.starts_with("-") ||
        contains_any(option, {"set-env", "preserve-env", "cleanenv", "clearenv", "unsetenv"});
    if (!takes_no_value && !is_allow_listed(name, launch))
      secrets.push_back(std::exchange(words[value_at], hidden_word));
  }
}

// As in NAME=VALUE and --export=NAME=VALUE.
void hide_assigned_value(std::string& word, Strings& secrets) {
  const auto name_start = word.starts_with("-") ? word.find('=') + 1 : 0;
  const auto sign = word.find('=', name_start);
  if (sign == std::string::npos) return;
  secrets.push_back(word.substr(sign + 1));
  word = text("{}={}", word.substr(0, sign), hidden_word);
}

}  // namespace

RuntimeChange runtime_change_in(const Settings& settings) {
  for (const Setting& setting : settings)
    if (!setting.runtime_change.empty()) return setting.runtime_change;
  return {};
}

std::string corrected_line(const Launch& launch, const Settings& settings) {
  std::vector<bool> replaced(launch.argv.size());
  Strings words;
  Strings added;
  Strings unsetting;
  for (const auto& setting : settings) {
    for (const auto& span : launch.spans)
      if (span.key == setting.key && !span.key.empty())
        std::fill_n(replaced.begin() + span.first, span.count, true);
    for (const int position : setting.dropped_words) replaced[static_cast<std::size_t>(position)] = true;
    if (setting.unsets_variable) append(unsetting, {"-u", setting.key});
    append(added, setting.arguments);
    if (setting.arguments.empty())
      for (const auto& [name, value] : setting.variables) words.push_back(name + "=" + shell_quote(value));
  }
  if (!unsetting.empty()) words.push_back("env " + shell_join(unsetting));
  Strings part;  // the words since the launcher or the last colon
  const auto end_part = [&] {
    for (const auto& word : with_runtime_change(std::exchange(part, {}), runtime_change_in(settings)))
      words.push_back(shell_quote(word));
  };
  for (std::size_t at = 0; at < launch.argv.size(); ++at) {
    if (!replaced[at]) part.push_back(launch.argv[at]);
    const bool is_launcher = at == static_cast<std::size_t>(launch.launcher_at);
    if (is_launcher || launch.argv[at] == ":") end_part();
    if (is_launcher && !added.empty()) words.push_back(shell_join(added));
  }
  end_part();
  return join(words, " ");
}

Strings hide_confidential_values(Launch& launch) {
  Strings secrets;
  hide_named_values(launch, secrets);
  for (const auto& span : launch.spans)
    for (int at = span.first; at < span.first + span.count && span.confidential; ++at)
      hide_assigned_value(launch.argv[static_cast<std::size_t>(at)], secrets);
  return secrets;
}

}  // namespace cc
