// What the experiments have shown. This goes by their record alone, and not by how they were chosen.
#pragma once

#include "trial/record/inquiry.hpp"

namespace cc::checks::trial {

struct Conclusions {
  bool ran_again = false;  // with nothing changed

  HostIds rest;      // the most hosts that ran together
  HostIds culprits;  // each has failed twice beside hosts of the rest
  HostIds partners;  // where a culprit fails beside one host only, that host
  HostIds cleared;   // these ran beside another host
  HostIds passed_alone, failed_alone;

  Changes changes;  // the fewest with which a launch passed
  // They have passed twice, once on the whole line, and since then the launch has failed without them.
  bool changes_are_confirmed = false;
};

Conclusions conclusions_of(const Inquiry& inquiry);

}  // namespace cc::checks::trial
