// Ranks find each other through a process management interface, which srun and the library must share.
#include "starters/slurm/starter.hpp"

namespace cc::starters::slurm {
namespace {

// "pmix" or "pmi2". Empty if the need is not known, or if the library talks to Slurm without a plug-in.
std::string interface_needed_by(const Library& library, bool has_own_pmi_library) {
  if (has(library.needs, "libpmi") || has(library.needs, "libslurm") || has_own_pmi_library) return "";
  if (library.family == Family::open_mpi || has(library.needs, "libpmix")) return "pmix";
  return library.family == Family::unknown ? "" : "pmi2";
}

}  // namespace

std::vector<Finding> Srun::objections(const Library& library) const {
  const std::string named = setting({"SLURM_MPI_TYPE"});
  const std::string chosen = before(named.empty() ? value_of(job_.launcher.facts, default_pmi) : named, "_");
  const std::string needed =
      interface_needed_by(library, !setting({"I_MPI_PMI_LIBRARY", "I_MPI_PMI"}).empty());
  const bool is_one_task = job_.launch.programs.size() == 1 &&
                           task_count(job_.launch.programs.front()).value_or(job_.listed.size()) == 1;
  if (!library.is_programs || needed.empty() || chosen == needed || is_one_task ||
      !one_of(chosen, {"none", "pmi2", "pmix"}))
    return {};
  // Open MPI 4 may have been built with Slurm's own libraries, which it loads as plug-ins.
  const bool may_work = library.family == Family::open_mpi && library.version == "4" &&
                        job_.launcher.facts.contains(has_slurm_plug_ins);
  Finding finding{"mpi.wrong-pmi",
                  may_work ? Severity::warning : Severity::error,
                  {head_id},
                  text("the program is linked to {}, which needs {}, and srun offers it {}",
                       abi_name(library.family), needed, chosen)};
  finding.evidence(named.empty() ? "that is this cluster's MpiDefault"
                                 : "that is what --mpi or SLURM_MPI_TYPE says");
  finding.evidence("every task would abort, or run alone as rank 0 of 1");
  if (contains(value_of(job_.launcher.facts, installed_pmis), needed))
    finding.settings = {{"SLURM_MPI_TYPE", {"--mpi=" + needed}}};
  finding.fix = "start it with its own mpirun";
  finding.spared.all = true;
  finding.trial.bearing = Bearing::tested_by_line;
  return {finding};
}

}  // namespace cc::starters::slurm
