#include "lib/process/harm.hpp"
#include "lib/process/parameter_files.hpp"
#include "lib/process/process.hpp"
#include "support.hpp"

using namespace cc;

namespace {

bool allows(Role role, const std::string& words) { return may_run({.argv = split(words), .role = role}); }

std::string listed_settings(std::string_view content) {
  Strings entries;
  for (const auto& [name, value, is_variable] : settings_in(content))
    entries.push_back(text("{}{}={}", is_variable ? "$" : "", name, value));
  return join(entries, " ");
}

}  // namespace

TEST_CASE("safety: a script of the user's is refused in every role that is not theirs to choose") {
  const Tree tree{{"/job.sh", "#!/bin/sh\n"},
                  {"/python3", "#!/bin/sh\n"},
                  {"/ld-linux.so.2", "#!/bin/sh\n"},
                  {"/taskset", "#!/bin/sh\n"}};
  for (const std::string name : {"job.sh", "python3", "ld-linux.so.2", "taskset"}) {
    const std::string path = tree.path + "/" + name;
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    for (const Role role : {Role::system_tool, Role::own_program, Role::launcher, Role::launcher_tool,
                            Role::listing, Role::python, Role::wrapper, Role::container})
      for (const std::string arguments : {"", " --version", " --list /bin/true", " 1 /bin/true", " 1 mpirun"})
        CHECK_MESSAGE(!allows(role, path + arguments), name, arguments);
  }
}

TEST_CASE("safety: nothing starts whose words still name the program") {
  const Tree tree{{"/app", ""}, {"/other/app", ""}};
  const std::string program = tree.path + "/app";
  std::filesystem::create_symlink(program, tree.path + "/link");
  const auto allows_word = [&](const std::string& word) {
    return may_run({.argv = {"wrap.sh", word}, .role = Role::before_program, .named_programs = {program}});
  };
  for (const std::string& word :
       {program, tree.path + "/link", tree.path + "/other/../app", "--run=" + program,
        "cd /; exec '" + program + "' 1", std::string("$DIR/app")})
    CHECK_MESSAGE(!allows_word(word), word);
  for (const std::string& word : {program + ".in", tree.path + "/other/app", std::string("application")})
    CHECK_MESSAGE(allows_word(word), word);
}

TEST_CASE("safety: what is refused does not start") {
  const Tree tree{{"/other", ""}};
  CHECK(run({{"touch", tree.path + "/marker"}}, 10s).status == 127);
  CHECK_FALSE(Root().exists(tree.path + "/marker"));
  CHECK(run({.argv = {"touch", tree.path + "/marker"}, .role = Role::asked_for}, 10s).ok());
  CHECK(Root().exists(tree.path + "/marker"));
}

TEST_CASE("safety: a launcher is known by its name or its link's target, behind harmless wrappers only") {
  const Tree tree{{"/mpirun", "#!/bin/sh\n"}, {"/go", "->mpirun"}, {"/mpirun-job.sh", "#!/bin/sh\n"}};
  for (const char* name : {"/mpirun", "/mpirun-job.sh"})
    std::filesystem::permissions(tree.path + name, std::filesystem::perms::owner_all);
  CHECK(allows(Role::launcher, tree.path + "/go --version"));
  CHECK_FALSE(allows(Role::launcher, tree.path + "/mpirun-job.sh --version"));
  CHECK(allows(Role::launcher, "taskset -c 0 mpirun"));
  CHECK_FALSE(allows(Role::launcher, "strace -o log mpirun"));
  CHECK(allows(Role::wrapper, "nice -n 1 /bin/true"));
  CHECK_FALSE(allows(Role::wrapper, "nice -n 1 /bin/sh"));
  CHECK_FALSE(allows(Role::wrapper, "taskset -p 1 /bin/true"));
}

TEST_CASE("safety: a parameter is harmless only if its name and its value show that") {
  CHECK(harm_of_parameter("btl", "tcp,self") == Harm::none);
  CHECK(harm_of_parameter("btl_tcp_if_include", "10.0.0.0/24") == Harm::none);
  CHECK(harm_of_parameter("plm_rsh_agent", "./myssh") == Harm::none);
  CHECK(harm_of_parameter("never_heard_of", "7") == Harm::none);
  CHECK(harm_of_parameter("orte_output_filename", "out") == Harm::writes);
  CHECK(harm_of_parameter("ORTE_FORK_AGENT", "wrap") == Harm::unsafe);
  CHECK(harm_of_parameter("never_heard_of", "./wrap") == Harm::unsafe);
  CHECK(harm_of_parameter("never_heard_of", "touch marker") == Harm::unsafe);
  CHECK(harm_of_parameter("btl", "$(touch marker)") == Harm::unsafe);
  CHECK(harm_of_parameter("mca_base_env_list", "A=1;LD_AUDIT=a.so") == Harm::unsafe);
}

TEST_CASE("safety: only variables that a launcher, a library, the loader or Python reads are withheld") {
  CHECK(harm_of_variable("MY_COMMAND", "./wrap") == Harm::none);
  CHECK(harm_of_variable("LD_LIBRARY_PATH", "/opt/lib") == Harm::none);
  CHECK(harm_of_variable("UCX_TLS", "tcp,self") == Harm::none);
  CHECK(harm_of_variable("PYTHONWARNINGS", "ignore::pkg.W") == Harm::noise);
  CHECK(harm_of_variable("UCX_LOG_FILE", "log") == Harm::writes);
  for (const char* name : {"LD_AUDIT", "HYDRA_USE_STRACE", "HYDRA_NEVER_HEARD_OF", "I_MPI_GTOOL",
                           "PRTE_MCA_odls_base_exec_agent", "SLURM_TASK_PROLOG"})
    CHECK_MESSAGE(harm_of_variable(name, "1") == Harm::unsafe, name);
}

TEST_CASE("safety: settings are found in every dialect of a parameter file") {
  CHECK(listed_settings("# a = 1\r\nb = two words # why\r\n\tc=\"3\"\n") == "b=two words c=3");
  CHECK(listed_settings("--mca a 1 -x B=2\n-prtemca c '3'\n") == "a=1 $B=2 c=3");
  CHECK(listed_settings("/* why */ a = 1\n") == "a=1");
}
