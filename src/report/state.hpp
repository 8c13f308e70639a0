// What earlier runs have reported, so that cron mails only news. docs/formats.md describes the file.
#pragma once

#include "model/outcome.hpp"

namespace cc {

struct State {
  struct Entry {
    std::string code, host, subject;  // together, these identify a finding
    Severity severity = Severity::note;
    std::string value, message;  // as last reported
    int runs = 0;                // how many runs in a row saw it, counted until it is reported
    bool reported = false;
    Strings witnesses = {};  // a few of the hosts that saw it
    // A finding that has gone is remembered for some runs, to see whether it comes back.
    int runs_without = 0, returns = 0;
    std::string request = {};  // the name of the ExtraRequest that it answers, if any
    CC_FIELDS(code, host, subject, severity, value, message, runs, reported, witnesses, runs_without, returns,
              request)
  };
  std::string format;
  int schema = 0;
  std::vector<Entry> findings;
  CC_FIELDS(format, schema, findings)
};

// Something that a run looks at only because it was asked to, such as one site check or a path of --needs.
struct ExtraRequest {
  std::string name;
  std::function<bool(const Finding&)> covers;
};

// A missing file is an empty state. Throws Error for one that is damaged or newer.
State load_state(const std::string& path);
// Held from loading to saving, so that overlapping runs take turns. It ends with the process.
Fd lock_state(const std::string& path);
// A new file that root makes belongs to the owner of its folder. Throws Error.
void save_state(const std::string& path, const State& state);
// Updates the state and returns the news. A finding is reported once seen in `settle` runs in a row,
// or once it has come back twice.
std::vector<Change> advance_state(State& state, const Job& job, const Outcome& outcome,
                                  const std::vector<ExtraRequest>& requests, int settle);

}  // namespace cc
