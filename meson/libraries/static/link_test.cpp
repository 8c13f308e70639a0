// If this links, so do the programs. It is never run.
#include <ares.h>
#include <hwloc.h>
#include <libssh2.h>

#include <string>

#include "stubs.cpp"  // NOLINT(bugprone-suspicious-include)
#ifdef WITH_UNWINDER
#include <elfutils/libdwfl.h>

#include "search_tree.cpp"  // NOLINT(bugprone-suspicious-include)
#endif

int main(int count, char** /*arguments*/) {
#ifdef WITH_UNWINDER
  const Dwfl_Callbacks callbacks{};
  Dwfl* const session = dwfl_begin(&callbacks);
  dwfl_getthread_frames(
      session, dwfl_linux_proc_report(session, 0), [](Dwfl_Frame*, void*) { return 0; }, nullptr);
#endif
  hwloc_topology_t topology = nullptr;
  return hwloc_topology_init(&topology) + hwloc_topology_load(topology) + ares_library_init(0) +
         libssh2_session_handshake(libssh2_session_init(), 0) + std::stoi(std::to_string(count));
}
