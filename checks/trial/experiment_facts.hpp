// The operations with which experiments compare hosts, and change what a launch gets on one.
#pragma once

#include "trial/facts.hpp"
#include "trial/record/inquiry.hpp"

namespace cc::checks::trial {

// The attempts of experiments have names that begin so.
inline constexpr const char* experiment_prefix = "experiment-";

struct SurveyArguments {
  Attempt attempt;          // if its ranks passed here, the libraries that they loaded are listed
  Strings parameter_files;  // in which ~ is the home directory
  Strings libraries;        // or else these files, and all that lies beside those that are plug-ins
  CC_FIELDS(attempt, parameter_files, libraries)
};
// A host's own settings, which may hold secrets and are never saved. A library's value is its size and
// digest.
struct HostSuspects {
  std::vector<Suspect> settings;
  CC_FIELDS(settings)
};

struct FilePiece {
  std::string mark, path;
  std::int64_t offset = 0;
  std::string content = {};  // base64
  CC_FIELDS(mark, path, offset, content)
};
constexpr std::int64_t bytes_per_piece = 512 << 10;

struct PatchArguments {
  Attempt attempt;
  std::vector<Suspect> changes;  // those that concern this host
  Strings parameter_files;       // of which the launch is to read copies, the one that counts most first
  std::optional<int> program;    // that this host's ranks run, whatever the line says
  Vetting vetting;
  CC_FIELDS(attempt, changes, parameter_files, program, vetting)
};

inline constexpr Operation<SurveyArguments, HostSuspects> survey{"trial.survey"};
// A good host lends a library, and a host at fault keeps it in the trial's folder.
inline constexpr Operation<FilePiece, FilePiece> lend{"trial.lend"};
inline constexpr Operation<FilePiece, NoArguments> borrow{"trial.borrow"};
// Changes what the attempt's launcher, daemon and ranks get on a host. The host's own files stay as they are.
inline constexpr Operation<PatchArguments, NoArguments> patch{"trial.patch"};

// The stand-in takes the patch to a daemon as: stand-in --as-daemon ATTEMPT DAEMON ARGUMENTS
inline constexpr const char* daemon_option = "--as-daemon";

// How the variables begin that go with a parameter file, as in OMPI_MCA_; "" for ucx.conf.
inline std::string family_of_parameter_file(const std::string& path) {
  const std::string name = base_name(dir_name(path)) + "/" + base_name(path);
  if (name.ends_with("ucx.conf")) return "";
  return contains(name, "prte") ? "PRTE_MCA_" : contains(name, "pmix") ? "PMIX_MCA_" : "OMPI_MCA_";
}

// The variable that names the folder of such a plug-in; "" for a library that the loader finds.
inline std::string plug_in_variable(const std::string& path) {
  const std::string name = base_name(path);
  const std::string folder = base_name(dir_name(path));
  if (name.ends_with("-fi.so")) return "FI_PROVIDER_PATH";
  if (folder == "ucx") return "UCX_MODULE_DIR";
  if (!contains(name, "mca_") || name.starts_with("lib")) return "";
  const char* project = folder == "pmix" ? "PMIX" : name.starts_with("prte_") ? "PRTE" : "OMPI";
  return text("{}_MCA_mca_base_component_path", project);
}

}  // namespace cc::checks::trial
