// The command line. docs/clustercheck.1 describes it.
#pragma once

#include "policy/config.hpp"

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
  Strings launch;  // what follows --
  bool local = false, image = false, lint = false, exec = false, trial = false, measure = false;
  std::string root;

  std::string mpi = "auto", reference = "head", mesh = "auto";
  Strings only, skip, ignore;
  std::string config, checks_dir, baseline;

  std::string transport = "auto", ssh, probe;
  double timeout = 10, deadline = 0;
  int fanout = 32;
  bool no_cache = false, keep_kex = false;

  std::string format = "text", fail_on = "error";
  Strings reports;
  bool quiet = false, verbose = false, redact = false;
  std::string save, state, write_hostfile, write_fixes;
  int settle = 1;

  std::string explain;
  bool list_checks = false;
  bool version = false;
  std::string message;  // for --help: print it and stop
};

// The configuration's defaults fill in what the command line leaves open. Throws Error.
Options parse_options(const Strings& arguments, const Config& config = {});

Strings long_options();

// Splits the value of --ssh into words, honouring quotes.
Strings split_command(const std::string& command);

}  // namespace cc
