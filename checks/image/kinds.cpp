// Which MPIs a folder of programs belongs to, by the content of its files.
#include "image/host.hpp"

namespace cc::checks::image {

Strings folders_under(const Root& root, const std::string& prefix) {
  Strings folders = library_folders_of(root, prefix);
  for (const char* of_intel : {"/lib/release", "/libfabric/lib", "/opt/mpi/libfabric/lib"})
    folders.push_back(prefix + of_intel);
  return folders;
}

MpiKind kind_of_launcher(const Root& root, const std::string& path) {
  const MappedFile file = root.map(path);
  // Intel's mpirun is a script. A site's own script may set Intel's other variables too.
  if (!is_elf(file.bytes()))
    return has_any_text(file.bytes(), {"I_MPI_MPIRUN="}) ? MpiKind::intel : MpiKind::unknown;
  if (has_any_text(file.bytes(), {"I_MPI_"})) return MpiKind::intel;
  if (has_any_text(file.bytes(), {"HYDRA build details"})) return MpiKind::mpich;
  if (has_any_text(file.bytes(), {"libopen-rte", "orte_submit"})) return MpiKind::openmpi4;
  return has_any_text(file.bytes(), {"OMPI_PRTERUN", "no-prterun-found", "PRTE_MCA_schizo_proxy"})
             ? MpiKind::openmpi5
             : MpiKind::unknown;
}

std::optional<std::string> find_any_library(const Root& root, const std::string& folder) {
  for (const auto& place : folders_under(root, dir_name(folder)))
    for (const auto& path : root.glob(place + "/libmpi*.so*"))
      if (defines_symbol(root.map(path, whole_file).bytes(), "MPI_Init")) return path;
  return std::nullopt;
}

std::set<MpiKind> kinds_in(const Root& root, const std::string& folder) {
  const auto holds = [&](const char* name) { return root.exists(folder + "/" + name); };
  const auto has_library = [&](const char* name) {
    return any_in(folders_under(root, dir_name(folder)),
                  [&](const auto& place) { return root.exists(place + "/" + name); });
  };
  std::set<MpiKind> kinds;
  // A link to another folder's launcher is that folder's MPI.
  bool has_launcher = false;
  for (const char* name : {"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich", "mpiexec.hydra"}) {
    const auto real = holds(name) ? root.resolve(folder + "/" + name) : std::nullopt;
    if (!real || dir_name(*real) != folder) continue;
    has_launcher = true;
    kinds.insert(kind_of_launcher(root, *real));
  }
  kinds.erase(MpiKind::unknown);
  // These are never installed without their launcher.
  if (holds("orted")) kinds.insert(MpiKind::openmpi4);
  if (holds("hydra_bstrap_proxy")) kinds.insert(MpiKind::intel);
  if (holds("hydra_pmi_proxy") && !kinds.contains(MpiKind::intel)) kinds.insert(MpiKind::mpich);
  const bool has_open_mpi = kinds.contains(MpiKind::openmpi4) || kinds.contains(MpiKind::openmpi5);
  if (!has_open_mpi && (holds("ompi_info") || (holds("prted") && has_library("libmpi.so.40"))))
    kinds.insert(has_library("libopen-rte.so.40") ? MpiKind::openmpi4 : MpiKind::openmpi5);
  if (kinds.empty() && has_launcher) kinds.insert(MpiKind::unknown);
  return kinds;
}

}  // namespace cc::checks::image
