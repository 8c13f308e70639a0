#pragma once

#include "clustercheck/check.hpp"
#include "lib/program/linking.hpp"

namespace cc::checks::ssh {

struct Setup {
  bool has_client = false;
  std::string client_digest;  // equal on hosts that log in to others alike
  std::string server_digest;  // equal on hosts that let the user in alike
  std::optional<ConfigurationLines> client_config, server_config;  // unset if the user may not read them
  Strings host_key_files;
  bool lacks_key = false;                // the user has no key for ssh-copy-id to copy
  std::optional<Strings> programs = {};  // which of ssh and sshd are installed
  std::optional<bool> has_rsh = {};      // older snapshots do not say
  CC_FIELDS(programs, has_client, client_digest, server_digest, client_config, server_config, host_key_files,
            lacks_key, has_rsh)
};

struct ImageFaults {
  ObstaclesByProgram lacking;
  std::vector<FilePath> private_keys;
  std::vector<FilePath> unsearched;  // homes that this process may not look into
  CC_FIELDS(lacking, private_keys, unsearched)
};

inline constexpr Operation<RootArguments, ImageFaults> examine_image{"ssh.image"};

struct KnownKey {
  std::string type, fingerprint, file;
  int line = 0;
  std::string marker;  // @revoked or @cert-authority
  CC_FIELDS(type, fingerprint, file, line, marker)
};

// What known_hosts suggests. It only sorts hosts into cases: a real login decides each case.
CC_ENUM(Trust, known, unknown, different, revoked)

struct PeerKey {
  HostId peer = 0;
  std::string key_name, fingerprint;
  std::string address = {};  // to connect to, if the launch will log in there
  int port = 0;
  CC_FIELDS(peer, key_name, fingerprint, address, port)
};
struct ScreenArguments {
  std::vector<PeerKey> peers;
  CC_FIELDS(peers)
};
struct PeerTrust {
  HostId peer = 0;
  Trust trust = Trust::known;
  bool is_unreachable = false;
  CC_FIELDS(peer, trust, is_unreachable)
};
struct Screening {
  std::vector<PeerTrust> peers;
  CC_FIELDS(peers)
};

struct PeerLoginArguments {
  HostId peer = 0;
  SshTarget target;
  Strings addresses;  // of the peer; no other address is dialled
  Strings ssh;
  bool keep_key_exchange = false;
  // If set, a failure is kept under this name and not repeated while sshd would hold it against the host.
  std::string remember_as = {};
  CC_FIELDS(peer, target, addresses, ssh, keep_key_exchange, remember_as)
};
struct PeerLogin {
  HostId peer = 0;
  SshLog log;
  CC_FIELDS(peer, log)
};

struct KeyQuestion {
  SshSetup setup;
  std::string presented_type;  // empty if the login did not show a key
  CC_FIELDS(setup, presented_type)
};
struct KeyAnswer {
  std::vector<KnownKey> recorded;
  KnownKey fetched;  // the server's key of a recorded type, if the login showed no key of such a type
  CC_FIELDS(recorded, fetched)
};

inline constexpr Operation<RootArguments, Setup> read_setup{"ssh.setup"};
inline constexpr Operation<ScreenArguments, Screening> screen_keys{"ssh.screen"};
inline constexpr Operation<PeerLoginArguments, PeerLogin> try_login{"ssh.trial"};
inline constexpr Operation<KeyQuestion, KeyAnswer> inspect_key{"ssh.host-key"};  // on the head only

// Logins from the head.
Tasks plan_key_questions(const Cluster& cluster);
void judge_logins(const Cluster& cluster, Findings& findings);
// The fingerprint of the key that a host presented, or "".
std::string fingerprint_of(const Cluster& cluster, HostId host);

// The shell commands that mend one host's failed login, if there are any.
std::vector<Repair> repairs_of_login(const Cluster& cluster, HostId host);
// The command that puts the user's key on `from` into authorized_keys on `to`.
std::string copy_key_command(const Cluster& cluster, HostId from, const SshTarget& to);

// Logins between nodes.
Tasks plan_screening(const Cluster& cluster);
Tasks plan_peer_logins(const Cluster& cluster);
Tasks plan_second_peer_logins(const Cluster& cluster);
void judge_peer_logins(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::ssh
