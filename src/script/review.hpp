// What a rehearsal means for the real job. A failure is a finding only if the real job would meet it too.
#pragma once

#include "clustercheck/script.hpp"
#include "rehearsal/rehearsal.hpp"
#include "script/outline.hpp"

namespace cc::script {

using rehearsal::Place;

// What the rehearsal could only guess, since no node and no job exist yet.
struct Guesses {
  Strings variables;  // also those that the script works out from them
  bool is_on_other_host = false;
  bool follows_other_job = false;
  Strings folders = {};              // that the nodes are taken to have
  std::string variable_prefix = {};  // of the scheduler's own
  std::string spool_folder = {};     // where the scheduler keeps its copy of the script
  Strings captured = {};             // the variables that the script fills from a command's output

  // Adds the variables that the scripts work out from others, or from a look at this machine.
  void follow(const Outline& script);
  bool affect(const std::string& source) const;
  // Whether the words of a line may come from what a command has printed. Outside a shell, any may.
  bool uses_output(const std::string& source) const;
};

// The command, and all that it is to find in the jail. Fills in the guesses.
rehearsal::Stage stage_for(const Submission& submission, Guesses& guesses);
rehearsal::Stage stage_for(const Strings& command);

// Of the #! line and the syntax. Returns whether the script can start.
bool judge_interpreter(const Submission& submission, Millis limit, Findings& findings);

// What the rehearsal has left out that may change what follows, or "".
std::string doubt_after(const rehearsal::Departures& departures);

// What a failure takes from the lines that follow it.
enum class Loss { nothing, environment, files };

class Review {
 public:
  Review(const rehearsal::Transcript& seen, Guesses known_guesses, Findings& results)
      : transcript(seen), guesses(std::move(known_guesses)), findings(results) {
    for (const auto& script : transcript.scripts) guesses.follow(outlines.emplace_back(outline_of(script)));
    unreached_launches = find_unreached_launches();
  }

  const rehearsal::Transcript& transcript;
  Guesses guesses;
  Findings& findings;
  std::vector<Outline> outlines;  // of the transcript's scripts

  // The lines of the first script that have a launcher, and that the rehearsal has not reached.
  std::vector<int> unreached_launches;

  OutlineLine line_at(const Place& place) const;

  Finding& add(const Place& place, std::string code, Severity severity, const std::string& message);
  // The same, with the script's line as its first detail.
  Finding& add_quoting(const Place& place, std::string code, Severity severity, const std::string& message);
  bool has_error() const;
  // For a failure that may come from the rehearsal itself.
  void doubt(const Place& place, const std::string& what, const std::string& reason);
  // Why something that the script lacks may be there in the real job, or "".
  std::string doubt_about_file(const std::string& lacking, const rehearsal::Departures& departures) const;

  // Why the real job may never get to that line, or "".
  std::string doubt_about_branch(const Place& place, const rehearsal::Departures& departures) const;
  // Why a launch's words may be others in the real job, or "".
  std::string doubt_about_words(const rehearsal::SeenLaunch& launch) const;

  // The latest finding takes this from all that follows the given number of launches.
  void note_loss(Loss loss, int launches);
  // Whether an earlier finding explains such a lack. That finding then is an error.
  bool is_explained(Loss loss, int launches);
  // The same for a failure that was doubted: what follows from it is doubted too.
  void note_doubted_loss(Loss loss) { add_once(doubted_losses_, loss); }
  std::string doubt_about_loss(Loss loss) const {
    return loss != Loss::nothing && has(doubted_losses_, loss) ? "an earlier line may work there" : "";
  }
  bool has_doubts() const { return doubts_ > 0; }
  // Says how many doubts were left out, and which branches were not seen.
  void finish();

 private:
  std::vector<int> find_unreached_launches() const;

  struct Cause {
    Loss loss;
    int launches;
    std::size_t finding;
  };
  std::vector<Cause> causes_;
  std::vector<Loss> doubted_losses_;
  std::size_t doubts_ = 0;
};

// The complaints of the script's commands, and how it ended.
void judge_failures(Review& review);

// The record for the snapshot, without the values of variables.
ScriptRecord record_of(ScriptRecord record, const Findings& findings, const rehearsal::Transcript& transcript,
                       const std::string& script);

}  // namespace cc::script
