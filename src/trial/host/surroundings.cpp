// What a rank got from the launcher, and what its program would ask of the MPI library.
#include <sched.h>
#include <sys/resource.h>

#include <cstring>

#include "lib/base/elf.hpp"
#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

bool is_worth_reporting(const std::string& variable) {
  return steers_threads(variable) || one_of(before(variable, "_"), {"UCX", "FI", "PSM2", "PSM3", "NCCL"});
}

Variables collective_settings(const std::string& mpi_library) {
  Variables settings;
  // A later place outranks an earlier one.
  for (const std::string& file : {std::string("/etc/openmpi/openmpi-mca-params.conf"),
                                  dir_name(dir_name(mpi_library)) + "/etc/openmpi-mca-params.conf",
                                  expand_home("~/.openmpi/mca-params.conf")})
    for (const auto& line : Root().config_lines(file))
      if (line.starts_with("coll")) settings[std::string(trim(before(line, "=")))] = trim(after(line, "="));
  for (const auto& [name, value] : whole_environment()) {
    if (parameter_in(name).starts_with("coll")) settings[parameter_in(name)] = value;
    if (name.starts_with("I_MPI_ADJUST_") || (name.starts_with("MPIR_CVAR_") && contains(name, "_ALGORITHM")))
      settings[name] = value;
  }
  return settings;
}

// Only the executable's own imports count. A library such as PETSc or mpi4py imports every call.
Strings optional_calls_of(const std::string& executable) {
  const MappedFile file = Root().map(executable, whole_file);
  const std::string_view names = read_elf(file.bytes()).dynamic_names;
  const auto imports = [&](const std::string& call) {
    // As C, Fortran and Fortran 2008 spell it.
    return any_in(Strings{call, lower(call) + "_", lower(call) + "_f08_", lower(call) + "_f08ts_"},
                  [&](const std::string& symbol) { return has_any_text(names, {symbol + '\0'}); });
  };
  Strings calls = without(Strings{file_call, "MPI_Win_create", "MPI_Win_allocate", "MPI_Win_allocate_shared"},
                          std::not_fn(imports));
  if (imports(spawn_call) || imports("MPI_Comm_spawn_multiple")) calls.emplace_back(spawn_call);
  return calls;
}

bool leaves_threads_to_openmp(const std::string& executable) {
  const MappedFile file = Root().map(executable, whole_file);
  const std::string_view names = read_elf(file.bytes()).dynamic_names;
  return has_any_text(names, {"GOMP_parallel", "__kmpc_fork_call"}) &&
         !has_any_text(names, {"omp_set_num_threads"});
}

}  // namespace

Surroundings look_around(const Binary& binary) {
  Surroundings found;
  found.directory = Root().resolve(".").value_or("");
  found.stack_bytes = soft_limit(RLIMIT_STACK);
  found.open_files = soft_limit(RLIMIT_NOFILE);
  found.locked_bytes = soft_limit(RLIMIT_MEMLOCK);
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
    found.usable_cpus = CPU_COUNT(&cpus);
    found.reachable_cpus = count_reachable_cpus();
  }
  found.is_openmp = !binary.mpi_library.empty() && leaves_threads_to_openmp(binary.executable);
  for (const auto& [name, value] : whole_environment())
    if (is_worth_reporting(name)) found.variables[name] = counts_threads(name) ? shorten(value, 20) : "";
  found.hidden_by = binary.hidden_by;
  found.untried_wrapper = binary.untried_wrapper;
  found.collective_settings = collective_settings(binary.mpi_library);
  if (!binary.mpi_library.empty()) found.optional_calls = optional_calls_of(binary.executable);
  if (has(found.optional_calls, file_call)) found.directory_identity = local_folder_identity(".");
  return found;
}

}  // namespace cc::trial
