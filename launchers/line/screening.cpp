#include "launchers/line/screening.hpp"

#include "lib/process/parameter_files.hpp"

namespace cc {
namespace {

std::string option_of(const WrittenOption& written) {
  const std::string& word = written.words.front();
  // In -ofile, the rest is a value.
  const bool has_value_attached =
      written.words.size() == 1 && written.values.size() == 1 && !contains(word, "=");
  return has_value_attached ? word.substr(0, word.size() - written.values[0].size()) : before(word, "=");
}

void record_untried(const std::string& what, const char* reason, Launch& launch) {
  add_once(launch.unseen, text("{} was not tried, since {}.", what, reason));
}

// Returns whether the setting may go into the trial.
bool admit(const std::string& name, Harm harm, Launch& launch) {
  if (harm == Harm::writes) record_untried("The setting " + name, "it writes files", launch);
  if (harm == Harm::unsafe) record_untried("The setting " + name, "it may run or load other code", launch);
  launch.withholds_code |= harm == Harm::unsafe;
  return harm == Harm::none;
}

bool admit_parameter(const std::string& name, const std::string& value, Launch& launch) {
  if (leads_to_parameter_files(name)) launch.file_parameters.push_back(name + "=" + value);
  return admit(name, harm_of_parameter(name, value), launch);
}

bool admit_variable(const std::string& name, const std::string& value, Launch& launch) {
  if (leads_to_parameter_files(parameter_in(name)))
    launch.file_parameters.push_back(parameter_in(name) + "=" + value);
  return admit(name, harm_of_variable(name, value), launch);
}

// `entry` is NAME or NAME=VALUE. A variable that is not harmless gets a prefix, under which it does nothing.
std::string screen_export(const std::string& entry, const LaunchContext& context, Launch& launch) {
  const std::string name = before(entry, "=");
  const bool is_admitted =
      admit_variable(name, name == entry ? context.variable(name) : after(entry, "="), launch);
  return is_admitted ? entry : withheld_prefix + entry;
}

Strings screen_exports(const WrittenOption& written, const LaunchContext& context, Launch& launch) {
  const std::string& first = written.values.front();
  Strings values = written.values;
  if (written.option.meaning == Meaning::export_choice) {
    Strings entries = split(first, ",");
    for (auto& entry : entries) entry = screen_export(entry, context, launch);
    if (entries != split(first, ",")) values = {join(entries, ",")};
  } else if (written.option.meaning == Meaning::export_variable) {
    // A name that ends in * stands for all variables that begin so. screen_environment screens those.
    values = {screen_export(first, context, launch)};
  } else if (!admit_variable(before(first, "["), values.back(), launch)) {
    values.front() = withheld_prefix + first;
  }
  if (values == written.values) return written.words;
  values.insert(values.begin(), option_of(written));
  return values;
}

void record_output(const WrittenOption& written, OutputFile file, Launch& launch) {
  file.option = option_of(written);
  const bool starts_elsewhere = !file.path.starts_with("/") && !launch.programs.back().directory.empty();
  if (contains(dir_name(file.path), "%") || starts_elsewhere)
    record_untried("The option " + file.option, "it writes files whose place is not known", launch);
  else
    launch.outputs.push_back(std::move(file));
}

// The value is a path, or for --output directives such as "tag,file=PATH:nocopy".
Strings screen_output_everywhere(const WrittenOption& written, Launch& launch) {
  const std::string& value = written.values.front();
  const std::string option = option_of(written);
  const bool has_directives = option.ends_with("-output");
  if (has_directives && !contains(value, "=")) return written.words;
  const std::string path = has_directives ? before(before(after(value, "="), ":"), ",") : value;
  const bool is_folder =
      has_directives ? contains(lower(before(value, "=")), "dir") : option.ends_with("directory");
  record_output(written, {"", path + (is_folder ? "/1" : ".0.out"), true, true, Folders::are_made}, launch);
  return {};
}

void screen_output_pattern(const WrittenOption& written, Launch& launch) {
  const std::string& pattern = written.values.front();
  if (one_of(pattern, {"all", "none"}) || to_integer(pattern)) return;
  std::string letters = pattern;
  std::erase_if(letters, is_digit);
  // Slurm makes missing folders on the nodes from release 23.02 on.
  const bool on_nodes = contains_any(letters, {"%t", "%n", "%N"});
  record_output(written,
                {"", pattern, !on_nodes, on_nodes, on_nodes ? Folders::may_be_made : Folders::must_exist},
                launch);
}

bool raises_core_limit(const std::string& word_of_wrapper) { return word_of_wrapper.starts_with("--core="); }

}  // namespace

Strings screen_option(const WrittenOption& written, const LaunchContext& context, Launch& launch) {
  const Strings& values = written.values;
  switch (written.option.meaning) {
    case Meaning::cosmetic:
    case Meaning::app_file:
    case Meaning::rank_table: return {};
    case Meaning::side_effect:
    case Meaning::prolog:
    case Meaning::sends_program:
      record_untried("The option " + option_of(written), "it runs other commands, or reads or writes files",
                     launch);
      return {};
    case Meaning::output_file:
      // "-" and "+" stand for standard output and standard error.
      if (!one_of(values[0], {"-", "+"})) record_output(written, {"", values[0], true, false}, launch);
      return {};
    case Meaning::output_folder:
      record_output(written, {"", before(values[0], ":") + "/1", false, true, Folders::are_made}, launch);
      return {};
    case Meaning::output_everywhere: return screen_output_everywhere(written, launch);
    case Meaning::output_pattern: screen_output_pattern(written, launch); return {};
    case Meaning::parameter: return admit_parameter(values[0], values[1], launch) ? written.words : Strings{};
    case Meaning::setting:
      return admit_variable(written.option.setting, values[0], launch) ? written.words : Strings{};
    case Meaning::export_variable:
    case Meaning::export_choice:
    case Meaning::global_variable:
    case Meaning::program_variable: return screen_exports(written, context, launch);
    // --prepend-env and --append-env are the ones with two values.
    case Meaning::unread:
      return values.size() == 2 ? screen_exports(written, context, launch) : written.words;
    default: return written.words;
  }
}

void screen_environment(Launch& launch) {
  for (const auto& [name, value] : whole_environment()) admit_variable(name, value, launch);
}

void screen_wrappers_of_program(const Invocation& invocation, Launch& launch) {
  for (const WrapperStep& step : invocation.steps) {
    if (step.use == WrapperUse::shaping) add_once(launch.left_to_trial, step.words.front());
    if (step.use == WrapperUse::unknown)
      record_untried("The wrapper " + step.words.front(), "it is not known to be harmless with its options",
                     launch);
  }
  for (const char* name : {"LD_PRELOAD", "LD_AUDIT"})
    admit_variable(name, value_of(invocation.environment.set, name), launch);
}

void screen_wrappers_of_launcher(const Invocation& invocation, bool has_consent, Launch& launch) {
  for (const WrapperStep& step : invocation.steps) {
    const std::string& name = step.words.front();
    // Where there is no such program, time is the shell's own.
    if (!Root().which(name, search_path())) {
      if (name != "time") launch.failed_wrappers[name] = "it is not on the PATH";
      continue;
    }
    if (step.use == WrapperUse::followed && is_system_program(name)) continue;
    const std::optional<std::string> complaint = try_wrapper(step);
    const bool needs_consent = !complaint && step.use != WrapperUse::followed;
    launch.starts_by_consent |= needs_consent && has_consent;
    if (!complaint && !(needs_consent && has_consent))
      record_untried("The wrapper " + name, "it is not known to be harmless with its options", launch);
    else if (complaint && !complaint->empty())
      launch.failed_wrappers[name] = *complaint;
    else if (needs_consent || step.use == WrapperUse::shaping)
      append(launch.shaping_wrappers, without(step.words, raises_core_limit));
  }
}

}  // namespace cc
