#include "cli/way_forward.hpp"

#include <set>

#include "launchers/line/launch_line.hpp"

namespace cc {
namespace {

void spell_out_settings(const Job& job, Finding& finding) {
  if (finding.settings.empty()) return;
  Strings words{job.has_launch_line() ? job.launch.launcher_word() : make_starter(job)->habits.command};
  for (const auto& setting : finding.settings) {
    append(words, setting.arguments);
    if (setting.arguments.empty())
      for (const auto& [name, value] : setting.variables)
        words.insert(words.begin(), text("{}={}", name, value));
  }
  finding.fix = shell_join(words) + " ..." + (finding.fix.empty() ? "" : "\nor " + finding.fix);
}

}  // namespace

WayForward::WayForward(const Job& job, const Starter& starter, const Evidence& evidence,
                       const Outcome& outcome, std::string new_hostfile)
    : job_(job),
      starter_(starter),
      evidence_(evidence),
      outcome_(outcome),
      cluster_(job, starter, evidence),
      new_hostfile_(std::move(new_hostfile)),
      passed_(job.listed) {
  const std::set<HostId> unfit(outcome.unfit.begin(), outcome.unfit.end());
  std::erase_if(passed_, [&](HostId host) {
    return unfit.contains(host) || evidence.login(host).reach == Reach::not_needed;
  });
}

std::string WayForward::hostfile_text() const {
  std::string content;
  for (const HostId id : passed_) {
    const std::string line = starter_.hostfile_line(job_.listable_host(id));
    if (!line.empty()) content += line + "\n";
  }
  return content;
}

// A host leaves the user's own list only for something that was found on it.
void WayForward::refuse_to_shrink_on_no_evidence() const {
  if (passed_.empty()) throw Error("{} was left as it is, because no host passed", new_hostfile_);
  std::set<HostId> settled(passed_.begin(), passed_.end());
  for (const Finding& finding : outcome_.findings)
    for (const HostIds* hosts : {&finding.hosts, &finding.links.affected})
      if (!finding.unchecked && finding.severity != Severity::note && !finding.spared.all)
        settled.insert(hosts->begin(), hosts->end());
  for (const HostId host : job_.listed)
    if (!settled.contains(host))
      throw Error("{} was left as it is, because {} was not checked", new_hostfile_, job_.host(host).name);
}

void WayForward::write_hostfile() const {
  if (is_same_file(new_hostfile_, job_.hostfile.path)) refuse_to_shrink_on_no_evidence();
  replace_file(new_hostfile_, hostfile_text());
}

std::optional<Cure> WayForward::cure() const {
  Cure cure{outcome_.suggested, job_.listed, "", ranks_on(job_.listed)};
  bool needs_new_list = false;
  for (const auto& finding : outcome_.findings) {
    if (finding.severity != Severity::error || !finding.waiver.empty() || !finding.settings.empty()) continue;
    if (finding.spared.all && finding.check() != "hostfile") return std::nullopt;
    needs_new_list = true;
  }
  // One new list cannot stand for several.
  const bool has_new_list =
      !new_hostfile_.empty() && !passed_.empty() &&
      all_in(job_.launch.programs, [](const Program& program) { return program.hosts.empty(); });
  if (!job_.has_launch_line() || (needs_new_list && !has_new_list)) return std::nullopt;
  if (has_new_list && (needs_new_list || passed_.size() < job_.listed.size())) use_new_list(cure);
  return cure.settings.empty() ? std::nullopt : std::optional(cure);
}

int WayForward::ranks_on(const HostIds& hosts) const {
  int ranks = 0;
  for (const HostId host : hosts) ranks += cluster_.ranks(host);
  return ranks;
}

void WayForward::use_new_list(Cure& cure) const {
  const auto& programs = job_.launch.programs;
  cure.hosts = passed_;
  cure.hostfile = hostfile_text();
  cure.settings.push_back({"hosts", {starter_.habits.hostfile_option, new_hostfile_}});
  cure.settings.push_back({"host-count", {}});
  int slots = 0;
  for (const HostId host : passed_)
    slots += job_.launch.ranks_per_host.value_or(std::max(cluster_.slots(host), cluster_.ranks(host)));
  if (programs.size() == 1 && programs[0].ranks > slots) {
    cure.settings.push_back({"ranks", {"-n", std::to_string(slots)}});
    cure.ranks = slots;
  }
  // Without a count, the ranks fill whatever slots there are.
  if (!all_in(programs, [](const Program& program) { return program.ranks.has_value(); }))
    cure.ranks = ranks_on(passed_);
}

// How a trial that passed differs from the job that the user meant, or "".
std::string WayForward::flaw_in(const TrialResult& trial, const Cure& cure) const {
  std::set<HostId> meant;
  for (const HostId host : cure.hosts) meant.insert(cluster_.first_alias(host));
  HostIds strangers;
  for (const auto& [host, ranks] : trial.ranks_by_host)
    if (!meant.contains(host)) strangers.push_back(host);
  if (!strangers.empty())
    return text("it put ranks on {}, which the launch does not list", cluster_.names(strangers));
  // Where the rules cannot place the ranks, the line as it was given would not show where they were meant
  // either.
  const Launch& launch = job_.launch;
  if (!launch.unread_options.empty() || !launch.unknown_options.empty() || launch.cores_per_rank > 1 ||
      launch.asks_for_resources)
    return "";
  HostIds idle = cure.hosts;
  std::erase_if(idle, [&](HostId host) {
    return cluster_.ranks(host) == 0 || trial.ranks_by_host.contains(cluster_.first_alias(host));
  });
  if (!idle.empty()) return text("it put no ranks on {}", cluster_.names(idle));
  const bool has_meant_count =
      cure.hostfile.empty() ? trial.ranks == cure.ranks : trial.ranks <= ranks_on(job_.listed);
  return has_meant_count ? ""
                         : text("it started {} instead of {}", count_of(trial.ranks, "rank"), cure.ranks);
}

void WayForward::offer(Outcome& outcome) const {
  for (const HostId host : job_.listed) outcome.slots_listed += cluster_.slots(host);
  for (const HostId host : passed_) outcome.slots_written += cluster_.slots(host);
  const std::optional<Cure> the_cure = cure();
  for (const TrialResult& trial : outcome.trials)
    if (the_cure && trial.cure == the_cure->digest()) outcome.correction_trial = trial;
  const std::optional<TrialResult>& trial = outcome.correction_trial;
  const bool has_passed = trial && trial->ending == TrialEnding::passed;
  if (has_passed) outcome.correction_flaw = flaw_in(*trial, *the_cure);
  const bool is_refuted = trial && (trial->ending == TrialEnding::failed || !outcome.correction_flaw.empty());
  if (is_refuted) outcome.suggested.clear();
  // Only a run that makes no trial offers a command untried.
  if (the_cure && !is_refuted && (has_passed || !trial)) {
    outcome.corrected_line = corrected_line(job_.launch, the_cure->settings);
    outcome.ranks_offered = has_passed ? trial->ranks : the_cure->ranks;
    outcome.ranks_asked = the_cure->hostfile.empty() ? outcome.ranks_offered : ranks_on(job_.listed);
  }
  for (Finding& finding : outcome.findings) {
    if (is_refuted) finding.settings.clear();
    spell_out_settings(job_, finding);
  }
}

}  // namespace cc
