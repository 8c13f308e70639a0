#include "ucx_settings.hpp"

#include "installation.hpp"
#include "lib/base/elf.hpp"

namespace cc {
namespace {

// The keys of Launcher::facts, in the order in which UCX reads their files. The home comes after the second.
constexpr const char *system_file = "ucx-system-file", *library_file = "ucx-library-file",
                     *chosen_file = "ucx-chosen-file", *working_file = "ucx-working-file";

std::string expand_ranges(const std::string& list) {
  constexpr std::int64_t most_devices = 1024;
  Strings items;
  for (const auto& item : split(list, "^,")) {
    const std::string range = before(after(item, "["), "]");
    const std::int64_t first = to_integer(before(range, "-")).value_or(-1);
    const std::int64_t last = to_integer(after(range, "-")).value_or(-1);
    if (first < 0 || last < first || last >= most_devices) {
      items.push_back(item);
      continue;
    }
    for (std::int64_t number = first; number <= last; ++number)
      items.push_back(text("{}{}{}", before(item, "["), number, after(item, "]")));
  }
  return (list.starts_with("^") ? "^" : "") + join(items, ",");
}

}  // namespace

void find_ucx_files(Job& job) {
  Variables& facts = job.launcher.facts;
  const std::string path = find_library(libraries_near(job.launcher, {"libucs.so.0"}));
  const MappedFile library = Root().map(path);
  if (const std::string folder = built_in_path(library.bytes(), "/etc/ucx"); !folder.empty())
    facts[system_file] = folder + "/ucx.conf";
  for (const char* beside : {"../etc/ucx.conf", "../etc/ucx/ucx.conf"})
    if (has_any_text(library.bytes(), {beside})) facts[library_file] = dir_name(path) + "/" + beside;
  if (const std::string folder = value_of(make_starter(job)->program_environment(), "UCX_CONFIG_DIR");
      !folder.empty())
    facts[chosen_file] = folder + "/ucx.conf";
  // The nodes look there only if the head has the file, since a working directory is the likeliest to hang.
  if (Root().exists("ucx.conf") && all_in(job.launch.programs, [&](const Program& program) {
        return job.launch.directory_of(program) == job.launch.directory;
      }))
    facts[working_file] = job.launch.directory + "/ucx.conf";
}

Strings ucx_files(const Job& job) {
  const auto noted = [&](const char* key, const char* otherwise) {
    return job.launcher.facts.contains(key) ? job.launcher.facts.at(key) : otherwise;
  };
  Strings files{noted(system_file, "/etc/ucx/ucx.conf"), noted(library_file, ""), "~/ucx.conf",
                noted(chosen_file, "$UCX_CONFIG_DIR/ucx.conf"), noted(working_file, "")};
  std::erase(files, "");
  return files;
}

Variables ucx_variables(const PlaneContext& context, const HostSettings& host) {
  Variables of_files;
  for (const auto& file : host.files.empty() ? Strings{} : ucx_files(context.job))
    if (host.files.contains(file))
      for (const auto& [name, value] : host.files.at(file)) of_files[name] = trim(before(value, " ;"));
  Variables variables = context.starter.rank_variables(host);
  variables.merge(of_files);
  if (const auto devices = variables.find("UCX_NET_DEVICES");
      devices != variables.end() && has(context.library.features, ucx_takes_ranges))
    devices->second = expand_ranges(devices->second);
  return variables;
}

std::string ucx_origin(const PlaneContext& context, const HostSettings& host, const std::string& name) {
  std::string origin = name;
  if (context.starter.rank_variables(host).contains(name)) return origin;
  for (const auto& file : ucx_files(context.job))
    if (host.files.contains(file) && host.files.at(file).contains(name))
      origin = text("{} in {}", name, file);
  return origin;
}

}  // namespace cc
