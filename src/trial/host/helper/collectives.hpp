// The calls that all ranks make together. Each is reported before it is made, since it may never return.
#pragma once

#include <cstdlib>

#include "trial/host/helper/messages.hpp"

namespace cc::trial_helper {

inline int try_window() {
  static std::array<char, 4096> memory;
  Handle window = 0;
  const int code = call("MPI_Win_create", memory.data(), memory.size(), 1, abi.no_info, abi.world, &window);
  return code != 0 ? code : call("MPI_Win_free", &window);
}

inline int allocate_window(const char* function, std::size_t bytes, Handle communicator) {
  void* memory = nullptr;
  Handle window = 0;
  const int code = call(function, bytes, 1, abi.no_info, communicator, &memory, &window);
  return code != 0 ? code : call("MPI_Win_free", &window);
}

inline int try_allocated_window() { return allocate_window("MPI_Win_allocate", 4096, abi.world); }

// The size of the program's own window is not known.
inline int try_shared_window() {
  constexpr std::size_t bytes_per_rank = 8U << 20U;
  Handle host = 0;
  const int code = call("MPI_Comm_split_type", abi.world, abi.shared_memory, 0, abi.no_info, &host);
  return code != 0 ? code : allocate_window("MPI_Win_allocate_shared", bytes_per_rank, host);
}

// A file of the trial's own, since a library may put a lock file beside any file that it opens.
inline const char* own_file = nullptr;
inline int try_file() {
  Handle file = 0;
  const int code = call("MPI_File_open", abi.self, own_file, abi.read_only, abi.no_info, &file);
  return code != 0 ? code : call("MPI_File_close", &file);
}

// Nothing is spawned. Only Open MPI refuses a spawn for lack of slots, and tells how many there are.
inline int count_slots() {
  int* slots = nullptr;
  int is_known = 0;
  if (is_open_mpi() && call("MPI_Comm_get_attr", abi.world, abi.universe_size, &slots, &is_known) == 0 &&
      is_known != 0)
    dprintf(report, "slots %d\n", *slots);
  return 0;
}

// A call that fails on some clusters that are healthy for other programs. `attempt` returns MPI's code.
struct OptionalCall {
  const char* name;
  int (*attempt)();
};
constexpr std::array optional_calls{
    OptionalCall{"MPI_Comm_spawn", count_slots}, OptionalCall{"MPI_File_open", try_file},
    OptionalCall{"MPI_Win_create", try_window}, OptionalCall{"MPI_Win_allocate", try_allocated_window},
    OptionalCall{"MPI_Win_allocate_shared", try_shared_window}};
// For each of optional_calls, how many ranks want it.
using Votes = std::array<int, optional_calls.size()>;

// `wanted` has names, each followed by a blank.
inline Votes own_votes(const char* wanted) {
  Votes votes{};
  for (std::size_t index = 0; index < votes.size(); ++index) {
    const char* name = optional_calls[index].name;
    const char* found = std::strstr(wanted, name);
    votes[index] = found != nullptr && found[std::strlen(name)] == ' ' ? 1 : 0;
  }
  return votes;
}

// Sums `count` numbers over all ranks, and checks the sums. Any votes are summed in place of the first ones.
// Only some numbers are set, as in a message, since touching every page would cost more than the call.
inline void sum_up(int count, Votes* votes) {
  constexpr int period = 251, distance = mark_distance / sizeof(int);
  int* terms = static_cast<int*>(std::calloc(count, sizeof(int)));
  if (terms == nullptr) fail("out of memory");
  int* sums = static_cast<int*>(receive_buffer(count * sizeof(int)));
  const int first = votes == nullptr ? 0 : static_cast<int>(votes->size());
  for (int at = 0; at < first; ++at) terms[at] = (*votes)[at];
  for (int at = count - 1; at >= first; at -= distance) terms[at] = 1 + own_rank % period + at % period;
  require_success(call("MPI_Allreduce", terms, sums, count, abi.integer, abi.sum, abi.world));
  int of_ranks = 0;
  for (int rank = 0; rank < world_size; ++rank) of_ranks += 1 + rank % period;
  for (int at = count - 1; at >= first; at -= distance)
    if (sums[at] != of_ranks + world_size * (at % period)) fail("the sum is wrong");
  for (int at = 0; at < first; ++at) (*votes)[at] = sums[at];
}

// These are the blocking calls, since a library has other code for the nonblocking ones. Counts the votes.
inline void make_collective_calls(Votes& votes) {
  dprintf(report, "call MPI_Barrier\n");
  require_success(call("MPI_Barrier", abi.world));
  dprintf(report, "call MPI_Allreduce of 8 bytes\n");
  sum_up(small_bytes / sizeof(int), nullptr);
  dprintf(report, "call MPI_Allreduce of 1 MiB\n");
  sum_up(large_bytes / sizeof(int), &votes);
  dprintf(report, "call\n");
}

// All ranks must take part, so a call that only some programs of the job import is left out.
inline void make_optional_calls(const Votes& votes) {
  for (std::size_t index = 0; index < votes.size(); ++index) {
    if (votes[index] != world_size) continue;
    dprintf(report, "call %s\n", optional_calls[index].name);
    if (const int code = optional_calls[index].attempt(); code != 0)
      dprintf(report, "refused %s\n", describe_error(code));
  }
}

}  // namespace cc::trial_helper
