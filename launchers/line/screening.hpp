// What of a launch line may go into a trial. Whatever stays out is judged apart, or recorded as unseen.
#pragma once

#include "lib/process/harm.hpp"
#include "clustercheck/launch_options.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {

// A known option, as the line has it.
struct WrittenOption {
  const LaunchOption& option;
  Strings words;  // all of them, the option's own first
  Strings values;
};

// Returns the option's words for the trial, or none.
Strings screen_option(const WrittenOption& written, const LaunchContext& context, Launch& launch);
// Records this process's variables that the trial will not get.
void screen_environment(Launch& launch);
// The trial starts the stand-in in their place, so each rank tries them on its own, if it may.
void screen_wrappers_of_program(const Invocation& invocation, Launch& launch);
// Tries those that are harmless.
void screen_wrappers_of_launcher(const Invocation& invocation, Launch& launch);

}  // namespace cc
