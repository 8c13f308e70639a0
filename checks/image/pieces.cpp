// Whether one MPI of an image has all the pieces that a launch needs.
#include "image/host.hpp"
#include "lib/base/digest.hpp"
#include "lib/program/components.hpp"

namespace cc::checks::image {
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
  Inspector(const Site& site, const ImageArguments& arguments, Linker& linker, OrdinaryUser& user)
      : site_(site), arguments_(arguments), linker_(linker), user_(user) {}

  FoundMpi inspect() {
    found_.kind = site_.kind;
    found_.folder = site_.folder;
    found_.is_for_scheduler = site_.kind == MpiKind::openmpi5 && was_built_without_runtime();
    found_.lacks_library = site_.kind == MpiKind::unknown && !find_any_library(root_, site_.folder);
    if (site_.kind != MpiKind::library_only && !found_.is_for_scheduler)
      require(Piece::launcher, launcher_ = find_launcher());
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
    found_.is_only_script = found_.lacks_library && !is_elf(linker_.file(launcher_).mapped.bytes());
    if (found_.is_only_script) found_.broken.clear();
    sort_unique(found_.plug_ins);
    describe_launch();
    return std::move(found_);
  }

 private:
  // Where neither a module nor ld.so.conf speaks of an MPI under /opt, its users name its folders themselves.
  Strings assumed_folders() const {
    if (site_.is_told || one_of(prefix_, {"/usr", "/usr/local", "/"})) return {};
    return without(folders_, [&](const std::string& folder) {
      return has(linker_.setup.configured_folders, folder) || !root_.exists(folder);
    });
  }

  void describe_launch() {
    ImageLaunch& launch = found_.launch;
    if (site_.kind == MpiKind::unknown || launcher_.empty() || found_.is_static) return;
    launch.launcher = launcher_;
    launch.kind = name_of(site_.kind);
    launch.is_guess = site_.needs_guess && !found_.scripted_libraries.empty();
    for (const auto& folder : followed_by(assumed_, launch.is_guess ? site_.scripted_libraries : Strings{}))
      launch.libraries.emplace_back(folder);
    for (const auto& folder : followed_by({prefix_}, site_.libraries))
      add_once(launch.folders, FilePath(folder));
    if (const std::string script = prefix_ + "/env/vars.sh"; !site_.is_told && root_.exists(script))
      launch.script = script;
  }

  // Open MPI 5 under --without-prrte has its tools and its library, and nothing that starts ranks.
  bool was_built_without_runtime() const {
    const Strings names = root_.list(site_.folder);
    return has(names, "ompi_info") && !any_in(names, [](const std::string& name) {
             return starts_with_any(name, {"mpirun", "mpiexec", "prte", "ompi-prte"});
           });
  }

  void note_digest(const std::string& path, const std::string& real) {
    const std::string_view bytes = linker_.file(real).mapped.bytes();
    found_.files.push_back(
        text("{} {}/{}", base_name(path), short_digest(bytes.substr(0, library_bytes)), bytes.size()));
  }

  bool is_scripted(const std::string& library) const {
    return any_in(site_.scripted_libraries,
                  [&](const std::string& folder) { return root_.exists(folder + "/" + library); });
  }

  // A program is a process of its own. A plug-in comes on top of all that the MPI's programs have loaded.
  LinkFaults load(Piece piece, const std::string& path) {
    if (piece == Piece::plug_in) return LoadedProgram(host_of_plug_ins_).load(path);
    host_of_plug_ins_.load(path);
    return LoadedProgram(fresh_).load(path);
  }

  void require(Piece piece, const std::string& path) {
    const bool is_program = piece == Piece::launcher || piece == Piece::daemon;
    const auto real = root_.resolve(path);
    if (real && piece != Piece::plug_in && arguments_.keeps_record) note_digest(path, *real);
    const auto denial = is_program ? user_.denial_to_start(path) : user_.denial(path, Right::read);
    const bool is_there = real && is_usable(is_program, *real);
    LinkFaults faults = is_there ? load(piece, *real) : LinkFaults{};
    // A file that nobody may run is as good as missing.
    if (denial && (is_there || !root_.read(path, 0))) add_once(faults.denials, *denial);
    std::erase_if(faults.lacking, comes_with_the_node);
    for (const auto& library : faults.lacking)
      if (is_scripted(library)) add_once(found_.scripted_libraries, library);
    std::erase_if(faults.lacking,
                  [&](const auto& library) { return has(found_.scripted_libraries, library); });
    if (!is_there || !faults.is_empty()) found_.broken.push_back({faults, piece, path});
  }

  // A program may be a script, or one that can be run and not read.
  bool is_usable(bool is_program, const std::string& path) const {
    if (!is_program) return is_elf(linker_.file(path).mapped.bytes());
    const auto status = root_.status(path);
    return status && S_ISREG(status->st_mode) && status->st_size > 0 && (status->st_mode & 0111U) != 0;
  }

  bool gives_programs_a_run_path() const {
    return any_in(Strings{"/bin/mpicc", "/share/openmpi/mpicc-wrapper-data.txt"},
                  [&](const std::string& wrapper) {
                    return has_any_text(root_.map(prefix_ + wrapper).bytes(), {"-rpath"});
                  });
  }

  // A program without a run path finds the library by its name. Unless the files show that this is meant to
  // work, only a login can tell, so that is left to the trial.
  void require_library(const std::string& library) {
    found_.is_static = library.empty();
    if (found_.is_static) return;
    require(Piece::library, library);
    if (!found_.broken.empty() || gives_programs_a_run_path()) return;
    const std::string name = found_.launch.library = base_name(library);
    const bool is_configured = has(linker_.setup.configured_folders, dir_name(library));
    const bool is_misled = site_.is_told && any_in(site_.libraries, [&](const std::string& folder) {
                             return !root_.exists(folder);
                           });
    if ((is_configured || is_misled) && !fresh_.find(name, library))
      found_.broken.push_back({{.lacking = {name}, .uncached = is_configured ? Strings{name} : Strings{}},
                               Piece::library,
                               "a program"});
  }

  // Where several MPIs share a folder, each has a name of its own, as in mpirun.mpich. This function and the
  // next return the likeliest path of a file that is missing.
  std::string find_launcher() const {
    std::string plain = site_.folder + "/mpirun";
    // That is what users type, even where it is only a link to one of the others.
    if (!root_.exists(plain)) return site_.kind == MpiKind::unknown ? site_.folder + "/mpiexec" : plain;
    for (const auto& path : root_.glob(plain + "*"))
      if (kind_of_launcher(root_, path) == site_.kind) return path;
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

  // An older release has another number, and a build may have no shared library at all; then it is "".
  std::string own_library(const Strings& names) const {
    std::string usual = first_of(folders_, names);
    if (!root_.glob(usual + "*").empty() || prefix_ == "/usr") return usual;
    for (const auto& folder : folders_) {
      for (const auto& path : root_.glob(folder + "/libmpi.so.*"))
        if (root_.exists(path)) return path;
      const bool was_shared = contains(root_.read(folder + "/libmpi.la").value_or(""), "libmpi.so");
      if (root_.exists(folder + "/libmpi.a") && !was_shared && !root_.link_target(folder + "/libmpi.so"))
        return "";
    }
    return usual;
  }

  std::string version_in(const std::string& path) const {
    const Strings versions = version_strings(root_.map(path, library_bytes).bytes());
    return versions.empty() ? "" : " " + versions.front();
  }

  void inspect_mpich() {
    require(Piece::daemon, site_.folder + "/hydra_pmi_proxy");
    const std::string library = own_library(library_names_of(Family::mpich));
    require_library(library);
    // This reads the whole library, and a node's report names only an MPI that has a fault.
    if (!arguments_.is_gate && found_.broken.empty()) return;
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
    require_library(library);
    const std::string fabric =
        fresh_.find("libfabric.so.1", library).value_or(first_of(folders_, {"libfabric.so.1"}));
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
    const auto has_runtime = [&](const std::string& folder) {
      return !root_.glob(folder + "/libprrte.so.*").empty();
    };
    if (prefix_ != "/usr" && any_in(folders_, has_runtime)) return folders;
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
    } else if (!root_.glob(site_.folder + "/ompi-prte*").empty()) {
      // Open MPI 6 may put this before the names of its own PRRTE's programs.
      require(Piece::daemon, site_.folder + "/ompi-prted");
    } else if (!found_.is_for_scheduler) {
      const Strings runtime = runtime_folders();
      require(Piece::launcher, first_of(runtime, {"prterun"}));
      require(Piece::daemon, first_of(runtime, {"prted"}));
    }
    const std::string library = own_library(library_names_of(Family::open_mpi));
    require_library(library);
    const std::string core = core_library(root_, library);
    if (core != library) require(Piece::library, core);
    for (const auto& folder : folders_)
      for (const auto& file : plug_in_files(root_, folder)) {
        found_.plug_ins.push_back(library_stem(file));
        found_.components.push_back(component_of(file));
        require(Piece::plug_in, file);
      }
    const std::string versioned = is_version_4 ? first_of(folders_, {"libopen-pal.so.40"}) : launcher_;
    found_.title = "Open MPI" + version_in(versioned.empty() ? site_.folder + "/ompi_info" : versioned);
    read_parameters();
    const Strings built_in = built_in_components(root_, core);
    append(found_.components, built_in);
    mark_spare_plug_ins(has(built_in, "pml_ob1"));
    // A build has the components that a launch needs either all inside its libraries, or all as plug-ins.
    const bool is_readable = !any_in(found_.broken, [](const BrokenPiece& one) {
      return one.piece == Piece::library && (one.is_empty() || !one.denials.empty());
    });
    if (is_readable && !has(built_in, "pml_ob1") && library.ends_with(".40")) require_plug_ins();
  }

  // What a parameter file that rules out ob1 leaves, as one need; or "".
  std::string chosen_other_pml() const {
    for (const auto& [path, values] : found_.settings.files) {
      const std::string& list = value_of(values, "pml");
      if (list.empty() || contains(list, "ob1") != list.starts_with("^")) continue;
      return list.starts_with("^") ? "pml_" : "pml_" + join(split(list, ", "), "|pml_");
    }
    return "";
  }

  Strings needed_components() const {
    const std::string other_pml = chosen_other_pml();
    Strings needs = split(other_pml.empty() ? plug_ins_of_ob1 : other_pml);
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
          {{}, Piece::plug_in, text("mca_{}{}.so", before(need, "|"), is_exact ? "" : "*")});
    }
  }

  // A plug-in that does not load matters only if no other serves the same need.
  void mark_spare_plug_ins(bool has_needs_built_in) {
    const auto hides_errors = [](const auto& file) {
      return is_off(value_of(file.second, load_errors_parameter));
    };
    const bool is_expected = site_.hides_load_errors || any_in(found_.settings.files, hides_errors);
    Strings working = found_.components;
    for (const BrokenPiece& broken : found_.broken) std::erase(working, component_of(broken.path));
    const Strings needs = has_needs_built_in ? split(chosen_other_pml()) : needed_components();
    const Strings unmet = without(needs, [&](const std::string& need) {
      return any_in(working, [&](const std::string& component) { return serves(component, need); });
    });
    for (BrokenPiece& broken : found_.broken) {
      const auto is_served = [&](const std::string& need) { return serves(component_of(broken.path), need); };
      broken.is_optional = broken.piece == Piece::plug_in && !any_in(unmet, is_served);
      broken.is_spare = broken.is_optional && is_expected;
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

  const Site& site_;
  const ImageArguments& arguments_;
  Linker& linker_;
  OrdinaryUser& user_;
  const Root& root_ = linker_.root;
  const std::string prefix_ = dir_name(site_.folder);
  const Strings folders_ = folders_under(root_, prefix_), assumed_ = assumed_folders();
  LoadedProgram fresh_{linker_, user_, followed_by(site_.libraries, assumed_)};
  LoadedProgram host_of_plug_ins_ = fresh_;
  std::string launcher_;
  FoundMpi found_;
};

}  // namespace

FoundMpi inspect_site(const Site& site, const ImageArguments& arguments, Linker& linker, OrdinaryUser& user) {
  return Inspector(site, arguments, linker, user).inspect();
}

}  // namespace cc::checks::image
