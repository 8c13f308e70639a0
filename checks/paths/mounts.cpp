// Shared file systems that one host lacks, and the mounts that the site expects.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

const Trait mount_type{.name = "mount", .label = "the file system at", .shape = shape_of<MountType>};
const Trait mount_options{
    .name = "mount_options", .label = "the mount options of", .scope = Scope::session, .form = Form::options};

const Trait free_space{
    .name = "free_space", .label = "the free space at", .scope = Scope::session, .form = Form::amount};
const Trait free_inodes{
    .name = "free_inodes", .label = "the free inodes at", .scope = Scope::session, .form = Form::amount};

std::string amount_text(std::int64_t free, std::int64_t total, std::string_view unit) {
  if (total == 0) return "unlimited";
  const auto per_mille =
      static_cast<std::int64_t>(1000 * static_cast<double>(free) / static_cast<double>(total));
  return text("{}{} ({}.{}%)", free, unit, per_mille / 10, per_mille % 10);
}

std::string label_of_mount(std::size_t index) { return text("mount{}", index); }

// The roots of all local disks have the same inode, so the time must agree too.
std::string identity_of(const Directory& directory) {
  return text("{} {}", directory.inode, directory.changed_ns);
}

bool is_its_server(const Cluster& cluster, HostId host, const Directory& own, const Directory& shared) {
  if (!is_network_type(shared.mount.type)) return identity_of(own) == identity_of(shared);
  const std::string server = lower(before(shared.mount.source, ":/"));
  const Machine& machine = cluster.machine(host);
  return own.inode == shared.inode || machine.owns(server) ||
         first_label(server) == lower(first_label(machine.hostname));
}

// The directory that most hosts mount at one place, as a network file system or as the very same folder.
const Directory* shared_by_most(const Cluster& cluster, const std::map<HostId, const Directory*>& found) {
  Groups<std::pair<std::string, std::string>> alike;
  for (const auto& [host, directory] : found)
    if (const Mount& mount = directory->mount; !mount.point.empty() && mount.point != "/")
      alike[{mount.point, is_network_type(mount.type) ? "" : identity_of(*directory)}].push_back(host);
  for (const auto& [kind, hosts] : alike) {
    const Directory* shared = found.at(hosts.front());
    const auto serves_it = [&](const auto& entry) {
      return !is_network_type(entry.second->mount.type) &&
             is_its_server(cluster, entry.first, *entry.second, *shared);
    };
    const bool has_server_here = is_network_type(shared->mount.type) && any_in(found, serves_it);
    const std::size_t sharing = hosts.size() + (has_server_here ? 1 : 0);
    if (sharing > 1 && 2 * sharing > found.size()) return shared;
  }
  return nullptr;
}

bool lacks_mount(const Directory& own, const Directory& shared) {
  if (own.mount.point.empty() || is_network_type(own.mount.type)) return false;
  return is_network_type(shared.mount.type) || own.mount.point.size() < shared.mount.point.size();
}

// A file server has the folder on its own disk, and shares it all the same.
bool is_known_to_be_unshared(const Cluster& cluster, const std::map<HostId, const Directory*>& found) {
  std::map<std::string, HostId> by_local_identity;
  const Directory* on_network = nullptr;
  for (const auto& [host, directory] : found) {
    if (!directory->details) continue;
    if (!directory->details->local_identity.empty())
      by_local_identity.emplace(directory->details->local_identity, host);
    else if (is_network_type(directory->mount.type))
      on_network = directory;
  }
  if (by_local_identity.size() != 1) return by_local_identity.size() > 1;
  const HostId local = by_local_identity.begin()->second;
  return on_network != nullptr && !is_its_server(cluster, local, *found.at(local), *on_network);
}

}  // namespace

void remark_on_unshared(const Cluster& cluster, const SharedPlaces& working, Findings& findings) {
  for (const auto& [path, found] : working) {
    if (!is_known_to_be_unshared(cluster, found)) continue;
    findings.caveats.push_back(
        text("The working directory {} is not shared by all hosts, so a file that one rank writes there may "
             "not be seen by the others.",
             path));
  }
}

void judge_mounts(const Cluster& cluster, const SharedPlaces& places, Findings& findings) {
  std::map<std::string, std::pair<Mount, HostIds>> missing;  // by mount point
  for (const auto& [path, found] : places) {
    const Directory* shared = shared_by_most(cluster, found);
    if (shared == nullptr) continue;
    for (const auto& [host, own] : found) {
      if (!lacks_mount(*own, *shared) || is_its_server(cluster, host, *own, *shared)) continue;
      missing[shared->mount.point].first = shared->mount;
      missing[shared->mount.point].second.push_back(host);
    }
  }
  for (auto& [point, lack] : missing) {
    auto& [mount, hosts] = lack;
    sort_unique(hosts);
    Finding& finding = findings.add(
        "paths.not-mounted", Severity::warning, hosts,
        text("{} is a local folder on {}, and a shared file system on most hosts", point, the_culprits));
    finding.evidence(
        text("they mount {} ({}); ranks there would not see their files", mount.source, mount.type));
    finding.subject = point;
    finding.attributes = {"mount." + point};
    finding.fix = "there, as root: mount " + shell_quote(point);
    finding.repairs = {{"mount " + shell_quote(point), true}};
  }
}

Tasks plan_expected_mounts(const Cluster& cluster) {
  Tasks tasks;
  for (const std::string& point : cluster.options.expected_mounts)
    tasks.push_back(task(examine_directory, cluster.reached(), {.path = point, .with_space = true},
                         label_of_mount(tasks.size())));
  return tasks;
}

Hangs hanging_expected_mounts(const Cluster& cluster) {
  Hangs hangs;
  for (const HostId host : cluster.reached())
    for (std::size_t index = 0; index < cluster.options.expected_mounts.size(); ++index)
      if (directory_hangs(cluster, host, label_of_mount(index)))
        hangs[host].push_back(cluster.options.expected_mounts[index]);
  return hangs;
}

std::vector<const Trait*> mount_traits() { return {&mount_type, &mount_options, &free_space, &free_inodes}; }

Attributes mount_attributes(const Cluster& cluster, HostId host) {
  Attributes attributes;
  for (std::size_t index = 0; index < cluster.options.expected_mounts.size(); ++index) {
    const std::string& point = cluster.options.expected_mounts[index];
    const Directory* found = cluster.facts(examine_directory, host, label_of_mount(index));
    if (found == nullptr) continue;
    const bool is_mounted = found->is_mount_point && found->mount.type != "autofs";
    attributes.push_back({&mount_type, is_mounted ? found->mount.type : absent_value, "", point});
    attributes.push_back({&mount_options, is_mounted ? found->mount.options : absent_value, "", point});
    if (!found->space && found->exists) continue;
    const Space space = found->space.value_or(Space{});
    attributes.push_back({&free_space,
                          found->space ? amount_text(space.free_mib, space.total_mib, " MiB") : absent_value,
                          "", point});
    attributes.push_back(
        {&free_inodes, found->space ? amount_text(space.free_inodes, space.total_inodes, "") : absent_value,
         "", point});
  }
  return attributes;
}

}  // namespace cc::checks::paths
