// The sandbox's file tree.
#pragma once

#include <sys/types.h>

#include "lib/process/sandbox.hpp"

namespace cc {

constexpr uid_t sandbox_user = 60999;  // and group; distributions give this number to no account
constexpr const char* sandbox_host = "image";

// For the result of a system call.
inline void require_success(long result, const std::string& what) {
  if (result < 0) throw Error("{} ({})", what, errno_text());
}

// This process must be the first in namespaces of its own, and have all rights there.
void change_root_to(const std::string& image, const Account& account, const Strings& folders);

}  // namespace cc
