// A grammar's options by name, and what can be said of a word that is none of them.
#pragma once

#include "clustercheck/launch_options.hpp"

namespace cc {

// "np" for -np, and "mpi" for --mpi=pmix.
std::string option_name(const std::string& word);

class OptionTable {
 public:
  explicit OptionTable(const Grammar& grammar);

  // Null for an unknown name.
  const LaunchOption* find(const std::string& name) const;
  // The full name for an unambiguous abbreviation, as "nodelist" for "nodel"; or else the name itself.
  std::string completion_of(const std::string& name) const;
  // Whether the launcher might read the unknown word as known options: cut short, or as in -qs.
  bool may_hide_known_options(const std::string& word) const;
  // The other launchers that have an option which this one lacks, as in "MPICH and Intel MPI"; or "".
  std::string owners_of(const std::string& name) const;

  // The other launchers' option of that name, if it has one clear meaning that this launcher can express.
  const LaunchOption* foreign(const std::string& name) const;
  // This launcher's option with that meaning, as in "--hostfile"; or "".
  std::string spelling_of(Meaning meaning) const;

 private:
  bool begins_an_option(const std::string& name) const;

  const Grammar& grammar_;
  std::map<std::string, const LaunchOption*> options_;
};

}  // namespace cc
