#pragma once

#include "clustercheck/operation.hpp"
#include "clustercheck/starter.hpp"
#include "lib/net/resolver.hpp"

namespace cc::checks::tcp {

struct ListenArguments {
  std::string token;
  HostId self = 0;
  PortRange rank_ports, daemon_ports;
  bool with_ipv6 = false;
  CC_FIELDS(token, self, rank_ports, daemon_ports, with_ipv6)
};

// What a connection stands for. `ephemeral_ranks` is that of ranks on the daemons' ports, which are ephemeral
// if no launcher is known.
CC_ENUM(Purpose, ranks, ephemeral_ranks, callback)

// The ports on which a host listens. Zero where the range had no free port.
struct Ports {
  int rank = 0, daemon = 0;
  CC_FIELDS(rank, daemon)
  int port_for(Purpose purpose) const { return purpose == Purpose::ranks ? rank : daemon; }
};

struct Dial {
  HostId peer = 0;
  Purpose purpose = Purpose::ranks;
  IpAddress from, to;  // `from` is empty if the kernel chooses
  int port = 0;
  bool bulk = false;    // also exchange enough data to fill the largest packets
  bool quick = false;   // the job does not use this path, so it is not worth waiting for
  bool insist = false;  // start further connections while the first is silent, and take the best
  CC_FIELDS(peer, purpose, from, to, port, bulk, quick, insist)
};

struct DialArguments {
  std::string token;
  std::vector<Dial> dials;
  CC_FIELDS(token, dials)
};

CC_ENUM(Fate, ok, no_route, no_neighbour, rejected, dropped, wrong_host, bulk_stalled, untried)

struct Attempt {
  HostId peer = 0;
  Purpose purpose = Purpose::ranks;
  IpAddress from, to;
  bool bulk = false;
  Fate fate = Fate::untried;
  IpAddress source;                   // the address that the kernel chose, if `from` is empty
  IpAddress rewritten;                // the source address that the peer saw, if that differs
  std::optional<HostId> answered_by;  // the host that answered, if it is not the peer
  CC_FIELDS(peer, purpose, from, to, bulk, fate, source, rewritten, answered_by)
  IpAddress sender() const { return from.empty() ? source : from; }
  bool connected() const { return fate == Fate::ok || fate == Fate::bulk_stalled; }
};

struct Attempts {
  std::vector<Attempt> attempts;
  CC_FIELDS(attempts)
};

struct CallbackName {
  std::string name;
  CC_FIELDS(name)
};

// The listeners stay until the session ends, and answer only the run's token.
inline constexpr Operation<ListenArguments, Ports> open_listeners{"tcp.listen"};
inline constexpr Operation<DialArguments, Attempts> dial_peers{"tcp.dial"};
inline constexpr Operation<CallbackName, Lookup> find_parent{"tcp.callback-name"};
inline constexpr const char* follow_up = "follow-up";

// The exchange: the dialler sends the token; the listener sends a Greeting; for a bulk test the
// dialler then sends bulk_size bytes and gets as many back.
struct Greeting {
  std::uint32_t proof, host;          // network byte order
  decltype(IpAddress::bytes) source;  // the dialler's address; only as many bytes are sent as it has
};
inline std::size_t greeting_size(IpAddress address) {
  return offsetof(Greeting, source) + static_cast<std::size_t>(address.bit_count() / 8);
}
constexpr std::size_t bulk_size = 32768;
std::uint32_t proof_of(const std::string& token);

void raise_descriptor_limit();

Attempts dial_all(const DialArguments& arguments, OperationContext& context);

}  // namespace cc::checks::tcp
