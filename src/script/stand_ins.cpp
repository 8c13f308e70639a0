// A launch of the jail's, made fit for a check outside.
#include "clustercheck/scheduler.hpp"
#include "lib/program/arguments.hpp"
#include "script/launches.hpp"

namespace cc::script {
namespace {

using rehearsal::NamedFile;
using rehearsal::SeenLaunch;
using rehearsal::Standing;

// What takes the name's place, or "". A bare word may name a folder by chance, as "core" and "node" may.
std::string stand_in_for(const NamedFile& file, const rehearsal::SeenLaunch& launch) {
  const std::string outside =
      file.name.starts_with("/") ? file.name : launch.real_directory + "/" + file.name;
  const bool is_moved = launch.directory != launch.real_directory && !file.name.starts_with("/");
  switch (file.standing) {
    case Standing::real:
      if (Root().resolve(outside) == file.path ||
          (Root().exists(file.path + "/.") && !contains(file.name, "/")))
        return "";
      return file.path;
    case Standing::made: return file.path.empty() ? harmless_program : file.path;
    case Standing::made_folder: return "";
    case Standing::directory_of_ranks: return launch.real_directory;
    case Standing::missing: break;
  }
  if (!is_like_file_name(file.name)) return "";
  if (Root().exists(file.path)) return file.path + ".removed";
  return is_moved ? file.path : "";
}

}  // namespace

Variables environment_for_check(const SeenLaunch& launch, const Variables& of_script) {
  Variables variables = with_own_search_paths(of_script);
  std::erase_if(variables, [](const auto& variable) { return variable.first.starts_with("BASH_FUNC_"); });
  for (const char* name : {"TMPDIR", "TMP", "TEMP", "HOME", "XDG_RUNTIME_DIR"}) {
    variables.erase(name);
    if (!environment(name).empty()) variables[name] = environment(name);
  }
  if (!is_real_launcher(value_of(variables, "OMPI_PRTERUN"))) variables.erase("OMPI_PRTERUN");
  variables["PWD"] = launch.real_directory;
  variables[found_launcher_variable] = "1";
  return variables;
}

std::string obstacle_to_hosts(const SeenLaunch& launch, const Variables& variables) {
  const auto is_changed = [&](const std::string& name) {
    return value_of(variables, name) != environment(name);
  };
  for (const Scheduler& scheduler : all_schedulers())
    if (any_in(scheduler.job_variables, is_changed)) return "the script names another job";
  const auto chooses_agent = [](const std::string& name) {
    return contains_any(replace_all(lower(name), "-", "_"),
                        {"sh_agent", "launch_agent", "launcher_exec", "bootstrap_exec"});
  };
  Strings agents;
  for (const auto& [name, value] : variables)
    if (chooses_agent(name) && is_changed(name)) agents.push_back(value);
  for (std::size_t at = 0; at + 1 < launch.words.size(); ++at) {
    const std::string& word = launch.words[at];
    const std::string value = contains(word, "=") ? after(word, "=") : launch.words[at + 1];
    if (chooses_agent(before(word, "="))) agents.push_back(value);
    if (one_of(before(word, "="), {"--prefix", "-prefix"}) && !is_real_launcher(value + "/bin/mpirun"))
      return "that would run the programs in " + value;
  }
  // A launcher finds these on the PATH.
  const ChangedEnvironment in_directory({false, {}, {}, launch.real_directory});
  const std::string& path = value_of(variables, "PATH");
  for (const char* tool : {"ssh", "rsh", "srun", "qrsh", "blaunch", "pbsdsh", "llspawn"})
    if (const auto found = Root().which(tool, path);
        found && !is_real_launcher(*found) &&
        (!found->starts_with("/") || found != Root().which(tool, search_path())))
      agents.push_back(*found);
  for (const auto& agent : agents)
    if (const Strings words = split(agent);
        words.size() > 1 || (!words.empty() && !is_system_program(Root().which(agent, path).value_or("/"))))
      return "that would run " + words.front();
  return "";
}

StandIns stand_ins_for(const rehearsal::SeenLaunch& launch) {
  StandIns result{launch.words, {}};
  if (!is_same_file(real_program_path(launch.words.front()), launch.launcher) &&
      launch.launcher.starts_with("/"))
    result.words.front() = launch.launcher;
  for (const NamedFile& file : launch.files) {
    result.has_made_folder |=
        file.standing == Standing::made_folder ||
        (file.standing == Standing::missing && file.is_in_made_folder && is_like_file_name(file.name));
    const std::string stand_in = stand_in_for(file, launch);
    if (stand_in.empty()) continue;
    std::string& word = result.words.at(file.word);
    word = word.substr(0, word.size() - file.name.size()) + stand_in;
    if (file.standing != Standing::directory_of_ranks) result.originals.emplace(stand_in, file.name);
  }
  return result;
}

std::string StandIns::restore(std::string sentence) const {
  for (const auto& [stand_in, name] : originals) sentence = replace_all(sentence, stand_in, name);
  return sentence;
}

}  // namespace cc::script
