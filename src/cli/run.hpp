// One run, from options to reports.
#pragma once

#include "cli/options.hpp"

namespace cc {

constexpr int exit_findings = 1, exit_usage = 2, exit_nagios_unknown = 3, exit_launch_stopped = 125;

constexpr const char* script_check = "script";

// Returns the exit status. Under --exec it is 0 if the launch may go ahead. Throws Error.
int check_and_report(const Options& options, const Config& config);

// Throws Error for options that contradict each other or name something unknown.
void validate(const Options& options);
Strings selected_checks(const Options& options);
Vocabulary vocabulary();

std::string describe_version(bool with_libraries);
std::string list_checks(bool with_codes);
std::string explain(const std::string& code);

}  // namespace cc
