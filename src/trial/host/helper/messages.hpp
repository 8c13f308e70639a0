// Messages between pairs of ranks. No call here blocks, so a rank can always say which peer it waits for.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "trial/host/helper/library.hpp"

namespace cc::trial_helper {

constexpr int small_bytes = 8, large_bytes = 1 << 20;
constexpr int most_ranks_for_all_pairs = 9;
constexpr int far_tag = 0, neighbour_tag = 2, unused_tag = 4;

// A message is marked at its last byte, and at this distance from there back to its start.
constexpr int mark_distance = 32771;
inline char pattern_at(int sender, int position) { return static_cast<char>(sender + position % 251); }

// A small message each way, and then perhaps a large one.
class Exchange {
 public:
  void begin(int peer, int tag, bool with_large, const char* outgoing) {
    peer_ = peer;
    tag_ = tag;
    with_large_ = with_large;
    outgoing_ = outgoing;
    incoming_ = static_cast<char*>(receive_buffer(with_large ? large_bytes : small_bytes));
    dprintf(report, "peer %d\n", peer);
    post(small_bytes);
  }

  bool is_done() const { return bytes_ == 0; }

  void advance() {
    if (is_done()) return;
    const bool has_arrived = receiving_.test();
    if (!sending_.test() || !has_arrived) return;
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
    receiving_ = sending_ = {};
    const int tag = tag_ + (bytes == large_bytes ? 1 : 0);
    require_success(call("MPI_Irecv", incoming_, bytes, abi.byte, peer_, tag, abi.world, &receiving_.handle));
    require_success(call("MPI_Isend", outgoing_, bytes, abi.byte, peer_, tag, abi.world, &sending_.handle));
  }

  void verify() const {
    for (int position = bytes_ - 1; position >= 0; position -= mark_distance)
      if (incoming_[position] != pattern_at(peer_, position)) fail("a message arrived damaged");
  }

  int peer_ = 0, tag_ = 0, bytes_ = 0;
  bool with_large_ = false;
  const char* outgoing_ = nullptr;
  char* incoming_ = nullptr;
  Request receiving_, sending_;
};

// All the exchanges of this rank.
class Messages {
 public:
  explicit Messages(const char* neighbours)
      : neighbours_(open(neighbours, O_RDWR | O_CREAT | O_APPEND, 0600)) {
    if (outgoing_ == nullptr) fail("out of memory");
    for (const int bytes : {small_bytes, large_bytes})
      for (int position = bytes - 1; position >= 0; position -= mark_distance)
        outgoing_[position] = pattern_at(own_rank, position);
    dprintf(report, "stage exchanging\n");
    meet_far_peers();
    meet_earlier_neighbour();
  }

  // Returns whether every exchange that has begun is over. A later neighbour may still begin one.
  bool advance() {
    meet_later_neighbour();
    bool are_done = true;
    for (Exchange& exchange : exchanges_) {
      exchange.advance();
      are_done = are_done && exchange.is_done();
    }
    return are_done;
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

}  // namespace cc::trial_helper
