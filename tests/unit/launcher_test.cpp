#include "launchers/detect.hpp"
#include "launchers/line/launch_line.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"

using namespace cc;

namespace {

LaunchLine parse(const std::string& kind, std::string_view line) {
  Launcher launcher;
  launcher.kind = kind;
  return parse_launch_line(split(line), launcher,
                           {[](const std::string& word) {
                              return one_of(word, {"./app", "./b", "yes"});
                            },
                            [](const std::string&) { return "-n 1 ./app\n# no\n-n 2 ./b\n"; }});
}

std::string programs(const std::string& kind, std::string_view line) {
  Strings found;
  for (const auto& program : parse(kind, line).launch.programs)
    found.push_back(text("{}*{}", program.path, program.ranks.value_or(0)));
  return join(found, " ");
}

Job job_of(int hosts, const std::string& kind, std::string_view line = "mpirun") {
  Job job = Simulation(hosts, kind).snapshot.job;
  job.launch = parse(kind, line).launch;
  return job;
}

std::string placement(const std::string& kind, std::string_view line) {
  const Job job = job_of(3, kind, line);
  Strings counts;
  for (const auto& program : make_starter(job)->place({4, 2, 2}))
    counts.push_back(text("{}{}{}", program[0], program[1], program[2]));
  return join(counts, " ");
}

}  // namespace

TEST_CASE("launchers are known by what --version prints") {
  CHECK(identify_launcher("mpirun (Open MPI) 5.0.3\n").kind == "openmpi5");
  CHECK(identify_launcher("mpiexec (OpenRTE) 4.1.4\n").kind == "openmpi4");
  CHECK_EQ(identify_launcher("HYDRA build details:\n  Version:   4.2.0\n '--with-device=ch4:ofi' ").device,
           "ch4:ofi");
  CHECK_EQ(identify_launcher("Intel(R) MPI Library for Linux* OS, Version 2021.17 Build 1").version,
           "2021.17");
  CHECK(identify_launcher("GNU coreutils 9").kind == "none");
}

TEST_CASE("programs and rank counts are read from the line") {
  CHECK_EQ(programs("openmpi4", "mpirun -np 4 --mca btl tcp -x A ./app -n 9 : -c 2 ./b"), "./app*4 ./b*2");
  CHECK_EQ(programs("mpich", "mpiexec -genv A 1 -genv B=2 -env C -n -n=3 ./app"), "./app*3");
  CHECK_EQ(programs("slurm", "srun -n8 -N 2 --mpi=pmix -l ./app"), "./app*8");
  CHECK_EQ(programs("openmpi5", "mpirun --app file"), "./app*1 ./b*2");
  CHECK(contains(error_of([] { parse("openmpi4", "mpirun -n 4k ./app"); }), "not a count"));
  CHECK_THROWS_AS(parse("slurm", "srun -n ./app"), LaunchWouldFail);
}

TEST_CASE("an unknown option never makes another word the program") {
  for (const char* line : {"--new ./app", "--new 3 ./app x", "--new=yes ./app", "--new a b ./app",
                           "--new a/b --tag-output ./app", "--new ./app input"})
    CHECK_MESSAGE(programs("openmpi4", text("mpirun {}", line)) == "./app*0", line);
  for (const char* line :
       {"--new yes ./app", "--new ./app ./b", "--new ./missing input", "--new missing input"})
    CHECK_MESSAGE(programs("openmpi4", text("mpirun {}", line)) == "*0", line);
}

TEST_CASE("a cure replaces the option that it contradicts") {
  const Launch launch = parse("openmpi4", "mpirun -mca btl_tcp_if_include eth9 -n 2 ./app a;b").launch;
  CHECK_EQ(corrected_line(launch, {{"btl_tcp_if_include", {"--mca", "btl_tcp_if_include", "eth0"}}}),
           "mpirun --mca btl_tcp_if_include eth0 -n 2 ./app 'a;b'");
}

TEST_CASE("ranks are placed as the launcher would") {
  CHECK_EQ(placement("openmpi4", "mpirun ./app"), "422");
  CHECK_EQ(placement("openmpi4", "mpirun -n 5 ./app"), "410");
  CHECK_EQ(placement("openmpi4", "mpirun -n 5 --map-by node ./app"), "221");
  CHECK_EQ(placement("openmpi4", "mpirun -n 11 ./app"), "533");
  CHECK_EQ(placement("openmpi4", "mpirun --map-by ppr:1:node --nolocal ./app"), "011");
  CHECK_EQ(placement("mpich", "mpirun -n 11 ./app"), "722");
  CHECK_EQ(placement("slurm", "srun -n 3 ./app"), "111");
  CHECK_EQ(placement("mpich", "mpirun -n 3 ./app : -n 4 ./b"), "300 121");
}

TEST_CASE("who starts whom") {
  const Job open_mpi = job_of(4200, "openmpi4");
  const HostIds tree = make_starter(open_mpi)->parents();
  CHECK_EQ(HostIds({tree[64], tree[65], tree[128], tree[129], tree[4160], tree[4161]}),
           HostIds({0, 1, 64, 1, 64, 65}));
  const Job flat = job_of(100, "openmpi5", "mpirun --mca plm_rsh_no_tree_spawn 1");
  CHECK_EQ(make_starter(flat)->parents(), HostIds(100, head_id));
  const Job by_intel = job_of(19, "intel");
  const HostIds groups = make_starter(by_intel)->parents();
  CHECK_EQ(HostIds(groups.begin(), groups.begin() + 7), HostIds({0, 0, 1, 0, 3, 0, 0}));
}

TEST_CASE("parameters rank by their source, and only Open MPI 5 forwards the head's user file") {
  Machine machine;
  machine.interfaces = {{"eth0", {Cidr::from_text("10.0.0.1/24")}, true, 1500},
                        {"eth1", {Cidr::from_text("10.1.0.1/24")}, true, 1500}};
  const auto used = [&](const Job& job) {
    const auto model = make_starter(job);
    const HostSettings node{{}, {{"/etc/openmpi/openmpi-mca-params.conf", {{"btl_tcp_if_include", "eth0"}}}}};
    const Library library = starter_kind(job.launcher.kind).library(job.launcher);
    return choose_plane({job, *model, library})->use(machine, node).interfaces.at(0)->name;
  };
  for (const std::string kind : {"openmpi4", "openmpi5"}) {
    Job job = job_of(2, kind);
    job.head_settings.files["~/.openmpi/mca-params.conf"] = {{"btl_tcp_if_include", "eth1"}};
    CHECK_EQ(used(job), kind == "openmpi5" ? "eth1" : "eth0");
    job.head_settings.environment["OMPI_MCA_btl_tcp_if_include"] = "10.1.0.0/24";
    CHECK_EQ(used(job), "eth1");
    job.launch.settings["btl_tcp_if_include"] = "eth0";
    CHECK_EQ(used(job), "eth0");
  }
}
