// Hydra takes further options from files that the line does not name.
#include "clustercheck/starter.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {

std::vector<OptionFile> read_option_files(const Launcher& launcher) {
  constexpr std::size_t largest_file = 1U << 20U;
  const auto files_of = starter_kind(launcher.kind).option_files;
  if (files_of == nullptr) return {};
  std::vector<OptionFile> files;
  for (const auto& file : files_of(launcher)) {
    const std::string path = expand_home(file);
    if (file.empty() || path == "/dev/null" || !Root().exists(path)) continue;
    const std::optional<std::string> content = Root().read(path, largest_file);
    if (!content || content->size() == largest_file)
      files.push_back({path, std::nullopt});
    else if (const Strings words = split(join(Root().config_lines(path), " ")); !words.empty())
      files.push_back({path, words});
  }
  return files;
}

}  // namespace cc
