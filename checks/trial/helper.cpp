// The MPI part of the stand-in. It has no mpi.h: it loads the job's library, and knows the three ABIs.
//
//   helper REPORT NEIGHBOURS RELEASE SIZE LIBRARY [GO]
//
// It appends a line to REPORT at each step, and waits for no rank but its peers. SIZE is the number of
// ranks that the launcher announced, or 0. The ranks of one host find each other in NEIGHBOURS. It ends
// once RELEASE exists, since a launcher stops the whole job when one rank leaves early. With GO, it
// sends nothing until that file exists.
#include "lib/base/helper.hpp"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

using namespace cc::helper;
using Handle = std::uintptr_t;
using Status = std::array<std::uint64_t, 16>;  // larger than in any ABI

constexpr int small_bytes = 8, large_bytes = 1 << 20;
constexpr int most_ranks_for_all_pairs = 9;
constexpr int far_tag = 0, neighbour_tag = 2, unused_tag = 4;

int report = -1;

struct Mpi {
  int (*init)(int*, char***);
  int (*set_error_handler)(Handle, Handle);
  int (*rank)(Handle, int*);
  int (*size)(Handle, int*);
  int (*send)(const void*, int, Handle, int, int, Handle, Handle*);
  int (*receive)(void*, int, Handle, int, int, Handle, Handle*);
  int (*test)(Handle*, int*, Status*);
  int (*probe)(int, int, Handle, int*, Status*);
  int (*describe_error)(int, char*, int*);
  int (*finalize)();
  Handle world, byte, errors_return;
};
Mpi mpi;
int own_rank = 0, world_size = 0;

[[noreturn]] void fail(const char* reason) {
  dprintf(report, "error %s\n", reason);
  // It stays, so that the other ranks can still say how far they get.
  for (;;) pause_for(500'000);
}

void require_success(int code) {
  if (code == 0) return;
  std::array<char, 4096> description{};
  int length = 0;
  mpi.describe_error(code, description.data(), &length);
  for (char& c : description) c = c == '\n' ? ' ' : c;
  fail(description.data());
}

void choose_handles(void* library, const char* path) {
  const auto address_of = [&](const char* name) { return reinterpret_cast<Handle>(dlsym(library, name)); };
  if (std::strstr(path, "libmpi_abi") != nullptr) {
    mpi.world = 0x101;
    mpi.byte = 0x247;
    mpi.errors_return = 0x143;
  } else if (address_of("ompi_mpi_comm_world") != 0) {
    mpi.world = address_of("ompi_mpi_comm_world");
    mpi.byte = address_of("ompi_mpi_byte");
    mpi.errors_return = address_of("ompi_mpi_errors_return");
  } else {
    mpi.world = 0x44000000;
    mpi.byte = 0x4c00010d;
    mpi.errors_return = 0x54000001;
  }
}

void load(const char* path) {
  dprintf(report, "stage loading\n");
  void* library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
  if (library == nullptr) fail(dlerror());
  const bool whole =
      bind_function(library, "MPI_Init", mpi.init) &&
      bind_function(library, "MPI_Comm_set_errhandler", mpi.set_error_handler) &&
      bind_function(library, "MPI_Comm_rank", mpi.rank) &&
      bind_function(library, "MPI_Comm_size", mpi.size) && bind_function(library, "MPI_Isend", mpi.send) &&
      bind_function(library, "MPI_Irecv", mpi.receive) && bind_function(library, "MPI_Test", mpi.test) &&
      bind_function(library, "MPI_Iprobe", mpi.probe) &&
      bind_function(library, "MPI_Error_string", mpi.describe_error) &&
      bind_function(library, "MPI_Finalize", mpi.finalize);
  if (!whole) fail(dlerror());
  choose_handles(library, path);
}

void initialise(int announced_size) {
  dprintf(report, "stage initialising\n");
  require_success(mpi.init(nullptr, nullptr));
  mpi.set_error_handler(mpi.world, mpi.errors_return);
  require_success(mpi.rank(mpi.world, &own_rank));
  require_success(mpi.size(mpi.world, &world_size));
  dprintf(report, "world %d %d\n", own_rank, world_size);
  if (announced_size != 0 && announced_size != world_size) fail("the world has the wrong size");
}

// A peer may still need this rank's library to answer.
void let_library_work() {
  int found = 0;
  Status status{};
  mpi.probe(own_rank, unused_tag, mpi.world, &found, &status);
}

void await_go(const char* file) {
  while (access(file, F_OK) != 0) {
    let_library_work();
    pause_for(5000);
  }
}

// What has come in over TCP tells whether the library really used RDMA. Old kernels do not count it.
void report_tcp_bytes() {
  constexpr int most_descriptors = 1024;
  unsigned long long bytes = 0;
  for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
    tcp_info counters{};
    socklen_t length = sizeof counters;
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &counters, &length) != 0) continue;
    if (length <= offsetof(tcp_info, tcpi_bytes_received)) return;
    bytes += counters.tcpi_bytes_received;
  }
  dprintf(report, "tcp %llu\n", bytes);
}

// A message is marked at its last byte, and at this distance from there back to its start.
constexpr int mark_distance = 32771;
char pattern_at(int sender, int position) { return static_cast<char>(sender + position % 251); }

// A small message each way, and then perhaps a large one.
class Exchange {
 public:
  void begin(int peer, int tag, bool with_large, const char* outgoing) {
    peer_ = peer;
    tag_ = tag;
    with_large_ = with_large;
    outgoing_ = outgoing;
    incoming_ = static_cast<char*>(std::calloc(with_large ? large_bytes : small_bytes, 1));
    if (incoming_ == nullptr) fail("out of memory");
    dprintf(report, "peer %d\n", peer);
    post(small_bytes);
  }

  bool is_done() const { return bytes_ == 0; }

  void advance() {
    if (is_done()) return;
    Status status{};
    for (std::size_t side = 0; side < requests_.size(); ++side)
      if (complete_[side] == 0) require_success(mpi.test(&requests_[side], &complete_[side], &status));
    if (complete_[0] == 0 || complete_[1] == 0) return;
    verify();
    if (bytes_ == small_bytes && with_large_) {
      dprintf(report, "small %d\n", peer_);
      return post(large_bytes);
    }
    dprintf(report, "met %d\n", peer_);
    bytes_ = 0;
  }

 private:
  void post(int bytes) {
    bytes_ = bytes;
    requests_ = {};
    complete_ = {};
    const int tag = tag_ + (bytes == large_bytes ? 1 : 0);
    require_success(mpi.receive(incoming_, bytes, mpi.byte, peer_, tag, mpi.world, &requests_[0]));
    require_success(mpi.send(outgoing_, bytes, mpi.byte, peer_, tag, mpi.world, &requests_[1]));
  }

  void verify() const {
    for (int position = bytes_ - 1; position >= 0; position -= mark_distance)
      if (incoming_[position] != pattern_at(peer_, position)) fail("a message arrived damaged");
  }

  int peer_ = 0, tag_ = 0, bytes_ = 0;
  bool with_large_ = false;
  const char* outgoing_ = nullptr;
  char* incoming_ = nullptr;
  std::array<Handle, 2> requests_{};
  std::array<int, 2> complete_{};
};

class Rank {
 public:
  explicit Rank(const char* neighbours) : neighbours_(open(neighbours, O_RDWR | O_CREAT | O_APPEND, 0600)) {
    if (outgoing_ == nullptr) fail("out of memory");
    for (const int bytes : {small_bytes, large_bytes})
      for (int position = bytes - 1; position >= 0; position -= mark_distance)
        outgoing_[position] = pattern_at(own_rank, position);
    dprintf(report, "stage exchanging\n");
    meet_far_peers();
    meet_earlier_neighbour();
  }

  void serve_until_released(const char* release) {
    bool was_done = false;
    while (!was_done || access(release, F_OK) != 0) {
      meet_later_neighbour();
      bool done = true;
      for (Exchange& exchange : exchanges_) {
        exchange.advance();
        done = done && exchange.is_done();
      }
      if (done && !was_done) report_tcp_bytes();
      if (done != was_done) dprintf(report, done ? "stage done\n" : "stage exchanging\n");
      was_done = done;
      if (done) let_library_work();
      // Waking often would starve the ranks that are still starting.
      pause_for(done ? 20'000 : 1000 + 100 * std::min(world_size, 64));
    }
  }

 private:
  void meet(int peer, int tag, bool with_large) {
    exchanges_[count_++].begin(peer, tag, with_large, outgoing_);
  }

  // A small job tries every pair. A large one tries four distances, each both ways round.
  void meet_far_peers() {
    const int half = world_size / 2;
    for (int distance = 1; distance <= half; ++distance) {
      const bool with_large = world_size <= most_ranks_for_all_pairs || distance == 1 || distance == half;
      if (!with_large && distance != 2 && distance != half / 2 + 1) continue;
      meet((own_rank + distance) % world_size, far_tag, with_large);
      if (2 * distance != world_size)
        meet((own_rank + world_size - distance) % world_size, far_tag, with_large);
    }
  }

  // Each rank appends its number, and meets the ranks before and after it in the file.
  void meet_earlier_neighbour() {
    constexpr off_t entry = sizeof own_rank;
    if (write(neighbours_, &own_rank, entry) != entry) return;
    next_entry_ = lseek(neighbours_, 0, SEEK_CUR);
    int peer = 0;
    if (next_entry_ > entry && pread(neighbours_, &peer, entry, next_entry_ - 2 * entry) == entry)
      meet(peer, neighbour_tag, true);
  }

  void meet_later_neighbour() {
    int peer = 0;
    if (next_entry_ == 0 || pread(neighbours_, &peer, sizeof peer, next_entry_) != sizeof peer) return;
    next_entry_ = 0;
    meet(peer, neighbour_tag, true);
  }

  char* outgoing_ = static_cast<char*>(std::calloc(large_bytes, 1));
  int neighbours_;
  off_t next_entry_ = 0;
  std::array<Exchange, 10> exchanges_{};
  std::size_t count_ = 0;
};

}  // namespace

// A library that gives up tells the launcher, which then kills the other ranks before they can show whether
// they fail too. These two take the place of the functions that would carry that message.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int PMIx_Abort() { fail("the library aborted"); }

extern "C" ssize_t write(int descriptor, const void* data, std::size_t size) {
  constexpr std::size_t pmi2_header = 6;
  const char* bytes = static_cast<const char*>(data);
  for (const std::size_t start : {std::size_t{0}, pmi2_header})
    if (size > start + 9 && std::memcmp(bytes + start, "cmd=abort", 9) == 0) fail("the library aborted");
  const iovec piece{const_cast<void*>(data), size};
  return writev(descriptor, &piece, 1);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

int main(int count, const char** arguments) {
  if (count != 6 && count != 7) return 2;
  report = open(arguments[1], O_WRONLY | O_APPEND | O_CREAT, 0600);
  load(arguments[5]);
  initialise(static_cast<int>(take_number(arguments[4])));
  if (count == 7) await_go(arguments[6]);
  Rank(arguments[2]).serve_until_released(arguments[3]);
  mpi.finalize();
  return 0;
}
