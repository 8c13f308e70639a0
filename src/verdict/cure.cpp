// How the job can go ahead: a hostfile without the bad hosts, and the launch line with its cures.
#include "launchers/line/launch_line.hpp"
#include "verdict/passes.hpp"

namespace cc {
namespace {

void gather_settings(Outcome& outcome) {
  for (const Finding& finding : outcome.findings) {
    if (!finding.waiver.empty() || finding.severity == Severity::note) continue;
    // One finding may give a variable to the launcher, and another value of it to the ranks.
    const Settings earlier = outcome.suggested;
    for (const Setting& setting : finding.settings)
      if (!any_in(earlier, [&](const Setting& one) { return one.key == setting.key; }))
        outcome.suggested.push_back(setting);
  }
}

std::set<HostId> find_unfit_hosts(const Job& job, const Outcome& outcome) {
  std::set<HostId> unfit(outcome.unreached.begin(), outcome.unreached.end());
  for (const Finding& finding : outcome.findings) {
    if (!outcome.counts_against_hosts(finding)) continue;
    std::set<HostId> culprits(finding.hosts.begin(), finding.hosts.end());
    for (const HostId host : finding.spared.hosts) culprits.erase(host);
    // Where a setting cures what all hosts have, dropping them all would be no use.
    const auto fit = std::count_if(job.listed.begin(), job.listed.end(), [&](HostId host) {
      return !culprits.contains(host) && !unfit.contains(host);
    });
    if (fit > 1 || finding.settings.empty()) unfit.merge(culprits);
  }
  return unfit;
}

void sort_hosts(const Cluster& cluster, Outcome& outcome) {
  const std::set<HostId> unfit = find_unfit_hosts(cluster.job, outcome);
  for (const HostId host : cluster.job.listed) {
    outcome.slots_listed += cluster.slots(host);
    if (unfit.contains(host)) outcome.unfit.push_back(host);
    if (unfit.contains(host) || cluster.evidence.login(host).reach == Reach::not_needed) continue;
    outcome.passed.push_back(host);
    outcome.slots_written += cluster.slots(host);
    const std::string line = cluster.starter.hostfile_line(cluster.job.listable_host(host));
    if (!line.empty()) outcome.passed_hostfile += line + "\n";
  }
}

int ranks_on(const Cluster& cluster, const HostIds& hosts) {
  int ranks = 0;
  for (const HostId host : hosts) ranks += cluster.ranks(host);
  return ranks;
}

void use_new_list(const Cluster& cluster, const Outcome& outcome, const std::string& path, Cure& cure) {
  const auto& programs = cluster.job.launch.programs;
  cure.hosts = outcome.passed;
  cure.hostfile = outcome.passed_hostfile;
  cure.settings.push_back({"hosts", {cluster.starter.habits.hostfile_option, path}});
  cure.settings.push_back({"host-count", {}});
  int slots = 0;
  for (const HostId host : outcome.passed)
    slots += cluster.job.launch.ranks_per_host.value_or(std::max(cluster.slots(host), cluster.ranks(host)));
  if (programs.size() == 1 && programs[0].ranks > slots) {
    cure.settings.push_back({"ranks", {"-n", std::to_string(slots)}});
    cure.ranks = slots;
  }
  // Without a count, the ranks fill whatever slots there are.
  if (!all_in(programs, [](const Program& program) { return program.ranks.has_value(); }))
    cure.ranks = ranks_on(cluster, outcome.passed);
}

std::optional<Cure> cure_for(const Cluster& cluster, const Outcome& outcome,
                             const std::string& new_hostfile) {
  Cure cure{outcome.suggested, cluster.job.listed, "", ranks_on(cluster, cluster.job.listed)};
  bool needs_new_list = false;
  for (const auto& finding : outcome.findings) {
    if (finding.severity != Severity::error || !finding.waiver.empty() || !finding.settings.empty()) continue;
    if (finding.spared.all && finding.check() != "hostfile") return std::nullopt;
    needs_new_list = true;
  }
  // One new list cannot stand for several.
  const bool has_new_list =
      !new_hostfile.empty() && !outcome.passed.empty() &&
      all_in(cluster.job.launch.programs, [](const Program& program) { return program.hosts.empty(); });
  if (!cluster.job.has_launch_line() || (needs_new_list && !has_new_list)) return std::nullopt;
  if (has_new_list && (needs_new_list || outcome.passed.size() < cluster.job.listed.size()))
    use_new_list(cluster, outcome, new_hostfile, cure);
  return cure.settings.empty() ? std::nullopt : std::optional(cure);
}

// How a trial that passed differs from the job that the user meant, or "".
std::string flaw_in(const Cluster& cluster, const TrialResult& trial, const Cure& cure) {
  for (const Finding& warning : trial.warnings)
    for (const Setting& wanted : warning.settings)
      if (any_in(cure.settings, [&](const Setting& setting) { return setting.key == wanted.key; }))
        return message_of(cluster.job, warning);
  std::set<HostId> meant;
  for (const HostId host : cure.hosts) meant.insert(cluster.first_alias(host));
  HostIds strangers;
  for (const auto& [host, ranks] : trial.ranks_by_host)
    if (!meant.contains(host)) strangers.push_back(host);
  if (!strangers.empty())
    return text("it put ranks on {}, which the launch does not list", cluster.names(strangers));
  // Where the rules cannot place the ranks, the line as it was given would not show where they were meant
  // either. But a line without one of its options must not lose a host by that.
  const Launch& launch = cluster.job.launch;
  const bool is_placement_unknown = !launch.unread_options.empty() || !launch.unknown_options.empty() ||
                                    launch.cores_per_rank > 1 || launch.asks_for_resources;
  if (is_placement_unknown && !any_in(cure.settings, std::mem_fn(&Setting::takes_away))) return "";
  HostIds idle = without(cure.hosts, [&](HostId host) {
    return cluster.ranks(host) == 0 || trial.ranks_by_host.contains(cluster.first_alias(host));
  });
  if (!idle.empty()) return text("it put no ranks on {}", cluster.names(idle));
  const bool has_meant_count = cure.hostfile.empty() ? trial.ranks == cure.ranks
                                                     : trial.ranks <= ranks_on(cluster, cluster.job.listed);
  return has_meant_count ? ""
                         : text("it started {} instead of {}", count_of(trial.ranks, "rank"), cure.ranks);
}

void spell_out_settings(const Cluster& cluster, Finding& finding) {
  const Job& job = cluster.job;
  // The fix says it all where something is taken away, or the container runtime's options change.
  if (finding.settings.empty() || finding.settings.front().takes_away() ||
      !runtime_change_in(finding.settings).empty())
    return;
  Strings words{job.has_launch_line() ? job.launch.launcher_word() : cluster.starter.habits.command};
  for (const auto& setting : finding.settings) {
    append(words, setting.arguments);
    if (setting.arguments.empty())
      for (const auto& [name, value] : setting.variables)
        words.insert(words.begin(), text("{}={}", name, value));
  }
  finding.fix = shell_join(words) + " ..." + (finding.fix.empty() ? "" : "\nor " + finding.fix);
}

}  // namespace

void choose_cure(Case& verdict) {
  gather_settings(verdict.outcome);
  sort_hosts(verdict.cluster, verdict.outcome);
  verdict.outcome.cure = cure_for(verdict.cluster, verdict.outcome, verdict.policy.new_hostfile);
}

void offer_cure(Case& verdict) {
  const Cluster& cluster = verdict.cluster;
  Outcome& outcome = verdict.outcome;
  const std::optional<Cure>& cure = outcome.cure;
  for (const TrialResult& trial : outcome.trials)
    if (cure && trial.cure == cure->digest()) outcome.correction_trial = trial;
  const std::optional<TrialResult>& trial = outcome.correction_trial;
  const bool has_passed = trial && trial->ending == TrialEnding::passed;
  if (has_passed) outcome.correction_flaw = flaw_in(cluster, *trial, *cure);
  const bool is_refuted = trial && (trial->ending == TrialEnding::failed || !trial->objection.empty() ||
                                    !outcome.correction_flaw.empty());
  outcome.is_cure_refuted = is_refuted;
  if (is_refuted) outcome.suggested.clear();
  // Only a run that makes no trial offers a command untried.
  if (cure && !is_refuted && (has_passed || !trial)) {
    outcome.corrected_line = corrected_line(cluster.job.launch, cure->settings);
    outcome.ranks_offered = has_passed ? trial->ranks : cure->ranks;
    outcome.ranks_asked =
        cure->hostfile.empty() ? outcome.ranks_offered : ranks_on(cluster, cluster.job.listed);
  }
  for (Finding& finding : outcome.findings) {
    if (is_refuted) finding.settings.clear();
    spell_out_settings(cluster, finding);
  }
}

}  // namespace cc
