// What a rehearsal saw. It says what happened, and nothing about what that means for the real job.
#pragma once

#include "lib/base/codec.hpp"

namespace cc::rehearsal {

// A line of one of the user's own scripts.
struct Place {
  std::string file;
  int line = 0;              // 0 if it is not known
  std::string source;        // that line with its continuations
  int script = 0;            // with a line, a position in Transcript::scripts
  bool is_indirect = false;  // the line has only called the site's code, in which the event happened
  CC_FIELDS(file, line, source, script, is_indirect)
};

// How the rehearsal had departed from the real job by the time of an event.
struct Departures {
  int launches = 0;         // that were skipped, and might have changed something
  std::string first_other;  // as in "./prepare was skipped"
  CC_FIELDS(launches, first_other)
};

CC_ENUM(Standing, real, made, made_folder, missing, directory_of_ranks)

// What one word of a launch line names, as the script has left the files.
struct NamedFile {
  int word = 0;
  std::string name;    // the word, or what follows its "="
  std::string option;  // what precedes that, or else the word before
  Standing standing = Standing::missing;
  // For `real`, the file that has the content. For `made`, a copy if an option of the launcher's may name it.
  // Otherwise the full name.
  std::string path;
  bool is_in_made_folder = false, has_new_mode = false;
  CC_FIELDS(word, name, option, standing, path, is_in_made_folder, has_new_mode)
};

struct SeenLaunch {
  Strings words;
  std::string launcher;        // its real file; empty if the script has made it
  bool is_by_script = false;   // that file is a script, which has started no real launcher
  std::string directory;       // of the ranks, as the script knows it
  std::string real_directory;  // that, or else the nearest folder above it that really exists
  int environment = 0;         // a position in Transcript::environments
  bool has_made_search_path = false;
  std::vector<NamedFile> files;
  Place place;
  Departures departures;
  CC_FIELDS(words, launcher, is_by_script, directory, real_directory, environment, has_made_search_path,
            files, place, departures)
};

// A command that was not run, and is no launch. Repeats from one line are left out.
struct SkippedCommand {
  std::string name;
  std::string path = {};  // of its real file, if that is a program of the user's
  bool calls_mpi = false;
  int environment = 0;
  Place place = {};
  CC_FIELDS(name, path, calls_mpi, environment, place)
};

CC_ENUM(Use, look, read, write, enter, execute)

// A call that has failed for its path.
struct Miss {
  Use use = Use::look;
  std::string name;     // as the script gave it
  std::string lacking;  // the full name of the first part that is missing or closed
  int error = 0;
  CC_FIELDS(use, name, lacking, error)
};

// A line that a shell wrote to its standard error, or all that another process wrote there before it failed.
struct Complaint {
  std::string program, text;
  bool is_of_shell = false;
  std::optional<Miss> miss;  // the latest whose name is in the text
  Place place;
  Departures departures;
  bool is_last_word = false;  // the script started nothing after it, and ended with a failure
  CC_FIELDS(program, text, is_of_shell, miss, place, departures, is_last_word)
};

struct Transcript {
  std::string obstacle;  // why nothing was rehearsed
  std::string cut;       // the cap that ended the rehearsal, as in "the limit of 20 s"
  int status = 0;
  std::optional<Miss> last_miss;  // if the script has done nothing else since
  Place last_place;
  Departures departures;
  std::vector<SeenLaunch> launches;
  std::vector<SkippedCommand> skipped;
  std::vector<Complaint> complaints;
  std::vector<Variables> environments;
  Strings scripts;  // the texts of the user's own
  Strings inputs;   // the user's real files that were read
  // To learn what must not be quoted: the beginnings of those that a shell read, and variables.
  Strings sourced;
  Variables credentials;
  CC_FIELDS(inputs, sourced, credentials, obstacle, cut, status, last_miss, last_place, departures, launches,
            skipped, complaints, environments, scripts)
};

}  // namespace cc::rehearsal
