#include "trial/plan/screening.hpp"

#include "clustercheck/starter.hpp"
#include "launchers/line/option_table.hpp"
#include "lib/process/parameter_files.hpp"

namespace cc {
namespace {

constexpr const char* is_not_known_harmless = "it is not known to be harmless with its options";

bool raises_core_limit(const std::string& word_of_wrapper) { return word_of_wrapper.starts_with("--core="); }

// Whether no launcher that has such an option would run a command or write a file for it.
bool is_harmless_to_all_launchers(const std::string& name) {
  using enum Meaning;
  const auto may_do_harm = [&](const LaunchOption& option) {
    return has(split(option.names), name) &&
           has(std::array{side_effect, prolog, output_file, output_folder, output_everywhere, output_pattern,
                          no_trial, container, sends_program, app_file, rank_table, parameter_file},
               option.meaning);
  };
  return !any_in(all_starters(),
                 [&](const StarterKind& kind) { return any_in(kind.grammar.options, may_do_harm); });
}

}  // namespace

void Screening::leave_untried(const std::string& what, const char* reason) {
  leave_unseen(text("{} was not tried, since {}.", what, reason));
}

bool Screening::admit(const std::string& name, Harm harm) {
  if (harm == Harm::writes) leave_untried("The setting " + name, "it writes files");
  if (harm == Harm::unsafe) leave_untried("The setting " + name, "it may run or load other code");
  withholds_code_ |= harm == Harm::unsafe;
  withholds_arguments_ |= harm != Harm::none && lower(name).ends_with("_args");
  return harm == Harm::none;
}

bool Screening::admit_parameter(const std::string& name, const std::string& value) {
  if (leads_to_parameter_files(name)) file_parameters_.push_back(name + "=" + value);
  return admit(name, harm_of_parameter(name, value));
}

bool Screening::admit_variable(const std::string& name, const std::string& value) {
  if (leads_to_parameter_files(parameter_in(name)))
    file_parameters_.push_back(parameter_in(name) + "=" + value);
  return admit(name, harm_of_variable(name, value));
}

// `entry` is NAME or NAME=VALUE. A variable that is not harmless gets a prefix, under which it does nothing.
std::string Screening::screen_export(const std::string& entry) {
  const std::string name = before(entry, "=");
  const bool is_admitted = admit_variable(name, name == entry ? environment(name) : after(entry, "="));
  return is_admitted ? entry : withheld_prefix + entry;
}

Strings Screening::screen_exports(const LinePart& part) {
  const std::string& first = part.values.front();
  Strings values = part.values;
  if (part.option->meaning == Meaning::export_choice) {
    Strings entries = split(first, ",");
    for (auto& entry : entries) entry = screen_export(entry);
    if (entries != split(first, ",")) values = {join(entries, ",")};
  } else if (part.option->meaning == Meaning::export_variable) {
    // A name that ends in * stands for all variables that begin so. screen_environment screens those.
    values = {screen_export(first)};
  } else if (!admit_variable(before(first, "["), values.back())) {
    values.front() = withheld_prefix + first;
  }
  if (values == part.values) return part.words;
  values.insert(values.begin(), part.written_name());
  return values;
}

Strings Screening::screen_option(const LinePart& part) {
  const Strings& values = part.values;
  if (part.output == LinePart::Output::unknown_place)
    leave_untried("The option " + part.written_name(), "it writes files whose place is not known");
  switch (part.option->meaning) {
    case Meaning::cosmetic:
    case Meaning::app_file:
    case Meaning::rank_table:
    case Meaning::output_file:
    case Meaning::output_folder:
    case Meaning::output_pattern: return {};
    case Meaning::output_everywhere: return output_of(part) ? Strings{} : part.words;
    case Meaning::side_effect:
    case Meaning::prolog:
    case Meaning::sends_program:
      leave_untried("The option " + part.written_name(), "it runs other commands, or reads or writes files");
      return {};
    case Meaning::parameter_file:
      file_parameters_.push_back("mca_base_param_file_prefix=" + values.at(0));
      return part.words;
    case Meaning::parameter: return admit_parameter(values[0], values[1]) ? part.words : Strings{};
    case Meaning::setting: return admit_variable(part.option->setting, values[0]) ? part.words : Strings{};
    case Meaning::export_variable:
    case Meaning::export_choice:
    case Meaning::global_variable:
    case Meaning::program_variable: return screen_exports(part);
    // --prepend-env and --append-env are the ones with two values.
    case Meaning::unread: return values.size() == 2 ? screen_exports(part) : part.words;
    default: return part.words;
  }
}

void Screening::screen_environment() {
  for (const auto& [name, value] : whole_environment()) admit_variable(name, value);
}

void Screening::screen_wrappers_of_program(const Strings& command) {
  const Invocation invocation = look_through_wrappers(command);
  for (const WrapperStep& step : invocation.steps)
    if (step.use == WrapperUse::unknown)
      leave_untried("The wrapper " + step.words.front(), is_not_known_harmless);
  for (const char* name : {"LD_PRELOAD", "LD_AUDIT"})
    admit_variable(name, value_of(invocation.environment.set, name));
}

KeptWrappers Screening::screen_wrappers_of_launcher(const Invocation& invocation, bool has_consent) {
  KeptWrappers kept;
  for (const WrapperStep& step : invocation.steps) {
    const std::string& name = step.words.front();
    // Where there is no such program, time is the shell's own.
    if (!Root().which(name, search_path())) {
      if (name != "time") failed_wrappers_[name] = "it is not on the PATH";
      continue;
    }
    if (step.use == WrapperUse::followed && is_system_program(name)) continue;
    const std::optional<std::string> complaint = try_wrapper(step);
    const bool is_kept_by_consent = !complaint && step.use != WrapperUse::followed && has_consent;
    kept.need_consent |= is_kept_by_consent;
    if (!complaint && !is_kept_by_consent)
      leave_untried("The wrapper " + name, is_not_known_harmless);
    else if (complaint && !complaint->empty())
      failed_wrappers_[name] = *complaint;
    else if (is_kept_by_consent || step.use == WrapperUse::shaping)
      append(kept.words, without(step.words, raises_core_limit));
  }
  return kept;
}

bool is_harmless_unknown_option(const LinePart& part, const Launch& launch, const Grammar& grammar) {
  const std::string written = part.written_name();
  if (!launch.foreign_options.contains(written) || !is_harmless_to_all_launchers(part.name)) return false;
  Strings values = part.values;
  // Another launcher's host list, as in -f hosts, is a file that would only be read.
  if (one_of(part.name, {"f", "machine", "nodefile"})) std::erase_if(values, is_plain_file);
  return !OptionTable(grammar).may_hide_known_options(written) && is_harmless_option(part.name, values);
}

}  // namespace cc
