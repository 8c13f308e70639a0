// One program of a launch line, as found on the hosts that would run it.
#pragma once

#include "mpi/facts.hpp"

namespace cc::checks::mpi {

// If a program has an enclosure, the hosts look at the runtime or the first wrapper, and the trial's ranks
// look at the program inside.
enum class Side { outside, inside };

class ProgramSurvey {
 public:
  ProgramSurvey(const Cluster& cluster, std::size_t index, Side side = Side::outside);

  const Cluster& cluster;
  const Program& program;
  Side side;
  std::string path;   // of the program on this side, as written
  std::string place;  // as in " in app.sif", or empty
  HostIds hosts;
  std::map<HostId, const Binary*> binaries;
  std::vector<const ProgramSighting*> sightings;  // of the inside
  std::string label;                              // of the results
  std::string retry_label;                        // of a second look, with the head's search paths

  // The options that pass the head's search paths to the ranks; none unless that cures all the culprits.
  Settings cure_for(const HostIds& culprits) const;

 private:
  void gather_sightings(std::size_t index);
};

// What keeps the program from starting: missing files, libraries and Python modules.
void judge_unrunnable(const ProgramSurvey& survey, Findings& findings);

// The image of a program that runs in a container.
Tasks plan_container_image(const ProgramSurvey& outside);
// `entered` has the hosts on which a rank got inside, which proves that the image is there.
void judge_container_image(const ProgramSurvey& outside, const HostIds& entered, Findings& findings);

}  // namespace cc::checks::mpi
