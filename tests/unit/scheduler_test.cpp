#include "clustercheck/scheduler.hpp"

#include "job/host_list.hpp"
#include "schedulers/gridengine/grid_engine.hpp"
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
    CHECK(!scheduler.title.empty());
    CHECK((scheduler.allocation_variables.empty() ? !scheduler.hosts_command.empty()
                                                  : scheduler.read_grant != nullptr));
    CHECK((scheduler.live_jobs == nullptr || scheduler.steps != nullptr || scheduler.task_shell != nullptr));
    CHECK(&scheduler_named(scheduler.name) == &scheduler);
  }
  CHECK_THROWS_AS(scheduler_named("condor"), Error);
}

TEST_CASE("schedulers: files keep the names that released snapshots have") {
  RunningJob job;
  job.id = "7";
  job.step = "0";
  CHECK(contains(encode(job).dump(), R"("slurm_job":"7","slurm_step":"0")"));
  CHECK(decode<RunningJob>(encode(job)).step == "0");
  CHECK(name_of(TransportKind::steps) == "srun");
}

TEST_CASE("schedulers: a launcher's call of qrsh is read") {
  const TaskShell& qrsh = schedulers::gridengine::task_shell();
  const auto call = qrsh.read_call(split("-inherit -nostdin -V -v A=1 node2 PATH=/opt/bin ; orted -mca a b"));
  CHECK((call.host == "node2" && call.line == "PATH=/opt/bin ; orted -mca a b"));
  CHECK(qrsh.read_call({"-noshell", "node2", "echo", "a;b"}).line == "echo 'a;b'");
  CHECK(qrsh.read_call({"-inherit", "-v"}).host.empty());
}

TEST_CASE("schedulers: of Grid Engine's lines for a job, the master's names the first node") {
  const auto entry = [](const char* state, const char* queue, const char* role) {
    return text(
        "<job_list state=\"x\">\n <JB_job_number>8</JB_job_number>\n <state>{}</state>\n "
        "<queue_name>{}</queue_name>\n"
        " <master>{}</master>\n <tasks>2</tasks>\n</job_list>\n",
        state, queue, role);
  };
  const auto jobs = schedulers::gridengine::parse_jobs(entry("r", "work@a", "SLAVE") +
                                                       entry("r", "work@b", "MASTER") + entry("qw", "", ""));
  REQUIRE(jobs.size() == 2);
  CHECK((jobs[0].id == "8" && jobs[0].first_node == "b" && jobs[0].array_task == "2"));
  CHECK((jobs[1].state == "qw" && jobs[1].first_node.empty()));
}
