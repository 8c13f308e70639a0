// What of a launch line may go into a trial. Whatever stays out is judged apart, or recorded as unseen.
#pragma once

#include "clustercheck/launch_options.hpp"
#include "launchers/line/launch_line.hpp"
#include "lib/process/harm.hpp"

namespace cc {

// A known option, as the line has it.
struct WrittenOption {
  const LaunchOption& option;
  Strings words;  // as written: the option itself, and then its values
  Strings values;
};

// Returns the option's words for the trial, or none.
Strings screen_option(const WrittenOption& written, const LaunchContext& context, Launch& launch);
// Records this process's variables that the trial will not get.
void screen_environment(Launch& launch);
// The stand-in replaces a program's wrappers too, so this records which of them each rank may try separately.
void screen_wrappers_of_program(const Invocation& invocation, Launch& launch);
// Tries the harmless wrappers before the launcher, and records the others as unseen. With the consent of
// --program, the trial keeps those.
void screen_wrappers_of_launcher(const Invocation& invocation, bool has_consent, Launch& launch);

}  // namespace cc
