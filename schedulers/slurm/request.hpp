// What an sbatch command asks for. Its line overrides the SBATCH_ variables, and those the script's header.
#pragma once

#include "clustercheck/script.hpp"

namespace cc::schedulers::slurm {

struct Request {
  struct Option {
    std::string value;
    int line = 0;  // of the script; 0 if it is set elsewhere
  };
  std::map<std::string, Option> options;  // by their long names
  bool has_parts = false;                 // it is a heterogeneous job
  Strings script;                         // its name and arguments

  bool has(const std::string& name) const { return options.contains(name); }
  std::string value(const std::string& name) const { return has(name) ? options.at(name).value : ""; }
  int line(const std::string& name) const { return has(name) ? options.at(name).line : 0; }
  // The number that the value begins with, or 0.
  int count(const std::string& name) const;
};

// Up to the first word that is no option. `line` is noted with each option.
Request read_options(const Strings& words, int line = 0);
// Adds what the variables and the header ask for, and reports the directives that sbatch would ignore.
void read_header(const std::string& name, const std::string& script, Request& request, Findings& findings);
// Of a time as sbatch takes it; nothing for any other text, such as UNLIMITED.
std::optional<std::int64_t> minutes_in(const std::string& time);

// What sbatch --test-only and scontrol have told.
struct Forecast {
  Strings nodes;
  int cpus = 0;
  std::string partition, cluster, spool_folder, version;
};

Resources resources_of(const Request& request, const Forecast& forecast);
// Fills in how the script would be started.
void describe_start(const Request& request, const Forecast& forecast, Submission& submission);
// After describe_start.
void judge_files(const Request& request, const Forecast& forecast, Submission& submission);

}  // namespace cc::schedulers::slurm
