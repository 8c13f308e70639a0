// The branches of a script, as far as its text shows them. Where that is unclear, a line counts as in a
// branch.
#pragma once

#include "lib/base/text.hpp"

namespace cc::script {

struct OutlineLine {
  std::string code;         // without a comment
  std::string conditions;   // the lines that decide whether it runs; "" if it always does
  bool is_guarded = false;  // the script looks at its status
};
using Outline = std::vector<OutlineLine>;

// For a shell or Python.
Outline outline_of(const std::string& script);

}  // namespace cc::script
