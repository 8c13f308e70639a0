#include "lib/program/settings.hpp"

namespace cc {

namespace {

std::string expanded(const std::string& file) {
  if (!file.starts_with("$")) return expand_home(file);
  const std::string folder = environment(before(file.substr(1), "/"));
  return folder.empty() ? "" : folder + "/" + after(file, "/");
}

}  // namespace

HostSettings read_settings(const SettingSources& sources, const Root& root) {
  HostSettings settings;
  for (const auto& name : sources.variables)
    if (auto value = environment(name); !value.empty()) settings.environment[name] = std::move(value);
  for (const auto& file : sources.files) {
    // A section of ucx.conf may hold only on certain hardware, as in "CPU model=Grace". That is not followed.
    bool has_condition = false;
    for (const auto& line : split(root.read(expanded(file)).value_or(""), "\r\n")) {
      const std::string name(trim(before(line, "=")));
      if (name.starts_with("[")) has_condition = false;
      has_condition |= one_of(name, {"CPU vendor", "CPU model", "Product name"});
      if (has_condition) continue;
      // A comment after the value stays, since Open MPI keeps it too.
      if (has(sources.parameters, name))
        settings.files[file][name] = join(split(trim(after(line, "=")), "\"'"), "");
    }
  }
  return settings;
}

std::optional<std::size_t> program_of_task(const Strings& tasks_by_program, int task) {
  const auto holds_task = [&](const std::string& range) {
    const auto first = to_integer(before(range, "-"));
    const auto last = contains(range, "-") ? to_integer(after(range, "-")) : first;
    return range == "*" || (first && first <= task && task <= last);
  };
  for (std::size_t program = 0; program < tasks_by_program.size(); ++program)
    if (any_in(split(tasks_by_program[program], ","), holds_task)) return program;
  return std::nullopt;
}

}  // namespace cc
