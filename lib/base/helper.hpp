// For helpers: the small dynamic programs that load a host's own libraries, which the static probe cannot.
// They have no C++ library, and of the C library only what meson/helpers/libc.cpp lists.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <ctime>

namespace cc::helper {

// Reads the digits at `cursor`, and moves it past them and one separator.
inline std::uint64_t take_number(const char*& cursor) {
  std::uint64_t number = 0;
  for (; *cursor >= '0' && *cursor <= '9'; ++cursor)
    number = number * 10 + static_cast<unsigned>(*cursor - '0');
  if (*cursor != '\0') ++cursor;
  return number;
}

inline void pause_for(long microseconds) {
  const timespec time{0, microseconds * 1000};
  nanosleep(&time, nullptr);
}

// Returns whether the library has the function.
template <class Function>
bool bind_function(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace cc::helper
