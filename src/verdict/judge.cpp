#include "verdict/judge.hpp"

#include "checks/registry.hpp"
#include "checks/trial/results.hpp"

namespace cc {
namespace {

// A check that runs only on request counts as selected only if the snapshot has its facts.
bool is_selected(const RegisteredCheck& registered, const Snapshot& snapshot, const Strings& selected) {
  const auto& [name, check] = registered;
  const bool is_on_request =
      check.info().phase == Phase::measuring || check.info().needs_running_job || check.info().needs_script;
  return has(selected, name) && (snapshot.checks.contains(name) || !is_on_request);
}

std::string why_not_run(const Snapshot& snapshot, const Strings& selected,
                        const RegisteredCheck& registered) {
  if (!is_selected(registered, snapshot, selected)) return "not selected";
  if (snapshot.checks.contains(registered.name)) return "";
  if (snapshot.job.mode == Mode::lint) return "--lint contacts no host";
  return snapshot.job.mode == Mode::image ? "not part of an image" : "not in the snapshot";
}

void absorb(const std::string& name, Findings& findings, bool needs_hosts, Outcome& outcome) {
  outcome.checks.push_back({.name = name,
                            .skipped = findings.skipped,
                            .incomplete = findings.incomplete,
                            .coverage = findings.coverage,
                            .needs_hosts = needs_hosts,
                            .lacks_facts = !findings.incomplete.empty(),
                            .pairs = findings.pairs,
                            .found = findings.found});
  std::move(findings.list.begin(), findings.list.end(), std::back_inserter(outcome.findings));
  append(outcome.networks, findings.networks);
  if (findings.running_job) outcome.running_job = std::move(findings.running_job);
  append(outcome.speeds, findings.speeds);
  append(outcome.caveats, findings.caveats);
  append(outcome.unseen, findings.unseen);
}

// A check that fails costs its own result, not the report.
bool judge_safely(const RegisteredCheck& registered, int facts_version, const Cluster& cluster,
                  Findings& findings, Outcome& outcome) {
  if (facts_version > registered.check.info().facts_version) {
    findings.incomplete = "its facts were saved by a newer version, which gathers them differently";
    return false;
  }
  try {
    if (registered.name == "trial")
      outcome.trials = checks::trial::judge_trials(cluster, findings);
    else
      registered.check.judge(cluster, findings);
    return true;
  } catch (const Error&) {
    throw;  // facts that cannot be decoded: the snapshot is damaged
  } catch (const std::exception& error) {
    findings = {};
    findings.incomplete = text("the check itself failed: {}", error.what());
    return false;
  }
}

// The mpi check and the trial may both have met the same hidden program.
void list_unseen(const Job& job, Outcome& outcome) {
  const Strings by_checks = std::exchange(outcome.unseen, unseen_in_launch(job, outcome));
  for (const auto& sentence : by_checks) add_once(outcome.unseen, sentence);
}

void list_what_is_not_image(Strings& names) {
  for (auto& name : names) name = before(name, ".");
  for (const auto& registered : all_checks())
    for (const Trait* trait : registered.check.traits())
      if (trait->scope != Scope::image) names.push_back(trait->name);
  sort_unique(names);
}

const Scheduler& scheduler_in_use(const Cluster& cluster) {
  if (cluster.options.asks_for_nodes) return scheduler_with(&Scheduler::node_states);
  const std::string& of_launcher = cluster.starter.habits.own_scheduler;
  return of_launcher.empty() ? scheduler_of(cluster.job) : scheduler_named(of_launcher);
}

Outcome outcome_before_checks(const Snapshot& snapshot, const Cluster& cluster, const Policy& policy) {
  const Job& job = snapshot.job;
  Outcome outcome;
  outcome.launcher_title = cluster.starter.title();
  outcome.taken = snapshot.taken;
  outcome.script = snapshot.evidence.head.script;
  outcome.duration_ms = snapshot.duration_ms;
  outcome.threshold = policy.threshold;
  outcome.ignored = policy.ignored;
  outcome.scheduler = &scheduler_in_use(cluster);
  outcome.out_of_service = snapshot.evidence.head.out_of_service.size();
  for (HostId host = 0; host < job.host_count() && job.mode != Mode::lint; ++host)
    if (!cluster.is_reached(host) && snapshot.evidence.login(host).reach != Reach::not_needed)
      outcome.unreached.push_back(host);
  if (job.launcher.kind == "none" && job.launcher.path.empty() && job.mode == Mode::cluster)
    outcome.caveats.emplace_back(
        "No mpirun was found on the PATH, so MPI's installation, settings and daemons were not checked.");
  if (outcome.out_of_service > 0)
    outcome.caveats.push_back(text("Not checked: {} that {} has out of service.",
                                   count_of(outcome.out_of_service, "node"),
                                   scheduler_with(&Scheduler::node_states).title));
  return outcome;
}

// Why a selected check did not get through its rounds, or "".
std::string why_cut_short(const Snapshot& snapshot, const std::string& name) {
  if (snapshot.failed_plans.contains(name))
    return "the check itself failed: " + snapshot.failed_plans.at(name);
  return has(snapshot.unfinished, name) ? "the deadline passed first" : "";
}

// Gathers the findings of the checks and the comparisons, as they are before any pass.
class Examination {
 public:
  Examination(Snapshot& snapshot, const Strings& selected, const Standards& standards, Case& verdict)
      : snapshot_(snapshot), selected_(selected), standards_(standards), verdict_(verdict) {}

  void run() {
    Findings gaps;
    gaps_ = judge_gaps(cluster_, selected_, gaps);
    judge_broken_tool(cluster_, gaps);
    if (standards_.is_as_saved) saved_in_part_ = checks_that_lack_facts(snapshot_, cluster_.starter);
    for (const auto& registered : all_checks()) ask(registered);
    list_unseen(snapshot_.job, outcome_);
    compare_attributes();
    judge_deaths(cluster_, snapshot_.attributes, outcome_);
    append(outcome_.findings, gaps.list);
  }

 private:
  void ask(const RegisteredCheck& registered) {
    const auto& [name, check] = registered;
    Findings findings;
    findings.skipped = why_not_run(snapshot_, selected_, registered);
    const bool is_judged = findings.skipped.empty() &&
                           judge_safely(registered, snapshot_.checks.at(name), cluster_, findings, outcome_);
    const std::string cut_short = has(selected_, name) ? why_cut_short(snapshot_, name) : "";
    if (has(saved_in_part_, name) && has(selected_, name)) findings.incomplete = some_facts_are_missing;
    if (!cut_short.empty()) findings.incomplete = cut_short;

    if (!findings.hidden_by.empty()) verdict_.hidden_by = findings.hidden_by;
    append(verdict_.settled, findings.settled);
    absorb(name, findings, check.info().on_hosts, outcome_);
    CheckOutcome& result = outcome_.checks.back();
    result.is_selected = is_selected(registered, snapshot_, selected_);
    result.lacks_facts |= !is_judged;
    if (cut_short.empty()) result.gaps = gaps_[name];
    if (is_judged) judged_.push_back(&check);
    if (result.lacks_facts || snapshot_.job.mode == Mode::image) return;
    for (const Trait* trait : check.traits())
      if (trait->scope != Scope::session || trait->form == Form::options || trait->form == Form::amount)
        gathered_[trait->name] = result.gaps;
  }

  void compare_attributes() {
    const AttributeTable& table = snapshot_.attributes = tabulate(cluster_, judged_);
    Findings differences;
    const Outliers outliers = compare_hosts(cluster_, table, standards_, differences);
    find_unverified_expectations(cluster_, table, standards_, gathered_, differences);
    judge_capacity(cluster_, standards_, differences);
    append(outcome_.findings, differences.list);
    outcome_.host_groups = group_hosts(cluster_, table, standards_, outliers);
    if (standards_.baseline != nullptr) {
      Findings drift;
      outcome_.left_out = compare_with_baseline(cluster_, table, standards_, drift);
      outcome_.has_baseline = true;
      outcome_.is_subset = standards_.is_subset;
      absorb("baseline", drift, true, outcome_);
    }
    if (snapshot_.job.mode == Mode::image) list_what_is_not_image(outcome_.left_out);
  }

  Snapshot& snapshot_;
  const Strings& selected_;
  const Standards& standards_;
  Case& verdict_;
  const Cluster& cluster_ = verdict_.cluster;
  Outcome& outcome_ = verdict_.outcome;
  Groups<std::string> gaps_, gathered_;  // hosts that gave only some facts: by check, and by trait
  Strings saved_in_part_;
  std::vector<const Check*> judged_;
};

}  // namespace

Outcome judge(Snapshot& snapshot, const Starter& starter, const Strings& selected, const Standards& standards,
              const Policy& policy) {
  const Cluster cluster(snapshot, starter, standards.reference);
  Case verdict{cluster, policy, outcome_before_checks(snapshot, cluster, policy)};
  if (snapshot.job.launch.in_container) verdict.hidden_by = "the container";
  if (snapshot.job.launch.has_prolog) verdict.hidden_by = "the prolog";
  Examination(snapshot, selected, standards, verdict).run();
  run_passes(verdict);
  return std::move(verdict.outcome);
}

}  // namespace cc
