#include <sys/resource.h>

#include "lib/process/process_table.hpp"
#include "limits/facts.hpp"

namespace cc::checks::limits {
namespace {

// The limits of a step are those of the command that made it, so our own step says nothing about the job's.
std::optional<ProcessEntry> process_of_other_step(const std::string& job, const TaskVariables& names) {
  for (const ProcessEntry& process : list_processes()) {
    const Variables variables = process.is_wholly_ours() ? process.environment() : Variables{};
    if (value_of(variables, names.job) == job && variables.contains(names.step) &&
        variables.at(names.step) != environment(names.step) && !variables.contains(own_path_variable))
      return process;
  }
  return std::nullopt;
}

Limits session_limits(const Holder& holder, OperationContext& /*context*/) {
  if (holder.process == 0 && holder.job.empty())
    return {soft_limit(RLIMIT_NOFILE), soft_limit(RLIMIT_NPROC), soft_limit(RLIMIT_MEMLOCK),
            soft_limit(RLIMIT_STACK)};
  const auto process =
      holder.process != 0 ? read_process(holder.process) : process_of_other_step(holder.job, holder.names);
  const std::string table = process ? Root().read(process->file("limits")).value_or("") : "";
  // As in "Max open files   1024   524288   files", with the soft limit first.
  const auto limit = [&](const char* name) { return to_integer(before(trim(after(table, name)), " ")); };
  return {limit("Max open files"), limit("Max processes"), limit("Max locked memory"),
          limit("Max stack size"), table.empty()};
}

Configuration configured_limits(const RootArguments& where, OperationContext& /*context*/) {
  const Root root(where.root);
  Configuration found;
  for (const char* pattern : {"/etc/security/limits.conf", "/etc/security/limits.d/*.conf",
                              "/etc/systemd/system.conf", "/etc/systemd/system.conf.d/*.conf"})
    for (const auto& file : root.glob(pattern))
      for (const auto& line : root.config_lines(file))
        if (!contains(file, "systemd") || line.starts_with("DefaultLimit")) found.lines.push_back(line);
  return found;
}

}  // namespace

Implementations operations() {
  return {implement(read_limits, session_limits),
          implement(read_configuration, configured_limits, Blocking::never)};
}

}  // namespace cc::checks::limits
