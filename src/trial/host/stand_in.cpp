// The stand-in: what the launcher starts in the program's place. It looks at the program in the environment
// that the rank really got, and then runs the helper, which loads the MPI library. If the program has an
// enclosure, the stand-in runs that, and a second stand-in does this work inside.
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

constexpr Millis time_to_inspect = 120s;

// What is certain to stop the program, or "".
std::string problem_with(const Binary& binary) {
  if (!binary.hidden_by.empty() && binary.part != Part::script && !contains(binary.name, "/")) return "";
  if (binary.presence == Presence::missing) return binary.name + " is not found";
  if (binary.presence == Presence::not_executable) return binary.name + " is not executable";
  if (binary.presence == Presence::cannot_load && binary.part == Part::wrapper)
    return text("{} fails: {}", binary.name, binary.problem);
  if (binary.presence == Presence::cannot_load && binary.hidden_by.empty())
    return text("{} cannot be loaded: {}", binary.name, binary.problem);
  for (const auto& module : binary.missing_modules)
    if (module.import == Import::certain && binary.hidden_by.empty())
      return text("Python finds no module {}", module.name);
  return "";
}

template <class Content>
Content read_json(const std::string& path) {
  return decode<Content>(Value::parse(read_input(path, 1U << 26U)));
}

// What the stand-in can tell from how a wrapper has started it.
struct Arrival {
  bool is_moved = false;  // the wrapper has made another path of the stand-in's, as with realpath or cp
  bool is_last_stand_in = false;  // no argument is a stand-in too, so it does not stand for an interpreter
};

// Takes the stand-in's own path, the executed one, and the arguments.
Arrival arrival_by(const Strings& words) {
  const auto is_stand_in = [](const std::string& word) {
    return contains_any(word, {named_stand_in_prefix, inner_stand_in_prefix});
  };
  return {.is_moved = words[1] != words[0] && !contains(words[1], "/./"),
          .is_last_stand_in = std::none_of(words.begin() + 2, words.end(), is_stand_in)};
}

class StandIn {
 public:
  StandIn(const Post& post, int program, Arrival arrival = {})
      : post_(post),
        arrival_(arrival),
        instructions_(read_json<Instructions>(post.folder.path() + "/instructions")),
        program_(program) {
    if (Root().exists(post.attempt + "/briefing"))
      briefing_ = read_json<Briefing>(post.attempt + "/briefing");
    if (!briefing_.commands.empty()) instructions_.commands = briefing_.commands;
  }

  // For the process that the launcher has started.
  int run() {
    program_ = apply_patch(post_.attempt, Patched::daemon_or_rank).value_or(program_);
    if (const auto task = to_integer(environment(instructions_.task_variable)))
      program_ =
          static_cast<int>(program_of_task(instructions_.tasks, static_cast<int>(*task)).value_or(program_));
    post_.say("announced " + announced_size());
    if (!entrance().command.empty()) post_.say("directory " + local_folder_identity("."));
    post_.say("stage inspecting");
    work();
    // A rank that left would make the launcher kill the others, before they can show how far they get.
    if (post_.wait_until([&] { return post_.is_released(); })) return 0;
    post_.folder.remove();
    return 1;
  }

  // For the process that the enclosure has started. It may leave early, since the stand-in outside stays.
  int run_within() {
    // A wrapper may start its program more than once.
    if (!Fd(open(post_.entry_file().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600))) return 0;
    post_.say("entering");
    work_within();
    post_.wait_until([&] { return post_.is_released() || post_.is_closing(); }, 30ms);
    return post_.is_released() ? 0 : 1;
  }

 private:
  const Strings& command() const { return instructions_.commands.at(static_cast<std::size_t>(program_)); }
  Entrance entrance() const {
    return briefing_.entrances.empty() ? Entrance{}
                                       : briefing_.entrances.at(static_cast<std::size_t>(program_));
  }

  std::string announced_size() const {
    for (const auto& variable : briefing_.size_variables)
      if (!environment(variable).empty()) return environment(variable);
    return environment(instructions_.size_variable);
  }

  Binary inspect(const Strings& words, bool in_working_directory) const {
    return inspect_command(words, {in_working_directory, time_to_inspect, true});
  }

  void find_as_launcher(std::string& word) const {
    if (instructions_.in_working_directory && !contains(word, "/") && !Root().which(word, search_path()))
      word.insert(0, "./");
  }

  void work() {
    Entrance way_in = entrance();
    if (way_in.by_consent && way_in.opening.empty()) return work_within();
    std::string obstacle;
    if (way_in.by_consent) {
      find_as_launcher(way_in.opening.front());
      obstacle = run_enclosure(post_, program_, way_in);
      if (obstacle.empty()) return;
    }
    // This also makes the changes to the environment that env would make before the runtime.
    const Binary binary = inspect(command(), instructions_.in_working_directory);
    if (!way_in.by_consent && !way_in.opening.empty() && binary.presence == Presence::runnable) {
      obstacle = objection_to_container(*read_container_call(look_through_wrappers(command()).command));
      if (obstacle.empty()) obstacle = run_enclosure(post_, program_, way_in);
      if (obstacle.empty()) return;
    }
    if (!obstacle.empty()) record_sighting(post_, {program_, {}, {}, obstacle}, {});
    Surroundings found = look_around(binary);
    found.obstacle = obstacle;
    post_.say("cpus " + cpus_behind(look_through_wrappers(command()).steps));
    try_library(binary, found);
  }

  // A launcher may look for the program in the working directory, but a runtime or a wrapper does not.
  void work_within() {
    Entrance way_in = entrance();
    const auto named = std::ranges::find_first_of(way_in.command, way_in.named_programs);
    if (arrival_.is_last_stand_in && named != way_in.command.end())
      way_in.command.erase(way_in.command.begin(), named);
    // A wrapper that moves the program would have found it before it changed the directory.
    std::string& word = way_in.command.front();
    if (arrival_.is_moved && !word.starts_with("/") && !Root().exists(word) &&
        Root().exists(way_in.directory + "/" + word))
      word = way_in.directory + "/" + word;
    Binary binary = inspect(way_in.command, way_in.opening.empty() && instructions_.in_working_directory);
    // The stand-in outside has not run a shell that stands before the runtime.
    if (!way_in.by_consent && binary.hidden_by.empty())
      binary.hidden_by = look_through_wrappers(command()).shell;
    record_sighting(post_, {program_, binary, {}, ""}, way_in.command);
    Surroundings found = look_around(binary);
    found.lacks_launchers_variables =
        announced_size().empty() && (way_in.opening.empty() || !post_.reported("announced").empty());
    // A folder that the enclosure has chosen, such as the image's root, says nothing about where files are
    // opened.
    if (found.directory_identity != post_.reported("directory")) found.directory_identity.clear();
    post_.say("cpus " + cpus_behind(look_through_wrappers(way_in.command).steps));
    found.withheld = variables_to_withhold(Withheld::from_rank, Harm::writes);
    try_library(binary, found);
  }

  void try_library(const Binary& binary, Surroundings& found) const {
    const bool has_program = !command().empty();
    found.program = program_;
    found.library_is_programs = !binary.mpi_library.empty() && binary.presence == Presence::runnable;
    found.shows_no_mpi = has_program && !found.library_is_programs && !starts_nothing(binary.path);
    found.library = found.library_is_programs ? binary.mpi_library : find_library(instructions_.libraries);
    if (found.library.empty() && found.shows_no_mpi) found.library = library_of_other_programs();
    // A library with no "mpi" in its name may be the user's own, with an MPI linked into it.
    if (!found.library.empty() &&
        !(contains(base_name(found.library), "mpi") && has_known_abi(found.library)))
      found.unknown_library = std::exchange(found.library, {});
    found.library_size = std::ssize(Root().map(found.library, whole_file).bytes());
    post_.say("surroundings " + encode(found).dump());
    const std::string problem = has_program ? problem_with(binary) : "";
    if (!problem.empty() || found.library.empty())
      return post_.say(problem.empty() ? "stage done" : "error " + printable(problem));
    if (post_.is_closing()) return;
    run_helper(post_, binary, found, instructions_.awaits_go);
  }

  // A script among MPI programs most likely starts one too, and the others would wait for it in MPI_Init.
  std::string library_of_other_programs() const {
    for (const Strings& other_command : instructions_.commands) {
      const ChangedEnvironment restored_afterwards({});
      const Binary other =
          inspect_command(other_command, {instructions_.in_working_directory, time_to_inspect});
      if (!other.mpi_library.empty()) return other.mpi_library;
    }
    return "";
  }

  const Post& post_;
  Arrival arrival_;
  Instructions instructions_;
  Briefing briefing_;
  int program_;
};

int number_in(std::string_view word) { return static_cast<int>(to_integer(word).value_or(0)); }

int act_as_stand_in(const std::function<int()>& act) {
  forbid_core_files();
  try {
    return act();
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, text("{}: {}: {}\n", stand_in_file, no_stand_in_mark, error.what()));
    return 1;
  }
}

}  // namespace

int act_as_rank(const Strings& arguments) {
  return act_as_stand_in([&] {
    const Post post(Folder(dir_name(Root().resolve("/proc/self/exe").value_or(""))), arguments.at(0));
    return StandIn(post, number_in(arguments.at(1))).run();
  });
}

int act_as_named_program(const Strings& words) {
  return act_as_stand_in([&] {
    const std::string name = after(base_name(words.front()), named_stand_in_prefix);
    const Post post(Folder(dir_name(words.front())), before(name, "."));
    return StandIn(post, number_in(after(name, ".")), arrival_by(words)).run();
  });
}

int act_within_enclosure(const Strings& words) {
  return act_as_stand_in([&] {
    const std::string name = after(base_name(words.front()), inner_stand_in_prefix);
    const std::string attempt = dir_name(words.front());
    const Post post(Folder(dir_name(dir_name(attempt)), dir_name(attempt)), base_name(attempt),
                    before(name, "."));
    return StandIn(post, number_in(after(name, ".")), arrival_by(words)).run_within();
  });
}

}  // namespace cc::trial
