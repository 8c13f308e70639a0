// Running an image's programs as an ordinary user. Both functions change this process for good, so they are
// for a child. They throw Error with a reason for the user.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

struct Account {
  std::string name, home;
};

// Returns in a further child, while this process waits for that one and then exits as it did. The child is
// process 1 of new namespaces, so all its descendants end with it. Its root is the image, read-only, with
// temporary folders of its own and no network but loopback.
//
// Without root, the user is the owner of an image that they have unpacked. In `folders` and in /etc, what
// only the owner may read is then covered.
Account enter_sandbox(const std::string& image, const Strings& folders);

// For an image that is the running system: root becomes nobody, and any other user stays who they are.
Account give_up_root();

// Only the sandbox's root has this file. Nothing that runs there can do harm, so no setting is withheld.
constexpr const char* sandbox_mark = "/.clustercheck-sandbox";
inline bool is_in_sandbox() {
  static const bool is_inside = Root().exists(sandbox_mark);
  return is_inside;
}

}  // namespace cc
