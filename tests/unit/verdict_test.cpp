// The passes of src/verdict: each alone, and all in their order.
#include "simulation/simulation.hpp"
#include "support.hpp"
#include "verdict/passes.hpp"

using namespace cc;

namespace {

using enum Severity;

Snapshot healthy_launch() {
  Simulation simulation(4);
  simulation.run();
  simulation.snapshot.job.launch.argv = {"mpirun", "./app"};
  simulation.snapshot.trial.lines = {TrialLine{}};
  return simulation.snapshot;
}

// The head and node00001 to node00003, with no findings yet.
struct Verdict {
  Snapshot snapshot = healthy_launch();
  std::unique_ptr<Starter> starter = make_starter(snapshot.job);
  Cluster cluster{snapshot, *starter};
  Config config;
  Policy policy{.config = config, .today = "2026-06-01"};
  Case verdict{cluster, policy};
  Outcome& outcome = verdict.outcome;

  Finding& add(const std::string& code, Severity severity, const HostIds& hosts) {
    return outcome.findings.emplace_back(Finding{code, severity, hosts, code + " on " + the_culprits});
  }
  Waiver& waive(const std::string& code, const Strings& hosts = {}) {
    return config.waivers.emplace_back(Waiver{code, "", "in repair", HostPattern(hosts), ""});
  }
  TrialResult& trial(TrialEnding ending) { return outcome.trials.emplace_back(TrialResult{"", ending}); }
  Finding& fail_trial(const HostIds& hosts) {
    return trial(TrialEnding::failed).failure.emplace(Finding{"trial.failed", error, hosts, "it hangs"});
  }
  // As in "error tcp.blocked 1,2; waived error cpu.smt-mismatch 3".
  std::string findings() const {
    Strings lines;
    for (const Finding& one : outcome.findings) {
      Strings hosts;
      for (const HostId host : one.hosts) hosts.push_back(std::to_string(host));
      lines.push_back(text("{}{} {} {}", one.waiver.empty() ? "" : "waived ", name_of(one.severity), one.code,
                           join(hosts, ",")));
    }
    return join(lines, "; ");
  }
  const Detail& last_detail(std::size_t finding) const { return outcome.findings.at(finding).details.back(); }
};

}  // namespace

TEST_CASE_FIXTURE(Verdict, "drop_settled_notes: only a note about a settled cause goes") {
  add("tcp.rdma-untested", note, {1}).links.follows = {Cause::rdma_untested};
  add("tcp.blocked", error, {1}).links.follows = {Cause::network};
  verdict.settled = {Cause::rdma_untested};
  drop_settled_notes(verdict);
  CHECK_EQ(findings(), "error tcp.blocked 1");
}

TEST_CASE_FIXTURE(Verdict, "lower_doubted_errors: each doubt lowers what rests on it, once") {
  add("a.line", error, {1}).trial.bearing = Bearing::tested_by_line;
  add("a.environment", error, {1}).trial.depends_on_environment = true;
  add("a.certain", error, {1}).trial.bearing = Bearing::cause;
  SUBCASE("no doubt") {
    lower_doubted_errors(verdict);
    CHECK_EQ(findings(), "error a.line 1; error a.environment 1; error a.certain 1");
  }
  SUBCASE("a hidden environment") {
    verdict.hidden_by = "bash";
    lower_doubted_errors(verdict);
    CHECK_EQ(findings(), "error a.line 1; warning a.environment 1; error a.certain 1");
    CHECK_EQ(last_detail(1).text, "bash may give the ranks other settings; the real job may run");
  }
  SUBCASE("an unknown option too") {
    verdict.hidden_by = "bash";
    snapshot.job.launch.unknown_options = {"--new"};
    lower_doubted_errors(verdict);
    CHECK_EQ(findings(), "warning a.line 1; warning a.environment 1; error a.certain 1");
    CHECK_EQ(outcome.findings[1].details.size(), 1);
    CHECK_EQ(last_detail(1).text, "the rules do not follow --new; the real job may run");
  }
}

TEST_CASE_FIXTURE(Verdict, "add_trial_failure: of the given line only, and with its own doubt") {
  fail_trial({2}).trial.doubt = "the prolog is left out";
  fail_trial({3});
  run_passes(verdict);
  CHECK_EQ(findings(), "warning trial.failed 2");
}

TEST_CASE_FIXTURE(Verdict, "override_severities: the site has the last word, after folding and the trial") {
  add("a.cause", warning, {1}).links.explains = {Cause::network};
  add("a.effect", error, {1}).links.follows = {Cause::network};
  add("a.overruled", warning, {2}).trial.bearing = Bearing::tested_by_line;
  trial(TrialEnding::passed);
  config.severities = {{"a.overruled", error}};
  run_passes(verdict);
  CHECK_EQ(findings(), "error a.cause 1; error a.overruled 2");
}

TEST_CASE_FIXTURE(Verdict,
                  "apply_waivers: a finding is split once, and the waiver spreads to the same attribute") {
  add("system.memory-mismatch", warning, {1, 2}).attributes = {"memory_mib"};
  add("baseline.drift", error, {2}).attributes = {"memory_mib"};
  add("baseline.drift", error, {2}).attributes = {"kernel"};
  waive("system.memory-mismatch", {"node00002"});
  run_passes(verdict);
  CHECK_EQ(findings(),
           "waived error baseline.drift 2; error baseline.drift 2; "
           "warning system.memory-mismatch 1; waived warning system.memory-mismatch 2");
  CHECK_EQ(outcome.findings[2].details.size(), 1);
}

TEST_CASE_FIXTURE(Verdict, "apply_waivers: the trial's failure is covered like any finding") {
  fail_trial({1, 2});
  waive("", {"node00002"});
  run_passes(verdict);
  CHECK_EQ(findings(), "error trial.failed 1; waived error trial.failed 2");
}

TEST_CASE_FIXTURE(Verdict, "count_unexcused_gaps: a waived host leaves no check incomplete") {
  add("probe.timed-out", warning, {1, 2}).unchecked = true;
  outcome.checks = {{.name = "cpu", .gaps = {1}}, {.name = "paths", .gaps = {2}}};
  waive("", {"node00002"});
  run_passes(verdict);
  CHECK((outcome.checks[0].status == Status::incomplete && outcome.checks[0].lacks_facts));
  CHECK((outcome.checks[1].status == Status::pass && !outcome.checks[1].lacks_facts));
}

TEST_CASE_FIXTURE(Verdict, "set_apart_silenced: a silenced cause does not take another fault with it") {
  add("dns.slow-resolver", warning, {1}).links.explains = {Cause::slow_resolver};
  add("dns.unresolvable", error, {1}).links.follows = {Cause::slow_resolver};
  SUBCASE("waived") { waive("dns.slow-resolver"); }
  SUBCASE("ignored") { policy.ignored = {"dns.slow-resolver"}; }
  SUBCASE("lowered") { config.severities = {{"dns.slow-resolver", note}}; }
  run_passes(verdict);
  CHECK(findings().starts_with("error dns.unresolvable 1"));
}

TEST_CASE_FIXTURE(Verdict, "fold_consequences: an effect goes only if all its culprits are explained") {
  add("a.cause", warning, {1}).links.explains = {Cause::network};
  add("a.effect", error, {1, 2}).links.follows = {Cause::network};
  fold_consequences(verdict);
  CHECK_EQ(findings(), "warning a.cause 1; error a.effect 1,2");
  outcome.findings[1].links.either_end = true;
  fold_consequences(verdict);
  CHECK_EQ(findings(), "error a.cause 1");
  CHECK_EQ(last_detail(0).text, "a.effect on node[00001-00002]");
}

TEST_CASE_FIXTURE(Verdict, "fold_consequences: of two findings that explain each other, one stays") {
  for (const char* code : {"a.one", "a.other"})
    add(code, error, {1}).links = {{Cause::network}, {Cause::network}};
  fold_consequences(verdict);
  CHECK_EQ(findings(), "error a.one 1");
}

TEST_CASE_FIXTURE(Verdict,
                  "weigh_failed_trial: a suspicion becomes the cause only on the hosts that failed") {
  add("tcp.blocked", warning, {1}).trial.bearing = Bearing::tested_by_traffic;
  SUBCASE("the same host") {
    fail_trial({1});
    run_passes(verdict);
    CHECK_EQ(findings(), "error tcp.blocked 1");
  }
  SUBCASE("another host") {
    fail_trial({2});
    run_passes(verdict);
    CHECK_EQ(findings(), "error trial.failed 2; warning tcp.blocked 1");
  }
}

TEST_CASE_FIXTURE(Verdict, "weigh_failed_trial: a forecast gives its fix to the launcher's refusal") {
  Finding& forecast = add("mpi.foreign-option", error, {0});
  forecast.trial.is_forecast = true;
  forecast.fix = "drop the option";
  fail_trial({0});
  outcome.trials[0].failed_while_starting = true;
  run_passes(verdict);
  CHECK_EQ(findings(), "error trial.failed 0");
  CHECK_EQ(outcome.findings[0].fix, "drop the option");
}

TEST_CASE_FIXTURE(Verdict, "weigh_passed_trial: only what the trial put to the test is lowered") {
  add("a.cause", error, {1}).trial.bearing = Bearing::cause;
  add("a.line", error, {1}).trial.bearing = Bearing::tested_by_line;
  add("a.traffic", error, {1}).trial.bearing = Bearing::tested_by_traffic;
  add("a.forecast", error, {1}).trial.is_forecast = true;
  trial(TrialEnding::passed);
  weigh_passed_trial(verdict);
  CHECK_EQ(findings(), "error a.cause 1; warning a.line 1; error a.traffic 1");
  outcome.trials[0].exchanged_messages = true;
  weigh_passed_trial(verdict);
  CHECK_EQ(findings(), "error a.cause 1; warning a.line 1; warning a.traffic 1");
}

TEST_CASE_FIXTURE(Verdict, "review_waivers: an expired waiver covers nothing, and an idle one is noted") {
  add("tcp.blocked", error, {1});
  waive("tcp.blocked").expires = "2026-05-31";
  waive("tcp.blocked", {"node00002"});
  run_passes(verdict);
  CHECK_EQ(findings(), "error tcp.blocked 1; warning policy.expired-waiver ; note policy.unused-waiver ");
}

TEST_CASE_FIXTURE(Verdict, "drop_ignored: by code or by check, and its waiver is not called unused") {
  for (const char* code : {"tcp.blocked", "dns.loopback", "dns.unresolvable"}) add(code, error, {1});
  policy.ignored = {"tcp", "dns.loopback"};
  waive("tcp.blocked");
  run_passes(verdict);
  CHECK_EQ(findings(), "error dns.unresolvable 1");
}

TEST_CASE_FIXTURE(Verdict, "put_worst_first: the worst finding's setting wins") {
  add("a.mild", warning, {1}).settings = {{"key", {"--mild"}}};
  add("a.grave", error, {1}).settings = {{"key", {"--grave"}}};
  run_passes(verdict);
  CHECK_EQ(findings(), "error a.grave 1; warning a.mild 1");
  CHECK_EQ(outcome.corrected_line, "mpirun --grave ./app");
}

TEST_CASE_FIXTURE(Verdict, "name_culprits: a host that is waived out of a finding is not in its message") {
  add("tcp.blocked", error, {1, 2});
  waive("tcp.blocked", {"node00002"});
  run_passes(verdict);
  CHECK_EQ(outcome.findings.at(0).message, "tcp.blocked on node00001");
}

TEST_CASE_FIXTURE(Verdict, "choose_cure: dropping a host cures only where a new list is written") {
  add("tcp.blocked", error, {2});
  SUBCASE("no list") {
    choose_cure(verdict);
    CHECK_FALSE(outcome.cure);
  }
  SUBCASE("a list") {
    policy.new_hostfile = "good";
    choose_cure(verdict);
    CHECK(outcome.cure.value().hosts == HostIds{0, 1, 3});
  }
  CHECK(outcome.unfit == HostIds{2});
}

TEST_CASE_FIXTURE(Verdict, "offer_cure: a cure whose trial failed is withdrawn from the line and the fix") {
  add("tcp.blocked", error, {2}).settings = {{"key", {"--cure"}}};
  choose_cure(verdict);
  SUBCASE("untried") {
    offer_cure(verdict);
    CHECK_EQ(outcome.corrected_line, "mpirun --cure ./app");
    CHECK_EQ(outcome.findings[0].fix, "mpirun --cure ...");
  }
  SUBCASE("refuted") {
    trial(TrialEnding::failed).cure = outcome.cure->digest();
    offer_cure(verdict);
    CHECK((outcome.corrected_line.empty() && outcome.suggested.empty() && outcome.findings[0].fix.empty()));
  }
}

TEST_CASE_FIXTURE(Verdict, "set_statuses: an absent host makes the run incomplete, unless that is waived") {
  outcome.checks = {{.name = "cpu", .needs_hosts = true}};
  outcome.unreached = {3};
  Finding& absence = add("probe.lost", note, {3});
  SUBCASE("not waived") {
    set_statuses(verdict);
    CHECK((outcome.verdict == Status::incomplete && outcome.checks[0].where_run == Status::pass));
    CHECK_EQ(outcome.checks[0].reason, "1 of 4 hosts not checked");
  }
  SUBCASE("waived") {
    absence.waiver = "in repair";
    set_statuses(verdict);
    CHECK(outcome.verdict == Status::pass);
  }
}
