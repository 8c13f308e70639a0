// Spares most hosts their own `ssh -G`, which costs the head a third of what the login does.
#pragma once

#include "lib/ssh/openssh.hpp"

namespace cc {

// Hosts that match the same Host patterns get the same lines of the configuration. Once ssh has given
// two such hosts the same set-up but for their names, that set-up holds for the rest. If anything else can
// tell hosts apart, such as a Match block, ssh is asked about every host.
class SshSetups {
 public:
  // The first `learn` runs ssh once more, and waits for it up to `patience`.
  SshSetups(Strings ssh, Millis patience) : ssh_(std::move(ssh)), patience_(patience) {}
  // Records what `ssh -G` said.
  void learn(const SshTarget& target, const SshSetup& setup);
  // Nothing if ssh must be asked.
  std::optional<SshSetup> infer(const SshTarget& target);

 private:
  struct Kind {
    SshSetup first;
    std::string first_name;
    bool confirmed = false, varies = false;
  };
  void read_patterns(const SshTarget& any_target);
  Kind* kind_of(const SshTarget& target);

  Strings ssh_;
  Millis patience_;
  bool has_read_ = false;
  std::optional<Strings> patterns_;  // nothing if the Host patterns alone do not decide the set-up
  std::map<std::string, Kind> kinds_;
};

}  // namespace cc
