#include "launchers/line/suspects.hpp"

#include <numeric>

#include "launchers/line/launch_line.hpp"
#include "lib/process/harm.hpp"

namespace cc {
namespace {

// A parameter's name has no capitals, unlike a variable's.
bool may_show_value_of(const std::string& key) {
  return !key.empty() && (lower(key) == key ? !may_be_secret(key) : may_save_value_of(key));
}

Suspect suspect_option(const LinePart& part, const Launch& launch, const Launch& without_secrets) {
  const auto words_in = [&](const Strings& argv) {
    return shell_join({argv.begin() + part.first, argv.begin() + part.first + part.count});
  };
  const bool is_parameter = base_name(launch.argv[part.first]).ends_with("mca");
  Suspect suspect{SuspectKind::option, words_in(without_secrets.argv)};
  const std::string& last_word = launch.argv[part.first + part.count - 1];
  const std::string value = last_word.starts_with(part.key + "=") ? after(last_word, "=") : last_word;
  if ((is_parameter ? may_show_value_of(part.key) : may_save_value_of(part.key)) && !may_hold_settings(value))
    suspect.value = words_in(launch.argv);
  suspect.words.resize(static_cast<std::size_t>(part.count));
  std::iota(suspect.words.begin(), suspect.words.end(), part.first);
  return suspect;
}

}  // namespace

std::vector<Suspect> suspects_in_launch(const Job& job, const Starter& starter, bool may_move_ranks) {
  Launch without_secrets = job.launch;
  hide_confidential_values(without_secrets);
  const TrialHabits habits = starter.trial_habits();
  may_move_ranks |= !habits.hosts_option.empty();
  std::vector<Suspect> suspects;
  for (const LinePart& part : job.launch.harmless_parts) {
    const bool is_free =
        part.effect == PartEffect::other || (part.effect == PartEffect::placement && may_move_ranks);
    if (is_free && part.count > 0 && !part.words.empty() && !chooses_hosts_or_logins(part.key))
      suspects.insert(suspects.begin(), suspect_option(part, job.launch, without_secrets));
  }
  for (const auto& [name, value] : whole_environment())
    if (!value.empty() && steers_launch(name) && !chooses_hosts_or_logins(name) &&
        !habits.variables.contains(name) && harm_of_variable(name, value) == Harm::none)
      suspects.push_back(
          {SuspectKind::variable, name, may_save_value_of(name) && !may_hold_settings(value) ? value : ""});
  return suspects;
}

bool can_launch_on_part(const Job& job) {
  const Launch& launch = job.launch;
  if (launch.launcher_is_unknown || any_in(job.hosts, [](const Host& host) { return host.part > 0; }))
    return false;
  if (launch.programs.size() < 2) return true;
  // Each host then runs the first of its programs, which must need no options of its own.
  const auto colon = std::ranges::find(launch.harmless_parts, Strings{":"}, &LinePart::words);
  return colon != launch.harmless_parts.end() && !launch.starts_by_consent &&
         std::all_of(colon, launch.harmless_parts.end(), [](const LinePart& part) {
           return one_of(part.key, {"hosts", "ranks"}) || part.words == Strings{":"} ||
                  has(part.words, stand_in_word);
         });
}

}  // namespace cc
