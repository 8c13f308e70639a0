#include "redact/redaction.hpp"

#include "paths/facts.hpp"
#include "support.hpp"
#include "system/facts.hpp"

using namespace cc;

namespace {

Snapshot snapshot_of(const Strings& hosts, const std::string& user) {
  Snapshot snapshot;
  snapshot.job.user = user;
  for (const auto& name : hosts) {
    snapshot.job.listed.push_back(snapshot.job.host_count());
    snapshot.job.hosts.push_back({name, {}, {}, "", 0, 0});
    snapshot.evidence.logins.emplace_back();
  }
  return snapshot;
}

Redaction redaction_of(const Snapshot& snapshot) { return Redaction({&snapshot}); }

// Under a label of its own: the number of results so far.
template <class Arguments, class Facts>
void add_facts(Operation<Arguments, Facts> operation, const Facts& facts, Snapshot& snapshot) {
  auto& results = snapshot.evidence.results;
  results[result_key(operation.name, std::to_string(results.size()))][head_id].facts = encode(facts);
}

}  // namespace

TEST_CASE("redaction keeps subnets, kinds of address, domains and case") {
  const Redaction redaction = redaction_of(snapshot_of({"n1.hpc.acme.org", "n10"}, "mpi"));
  CHECK(redaction.of("mpi@n1.hpc.acme.org, N10 and nas.acme.org: srun --mpi=pmix") ==
        "user1@host1.domain1.example, HOST2 and nas.domain2.example: srun --mpi=pmix");
  const Cidr subnet = Cidr::from_text(redaction.of("172.20.5.0/24"));
  const IpAddress address = IpAddress::from_text(redaction.of("172.20.5.9"));
  CHECK((subnet == subnet.network() && subnet.holds(address) && address.is_private() &&
         address.to_text() != "172.20.5.9"));
  CHECK_FALSE(IpAddress::from_text(redaction.of("172.32.0.1")).is_private());
  CHECK(redaction.of("127.0.1.1 ::1 0.0.0.0/0 6.1.0 std::bad") == "127.0.1.1 ::1 0.0.0.0/0 6.1.0 std::bad");
  CHECK(redaction.of("0000:0000:0000:0000:0000:ffff:ac14:0509")
            .ends_with(text("{:04x}:{:04x}", address.v4_number() >> 16U, address.v4_number() & 0xffffU)));
  CHECK_FALSE(contains(redaction.of("[2001:db8:77::5]:22"), "db8"));
  CHECK_FALSE(contains(redaction.of("AllowUsers ann bob", {TextKind::configuration}) +
                           redaction.of("ann - memlock 64", {TextKind::configuration}),
                       "ann"));
}

TEST_CASE("redaction finds names in ranges, mounts and what Slurm says") {
  Snapshot snapshot = snapshot_of({"gpu01", "gpu02"}, "");
  for (const char* source : {"//filer/home", "ann@vault:/home", "gluster:vol0", "mds@o2ib:/scratch"})
    add_facts(checks::paths::examine_directory,
              {.mount = {"/home", "cifs", source, "rw,username=bob,domain=ACME"}}, snapshot);
  snapshot.evidence.head.scheduler_problem = "Slurmctld(primary) at ctl is DOWN";
  const Redaction redaction = redaction_of(snapshot);
  CHECK(redaction.of("gpu[01-02] slots=4 a[1] b[") == "host[1-2] slots=4 a[1] b[");
  for (const char* name : {"filer", "bob", "ACME", "ann", "vault", "gluster", "mds", "ctl"})
    CHECK(redaction.of(name) != name);
  CHECK_FALSE(
      contains(redaction.of("ProxyCommand ssh -W %h:%p bastion", {TextKind::configuration}), "bastion"));
}

TEST_CASE("redaction keeps our own words and versions where a host or an address looks the same") {
  Snapshot snapshot = snapshot_of({"intel", "slurm"}, "mpi");
  snapshot.job.launcher.kind = "intel";
  snapshot.job.scheduler = "slurm";
  snapshot.job.launch.settings = {{"SLURM_NTASKS", "4"}};
  snapshot.checks = {{"mpi", 1}};
  snapshot.evidence.logins[1].log.address = "198.51.100.7";
  add_facts(checks::paths::examine_directory, {.mount = {"/home", "nfs", "nfs:/export", "rw"}}, snapshot);
  add_facts(checks::system::read_kernel, {"5.15.167.4 built on slurm at 198.51.100.7", "", ""}, snapshot);

  const Snapshot redacted = redaction_of(snapshot).of_snapshot(snapshot);
  CHECK(redacted.job.names_of({0, 1}) == Strings{"host1", "host2"});
  CHECK((redacted.job.launcher.kind == "intel" && redacted.job.scheduler == "slurm"));
  CHECK((redacted.job.launch.settings == snapshot.job.launch.settings && redacted.checks == snapshot.checks));
  const auto mount = redacted.evidence.facts(checks::paths::examine_directory, head_id, "0")->mount;
  CHECK((mount.type == "nfs" && mount.source == "host3:/export"));
  CHECK(redacted.evidence.facts(checks::system::read_kernel, head_id, "1")->release ==
        "5.15.167.4 built on host2 at " + redacted.evidence.login(1).log.address);
  CHECK(redacted.evidence.login(1).log.address != "198.51.100.7");
}

TEST_CASE("redaction takes the facts of an unknown check for free text, keys and labels too") {
  Snapshot snapshot = snapshot_of({"zebra"}, "carol");
  snapshot.evidence.results["future.state/zebra"][head_id].facts =
      Value::parse(R"({"state": "zebra", "zebra": [{"device": "carol at 198.51.100.7 in /home/dave"}]})");
  const std::string file = write_snapshot(redaction_of(snapshot).of_snapshot(snapshot));
  CHECK(contains(file, "future.state/host1"));
  CHECK_FALSE(contains_any(file, {"zebra", "carol", "198.51.100", "dave"}));
}

TEST_CASE("redaction learns the owners of homes from paths, and gives no two people one name") {
  Snapshot snapshot = snapshot_of({"n1"}, "wanda");
  snapshot.job.launch.directory = "/gpfs/users/erin/run";
  snapshot.job.launch.unseen = {"ask erin or wanda about /home/wanda, /home/ann/a and /home/bob/b"};
  const Launch launch = redaction_of(snapshot).of_snapshot(snapshot).job.launch;
  CHECK(launch.directory == "/gpfs/users/user2/run");
  CHECK(launch.unseen.at(0) == "ask user2 or user1 about /home/user1, /home/user3/a and /home/user4/b");
}
