// The paths that the launch line's arguments may name as inputs.
#include "lib/program/arguments.hpp"
#include "lib/process/invocation.hpp"
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

// Open MPI's --preload-files copies these to the hosts itself.
Strings preloaded_names(const Launch& launch) {
  Strings names;
  for (const Argument& argument : arguments_among(launch.argv))
    if (argument.key.ends_with("-preload-files"))
      for (const auto& path : split(argument.word, ",")) names.push_back(base_name(path));
  return names;
}

// A container has files of its own, and a script may make a file or change the directory first.
bool may_see_other_files(const Launch& launch, const Program& program) {
  const bool is_script = is_shell(program.path) || program.path.ends_with(".sh");
  return program.enclosure.exists() || launch.in_container || launch.has_prolog || is_script ||
         is_container_runtime(program.path);
}

// env -C may change the directory once more.
std::string starting_directory(const Launch& launch, const Program& program) {
  const std::string change = look_through_wrappers(program.command).environment.directory;
  if (change.empty()) return launch.directory_of(program);
  return change.starts_with("/") ? change : launch.directory_of(program) + "/" + change;
}

std::vector<Candidate> candidates_of(const Cluster& cluster, int number, const Strings& preloaded) {
  const Launch& launch = cluster.job.launch;
  const Program& program = launch.programs[number];
  const std::string& name = program.enclosure.exists() ? program.enclosure.program : program.path;
  const std::string directory = starting_directory(launch, program);
  std::vector<Candidate> candidates;
  const bool must_exist = !may_see_other_files(launch, program);
  const auto add = [&](const std::string& word, const std::string& option, bool is_output) {
    Question question = question_about(cluster, Use::input, directory, word);
    question.may_be_slip = must_exist && is_like_file_name(word);
    candidates.push_back({question, {number}, must_exist ? option : "", is_output});
  };
  for (const Argument& argument : possible_inputs(name, program.arguments))
    if (!has(preloaded, base_name(argument.word))) add(argument.word, argument.key, /*is_output=*/false);
  for (const auto& folder : must_exist ? folders_of_outputs(name, program.arguments) : Strings{})
    add(folder, "", /*is_output=*/true);
  return candidates;
}

}  // namespace

Candidates candidates_in_line(const Cluster& cluster) {
  const Strings preloaded = preloaded_names(cluster.job.launch);
  std::vector<Candidate> all;
  std::map<std::string, std::size_t> position_of_path;
  for (int number = 0; number < std::ssize(cluster.job.launch.programs); ++number)
    for (const Candidate& candidate : candidates_of(cluster, number, preloaded)) {
      const auto [entry, is_new] = position_of_path.emplace(candidate.question.path(), all.size());
      if (is_new) all.push_back(candidate);
      Candidate& known = all[entry->second];
      add_once(known.programs, number);
      if (known.option.empty()) known.option = candidate.option;
    }
  // What the line calls an input is never left out for the other words.
  std::ranges::stable_partition(all, [](const Candidate& candidate) { return !candidate.option.empty(); });
  const std::size_t kept = std::min(all.size(), most_candidates);
  const int left_out = static_cast<int>(all.size() - kept);
  all.resize(kept);
  return {all, left_out};
}

}  // namespace cc::checks::paths
