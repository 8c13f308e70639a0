// What --needs and --writes require of each host with ranks. room.cpp judges the folders of --writes.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

constexpr const char* required_label = "required";

std::vector<Question> requirements_in(const Cluster& cluster, const Strings& directories) {
  std::vector<Question> questions;
  const auto ask = [&](Use use, const std::string& name, std::int64_t bytes) {
    for (const auto& directory : directories) {
      questions.push_back(question_about(cluster, use, directory, name));
      questions.back().bytes = bytes;
      if (name.starts_with("/")) break;
    }
  };
  for (const auto& need : cluster.job.files.needs) ask(Use::read, need, 0);
  for (const WrittenFolder& folder : cluster.job.files.writes) ask(Use::write, folder.path, folder.bytes);
  return questions;
}

std::string extent_of(const Sighting& sighting) {
  if (sighting.sight == Sight::file) return count_of(sighting.size, "byte");
  return sighting.sight == Sight::folder ? "a folder" : "a pipe or device";
}

void judge_sizes(const Cluster& cluster, const std::string& path, const Groups<std::string>& by_extent,
                 Findings& findings) {
  constexpr std::size_t most_shown = 4;
  if (by_extent.size() < 2) return;
  const HostComparison sides = find_odd_hosts(in_order_of_hosts(by_extent), cluster.reference);
  Finding finding{"paths.input-differs", Severity::error, sides.odd,
                  text("the needed file {} differs in size on {}", path, the_culprits)};
  // Where nobody can tell which copy is the original, all hosts are named and none is dropped.
  if (sides.is_toss_up) append(finding.hosts, sides.agreeing);
  sort_unique(finding.hosts);
  Strings extents;
  for (const auto& [extent, hosts] : by_extent)
    if (hosts == sides.agreeing || extents.size() < most_shown)
      extents.push_back(text("{} on {}", extent, cluster.names(hosts)));
  finding.evidence(join(extents, "; ")).fix =
      "copy the right version to every host, or put it on a shared file system";
  finding.subject = path;
  finding.spared.all = sides.is_toss_up;
  finding.spared.is_easily_mended = true;
  add_or_link(std::move(finding), path, findings);
}

// A network file system keeps its quotas on its servers.
bool hides_quota(const Sighting& sighting) {
  const std::optional<Directory>& folder = sighting.folder;
  return folder && folder->writable && folder->details && is_network_type(folder->mount.type) &&
         !folder->details->quota.is_known && !folder->details->quota.bytes_left;
}

}  // namespace

Tasks plan_requirements(const Cluster& cluster) {
  if (cluster.job.files.needs.empty() && cluster.job.files.writes.empty()) return {};
  Groups<Strings> by_directories;
  for (const HostId host : cluster.workers())
    by_directories[working_directories_on(cluster, host)].push_back(host);
  Tasks tasks;
  for (const auto& [directories, hosts] : by_directories)
    tasks.push_back(task(look_at_files, hosts, {requirements_in(cluster, directories)}, required_label));
  return tasks;
}

std::vector<Answer> required_on(const Cluster& cluster, HostId host) {
  return answers_of(cluster, host, requirements_in(cluster, working_directories_on(cluster, host)),
                    required_label);
}

void judge_needs(const Cluster& cluster, Findings& findings) {
  Absences absences;
  std::map<std::string, Groups<std::string>> extents;  // by path
  for (const HostId host : cluster.workers())
    for (const Answer& answer : required_on(cluster, host)) {
      if (answer.question.use != Use::read) continue;
      absences.note(host, answer);
      if (!has(std::array{Sight::file, Sight::folder, Sight::special}, answer.sighting.sight)) continue;
      HostIds& alike = extents[answer.question.path()][extent_of(answer.sighting)];
      if (alike.empty() || alike.back() != host) alike.push_back(host);
    }
  absences.report(cluster, "the needed file", Severity::error, findings);
  for (const auto& [path, by_extent] : extents) judge_sizes(cluster, path, by_extent, findings);
}

void note_unseen_requirements(const Cluster& cluster, Findings& findings) {
  HostIds unasked;
  for (const HostId host : cluster.workers())
    for (const Answer& answer : required_on(cluster, host)) {
      if (answer.sighting.sight == Sight::not_tried) unasked.push_back(host);
      if (hides_quota(answer.sighting))
        add_once(findings.unseen, text("Whether a quota limits {} was not seen, since {} does not tell.",
                                       answer.question.path(), answer.sighting.folder->mount.type));
    }
  sort_unique(unasked);
  if (unasked.empty()) return;
  findings.unseen.push_back(
      text("Not all paths of --needs and --writes were looked at on {}.", cluster.names(unasked)));
  // A mount that hangs has its own finding, which stands for the other paths on it.
  const Hangs hangs = hanging_requirements(cluster);
  if (!all_in(unasked, [&](HostId host) { return hangs.contains(host); }))
    findings.incomplete = "some paths of --needs and --writes were not looked at";
}

Hangs hanging_requirements(const Cluster& cluster) {
  Hangs hangs;
  for (const HostId host : cluster.workers())
    for (const Answer& answer : required_on(cluster, host))
      if (answer.sighting.sight == Sight::hangs) add_once(hangs[host], answer.sighting.hung_at);
  return hangs;
}

}  // namespace cc::checks::paths
