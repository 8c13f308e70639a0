// The MPI part of the stand-in.
//
//   helper REPORT NEIGHBOURS RELEASE SIZE LIBRARY [GO]
//
// It appends a line to REPORT at each step. SIZE is the number of ranks that the launcher announced, or 0.
// The ranks of one host find each other in NEIGHBOURS. It ends once RELEASE exists, since a launcher stops
// the whole job when one rank leaves early. With GO, it sends nothing until that file exists.
// CLUSTERCHECK_CALLS names the optional calls that the program imports, and CLUSTERCHECK_MAPS a file for the
// list of what the rank has loaded. CLUSTERCHECK_FIRST lists the libraries that LIBRARY needs, and
// CLUSTERCHECK_BESIDE those in which it looks up symbols.
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "trial/host/helper/collectives.hpp"

namespace cc::trial_helper {
namespace {

bool is_in_blocking_call = false;

// A peer may still need this rank's library to answer, so the library gets to work meanwhile.
void await_go(const char* file) {
  while (access(file, F_OK) != 0) {
    int found = 0;
    Status status{};
    call("MPI_Iprobe", own_rank, unused_tag, abi.world, &found, &status);
    pause_for(5000);
  }
}

// Descriptors are handed out from the bottom, so a long gap means that no more follow.
template <class Visit>
void for_each_tcp_socket(Visit visit) {
  constexpr int longest_gap = 64;
  for (int descriptor = 0, gap = 0; gap < longest_gap; ++descriptor) {
    tcp_info counters{};
    socklen_t length = sizeof counters;
    const bool is_tcp = getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &counters, &length) == 0;
    gap = !is_tcp && errno == EBADF ? gap + 1 : 0;
    if (is_tcp) visit(descriptor, counters, length);
  }
}

// What has come in over TCP tells whether the library really used RDMA. Old kernels do not count it.
void report_tcp_bytes() {
  unsigned long long bytes = 0;
  bool is_counted = true;
  for_each_tcp_socket([&](int, const tcp_info& counters, socklen_t length) {
    is_counted = length > offsetof(tcp_info, tcpi_bytes_received);
    bytes += counters.tcpi_bytes_received;
  });
  if (is_counted) dprintf(report, "tcp %llu\n", bytes);
}

// The addresses show which networks carry the data. Unlike getpeername, SO_PEERNAME also answers for a
// connection that is still being made.
void report_tcp_peers() {
  for_each_tcp_socket([](int descriptor, const tcp_info&, socklen_t) {
    // The call wants no more room than the address takes.
    sockaddr_in peer{};
    socklen_t length = sizeof peer;
    if (getsockopt(descriptor, SOL_SOCKET, SO_PEERNAME, &peer, &length) == 0 && peer.sin_family == AF_INET)
      dprintf(report, "address %u\n", ntohl(peer.sin_addr.s_addr));
    sockaddr_in6 peer6{};
    length = sizeof peer6;
    if (getsockopt(descriptor, SOL_SOCKET, SO_PEERNAME, &peer6, &length) != 0) return;
    const auto group = [&](int index) { return ntohs(peer6.sin6_addr.s6_addr16[index]); };
    dprintf(report, "address6 %x:%x:%x:%x:%x:%x:%x:%x\n", group(0), group(1), group(2), group(3), group(4),
            group(5), group(6), group(7));
  });
}

// MPI_Finalize unloads the plug-ins, so nobody else could see them.
void list_libraries() {
  const char* path = std::getenv("CLUSTERCHECK_MAPS");
  const int list = path == nullptr ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  const int maps = list < 0 ? -1 : open("/proc/self/maps", O_RDONLY);
  std::array<char, 4096> piece{};
  for (off_t done = 0, count = 1; maps >= 0 && count > 0; done += count) {
    count = pread(maps, piece.data(), piece.size(), done);
    if (count > 0) count = write(list, piece.data(), static_cast<std::size_t>(count));
  }
}

// Returns once all ranks have exchanged their messages. A rank that went into a blocking call any sooner
// could not answer a neighbour that starts late.
void exchange_messages(const char* neighbours) {
  Messages messages(neighbours);
  // Waking often would starve the other ranks, where they share CPUs.
  const long pause = 100 * std::min(world_size, 64);
  while (!messages.advance()) pause_for(pause);
  Request all_are_done;
  dprintf(report, "call MPI_Ibarrier\n");
  require_success(call("MPI_Ibarrier", abi.world, &all_are_done.handle));
  while (!messages.advance() || !all_are_done.test()) pause_for(pause);
  report_tcp_bytes();
}

void work_together() {
  const char* wanted = std::getenv("CLUSTERCHECK_CALLS");
  Votes votes = own_votes(wanted == nullptr ? "" : wanted);
  is_in_blocking_call = true;
  make_collective_calls(votes);
  report_tcp_peers();
  list_libraries();
  dprintf(report, "optional begin\nstage done\n");
  make_optional_calls(votes);
  dprintf(report, "optional end\n");
}

// A library spins while it waits in a blocking call, and would starve the ranks that share its CPU.
int rest_if_idle(int events, int timeout_ms) {
  if (is_in_blocking_call && events == 0 && timeout_ms == 0) pause_for(200);
  return events;
}

}  // namespace
}  // namespace cc::trial_helper

// These functions take the place of the C library's and PMIx's own.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
namespace cc::trial_helper {

// A library that gives up tells the launcher, which then kills the other ranks before they can show whether
// they fail too. These two would carry that message.
extern "C" int PMIx_Abort() { fail("the library aborted"); }

extern "C" ssize_t write(int descriptor, const void* data, std::size_t size) {
  constexpr std::size_t pmi2_header = 6;
  const char* bytes = static_cast<const char*>(data);
  for (const std::size_t start : {std::size_t{0}, pmi2_header})
    if (size > start + 9 && std::memcmp(bytes + start, "cmd=abort", 9) == 0) fail("the library aborted");
  const iovec piece{const_cast<void*>(data), size};
  return writev(descriptor, &piece, 1);
}

extern "C" int poll(pollfd* descriptors, nfds_t count, int timeout_ms) {
  const timespec limit{timeout_ms / 1000, timeout_ms % 1000 * 1'000'000L};
  return rest_if_idle(ppoll(descriptors, count, timeout_ms < 0 ? nullptr : &limit, nullptr), timeout_ms);
}

extern "C" int epoll_wait(int descriptor, epoll_event* events, int most, int timeout_ms) {
  return rest_if_idle(epoll_pwait(descriptor, events, most, timeout_ms, nullptr), timeout_ms);
}

}  // namespace cc::trial_helper
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

int main(int count, const char** arguments) {
  using namespace cc::trial_helper;
  if (count != 6 && count != 7) return 2;
  own_file = arguments[1];
  report = open(own_file, O_WRONLY | O_APPEND | O_CREAT, 0600);
  load(arguments[5]);
  initialise(static_cast<int>(take_number(arguments[4])));
  if (count == 7) await_go(arguments[6]);
  exchange_messages(arguments[2]);
  work_together();
  call("MPI_Finalize");
  while (access(arguments[3], F_OK) != 0) pause_for(10'000);
  return 0;
}
