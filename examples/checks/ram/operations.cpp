// What runs on each host.
#include "lib/base/files.hpp"
#include "ram/facts.hpp"

namespace cc::checks::ram {
namespace {

Ram gather_ram(const RootArguments& where, OperationContext& /*context*/) {
  const Root root(where.root);
  for (const std::string& line : root.config_lines("/proc/meminfo"))
    if (const auto kib = to_integer(before(after(line, "MemAvailable: "), " kB")))
      return {.available = *kib * 1024, .overcommit = root.line("/proc/sys/vm/overcommit_memory")};
  throw Error("/proc/meminfo has no MemAvailable");
}

}  // namespace

Implementations operations() { return {implement(read_ram, gather_ram, Blocking::never)}; }

}  // namespace cc::checks::ram
