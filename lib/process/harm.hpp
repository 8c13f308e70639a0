// Which variables and MCA parameters may reach what clustercheck starts. A setting can name a command, a
// library or an output file, so any setting that a launcher, the loader, Python or an MPI library reads must
// be shown to be harmless.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

enum class Harm {
  none,
  noise,   // it is withheld, but has no bearing on whether the launch works, such as a time limit
  writes,  // it names or turns on an output file
  unsafe,  // it runs a command or loads code, or it is not known not to
};

// Both functions look at this host's PATH and files, to see what the value could name.
Harm harm_of_parameter(const std::string& name, const std::string& value);
Harm harm_of_variable(const std::string& name, const std::string& value);
// For an option that this launcher's grammar lacks: whether neither its name nor its values hint at harm.
bool is_harmless_option(const std::string& name, const Strings& values);

// "btl" for OMPI_MCA_btl, PRTE_MCA_btl and PMIX_MCA_btl; else "".
std::string parameter_in(const std::string& variable);
// Whether the parameter sets the agent or the arguments of Open MPI's remote shell.
bool steers_remote_shell(const std::string& parameter);

// Whether an MPI, its launcher or Slurm takes the variable for a setting of the user's.
bool steers_launch(const std::string& variable);
// Takes a variable or a parameter.
bool chooses_hosts_or_logins(const std::string& setting);
bool may_be_secret(const std::string& setting);
// As in SLURM_EXPORT_ENV=TOKEN=x, whose inner value may be a secret.
inline bool may_hold_settings(const std::string& value) { return contains(value, "="); }
// Whether a report may give the variable's value, once an experiment has shown that the value matters.
bool may_save_value_of(const std::string& variable);

// A withheld variable travels on under this prefix, where it does nothing.
constexpr const char* withheld_prefix = "CLUSTERCHECK_WITHHELD_";
// The variable's value, also if it has been withheld from this process.
std::string wanted_value_of(const std::string& variable);

enum class Withheld {
  all,
  from_rank,  // all but the launcher's own variables, which a rank needs to find its daemon
};
// The names of this process's variables that are withheld, and do at least that much harm.
Strings variables_to_withhold(Withheld which, Harm least);
// Changes this process's environment.
void withhold_variables(Withheld which);

}  // namespace cc
