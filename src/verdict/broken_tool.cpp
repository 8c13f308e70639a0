// The probes got through without a part of LD_LIBRARY_PATH, and the launcher would not.
#include "verdict/judge.hpp"

namespace cc {
namespace {

// The launcher does without the folders, and the ranks keep them.
Settings library_path_for_ranks_only(const Cluster& cluster, const Strings& folders) {
  const std::string name = "LD_LIBRARY_PATH";
  const std::string& whole = value_of(cluster.job.head_settings.environment, name);
  const std::string rest =
      join(without(split(whole, ":"), [&](const std::string& folder) { return has(folders, folder); }), ":");
  Settings settings{rest.empty() ? Setting{.key = name, .arguments = {}, .unsets_variable = true}
                                 : Setting{name, {}, {{name, rest}}}};
  if (!cluster.job.launch.settings.contains(name))
    append(settings, cluster.starter.set_for_ranks(name, whole));
  return settings;
}

}  // namespace

void judge_broken_tool(const Cluster& cluster, Findings& findings) {
  const std::optional<BrokenTool>& tool = cluster.evidence.head.broken_tool;
  if (!tool) return;
  const Strings folders(tool->folders.begin(), tool->folders.end());
  const bool is_needed = (tool->name == "ssh") == cluster.starter.uses_ssh();
  Finding& finding =
      findings.add("probe.broken-tool", is_needed ? Severity::error : Severity::warning, {head_id},
                   text("{} does not start on {}, because of {} in LD_LIBRARY_PATH", tool->name, the_culprits,
                        shorten(join(folders, " and "), 200)));
  finding.detail("it says", tool->complaint);
  finding.fix = "take that folder out of the launcher's LD_LIBRARY_PATH, or deactivate its environment";
  if (is_needed) finding.settings = library_path_for_ranks_only(cluster, folders);
  finding.subject = tool->name;
  finding.links.affected = cluster.job.listed;
  finding.spared.all = true;
  finding.stops_launch(Bearing::tested_by_traffic);
}

}  // namespace cc
