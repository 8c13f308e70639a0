// The commands that mend a login.
#include "ssh/facts.hpp"

namespace cc::checks::ssh {
namespace {

// Only the key that the report showed is accepted, however much later this runs.
std::string accept_key_command(const Cluster& cluster, HostId host) {
  const SshSetup& setup = cluster.evidence.login(host).setup;
  return text(
      "key=$(ssh-keyscan -p {} {} 2>/dev/null | while read -r name key; do "
      "if echo \"$key\" | ssh-keygen -lf - | grep -qF {}; then echo \"$key\"; fi; done); "
      "echo {} \"${{key:?the host did not show that key}}\" >> ~/.ssh/known_hosts",
      setup.port, shell_quote(setup.hostname), shell_quote(fingerprint_of(cluster, host)),
      shell_quote(setup.key_name));
}

}  // namespace

std::string copy_key_command(const Cluster& cluster, HostId from, const SshTarget& to) {
  const Setup* setup = cluster.facts(read_setup, from);
  const char* make_key = "[ -e ~/.ssh/id_ed25519 ] || ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; ";
  return text("{}ssh-copy-id {}", setup != nullptr && setup->lacks_key ? make_key : "", to.shell_words());
}

std::vector<Repair> repairs_of_login(const Cluster& cluster, HostId host) {
  const Login& login = cluster.evidence.login(host);
  const auto on_head = [&](const std::string& command) { return Repair{command, false, {head_id}, {host}}; };
  const bool can_scan = !login.setup.proxied && !fingerprint_of(cluster, host).empty();
  switch (login.log.failure) {
    case SshFailure::unknown_key:
      if (!can_scan) return {};
      return {on_head("mkdir -p -m 700 ~/.ssh; " + accept_key_command(cluster, host))};
    case SshFailure::changed_key:
      if (!can_scan) return {};
      return {on_head(text("ssh-keygen -f {} -R {}", shell_quote(login.log.file),
                           shell_quote(login.setup.key_name))),
              on_head(accept_key_command(cluster, host))};
    case SshFailure::denied:
    case SshFailure::password_only:
      return {
          {"for path in ~ ~/.ssh ~/.ssh/authorized_keys; do [ ! -e \"$path\" ] || chmod go-w \"$path\"; done",
           false,
           {host},
           {host}},
          // The step before may have been enough.
          on_head(text("if ! ssh -n -o BatchMode=yes {} true 2>/dev/null; then {}; fi",
                       login.target.shell_words(), copy_key_command(cluster, head_id, login.target)))};
    case SshFailure::refused: return {{"systemctl start sshd || systemctl start ssh", true, {host}, {host}}};
    default: return {};
  }
}

}  // namespace cc::checks::ssh
