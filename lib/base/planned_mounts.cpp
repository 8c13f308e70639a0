#include "lib/base/planned_mounts.hpp"

namespace cc {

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
