// What the probe and the helper say to each other, as raw structs on the helper's standard input and output.
//
// The helper is started as: helper LIBRARY DEVICE PORT GID-INDEX KEY-INDEX QUEUES BUFFER-BYTES
// It writes a Greeting, and then for each queue an Answer with its number.
#pragma once

#include <array>
#include <cstdint>

namespace cc::verbs::wire {

struct Endpoint {
  std::uint64_t buffer;
  std::uint32_t key, queue, lid, mtu;
  std::array<std::uint8_t, 16> gid;
};

// The same values as verbs::Opening, in the same order.
enum class Step : std::int32_t { helper, library, provider, device, memory, queues, done };

struct Greeting {
  Step step;
  std::int32_t error;  // errno
  Endpoint own;
  std::array<char, 256> loader_error;
};

// `begin` starts a queue's exchange, and has no answer of its own. `await` waits for all exchanges that have
// begun, and answers for each.
enum class Action : std::int32_t { connect, begin, await, stream };

struct Command {
  Action action;
  std::uint32_t ticket;  // is echoed, since an answer may be left over from an earlier step
  std::uint32_t queue;
  // Milliseconds; for `connect`, the exponent of the time to wait for an acknowledgement.
  std::uint32_t limit;
  Endpoint peer;
};

struct Answer {
  std::uint32_t ticket;
  std::int32_t error;    // errno for `connect`, else the status of a completion, or `no_completion`
  std::uint32_t passed;  // messages of the exchange
  std::uint32_t number;  // of a new queue
  std::uint64_t bytes, microseconds, round_trip_us;
};
constexpr std::int32_t no_completion = -1;

}  // namespace cc::verbs::wire
