#include "cli/way_forward.hpp"

#include <set>

#include "launcher/launch_line.hpp"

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
  Cure cure{outcome_.suggested, job_.listed, ""};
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
  if (has_new_list && (needs_new_list || passed_.size() < job_.listed.size())) {
    cure.hosts = passed_;
    cure.hostfile = hostfile_text();
    cure.settings.push_back({"hosts", {starter_.habits.hostfile_option, new_hostfile_}});
    cure.settings.push_back({"host-count", {}});
    const Cluster cluster(job_, starter_, evidence_);
    int slots = 0;
    for (const HostId host : passed_)
      slots += job_.launch.ranks_per_host.value_or(std::max(cluster.slots(host), cluster.ranks(host)));
    if (job_.launch.programs.size() == 1 && job_.launch.programs[0].ranks > slots)
      cure.settings.push_back({"ranks", {"-n", std::to_string(slots)}});
  }
  return cure.settings.empty() ? std::nullopt : std::optional(cure);
}

void offer(const std::optional<Cure>& cure, const Job& job, Outcome& outcome) {
  for (const TrialResult& trial : outcome.trials)
    if (cure && trial.cure == cure->digest()) outcome.correction_trial = trial;
  const bool refuted = outcome.correction_trial && outcome.correction_trial->ending == TrialEnding::failed;
  if (refuted) outcome.suggested.clear();
  if (cure && !refuted) outcome.corrected_line = corrected_line(job.launch, cure->settings);
  for (Finding& finding : outcome.findings) {
    if (refuted) finding.settings.clear();
    spell_out_settings(job, finding);
  }
}

}  // namespace cc
