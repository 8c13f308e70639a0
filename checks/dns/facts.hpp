#pragma once

#include "clustercheck/check.hpp"
#include "lib/net/resolver.hpp"

namespace cc::checks::dns {

struct Setup {
  std::string order;    // the hosts line of nsswitch.conf
  std::string digest;   // equal on hosts that resolve other hosts' names alike
  Strings nameservers;  // empty if DNS is not consulted
  CC_FIELDS(order, digest, nameservers)
};

struct Names {
  Strings names;
  CC_FIELDS(names)
};

struct FileEntries {
  Marked<TextKind::host, Variables> addresses;  // by name
  CC_FIELDS(addresses)
};

struct Lookups {
  std::vector<Lookup> lookups;
  CC_FIELDS(lookups)
};

CC_ENUM(ServerState, answers, slow, silent, refuses)

struct ServerAnswer {
  HostName server, name;
  ServerState state = ServerState::silent;
  Strings addresses;
  CC_FIELDS(server, name, state, addresses)
};

struct ServerAnswers {
  std::vector<ServerAnswer> answers;
  CC_FIELDS(answers)
};

inline constexpr Operation<RootArguments, Setup> read_setup{"dns.setup"};
inline constexpr Operation<Names, FileEntries> search_hosts_file{"dns.hosts-file"};
inline constexpr Operation<Names, Lookups> look_up{"dns.lookup"};
// Asks every nameserver about every name; with no names, it only tests that each server answers.
inline constexpr Operation<Names, ServerAnswers> ask_servers{"dns.servers"};

// The names that hosts should be able to resolve, each with its owner: the host that the name stands for.
std::map<std::string, HostId> names_to_resolve(const Cluster& cluster);
// The names that each host must resolve itself: its own, the head's, and the name that it calls back to.
Strings own_concerns(const Cluster& cluster, HostId host);
// Hosts with the same resolver set-up, the largest group first.
std::vector<HostIds> resolver_groups(const Cluster& cluster);

// Judges the look-ups. Returns, for a few hosts, names whose answers the nameservers should explain.
std::map<HostId, Strings> judge_names(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::dns
