// What a corrected launch is made of.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Changes to a launch that should let it run.
struct Cure {
  Settings settings;
  HostIds hosts;         // that stay in the list
  std::string hostfile;  // the text of the new list, if a setting with the key "hosts" names one
  int ranks = 0;         // that the corrected launch is to start
  // Equal for equal cures, and free of the launch line's secrets.
  std::string digest() const;
};

}  // namespace cc
