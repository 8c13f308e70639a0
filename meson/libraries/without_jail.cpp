// Takes the jail's place in a build without libseccomp.
#include "rehearsal/supervisor.hpp"

namespace cc::rehearsal {

Transcript supervise(const Stage& /*stage*/, const std::string& /*scratch_folder*/) {
  Transcript nothing;
  nothing.obstacle = "this clustercheck was built without libseccomp";
  return nothing;
}

}  // namespace cc::rehearsal
