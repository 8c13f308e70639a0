#include "lib/base/mounts.hpp"

namespace cc {

std::vector<MountEntry> parse_mount_table(std::string_view table) {
  std::vector<MountEntry> entries;
  for (const auto& line : split(table, "\n")) {
    const Strings own = split(before(line, " - "), " ");
    // The source between these two may be empty.
    const Strings file_system = split(after(line, " - "), " ");
    if (own.size() < 6 || file_system.size() < 2) continue;
    MountEntry& entry = entries.emplace_back(MountEntry{
        own[4], file_system.front(), file_system.size() > 2 ? file_system[1] : "", split(own[5], ",")});
    for (const auto& [code, character] :
         {std::pair{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}})
      entry.point = replace_all(entry.point, code, character);
    // A file system that can be written to may still be mounted read-only here.
    for (const auto& option : split(file_system.back(), ","))
      if (option != "rw") add_once(entry.options, option);
    if (has(entry.options, "ro")) std::erase(entry.options, "rw");
  }
  return entries;
}

std::vector<MountEntry> mount_table() {
  return parse_mount_table(Root().read("/proc/self/mountinfo", whole_file).value_or(""));
}

MountEntry mount_of(const std::string& path, const std::vector<MountEntry>& table) {
  const MountEntry* found = nullptr;
  for (const MountEntry& entry : table)
    if (is_within(path, entry.point) && (found == nullptr || entry.point.size() >= found->point.size()))
      found = &entry;
  return found == nullptr ? MountEntry{} : *found;
}

Strings planned_mount_points(const Root& root) {
  Strings points;
  for (const auto& line : root.config_lines("/etc/fstab"))
    if (const Strings fields = split(line); fields.size() > 2) points.push_back(fields[1]);
  for (const char* units : {"/etc/systemd/system/*mount", "/etc/systemd/system/local-fs.target.wants/*mount",
                            "/usr/lib/systemd/system/local-fs.target.wants/*mount"})
    for (const auto& unit : root.glob(units))
      for (const auto& line : root.config_lines(unit))
        if (line.starts_with("Where=")) points.push_back(after(line, "="));
  for (const char* maps : {"/etc/auto.*", "/etc/auto.master.d/*"})
    for (const auto& map : root.glob(maps))
      for (const auto& line : root.config_lines(map)) points.push_back(before(line, " "));
  return without(points, [](const std::string& point) { return !point.starts_with("/"); });
}

}  // namespace cc
