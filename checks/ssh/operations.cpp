#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/net/resolver.hpp"
#include "lib/program/linking.hpp"
#include "ssh/known_hosts.hpp"

namespace cc::checks::ssh {
namespace {

std::optional<Strings> config_of(const Root& root, const std::string& file) {
  Strings lines;
  Strings files = root.glob(file + ".d/*.conf");
  files.push_back(file);
  for (const auto& path : files) {
    if (root.exists(path) && !root.read(path, 0)) return std::nullopt;
    append(lines, root.config_lines(path));
  }
  // A command line may hold a secret, and snapshots get passed around.
  for (auto& line : lines)
    if (lower(before(line, " ")).ends_with("command") || lower(line).starts_with("setenv"))
      line = before(line, " ") + " (digest " + short_digest(line) + ")";
  return lines;
}

std::string describe_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  return text("{} {:o} {}\n", base_name(path), status.st_mode, short_digest(Root().read(path).value_or("")));
}

constexpr const char* program_folders = "/usr/bin:/usr/sbin:/bin:/sbin:/usr/local/bin:/usr/local/sbin";

// A running system's /home is not its image's.
void find_private_keys(const Root& root, ImageFaults& found) {
  constexpr std::size_t header_bytes = 256;
  Strings homes{"/root", "/etc/skel"};
  if (!root.is_live()) append(homes, root.glob("/home/*"));
  for (const auto& home : homes) {
    const auto folder = root.resolve(home + "/.ssh");
    if (folder ? access(root.outside(*folder).c_str(), R_OK | X_OK) != 0 : errno == EACCES)
      found.unsearched.emplace_back(home);
    for (const auto& path : root.glob(home + "/.ssh/*"))
      if (contains(root.read(path, header_bytes).value_or(""), "PRIVATE KEY-----"))
        found.private_keys.emplace_back(path);
  }
}

// Since OpenSSH 9.8, sshd hands each connection to programs of its own.
ImageFaults examine_ssh_of_image(const RootArguments& where, OperationContext& /*context*/) {
  const Root root(where.root);
  Linker linker(root);
  OrdinaryUser user(root), starter_of_sshd(root, /*has_own_rights=*/true);
  ImageFaults found;
  for (const std::string name : {"ssh", "sshd", "sshd-session", "sshd-auth"}) {
    const auto path = root.which(name, text("{}:/usr/libexec/openssh:/usr/lib/openssh", program_folders));
    if (!path || (name != "ssh" && !root.read(*path, 0))) continue;
    if (const Strings lacking = obstacles_to_start(*path, linker, name == "ssh" ? user : starter_of_sshd);
        !lacking.empty())
      found.lacking[*path] = lacking;
  }
  find_private_keys(root, found);
  return found;
}

Setup setup_of(const RootArguments& where, OperationContext& /*context*/) {
  const Root root(where.root);
  Setup setup;
  setup.client_config = config_of(root, "/etc/ssh/ssh_config");
  setup.server_config = config_of(root, "/etc/ssh/sshd_config");
  setup.host_key_files = root.glob("/etc/ssh/ssh_host_*key");
  setup.programs.emplace();
  for (const char* program : {"ssh", "sshd"})
    if (root.which(program, program_folders)) setup.programs->emplace_back(program);
  if (!root.is_live()) return setup;
  setup.has_client = root.which("ssh", search_path()).has_value();
  setup.has_rsh = root.which("rsh", search_path()).has_value();
  const std::string home = environment("HOME");
  std::string client = text("{} {} {} {}", setup.has_client, environment("SSH_AUTH_SOCK").empty(),
                            environment("USER"), join(setup.client_config.value_or(Strings{}), "\n")) +
                       describe_file("/etc/ssh/ssh_known_hosts");
  std::string server = environment("USER") + join(setup.server_config.value_or(Strings{}), "\n");
  for (const auto& path : root.glob(home + "/.ssh/*"))
    if (root.read(path, 0) && !path.ends_with(".old"))
      (base_name(path).starts_with("authorized_keys") ? server : client) += describe_file(path);
  setup.lacks_key = root.glob(home + "/.ssh/id*").empty() && environment("SSH_AUTH_SOCK").empty();
  setup.client_digest = short_digest(client);
  setup.server_digest = short_digest(server);
  return setup;
}

// Starts to connect, and does not wait. Returns no descriptor if there is no address to dial.
Fd dial_sshd(const PeerKey& key) {
  if (!is_dialable(key.address)) return {};
  const SocketAddress target(IpAddress::from_text(key.address), key.port);
  Fd connection(socket(target.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  static_cast<void>(connect(connection.get(), target.get(), target.length));
  return connection;
}

bool comes_up(const Fd& connection, Clock::time_point deadline) {
  pollfd waiting{connection.get(), POLLOUT, 0};
  return poll(&waiting, 1, millis_until(deadline)) > 0 && waiting.revents == POLLOUT;
}

Screening screen(const ScreenArguments& arguments, OperationContext& /*context*/) {
  const KnownHosts known(
      {"~/.ssh/known_hosts", "~/.ssh/known_hosts2", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"});
  Screening screening;
  std::vector<Fd> connections;
  for (const auto& key : arguments.peers) {
    connections.push_back(dial_sshd(key));
    screening.peers.push_back({key.peer, known.trust(key.key_name, key.fingerprint)});
  }
  const auto deadline = Clock::now() + 1500ms;
  for (std::size_t index = 0; index < connections.size(); ++index)
    if (connections[index]) screening.peers[index].is_unreachable = !comes_up(connections[index], deadline);
  return screening;
}

// The head's ssh command may name files that only the head has.
Strings without_missing_files(const Strings& command) {
  Strings kept{Root().which(command.at(0), search_path_of_tools()).value_or("ssh")};
  for (std::size_t at = 1; at < command.size(); ++at) {
    if (one_of(command[at], {"-F", "-i"}) && at + 1 < command.size() && !Root().exists(command[at + 1]))
      ++at;
    else
      kept.push_back(command[at]);
  }
  return kept;
}

// The head's own login has shown that the peer's shell works, so this login ends once it is let in.
SshLog authenticate(const Command& login, const SshSetup& setup, Clock::time_point deadline) {
  Process ssh(login);
  std::string printed;
  pollfd stream{ssh.err.get(), POLLIN, 0};
  while (poll(&stream, 1, millis_until(deadline)) > 0 && printed.size() < 65536) {
    const bool open = read_some(stream.fd, printed);
    SshLog log = parse_ssh_log(printed, LoginEnd::exited, setup);
    if (log.stage == SshStage::authenticated) return parse_ssh_log(printed, LoginEnd::succeeded, setup);
    if (!open) return log;
  }
  SshLog log = parse_ssh_log(printed, LoginEnd::timed_out, setup);
  // A busy node can run out of time at any step; only a failed connection is the network's doing.
  if (log.stage != SshStage::connecting) log.failure = SshFailure::stalled;
  return log;
}

PeerLogin log_in_to_peer(const PeerLoginArguments& arguments, OperationContext& context) {
  const auto deadline = Clock::now() + context.limit * 3 / 4;
  const auto left = [&] { return Millis(millis_until(deadline)); };
  SshClient client(without_missing_files(arguments.ssh), arguments.keep_key_exchange);
  const SshSetup setup =
      parse_ssh_setup(run(ssh_setup_command(client.program(), arguments.target), left()).out);
  PeerLogin login{arguments.peer, {}};
  if (!setup.proxied && !setup.hostname.empty()) {
    const Lookup found = is_address(setup.hostname) ? Lookup{"", {setup.hostname}, "", false, false}
                                                    : resolve({setup.hostname}, left() / 2).front();
    // A slow resolver is the dns check's to report, and would leave no time for the login.
    if (found.timed_out || left() < context.limit * 2 / 5)
      login.log.failure = SshFailure::stalled;
    else if (found.addresses.empty() || !has(arguments.addresses, found.addresses.front()))
      login.log.failure = SshFailure::unresolvable;
    if (login.log.failure != SshFailure::none) return login;
  }
  login.log = authenticate(client.login(arguments.target, setup, "exit"), setup, deadline);
  return login;
}

// sshd forgets a failed login within seconds, and locks a source out only for several in a row.
PeerLogin log_in_sparingly(const PeerLoginArguments& arguments, OperationContext& context) {
  constexpr std::time_t seconds_between_failures = 30;
  if (arguments.remember_as.empty()) return log_in_to_peer(arguments, context);
  const std::string probe = cached_probe_path();
  // Without the probe's cache there is nowhere to remember.
  if (probe.empty()) return {head_id, {}};
  const std::string path = dir_name(probe) + "/login-" + arguments.remember_as;
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && std::time(nullptr) - status.st_mtime < seconds_between_failures)
    return decode<PeerLogin>(Value::parse(Root().read(path).value_or("")));
  PeerLogin login = log_in_to_peer(arguments, context);
  // sshd holds nothing against a connection that never reached it.
  if (login.log.failure == SshFailure::none || login.log.failure == SshFailure::down)
    unlink(path.c_str());
  else
    replace_file(path, encode(login).dump());
  return login;
}

}  // namespace

Implementations operations() {
  return {implement(examine_image, examine_ssh_of_image), implement(read_setup, setup_of),
          implement(screen_keys, screen), implement(try_login, log_in_sparingly)};
}

}  // namespace cc::checks::ssh
