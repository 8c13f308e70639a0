// Whether the MPI in an image has all its pieces. Nothing in the image is run.
#include "lib/base/elf.hpp"
#include "lib/program/linking.hpp"
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

// A GPU's driver comes with the node, and often not with the image.
bool comes_with_the_node(const std::string& library) {
  return one_of(library_stem(library), {"libcuda", "libnvidia-ml"});
}

Strings folders_under(const Root& root, const std::string& prefix) {
  Strings folders = library_folders_of(root, prefix);
  folders.push_back(prefix + "/lib/release");
  return folders;
}

class ImageInspector {
 public:
  ImageInspector(const Root& root, const std::string& launcher)
      : root_(root),
        launcher_(launcher),
        prefix_(dir_name(dir_name(launcher))),
        folders_(folders_under(root, prefix_)),
        linker_(root, folders_) {}

  Workings inspect(const Strings& parameters) {
    found_.has_mpi = true;
    require(Piece::launcher, launcher_);
    const MappedFile content = root_.map(launcher_, whole_file);
    const Strings needed = read_elf(content.bytes()).needed;
    const auto links = [&](const char* stem) {
      return any_in(needed, [&](const std::string& name) { return library_stem(name) == stem; });
    };
    if (links("libopen-rte") || links("libopen-pal")) {
      inspect_open_mpi(links("libopen-rte") ? "orted" : "prted");
      read_parameters(parameters);
    } else if (contains(content.bytes(), "hydra") || contains(content.bytes(), "HYDRA")) {
      require(Piece::daemon, program_named("hydra_pmi_proxy"));
      require(Piece::library, library_named({"libmpich.so.12", "libmpi.so.12", "libmpi.so.0"}));
    }
    return std::move(found_);
  }

 private:
  void require(Piece piece, const std::string& path) {
    const auto real = root_.resolve(path);
    const bool is_there = real && is_usable(piece, *real);
    Strings lacking = without(is_there ? linker_.lacking(*real) : Strings{}, comes_with_the_node);
    if (!is_there || !lacking.empty()) found_.broken.push_back({piece, path, lacking});
  }

  // A program may be a script.
  bool is_usable(Piece piece, const std::string& path) const {
    const std::string start = root_.read(path, 4).value_or("");
    if (piece == Piece::library || piece == Piece::plug_in) return start == "\177ELF";
    return !start.empty() && root_.is_executable(path);
  }

  // Any plug-in of the framework will do, and a build may have the component inside the library.
  void require_component(const std::string& framework, const std::string& usual, const std::string& library) {
    const std::string component = framework + usual;
    if (any_in(found_.plug_ins, [&](const std::string& name) { return name.starts_with(framework); })) return;
    const MappedFile content = root_.map(library, whole_file);
    if (!content.bytes().empty() && find_text(content.bytes(), component) == std::string_view::npos)
      found_.broken.push_back({Piece::plug_in, component + ".so", {}});
  }

  // If there is no such file, program_named and library_named return its likeliest path.
  std::string program_named(const std::string& name) const {
    return root_.which(name, text("{0}/bin:{0}/libexec:/usr/bin", prefix_))
        .value_or(text("{}/bin/{}", prefix_, name));
  }
  std::string library_named(const Strings& names) const {
    for (const auto& name : names)
      for (const auto& folder : folders_)
        if (root_.exists(folder + "/" + name)) return folder + "/" + name;
    return folders_.front() + "/" + names.front();
  }

  Strings plug_in_files() const {
    Strings files;
    for (const auto& folder : folders_)
      for (const auto& below : {Strings{folder + "/openmpi"}, root_.glob(folder + "/openmpi/lib/openmpi*")})
        for (const auto& place : below) append(files, root_.glob(place + "/mca_*.so"));
    return files;
  }

  void inspect_open_mpi(const std::string& daemon) {
    // Distributions keep the daemon of version 5 in a folder of its own.
    Strings daemons{program_named(daemon)};
    for (const auto& folder : folders_)
      for (const auto& runtime : root_.glob(folder + "/prrte*"))
        append(daemons, root_.glob(runtime + "/bin/" + daemon));
    require(Piece::daemon, root_.exists(daemons.front()) ? daemons.front() : daemons.back());
    const std::string library = library_named({"libmpi.so.40", "libmpi.so.20"});
    require(Piece::library, library);
    for (const auto& file : plug_in_files()) {
      add_once(found_.plug_ins, before(base_name(file), ".so"));
      require(Piece::plug_in, file);
    }
    require_component("mca_pml_", "ob1", library);
    if (daemon == "orted" && !found_.plug_ins.empty())
      require_component("mca_plm_", "rsh", library_named({"libopen-rte.so.40", "libopen-rte.so.20"}));
  }

  void read_parameters(const Strings& parameters) {
    Strings folders = root_.glob("/etc/openmpi*");
    if (!prefix_.starts_with("/usr") || root_.exists(prefix_ + "/etc/openmpi-mca-params.conf"))
      folders = {prefix_ + "/etc"};
    SettingSources sources{{}, parameters, {}};
    for (const auto& folder : folders)
      append(sources.files, root_.glob(folder + "/openmpi-mca-params*.conf"));
    found_.settings = read_settings(sources, root_);
  }

  const Root& root_;
  std::string launcher_, prefix_;
  Strings folders_;
  Linker linker_;
  Workings found_;
};

}  // namespace

Workings examine_workings(const ImageArguments& arguments, OperationContext& /*context*/) {
  const Root root(arguments.root);
  if (const auto launcher = find_installed_launcher(root, ""))
    return ImageInspector(root, *launcher).inspect(arguments.parameters);
  // These daemons are never installed without their launcher, so mpirun has gone missing.
  for (const char* name : {"orted", "hydra_pmi_proxy"})
    if (const auto daemon = find_installed_launcher(root, name))
      return {{{Piece::launcher, dir_name(*daemon) + "/mpirun", {}}}, {}, {}, true};
  return {};
}

}  // namespace cc::checks::mpi
