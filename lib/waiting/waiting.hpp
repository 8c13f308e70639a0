// What the processes of a launch that hangs are blocked on. It only looks, and sends no signal.
//
// A rank that waits for a message spins, and one that waits for its own daemon may be healthy. So only signs
// of something that does not answer are reported, and a process that shows none gets no entry.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/net/address.hpp"
#include "lib/process/process.hpp"
#include "lib/waiting/sleep.hpp"

namespace cc {

CC_ENUM(Awaited, connection, acknowledgement, answer, local_server, fifo, lock, file_system, continuation,
        timer)

struct Wait {
  pid_t id = 0;
  std::string process;  // its name
  Awaited what = Awaited::connection;
  IpAddress peer = {};
  int port = 0;
  FilePath path = {};       // of the file or the local server; empty where the kernel does not show it
  bool is_in_call = false;  // the main thread sleeps in a call on this very connection
  bool may_be_on_local_disk = false;
  CC_FIELDS(id, process, what, peer, port, path, is_in_call, may_be_on_local_disk)
  bool operator==(const Wait&) const = default;
};

// Whether the process sleeps, and the kernel does not say where. Some kernels never do.
bool is_wait_hidden(const ProcessEntry& process);

// Looks twice, and returns the waits that both looks show. Waits of these processes for each other are left
// out.
std::vector<Wait> find_waits(const std::vector<pid_t>& processes, Millis between_looks);

// Takes the text of /proc/locks. Nothing if the holder is not known, as when it is on another host.
std::optional<pid_t> holder_of_awaited_lock(std::string_view table, pid_t waiter);

// Completes "The process ...", as in "waits to open /tmp/results". `peer` is the name to use for Wait::peer.
std::string describe_wait(const Wait& wait, const std::string& peer);

}  // namespace cc
