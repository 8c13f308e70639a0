#include "clustercheck/scheduler.hpp"

namespace cc::schedulers::flux {

Scheduler scheduler() {
  return {.name = "flux",
          .title = "Flux",
          .own_launchers = {"flux"},
          .presence_variable = "FLUX_URI",
          .hosts_command = "flux getattr hostlist"};
}

}  // namespace cc::schedulers::flux
