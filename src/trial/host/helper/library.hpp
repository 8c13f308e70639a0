// The job's MPI library. The helper has no mpi.h: it loads the library, and knows the three ABIs.
#pragma once

#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lib/base/helper.hpp"

namespace cc::trial_helper {

using namespace cc::helper;
using Handle = std::uintptr_t;
using Status = std::array<std::uint64_t, 16>;  // larger than in any ABI

// The constants that differ from ABI to ABI.
struct Abi {
  Handle world, self, byte, integer, sum, no_info, errors_return;
  int read_only, shared_memory, universe_size;
};

inline void* library = nullptr;
inline Abi abi;
inline int report = -1;  // the descriptor of the rank's report
inline int own_rank = 0, world_size = 0;

[[noreturn]] inline void fail(const char* reason) {
  dprintf(report, "error %s\n", reason);
  // It stays, so that the other ranks can still say how far they get.
  for (;;) pause_for(500'000);
}

// Zeroed memory that a message will fill. Asking for all its pages at once is much faster than touching each.
inline void* receive_buffer(std::size_t bytes) {
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) fail("out of memory");
  return memory;
}

// Calls the library's function of that name, whose parameters must have the arguments' types.
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  int (*function)(Arguments...) = nullptr;
  if (!bind_function(library, name, function)) fail(dlerror());
  return function(arguments...);
}

// The text is valid until the next call.
inline const char* describe_error(int code) {
  static std::array<char, 4096> description;
  int length = 0;
  call("MPI_Error_string", code, description.data(), &length);
  for (char& c : description) c = c == '\n' ? ' ' : c;
  return description.data();
}

inline void require_success(int code) {
  if (code != 0) fail(describe_error(code));
}

inline Handle address_of(const char* symbol) { return reinterpret_cast<Handle>(dlsym(library, symbol)); }
inline bool is_open_mpi() { return address_of("ompi_mpi_comm_world") != 0; }

inline Abi abi_of(const char* path) {
  constexpr Abi standard{.world = 0x101,
                         .self = 0x102,
                         .byte = 0x247,
                         .integer = 0x209,
                         .sum = 0x21,
                         .no_info = 0x130,
                         .errors_return = 0x143,
                         .read_only = 16,
                         .shared_memory = 221,
                         .universe_size = 507};
  constexpr Abi mpich{.world = 0x44000000,
                      .self = 0x44000001,
                      .byte = 0x4c00010d,
                      .integer = 0x4c000405,
                      .sum = 0x58000003,
                      .no_info = 0x1c000000,
                      .errors_return = 0x54000001,
                      .read_only = 2,
                      .shared_memory = 1,
                      .universe_size = 0x64400009};
  if (std::strstr(path, "libmpi_abi") != nullptr) return standard;
  if (!is_open_mpi()) return mpich;
  return {.world = address_of("ompi_mpi_comm_world"),
          .self = address_of("ompi_mpi_comm_self"),
          .byte = address_of("ompi_mpi_byte"),
          .integer = address_of("ompi_mpi_int"),
          .sum = address_of("ompi_mpi_op_sum"),
          .no_info = address_of("ompi_mpi_info_null"),
          .errors_return = address_of("ompi_mpi_errors_return"),
          .read_only = 2,
          .shared_memory = 0,
          .universe_size = 6};
}

// One that fails is left to the loader's own search, which then says what is wrong.
inline void load_each(char* paths, int visibility) {
  while (paths != nullptr) {
    char* end = std::strchr(paths, ':');
    if (end != nullptr) *end++ = '\0';
    dlopen(paths, RTLD_LAZY | visibility);
    paths = end;
  }
}

inline void load(const char* path) {
  dprintf(report, "stage loading\n");
  load_each(std::getenv("CLUSTERCHECK_FIRST"), RTLD_LOCAL);
  load_each(std::getenv("CLUSTERCHECK_BESIDE"), RTLD_GLOBAL);
  library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
  if (library == nullptr || address_of("MPI_Init") == 0) fail(dlerror());
  abi = abi_of(path);
}

inline void initialise(int announced_size) {
  dprintf(report, "stage initialising\n");
  require_success(call<int*, char***>("MPI_Init", nullptr, nullptr));
  for (const Handle communicator : {abi.world, abi.self})
    call("MPI_Comm_set_errhandler", communicator, abi.errors_return);
  require_success(call("MPI_Comm_rank", abi.world, &own_rank));
  require_success(call("MPI_Comm_size", abi.world, &world_size));
  dprintf(report, "world %d %d\n", own_rank, world_size);
  if (announced_size != 0 && announced_size != world_size) fail("the world has the wrong size");
}

// A request that may be tested again after it is complete.
struct Request {
  Handle handle = 0;
  int is_complete = 0;

  bool test() {
    Status status{};
    if (is_complete == 0) require_success(call("MPI_Test", &handle, &is_complete, &status));
    return is_complete != 0;
  }
};

}  // namespace cc::trial_helper
