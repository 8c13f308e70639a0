#include "lib/process/secrets.hpp"

#include "redact/harmless_words.hpp"
#include "redact/hiding.hpp"
#include "simulation/simulation.hpp"
#include "site/facts.hpp"
#include "support.hpp"

using namespace cc;

namespace {

std::string hidden(const std::string& words, const Variables& variables) {
  Secrets secrets({"UCX_TLS", "node-17"});
  secrets.learn_environment(variables);
  return secrets.hide(words);
}

}  // namespace

TEST_CASE("secrets: the values of variables are hidden, but for those that a snapshot has anyway") {
  const Variables variables{{"A", "hunter2"}, {"LONGER", "hunter2-more"}, {"UCX_TLS", "rc,self"},
                            {"N", "1"},       {"SERVER", "node-17"},      {"DATA", "/usr/share"}};
  CHECK_EQ(hidden("error 1: hunter2-more hunter2 rc,self node-17 /usr/share", variables),
           "error 1: HIDDEN HIDDEN rc,self node-17 /usr/share");
  CHECK_EQ(hidden("normal ended abnormally", {{"SLURM_JOB_QOS", "normal"}}), "HIDDEN ended abnormally");
}

TEST_CASE("secrets: a value is hidden in each form that a quotation gives it") {
  CHECK_EQ(hidden("bad key: 0123456789ab...", {{"A", "0123456789abcdef"}}), "bad key: HIDDEN...");
  CHECK_EQ(hidden("got second line", {{"A", "first line\nsecond \t line"}}), "got HIDDEN");
  CHECK_EQ(hidden("abcdefghijklmnopqrstuvwx", {{"A", "abcdefghijklmnop"}, {"B", "ijklmnopqrstuvwx"}}),
           "HIDDEN");
  CHECK_EQ(hidden("pin 4711 is wrong", {{"DB_PASSWORD", "4711"}}), "pin HIDDEN is wrong");
  CHECK_EQ(hidden("API_KEY=a\\ b db://ann:p@ss@db:1/x@y", {}), "API_KEY=HIDDEN db://ann:HIDDEN@db:1/x@y");
  CHECK_EQ(hidden("+ API_KEY='a b' n=2 ./app", {}), "+ API_KEY='HIDDEN' n=2 ./app");
}

TEST_CASE("secrets: a script gives its variables, and not its messages") {
  Secrets secrets({});
  secrets.learn_script("export LICENCE='abc def'\nSERVER=lic.example\nmessage=\"no GPU here\"\n");
  CHECK_EQ(secrets.hide("abc def, lic.example, no GPU here"), "HIDDEN, HIDDEN, no GPU here");
}

TEST_CASE("secrets: a host tells only the values that are quoted") {
  Secrets secrets({});
  secrets.learn_environment({{"A", "quoted-value"}, {"B", "other-value"}});
  const std::vector<Secret> found = secrets.found_in({"it says quoted-value"});
  REQUIRE(found.size() == 1);
  CHECK_EQ(found.front().value, "quoted-value");
}

TEST_CASE("secrets: redaction vouches only for words that it knows") {
  const HarmlessWords words;
  for (const char* text : {"Permission denied (publickey).", "exit status 127", "--oversubscribe", ""})
    CHECK_MESSAGE(words.vouches_for(text), text);
  for (const char* text : {"login failed for key hunter2", "key 4711 0815", "key 12345678", "key \xc3\xa4"})
    CHECK_MESSAGE(!words.vouches_for(text), text);
}

TEST_CASE("secrets: a host that could not look for its own values keeps its quotations to itself") {
  Simulation simulation(3);
  simulation.run();
  Snapshot& snapshot = simulation.snapshot;
  const auto& operation = checks::site::run_executable;
  for (const HostId host : {1, 2}) {
    checks::site::Run run;
    run.message = text("said on host {}", host);
    snapshot.evidence.results[operation.name][host].facts = encode(run);
  }
  Hiding hiding(snapshot);
  REQUIRE_FALSE(hiding.questions(snapshot.evidence).empty());
  auto& answers = snapshot.evidence.results[secrets_operation.name];
  answers[head_id].ending = answers[1].ending = Ending::answered;
  answers[2].ending = Ending::timed_out;
  hiding.learn_answers(snapshot.evidence);
  hiding.apply_to(snapshot);
  CHECK_EQ(snapshot.evidence.facts(operation, 1)->message, "said on host 1");
  CHECK(snapshot.evidence.facts(operation, 2)->message.starts_with("(left out"));
}
