// Everything that a run observed.
#pragma once

#include <unordered_map>

#include "clustercheck/finding.hpp"
#include "clustercheck/operation.hpp"
#include "clustercheck/script.hpp"
#include "lib/ssh/openssh.hpp"

namespace cc {

CC_ENUM(Reach, not_tried, reached, login_failed, no_probe, not_started, lost, out_of_time, not_needed)
enum class Via { nothing, local, ssh, remote_shell, step, task };
constexpr const char* value_names(Via /*via*/) { return "nothing, local, ssh, remote_shell, srun, qrsh"; }

// What kept a host from being reached, where that decides the fix. Snapshots of release 0.1 have `unsaid`.
enum class LoginProblem {
  unsaid,
  none,
  went_silent,
  step_refused,
  no_remote_shell,
  lacks_libraries,
  job_is_gone,
  failed_setup,
  library_path
};
constexpr const char* value_names(LoginProblem /*fault*/) {
  return "unsaid, none, went_silent, refused_by_srun, no_remote_shell, lacks_libraries, job_is_gone, "
         "failed_setup, library_path";
}

// How the attempt to start the probe on a host went.
struct Login {
  Reach reach = Reach::not_tried;
  Via via = Via::nothing;
  Quotation reason;  // why the host was not reached
  SshTarget target;
  SshSetup setup;
  SshLog log;
  bool small_packets = false;  // the session only worked with a reduced segment size
  LoginProblem problem = LoginProblem::none;
  Quotation refused_task =
      {};  // why the scheduler started none there, so that the rest is about a login instead
  CC_FIELDS(refused_task, reach, via, reason, target, setup, log, small_packets, problem)
  CC_SAVED_AS("problem=hitch")
};

CC_ENUM(Ending, answered, timed_out, failed)

// One host's answer to one task.
struct Result {
  Ending ending = Ending::answered;
  Value facts;
  std::string error;
  std::int64_t asked_ms = 0, answered_ms = 0;  // the head's wall clock, for timed tasks
};

// ssh or a scheduler's command, which does not start on the head because of LD_LIBRARY_PATH.
struct BrokenTool {
  std::string name;
  Quotation complaint;
  std::vector<FilePath> folders;  // it starts without these
  CC_FIELDS(name, complaint, folders)
};

// What the head found out by itself, before any host was contacted.
struct HeadFacts {
  HostNames head_aliases;  // the entries that resolve to the head, whatever the launcher thinks
  std::string head_shell;
  std::string job_id;               // the scheduler's number for the job
  std::string allocation_file;      // the scheduler's list of the job's hosts, if it writes one
  HostNames outside_allocation;     // listed hosts that the scheduler has not given to the job
  bool ignores_allocation = false;  // the launcher would not find the scheduler's hosts
  bool is_heterogeneous =
      false;  // the reason for that: only the scheduler's own launcher reads their variables
  bool sees_first_part =
      false;  // the launcher finds that part's hosts, as in a batch job, and they are too few
  Quotation scheduler_problem;  // why it could not be asked for its nodes
  std::vector<Node> out_of_service;
  std::vector<Remark> dead_partitions;  // all their nodes are down or drained
  std::optional<BrokenTool> broken_tool;
  std::optional<ScriptRecord> script;
  std::optional<JobEnd> job_end;  // under --watch, of a job that has died
  std::string memory_limit;       // for a job that runs or has died, as in "500 MiB on each node (--mem)"
  CC_FIELDS(job_end, memory_limit, script, broken_tool, head_aliases, head_shell, job_id, allocation_file,
            outside_allocation, ignores_allocation, is_heterogeneous, sees_first_part, scheduler_problem,
            out_of_service, dead_partitions)
  CC_SAVED_AS("scheduler_problem=slurm_problem")
};

class Evidence {
 public:
  using ResultsByHost = std::map<HostId, Result>;

  HeadFacts head;
  std::vector<Login> logins;  // by host
  std::map<std::string, ResultsByHost> results;

  const Login& login(HostId host) const { return logins[static_cast<std::size_t>(host)]; }
  const Result* result(const std::string& key, HostId host) const;

  // For after results have been replaced. It ends the life of all facts that were handed out.
  void forget_decoded_facts() { decoded_.clear(); }

  // The facts that a host gave, or null. They stay valid as long as the evidence.
  template <class Arguments, class Facts>
  const Facts* facts(Operation<Arguments, Facts> operation, HostId host, std::string_view label = "") const {
    const Result* found = result(result_key(operation.name, label), host);
    if (found == nullptr || found->ending != Ending::answered) return nullptr;
    auto& decoded = decoded_[operation.name][found->facts.node().get()];
    if (!decoded) decoded = std::make_shared<Facts>(decode_facts<Facts>(found->facts));
    return static_cast<const Facts*>(decoded.get());
  }

 private:
  // Hosts that gave the same answer share one value, and it is decoded once.
  mutable std::map<std::string_view, std::unordered_map<const void*, std::shared_ptr<const void>>> decoded_;
};

}  // namespace cc
