// Finds libraries inside an image as its loader would, by reading alone.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

class Linker {
 public:
  // `folders` are searched as if they were on LD_LIBRARY_PATH.
  Linker(Root root, Strings folders);

  // The missing or truncated files among those that `path` needs, directly or through its libraries.
  Strings lacking(const std::string& path);

 private:
  std::optional<std::string> locate(const std::string& name, const Strings& first);

  Root root_;
  Strings folders_;
  std::map<std::string, bool> is_library_;  // by path, since many files need the same libraries
};

}  // namespace cc
