// The files that the launcher's own options would write, which a trial leaves out.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

std::string label_of(std::size_t index) { return text("output{}", index); }

HostIds writers_of(const Cluster& cluster, const OutputFile& file) {
  HostIds hosts = file.on_rank_hosts ? cluster.distinct(cluster.workers()) : HostIds{};
  if (file.on_head && cluster.is_reached(head_id)) hosts.push_back(head_id);
  sort_unique(hosts);
  return hosts;
}

std::string full_path_of(const Launch& launch, const OutputFile& file) {
  return file.path.starts_with("/") ? file.path : launch.directory + "/" + file.path;
}

void judge_output(const Cluster& cluster, std::size_t index, Findings& findings) {
  const OutputFile& file = cluster.job.launch.outputs[index];
  const std::string path = full_path_of(cluster.job.launch, file);
  const HostIds writers = writers_of(cluster, file);
  Groups<std::string> problems;
  for (const HostId host : writers) {
    const OutputPlace* place = cluster.facts(examine_output, host, label_of(index));
    if (place == nullptr) continue;
    const bool must_exist = file.folders == Folders::must_exist;
    if (place->lacks_folder && (must_exist || !place->problem.empty()))
      problems[dir_name(path) + " does not exist" + (must_exist ? "" : ", and cannot be made")].push_back(
          host);
    else if (!place->problem.empty())
      problems[place->problem].push_back(host);
    else if (place->lacks_folder && file.folders == Folders::may_be_made)
      add_once(findings.unseen,
               text("Whether {} makes the missing folder {} was not checked.", file.option, dir_name(path)));
  }
  for (const auto& [problem, hosts] : problems) {
    Finding& finding = findings.add("paths.output-unwritable", Severity::error, hosts,
                                    text("{} cannot write its output on {}", file.option, the_culprits));
    finding.evidence(problem).fix =
        text("give {} a path in a folder that exists there, and that you may write to", file.option);
    finding.subject = file.option;
    finding.spared.all = hosts.size() == writers.size();
    finding.spared.is_easily_mended = true;
    if (!file.path.starts_with("/")) finding.links.follows = {Cause::missing_directory};
  }
}

}  // namespace

Tasks plan_outputs(const Cluster& cluster) {
  const Launch& launch = cluster.job.launch;
  Tasks tasks;
  for (std::size_t index = 0; index < launch.outputs.size(); ++index)
    tasks.push_back(task(examine_output, writers_of(cluster, launch.outputs[index]),
                         {full_path_of(launch, launch.outputs[index])}, label_of(index)));
  return tasks;
}

void judge_outputs(const Cluster& cluster, Findings& findings) {
  for (std::size_t index = 0; index < cluster.job.launch.outputs.size(); ++index)
    judge_output(cluster, index, findings);
}

}  // namespace cc::checks::paths
