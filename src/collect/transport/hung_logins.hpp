// The hosts whose last login hung in an rc file. Nothing of ours runs there yet, so nothing can end that
// shell, and each run from cron would add one. So the head remembers such hosts, and first tries them with a
// terminal, whose hangup ends the shell.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

class HungLogins {
 public:
  HungLogins();

  bool has_hung(const std::string& destination) const { return has(remembered_, note_of(destination)); }
  static void remember(const std::string& destination);
  void forget(const std::string& destination) const;

 private:
  static std::string note_of(const std::string& destination) { return replace_all(destination, "/", "_"); }

  Strings remembered_;
};

}  // namespace cc
