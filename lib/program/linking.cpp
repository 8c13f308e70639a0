#include "lib/program/linking.hpp"

#include <deque>

namespace cc {
namespace {

void read_loader_configuration(const Root& root, const std::string& file, int depth, Strings& folders) {
  constexpr int deepest = 3;
  for (const auto& line : root.config_lines(file)) {
    if (line.starts_with("/")) folders.push_back(line);
    if (!line.starts_with("include ") || depth == deepest) continue;
    const std::string pattern = after(line, " ");
    for (const auto& included :
         root.glob(pattern.starts_with("/") ? pattern : dir_name(file) + "/" + pattern))
      read_loader_configuration(root, included, depth + 1, folders);
  }
}

}  // namespace

Linker::Linker(Root root, Strings folders, const Strings& last_resorts)
    : root_(std::move(root)), folders_(std::move(folders)) {
  read_loader_configuration(root_, "/etc/ld.so.conf", 0, folders_);
  for (const char* pattern : {"/lib/*64*-linux-gnu", "/usr/lib/*64*-linux-gnu"})
    append(folders_, root_.glob(pattern));
  append(folders_, {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
  append(folders_, last_resorts);
}

const Linker::File& Linker::read(const std::string& path) {
  constexpr std::size_t machine_at = 18;
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  const MappedFile mapped = root_.map(path, whole_file);
  const std::string_view bytes = mapped.bytes();
  const Elf elf = read_elf(bytes);
  file = {bytes.starts_with("\177ELF\2") && bytes.size() > machine_at
              ? std::string(bytes.substr(machine_at, 2))
              : "",
          elf.truncated,
          elf.loader,
          elf.needed,
          split(expand_origin(elf.rpath, path), ":"),
          split(expand_origin(elf.runpath, path), ":"),
          defined_versions(bytes),
          needed_versions(bytes)};
  return file;
}

// The loader passes over libraries for another architecture.
std::optional<std::string> Linker::locate(const std::string& name, const std::string& machine,
                                          const Strings& first) {
  if (contains(name, "/")) return root_.resolve(name);
  for (const Strings* folders : {&first, &std::as_const(folders_)})
    for (const auto& folder : *folders)
      if (const std::string path = folder + "/" + name; read(path).machine == machine) return path;
  return std::nullopt;
}

std::optional<std::string> Linker::find(const std::string& name, const std::string& user) {
  const File& file = read(user);
  return file.machine.empty() ? std::nullopt
                              : locate(name, file.machine, file.runpath.empty() ? file.rpath : file.runpath);
}

Strings Linker::lacking(const std::string& path) {
  struct Pending {
    std::string path;
    Strings inherited;  // an RPATH also serves the libraries' own libraries
  };
  Strings missing;
  Variables loaded;  // by name, the path; "" for a library that was not found
  if (const std::string& loader = read(path).loader; !loader.empty() && !root_.exists(loader))
    missing.push_back(loader);
  for (std::deque<Pending> pending{{path, {}}}; !pending.empty(); pending.pop_front()) {
    auto [current, inherited] = pending.front();
    const File& file = read(current);
    if (file.is_truncated)
      missing.push_back("the end of " + base_name(root_.resolve(current).value_or(current)));
    append(inherited, file.rpath);
    for (const auto& name : file.needed) {
      if (loaded.contains(name)) continue;
      const auto found = locate(name, file.machine, file.runpath.empty() ? inherited : file.runpath);
      loaded[name] = found.value_or("");
      if (found)
        pending.push_back({*found, inherited});
      else
        missing.push_back(name);
    }
    // A library without any versions serves them all.
    for (const auto& [library, version] : file.needed_versions)
      if (const Strings& offered = read(value_of(loaded, library)).versions;
          !offered.empty() && !has(offered, version))
        add_once(missing, text("{} in {}", version, library));
  }
  return missing;
}

}  // namespace cc
