// Fetching the key that a server presents, without logging in. Repeated handshakes trip sshd's
// penalties and fail2ban, so it is done at most once per host, and only where ssh did not tell.
#include <libssh2.h>
#include <linux/tcp.h>
#include <sys/socket.h>

#include "lib/net/resolver.hpp"
#include "ssh/known_hosts.hpp"

namespace cc::checks::ssh {
namespace {

constexpr int patience_ms = 1200;

// Empty if the server cannot be reached or libssh2 cannot negotiate with it.
KnownKey fetch_key(IpAddress address, int port, const std::string& type) {
  const Fd connection(socket(socket_family(address.family()), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const timeval patience{patience_ms / 1000, patience_ms % 1000 * 1000L};
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const SocketAddress peer(address, port);
  if (connect(connection.get(), peer.get(), peer.length) != 0 || libssh2_init(0) != 0) return {};
  const std::unique_ptr<LIBSSH2_SESSION, int (*)(LIBSSH2_SESSION*)> session(libssh2_session_init(),
                                                                            libssh2_session_free);
  if (!session) return {};
  libssh2_session_set_timeout(session.get(), patience_ms);
  const std::string algorithms = type == "ssh-rsa" ? "rsa-sha2-512,rsa-sha2-256,ssh-rsa" : type;
  if (libssh2_session_method_pref(session.get(), LIBSSH2_METHOD_HOSTKEY, algorithms.c_str()) != 0 ||
      libssh2_session_handshake(session.get(), connection.get()) != 0)
    return {};
  std::size_t length = 0;
  const char* blob = libssh2_session_hostkey(session.get(), &length, nullptr);
  KnownKey key{type, blob == nullptr ? "" : key_fingerprint({blob, length}), "", 0, ""};
  libssh2_session_disconnect(session.get(), "clustercheck only wanted the host key");
  return key;
}

KeyAnswer inspect(const KeyQuestion& question, OperationContext& /*context*/) {
  const SshSetup& setup = question.setup;
  Strings files = setup.user_known_hosts;
  append(files, setup.global_known_hosts);
  KeyAnswer answer{KnownHosts(files).keys_for(setup.key_name), {}};
  std::erase_if(answer.recorded, [](const KnownKey& key) { return !key.marker.empty(); });
  Strings types;
  for (const auto& key : answer.recorded) types.push_back(key.type);
  if (setup.proxied || types.empty() || has(types, question.presented_type)) return answer;
  // ssh prefers Ed25519, so a baseline saved without a master holds that key.
  const std::string type = has(types, "ssh-ed25519") ? "ssh-ed25519" : types.front();
  Strings addresses = resolve({setup.hostname}, 800ms).front().addresses;
  std::erase_if(addresses, std::not_fn(is_dialable));
  // One handshake must do, and where both families exist, IPv4 is the likelier to work.
  std::ranges::stable_partition(addresses, std::not_fn(is_ipv6));
  if (!addresses.empty())
    answer.fetched = fetch_key(IpAddress::from_text(addresses.front()), setup.port, type);
  return answer;
}

}  // namespace

Implementations head_operations() { return {implement(inspect_key, inspect)}; }

}  // namespace cc::checks::ssh
