#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::paths {

struct PathArguments {
  std::string path;  // ~ is the home directory
  CC_FIELDS(path)
};

struct Directory {
  bool exists = false, enterable = false;
  // Of the nearest folder above it that exists, where it does not.
  bool writable = false, out_of_inodes = false;
  std::int64_t free_bytes = 0;  // capped, since plenty is all that matters
  CC_FIELDS(exists, enterable, writable, out_of_inodes, free_bytes)
};

// One path at a time, so that a mount that hangs costs one result.
inline constexpr Operation<PathArguments, Directory> examine_directory{"paths.directory"};

}  // namespace cc::checks::paths
