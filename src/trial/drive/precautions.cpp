#include "trial/drive/precautions.hpp"

#include "checks/trial/core_guard.hpp"

namespace cc::trial {
namespace {

std::string command_against_cores(const Cluster& cluster) {
  Strings commands;
  for (const HostId host : hosts_that_dump_core(cluster))
    add_once(commands,
             cluster.machine(host).shell.ends_with("csh") ? "limit coredumpsize 0; " : "ulimit -S -c 0; ");
  return join(commands, "");
}

// New keys go to the first file. Tabs keep the option in one piece, since launchers split at blanks, and
// Open MPI 5 also at the equals sign.
std::string option_against_new_keys(const Cluster& cluster) {
  const std::string home = cluster.machine(head_id).home + "/";
  Strings files{"/dev/null"};
  bool adds_keys = false;
  for (const Login& login : cluster.evidence.logins) {
    adds_keys |= login.setup.adds_keys;
    // A node that logs in to another may have its home elsewhere.
    for (const auto& file : login.setup.user_known_hosts)
      add_once(files, file.starts_with(home) ? "~/" + after(file, home) : file);
  }
  constexpr std::size_t most_files = 32;  // ssh's own limit
  return adds_keys && files.size() <= most_files ? "-oUserKnownHostsFile\t" + join(files, "\t") : "";
}

void keep_known_hosts(const Cluster& cluster, LaunchArguments& launch) {
  const std::string option = option_against_new_keys(cluster);
  if (option.empty()) return;
  launch.login_guard.options = {option};
  // These arguments also reach the logins from node to node, and an ssh that is named by its path.
  const Strings names = cluster.starter.trial_habits().shell_argument_names;
  if (!names.empty() && launch.variables.contains(names.front()))
    launch.variables[names.front()].insert(0, option + " ");
}

}  // namespace

void take_precautions(const Cluster& cluster, const TrialLine& line, LaunchArguments& launch) {
  keep_known_hosts(cluster, launch);
  const CoreGuard guard = core_guard_of(cluster, line);
  if (guard == CoreGuard::scheduler)
    for (const auto& [name, value] : scheduler_of(cluster.job).steps->to_forbid_cores)
      launch.variables[name] = value;
  if (guard == CoreGuard::own_ssh || guard == CoreGuard::flat_own_ssh)
    launch.login_guard.first_command = command_against_cores(cluster);
  if (guard == CoreGuard::flat_own_ssh) launch.variables.merge(variables_for_flat_launch(cluster.starter));
}

}  // namespace cc::trial
