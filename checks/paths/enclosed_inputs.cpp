// The inputs of a program in a container or behind a wrapper, as the trial's ranks saw them there.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

std::map<HostId, const ProgramSighting*> views_from_inside(const Cluster& cluster, int program) {
  std::map<HostId, const ProgramSighting*> views;
  for (const HostId host : cluster.reached())
    if (const ProgramSightings* seen = cluster.facts(sightings_operation, host))
      for (const ProgramSighting& sighting : seen->programs)
        if (sighting.program == program && sighting.has_seen_inputs) views[host] = &sighting;
  return views;
}

// A wrapper may take an argument for itself and leave the folder, so a file on the head counts only for a
// container that stands alone.
std::set<std::string> words_that_are_inputs(const Cluster& cluster, int program,
                                            const std::map<HostId, const ProgramSighting*>& views) {
  std::set<std::string> words;
  for (const auto& [host, view] : views)
    for (const Argument& input : view->missing_inputs) words.insert(input.word);
  const Inputs* picked = cluster.facts(pick_inputs, head_id);
  if (picked == nullptr) return words;
  const bool by_consent = cluster.job.launch.programs[program].enclosure.by_consent;
  for (const Input& input : picked->list) {
    if (input.on_head.sight != Sight::file || !has(input.word.programs, program)) continue;
    const std::string& word = input.word.question.name;
    if (!by_consent || any_in(views, [&](const auto& view) { return has(view.second->found_inputs, word); }))
      words.insert(word);
  }
  return words;
}

void judge_inputs_of(const Cluster& cluster, int number, Findings& findings) {
  const Program& program = cluster.job.launch.programs[number];
  const auto views = views_from_inside(cluster, number);
  std::map<HostIds, Strings> lacking;
  for (const auto& word : words_that_are_inputs(cluster, number, views)) {
    HostIds hosts;
    for (const auto& [host, view] : views)
      if (!has(view->found_inputs, word)) hosts.push_back(host);
    if (!hosts.empty()) lacking[hosts].push_back(word);
  }
  const bool is_container = !program.enclosure.runtime.empty();
  for (const auto& [hosts, words] : lacking) {
    const bool everywhere = hosts.size() == views.size();
    Finding finding{
        "paths.input-missing", Severity::warning, everywhere ? HostIds{head_id} : hosts,
        text("{} finds no input {} {} on {}", program.enclosure.program, shorten(join(words, ", "), 200),
             is_container ? "in its container" : "behind its wrapper",
             everywhere ? "any host" : the_culprits)};
    finding.fix =
        is_container
            ? "check the name, see that the hosts have the file, and bind its folder into the container"
            : "check the name, and see that the hosts have the file where the wrapper starts the program";
    finding.subject = words.front();
    finding.spared.all = everywhere;
    finding.links.follows = {Cause::missing_directory, Cause::other_image};
    findings.list.push_back(std::move(finding));
  }
}

}  // namespace

std::set<int> judge_enclosed_inputs(const Cluster& cluster, Findings& findings) {
  std::set<int> judged;
  for (int program = 0; program < std::ssize(cluster.job.launch.programs); ++program) {
    if (!cluster.job.launch.programs[program].enclosure.exists() ||
        views_from_inside(cluster, program).empty())
      continue;
    judge_inputs_of(cluster, program, findings);
    judged.insert(program);
  }
  return judged;
}

}  // namespace cc::checks::paths
