// What plan_trial makes of a line. Nothing is launched.
#include "support.hpp"
#include "trial/plan/trial_line.hpp"

using namespace cc;

namespace {

struct PlanRequest {
  const char* line;
  const char* launcher = "openmpi4";
  Consent consent = {};
  Variables variables = {};
  const char* scheduler = no_scheduler;
  LauncherStanding standing = LauncherStanding::known;
  Circumstances circumstances = {};
};

struct Planned {
  TrialPlan plan;
  std::string words;  // with @ for the stand-in
};

Planned planned(const PlanRequest& request) {
  Variables variables = request.variables;
  variables["PATH"] = "/usr/bin:/bin";
  const ChangedEnvironment environment({.cleared = true, .unset = {}, .set = variables, .directory = ""});
  const Strings argv = split(request.line);
  LaunchContext context{[](const std::string& word) { return word.starts_with("./"); },
                        [](const std::string&) { return std::string("-n 1 ./app"); }};
  context.named_programs = request.consent.programs;
  context.standing = request.standing;
  context.launcher_at = argv.size() - look_through_launcher(argv).command.size();
  Job job;
  job.hosts.resize(1);
  job.listed = {head_id};
  job.scheduler = request.scheduler;
  job.launcher = {.kind = request.launcher};
  const LaunchLine line = parse_launch_line(argv, job.launcher, context);
  job.launch = line.launch;
  const TrialPlan plan = plan_trial(line, request.consent, job, request.circumstances);
  std::string words = join(given_line(plan, job).argv, " ");
  for (const char* word : {stand_in_word, named_stand_in_word}) words = replace_all(words, word, "@");
  return {plan, replace_all(words, " -usize @MARK@", "")};
}

const Consent to_run_up_to_app{.programs = {"./app"}};
const Variables in_slurm_job{{"SLURM_JOB_ID", "7"}};

}  // namespace

TEST_CASE("plan: the words to run, and what stays unseen") {
  struct Row {
    PlanRequest request;
    const char* words;
    const char* unseen = "";  // a part of the one sentence
  };
  const std::vector<Row> rows{
      {{"mpirun -n 2 ./app in"}, "mpirun -n 2 @ 0"},
      {{"mpirun -n 1 ./a : -n 3 ./b x"}, "mpirun -n 1 @ 0 : -n 3 @ 1"},
      {{"mpirun --app file"}, "mpirun -n 1 @ 0"},
      {{"mpirun -wdir sub --output-filename out --app file"},
       "mpirun -wdir sub -n 1 @ 0",
       "place is not known"},
      {{"mpirun --app file env LD_AUDIT=./spy.so ./other"}, "mpirun @ 0 -n 1 @ 0", "LD_AUDIT was not tried"},
      {{"mpirun --mca btl self,tcp -x OMP_NUM_THREADS=2 ./app"},
       "mpirun --mca btl self,tcp -x OMP_NUM_THREADS=2 @ 0"},
      {{"mpirun --tag-output --output-filename out ./app"}, "mpirun @ 0"},
      {{"mpirun --preload-binary ./app"}, "mpirun @ 0", "--preload-binary was not tried"},
      {{"mpirun --mca orte_fork_agent ./spy ./app"}, "mpirun @ 0", "orte_fork_agent was not tried"},
      {{"mpirun -x LD_PRELOAD=./spy.so ./app"},
       "mpirun -x CLUSTERCHECK_WITHHELD_LD_PRELOAD=./spy.so @ 0",
       "LD_PRELOAD was not tried"},
      {{.line = "mpirun ./app", .variables = {{"OMPI_MCA_orte_fork_agent", "./spy"}}},
       "mpirun @ 0",
       "OMPI_MCA_orte_fork_agent was not tried"},
      {{"mpirun time -o log ./app"}, "mpirun @ 0", "wrapper time was not tried"},
      {{"env A=1 nice mpirun ./app"}, "mpirun @ 0"},
      {{"prlimit --nofile=64 --core=0 mpirun ./app"}, "prlimit --nofile=64 mpirun @ 0"},
      {{"mpiexec -genv A 1 -outfile-pattern o.%r ./app", "mpich"}, "mpiexec -genv A 1 @ 0"},
      {{"srun -n 2 --prolog ./p -o out ./app", "slurm", {}, in_slurm_job, "slurm"},
       "srun -n 2 @ 0",
       "--prolog was not tried"},
      {{"mpirun ./bind.sh ./app in", "openmpi4", to_run_up_to_app}, "mpirun @ 0"},
      {{"mpirun --new 3 ./bind.sh ./app in", "openmpi4", to_run_up_to_app}, "mpirun --new 3 ./bind.sh @0 in"},
      {{.line = "./myrun -q fast ./app in",
        .consent = to_run_up_to_app,
        .standing = LauncherStanding::site_script},
       "./myrun -q fast @0 in"},
  };
  for (const auto& [request, words, unseen] : rows) {
    const std::string line = request.line;
    CAPTURE(line);
    const Planned found = planned(request);
    CHECK(found.plan.obstacle.reason == "");
    CHECK(found.words == words);
    CHECK(found.plan.unseen.size() == (*unseen == '\0' ? 0 : 1));
    CHECK_MESSAGE(contains(join(found.plan.unseen, " "), unseen), join(found.plan.unseen, " "));
  }
}

TEST_CASE("plan: what stands in a trial's way, and whether that leaves the launch in doubt") {
  struct Row {
    PlanRequest request;
    const char* reason;  // a part of it
    bool is_doubt;
  };
  const std::vector<Row> rows{
      {{"mpirun --new ./app"}, "unknown option --new", true},
      {{"mpirun --new 3 ./bind.sh ./app"}, "unknown option --new", true},
      {{"mpirun --new other --app file", "openmpi4", to_run_up_to_app}, "unknown option --new", true},
      {{"mpirun --new ./other", "openmpi4", to_run_up_to_app}, "unknown option --new", true},
      {{.line = "myrun -n 2 ./app", .standing = LauncherStanding::unknown}, "only a known launcher", true},
      {{.line = "mpirun ./app", .circumstances = {.starts_other_launcher = true}}, "that --mpi names", true},
      {{"srun --test-only ./app", "slurm", {}, in_slurm_job, "slurm"},
       "cannot be made with --test-only",
       true},
      {{"srun --container-image=x ./app", "slurm", {}, in_slurm_job, "slurm"}, "container's image", false},
      {{"srun ./app", "slurm"}, would_submit_a_job, false},
      {{"srun ./app", "slurm", {}, {}, "slurm"}, would_submit_a_job, false},
      {{"mpirun --mca plm_rsh_agent qrsh ./app"}, would_submit_a_job, false},
      {{"mpiexec -launcher slurm ./app", "mpich"}, would_submit_a_job, false},
      {{"mpiexec -launcher manual ./app", "mpich"}, "starts no daemons", false},
      {{.line = "mpirun ./app", .variables = {{"SLURM_SCRIPT_CONTEXT", "prolog_slurmd"}}}, "a prolog", false},
      {{.line = "mpirun ./app", .circumstances = {.has_hostfile_on_stream = true}}, "only once", false},
      {{.line = "mpirun ./app", .circumstances = {.leaves_out_hosts = true}}, "-x leaves out", false},
      {{.line = "mpirun ./app", .consent = {.to_launch = false}}, "no trial was asked for", false},
      // A doubt is reported before a reason that leaves none.
      {{.line = "mpirun --new ./app", .circumstances = {.leaves_out_hosts = true}}, "--new", true},
  };
  for (const auto& [request, reason, is_doubt] : rows) {
    const std::string line = request.line;
    CAPTURE(line);
    const TrialObstacle obstacle = planned(request).plan.obstacle;
    CHECK_MESSAGE(contains(obstacle.reason, reason), obstacle.reason);
    CHECK(obstacle.is_doubt == is_doubt);
  }
}

TEST_CASE("plan: the named program is in no trial's line") {
  for (const char* line :
       {"mpirun ./app in", "mpirun --new ./app in", "mpirun --new 3 ./bind.sh ./app in",
        "mpirun --new ./bind.sh -n 2 ./app in", "mpirun -n 1 ./x ./app : -n 1 --new ./y ./app"}) {
    const Planned found = planned({line, "openmpi4", to_run_up_to_app});
    CHECK_MESSAGE(found.plan.obstacle.reason.empty(), line);
    CHECK_MESSAGE(!contains(found.words, "./app"), line);
  }
}

TEST_CASE("plan: a rank enters only a harmless container, or what the user has allowed") {
  const auto opening = [](const char* line, const Consent& consent) {
    return join(planned({line, "openmpi4", consent}).plan.enclosures.at(0).opening, " ");
  };
  CHECK(opening("mpirun apptainer exec a.sif ./app", {}) == "apptainer exec a.sif");
  CHECK(opening("mpirun apptainer exec --writable a.sif ./app", {}) == "");
  CHECK(opening("mpirun apptainer exec --writable a.sif ./app", to_run_up_to_app) ==
        "apptainer exec --writable a.sif");
  CHECK(opening("mpirun ./bind.sh ./app", {}) == "");
  CHECK(opening("mpirun ./bind.sh ./app", to_run_up_to_app) == "./bind.sh");
}
