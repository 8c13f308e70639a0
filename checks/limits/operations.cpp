#include <sys/resource.h>

#include "limits/facts.hpp"

namespace cc::checks::limits {
namespace {

Limits session_limits(const NoArguments& /*arguments*/, OperationContext& /*context*/) {
  return {soft_limit(RLIMIT_NOFILE), soft_limit(RLIMIT_NPROC), soft_limit(RLIMIT_MEMLOCK),
          soft_limit(RLIMIT_STACK)};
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
  return {implement(read_limits, session_limits, Blocking::never),
          implement(read_configuration, configured_limits, Blocking::never)};
}

}  // namespace cc::checks::limits
