// The one answer to "may this be launched?". Every trial launch of a run is written from one TrialPlan.
//
// The hosts check once more at the last moment, on the very words that they execute: see may_run, and
// src/trial/host/vetting.cpp.
#pragma once

#include "clustercheck/starter.hpp"
#include "launchers/line/launch_line.hpp"
#include "trial/record/record.hpp"

namespace cc {

// What the user has allowed.
struct Consent {
  bool to_launch = true;  // false under --lint, and without the check trial
  Strings programs = {};  // by --program: all that stands before such a word may be run
};

// What building the job has shown, besides the line.
struct Circumstances {
  bool starts_other_launcher = false;  // than the one that --mpi names
  bool has_hostfile_on_stream = false;
  bool leaves_out_hosts = false;  // -x names some that the line would use
  bool has_only_loopback = false;
  int hosts_to_choose_from = 0;  // the size of the allocation; 0 if the line picks its own hosts
};

// The words that a trial has in place of one part of the line.
struct PlannedPart {
  LinePart::Kind kind = LinePart::Kind::option;
  Strings words;
  std::string key = {};  // this and the next three are as in LinePart
  int first = 0, count = 0;
  PartEffect effect = PartEffect::hosts_or_ranks;
};

// How the launcher's ssh is kept from becoming a master connection.
struct SshGuard {
  Variables variables = {};                         // an empty value removes one
  Strings replaced_keys = {};                       // of the line's options that those variables replace
  bool is_flattened = false, uses_own_ssh = false;  // as in TrialLine
};

// What keeps the probes' job step, or their tasks, from changing the outcome of the trial's.
struct StepPlan {
  Strings pinning = {};      // options that name the nodes which the real step would get
  Variables variables = {};  // they let the step overlap others
  Strings options = {};      // they keep daemons from starting other daemons, where each needs a task
  bool is_flattened = false;
  bool may_hide_wait = false;  // with those, it does not wait for the step that this process runs in
};

struct TrialPlan {
  TrialObstacle obstacle;  // if there is one, nothing is launched

  // What is run.
  Strings launcher;                   // its word, and the wrappers before it that a trial keeps
  std::vector<PlannedPart> parts;     // what follows, with stand-ins, and without all that may do harm
  std::vector<Enclosure> enclosures;  // by program, what each rank runs on its stand-in
  SshGuard ssh_guard;
  StepPlan step;
  bool starts_by_consent = false;  // `launcher` has a word that is no known launcher or harmless wrapper
  bool is_verbatim = false;        // the launcher is a site's script, to which a trial adds no option
  Strings file_parameters;  // the MCA parameters that lead to files which the hosts must vet, as NAME=VALUE
  Circumstances circumstances;

  // What stays unseen. These are the members of Launch and Program with the same names.
  Strings unseen;
  bool withholds_code = false, withholds_arguments = false;
  Variables failed_wrappers;
  std::string advice;
  Strings advice_by_program;
};

// The line may be empty; the trial then starts one rank on each host. Reads this process's environment and
// this host's files, asks ssh for its configuration and the scheduler for its steps, and tries harmless
// wrappers on /bin/true.
TrialPlan plan_trial(const LaunchLine& line, const Consent& consent, const Job& job,
                     const Circumstances& circumstances = {});

// Puts on the job's record what the checks need to know of the plan.
void record_plan(const TrialPlan& plan, Launch& launch);

}  // namespace cc
