#include "lib/ssh/openssh.hpp"

namespace cc {
namespace {

constexpr int most_jumps = 4;

// `argv` is ssh with its options. The command cannot ask for a password.
Command command_to(const SshTarget& target, Strings argv) {
  if (target.port != 0) append(argv, {"-p", std::to_string(target.port)});
  append(argv, {"--", target.destination()});
  const Variables no_askpass{{"SSH_ASKPASS_REQUIRE", "never"}, {"SSH_ASKPASS", ""}, {"DISPLAY", ""}};
  return {.argv = argv, .variables = no_askpass, .detached = true, .role = Role::remote_shell};
}

// Hardening often removes just the old Diffie-Hellman groups, which leaves OpenSSH's own order standing.
Strings elliptic_part(const std::string& key_exchange) {
  Strings algorithms = split(key_exchange, ",");
  while (!algorithms.empty() && algorithms.back().starts_with("diffie-hellman-")) algorithms.pop_back();
  return algorithms;
}

// Removes -q and -y, which mute the log that is our evidence, and -n and -f, which close the probe's input.
Strings without_muting_flags(Strings ssh) {
  for (std::size_t at = 1; at < ssh.size(); ++at) {
    std::string& word = ssh[at];
    if (!word.starts_with("-") || word.starts_with("--")) continue;
    const std::size_t takes_value = std::min(word.find_first_of("BDEFIJLOPQRSWbceilmopw"), word.size());
    const bool value_follows = takes_value + 1 == word.size();
    std::string flags = word.substr(0, takes_value);
    std::erase_if(flags, [](char flag) { return contains("qynf", {&flag, 1}); });
    word = flags + word.substr(takes_value);
    if (value_follows) ++at;
  }
  std::erase(ssh, "-");
  return ssh;
}

// The first word from `at` on that is neither an option nor its value, or the count of words.
std::size_t next_operand(const Strings& words, std::size_t at) {
  constexpr const char* options_with_values = "BbcDEeFIiJLlmOoPpQRSWw";
  for (; at < words.size() && words[at].starts_with("-"); ++at)
    if (words[at].find_first_of(options_with_values) == words[at].size() - 1) ++at;
  return std::min(at, words.size());
}

std::string escape_percent(std::string_view value) { return replace_all(value, "%", "%%"); }

}  // namespace

std::string SshTarget::shell_words() const {
  return (port != 0 ? text("-p {} ", port) : "") + shell_quote(destination());
}

std::string known_hosts_name(const std::string& hostname, int port) {
  return port == 22 ? hostname : text("[{}]:{}", hostname, port);
}

Command ssh_setup_command(const Strings& ssh, const SshTarget& target) {
  Strings argv = ssh;
  append(argv, {"-T", "-G"});
  return command_to(target, argv);
}

SshSetup parse_ssh_setup(std::string_view printed) {
  SshSetup setup;
  for (const auto& line : split(printed, "\n")) {
    const std::string key = before(line, " ");
    const std::string value = after(line, " ");
    if (value == "none") continue;
    if (key == "hostname") setup.hostname = value;
    if (key == "hostkeyalias") setup.key_name = value;
    if (key == "port") setup.port = static_cast<int>(to_integer(value).value_or(0));
    if (key == "proxyjump") setup.jump = value;
    if (key == "proxycommand") setup.proxy_command = value;
    if (key == "userknownhostsfile") setup.user_known_hosts = split(value);
    if (key == "globalknownhostsfile") setup.global_known_hosts = split(value);
    if (key == "stricthostkeychecking") setup.adds_keys |= one_of(value, {"false", "no", "accept-new"});
    if (key == "checkhostip") setup.adds_keys |= value == "yes";
    if (key == "kexalgorithms") setup.key_exchange = value;
  }
  if (setup.key_name.empty()) setup.key_name = known_hosts_name(setup.hostname, setup.port);
  const Strings proxy = split(setup.proxy_command);
  const bool dials_directly =
      proxy.empty() || any_in(proxy, [](const std::string& word) { return base_name(word) == direct_proxy; });
  setup.proxied = !setup.jump.empty() || !dials_directly;
  return setup;
}

SshClient::SshClient(Strings ssh, bool keep_key_exchange)
    : ssh_(without_muting_flags(std::move(ssh))), keep_key_exchange_(keep_key_exchange) {}

const std::string& SshClient::built_in_key_exchange() {
  if (!built_in_key_exchange_) {
    const Output output = run(ssh_setup_command({ssh_.front(), "-F", "/dev/null"}, {"localhost", "", 0}), 3s);
    built_in_key_exchange_ = parse_ssh_setup(output.out).key_exchange;
  }
  return *built_in_key_exchange_;
}

// Options never reach a ProxyJump hop, which could then prompt, write known_hosts or leave a master.
// So the jump is spelled as the ProxyCommand that ssh itself would make of it, with the guards added.
std::string SshClient::jump_command(const std::string& jump, int hops_left) {
  if (const auto known = jump_commands_.find(jump); known != jump_commands_.end()) return known->second;
  Strings hops = split(jump, ",");
  const SshTarget last{hops.back().starts_with("ssh://") ? hops.back() : "ssh://" + hops.back(), "", 0};
  hops.pop_back();
  Strings argv{ssh_.front()};
  if (const auto config = std::find(ssh_.begin(), ssh_.end(), "-F"); ssh_.end() - config > 1)
    append(argv, {"-F", config[1]});
  SshSetup setup = parse_ssh_setup(run(ssh_setup_command(argv, last), 3s).out);
  if (!hops.empty()) setup.jump = join(hops, ",");
  append(argv, guard_options(setup, hops_left - 1));
  return jump_commands_[jump] = text("{} -W '[%h]:%p' -- {}", escape_percent(shell_join(argv)),
                                     escape_percent(shell_quote(last.name)));
}

Strings SshClient::guard_options(const SshSetup& setup, int hops_left) {
  Strings options{"BatchMode=yes",     "ClearAllForwardings=yes", "ControlMaster=no",  "ControlPersist=no",
                  "UpdateHostKeys=no", "PermitLocalCommand=no",   "AddKeysToAgent=no", "Tunnel=no"};
  // New keys go to the first file, so accept-new still accepts them and nothing is written.
  options.push_back("UserKnownHostsFile=/dev/null " + join(setup.user_known_hosts, " "));
  // sntrup761 costs the head six times the CPU of curve25519. A site's own list is left alone.
  if (!keep_key_exchange_ && setup.key_exchange.starts_with("sntrup761") &&
      elliptic_part(setup.key_exchange) == elliptic_part(built_in_key_exchange()))
    options.push_back("KexAlgorithms=curve25519-sha256," + setup.key_exchange);
  if (!setup.jump.empty() && hops_left > 0)
    options.push_back("ProxyCommand=" + jump_command(setup.jump, hops_left));
  Strings words;
  for (const auto& option : options) append(words, {"-o", option});
  return words;
}

Command SshClient::login(const SshTarget& target, const SshSetup& setup, const std::string& remote_command,
                         const Strings& extra_options) {
  // ssh keeps the first value that it is given for an option.
  Strings argv{ssh_.front(), "-v"};
  append(argv, guard_options(setup, most_jumps));
  append(argv, extra_options);
  for (auto word = ssh_.begin() + 1; word != ssh_.end(); ++word) {
    // ssh refuses -J beside the ProxyCommand that stands for it.
    if (*word == "-J" && word + 1 != ssh_.end())
      ++word;
    else if (!word->starts_with("-J"))
      argv.push_back(*word);
  }
  append(argv, {"-T", "-x"});
  Command command = command_to(target, argv);
  command.argv.push_back(remote_command);
  return command;
}

std::string destination_of_login(const Strings& words) {
  if (words.empty() || !one_of(base_name(words.front()), {"ssh", "rsh"})) return "";
  const std::size_t at = next_operand(words, 1);
  return at == words.size() ? "" : words[at].substr(words[at].rfind('@') + 1);
}

// ssh takes options after the destination too.
std::size_t position_of_remote_command(const Strings& words) {
  return next_operand(words, next_operand(words, 1) + 1);
}

}  // namespace cc
