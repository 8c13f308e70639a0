// Reading a launch command, and writing it back with fixes.
#pragma once

#include "clustercheck/finding.hpp"
#include "clustercheck/launch_options.hpp"
#include "lib/process/invocation.hpp"
#include "lib/process/secrets.hpp"

namespace cc {

// The line cannot be checked, for a reason that would surely stop the launch too.
struct LaunchWouldFail : Error {
  using Error::Error;
};

// A launch that the user has not named would reach its hosts through a command that may do anything.
struct UnnamedRemoteShell : Error {
  using Error::Error;
};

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

// What an option decides, as far as that limits the experiments that leave it out.
enum class PartEffect { hosts_or_ranks, placement, other };

// An option with its values, or other words of a launch line, as they are written.
struct LinePart {
  enum class Kind {
    option,
    implied_option,  // has no words: a variable stands for it, or it is a letter in another option's word
    unknown_option,
    command,        // a program, with its wrappers and arguments
    unknown_words,  // it is not certain which of them is the program
    colon,
  };
  enum class Output { none, known_place, unknown_place };

  Kind kind = Kind::option;
  Strings words = {};
  std::size_t program = 0;   // the position of the program that it belongs to
  std::string key = {};      // as in OptionSpan; empty if no fix replaces it
  int first = 0, count = 0;  // of an option that stands in the launch line itself
  PartEffect effect = PartEffect::hosts_or_ranks;
  bool is_outside_app_file = false;  // the line has an app file, whose programs take the place of its own

  // Of an option.
  std::string name = {};  // in full, and without dashes
  const LaunchOption* option = nullptr;
  Strings values = {};
  Output output = Output::none;  // a file that it makes the launcher write
  bool hides_program = false;    // it is unknown, and the launcher might take another word for the program

  // As in "-o" for -ofile, and "--mpi" for --mpi=pmix.
  std::string written_name() const;
};

// What the first word of a line is.
enum class LauncherStanding {
  known,
  unknown,      // its options are read as those of the launcher on the PATH
  site_script,  // unknown too, and --program shows which words are the programs
};

// A file from which the launcher takes options, although the line does not name it.
struct OptionFile {
  std::string path;
  std::optional<Strings> words;  // nothing if it cannot be read
};

// All that reading a line gives. It says what is written, and nothing about what may be run.
struct LaunchLine {
  Launch launch;
  LauncherStanding standing = LauncherStanding::known;
  std::vector<LinePart> parts;        // all that follows the launcher, with the content of an app file
  std::vector<Enclosure> enclosures;  // by program: what stands before it, where that can be told
  std::vector<ProgramHosts> hosts;    // by the parts of the line between colons
  Strings excluded;
  std::string app_file;
  std::vector<OptionFile> option_files;
  Strings ambiguities;  // why it is not certain what the line would start
};

// What the parser may ask of the head.
struct LaunchContext {
  std::function<bool(const std::string&)> is_program;
  std::function<std::string(const std::string&)> read_file;
  std::function<bool(const std::string&)> is_plain_file = [](const std::string&) { return false; };
  std::function<std::string(const std::string&)> variable = [](const std::string&) { return ""; };
  Strings named_programs = {};  // by --program
  std::size_t launcher_at = 0;  // where the launcher is, if --program allows unknown wrappers before it
  LauncherStanding standing = LauncherStanding::known;
};

// Whether the word names a file here that cannot be executed.
bool is_plain_file(const std::string& word);
// With this host's files and this process's variables.
LaunchContext context_on_this_host(std::function<std::string(const std::string&)> read_file);

// The launcher and its arguments, behind env, time, timeout and their kind.
Invocation look_through_launcher(const Strings& argv);

// Throws Error for a known option with a missing or senseless value. For a site's script, it throws only if
// --program does not show every program.
LaunchLine parse_launch_line(const Strings& argv, const Launcher& launcher, const LaunchContext& context);

// Those of this launcher that exist and are not empty.
std::vector<OptionFile> read_option_files(const Launcher& launcher);

// The file that an option makes the launcher write, if any.
std::optional<OutputFile> output_of(const LinePart& option);

// The change that one of the settings makes to the container runtime's options, if any does.
RuntimeChange runtime_change_in(const Settings& settings);
// The setting's option, given the words of the options that it replaces.
Strings arguments_keeping(const Setting& setting, const Strings& replaced_words);
// The launch line with the settings in place of the options that they replace, and the same as shell text.
Strings corrected_words(const Launch& launch, const Settings& settings);
std::string corrected_line(const Launch& launch, const Settings& settings);

// Hides the values that the line gives to variables and parameters outside the allow-list, and returns them.
std::vector<Secret> hide_confidential_values(Launch& launch);

}  // namespace cc
