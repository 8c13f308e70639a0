// Running the system's OpenSSH client so that it changes nothing, and reading what it says.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/process.hpp"

namespace cc {

struct SshTarget {
  HostName name;
  UserName user;
  int port = 0;
  CC_FIELDS(name, user, port)
  std::string destination() const { return user.empty() ? name.plain() : user + "@" + name; }
  // "[-p PORT] [USER@]NAME", quoted, for a command in a fix.
  std::string shell_words() const;
};

// What the user's configuration says for one target.
struct SshSetup {
  HostName hostname;
  HostName key_name;  // its name in known_hosts
  int port = 0;
  HostName jump;
  std::string proxy_command;
  Strings user_known_hosts, global_known_hosts;
  std::string key_exchange;
  // proxy_command and key_exchange only serve to start ssh, and are not saved: the command may hold a secret.
  CC_FIELDS(hostname, key_name, port, jump, user_known_hosts, global_known_hosts, proxied)
  bool proxied = false;
  bool adds_keys = false;  // to known_hosts, without asking; not saved
  bool operator==(const SshSetup&) const = default;
};

// FreeIPA's ProxyCommand for all hosts. It only dials the host, so it is no jump host.
constexpr const char* direct_proxy = "sss_ssh_knownhostsproxy";

std::string known_hosts_name(const std::string& hostname, int port);

// Whether a remote shell takes OpenSSH's options, going by its name.
inline bool is_openssh(const Strings& command) {
  return !command.empty() && one_of(base_name(command.front()), {"ssh", "hpnssh", "gsissh"});
}

// For the ssh that a trial's launcher starts: it becomes no master, and runs no command of the user's.
inline Strings launch_ssh_options() {
  return {"-oControlMaster=no", "-oPermitLocalCommand=no", "-oUpdateHostKeys=no", "-oAddKeysToAgent=no"};
}

// `ssh -G`: prints the configuration and connects to nothing.
Command ssh_setup_command(const Strings& ssh, const SshTarget& target);
SshSetup parse_ssh_setup(std::string_view printed);

// Builds the commands for batch logins, which go the way of the launcher's logins but have no side effects.
class SshClient {
 public:
  SshClient(Strings ssh, bool keep_key_exchange);
  const Strings& program() const { return ssh_; }
  Command login(const SshTarget& target, const SshSetup& setup, const std::string& remote_command,
                const Strings& extra_options = {});

 private:
  Strings guard_options(const SshSetup& setup, int hops_left);
  std::string jump_command(const std::string& jump, int hops_left);
  const std::string& built_in_key_exchange();

  Strings ssh_;
  bool keep_key_exchange_;
  std::optional<std::string> built_in_key_exchange_;
  std::map<std::string, std::string> jump_commands_;
};

// The host that a command of ssh or rsh logs in to, without its user; "" for any other command.
std::string destination_of_login(const Strings& words);

// Among the words of an ssh command; their count if it has no remote command.
std::size_t position_of_remote_command(const Strings& words);

// How far a login got.
CC_ENUM(SshStage, starting, connecting, connected, exchanging_keys, authenticating, authenticated)
CC_ENUM(SshFailure, none, unresolvable, down, refused, no_banner, stalled, unknown_key, changed_key,
        revoked_key, denied, password_only, key_file_mode, needs_allocation, bad_config, jump_host, hangs,
        locked_out, locked_key, other)

struct SshLog {
  SshStage stage = SshStage::starting;
  SshFailure failure = SshFailure::none;
  std::string address;
  std::string key_type, fingerprint;  // as the server presented them
  FilePath file;                      // the known_hosts file or private key that ssh objects to
  int line = 0;
  bool key_changed = false;  // also where the policy let the login go on
  bool reused_master = false;
  Quotation message;           // ssh's last word
  std::string server_version;  // if it is OpenSSH
  CC_FIELDS(stage, failure, address, key_type, fingerprint, file, line, key_changed, reused_master, message,
            server_version)
};

enum class LoginEnd { succeeded, exited, timed_out };
// Reads the standard error of `ssh -v`.
SshLog parse_ssh_log(std::string_view log, LoginEnd end, const SshSetup& setup);

}  // namespace cc
