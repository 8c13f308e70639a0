// A corrected command must pass the rules too, since one trial may pass by luck, as by the order of its
// connections.
#pragma once

#include "trial/drive/launches.hpp"

namespace cc {

// Gathers and judges again, as for the corrected launch. Returns the first error, or "". The snapshot is as
// it was afterwards.
std::string objection_to_cure(const Outcome& outcome, const Job& corrected, Collection& collection,
                              Snapshot& snapshot, const Judges& judges);

}  // namespace cc
