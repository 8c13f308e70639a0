// What a site's nightly run reads and writes: Slurm's nodes, mounts, rules and new names.
#include "compare/compare.hpp"
#include "paths/facts.hpp"
#include "schedulers/slurm/slurm.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"

using namespace cc;

namespace {

bool meets(const std::string& value, const std::string& rule, Form form = Form::plain) {
  const Trait trait{.name = "x", .label = "x", .form = form};
  Column column;
  column.trait = &trait;
  return meets_expectation(column, value, rule);
}

}  // namespace

TEST_CASE("a rule is a value, a pattern or bounds") {
  CHECK((meets("20000", ">= 20000") && !meets("19999", ">=20000") && meets("0.5", "> 0.25") &&
         meets("-3", "< 0")));
  CHECK((meets("6.1.0-18", "6.1.*") && !meets("6.10.0", "6.1.*") && meets("a[1]", "a[1]") &&
         meets("x", "!= y*")));
  CHECK((meets("unlimited", "> 8") && !meets("none", "> 8") && !meets("none", "< 8") &&
         !meets(absent_value, "*")));
  CHECK((meets("200 Gb/sec (4X HDR)", "> 100, <= 200") && !meets("400 Gb/sec", "> 100, <= 200")));
  CHECK((meets("madvise", "== madvise") && meets("5", "=> 5") && !meets("4", "=> 5") && !meets("5", "> 5")));
  CHECK((!meets("24102", ">= 64G") && meets("200 Gb/sec", ">= 100 Gb") && meets("2.15", ">= 2.9.0")));
  CHECK((meets("2.36", ">= 2.4", Form::version) && meets("Open MPI 4.1.10", "> 4.1.9", Form::version)));
  CHECK((meets("6.1.0-18-amd64", ">= 6.1.0-9", Form::version) &&
         !meets("6.1.0-8-amd64", ">= 6.1.0-9", Form::version)));
  CHECK(
      (meets("rw,vers=4.2,hard", "hard, vers=4.*", Form::options) && !meets("ro,hard", "rw", Form::options)));
}

TEST_CASE("Slurm's nodes are read with their state, hardware and reason") {
  const auto nodes = schedulers::slurm::parse_nodes(
      "NodeName=g1 CPUTot=64 Gres=gpu:a100:4(S:0-1),shard:8 NodeHostName=gpu1 RealMemory=500000 "
      "State=IDLE+CLOUD+POWERED_DOWN "
      "Partitions=gpu,all\n"
      "NodeName=g2 CPUTot=64 Gres=gpu:1g.5gb:7 State=MIXED+NOT_RESPONDING Partitions=gpu Reason=was "
      "State=DOWN [root@2026-01-01T00:00:00]\n"
      "NodeName=c1 State=DOWN* Partitions=all\n",
      {"gpu"});
  REQUIRE(nodes.size() == 2);
  CHECK((nodes[0].hostname == "gpu1" && nodes[0].gpus == 4 && nodes[0].memory_mib == 500000 &&
         condition_of(nodes[0]).is_out_of_service));
  CHECK((nodes[1].gpus == 0 && nodes[1].reason == "was State=DOWN" &&
         !condition_of(nodes[1]).is_out_of_service));
}

TEST_CASE("the states of older versions of Slurm end in a sign") {
  for (const char* state : {"DOWN$", "DOWN@", "MIXED$", "IDLE#+CLOUD", "IDLE~", "REBOOT*"})
    CHECK(condition_of(Node{.name = "", .hostname = "", .state = state, .reason = ""}).is_out_of_service);
  for (const char* state : {"ALLOCATED@", "IDLE*", "MIXED-", "IDLE+POWER_DOWN"})
    CHECK_FALSE(
        condition_of(Node{.name = "", .hostname = "", .state = state, .reason = ""}).is_out_of_service);
}

TEST_CASE("a run whose nodes are all out of service is incomplete, with a note") {
  Simulation simulation(1);
  simulation.snapshot.job.listed.clear();
  simulation.snapshot.evidence.head.out_of_service = {{"n1", "n1", "IDLE+DRAIN", "new fans"}};
  const Outcome outcome = simulation.run();
  REQUIRE(outcome.findings.size() == 1);
  CHECK((outcome.findings[0].code == "probe.out-of-service" && outcome.verdict == Status::incomplete));
}

TEST_CASE("the last and longest mount holds a path") {
  const auto mount =
      mount_of("/my home/ann",
               parse_mount_table("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                 "2 1 0:2 / /my\\040home rw - autofs systemd-1 rw\n"
                                 "3 2 0:3 / /my\\040home ro,nosuid shared:1 - nfs4 nas:/home rw,vers=4.2\n"
                                 "4 1 0:4 / /my\\040home/an rw - tmpfs tmpfs rw\n"));
  CHECK((mount.point == "/my home" && mount.type == "nfs4" && mount.source == "nas:/home" &&
         join(mount.options, ",") == "ro,nosuid,vers=4.2"));
}

TEST_CASE("a mount is listed whatever its name and source") {
  const auto table = parse_mount_table("5 1 0:5 / /a\\011b\\012c\\134040 rw,noexec - tmpfs  rw,size=4k\n");
  REQUIRE(table.size() == 1);
  CHECK((table[0].point == "/a\tb\nc\\040" && table[0].source.empty()));
  CHECK(table[0].options == Strings{"rw", "noexec", "size=4k"});
}

TEST_CASE("a node without the NFS mount is named, and the server is not") {
  Simulation simulation(4);
  simulation.alter = [](HostId host, const std::string& operation, Value& facts) {
    if (operation != checks::paths::examine_directory.name) return;
    auto directory = decode<checks::paths::Directory>(facts);
    directory.mount = host == head_id || host == 3
                          ? checks::paths::Mount{"/", "ext4", "/dev/sda1", "rw"}
                          : checks::paths::Mount{"/home", "nfs4", "head.example:/home", "rw"};
    directory.inode = 100 + static_cast<unsigned>(host);
    facts = encode(directory);
  };
  const Outcome outcome = simulation.run();
  REQUIRE(outcome.findings.size() == 1);
  CHECK((outcome.findings[0].code == "paths.not-mounted" && outcome.findings[0].hosts == HostIds{3}));
}
