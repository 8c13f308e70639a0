#include "clustercheck/scheduler.hpp"

namespace cc::schedulers::pbs {

Scheduler scheduler() {
  return {.name = "pbs",
          .title = "PBS",
          .job_variables = {"PBS_JOBID"},
          .allocation_variables = {"PBS_NODEFILE"},
          .read_grant =
              [](const std::string& variable) {
                return Grant{.file = environment(variable), .is_hostfile = true};
              },
          .submit_commands = {"qsub"},
          .directive = "#PBS -",
          .control_group_marks = {"/jobid/", "/pbspro/", "/torque/"},
          .own_launchers = {"pbsdsh"},
          .on_each_node = "pbsdsh --"};
}

}  // namespace cc::schedulers::pbs
