// How the user can let a trial see a program that is hidden. Each piece of advice is "", or sentences after a
// blank.
#pragma once

#include "clustercheck/launch.hpp"

namespace cc {

class Adviser {
 public:
  // Names the --program to add, if one of the words looks like a program.
  std::string to_name_program(const Strings& words);
  // For a container that a trial may not enter.
  std::string on_container(const ContainerCall& call);
  // For the case that the program turns out to be a wrapper.
  std::string on_program(const Program& program, const Strings& named_programs);

 private:
  std::string likeliest_program(const Strings& words);

  bool has_hung_ = false;
};

}  // namespace cc
