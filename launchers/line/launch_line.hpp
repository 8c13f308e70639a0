// Reading a launch command, and writing it back with fixes.
#pragma once

#include "clustercheck/finding.hpp"
#include "lib/process/invocation.hpp"
#include "lib/process/secrets.hpp"

namespace cc {

// One option that names hosts.
struct HostSource {
  std::string option;
  std::string file = {};  // empty if the hosts are in `words`
  Strings words = {};     // each "name" or "name:slots"
  bool is_added = false;  // these hosts join those of other options, instead of replacing them
};

// Where one program's ranks may go.
struct ProgramHosts {
  std::vector<HostSource> sources;
  std::optional<int> host_count;
  int first_host = 0;          // a position in the allocation
  std::vector<int> job_parts;  // of a heterogeneous job
};

struct LaunchLine {
  Launch launch;
  std::vector<ProgramHosts> hosts;  // by the parts of the line between colons
  Strings excluded;
};

// What the parser may ask of the head.
struct LaunchContext {
  std::function<bool(const std::string&)> is_program;
  std::function<std::string(const std::string&)> read_file;
  std::function<bool(const std::string&)> is_plain_file = [](const std::string&) { return false; };
  std::function<std::string(const std::string&)> variable = [](const std::string&) { return ""; };
  // The one among the words that looks most like a program, or "".
  std::function<std::string(const Strings&)> likeliest_program = [](const Strings&) { return ""; };
  Strings named_programs = {};  // by --program
  std::size_t launcher_at = 0;  // where the launcher is, if --program allows unknown wrappers before it
};

// The launcher and its arguments, behind env, time, timeout and their kind.
Invocation look_through_launcher(const Strings& argv);

// Throws Error only for a known option with a missing or senseless value.
LaunchLine parse_launch_line(const Strings& argv, const Launcher& launcher, const LaunchContext& context);

// Forbids a trial if the launcher would take options from a file that are not all harmless.
void screen_option_files(const Launcher& launcher, const LaunchContext& context, Launch& launch);

// The change that one of the settings makes to the container runtime's options, if any does.
RuntimeChange runtime_change_in(const Settings& settings);
// The setting's option, given the words of the options that it replaces.
Strings arguments_keeping(const Setting& setting, const Strings& replaced_words);
// The launch line as shell text, with the settings in place of the options that they replace.
std::string corrected_line(const Launch& launch, const Settings& settings);

// Hides the values that the line gives to variables and parameters outside the allow-list, and returns them.
std::vector<Secret> hide_confidential_values(Launch& launch);

}  // namespace cc
