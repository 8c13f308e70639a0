// Words of the launch line that do not do what they are meant to.
#include <numeric>

#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

Setting setting_for(const Translation& translation, const Cluster& cluster) {
  const Strings& argv = cluster.job.launch.argv;
  Strings values(argv.begin() + translation.first + 1, argv.begin() + translation.first + translation.count);
  if (values.empty()) values = {after(argv[translation.first], "=")};
  Setting setting{"", {translation.option, values.front()}};
  if (translation.option.empty() && values.size() == 2)
    setting = cluster.starter.set_variable(values[0], values[1]);
  else if (translation.option.empty())
    // A launcher that lacks -x passes all variables on by itself.
    setting = contains(values[0], "=")
                  ? cluster.starter.set_variable(before(values[0], "="), after(values[0], "="))
                  : Setting{};
  setting.key = text("translated word {}", translation.first);
  setting.variables.clear();
  setting.dropped_words.resize(static_cast<std::size_t>(translation.count));
  std::iota(setting.dropped_words.begin(), setting.dropped_words.end(), translation.first);
  return setting;
}

void translate(const Cluster& cluster, const std::string& option, Finding& finding) {
  const Launch& launch = cluster.job.launch;
  Strings words;
  for (const Translation& translation : launch.translations) {
    if (before(launch.argv.at(translation.first), "=") != option) continue;
    finding.settings.push_back(setting_for(translation, cluster));
    append(words, finding.settings.back().arguments);
  }
  if (!words.empty()) finding.fix = text("write {} in its place", shell_join(words));
  // A setting goes right after the launcher, and so would not stay with its program.
  if (launch.programs.size() > 1) finding.settings.clear();
}

// The hosts that such an option names were not checked, so the corrected line cannot be tried.
void judge_misplaced_options(const Job& job, Findings& findings) {
  const Launch& launch = job.launch;
  // In a job, the launcher has its hosts and counts anyway, and the program may well want to know them too.
  if (launch.misplaced_options.empty() || job.is_in_allocation()) return;
  Strings moved;
  Strings line = launch.argv;
  for (const MisplacedOption& option : launch.misplaced_options) {
    const auto first = line.begin() + option.first - std::ssize(moved);
    moved.insert(moved.end(), first, first + option.count);
    line.erase(first, first + option.count);
  }
  line.insert(line.begin() + launch.launcher_at + 1, moved.begin(), moved.end());
  Finding& finding =
      findings.add("mpi.option-after-program", Severity::warning, {head_id},
                   text("{} stands after the program, so the program gets it and the launcher does not",
                        shell_join(moved)));
  if (job.host_count() == 1) finding.evidence("all ranks would run on " + the_culprits);
  finding.fix = "put it before the program: " + shell_join(line);
  finding.links.explains = {Cause::too_few_slots};
  finding.spared.all = true;
}

}  // namespace

void judge_words(const Cluster& cluster, Findings& findings) {
  const Launch& launch = cluster.job.launch;
  judge_misplaced_options(cluster.job, findings);
  for (const auto& [wrapper, complaint] : launch.failed_wrappers) {
    Finding& finding =
        findings.add("mpi.wrapper-fails", Severity::error, {head_id},
                     text("{} fails on {}, and would not start the launcher", wrapper, the_culprits));
    finding.evidence(complaint).fix = "correct its options, or leave it out";
    finding.subject = wrapper;
    finding.spared.all = true;
  }
  for (const auto& [option, owners] : launch.foreign_options) {
    Finding& finding = findings.add(
        "mpi.foreign-option", Severity::error, {head_id},
        text("{} is an option of {}, and {} does not have it", option, owners, cluster.starter.title()));
    finding.fix = text("leave {} out, or start the line with the launcher that it was written for", option);
    translate(cluster, option, finding);
    finding.subject = option;
    finding.trial.is_forecast = finding.spared.all = true;
  }
  Strings unknown = without(launch.unknown_options, [&](const std::string& option) {
    return launch.foreign_options.contains(option);
  });
  if (!unknown.empty())
    findings.add("mpi.unknown-option", Severity::note, {},
                 text("clustercheck does not know {}, and judged the launch without it", join(unknown, " ")));
}

}  // namespace cc::checks::mpi
