// The checks in this build, and the explanation of every finding code.
#pragma once

#include "clustercheck/check.hpp"

namespace cc {

struct RegisteredCheck {
  std::string name;
  const Check& check;
};

// In the order of checks/meson.build.
const std::vector<RegisteredCheck>& all_checks();
// The operations that every probe has.
Implementations host_operations();
// The same, and those that only the head has.
Implementations head_operations();

struct Explanation {
  std::string code, title, body;
};
// From the codes.md pages.
const std::vector<Explanation>& explanations();
const Explanation* explanation_of(std::string_view code);

}  // namespace cc
