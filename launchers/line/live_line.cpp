#include "launchers/line/live_line.hpp"

#include "lib/process/invocation.hpp"

namespace cc {
namespace {

// Open MPI 5's mpirun becomes prterun, and leaves its name and its folder in variables.
void restore_open_mpi(LiveLine& live) {
  const std::string tool = value_of(live.variables, "OMPI_TOOL_NAME");
  if (tool.empty() || base_name(live.words.front()) != "prterun") return;
  const std::string installed =
      text("{}/bin/{}", dir_name(value_of(live.variables, "OMPI_LIBDIR_LOC")), tool);
  const bool is_on_path =
      !Root().exists(installed) || real_program_path(tool) == real_program_path(installed);
  live.words.front() = is_on_path ? tool : installed;
  for (const char* name : {"PRTE_MCA_schizo_proxy", "PRTE_MCA_personality", "OMPI_VERSION", "OMPI_TOOL_NAME",
                           "OMPI_LIBDIR_LOC", "OMPI_MCA_PREFIXES"})
    live.variables.erase(name);
}

// Hydra cuts its lists in place, so -hosts a:2,b:2 shows as -hosts a 2 b 2.
Strings rejoin_hydras_lists(const Strings& words, const Strings& known_hosts) {
  const auto continues_list = [&](const std::string& word) {
    if (word.starts_with("-") || word == ":" || contains(word, "/")) return false;
    return has(known_hosts, word) || !Root().which(word, search_path() + ":.");
  };
  Strings joined;
  for (std::size_t at = 0; at < words.size();) {
    const std::string option = words[at].starts_with("--") ? words[at].substr(1) : words[at];
    joined.push_back(words[at++]);
    if (at == words.size() || !one_of(option, {"-hosts", "-host", "-hostlist", "-genvlist", "-envlist"}))
      continue;
    joined.push_back(words[at++]);
    for (; at < words.size() && continues_list(words[at]); ++at)
      joined.back() += (to_integer(words[at]) ? ":" : ",") + words[at];
  }
  return joined;
}

}  // namespace

// Open MPI 4's launcher itself moves to the ranks' directory.
std::string starting_directory(const LiveLine& live, const std::string& program, const std::string& current) {
  const auto sets_directory = [](const std::string& word) {
    return one_of(word, {"-wdir", "--wdir", "-wd", "--wd"});
  };
  const std::string& of_shell = value_of(live.variables, "PWD");
  const bool has_moved = base_name(program) == "orterun" && any_in(live.words, sets_directory);
  return has_moved && of_shell.starts_with("/") ? of_shell : current;
}

LiveLine restore_line(LiveLine live, const std::string& program, const Strings& known_hosts) {
  // Intel's mpirun is a script.
  const bool is_script = live.words.size() > 1 && is_shell(live.words.front());
  if (is_script) live.words.erase(live.words.begin());
  if (base_name(program).starts_with("mpiexec.hydra"))
    live.words = rejoin_hydras_lists(live.words, known_hosts);
  restore_open_mpi(live);
  // A launcher may have been found by another PATH than the one that it was given.
  if (!is_script && !Root().which(live.words.front(), search_path())) live.words.front() = program;
  return live;
}

}  // namespace cc
