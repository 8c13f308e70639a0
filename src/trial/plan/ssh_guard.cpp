#include "trial/plan/ssh_guard.hpp"

namespace cc {
namespace {

bool asks_for_master(std::string_view words) {
  const Strings all = split(lower(words), " \t\n=\"'");
  for (std::size_t at = 0; at + 1 < all.size(); ++at)
    if (all[at].ends_with("controlmaster") && !one_of(all[at + 1], {"no", "false"})) return true;
  return has(split(words), "-M");
}

// The launch's remote shell, and what its words, its text and ssh's configuration say.
class LaunchShell {
 public:
  LaunchShell(const Job& job, const Starter& starter)
      : command_(starter.remote_shell().command), first_node_(starter.login_target(1, head_id)) {
    const std::string path = real_program_path(command_.front());
    if (Root().read(path, 2) == "#!") script_ = join(Root().config_lines(path), "\n");
    is_openssh_ = !path.empty() && script_.empty() && (is_openssh({path}) || is_openssh(command_));
    const HostIds parents = starter.parents();
    has_tree_ = any_in(job.listed, [&](HostId host) { return parents[host] != head_id; });
  }

  bool has_tree() const { return has_tree_; }
  bool is_openssh_itself() const { return is_openssh_; }
  bool uses_ssh() const { return is_openssh_ || contains(own_words(), "ssh"); }
  bool asks_for_master_itself() const { return asks_for_master(own_words()); }
  // If so, the ssh that runs is the trial's own, which is first on the PATH.
  bool finds_ssh_on_path() const {
    return !contains(own_words(), "/ssh") &&
           (is_openssh_ ? command_.front() == "ssh" : base_name(command_.front()) != "ssh");
  }

  // Whether ssh's files ask for a master for any host: a jump host or another node may have its own block.
  bool is_configured_for_masters() const {
    Command question = ssh_setup_command(is_openssh_ ? command_ : Strings{"ssh"}, first_node_);
    question.argv.insert(question.argv.begin() + 1, "-v");
    return any_in(split(run(question, 3s).err, "\r\n"), [](const std::string& line) {
      return asks_for_master(join(Root().config_lines(after(line, "Reading configuration data ")), "\n"));
    });
  }

  // Asks ssh, through the remote shell. The options never reach a jump host, unless ssh is found on the PATH.
  bool is_safe_with(const Strings& options) const {
    Strings guarded = command_;
    append(guarded, options);
    const std::string told = run(ssh_setup_command(guarded, first_node_), 3s).out;
    const bool is_no_master = contains(told, "\ncontrolmaster false") ||
                              (contains(told, "\ncontrolmaster ") && !contains(told, "\ncontrolpath "));
    return is_no_master && (finds_ssh_on_path() || !contains(told, "\nproxyjump "));
  }

 private:
  std::string own_words() const { return join(command_, " ") + "\n" + script_; }

  Strings command_;
  SshTarget first_node_;
  std::string script_;
  bool is_openssh_ = false, has_tree_ = false;
};

// For a remote shell that may ask for a master: the options with which ssh itself says that it will not be
// one, or nothing. ssh keeps the first value of an option, but the last -S.
std::optional<Strings> options_against_masters(const LaunchShell& shell) {
  Strings options = launch_ssh_options();
  if (shell.is_safe_with(options)) return options;
  append(options, {"-S", "none"});
  if (shell.is_safe_with(options)) return options;
  return std::nullopt;
}

void flatten(const Starter& starter, SshGuard& guard) {
  guard.is_flattened = true;
  const Settings settings = starter.remedy(Remedy::flat_launch);
  for (const Setting& setting : settings)
    guard.variables.insert(setting.variables.begin(), setting.variables.end());
  guard.replaced_keys.push_back(settings.at(0).key);
}

void hand_over_options(Strings options, const Starter& starter, SshGuard& guard) {
  const TrialHabits habits = starter.trial_habits();
  // ssh takes a tab for the =, and the launcher splits at blanks only.
  if (habits.cuts_shell_arguments_at_equals)
    for (std::string& option : options) std::replace(option.begin(), option.end(), '=', '\t');
  Strings arguments = starter.remote_shell().extra_arguments;
  append(arguments, options);
  for (const auto& name : habits.shell_argument_names) guard.variables[name] = "";
  guard.variables[habits.shell_argument_names.front()] = join(arguments, " ");
  append(guard.replaced_keys, habits.shell_argument_names);
}

}  // namespace

std::optional<SshGuard> guard_against_ssh_masters(const Job& job, const Starter& starter) {
  const TrialHabits habits = starter.trial_habits();
  SshGuard guard;
  if (!starter.uses_ssh() || job.host_count() < 2 || habits.shell_argument_names.empty()) return guard;
  const LaunchShell shell(job, starter);
  if (!shell.uses_ssh()) return guard;
  guard.uses_own_ssh = shell.finds_ssh_on_path();
  const bool tree_goes_unguarded = shell.has_tree() && !habits.shell_arguments_reach_tree;
  const bool is_plain = shell.is_openssh_itself() && shell.finds_ssh_on_path() && !tree_goes_unguarded;
  const bool needs_proof = shell.asks_for_master_itself() || (!is_plain && shell.is_configured_for_masters());
  if (!needs_proof) {
    if (shell.is_openssh_itself()) hand_over_options(launch_ssh_options(), starter, guard);
    return guard;
  }
  if (const std::optional<Strings> options = options_against_masters(shell)) {
    if (tree_goes_unguarded) flatten(starter, guard);
    hand_over_options(*options, starter, guard);
    return guard;
  }
  const bool own_ssh_is_enough =
      shell.finds_ssh_on_path() && !shell.asks_for_master_itself() && !shell.has_tree();
  if (!own_ssh_is_enough) return std::nullopt;
  return guard;
}

}  // namespace cc
