#include "schedulers/slurm/request.hpp"
#include "script/review.hpp"
#include "unit/support.hpp"

namespace cc::schedulers::slurm {
namespace {

std::pair<Request, Findings> read_job(const std::string& line, const std::string& script) {
  std::pair<Request, Findings> job{read_options(split(line)), {}};
  read_header("job.sh", script, job.first, job.second);
  return job;
}

TEST_CASE("sbatch's line ends at the script, however its options are written") {
  for (const char* line :
       {"-N2 -n 4 job.sh -n 9", "--nodes=2 --ntasks 4 --exclusive job.sh -n 9",
        "-QHn4 --nodes 2 --gres gpu:1 --exclus -C fast job.sh -n 9", "-N 2 --ntasks=4 -- job.sh -n 9"}) {
    const Request request = read_options(split(line));
    CHECK_MESSAGE((request.script == Strings{"job.sh", "-n", "9"}), line);
    CHECK_MESSAGE((request.count("nodes") == 2 && request.count("ntasks") == 4), line);
  }
}

TEST_CASE("the line overrides the header, and a later directive an earlier one") {
  const auto [request, findings] =
      read_job("-p long job.sh",
               "#!/bin/sh\n\n#SBATCH -p short -t 5 # -n 3\n#SBATCH\t--job-name='a b#c' --time=7\nsrun app\n");
  CHECK(findings.list.empty());
  CHECK((request.value("partition") == "long" && request.line("partition") == 0));
  CHECK((request.value("time") == "7" && request.line("time") == 4));
  CHECK((request.value("job-name") == "a b#c" && !request.has("ntasks")));
}

TEST_CASE("a directive that Slurm ignores is reported, unless it is meant so or changes nothing") {
  const auto severities = [](const std::string& body) {
    std::string all;
    for (const Finding& finding : read_job("-t 5 job.sh", "#!/bin/sh\n" + body).second.list)
      all += text("{} {}", name_of(finding.severity), finding.line);
    return all;
  };
  CHECK(severities("set -e\n#SBATCH -n 4\n") == "error 3");
  for (const char* slip :
       {"  #SBATCH -n 4\n", "#sbatch -n 4\n", "#SBTACH -n 4\n", "#SBACTH -n 4\n", "#BATCH -n 4\n"})
    CHECK_MESSAGE(severities(slip) == "warning 2", slip);
  for (const char* meant :
       {"##SBATCH -n 4\n", "# SBATCH -n 4\n", "#!SBATCH -n 4\n", "#xSBATCH -n 4\n", "#sbatch job.sh\n",
        "date\n#SBATCH -t 9\n", "cat > next <<END\n#SBATCH -n 4\nEND\n", "exit\n#SBATCH -n 4\n"})
    CHECK_MESSAGE(severities(meant).empty(), meant);
}

TEST_CASE("every form of a time is read in minutes") {
  const std::map<std::string, int> times{{"90", 90},    {"10:30", 11},    {"2:00:00", 120},
                                         {"1-2", 1560}, {"1-0:30", 1470}, {"2-00:00:01", 2881}};
  for (const auto& [written, minutes] : times) CHECK_MESSAGE(minutes_in(written) == minutes, written);
  CHECK((!minutes_in("UNLIMITED") && !minutes_in("")));
}

TEST_CASE("a job gets only the variables that its request leads to") {
  const auto variables = [](const std::string& line) {
    const Request request = read_options(split(line));
    const Forecast forecast{{"a1", "a2"}, 6, "all", "", "", ""};
    Submission submission;
    submission.resources = resources_of(request, forecast);
    describe_start(request, forecast, submission);
    return submission.variables;
  };
  CHECK((!variables("-N2").contains("SLURM_NTASKS") && !variables("-N2").contains("SLURM_CPUS_PER_TASK")));
  CHECK(variables("-N2 --ntasks-per-node=3").at("SLURM_NTASKS") == "6");
  CHECK(variables("-n3 -c2").at("SLURM_TASKS_PER_NODE") == "2,1");
  const Variables of_array = variables("--array=7,10-20:5%2");
  CHECK((of_array.at("SLURM_ARRAY_TASK_ID") == "7" && of_array.at("SLURM_ARRAY_TASK_COUNT") == "4"));
}

TEST_CASE("a value that is worked out from a guess is a guess") {
  script::Guesses guesses{{"SLURM_CPUS_ON_NODE"}, true};
  guesses.follow(script::outline_of(
      "A=$((SLURM_CPUS_ON_NODE / 2))\nexport B=$A\nC=$(nproc)\nD=$(wc -l < hosts)\nE=4\n"));
  CHECK((guesses.affect("srun -n $B") && guesses.affect("srun -n ${C}") && !guesses.affect("srun -n $D")));
  CHECK((guesses.uses_output("srun -n $D") && !guesses.uses_output("srun -n $E")));
}

TEST_CASE("a line is in a branch, or guarded, as its block and its function's calls are") {
  const auto marks = [](const std::string& text) {
    std::string all;
    for (const script::OutlineLine& line : script::outline_of(text))
      all += line.is_guarded ? 'g' : line.conditions.empty() ? '.' : 'b';
    return all;
  };
  CHECK(marks("a\nif [ -f x ]; then\n for i in 1; do\n b\n done\nfi\nc\n") == ".bbbbb.");
  CHECK(marks("if ! a; then b; fi\nc\nd\n[ $? = 0 ]\ne\n") == "g.gg.");
  CHECK(marks("try() {\n a\n}\nmain() {\n b\n}\ntry || c\nmain\n") == "ggg...g.");
  CHECK(marks("import os\nif __name__ == '__main__':\n a()\n if b:\n  c()\n d()\n") == "...bb.");
}

TEST_CASE("sbatch is run only to test, and a shell only to read") {
  CHECK(!may_run({{"sbatch", "job.sh"}}));
  CHECK(!may_run({{"sbatch", "job.sh", "--test-only"}}));
  CHECK(may_run({.argv = {"/bin/bash", "-n", "--", "job.sh"}, .role = Role::syntax_check}));
  CHECK(!may_run({.argv = {"/bin/bash", "--", "job.sh"}, .role = Role::syntax_check}));
  CHECK(!may_run({.argv = {"/usr/bin/env", "-n", "--", "job.sh"}, .role = Role::syntax_check}));
}

}  // namespace
}  // namespace cc::schedulers::slurm
