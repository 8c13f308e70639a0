// The MPI that a baseline keeps in its attributes mpi_version, mpi_path and mpi_files.
#include "image/host.hpp"
#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"

namespace cc::checks::image {
namespace {

std::string installed_version(const std::string& path, std::string_view content,
                              const Strings& library_versions) {
  if (const auto version = version_after(content, "(Open MPI) "); !is_elf(content) && !version.empty())
    return "Open MPI " + version;
  const bool hydra = contains(content, "HYDRA build details");
  const Strings own = is_elf(content) ? version_strings(content) : split(version_after(content, "Version:"));
  const std::string family = contains(content, "I_MPI_") ? "Intel MPI"
                             : hydra                     ? "MPICH"
                             : is_elf(content)           ? "Open MPI"
                                                         : base_name(path);
  if (!own.empty()) return family + " " + own.front();
  if (!library_versions.empty() && family == "Open MPI") return family + " " + library_versions.front();
  return family + " of unknown version";
}

Installation installation(const InstallationArguments& arguments, OperationContext& /*context*/) {
  const Root root(arguments.root);
  const auto launcher = find_installed_launcher(root, arguments.launcher, arguments.is_gate);
  if (!launcher) return {"none", "", {}};
  Installation found{"", *launcher, {}};
  const std::string prefix = dir_name(dir_name(found.path));
  Strings files{found.path};
  for (const char* daemon : {"orted", "prted", "ompi-prted", "hydra_pmi_proxy"})
    files.push_back(text("{}/bin/{}", prefix, daemon));
  for (const auto& folder : library_folders_of(root, prefix))
    for (const auto& name : root.list(folder))
      if (to_integer(after(name, ".so.")) &&
          (is_mpi_library(name) ||
           one_of(library_stem(name), {"libpmix", "libucp", "libfabric", "libhwloc"})))
        files.push_back(text("{}/{}", folder, name));
  Strings library_versions;
  for (const auto& file : files) {
    const MappedFile mapped = root.map(file, library_bytes);
    if (mapped.bytes().empty()) continue;
    add_once(found.files, base_name(root.resolve(file).value_or(file)) + " " + short_digest(mapped.bytes()));
    if (library_stem(file) == "libopen-pal") append(library_versions, version_strings(mapped.bytes()));
  }
  found.version =
      installed_version(found.path, root.map(found.path, library_bytes).bytes(), library_versions);
  return found;
}

}  // namespace

std::optional<std::string> find_installed_launcher(const Root& root, const std::string& wanted,
                                                   bool ignores_path) {
  const std::string path = (ignores_path ? "" : search_path()) +
                           ":/usr/local/bin:/usr/bin:/usr/lib64/openmpi/bin:/usr/lib64/mpich/bin";
  for (const std::string& name : {wanted, std::string("mpirun"), std::string("mpiexec")})
    if (const auto found = name.empty() ? std::nullopt : root.which(name, path)) return root.resolve(*found);
  return std::nullopt;
}

Strings library_folders_of(const Root& root, const std::string& prefix) {
  Strings folders = root.glob(prefix + "/lib/*-linux-gnu*");
  append(folders, {prefix + "/lib", prefix + "/lib64"});
  return folders;
}

Implementations operations() {
  return {implement(read_installation, installation), implement(examine_image, examine_workings)};
}

}  // namespace cc::checks::image
