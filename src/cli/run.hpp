// One run, from options to reports.
#pragma once

#include "cli/criteria.hpp"
#include "cli/options.hpp"

namespace cc {

constexpr int exit_findings = 1, exit_usage = 2, exit_nagios_unknown = 3, exit_ended_as_stuck = 124,
              exit_launch_stopped = 125;

constexpr const char* script_check = "script";

// Returns the exit status. Under --exec it is 0 if the launch may go ahead. Throws Error.
int check_and_report(const Options& options, const Config& config);

// For a further report within one run, which has no say in the exit status.
void judge_and_publish(Snapshot& snapshot, const Criteria& criteria, Clock::time_point began);

// Throws Error for options that contradict each other or name something unknown.
void validate(const Options& options);
Strings selected_checks(const Options& options);
Vocabulary vocabulary();

std::string describe_version(bool with_libraries);
std::string list_checks(bool with_codes);
// Takes a finding's code, or a message that a launcher has printed.
std::string explain(const std::string& words);

}  // namespace cc
