// How a launcher's command line is read.
#pragma once

#include "clustercheck/job.hpp"

namespace cc {

// What a launcher's option does, as far as the checks care.
enum class Meaning {
  none,       // known, and of no consequence for the checks
  unread,     // it matters, and the rules do not follow it, so they are unsure
  resources,  // it asks for CPUs, memory or GPUs, which the rules leave to the trial
  // A trial leaves out these seven.
  cosmetic,  // it only changes what is printed or how long the job may run, and cannot make the launch fail
  side_effect,        // it writes files, runs other commands or reads input, so its effect stays unseen
  prolog,             // like side_effect, and it may change the ranks' environment
  output_file,        // the launcher writes that file on the head
  output_folder,      // each daemon makes that folder, and writes its ranks' output into it
  output_everywhere,  // like output_folder, on the head too; takes a path, or directives such as file=PATH
  output_pattern,     // the file is written on the head, or on the nodes if its name has %t, %n or %N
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
  program_variable,  // NAME VALUE, for one program
  export_list,       // only these names
  export_choice,     // ALL or NONE, names and assignments
  export_none,
  prefix,
  no_prefix,
  directory,
  sends_program,
  allow_root,
  app_file,    // names a file with a program and its options on each line
  rank_table,  // the program is a file with ranks and a program on each line
  setting,
};

inline bool sets_variable(Meaning meaning) {
  return meaning == Meaning::export_variable || meaning == Meaning::global_variable ||
         meaning == Meaning::program_variable;
}

struct LaunchOption {
  const char* names;  // without dashes, separated by blanks
  Meaning meaning = Meaning::none;
  int values = 0;
  const char* setting = "";  // with Meaning::setting: the variable or parameter that the option sets
};

struct Grammar {
  std::vector<LaunchOption> options;  // if two entries have the same name, the later entry wins
  std::string owner = {};    // the launcher's name, shown if its options are given to another launcher
  bool like_getopt = false;  // -n4 and -lu are short options
  bool takes_abbreviations = false;
  std::string long_dashes = "--";  // as people write its long options
  bool first_directory_is_global = false;
  bool programs_have_own_parts = false;  // the n-th program runs in the n-th part of a heterogeneous job
  bool bare_host_has_one_slot = true;    // in --host and its like
  bool takes_words_for_counts = false;   // as zero, which stands for all slots
  std::string default_mapping = {};
  Variables option_variables = {};  // for each variable that stands for an option, that option
};

}  // namespace cc
