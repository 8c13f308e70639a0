// How a launcher's command line is read.
#pragma once

#include "clustercheck/job.hpp"

namespace cc {

enum class Meaning {
  none,       // known, and of no consequence for the checks
  unread,     // it matters, and the rules do not follow it, so they are unsure
  resources,  // it asks for CPUs, memory or GPUs, which the rules leave to the trial
  // A trial leaves out these seven.
  cosmetic,  // it only changes what is printed or how long the job may run, and cannot make the launch fail
  side_effect,        // it writes files, runs other commands or reads input, so its effect stays unseen
  prolog,             // the same, and it may change the ranks' environment
  output_file,        // the launcher writes that file on the head
  output_folder,      // each daemon makes that folder, and writes its ranks' output into it
  output_everywhere,  // the launcher does so too; the value is a path, or directives such as file=PATH
  output_pattern,     // srun's: on the head, or with %t, %n or %N on the nodes
  no_trial,           // with it, no trial can be made or trusted
  container,          // the program is inside an image
  hostfile,
  rankfile,
  hosts,
  added_hostfile,
  added_hosts,
  excluded_hosts,
  host_count,
  first_host,  // its position in the allocation
  job_part,    // of a heterogeneous job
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
  parameter_file,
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
  std::string owner = {};             // the launcher's name, for a line that gives its options to another
  bool like_getopt = false;           // -n4 and -lu are short options
  bool takes_abbreviations = false;
  bool first_directory_is_global = false;
  bool programs_have_own_parts = false;  // the n-th program runs in the n-th part of a heterogeneous job
  bool bare_host_has_one_slot = true;    // in --host and its like
  std::string default_mapping = {};
  Variables option_variables = {};  // by variable, the option that it stands for
};

}  // namespace cc
