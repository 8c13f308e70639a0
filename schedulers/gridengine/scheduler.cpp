#include "schedulers/gridengine/grid_engine.hpp"

namespace cc::schedulers::gridengine {

Scheduler scheduler() {
  return {.name = "grid_engine",
          .title = "Grid Engine",
          .job_variables = {"JOB_ID"},
          .allocation_variables = {"PE_HOSTFILE"},
          .read_grant = [](const std::string& variable) { return Grant{.file = environment(variable)}; },
          .submit_commands = {"qsub"},
          .remote_shell = "qrsh",
          .directive = "#$ -",
          .supervisors = {{"sge_shepherd", "sge_shepherd-"}},
          .task_shell = &task_shell(),
          .live_jobs = &live_jobs()};
}

}  // namespace cc::schedulers::gridengine
