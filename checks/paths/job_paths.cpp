// What all of the job's own paths have in common: where they start from, and how their lack is reported.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

bool takes_away(const Finding& finding, const std::string& path) {
  return one_of(finding.code, {"paths.cwd-missing", "paths.not-mounted"}) &&
         finding.severity != Severity::note && is_within(path, tidy_path(finding.subject));
}

std::string state_in_words(const Absence& absence, const Strings& paths) {
  const bool is_one = paths.size() == 1;
  const std::string subject =
      is_one ? paths.front() : text("{} and {}", paths.front(), count_of(paths.size() - 1, "other file"));
  if (absence.sight == Sight::unreadable) return subject + " cannot be read";
  return subject + (is_one ? " does not exist" : " do not exist");
}

std::string fix_for_absence(const Cluster& cluster, const Absence& absence, const Strings& paths,
                            const HostIds& hosts) {
  if (absence.sight == Sight::unreadable)
    return "give your user the right to read it there: namei -l " + shell_quote(paths.front());
  if (has(hosts, head_id)) return "check the name, or copy the file there";
  const std::string source = paths.size() == 1 ? paths.front() : dir_name(paths.front());
  return text("check the name, or use a shared file system\nor copy to each such host: rsync -aR {} {}:/",
              shell_quote(source), shell_quote(cluster.name(hosts.front())));
}

}  // namespace

Strings working_directories_on(const Cluster& cluster, HostId host) {
  const Launch& launch = cluster.job.launch;
  Strings directories;
  for (std::size_t program = 0; program < std::max<std::size_t>(launch.programs.size(), 1); ++program)
    if (cluster.ranks_of_program(program, host) > 0)
      add_once(directories, launch.programs.empty() ? launch.directory.plain()
                                                    : launch.directory_of(launch.programs[program]));
  return directories;
}

bool may_start_in_own_home(const Cluster& cluster, const std::string& directory) {
  return cluster.starter.habits.falls_back_to_home && directory == cluster.job.launch.directory &&
         cluster.is_reached(head_id) && directory == cluster.machine(head_id).home;
}

Question question_about(const Cluster& cluster, Use use, const std::string& directory,
                        const std::string& name) {
  if (name.starts_with("/")) return {use, "", name};
  return {use, directory, name, 0, may_start_in_own_home(cluster, directory)};
}

std::vector<Answer> answers_of(const Cluster& cluster, HostId host, const std::vector<Question>& questions,
                               std::string_view label) {
  static const Sighting not_tried;
  const Sightings* sightings = cluster.facts(look_at_files, host, label);
  const bool has_answered = sightings != nullptr && sightings->list.size() == questions.size();
  std::vector<Answer> answers;
  for (std::size_t index = 0; index < questions.size(); ++index)
    answers.push_back({questions[index], has_answered ? sightings->list[index] : not_tried});
  return answers;
}

void add_or_link(Finding finding, const std::string& path, Findings& findings) {
  Finding effect = finding;
  effect.hosts.clear();
  effect.links.follows = {Cause::missing_directory};
  for (Finding& cause : findings.list) {
    if (!takes_away(cause, path)) continue;
    const auto is_explained = [&](HostId host) { return std::ranges::binary_search(cause.hosts, host); };
    std::ranges::copy_if(finding.hosts, std::back_inserter(effect.hosts), is_explained);
    if (std::erase_if(finding.hosts, is_explained) > 0)
      add_once(cause.links.explains, Cause::missing_directory);
  }
  sort_unique(effect.hosts);
  if (!effect.hosts.empty()) findings.list.push_back(std::move(effect));
  if (!finding.hosts.empty()) findings.list.push_back(std::move(finding));
}

void Absences::note(HostId host, const Answer& answer) {
  const Sighting& sighting = answer.sighting;
  if (sighting.sight != Sight::missing && sighting.sight != Sight::unreadable) return;
  HostIds& hosts = hosts_[{{sighting.sight, sighting.problem}, answer.question.path()}];
  if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
}

void Absences::report(const Cluster& cluster, const std::string& noun, Severity severity,
                      Findings& findings) const {
  std::map<std::tuple<Absence, HostIds, std::string>, Strings> by_folder;
  for (const auto& [lack, hosts] : hosts_)
    by_folder[{lack.first, hosts, dir_name(lack.second)}].push_back(lack.second);
  for (const auto& [cause, paths] : by_folder) {
    const auto& [absence, hosts, folder] = cause;
    Finding finding{"paths.input-missing", severity, hosts,
                    text("{} {} on {}", noun, state_in_words(absence, paths), the_culprits)};
    finding.evidence(absence.problem).fix = fix_for_absence(cluster, absence, paths, hosts);
    Strings others;
    for (std::size_t index = 1; index < paths.size(); ++index) others.push_back(base_name(paths[index]));
    finding.detail("others", shorten(join(others, ", "), 200));
    if (severity == Severity::warning) finding.detail("but", "the job runs if no rank there reads it");
    finding.subject = paths.front();
    finding.spared.all = hosts.size() == cluster.workers().size();
    finding.spared.is_easily_mended = true;
    add_or_link(std::move(finding), paths.front(), findings);
  }
}

}  // namespace cc::checks::paths
