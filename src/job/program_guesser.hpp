// Which word of a launch line looks most like the user's program, for the advice to add --program.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

class ProgramGuesser {
 public:
  // "" if no word could be a program.
  std::string operator()(const Strings& words);

 private:
  bool has_hung_ = false;
};

}  // namespace cc
