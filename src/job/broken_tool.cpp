// A software environment may bring a library, such as libcrypto, which the system's ssh or srun refuses.
#include "job/job_builder.hpp"

namespace cc {

std::optional<BrokenTool> bypass_library_path(const std::string& tool) {
  constexpr std::size_t most_folders = 200;
  const Strings folders = split(environment("LD_LIBRARY_PATH"), ":");
  if (folders.empty() || folders.size() > most_folders || !may_run({{tool}})) return std::nullopt;
  const auto start_with = [&](const Strings& path) {
    return run({.argv = {tool, "-V"}, .variables = {{"LD_LIBRARY_PATH", join(path, ":")}}}, 2s);
  };
  const Output as_it_is = start_with(folders);
  if (as_it_is.status.value_or(0) == 0 || !start_with({}).ok()) return std::nullopt;
  const Strings complaints = split(as_it_is.err, "\n");
  BrokenTool broken{base_name(tool),
                    complaints.empty() ? text("it ends with status {}", *as_it_is.status)
                                       : shorten(complaints.front(), 200),
                    {}};
  Strings harmless;
  for (const auto& folder : folders) {
    harmless.push_back(folder);
    if (start_with(harmless).ok()) continue;
    harmless.pop_back();
    add_once(broken.folders, folder);
  }
  if (broken.folders.empty()) return std::nullopt;
  set_library_path_of_tools(join(harmless, ":"));
  return broken;
}

}  // namespace cc
