// All the MPIs of an image, each with the modulefiles that lead to it.
#include "mpi/image.hpp"

#include "lib/base/elf.hpp"

namespace cc::checks::mpi {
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
      const std::string module = equip(site);
      FoundMpi& found = workings_.installations.emplace_back(inspect_site(root_, site, arguments_));
      found.module = module;
      found.has_hidden_libraries = site.has_hidden_libraries;
      found.is_primary =
          primary && dir_name(*primary) == site.folder && kind_of_launcher(root_, *primary) == site.kind;
      // Released baselines have this list, and an empty one for any other MPI.
      if (found.is_primary && links_open_mpi(*primary)) workings_.plug_ins = found.plug_ins;
    }
    workings_.has_mpi = !workings_.installations.empty();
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
    const auto is_elsewhere = [&](const std::string& folder) { return is_mounted_later(root_, folder); };
    if (!module.is_understood || any_in(module.programs, is_elsewhere)) {
      workings_.unfollowed_modules.push_back(module.path);
      return;
    }
    for (const auto& folder : module.programs) {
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
    return any_in(read_elf(root_.map(path, whole_file).bytes()).needed, [](const std::string& name) {
      return one_of(library_stem(name), {"libopen-rte", "libopen-pal"});
    });
  }

  // Gives the site the search paths of its modules. Returns the name of one of them, or "".
  std::string equip(Site& site) const {
    std::string name;
    bool is_told = false;
    for (const Modulefile& module : layout_.modules) {
      if (!leads_to(module, site.folder) || (!module.is_mpi && site.folder.starts_with("/usr/bin"))) continue;
      if (name.empty() || module.is_mpi) name = module.name();
      is_told = true;
      site.hides_load_errors |= module.hides_load_errors;
      for (const Modulefile* loaded : loaded_with(module, layout_.modules)) {
        append(site.programs, loaded->programs);
        append(site.libraries, loaded->libraries);
        is_told &= loaded->is_understood;
        site.has_hidden_libraries |=
            !loaded->is_understood || any_in(loaded->libraries, [&](const std::string& folder) {
              return is_mounted_later(root_, folder);
            });
      }
    }
    if (!is_told) site.nearby_libraries = libraries_beside(site);
    return name;
  }

  // Those in the same folder of /opt that belong to no other MPI, as UCX in a bundle such as HPC-X.
  Strings libraries_beside(const Site& site) const {
    const std::string bundle = text("/opt/{}/", before(after(site.folder, "/opt/"), "/"));
    return without(layout_.library_folders, [&](const std::string& folder) {
      return !folder.starts_with(bundle) || any_in(sites_, [&](const auto& other) {
        return dir_name(other.second.folder) == dir_name(folder);
      });
    });
  }

  const ImageArguments& arguments_;
  const Root root_;
  const Layout layout_;
  std::map<std::pair<std::string, MpiKind>, Site> sites_;
  Workings workings_;
};

}  // namespace

Workings examine_workings(const ImageArguments& arguments, OperationContext& context) {
  return ImageSurvey(arguments, context.limit).run();
}

}  // namespace cc::checks::mpi
