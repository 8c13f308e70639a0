// The parts of the trial that work on text.
#include "lib/process/invocation.hpp"
#include "support.hpp"
#include "trial/host/host.hpp"

using namespace cc;

namespace {

std::string behind(const Strings& words) { return join(look_through_wrappers(words).command, " "); }

}  // namespace

TEST_CASE("wrappers are looked through") {
  for (const char* line :
       {"env -i -u A B=1 ./app x", "/usr/bin/time -f %e -o log ./app x",
        "timeout -k 5 --signal=KILL 1h ./app x", "taskset -c 0,1 nice -n 5 stdbuf -oL ./app x",
        "numactl -N 0 --membind=0 -- ./app x", "nice -10 ./app x"})
    CHECK_MESSAGE(behind(split(line)) == "./app x", line);
  CHECK_EQ(behind({"bash", "-c", "A=1 exec taskset 3 ./app x"}), "./app x");
  CHECK_EQ(behind({"env", "-S", "python3 -u", "job.py"}), "python3 -u job.py");
  CHECK_EQ(look_through_wrappers(split("env A=1 env -u A B=2=3 x")).environment.set, Variables{{"B", "2=3"}});
}

TEST_CASE("what only a shell could read is not looked through") {
  for (const Strings& words :
       {Strings{"bash", "-c", "cd x && ./app"}, Strings{"bash", "-lc", "./app"},
        Strings{"sh", "-c", "ulimit -s"}, Strings{"./env", "./app"}, Strings{"taskset", "3"}})
    CHECK_EQ(behind(words), join(words, " "));
}

TEST_CASE("the decisive lines of a launcher's output") {
  const std::string rule(74, '-');
  const std::string box =
      text("{0}\nA component was\nnot found.\n\nLong advice\nfollows.\n\n  Host:  node2\n{0}\n", rule);
  CHECK_EQ(decisive_lines("Welcome\n" + box + "[n1:10] error 1\n[n2:11] error 1\n"),
           Strings({"A component was not found.", "Host: node2", "[n1:10] error 1"}));
  CHECK_EQ(decisive_lines("a\nb\nc\nd"), Strings({"b", "c", "d"}));
}

TEST_CASE("a launcher's advice is quoted, and its harmless warnings are not") {
  const std::string rule(74, '-');
  const std::string known_host = "Warning: Permanently added 'node2' (ED25519) to the list of known hosts.\n";
  const std::string warning = text("{0}\nWARNING: The page size is small.\n{0}\n", rule);
  const std::string error =
      text("{0}\nNo slots.\n\nA slot is a unit.\n\nYou can use --oversubscribe.\n{0}\n", rule);
  CHECK_EQ(decisive_lines(known_host + warning + error),
           Strings({"No slots.", "You can use --oversubscribe."}));
  CHECK_EQ(decisive_lines(known_host + warning), Strings({"WARNING: The page size is small."}));
  CHECK_EQ(decisive_lines("WARNING: An invalid value is ignored.\n" + error).back(),
           "WARNING: An invalid value is ignored.");
  CHECK(decisive_lines(known_host).empty());
}

TEST_CASE("changes of the environment can be nested") {
  const Variables first = whole_environment();
  {
    const ChangedEnvironment outer({false, {}, {{"OUTER", "1"}}, ""});
    Variables many;
    for (int number = 0; number < 500; ++number) many[text("INNER{}", number)] = "1";
    { const ChangedEnvironment inner({false, {"OUTER"}, many, ""}); }
    CHECK((environment("OUTER") == "1" && whole_environment().size() == first.size() + 1));
  }
  CHECK(whole_environment() == first);
}
