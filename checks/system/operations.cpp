#include <sys/utsname.h>

#include "system/facts.hpp"

namespace cc::checks::system {
namespace {

std::string os_name(const Root& root) {
  Variables release;
  for (const auto& line :
       root.config_lines(root.exists("/etc/os-release") ? "/etc/os-release" : "/usr/lib/os-release"))
    release[before(line, "=")] = join(split(after(line, "="), "\"'"), "");
  const std::string name = release.contains("PRETTY_NAME") ? release["PRETTY_NAME"] : release["NAME"];
  return contains(name, release["VERSION_ID"]) ? name : name + " " + release["VERSION_ID"];
}

// From the library's own banner, because nothing in an image can be run.
std::string glibc_version(const Root& root) {
  Strings folders{"/lib64", "/usr/lib64"};
  for (const char* pattern : {"/lib/*64*-linux-gnu", "/usr/lib/*64*-linux-gnu"})
    if (folders.size() == 2) append(folders, root.glob(pattern));
  append(folders, {"/lib", "/usr/lib"});
  for (const auto& folder : folders) {
    const MappedFile library = root.map(folder + "/libc.so.6");
    const auto banner = library.bytes().find("GNU C Library");
    if (banner == std::string::npos) continue;
    const Strings numbers =
        split(before(after(library.bytes().substr(banner, 200), "version "), "\n"), ". ,");
    if (numbers.size() >= 2) return numbers[0] + "." + numbers[1];
  }
  return "none";
}

Image image(const RootArguments& where, OperationContext& /*context*/) {
  const Root root(where.root);
  const bool has_id = !one_of(root.line("/etc/machine-id"), {"", "uninitialized"}) ||
                      !one_of(root.line("/var/lib/dbus/machine-id"), {"", "uninitialized"});
  return {os_name(root), glibc_version(root), has_id};
}

// Both databases are paragraphs of fields, with the name first.
Strings packages_in(std::string_view database, const std::string& name_field,
                    const std::string& version_field) {
  std::map<std::string, std::string> versions;
  std::string name;
  for (const auto& line : split(database, "\n")) {
    if (line.starts_with(name_field)) name = trim(after(line, ":"));
    if (line.starts_with("Status:") && (line.ends_with("config-files") || line.ends_with("not-installed")))
      name.clear();
    if (line.starts_with(version_field) && !name.empty()) versions[name] = trim(after(line, ":"));
  }
  Strings packages;
  for (const auto& [package, version] : versions) packages.push_back(text("{} {}", package, version));
  return packages;
}

Software software(const RootArguments& where, OperationContext& context) {
  const Root root(where.root);
  Software found;
  for (const char* tool : {"sh", "getent"})
    if (!root.which(tool, "/usr/local/bin:/usr/bin:/bin")) found.missing_tools.emplace_back(tool);
  if (const auto dpkg = root.read("/var/lib/dpkg/status"))
    found.packages = packages_in(*dpkg, "Package:", "Version:");
  else if (const auto apk = root.read("/lib/apk/db/installed"))
    found.packages = packages_in(*apk, "P:", "V:");
  read_rpm_packages(root, context.limit * 3 / 4, found);
  return found;
}

Kernel running_kernel(const NoArguments& /*arguments*/, OperationContext& /*context*/) {
  const Root root;
  Kernel facts;
  utsname names{};
  uname(&names);
  facts.release =
      root.exists("/proc/sys/kernel/osrelease") ? root.line("/proc/sys/kernel/osrelease") : names.release;
  Strings governors;
  for (const auto& cpu : root.glob("/sys/devices/system/cpu/cpu[0-9]*"))
    governors.push_back(root.line(cpu + "/cpufreq/scaling_governor"));
  sort_unique(governors);
  std::erase(governors, "");
  facts.governor = join(governors, " and ");
  facts.huge_pages = before(after(root.line("/sys/kernel/mm/transparent_hugepage/enabled"), "["), "]");
  facts.memory_mib = memory_kib("MemTotal") / 1024;
  return facts;
}

Time clock(const NoArguments& /*arguments*/, OperationContext& /*context*/) {
  return {std::chrono::duration_cast<Millis>(std::chrono::system_clock::now().time_since_epoch()).count()};
}

}  // namespace

Implementations operations() {
  return {implement(read_image, image), implement(read_software, software),
          implement(read_users_view, look_as_user), implement(read_kernel, running_kernel, Blocking::never),
          implement(read_clock, clock, Blocking::never)};
}

}  // namespace cc::checks::system
