#include "lib/program/components.hpp"

#include "lib/base/elf.hpp"
#include "lib/program/program.hpp"

namespace cc {

std::string core_library(const Root& root, const std::string& library) {
  for (const auto& name : read_elf(root.map(library, whole_file).bytes()).needed)
    if (library_stem(name) == "libopen_mpi")
      return text("{}/{}", dir_name(root.resolve(library).value_or(library)), name);
  return library;
}

Strings built_in_components(const Root& root, const std::string& library) {
  const MappedFile file = root.map(library, whole_file);
  Strings components;
  for (const auto& symbol : split(read_elf(file.bytes()).dynamic_names, {"\0", 1})) {
    if (!symbol.starts_with("mca_") || !symbol.ends_with("_component") || contains(symbol, "_base_"))
      continue;
    components.push_back(symbol.substr(4, symbol.rfind('_') - 4));
  }
  return components;
}

Strings plug_in_files(const Root& root, const std::string& folder) {
  // Debian has them further down.
  Strings places = root.glob(folder + "/openmpi/lib/openmpi*");
  places.insert(places.begin(), folder + "/openmpi");
  Strings files;
  for (const auto& place : places) append(files, root.glob(place + "/mca_*.so"));
  return files;
}

}  // namespace cc
