#include "job/host_list.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"

using namespace cc;

namespace {

std::string meaning_of(std::string_view content) {
  Strings described;
  const HostList list = parse_hostfile(content, "f", {"x", "y"});
  for (const auto& host : list.hosts())
    described.push_back(SshTarget{host.name, host.user, 0}.destination() +
                        (host.slots ? text("*{}", *host.slots) : "") +
                        (host.max_slots ? text("<{}", *host.max_slots) : ""));
  return join(described, " ");
}

std::string complaints(std::string_view content, const std::string& launcher) {
  Simulation simulation(1, launcher);
  simulation.snapshot.job.hostfile = {"f", "", parse_hostfile(content, "f").syntax_uses};
  Strings found;
  for (const auto& finding : simulation.run().findings)
    if (finding.severity != Severity::note)
      found.push_back(
          text("{} {}:{}", name_of(finding.severity), finding.code, split(finding.message, ":")[1]));
  return join(found, ", ");
}

}  // namespace

TEST_CASE("a script or a log is refused, with what to type") {
  const auto refusal = [](const char* path, const char* content) -> std::string {
    try {
      parse_hostfile(content, path);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  for (const char* script : {"#!/bin/sh\nhostname\n", "\xef\xbb\xbf#SBATCH -N 2\r\nsolver\r\n",
                             "module load openmpi\n", "\ncd case\nmpirun app\n"})
    CHECK_MESSAGE(
        contains(refusal("job", script), contains(script, "#SBATCH") ? "type: clustercheck -- sbatch job"
                                                                     : "type: clustercheck --rehearse -- "),
        script);
  for (const char* log :
       {"Hello from rank 0\n", "Job started\n", "0.25\n0.5\n", "node1\nStep 1 done\n", "Done\n"})
    CHECK_MESSAGE(contains(refusal("slurm-123.out", log), "clustercheck --hung"), log);
  for (const char* hosts : {"node1\nnode2\n", "alpha\nbeta\n", "alpha slots=2 # not for the big jobs\n",
                            "10.0.0.01\n", "Orion slots=4\n", "n1 4 all.q@n1 UNDEFINED\n"})
    for (const char* path : {"hosts", "slurm-123.out"})
      CHECK_MESSAGE(refusal(path, hosts) == "", path, hosts);
}

TEST_CASE("every dialect reads as its author meant it") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"a\nb slots = 2\n", "a b*2"},
      {"a cpu=3\nb count=0", "a*3 b*0"},
      {"a max-slots=6\nb slots=1 cpu_max=2\n", "a*6<6 b*1<2"},
      {"a max_slots=1 slots=4\n", "a*4<4"},
      {"a\nb\na\n", "a*2 b"},
      {"a slots=3\na\n", "a*4"},
      {"a:2\nb\na:3\n", "a*5 b"},
      {"\xef\xbb\xbf"
       "a\t SLOTS=2 \r\n\r\n\tb\r\n",
       "a*2 b"},
      {"a#x\n// b\n/* c\nd */ e\n", "a e"},
      {"u.v@a\nb username=w\nc:2 user=x binding=core\n", "u.v@a w@b x@c*2"},
      {"a\nb\n^u@a\n", "b"},
      {"a 4\n", "a*4"},
      {"a, b c\n", "a b c"},
      {"a[1, 3]:2\n", "a1*2 a3*2"},
      {"rank 0=a slot=1\nrank 1=b slot=2\nrank 2=a slot=2\n", "a*2 b*1"},
      {"a 3 all.q@a UNDEFINED\n", "a*3"},
      {"fe00::1\n10.0.0.1:2\n", "fe00::1 10.0.0.1*2"},
      {"+n1 slots=2\n", "y*2"}};
  for (const auto& [content, meaning] : cases) CHECK_EQ(meaning_of(content), meaning);
}

TEST_CASE("an unclear line is refused with its number") {
  for (const char* line :
       {"a:x", "a:0", "a:2 slots=3", "a slots=-1", "a slots 4", "a slots=99999999999", "!a", "-a", "a;b",
        "$(a)", "a port=0", "+n2", "+e", "10.0.0.1 a", "a\rb", "a\xc2\xa0slots=2", "a user=-b", "v@ok"})
    CHECK_MESSAGE(error_of([&] { meaning_of(text("u@ok\n\n{}\n", line)); }).starts_with("f:3: "), line);
}

TEST_CASE("what each launcher would make of a file") {
  struct Case {
    const char *content, *open_mpi, *hydra;
  };
  const char* dialect = "error hostfile.wrong-dialect:1";
  for (const auto& [content, open_mpi, hydra] :
       std::vector<Case>{{"a\nu@b # c\n", "", ""},
                         {"a slots=2\n", "", dialect},
                         {"a:2\n", dialect, ""},
                         {"a 2\n", dialect, dialect},
                         {"a[1-2]\n", dialect, dialect},
                         {"a\nb\r\n", "error hostfile.crlf:2", ""},
                         {"\xef\xbb\xbf"
                          "a\n",
                          "error hostfile.bom:1", "error hostfile.bom:1"},
                         {"a\n# end", "error hostfile.unended-comment:2", ""},
                         {"a\nb\n^b\n", "error hostfile.exclusion:3", "error hostfile.exclusion:3"},
                         {"u.v@a\n", "error hostfile.dotted-user:1", ""},
                         {"a gpus=2\n", "error hostfile.unknown-option:1", "error hostfile.unknown-option:1"},
                         {"a slots=1\na slots=1\n", "error hostfile.repeated-slots:2", dialect},
                         {"a slots=2 max_slots=1\n", "error hostfile.max-below-slots:1", dialect}}) {
    CAPTURE(content);
    CHECK_EQ(complaints(content, "openmpi5"), open_mpi);
    CHECK_EQ(complaints(content, "mpich"), hydra);
  }
}

TEST_CASE("with no launcher, one clean dialect passes, damage warns, and what breaks all is an error") {
  CHECK_EQ(complaints("a slots=2\n", "none"), "");
  CHECK_EQ(complaints("a\r\n", "none"), "warning hostfile.crlf:1");
  CHECK_EQ(complaints("a 2\n", "none"), "error hostfile.wrong-dialect:1");
}
