// All the MPIs of an image, each with the modulefiles that lead to it.
#include "image/host.hpp"

#include <unistd.h>

#include "lib/base/elf.hpp"

namespace cc::checks::image {
namespace {

class ImageSurvey {
 public:
  ImageSurvey(const ImageArguments& arguments, Millis limit)
      : arguments_(arguments),
        root_(arguments.root),
        layout_(search_image(root_, Clock::now() + limit / 3)) {}

  Workings run() {
    const auto primary = find_installed_launcher(root_, arguments_.launcher, arguments_.is_gate);
    find_sites(primary);
    for (const Modulefile& module : layout_.modules)
      if (module.is_mpi) look_behind(module);
    for (auto& [place, site] : sites_) {
      FoundMpi& found = workings_.installations.emplace_back(inspect(site));
      found.is_primary =
          primary && dir_name(*primary) == site.folder && kind_of_launcher(root_, *primary) == site.kind;
      // Released baselines have this list, and an empty one for any other MPI.
      if (found.is_primary && links_open_mpi(*primary)) workings_.plug_ins = found.plug_ins;
    }
    workings_.has_mpi = !workings_.installations.empty();
    workings_.is_inspected = true;
    if (arguments_.is_gate) workings_.unsearched = {layout_.closed_paths.begin(), layout_.closed_paths.end()};
    workings_.search = layout_.is_partial ? Searched::in_part : Searched::everywhere;
    return std::move(workings_);
  }

 private:
  void add_site(const std::string& folder, MpiKind kind) {
    sites_.try_emplace({folder, kind}, Site{kind, folder});
  }

  void find_sites(const std::optional<std::string>& primary) {
    std::set<std::string> folders;
    for (const auto& [written, folder] : layout_.program_folders) {
      folders.insert(folder);
      if (const auto linked = root_.resolve(folder + "/mpirun")) folders.insert(dir_name(*linked));
    }
    for (const auto& folder : folders)
      for (const MpiKind kind : kinds_in(root_, folder)) add_site(folder, kind);
    // Open MPI's help files show an installation whose programs have all gone.
    for (const auto& folder : layout_.library_folders) {
      const std::string prefix = root_.resolve(dir_name(folder)).value_or("");
      if (!root_.exists(folder + "/libmpi.so.40") || !root_.exists(prefix + "/share/openmpi")) continue;
      if (kinds_in(root_, prefix + "/bin").empty())
        add_site(prefix + "/bin",
                 root_.exists(folder + "/libopen-rte.so.40") ? MpiKind::openmpi4 : MpiKind::openmpi5);
    }
    if (!primary || folders.contains(dir_name(*primary))) return;
    // Only a PATH or a baseline leads to this one, so it is no part of the list that a baseline keeps.
    workings_.unlisted_folder = dir_name(*primary);
    for (const MpiKind kind : kinds_in(root_, dir_name(*primary))) add_site(dir_name(*primary), kind);
  }

  bool leads_to(const Modulefile& module, const std::string& folder) const {
    return any_in(module.programs,
                  [&](const std::string& own) { return value_of(layout_.program_folders, own) == folder; });
  }

  // A module that calls itself an MPI must lead to one.
  void look_behind(const Modulefile& module) {
    for (const Modulefile* loaded : loaded_with(module, layout_.modules))
      if (any_in(sites_, [&](const auto& entry) { return leads_to(*loaded, entry.second.folder); })) return;
    if (!module.is_understood || layout_.is_partial || has_any_elsewhere(module.programs)) {
      workings_.unfollowed_modules.push_back(module.path);
      return;
    }
    for (const auto& folder : module.programs) {
      if (const auto denial = user_.denial(folder, Right::run))
        return add_once(workings_.closed_folders, *denial);
      const auto library = find_any_library(root_, folder);
      if (!library) continue;
      const bool is_open_mpi = links_open_mpi(*library);
      return add_site(root_.resolve(folder).value_or(folder),
                      is_open_mpi ? MpiKind::openmpi5 : MpiKind::library_only);
    }
    // Other software, such as a profiler, may lie in a folder that is called mpi.
    if (!module.programs.empty() && all_in(module.programs, [&](const auto& folder) {
          return root_.list(folder).empty() || root_.exists(folder + "/mpicc");
        }))
      workings_.lost_modules[module.path] = module.programs.front();
  }

  bool links_open_mpi(const std::string& path) const {
    return any_in(read_elf(root_.map(path, whole_file).bytes()).needed, is_open_mpis_own);
  }

  bool has_any_elsewhere(const Strings& folders) const {
    return any_in(folders,
                  [&](const std::string& folder) { return is_mounted_later(root_, layout_, folder); });
  }

  FoundMpi inspect(Site& site) {
    const Modulefile* module = equip(site);
    // An MPI that only this process's PATH leads to is the caller's own.
    const bool is_callers = !arguments_.is_gate && site.folder == workings_.unlisted_folder;
    OrdinaryUser caller(root_, /*has_own_rights=*/true);
    FoundMpi found = inspect_site(site, arguments_, linker_, is_callers ? caller : user_);
    found.has_hidden_libraries = site.has_hidden_libraries;
    if (module != nullptr) follow_module(*module, found);
    return found;
  }

  // Gives the site the search paths of its modules. Returns one of them, or null.
  const Modulefile* equip(Site& site) const {
    const Modulefile* chosen = nullptr;
    const bool is_on_any_path = one_of(site.folder, {"/usr/bin", "/usr/local/bin"});
    for (const Modulefile& module : layout_.modules) {
      if (!leads_to(module, site.folder) || (!module.is_mpi && is_on_any_path)) continue;
      if (chosen == nullptr || module.is_mpi) chosen = &module;
      site.is_told = true;
      site.hides_load_errors |= module.hides_load_errors;
      for (const Modulefile* loaded : loaded_with(module, layout_.modules)) {
        append(site.programs, loaded->programs);
        append(site.libraries, loaded->libraries);
        site.is_told &= loaded->is_understood;
        site.has_hidden_libraries |= !loaded->is_understood || has_any_elsewhere(loaded->libraries);
      }
    }
    if (!arguments_.is_gate) append(site.libraries, split(environment("LD_LIBRARY_PATH"), ":"));
    // Its own module, or the one that makes that available, may be among those.
    if (!is_on_any_path) site.has_hidden_libraries |= site.is_told ? layout_.is_partial : has_unread_modules_;
    if (site.is_told) return chosen;
    site.needs_guess = site.has_hidden_libraries || names_library_path(scripts_of_makers(site));
    // On a running node, users may have found their own way to the libraries.
    if (site.needs_guess || !arguments_.is_gate || names_library_path(scripts_of_login()))
      site.scripted_libraries = libraries_beside(site);
    return chosen;
  }

  bool is_available(const std::string& name) const {
    return any_in(layout_.modules, [&](const Modulefile& other) { return other.goes_by(name); }) ||
           contains_any(name, {"=", "+", "~"}) || name.starts_with("/") ||
           contains(layout_.module_aliases, base_name(name));
  }

  void follow_module(const Modulefile& module, FoundMpi& found) {
    found.module = module.name();
    const LoadOrder order = load_order_of(module, layout_.modules);
    for (const Modulefile* loaded : order.loaded) {
      const std::string folder = loaded->folder.empty() ? dir_name(dir_name(loaded->path)) : loaded->folder;
      found.launch.modules.push_back({loaded->path, folder, loaded->full_name(), has(order.typed, loaded)});
      found.launch.is_guess |= !loaded->is_understood || !loaded->is_certain;
      found.launch.needs_mounts |= has_any_elsewhere(loaded->libraries);
      if (!loaded->is_understood) found.unfollowed_modules.emplace_back(loaded->path);
      if (const auto denial = user_.denial(loaded->path, Right::read))
        add_once(found.closed_modules, *denial);
      for (const Strings& names : loaded->requirements) {
        if (any_in(names, [&](const std::string& name) { return is_available(name); })) continue;
        // It may be among the modules that were not read.
        if (has_unread_modules_ || !layout_.closed_paths.empty() || !loaded->is_understood)
          found.has_hidden_libraries = found.launch.needs_mounts = true;
        else
          found.lost_requirements[names.front()] = loaded->path;
      }
    }
  }

  // As hpcx-init.sh in HPC-X, or the vars.sh of Intel MPI.
  Strings scripts_of_makers(const Site& site) const {
    const std::string prefix = dir_name(site.folder);
    Strings scripts = root_.glob(prefix + "/env/*.sh");
    for (std::string folder = site.folder; folder.size() > 1 && prefix != "/usr"; folder = dir_name(folder))
      append(scripts, root_.glob(folder + "/*.sh"));
    return scripts;
  }

  Strings scripts_of_login() const {
    Strings scripts = root_.glob("/etc/profile.d/*.sh");
    append(scripts, {"/etc/environment", "/etc/profile"});
    return scripts;
  }

  // Scripts are never followed.
  bool names_library_path(const Strings& scripts) const {
    return any_in(scripts, [&](const std::string& script) {
      return has_any_text(root_.map(script).bytes(), {"LD_LIBRARY_PATH"});
    });
  }

  // Those that belong to no other MPI, as UCX in a bundle such as HPC-X. The nearest come first.
  Strings libraries_beside(const Site& site) const {
    Strings folders = without(layout_.library_folders, [&](const std::string& folder) {
      return any_in(sites_,
                    [&](const auto& other) { return dir_name(other.second.folder) == dir_name(folder); });
    });
    std::ranges::stable_sort(folders, std::greater(), [&](const std::string& folder) {
      return std::ranges::mismatch(folder, site.folder).in1 - folder.begin();
    });
    return folders;
  }

  const ImageArguments& arguments_;
  const Root root_;
  const Layout layout_;
  const bool has_unread_modules_ =
      layout_.is_partial || layout_.has_unknown_modules || has_any_elsewhere(layout_.module_folders);
  Linker linker_{root_};
  // On a running node, a user who is not root asks for themselves.
  OrdinaryUser user_{root_, !arguments_.is_gate && geteuid() != 0};
  std::map<std::pair<std::string, MpiKind>, Site> sites_;
  Workings workings_;
};

}  // namespace

Workings examine_workings(const ImageArguments& arguments, OperationContext& context) {
  return ImageSurvey(arguments, context.limit).run();
}

}  // namespace cc::checks::image
