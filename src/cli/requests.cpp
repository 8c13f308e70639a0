#include "cli/requests.hpp"

#include "lib/base/digest.hpp"

namespace cc {
namespace {

// As in "ecc" itself, or in the attribute "site.ecc.errors".
ExtraRequest for_site_check(const std::string& name) {
  return {"site check " + name, [name](const Finding& finding) {
            return finding.subject == "site_keys." + name ||
                   finding.subject.starts_with("site." + name + ".") ||
                   (finding.check() == "site" && finding.subject == name);
          }};
}

ExtraRequest for_path(const std::string& path) {
  return {"path " + path, [path](const Finding& finding) {
            return finding.check() == "paths" && base_name(finding.subject) == base_name(path);
          }};
}

ExtraRequest for_capacity(std::string name, const std::string& partition) {
  return {std::move(name), [partition](const Finding& finding) {
            return finding.code == "policy.lost-capacity" && finding.subject == partition;
          }};
}

}  // namespace

std::vector<ExtraRequest> requests_of(const Options& options, const Snapshot& snapshot) {
  const Job& job = snapshot.job;
  std::vector<ExtraRequest> requests;
  for (const SiteCheck& check : snapshot.options.site_checks) requests.push_back(for_site_check(check.name));
  for (const auto& path : job.files.needs) requests.push_back(for_path(path));
  for (const WrittenFolder& folder : job.files.writes) requests.push_back(for_path(folder.path));
  for (const auto& name : options.partitions) requests.push_back(for_capacity("partition " + name, name));
  if (!options.max_down.empty()) requests.push_back(for_capacity("--max-down", ""));
  if (!options.config.empty())
    requests.push_back({"configuration", [](const Finding& finding) { return finding.check() == "policy"; }});
  // Its options may be corrected, but another program is another job.
  Strings programs;
  for (const Program& program : job.launch.programs) programs.push_back(base_name(program.path));
  if (job.has_launch_line())
    requests.push_back({"launch of " + short_digest(join(programs, " ")), [](const Finding& finding) {
                          return one_of(finding.check(), {"mpi", "trial", "paths"});
                        }});
  // These look at things that a run on many hosts does not.
  if (job.mode == Mode::local || job.mode == Mode::image)
    requests.push_back({"--" + name_of(job.mode), [](const Finding& finding) {
                          return finding.check() == "mpi" || finding.code == "baseline.link-down";
                        }});
  if (any_in(job.listed,
             [&](HostId host) {
               const Machine* machine = snapshot.evidence.facts(machine_operation, host);
               return machine != nullptr && machine->uid == 0;
             }) ||
      job.mode == Mode::image)
    requests.push_back({"users' view", [](const Finding& finding) {
                          return has(finding.links.explains, Cause::broken_system);
                        }});
  return requests;
}

}  // namespace cc
