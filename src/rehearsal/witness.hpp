// Writes the transcript. It has no say in what the script may do.
#pragma once

#include <memory>
#include <set>

#include "lib/process/process.hpp"
#include "rehearsal/lines.hpp"
#include "rehearsal/tree.hpp"

namespace cc::rehearsal {

// A process of the jail. A child begins as a copy of its parent.
struct Actor {
  struct Listing {
    const File* folder = nullptr;
    std::map<std::string, unsigned char> rest;
  };

  pid_t id = 0, parent = 0;
  std::string program;
  Place place;  // of the command that started it
  // If it interprets a script of the user's: that script and the files that it has read, by the names it
  // used.
  std::string script;
  std::shared_ptr<std::map<std::string, const File*>> files_read;
  bool awaits_marks = false;
  std::optional<std::size_t> within_launch;  // it is a part of this launch's script
  std::deque<Miss> misses;
  bool has_just_missed = false;  // its latest call for a file has failed
  std::string said;
  std::map<int, Listing> listings;  // by descriptor

  void note_miss(Miss miss);
};

// A command that a process wants to become.
struct Invoked {
  Strings words;
  Variables environment;
  File* directory = nullptr;
  File* file = nullptr;
  bool prints_to_job_output = false;
};

// Whether the path is in a folder that the system's packages fill.
bool is_in_system_folder(const std::string& path);

class Witness {
 public:
  explicit Witness(Tree& tree) : output(tree.nameless("")), tree_(tree) {}

  File& output;  // the job's standard output and error
  Transcript transcript;
  // Set while the script does nothing but sleep and look, over and over.
  std::optional<Clock::time_point> polls_since;

  void name_script(const File& file, const std::string& shown_as) { shown_names_[&file] = shown_as; }
  // The user's own scripts are those whose lines the report names.
  bool is_own(const File& file) const;

  void note_start(Actor& actor, const Invoked& command);
  // A launch by a script stands until that script starts the real launcher. Throws CapReached.
  void note_launch(Actor& actor, const Invoked& command, bool is_by_script);
  void note_skipped(Actor& actor, const Invoked& command, SkippedCommand skipped, bool may_matter);
  void note_rank_in_python(const Actor& actor);
  void note_departure(const std::string& what);
  bool may_skip_sleep();
  // The file itself, or for bash's first look at its script, a copy with marks.
  const File& file_to_read(Actor& actor, const File& file, const std::string& name);
  void hear(Actor& actor, const std::string& words);
  void note_exit(Actor& actor, int status, bool is_main);

 private:
  Source* source_named(const Actor& actor, const std::string& name);
  Place place_of(const Actor& actor, const Invoked& command);
  Place place_in(const Actor& actor, const std::string& complaint);
  void adopt_script(Actor& actor, const Invoked& command);
  void note_complaint(const Actor& actor, const std::string& words, bool is_of_shell);
  int environment_number(Variables environment);
  NamedFile file_named(const Invoked& command, int word, File*& directory);

  Tree& tree_;
  std::map<const File*, std::string> shown_names_;
  std::map<const File*, Source> sources_;
  std::set<const File*> inputs_;
  std::map<Variables, int> environments_;
  std::set<std::tuple<std::string, std::string, int>> noted_;  // by text, file and line
  std::optional<std::size_t> last_word_;                       // a complaint after which nothing has started
  int sleeps_ = 0;                                             // since the last launch
};

}  // namespace cc::rehearsal
