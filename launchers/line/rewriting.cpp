// Writing a launch line back.
#include "launchers/line/cure.hpp"
#include "launchers/line/launch_line.hpp"
#include "lib/base/digest.hpp"

namespace cc {
namespace {

bool is_allow_listed(const std::string& name, const Launch& launch) {
  return launch.settings.contains(name) ||
         any_in(launch.programs, [&](const Program& program) { return program.variables.contains(name); });
}

// For an assignment that no grammar knows of, as in a quoted command. The value of an option, such as
// slot:PE=2, and a program's own n=100 are none.
bool is_confidential(const std::string& name, const std::string& word, const Launch& launch) {
  const bool is_variable = contains(word, "export " + name) ||
                           (lower(name) != name && (is_assignment(word) || contains_any(word, {" ", ";"})));
  return names_credential(name) || (is_variable && !is_allow_listed(name, launch));
}

// As in --mca NAME VALUE and -genv NAME VALUE, whichever launcher they are given to.
void hide_named_values(Launch& launch, std::vector<Secret>& secrets) {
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
      secrets.push_back({std::exchange(words[value_at], hidden_word), names_credential(name)});
  }
}

// As in NAME=VALUE and --export=NAME=VALUE.
void hide_assigned_value(std::string& word, std::vector<Secret>& secrets) {
  const auto name_start = word.starts_with("-") ? word.find('=') + 1 : 0;
  const auto sign = word.find('=', name_start);
  if (sign == std::string::npos) return;
  secrets.push_back({word.substr(sign + 1), names_credential(word.substr(name_start, sign - name_start))});
  word = text("{}={}", word.substr(0, sign), hidden_word);
}

Strings words_with_key(const std::string& key, const Launch& launch) {
  Strings words;
  for (const OptionSpan& span : launch.spans)
    if (span.key == key) std::copy_n(launch.argv.begin() + span.first, span.count, std::back_inserter(words));
  return words;
}

// An option leaves the launcher's own environment alone: "-x NAME" needs the NAME=VALUE before the launcher.
std::vector<bool> words_replaced_by(const Settings& settings, const Launch& launch) {
  std::vector<bool> replaced(launch.argv.size());
  for (const Setting& setting : settings) {
    for (const OptionSpan& span : launch.spans) {
      const bool is_in_reach = setting.arguments.empty() || span.first > launch.launcher_at;
      if (span.key == setting.key && !span.key.empty() && is_in_reach)
        std::fill_n(replaced.begin() + span.first, span.count, true);
    }
    for (const int position : setting.dropped_words) replaced[static_cast<std::size_t>(position)] = true;
  }
  return replaced;
}

// As in env -u B A=1; no words if nothing changes.
Strings changes_to_environment(const Settings& settings) {
  Strings words;
  for (const Setting& setting : settings)
    if (setting.unsets_variable) append(words, {"-u", setting.key});
  for (const Setting& setting : settings)
    for (const auto& [name, value] : setting.arguments.empty() ? setting.variables : Variables{})
      words.push_back(text("{}={}", name, value));
  if (!words.empty()) words.insert(words.begin(), "env");
  return words;
}

// The trial makes the changes after the line's env has made its own, which may undo them, as "env -i" does.
std::size_t place_for_changes(const Launch& launch, const Settings& settings) {
  const Invocation invocation = look_through_launcher(launch.argv);
  const auto is_unset = [&](const Setting& setting) {
    return has(invocation.environment.unset, setting.key);
  };
  const bool would_be_undone = invocation.environment.cleared || any_in(settings, is_unset);
  return would_be_undone ? launch.argv.size() - invocation.command.size() : 0;
}

}  // namespace

std::string Cure::digest() const {
  std::string whole = hostfile;
  for (const Setting& setting : settings) {
    const bool goes_by_key = setting.key == "hosts" || !setting.dropped_words.empty();
    whole += text("{} {} {}\n", setting.key, goes_by_key ? "" : shell_join(setting.arguments),
                  encode(setting.variables).dump());
  }
  if (const RuntimeChange change = runtime_change_in(settings); !change.empty())
    whole += encode(change).dump();
  return short_digest(whole);
}

RuntimeChange runtime_change_in(const Settings& settings) {
  for (const Setting& setting : settings)
    if (!setting.runtime_change.empty()) return setting.runtime_change;
  return {};
}

Strings arguments_keeping(const Setting& setting, const Strings& replaced_words) {
  Strings arguments = setting.arguments;
  if (!setting.keeps_assignments) return arguments;
  for (const auto& word : replaced_words)
    for (const auto& entry : split(word.starts_with("-") ? after(word, "=") : word, ","))
      if (is_assignment(entry)) arguments.back() += "," + entry;
  return arguments;
}

Strings corrected_words(const Launch& launch, const Settings& settings) {
  const std::vector<bool> replaced = words_replaced_by(settings, launch);
  const std::size_t changes_at = place_for_changes(launch, settings);
  Strings words;
  Strings part;  // the words since the launcher or the last colon
  const auto end_part = [&] {
    append(words, with_runtime_change(std::exchange(part, {}), runtime_change_in(settings)));
  };
  for (std::size_t at = 0; at < launch.argv.size(); ++at) {
    if (at == changes_at) {
      end_part();
      append(words, changes_to_environment(settings));
    }
    if (!replaced[at]) part.push_back(launch.argv[at]);
    const bool is_launcher = at == static_cast<std::size_t>(launch.launcher_at);
    if (is_launcher || launch.argv[at] == ":") end_part();
    for (const Setting& setting : is_launcher ? settings : Settings{})
      append(words, arguments_keeping(setting, words_with_key(setting.key, launch)));
  }
  end_part();
  return words;
}

// A shell needs no env to set variables for a command.
std::string corrected_line(const Launch& launch, const Settings& settings) {
  const Strings words = corrected_words(launch, settings);
  const Strings changes = changes_to_environment(settings);
  if (changes.empty() || has(changes, "-u") || place_for_changes(launch, settings) != 0)
    return shell_join(words);
  std::string assignments;
  for (auto word = changes.begin() + 1; word != changes.end(); ++word)
    assignments += text("{}={} ", before(*word, "="), shell_quote(after(*word, "=")));
  return assignments + shell_join({words.begin() + std::ssize(changes), words.end()});
}

std::vector<Secret> hide_confidential_values(Launch& launch) {
  std::vector<Secret> secrets;
  for (const auto& word : launch.argv) {
    for (const auto& [name, value, at] : assignments_in(word)) {
      if (!is_confidential(name, word, launch)) continue;
      // The value may end at a comma, as in --export=A=b,C=d.
      append(secrets, {{value, names_credential(name)}, {before(value, ","), names_credential(name)}});
    }
  }
  hide_named_values(launch, secrets);
  for (const auto& span : launch.spans)
    for (int at = span.first; at < span.first + span.count && span.confidential; ++at)
      hide_assigned_value(launch.argv[static_cast<std::size_t>(at)], secrets);
  for (std::string& word : launch.argv)
    word =
        hide_assignments(word, [&](const std::string& name) { return is_confidential(name, word, launch); });
  return secrets;
}

}  // namespace cc
