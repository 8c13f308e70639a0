// Takes the secrets out of a run's quotations, before any report or snapshot is made of it. A rank's words
// reach the head through the launcher, and only the rank's own host knows the values that it may have
// printed. So the hosts are sent the quotations, and say which parts are theirs to hide.
#pragma once

#include "model/snapshot.hpp"

namespace cc {

class Hiding {
 public:
  // This process must have the launcher's environment. The snapshot must outlive this.
  explicit Hiding(const Snapshot& snapshot);

  // For the quotations that no host has been asked about. No tasks if there are none.
  Tasks questions(const Evidence& evidence);
  // Takes the answers out of the evidence.
  void learn_answers(Evidence& evidence);
  // What a host quotes is left out if the hosts could not be asked in time.
  void apply_to(Snapshot& snapshot) const;
  std::string hide(const std::string& words) const;

 private:
  const Inquiry& inquiry_;
  SecretsQuestion question_;
  Secrets secrets_;
  std::set<std::string> asked_, answered_;
};

// The snapshot's file, without the values that the launch line gives to settings outside the allow-list.
std::string write_without_secrets(Snapshot snapshot);

}  // namespace cc
