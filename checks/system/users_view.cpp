// What every user's job needs of a node or an image, and root has anyway.
#include "lib/base/mounts.hpp"
#include "system/facts.hpp"

namespace cc::checks::system {
namespace {

struct Need {
  std::string path;
  Right right;
  bool stops_jobs;
};

std::vector<Need> needs_of_jobs(const Root& root, bool is_gate) {
  std::vector<Need> needs;
  const Strings mounted_later = is_gate ? planned_mount_points(root) : Strings{};
  if (!has(mounted_later, "/tmp")) needs.push_back({"/tmp", Right::add_files, true});
  for (const char* file :
       {"/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf"})
    needs.push_back({file, Right::read, false});
  if (is_gate) return needs;
  append(needs, {{"/dev/shm", Right::add_files, true},
                 {"/dev/null", Right::read_and_write, true},
                 {"/dev/zero", Right::read, true},
                 {"/dev/urandom", Right::read, true}});
  for (const auto& device : root.glob("/dev/infiniband/uverbs*"))
    needs.push_back({device, Right::read_and_write, false});
  return needs;
}

}  // namespace

UsersView look_as_user(const UsersArguments& arguments, OperationContext& /*context*/) {
  const Root root(arguments.root);
  OrdinaryUser user(root);
  UsersView view;
  for (const auto& [path, right, stops_jobs] : needs_of_jobs(root, arguments.is_gate)) {
    // On a running node, the check paths reports a folder that is missing.
    const auto denial = user.denial(path, right);
    if (denial || (arguments.is_gate && stops_jobs && !root.exists(path)))
      view.barriers.push_back({path, denial, stops_jobs});
  }
  Linker linker(root);
  for (const char* tool : {"sh", "bash", "env", "getent"})
    if (const auto path = root.which(tool, "/bin:/usr/bin"))
      if (const Strings obstacles = obstacles_to_start(*path, linker, user); !obstacles.empty())
        view.broken_tools[*path] = obstacles;
  if (root.exists("/etc/nologin")) view.nologin = "/etc/nologin";
  if (!arguments.is_gate && root.exists("/run/nologin")) view.nologin = "/run/nologin";
  return view;
}

}  // namespace cc::checks::system
