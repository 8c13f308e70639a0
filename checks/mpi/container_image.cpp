// Whether every host with ranks has the container's image, and the same one.
#include "lib/process/invocation.hpp"
#include "mpi/program.hpp"

namespace cc::checks::mpi {
namespace {

void report_missing_image(const ProgramSurvey& survey, const std::string& problem, const HostIds& hosts,
                          Findings& findings) {
  const std::string& image = survey.program.enclosure.image;
  Finding& finding = findings.add("mpi.image-missing", Severity::error, hosts,
                                  text("the image {} cannot be opened on {}", image, the_culprits));
  finding.evidence(problem).subject = image;
  finding.spared.all = hosts.size() == survey.hosts.size();
  finding.spared.is_easily_mended = true;
  finding.fix = finding.spared.all ? "check its name, path and mode"
                                   : "copy it there, or put it on a shared file system";
  if (!image.starts_with("/")) finding.links.follows = {Cause::missing_directory};
  finding.trial.bearing = Bearing::cause;
}

void report_other_images(const ProgramSurvey& survey, const Groups<std::string>& by_content,
                         Findings& findings) {
  const std::string& image = survey.program.enclosure.image;
  const HostIds odd = find_odd_hosts(in_order_of_hosts(by_content), survey.cluster.reference).odd;
  Finding& finding =
      findings.add("mpi.image-differs", Severity::warning, odd,
                   text("the image {} on {} is not the one that the other hosts have", image, the_culprits));
  for (const auto& [content, hosts] : by_content) finding.detail(survey.cluster.names(hosts), content);
  finding.fix = "copy the current image there, or put it on a shared file system";
  finding.subject = image;
  finding.links.explains = {Cause::other_image};
  finding.trial.bearing = Bearing::cause;
}

}  // namespace

// A wrapper before the runtime may put the image in place, so then only the trial can tell.
Tasks plan_container_image(const ProgramSurvey& outside) {
  const auto call = read_container_call(look_through_wrappers(outside.program.command).command);
  if (!call || call->image_path().empty()) return {};
  return {task(find_container_image, outside.hosts, outside.cluster.starter.launching(outside.program),
               outside.label)};
}

void judge_container_image(const ProgramSurvey& outside, const HostIds& entered, Findings& findings) {
  Groups<std::string> problems;
  Groups<std::string> by_content;
  for (const HostId host : outside.hosts) {
    const ContainerImage* image = outside.cluster.facts(find_container_image, host, outside.label);
    if (image == nullptr || image->is_unknown ||
        (!image->problem.empty() && std::ranges::binary_search(entered, host)))
      continue;
    if (!image->problem.empty())
      problems[image->problem].push_back(host);
    else
      by_content[image->digest.empty() ? "a folder"
                                       : text("{} bytes, digest {}", image->bytes, image->digest)]
          .push_back(host);
  }
  for (const auto& [problem, hosts] : problems) report_missing_image(outside, problem, hosts, findings);
  if (by_content.size() > 1) report_other_images(outside, by_content, findings);
}

}  // namespace cc::checks::mpi
