#include "launchers/line/option_table.hpp"

#include "clustercheck/starter.hpp"

namespace cc {

std::string option_name(const std::string& word) {
  return before(word.substr(std::min(word.find_first_not_of('-'), word.size())), "=");
}

OptionTable::OptionTable(const Grammar& grammar) : grammar_(grammar) {
  for (const LaunchOption& option : grammar.options)
    for (const auto& name : split(option.names)) options_[name] = &option;
}

const LaunchOption* OptionTable::find(const std::string& name) const {
  const auto found = options_.find(name);
  return found == options_.end() ? nullptr : found->second;
}

bool OptionTable::begins_an_option(const std::string& name) const {
  const auto first = options_.lower_bound(name);
  return grammar_.takes_abbreviations && name.size() > 1 && first != options_.end() &&
         first->first.starts_with(name);
}

std::string OptionTable::completion_of(const std::string& name) const {
  if (name.size() < 3 || options_.contains(name) || !begins_an_option(name)) return name;
  const auto first = options_.lower_bound(name);
  const bool is_ambiguous = std::next(first) != options_.end() && std::next(first)->first.starts_with(name);
  return is_ambiguous ? name : first->first;
}

bool OptionTable::may_hide_known_options(const std::string& word) const {
  const std::string name = option_name(word);
  const bool is_bundle =
      !word.starts_with("--") && all_in(name, [&](char letter) { return options_.contains({letter}); });
  return is_bundle || begins_an_option(name);
}

// The other mpiruns are asked before srun, whose letters mean other things.
const LaunchOption* OptionTable::foreign(const std::string& name) const {
  using enum Meaning;
  // These count ranks under Open MPI, and nodes or CPUs under srun.
  if (owners_of(name).empty() || one_of(name, {"N", "c"})) return nullptr;
  for (const bool like_getopt : {false, true})
    for (const StarterKind& kind : all_starters())
      if (const LaunchOption* option = OptionTable(kind.grammar).find(name);
          option != nullptr && kind.grammar.like_getopt == like_getopt) {
        const bool has_equal =
            sets_variable(option->meaning)
                ? !grammar_.like_getopt
                : has(std::array{hostfile, hosts, ranks, ranks_per_host, directory}, option->meaning);
        return has_equal ? option : nullptr;
      }
  return nullptr;
}

std::string OptionTable::spelling_of(Meaning meaning) const {
  const auto option = std::ranges::find(grammar_.options, meaning, &LaunchOption::meaning);
  if (option == grammar_.options.end()) return "";
  const std::string name = before(option->names, " ");
  return (name.size() == 1 ? "-" : grammar_.long_dashes) + name;
}

std::string OptionTable::owners_of(const std::string& name) const {
  if (grammar_.owner.empty() || begins_an_option(name)) return "";
  Strings owners;
  for (const StarterKind& kind : all_starters()) {
    const auto has_it = [&](const LaunchOption& option) {
      // A site's plug-ins give srun options of their own, with names such as --debug and --mps.
      const bool is_generic = option.meaning == Meaning::cosmetic || option.meaning == Meaning::side_effect;
      return has(split(option.names), name) && !(grammar_.like_getopt && is_generic);
    };
    if (!kind.grammar.owner.empty() && any_in(kind.grammar.options, has_it))
      owners.push_back(kind.grammar.owner);
  }
  return replace_all(join(owners, " and "), "Open MPI 4 and Open MPI 5", "Open MPI");
}

}  // namespace cc
