#include "lib/program/loader_setup.hpp"

#include <climits>
#include <cstring>

#include "lib/base/elf.hpp"

namespace cc {
namespace {

void read_loader_configuration(const Root& root, const std::string& file, int depth, Strings& folders) {
  constexpr int deepest = 3;
  for (const auto& line : root.config_lines(file)) {
    if (line.starts_with("/")) folders.push_back("/" + join(split(line, "/"), "/"));
    if (!line.starts_with("include ") || depth == deepest) continue;
    const std::string pattern = after(line, " ");
    for (const auto& included :
         root.glob(pattern.starts_with("/") ? pattern : dir_name(file) + "/" + pattern))
      read_loader_configuration(root, included, depth + 1, folders);
  }
}

// They differ between distributions. glibc's loader has its own among its texts.
Strings default_folders_of(const Root& root) {
  const std::string loader = read_elf(root.map("/bin/sh").bytes()).loader;
  if (contains(loader, "musl")) {
    const auto listed = root.read(text("/etc/{}.path", before(base_name(loader), ".")));
    return split(listed.value_or("/lib:/usr/local/lib:/usr/lib"), ":\n");
  }
  Strings usual = root.glob("/lib/*64*-linux-gnu");
  append(usual, root.glob("/usr/lib/*64*-linux-gnu"));
  append(usual, {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
  const MappedFile file = root.map(loader);
  const Strings own = without(
      usual, [&](const std::string& folder) { return !has_any_text(file.bytes(), {folder + '/' + '\0'}); });
  return own.empty() ? usual : own;
}

}  // namespace

std::multimap<std::string, std::string> parse_loader_cache(std::string_view content) {
  constexpr std::size_t count_at = 20, header_size = 48, entry_size = 24, name_at = 4, path_at = 8;
  // Up to glibc 2.31, a table in an older format comes first.
  const std::size_t start = content.find("glibc-ld.so.cache1.1");
  if (start == std::string_view::npos || (start > 0 && !content.starts_with("ld.so-1.7.0"))) return {};
  content.remove_prefix(start);
  const auto number = [&](std::size_t at) {
    std::uint32_t value = 0;
    std::memcpy(&value, &content[at], sizeof value);
    return std::size_t{value};
  };
  const auto string = [&](std::size_t at) {
    return before(content.substr(std::min(number(at), content.size()), PATH_MAX), {"\0", 1});
  };
  if (content.size() < header_size || number(count_at) > (content.size() - header_size) / entry_size)
    return {};
  std::multimap<std::string, std::string> paths;
  for (std::size_t index = 0; index < number(count_at); ++index) {
    const std::size_t entry = header_size + index * entry_size;
    paths.emplace(string(entry + name_at), string(entry + path_at));
  }
  return paths;
}

LoaderSetup::LoaderSetup(const Root& root)
    : cache(parse_loader_cache(root.map(loader_cache_file).bytes())),
      default_folders(default_folders_of(root)) {
  read_loader_configuration(root, "/etc/ld.so.conf", 0, configured_folders);
}

}  // namespace cc
