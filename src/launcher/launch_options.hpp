// The options of each launcher's command line.
#pragma once

#include "clustercheck/job.hpp"

namespace cc {

enum class Meaning {
  none,         // known, and of no consequence for the checks
  side_effect,  // it writes files, runs other commands or reads input, so a trial leaves it out
  prolog,       // the same, and it may change the ranks' environment
  no_trial,     // with it, no trial can be made or trusted
  hostfile,
  hosts,
  excluded_hosts,
  host_count,
  ranks,
  ranks_per_host,
  one_per_host,
  mapping,
  by_host,
  binding,
  oversubscribe,
  hardware_threads,
  no_local,
  parameter,
  export_variable,
  global_variable,
  program_variable,
  export_list,
  export_none,
  prefix,
  no_prefix,
  directory,
  sends_program,
  allow_root,
  app_file,
  setting,
};

struct LaunchOption {
  Meaning meaning = Meaning::none;
  int values = 0;
  std::string setting = {};  // the variable that stands for it, with Meaning::setting
};

// By name without leading dashes.
const std::map<std::string, LaunchOption>& launch_options(LauncherKind kind);

}  // namespace cc
