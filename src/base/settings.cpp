#include "clustercheck/job.hpp"

namespace cc {

HostSettings read_settings(const SettingSources& sources) {
  HostSettings settings;
  for (const auto& name : sources.variables)
    if (auto value = environment(name); !value.empty()) settings.environment[name] = std::move(value);
  for (const auto& file : sources.files) {
    for (const auto& line :
         Root().config_lines(file.starts_with("~") ? environment("HOME") + file.substr(1) : file)) {
      const std::string name(trim(before(line, "=")));
      if (has(sources.parameters, name))
        settings.files[file][name] = join(split(trim(after(line, "=")), "\""), "");
    }
  }
  return settings;
}

const std::string& value_of(const Variables& variables, const std::string& name) {
  static const std::string nothing;
  const auto found = variables.find(name);
  return found == variables.end() ? nothing : found->second;
}

}  // namespace cc
