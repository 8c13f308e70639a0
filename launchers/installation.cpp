#include "installation.hpp"

namespace cc {

std::string word_after(std::string_view whole, std::string_view mark) {
  const Strings words = split(before(after(whole, mark), "\n"), " \t\r'\",");
  return words.empty() ? "" : words.front();
}

std::string find_daemon_folder(const Launcher& launcher, const std::string& daemon) {
  const auto real = Root().resolve(launcher.path);
  const auto found = real ? Root().which(daemon, dir_name(*real) + ":" + search_path()) : std::nullopt;
  return found ? dir_name(*found) : "";
}

Strings libraries_near(const Launcher& launcher, const Strings& names) {
  Strings places;
  for (const char* folder : {"lib", "lib64", "lib/release"})
    for (const auto& name : launcher.home.empty() ? Strings{} : names)
      places.push_back(text("{}/{}/{}", dir_name(launcher.home), folder, name));
  append(places, names);
  return places;
}

void note_withheld_search_paths(Launcher& launcher, const Scheduler& scheduler) {
  const Strings withheld = scheduler.steps == nullptr ? Strings{} : scheduler.steps->withheld_search_paths();
  if (!withheld.empty()) launcher.facts[withheld_from_steps] = join(withheld, " ");
}

}  // namespace cc
