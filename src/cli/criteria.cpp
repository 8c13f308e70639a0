#include "cli/criteria.hpp"

#include <ctime>

#include "cli/run.hpp"
#include "compare/accept.hpp"
#include "report/state.hpp"
#include "verdict/judge.hpp"

namespace cc {
namespace {

Reference reference_named(const std::string& name, const Job& job) {
  if (one_of(name, {"head", "majority"})) return {.by_majority = name == "majority"};
  for (HostId host = 0; host < job.host_count(); ++host)
    if (job.host(host).name == name) return {.host = host};
  if (job.mode == Mode::cluster)
    throw Error("--reference {}: expected head, majority or one of the hosts", name);
  return {};
}

Standards standards_for(const Options& options, const Config& config, const Job& job) {
  Standards standards;
  standards.expected = config.expected;
  for (const auto& rule : config.classes) {
    NodeClass& node_class = standards.classes.emplace_back(NodeClass{rule.name, {}, rule.expected});
    for (HostId host = 0; host < job.host_count(); ++host)
      if (rule.hosts.matches(job.host(host).name)) node_class.hosts.push_back(host);
  }
  standards.is_subset = options.subset || options.accept;
  standards.allows_updates = options.allow_updates;
  standards.max_down = options.max_down;
  standards.reference = reference_named(options.reference, job);
  return standards;
}

std::string today() {
  std::array<char, 16> date{};
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::strftime(date.data(), date.size(), "%Y-%m-%d", localtime_r(&now, &parts));
  return date.data();
}

}  // namespace

Snapshot load_snapshot(const std::string& path) { return read_snapshot(read_input(path, 1U << 30U), path); }

void note_site_rules(const Criteria& criteria, Snapshot& snapshot) {
  Job& job = snapshot.job;
  const Standards standards = standards_for(criteria.options, criteria.config, job);
  const auto classes = standards.classes_by_host(job.hosts.size());
  for (HostId host = 0; host < job.host_count(); ++host)
    if (classes[host] != nullptr) job.hosts[host].node_class = classes[host]->name;
  std::vector<Variables> rules{standards.expected};
  for (const NodeClass& node_class : standards.classes) rules.push_back(node_class.expected);
  for (const Variables& rule : rules)
    for (const auto& [name, value] : rule)
      if (const std::string key = after(name, "."); key.starts_with("/"))
        add_once(snapshot.options.expected_mounts, key);
}

Criteria load_criteria(const Options& options, const Config& config) {
  Criteria criteria{options, config};
  if (!options.baseline.empty()) criteria.baseline = load_snapshot(options.baseline);
  if (options.accept && options.from.empty())
    require_acceptable(*criteria.baseline, options.image   ? Mode::image
                                           : options.local ? Mode::local
                                                           : Mode::cluster);
  if (!options.checks_dir.empty() && options.from.empty())
    criteria.site_checks = load_site_checks(options.checks_dir);
  if (!options.state.empty()) load_state(options.state);
  return criteria;
}

Outcome evaluate(Snapshot& snapshot, const Starter& starter, const Criteria& criteria) {
  const Options& options = criteria.options;
  Standards standards = standards_for(options, criteria.config, snapshot.job);
  if (criteria.baseline && snapshot.job.mode != Mode::lint) standards.baseline = &*criteria.baseline;
  const Policy policy{criteria.config, options.ignore, enum_named<Threshold>(options.fail_on), today(),
                      options.write_hostfile};
  standards.is_as_saved = criteria.is_as_saved;
  try {
    const Strings selected = snapshot.evidence.head.script ? Strings{script_check} : selected_checks(options);
    return judge(snapshot, starter, selected, standards, policy);
  } catch (const Error& error) {
    if (options.from.empty()) throw;
    throw Error("{}: damaged facts: {}", options.from, error.what());
  }
}

Outcome evaluate_some(const Strings& checks, Snapshot& snapshot, const Starter& starter,
                      const Criteria& criteria) {
  const Options& options = criteria.options;
  Outcome outcome = judge(snapshot, starter, checks, standards_for(options, criteria.config, snapshot.job),
                          {.config = criteria.config, .ignored = options.ignore, .today = today()});
  std::erase_if(outcome.findings, [&](const Finding& finding) { return !has(checks, finding.check()); });
  return outcome;
}

}  // namespace cc
