#include "lib/process/harm.hpp"

#include <fnmatch.h>

#include <cstdlib>

#include "lib/process/invocation.hpp"
#include "lib/process/sandbox.hpp"
#include "lib/process/setting_names.hpp"

namespace cc {
namespace {

namespace names = setting_names;

bool is_among(const char* patterns, const std::string& name) {
  static std::map<const char*, Strings> lists;
  const auto [list, is_new] = lists.try_emplace(patterns);
  if (is_new) list->second = split(patterns);
  return any_in(list->second,
                [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

Strings words_of(const std::string& value) { return split(value, " \t,:;=^'\""); }

// Open MPI puts values between double quotes on a remote shell's command line.
bool would_be_expanded(const std::string& value) { return contains_any(value, {"$(", "`", "\"", "\n"}); }

// A folder that exists is neither a command nor an output file. "file:log" is a directive.
bool may_name_a_file(const std::string& value) {
  return any_in(words_of(value), [](const std::string& word) {
    const bool is_folder = word.starts_with("/") && Root().exists(word + "/.");
    return (contains(word, "/") && !is_folder) || one_of(lower(word), {"file", "dir", "directory"}) ||
           word.ends_with("agent");
  });
}

bool may_name_a_program(const std::string& value) {
  return any_in(words_of(value), [](const std::string& word) {
    return !one_of(word, {"true", "false", "yes"}) && Root().which(word, search_path() + ":.");
  });
}

// As in "--external-launcher --cpu-bind=none". A short option could be -o.
bool are_harmless_for_srun(const std::string& arguments) {
  return all_in(split(arguments), [](const std::string& word) {
    const std::string name = after(before(word, "="), "--");
    return word.starts_with("--") && is_among(names::srun_arguments, name) &&
           is_harmless_option(name, {after(word, "=")});
  });
}

// As in "A=1;LD_PRELOAD". The delimiter is a setting too, so every likely delimiter splits the list.
Harm harm_of_variable_list(const std::string& list) {
  Harm worst = Harm::none;
  for (const auto& entry : split(list, ";,+|% ")) {
    const std::string name = before(entry, "=");
    worst = std::max(worst, harm_of_variable(name, name == entry ? environment(name) : after(entry, "=")));
  }
  return worst == Harm::noise ? Harm::none : worst;
}

// Judges a setting whose value holds other settings or commands. Returns nothing for any other setting.
std::optional<Harm> harm_of_compound(const std::string& name, const std::string& value) {
  const auto unless = [](bool is_harmless) { return is_harmless ? Harm::none : Harm::unsafe; };
  if (is_among(names::remote_shells, name) || is_among(names::other_agents, name)) return Harm::none;
  if (is_among(names::agent_arguments, name))
    return unless(first_set({"SLURM_JOB_ID", "SLURM_JOBID"}).empty() || are_harmless_for_srun(value));
  if (name == "plm_slurm_args") return unless(are_harmless_for_srun(value));
  if (name.ends_with("_set_max_sys_limits")) return contains(value, "core") ? Harm::writes : Harm::none;
  if (name == "plm") return unless(!may_name_a_file(value));
  if (name == "ompi_prterun") return unless(!launcher_name_of(value).empty());
  if (name.starts_with("mca_base_env_list") && !would_be_expanded(value)) return harm_of_variable_list(value);
  return std::nullopt;
}

Harm harm_of_setting(const std::string& name, const std::string& value) {
  if (value.empty() || is_among(names::descriptions, name)) return Harm::none;
  if (const auto harm = harm_of_compound(name, value)) return *harm;
  if (is_among(names::noise, name)) return Harm::noise;
  if (would_be_expanded(value)) return Harm::unsafe;
  if (is_among(names::inputs, name)) return Harm::none;
  if (is_among(names::choices, name)) return may_name_a_file(value) ? Harm::unsafe : Harm::none;
  if (is_among(names::commands, name) || is_among(names::only_by_name, name)) return Harm::unsafe;
  if (is_among(names::outputs, name)) return Harm::writes;
  if (may_name_a_file(value)) return Harm::unsafe;
  const bool is_tuning = is_among(names::tuning_families, before(name, "_"));
  return is_tuning || !may_name_a_program(value) ? Harm::none : Harm::unsafe;
}

Harm harm_at_start_up(const std::string& name, const std::string& value) {
  // In a container, ssh may know the user only through nss_wrapper. stdbuf and --fakeroot preload the others.
  const bool are_the_systems = all_in(split(value, " :"), [](const std::string& library) {
    return base_name(library) == "libnss_wrapper.so" || library.ends_with("/coreutils/libstdbuf.so") ||
           library == "/usr/libexec/rust-coreutils/libstdbuf.so" || library == "libfakeroot.so" ||
           library == "/.singularity.d/libs/libfakeroot.so";
  });
  if (is_among(names::search_paths, name) || are_the_systems) return Harm::none;
  return is_among(names::loaded_code, name) ? Harm::unsafe : Harm::noise;
}

}  // namespace

Harm harm_of_parameter(const std::string& name, const std::string& value) {
  return harm_of_setting(lower(name), value);
}

Harm harm_of_variable(const std::string& name, const std::string& value) {
  if (is_in_sandbox()) return Harm::none;
  if (const std::string parameter = parameter_in(name); !parameter.empty())
    return harm_of_parameter(parameter, value);
  const std::string lowered = lower(name);
  if (lowered == name) return Harm::none;
  if (is_among(names::read_at_start_up, lowered)) return harm_at_start_up(lowered, value);
  const bool is_read =
      is_among(names::read_by_launchers, lowered) || is_among(names::read_by_libraries, lowered);
  return is_read ? harm_of_setting(lowered, value) : Harm::none;
}

bool is_harmless_option(const std::string& name, const Strings& values) {
  const std::string as_setting = "option_" + replace_all(lower(name), "-", "_");
  if (is_among(names::commands, as_setting) || is_among(names::outputs, as_setting) ||
      contains_any(name, {"out", "err", "log", "report", "trace", "dump", "container"}))
    return false;
  return all_in(values, [](const std::string& value) {
    const bool looks_like_a_file =
        contains(value, "/") || Root().exists(value) ||
        (contains(value, ".") && value.find_first_not_of("0123456789.") != std::string::npos);
    return value.empty() || !(looks_like_a_file || would_be_expanded(value) || may_name_a_file(value) ||
                              may_name_a_program(value));
  });
}

std::string parameter_in(const std::string& variable) {
  return one_of(before(variable, "_MCA_"), {"OMPI", "PRTE", "PMIX"}) ? after(variable, "_MCA_") : "";
}

bool steers_remote_shell(const std::string& parameter) { return is_among(names::remote_shells, parameter); }

bool steers_launch(const std::string& variable) {
  return lower(variable) != variable && is_among(names::of_the_launch, lower(variable));
}

bool chooses_hosts_or_logins(const std::string& setting) {
  const std::string name = lower(parameter_in(setting).empty() ? setting : parameter_in(setting));
  return is_among(names::hosts_and_logins, name) || is_among(names::remote_shells, name);
}

bool may_be_secret(const std::string& setting) { return is_among(names::secrets, lower(setting)); }

bool may_save_value_of(const std::string& variable) {
  return (steers_launch(variable) || variable == "PATH") && !may_be_secret(variable);
}

std::string wanted_value_of(const std::string& variable) {
  const std::string own = environment(variable);
  return own.empty() ? environment(withheld_prefix + variable) : own;
}

Strings variables_to_withhold(Withheld which, Harm least) {
  Strings found;
  for (const auto& [name, value] : whole_environment()) {
    const bool is_spared = which == Withheld::from_rank && is_among(names::read_by_launchers, lower(name));
    if (!is_spared && harm_of_variable(name, value) >= least) found.push_back(name);
  }
  return found;
}

void withhold_variables(Withheld which) {
  for (const auto& name : variables_to_withhold(which, Harm::noise)) {
    setenv((withheld_prefix + name).c_str(), environment(name).c_str(), 1);
    unsetenv(name.c_str());
  }
}

}  // namespace cc
