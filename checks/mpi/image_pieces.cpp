// Whether one MPI of an image has all the pieces that a launch needs.
#include "lib/base/digest.hpp"
#include "lib/program/components.hpp"
#include "lib/program/linking.hpp"
#include "mpi/image.hpp"

namespace cc::checks::mpi {
namespace {

// Found by removing each plug-in of Open MPI 4.1 and launching on two hosts. A name that ends in _ stands for
// any component of the framework, and | separates alternatives. Version 5 has its runtime's inside PRRTE.
constexpr const char* plug_ins_of_ob1 = "pml_ob1 bml_r2 btl_self btl_tcp";
constexpr const char* plug_ins_of_library = "coll_basic coll_libnbc allocator_basic allocator_bucket shmem_";
constexpr const char* plug_ins_of_orte =
    "plm_rsh ess_env ess_hnp ess_pmi errmgr_default_app errmgr_default_hnp errmgr_default_orted "
    "grpcomm_direct "
    "iof_hnp iof_orted odls_ oob_tcp pmix_ext|pmix_pmix reachable_ regx_ rmaps_round_robin rml_oob routed_ "
    "schizo_ompi state_app state_hnp state_orted";

bool serves(const std::string& component, const std::string& need) {
  return any_in(split(need, "|"), [&](const std::string& start) { return component.starts_with(start); });
}

// A GPU's driver comes with the node, and often not with the image.
bool comes_with_the_node(const std::string& library) {
  return one_of(library_stem(library), {"libcuda", "libnvidia-ml"});
}

Strings folders_under(const Root& root, const std::string& prefix) {
  Strings folders = library_folders_of(root, prefix);
  for (const char* of_intel : {"/lib/release", "/libfabric/lib", "/opt/mpi/libfabric/lib"})
    folders.push_back(prefix + of_intel);
  return folders;
}

Strings followed_by(Strings first, const Strings& more) {
  append(first, more);
  return first;
}

// The folder of the prterun that this mpirun was built to start, or "".
std::string built_in_runtime_folder(std::string_view launcher) {
  const std::string program = built_in_path(launcher, "/prterun");
  return program.substr(0, program.rfind('/'));
}

class Inspector {
 public:
  Inspector(const Root& root, const Site& site, const ImageArguments& arguments)
      : root_(root),
        site_(site),
        arguments_(arguments),
        prefix_(dir_name(site.folder)),
        folders_(folders_under(root, prefix_)),
        linker_(root, followed_by(site.libraries, folders_), site.nearby_libraries) {}

  FoundMpi inspect() {
    found_.kind = site_.kind;
    found_.folder = site_.folder;
    if (site_.kind != MpiKind::library_only) require(Piece::launcher, launcher_ = find_launcher());
    switch (site_.kind) {
      case MpiKind::openmpi4:
      case MpiKind::openmpi5: inspect_open_mpi(); break;
      case MpiKind::mpich: inspect_mpich(); break;
      case MpiKind::intel: inspect_intel(); break;
      case MpiKind::library_only:
        require(Piece::library, find_any_library(root_, site_.folder).value_or(""));
        break;
      case MpiKind::unknown: break;
    }
    sort_unique(found_.plug_ins);
    return std::move(found_);
  }

 private:
  void require(Piece piece, const std::string& path) {
    const auto real = root_.resolve(path);
    if (real && piece != Piece::plug_in) {
      const MappedFile file = root_.map(*real, whole_file);
      found_.files.push_back(text("{} {}/{}", base_name(path),
                                  short_digest(file.bytes().substr(0, library_bytes)), file.bytes().size()));
    }
    if (!arguments_.is_gate) return;
    const bool is_there = real && is_usable(piece, *real);
    Strings lacking = without(is_there ? linker_.lacking(*real) : Strings{}, comes_with_the_node);
    if (!is_there || !lacking.empty()) found_.broken.push_back({piece, path, lacking});
  }

  // A program may be a script.
  bool is_usable(Piece piece, const std::string& path) const {
    const std::string start = root_.read(path, 4).value_or("");
    if (piece == Piece::library || piece == Piece::plug_in) return is_elf(start);
    return !start.empty() && root_.is_executable(path);
  }

  // Where several MPIs share a folder, each has a name of its own, as in mpirun.mpich. This function and the
  // next return the likeliest path of a file that is missing.
  std::string find_launcher() const {
    for (const auto& path : root_.glob(site_.folder + "/mpirun*"))
      if (kind_of_launcher(root_, path) == site_.kind) return path;
    std::string plain = site_.folder + "/mpirun";
    if (site_.kind == MpiKind::unknown && !root_.exists(plain)) return site_.folder + "/mpiexec";
    if (kind_of_launcher(root_, plain) == MpiKind::unknown) return plain;
    return plain + (site_.kind == MpiKind::mpich ? ".mpich" : ".openmpi");
  }

  std::string first_of(const Strings& folders, const Strings& names) const {
    for (const auto& name : names)
      for (const auto& folder : folders)
        if (root_.exists(folder + "/" + name)) return folder + "/" + name;
    // The link may be gone, and the file that it led to still there.
    for (const auto& name : names)
      for (const auto& folder : folders)
        if (!root_.glob(folder + "/" + name + ".*").empty()) return folder + "/" + name;
    const auto existing =
        std::ranges::find_if(folders, [&](const auto& folder) { return root_.exists(folder); });
    return (existing == folders.end() ? folders.front() : *existing) + "/" + names.front();
  }

  std::string version_in(const std::string& path) const {
    const Strings versions = version_strings(root_.map(path, library_bytes).bytes());
    return versions.empty() ? "" : " " + versions.front();
  }

  void inspect_mpich() {
    require(Piece::daemon, site_.folder + "/hydra_pmi_proxy");
    const std::string library = first_of(folders_, {"libmpi.so.12", "libmpich.so.12", "libmpi.so.0"});
    require(Piece::library, library);
    if (!arguments_.is_gate) return;
    const bool is_mvapich = has_any_text(root_.map(library, whole_file).bytes(), {"MVAPICH"});
    found_.title = is_mvapich ? "MVAPICH" : "MPICH" + version_in(launcher_);
  }

  // Its other providers are for hardware whose libraries an image need not have.
  void inspect_intel() {
    found_.title = "Intel MPI";
    require(Piece::launcher, site_.folder + "/mpiexec.hydra");
    for (const char* daemon : {"/hydra_bstrap_proxy", "/hydra_pmi_proxy"})
      require(Piece::daemon, site_.folder + daemon);
    const std::string library = first_of(folders_, {"libmpi.so.12"});
    require(Piece::library, library);
    const std::string fabric =
        linker_.find("libfabric.so.1", library).value_or(first_of(folders_, {"libfabric.so.1"}));
    require(Piece::library, fabric);
    Strings provider_folders = folders_;
    for (const auto& folder : folders_) provider_folders.push_back(folder + "/prov");
    for (const auto& folder : provider_folders)
      for (const auto& file : root_.glob(folder + "/lib*-fi.so"))
        found_.plug_ins.push_back(library_stem(file));
    // Any other libfabric than Intel's has its providers inside.
    if (!root_.resolve(fabric).value_or(fabric).starts_with(prefix_ + "/")) return;
    for (const char* name : {"libtcp-fi.so", "librxm-fi.so"})
      require(Piece::plug_in, first_of(provider_folders, {name}));
  }

  // Version 5 may use a PRRTE that is installed apart from it.
  Strings runtime_folders() const {
    Strings folders{site_.folder};
    if (prefix_ != "/usr" && root_.exists(first_of(folders_, {"libprrte.so.3"}))) return folders;
    folders.push_back(built_in_runtime_folder(root_.map(launcher_).bytes()));
    std::erase(folders, "");
    for (const auto& folder : folders_)
      for (const auto& runtime : root_.glob(folder + "/prrte*")) folders.push_back(runtime + "/bin");
    append(folders, site_.programs);
    append(folders, {prefix_ + "/libexec", "/usr/bin"});
    return folders;
  }

  void inspect_open_mpi() {
    const bool is_version_4 = site_.kind == MpiKind::openmpi4;
    if (is_version_4) {
      require(Piece::daemon, site_.folder + "/orted");
    } else {
      const Strings runtime = runtime_folders();
      require(Piece::launcher, first_of(runtime, {"prterun"}));
      require(Piece::daemon, first_of(runtime, {"prted"}));
    }
    const std::string library = first_of(folders_, {"libmpi.so.40", "libmpi.so.20"});
    require(Piece::library, library);
    for (const auto& folder : folders_)
      for (const auto& file : plug_in_files(root_, folder)) {
        found_.plug_ins.push_back(library_stem(file));
        found_.components.push_back(component_of(file));
        require(Piece::plug_in, file);
      }
    if (!arguments_.is_gate) return;
    found_.title =
        "Open MPI" + version_in(is_version_4 ? first_of(folders_, {"libopen-pal.so.40"}) : launcher_);
    read_parameters();
    mark_spare_plug_ins();
    const Strings built_in = built_in_components(root_, library);
    append(found_.components, built_in);
    // A build has the components that a launch needs either all inside its libraries, or all as plug-ins.
    const bool is_readable = !any_in(found_.broken, [](const BrokenPiece& one) {
      return one.piece == Piece::library && one.lacking.empty();
    });
    if (is_readable && !has(built_in, "pml_ob1") && library.ends_with(".40")) require_plug_ins();
  }

  bool has_chosen_other_pml() const {
    return any_in(found_.settings.files, [](const auto& file) {
      const std::string& list = value_of(file.second, "pml");
      return !list.empty() && contains(list, "ob1") == list.starts_with("^");
    });
  }

  Strings needed_components() const {
    Strings needs = split(has_chosen_other_pml() ? "pml_" : plug_ins_of_ob1);
    append(needs, split(plug_ins_of_library));
    if (site_.kind == MpiKind::openmpi4) append(needs, split(plug_ins_of_orte));
    return needs;
  }

  void require_plug_ins() {
    for (const auto& need : needed_components()) {
      if (any_in(found_.components, [&](const std::string& component) { return serves(component, need); }))
        continue;
      const bool is_exact = !contains(need, "|") && !need.ends_with("_");
      found_.broken.push_back(
          {Piece::plug_in, text("mca_{}{}.so", before(need, "|"), is_exact ? "" : "*"), {}});
    }
  }

  void mark_spare_plug_ins() {
    const auto hides_errors = [](const auto& file) {
      return is_off(value_of(file.second, load_errors_parameter));
    };
    if (!site_.hides_load_errors && !any_in(found_.settings.files, hides_errors)) return;
    const Strings needs = needed_components();
    for (BrokenPiece& broken : found_.broken) {
      const auto is_served = [&](const std::string& need) { return serves(component_of(broken.path), need); };
      broken.is_spare = broken.piece == Piece::plug_in && !any_in(needs, is_served);
    }
  }

  void read_parameters() {
    Strings folders = root_.glob("/etc/openmpi*");
    if (!prefix_.starts_with("/usr") || root_.exists(prefix_ + "/etc/openmpi-mca-params.conf"))
      folders = {prefix_ + "/etc"};
    SettingSources sources{{}, followed_by(arguments_.parameters, {load_errors_parameter}), {}};
    for (const auto& folder : folders)
      append(sources.files, root_.glob(folder + "/openmpi-mca-params*.conf"));
    found_.settings = read_settings(sources, root_);
  }

  const Root& root_;
  const Site& site_;
  const ImageArguments& arguments_;
  std::string prefix_, launcher_;
  Strings folders_;
  Linker linker_;
  FoundMpi found_;
};

}  // namespace

MpiKind kind_of_launcher(const Root& root, const std::string& path) {
  const MappedFile file = root.map(path);
  // Intel's mpirun is a script. A site's own script may set Intel's other variables too.
  if (!is_elf(file.bytes()))
    return has_any_text(file.bytes(), {"I_MPI_MPIRUN="}) ? MpiKind::intel : MpiKind::unknown;
  if (has_any_text(file.bytes(), {"I_MPI_"})) return MpiKind::intel;
  if (has_any_text(file.bytes(), {"HYDRA build details"})) return MpiKind::mpich;
  if (has_any_text(file.bytes(), {"libopen-rte", "orte_submit"})) return MpiKind::openmpi4;
  return has_any_text(file.bytes(), {"OMPI_PRTERUN", "no-prterun-found"}) ? MpiKind::openmpi5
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

FoundMpi inspect_site(const Root& root, const Site& site, const ImageArguments& arguments) {
  return Inspector(root, site, arguments).inspect();
}

}  // namespace cc::checks::mpi
