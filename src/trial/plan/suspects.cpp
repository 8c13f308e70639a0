#include "trial/plan/suspects.hpp"

#include <numeric>

#include "lib/process/harm.hpp"

namespace cc {
namespace {

// A parameter's name has no capitals, unlike a variable's.
bool may_show_value_of(const std::string& key) {
  return !key.empty() && (lower(key) == key ? !may_be_secret(key) : may_save_value_of(key));
}

Suspect suspect_option(const PlannedPart& part, const Launch& launch, const Launch& without_secrets) {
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

std::vector<Suspect> suspects_in_launch(const TrialPlan& plan, const Job& job, bool may_move_ranks) {
  Launch without_secrets = job.launch;
  hide_confidential_values(without_secrets);
  const TrialHabits habits = make_starter(job)->trial_habits();
  may_move_ranks |= !habits.hosts_option.empty();
  std::vector<Suspect> suspects;
  for (const PlannedPart& part : plan.parts) {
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

bool can_launch_on_part(const TrialPlan& plan, const Job& job) {
  const Launch& launch = job.launch;
  if (launch.launcher_is_unknown || any_in(job.hosts, [](const Host& host) { return host.part > 0; }))
    return false;
  if (launch.programs.size() < 2) return true;
  // Each host then runs the first of its programs, which must need no options of its own.
  const auto colon = std::ranges::find(plan.parts, LinePart::Kind::colon, &PlannedPart::kind);
  return colon != plan.parts.end() && !plan.starts_by_consent &&
         std::all_of(colon, plan.parts.end(), [](const PlannedPart& part) {
           return one_of(part.key, {"hosts", "ranks"}) || part.kind == LinePart::Kind::colon ||
                  part.kind == LinePart::Kind::command;
         });
}

bool is_safe_to_try(const Suspect& suspect) {
  const std::string good = suspect.good_value.value_or("");
  if (suspect.kind != SuspectKind::login_variable && suspect.kind != SuspectKind::parameter) return true;
  // A launch would make such a folder, and leave it.
  const bool names_scratch_folder = !good.empty() && contains_any(lower(suspect.name), {"tmp", "temp"});
  const Harm harm = suspect.kind == SuspectKind::parameter ? harm_of_parameter(suspect.name, good)
                                                           : harm_of_variable(suspect.name, good);
  return harm == Harm::none && !names_scratch_folder && !chooses_hosts_or_logins(suspect.name);
}

}  // namespace cc
