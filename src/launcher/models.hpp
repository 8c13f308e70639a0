// The launcher models, and finding out which one applies.
#pragma once

#include "clustercheck/launcher.hpp"

namespace cc {

// The model keeps a reference to the job.
std::unique_ptr<LauncherModel> make_model(const Job& job, LauncherKind kind);
inline std::unique_ptr<LauncherModel> make_model(const Job& job) {
  return make_model(job, job.launcher.kind);
}

std::unique_ptr<LauncherModel> make_open_mpi_model(const Job& job, int major);
std::unique_ptr<LauncherModel> make_hydra_model(const Job& job, bool intel);
std::unique_ptr<LauncherModel> make_slurm_model(const Job& job);
std::unique_ptr<LauncherModel> make_unknown_model(const Job& job);

std::string daemon_name(LauncherKind kind);
// Reads what `mpirun --version` prints.
Launcher identify_launcher(std::string_view version_text);
// Asks `command`, or else the mpirun on the PATH. With `wanted`, looks for that kind among the
// usual names, and assumes it if it is not installed.
Launcher detect_launcher(const std::string& command, std::optional<LauncherKind> wanted);

// The allow-list of settings, and the files that this launcher reads them from.
SettingSources setting_sources(const Launcher& launcher);

// Open MPI's parameters that make it write files or run other commands.
const Strings& parameters_with_side_effects();
// Where the libraries of these names may be: in the launcher's installation, or on the loader's path.
Strings libraries_near(const Launcher& launcher, const Strings& names);
constexpr const char* would_submit_a_job = "outside an allocation, the launch would submit a job";

// Shared by the models: transports that more than one MPI uses. `variables` are those the ranks see.
PortRange parse_port_range(std::string_view written);
bool ucx_uses_rdma(const Variables& variables);
DataPlane ucx_plane(bool rdma);
DataPlane libfabric_plane(bool rdma);
// Fills in the ranks' interfaces and ports for a plane made by the two above.
void select_for_ranks(const DataPlane& plane, const Variables& variables, NetworkUse& use);
// The variable that keeps such a plane on the given devices.
std::pair<std::string, std::string> device_variable(const DataPlane& plane, const Strings& devices);

}  // namespace cc
