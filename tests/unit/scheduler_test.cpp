#include "clustercheck/scheduler.hpp"

#include "job/host_list.hpp"
#include "support.hpp"

using namespace cc;

TEST_CASE("schedulers: the first whose variables are set gives the hosts and the job's number") {
  struct Row {
    Variables variables;
    const char *scheduler, *hosts, *job;
  };
  const std::vector<Row> rows{
      {{}, no_scheduler, "", ""},
      {{{"SLURM_JOB_ID", "7"}, {"SLURM_JOB_NODELIST", "n[1-2]"}, {"SLURM_TASKS_PER_NODE", "3(x2)"}},
       "slurm",
       "n1:3 n2:3",
       "7"},
      {{{"LSB_JOBID", "8"}, {"LSB_MCPU_HOSTS", "a 2 b 4"}}, "lsf", "a:2 b:4", "8"},
      {{{"SLURM_NODELIST", "n1"}, {"SLURM_JOB_CPUS_PER_NODE", "5"}, {"LSB_MCPU_HOSTS", "a 2"}},
       "slurm",
       "n1:5",
       ""},
      {{{"PBS_JOBID", "9.server"}, {"PBS_NODEFILE", "/nonexistent"}}, no_scheduler, "", "9"},
  };
  for (const auto& [variables, scheduler, hosts, job] : rows) {
    const ChangedEnvironment environment({.cleared = true, .unset = {}, .set = variables, .directory = ""});
    const Allocation allocation = read_allocation();
    Strings shares;
    for (const Host& host : allocation.hosts.hosts())
      shares.push_back(text("{}:{}", host.name, host.slots.value_or(0)));
    CHECK(allocation.scheduler == scheduler);
    CHECK(join(shares, " ") == hosts);
    CHECK(own_job_id() == job);
    CHECK(allocation.problem.empty() != variables.contains("PBS_NODEFILE"));
  }
}

TEST_CASE("schedulers: each has the parts that its other parts need") {
  for (const Scheduler& scheduler : all_schedulers()) {
    CHECK((!scheduler.title.empty() && !scheduler.allocation_variables.empty() &&
           scheduler.read_grant != nullptr));
    CHECK((scheduler.live_jobs == nullptr || scheduler.steps != nullptr));
    CHECK(&scheduler_named(scheduler.name) == &scheduler);
  }
  CHECK_THROWS_AS(scheduler_named("flux"), Error);
}

TEST_CASE("schedulers: files keep the names that released snapshots have") {
  RunningJob job;
  job.id = "7";
  job.step = "0";
  CHECK(encode(job).dump() == R"({"slurm_job":"7","slurm_step":"0"})");
  CHECK(decode<RunningJob>(encode(job)).step == "0");
  CHECK(name_of(TransportKind::steps) == "srun");
}
