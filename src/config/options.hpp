// What the command line and the configuration's defaults ask for. docs/clustercheck.1 describes each option.
#pragma once

#include "clustercheck/job.hpp"
#include "config/config.hpp"

namespace cc {

// The user's own mistake. Unlike a failure of the check, it stops --exec from launching.
struct BadUsage : Error {
  using Error::Error;
};

auto as_bad_usage(const auto& step) {
  try {
    return step();
  } catch (const Error& error) {
    throw BadUsage("{}", error.what());
  }
}

struct Options {
  std::string hostfile, user, from;
  Strings host_lists, partitions, excluded;
  Strings launch;    // what follows --
  Strings programs;  // the words of `launch` that --program names
  Strings needs, writes;
  bool local = false, image = false, lint = false, exec = false, trial = false, measure = false;
  bool rehearse = false;
  bool is_here_only = false;  // the line's hosts are left alone; set by a rehearsal, and by no option
  std::string root;
  std::string launcher_in_image;  // set by the inside of --image --trial, and by no option
  bool hung = false, stacks = false;
  int pid = 0;
  std::string job;
  double watch = 0;  // seconds
  bool end_stuck = false;
  // Set by --watch for each of its looks, and by no option.
  bool is_watching = false;
  Standstill standstill;
  std::int64_t output_start = 0;

  std::string mpi = "auto", reference = "head", mesh = "auto";
  Strings only, skip, ignore;
  std::string config, checks_dir, baseline;
  std::string max_down;  // a count, or a share with %
  bool subset = false, accept = false, allow_updates = false;

  std::string transport = "auto", ssh, probe;
  Strings ssh_words;  // the value of --ssh, split as a shell would
  double timeout = 10, deadline = 0;
  int fanout = 32;
  bool no_cache = false, keep_kex = false;

  std::string format = "text", fail_on = "error";
  bool has_fail_on = false;  // it is given, on the command line or in the configuration
  Strings reports;
  bool quiet = false, verbose = false, redact = false;
  std::string save, state, write_hostfile, write_fixes;
  int settle = 1;

  std::string explain;
  bool list_checks = false;
  bool version = false;
  std::string message;  // for --help: print it and stop

  // Under --hung --job, these go to the job's first node, which only gathers.
  CC_FIELDS(hung, job, pid, stacks, only, skip, mpi, mesh, transport, ssh, ssh_words, probe, user, excluded,
            needs, writes, fanout, no_cache, keep_kex, is_watching, standstill)

  Millis login_limit() const { return Millis(static_cast<int>(timeout * 1000)); }
};

}  // namespace cc
