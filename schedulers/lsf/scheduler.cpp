#include "clustercheck/scheduler.hpp"

namespace cc::schedulers::lsf {
namespace {

Grant read_grant(const std::string& variable) {
  if (variable == "LSB_DJOB_HOSTFILE") return {.file = environment(variable), .is_hostfile = true};
  const Strings words = split(environment(variable));
  if (words.size() % 2 != 0) throw Error("expected pairs of host and count");
  Grant grant;
  for (std::size_t index = 0; index < words.size(); index += 2)
    grant.shares.push_back({words[index] + ":" + words[index + 1]});
  return grant;
}

}  // namespace

Scheduler scheduler() {
  return {.name = "lsf",
          .title = "LSF",
          .job_variables = {"LSB_JOBID"},
          .allocation_variables = {"LSB_MCPU_HOSTS", "LSB_DJOB_HOSTFILE"},
          .read_grant = read_grant,
          .submit_commands = {"bsub"},
          .directive = "#BSUB -",
          .control_group_marks = {"/job."},
          .own_launchers = {"blaunch", "jsrun", "lrun"},
          .on_each_node = "blaunch"};
}

}  // namespace cc::schedulers::lsf
