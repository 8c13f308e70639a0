// What a snapshot keeps of a run's trial launches, besides the hosts' answers.
#pragma once

#include "trial/record/inquiry.hpp"

namespace cc {

// In a trial's line, these words stand for paths that are only known once the hosts are prepared.
constexpr const char* stand_in_word = "@STAND-IN@";
// With a program's number after it: a stand-in that takes the place of just one word, and ignores the rest.
constexpr const char* named_stand_in_word = "@NAMED-STAND-IN@";
constexpr const char* hostfile_word = "@HOSTFILE@";

struct TrialObstacle {
  std::string reason;     // empty if nothing stands in the trial's way
  bool is_doubt = false;  // it is unclear what the launch would do, so the run is incomplete
};

// A launch line whose programs are replaced by a stand-in, which takes the program's number as its argument.
struct TrialLine {
  std::string cure;           // a digest of the corrections in it; empty for the line as it was given
  std::string obstacle;       // why the line must not be run
  HostIds hosts;              // the hosts that the line lists
  bool in_doubt = false;      // the obstacle is a doubt about the line, which leaves the run incomplete
  bool is_flattened = false;  // the head starts every daemon, although the real launch would use a tree
  bool uses_own_ssh = false;  // the launcher logs in through the ssh that the trial puts on its PATH
  std::string name = {};      // its results are saved under this name, which is unique in the run
  OwnWord<Strings> setting_keys = {};  // of the corrections
  RuntimeChange runtime_change = {};   // among the corrections
  // The culprits of the rules' errors. A launch that waits on them need not be waited out, least of all if
  // each error is a firewall that no pass would disprove.
  HostIds named_culprits = {};
  bool are_firewalled = false;
  std::string objection =
      {};  // an error that the rules find in the corrected line, which is then not launched
  CC_FIELDS(objection, named_culprits, are_firewalled, setting_keys, runtime_change, name, cure, obstacle,
            hosts, in_doubt, is_flattened, uses_own_ssh)

  // Never saved, since they may hold secrets.
  Strings argv = {};
  Variables variables = {};  // an empty value removes one
  std::string hostfile = {};
  std::vector<Strings> commands = {};  // by program, if the corrections change any

  // An experiment's line is never saved. It has failed as soon as any rank has.
  bool is_experiment = false;
  std::int64_t patience_ms = 0;  // how long nothing may advance, if that is less than usual
  bool is_called_off = false;
  bool patches_daemons = false;
};

// One trial launch. Several may use the same folder.
struct Attempt {
  std::string mark, name;
  CC_FIELDS(mark, name)
};

struct TrialRecord {
  std::vector<TrialLine> lines;  // in the order of their launches; the first is the line as it was given
  Inquiry inquiry;               // into the failure of that first launch
};

}  // namespace cc
