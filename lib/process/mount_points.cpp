#include "lib/process/mount_points.hpp"

#include <unistd.h>

#include "lib/base/files.hpp"

namespace cc {
namespace {

struct Mount {
  std::string option;
  std::string target;
  std::string writable_source = {};  // empty if nothing that is made below the target would last
  bool is_link = false;
};
using Mounts = std::vector<Mount>;

// With a slash at either end.
std::string plain_path(const std::string& path) {
  Strings parts = split(path, "/");
  std::erase(parts, ".");
  return parts.empty() ? "/" : text("/{}/", join(parts, "/"));
}

bool lies_below(const std::string& path, const Mount& mount) {
  return plain_path(path).starts_with(plain_path(mount.target));
}

bool would_be_made_through(const Mount& mount, const std::string& path) {
  std::string outside =
      mount.writable_source + "/" + plain_path(path).substr(plain_path(mount.target).size());
  outside.pop_back();
  return mount.is_link || (!mount.writable_source.empty() && !Root().exists(outside));
}

std::string objection_to(const Mount& mount) {
  return text("{} would make {} among your files, unless you make it first", mount.option, mount.target);
}

// bwrap mounts in the order of its options.
std::string objection_under_bubblewrap(const ContainerCall& call) {
  Mounts mounts;
  for (const RuntimeOption& option : call.options) {
    const bool is_bind = contains(option.name, "bind");
    if (!is_bind && !one_of(option.name, {"--dev", "--dir", "--mqueue", "--proc", "--symlink", "--tmpfs"}))
      continue;
    const bool is_writable = is_bind && !option.name.starts_with("--ro-");
    const Mount mount{option.name, option.values.back(), is_writable ? option.values.front() : "",
                      option.name == "--symlink"};
    const auto above = std::find_if(mounts.rbegin(), mounts.rend(),
                                    [&](const Mount& one) { return lies_below(mount.target, one); });
    if (contains(plain_path(mount.target), "/../") ||
        (above != mounts.rend() && would_be_made_through(*above, mount.target)))
      return objection_to(mount);
    if (option.name != "--dir") mounts.push_back(mount);
  }
  return "";
}

// As in "type=bind,source=data,destination=/data".
Mount mount_of_fields(const std::string& value) {
  Mount mount{"--mount", ""};
  for (const auto& field : split(value, ",\"")) {
    if (one_of(before(field, "="), {"source", "src"})) mount.writable_source = after(field, "=");
    if (one_of(before(field, "="), {"destination", "dst", "target"})) mount.target = after(field, "=");
  }
  return mount;
}

// A source that is bound read-only counts too, since the runtime may make it so only afterwards.
void add_mounts(const std::string& option, const std::string& value, Mounts& mounts) {
  for (const auto& entry : split(value, option == "--mount" ? "\n" : ",")) {
    const Strings paths = split(entry, ":");
    if (option == "--mount")
      mounts.push_back(mount_of_fields(entry));
    else if (option == "--scratch")
      mounts.push_back({option, entry});
    else if (one_of(option, {"--bind", "--home"}) && !paths.empty())
      mounts.push_back({option, paths[paths.size() > 1 && paths[1].starts_with("/") ? 1 : 0], paths[0]});
  }
}

Mounts mounts_of(const ContainerCall& call) {
  Mounts mounts;
  for (const RuntimeOption& option : call.options) add_mounts(option.name, join(option.values, ""), mounts);
  if (call.runtime != Runtime::apptainer) return mounts;
  const Variables options{{"BIND", "--bind"},       {"BINDPATH", "--bind"},      {"MOUNT", "--mount"},
                          {"SCRATCH", "--scratch"}, {"SCRATCHDIR", "--scratch"}, {"HOME", "--home"}};
  for (const std::string prefix : {"APPTAINER_", "SINGULARITY_"})
    for (const auto& [name, option] : options) add_mounts(option, environment(prefix + name), mounts);
  return mounts;
}

// The home, the working directory, /tmp and whatever a site chooses are bound unasked, each at its own path.
// So any folder that the user can write to may be there.
bool may_be_made_in_place(const std::string& path, const ContainerCall& call) {
  std::string folder = "/" + join(split(path, "/"), "/");
  if (Root().exists(folder)) return false;
  while (!Root().exists(folder)) folder = dir_name(folder);
  const bool is_contained = any_in(Strings{"--contain", "--containall", "--compat"},
                                   [&](const std::string& option) { return call.has_option(option); });
  const bool is_replaced =
      any_in(Strings{environment("HOME"), "/tmp", "/var/tmp"}, [&](const auto& replaced) {
        return is_contained && lies_below(folder, {"", replaced});
      });
  return folder != "/" && !is_replaced && access(folder.c_str(), W_OK) == 0;
}

}  // namespace

std::string objection_to_mount_points(const ContainerCall& call) {
  if (call.runtime == Runtime::bubblewrap) return objection_under_bubblewrap(call);
  const Mounts mounts = mounts_of(call);
  for (const Mount& mount : mounts) {
    if (!mount.target.starts_with("/")) continue;
    const auto would_hold_it = [&](const Mount& other) {
      return &other != &mount && lies_below(mount.target, other) &&
             would_be_made_through(other, mount.target);
    };
    if (contains(plain_path(mount.target), "/../") || any_in(mounts, would_hold_it) ||
        may_be_made_in_place(mount.target, call))
      return objection_to(mount);
  }
  return "";
}

}  // namespace cc
