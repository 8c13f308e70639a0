// The variables and parameter files that steer a launch on one host.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/base/files.hpp"

namespace cc {

// Where a launcher's settings may come from on a host. Only the names given here are ever read.
struct SettingSources {
  Strings variables, parameters, files;
  CC_FIELDS(variables, parameters, files)
};

struct HostSettings {
  OwnWord<Variables> environment;
  std::map<std::string, OwnWord<Variables>> files;
  CC_FIELDS(environment, files)
};

// Reads the settings on this machine. In a file's name, ~ is the home directory, and $NAME at the start a
// variable.
HostSettings read_settings(const SettingSources& sources, const Root& root = Root());

// The index of the first program whose list of tasks, such as "0,2-3" or "*", includes `task`.
std::optional<std::size_t> program_of_task(const Strings& tasks_by_program, int task);

}  // namespace cc
