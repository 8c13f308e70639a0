#include "lib/program/linking.hpp"

#include <deque>
#include <set>

#include "lib/base/elf.hpp"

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

Linker::Linker(Root root, Strings folders) : root_(std::move(root)), folders_(std::move(folders)) {
  read_loader_configuration(root_, "/etc/ld.so.conf", 0, folders_);
  for (const char* pattern : {"/lib/*64*-linux-gnu", "/usr/lib/*64*-linux-gnu"})
    append(folders_, root_.glob(pattern));
  append(folders_, {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
}

std::optional<std::string> Linker::locate(const std::string& name, const Strings& first) {
  if (contains(name, "/")) return root_.resolve(name);
  for (const Strings* folders : {&first, &std::as_const(folders_)})
    for (const auto& folder : *folders) {
      const auto [known, is_new] = is_library_.try_emplace(folder + "/" + name);
      // The loader passes over libraries for 32 bits.
      if (is_new) known->second = root_.read(known->first, 5) == "\177ELF\2";
      if (known->second) return known->first;
    }
  return std::nullopt;
}

Strings Linker::lacking(const std::string& path) {
  struct Pending {
    std::string path;
    Strings inherited;  // an RPATH also serves the libraries' own libraries
  };
  Strings missing;
  std::set<std::string> seen;
  for (std::deque<Pending> pending{{path, {}}}; !pending.empty(); pending.pop_front()) {
    auto [file, inherited] = pending.front();
    const Elf elf = read_elf(root_.map(file, whole_file).bytes());
    if (elf.truncated) missing.push_back("the end of " + base_name(root_.resolve(file).value_or(file)));
    if (!elf.loader.empty() && file == path && !root_.exists(elf.loader)) missing.push_back(elf.loader);
    append(inherited, split(expand_origin(elf.rpath, file), ":"));
    const Strings first = elf.runpath.empty() ? inherited : split(expand_origin(elf.runpath, file), ":");
    for (const auto& name : elf.needed) {
      if (!seen.insert(name).second) continue;
      if (const auto found = locate(name, first))
        pending.push_back({*found, inherited});
      else
        missing.push_back(name);
    }
  }
  return missing;
}

}  // namespace cc
