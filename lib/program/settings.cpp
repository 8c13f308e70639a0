#include "lib/program/settings.hpp"

namespace cc {

HostSettings read_settings(const SettingSources& sources, const Root& root) {
  HostSettings settings;
  for (const auto& name : sources.variables)
    if (auto value = environment(name); !value.empty()) settings.environment[name] = std::move(value);
  for (const auto& file : sources.files) {
    for (const auto& line : split(root.read(expand_home(file)).value_or(""), "\r\n")) {
      const std::string name(trim(before(line, "=")));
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
