// Hydra takes further options from files that the line does not name, and a trial cannot prevent that.
#include "clustercheck/starter.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {
namespace {

// The file is read as a launch line of its own. It is harmless if a trial would leave none of it out.
bool has_only_harmless_options(Strings words, const Launcher& launcher, const LaunchContext& context) {
  const Strings program{harmless_program};
  words.insert(words.begin(), "mpirun");
  append(words, program);
  try {
    const Launch launch = parse_launch_line(words, launcher, context).launch;
    const bool steers_logins = any_in(launch.settings, [](const auto& setting) {
      return contains_any(setting.first, {"LAUNCHER", "BOOTSTRAP"});
    });
    return launch.programs.size() == 1 && launch.programs[0].command == program && !steers_logins &&
           launch.trial_obstacle.empty() && launch.unknown_options.empty() && launch.unseen.empty() &&
           launch.outputs.empty() && !has(words, "-configfile");
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void screen_option_files(const Launcher& launcher, const LaunchContext& context, Launch& launch) {
  constexpr std::size_t largest_file = 1U << 20U;
  const auto files_of = starter_kind(launcher.kind).option_files;
  for (const auto& file : files_of == nullptr ? Strings{} : files_of(launcher)) {
    const std::string path = expand_home(file);
    if (file.empty() || path == "/dev/null" || !Root().exists(path)) continue;
    const bool is_readable =
        Root().read(path, largest_file).value_or(std::string(largest_file, ' ')).size() < largest_file;
    const Strings words = split(join(Root().config_lines(path), " "));
    if (is_readable && words.empty()) continue;
    add_once(launch.unread_options, "the options in " + path);
    if (!is_readable || !has_only_harmless_options(words, launcher, context))
      launch.doubt_trial(text("the launcher reads {}, which may run a command or write a file", path));
  }
}

}  // namespace cc
