// How a launcher's command line is read.
#pragma once

#include "clustercheck/job.hpp"

namespace cc {

enum class Meaning {
  none,         // known, and of no consequence for the checks
  unread,       // it matters, and the rules do not follow it, so they are unsure
  side_effect,  // it writes files, runs other commands or reads input, so a trial leaves it out
  prolog,       // the same, and it may change the ranks' environment
  no_trial,     // with it, no trial can be made or trusted
  container,    // the program is inside an image
  hostfile,
  rankfile,
  hosts,
  added_hostfile,
  added_hosts,
  excluded_hosts,
  host_count,
  job_part,  // of a heterogeneous job
  ranks,
  ranks_per_host,
  one_per_host,
  cores_per_rank,
  mapping,
  by_host,
  binding,
  oversubscribe,
  hardware_threads,
  no_local,
  parameter,
  export_variable,   // NAME or NAME=VALUE
  global_variable,   // NAME VALUE
  program_variable,  // the same, for one program
  export_list,       // only these names
  export_choice,     // ALL or NONE, names and assignments
  export_none,
  prefix,
  no_prefix,
  directory,
  sends_program,
  allow_root,
  app_file,    // a program with its options on each line
  rank_table,  // the program is a file with ranks and a program on each line
  setting,
};

struct LaunchOption {
  const char* names;  // without dashes, separated by blanks
  Meaning meaning = Meaning::none;
  int values = 0;
  const char* setting = "";  // the variable or parameter that stands for it, with Meaning::setting
};

struct Grammar {
  std::vector<LaunchOption> options;  // a later entry replaces an earlier one of the same name
  Strings parameters_with_side_effects = {};
  bool like_getopt = false;  // -n4 and -lu are short options, and long ones may be cut short
  bool first_directory_is_global = false;
  bool programs_have_own_parts = false;  // the n-th program runs in the n-th part of a heterogeneous job
  bool bare_host_has_one_slot = true;    // in --host and its like
  std::string default_mapping = {};
  Variables option_variables = {};  // by variable, the option that it stands for
};

}  // namespace cc
