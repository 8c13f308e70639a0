// One program of a launch line, as found on the hosts that would run it.
#pragma once

#include "mpi/facts.hpp"

namespace cc::checks::mpi {

class ProgramSurvey {
 public:
  ProgramSurvey(const Cluster& cluster, std::size_t index);

  const Cluster& cluster;
  const Program& program;
  HostIds hosts;
  std::map<HostId, const Binary*> binaries;
  std::string label;        // of the results
  std::string retry_label;  // of a second look, with the head's search paths

  // The options that pass the head's search paths to the ranks; none unless that cures all the culprits.
  Settings cure_for(const HostIds& culprits) const;
};

// What keeps the program from starting: missing files, libraries and Python modules.
void judge_unrunnable(const ProgramSurvey& survey, Findings& findings);

}  // namespace cc::checks::mpi
