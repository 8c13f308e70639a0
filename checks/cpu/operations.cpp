#include <hwloc.h>
#include <sys/utsname.h>

#include "cpu/facts.hpp"
#include "lib/process/invocation.hpp"

namespace cc::checks::cpu {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;
Bitmap new_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

Strings supported_extensions() {
  Strings present;
  for (const auto& line : split(Root().read("/proc/cpuinfo", 16384).value_or(""), "\n")) {
    if (!one_of(trim(before(line, ":")), {"flags", "Features"})) continue;
    const Strings flags = split(after(line, ":"));
    for (const char* name : {"sse4_2", "avx", "fma", "avx2", "avx512f", "amx_tile", "asimd", "sve", "sve2"})
      if (has(flags, name)) present.emplace_back(name);
    break;
  }
  return present;
}

void count_cores(hwloc_topology_t machine, Topology& facts) {
  const hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(machine);
  const int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_by_depth(machine, depth, core)) != nullptr;) {
    const int threads = hwloc_bitmap_weight(core->cpuset);
    facts.fewest_threads_per_core =
        ++facts.cores == 1 ? threads : std::min(facts.fewest_threads_per_core, threads);
    facts.most_threads_per_core = std::max(facts.most_threads_per_core, threads);
    facts.allowed_cores += hwloc_bitmap_intersects(core->cpuset, allowed) != 0 ? 1 : 0;
  }
  facts.allowed_threads = facts.bound_threads = hwloc_bitmap_weight(allowed);
  const Bitmap bound = new_bitmap();
  if (hwloc_get_cpubind(machine, bound.get(), HWLOC_CPUBIND_THREAD) != 0) return;
  hwloc_bitmap_and(bound.get(), bound.get(), allowed);
  facts.bound_threads = hwloc_bitmap_weight(bound.get());
}

std::string offline_cpus(hwloc_topology_t machine) {
  if (one_of(Root().line("/sys/devices/system/cpu/smt/control"), {"off", "forceoff"})) return "";
  const Bitmap offline = new_bitmap();
  hwloc_bitmap_andnot(offline.get(), hwloc_topology_get_complete_cpuset(machine),
                      hwloc_topology_get_topology_cpuset(machine));
  std::array<char, 128> list{};
  hwloc_bitmap_list_snprintf(list.data(), list.size(), offline.get());
  return list.data();
}

Topology topology(const NoArguments& /*arguments*/, OperationContext& /*context*/) {
  // The node's plugins may not fit this hwloc, and some open connections. The x86 back-end would bind
  // to every CPU in turn, disturbing running jobs, to learn nothing that is used here.
  const std::string components = environment("HWLOC_COMPONENTS");
  EnvironmentChange change;
  change.set = {{"HWLOC_PLUGINS_PATH", ""}, {"HWLOC_COMPONENTS", components.empty() ? "-x86" : components}};
  const ChangedEnvironment for_hwloc(change);
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) throw Error("hwloc cannot start");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine, hwloc_topology_destroy);
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(machine) != 0) throw Error("hwloc cannot read the topology: {}", errno_text());
  Topology facts;
  utsname system{};
  uname(&system);
  facts.architecture = system.machine;
  for (const char* key : {"CPUModel", "CPUPart"})
    for (hwloc_obj_t holder :
         {hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0), hwloc_get_root_obj(machine)})
      if (const char* model = holder == nullptr ? nullptr : hwloc_obj_get_info_by_name(holder, key);
          model != nullptr && facts.model.empty())
        facts.model = join(split(model), " ");
  facts.vector_extensions = supported_extensions();
  facts.packages = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE);
  facts.numa_nodes = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE);
  facts.threads = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PU);
  facts.offline = offline_cpus(machine);
  count_cores(machine, facts);
  return facts;
}

}  // namespace

Implementations operations() { return {implement(read_topology, topology)}; }

}  // namespace cc::checks::cpu
