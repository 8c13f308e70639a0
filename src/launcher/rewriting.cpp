// Writing a launch line back.
#include "launcher/launch_line.hpp"

namespace cc {

std::string corrected_line(const Launch& launch, const Settings& settings) {
  std::vector<bool> replaced(launch.argv.size());
  Strings words;
  Strings added;
  for (const auto& setting : settings) {
    for (const auto& span : launch.spans)
      if (span.key == setting.key && !span.key.empty())
        std::fill_n(replaced.begin() + span.first, span.count, true);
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
    const auto first = launch.argv.begin() + span.first;
    const auto last = first + span.count - 1;
    // As in -genv NAME VALUE.
    const bool value_stands_alone = span.count == 3 && first[1] == span.key && is_assignment(span.key + "=");
    if (value_stands_alone) *last = "HIDDEN";
    for (auto word = first; word <= last && !value_stands_alone; ++word) {
      const auto name_start = word->starts_with("-") ? word->find('=') + 1 : 0;
      if (const auto sign = word->find('=', name_start); sign != std::string::npos)
        *word = word->substr(0, sign) + "=HIDDEN";
    }
  }
}

}  // namespace cc
