// Where an image's loader looks for a library after the run paths and LD_LIBRARY_PATH.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

constexpr const char* loader_cache_file = "/etc/ld.so.cache";

// By name, the paths that the content of an ld.so.cache has. Nothing if it is damaged, as for the loader.
std::multimap<std::string, std::string> parse_loader_cache(std::string_view content);

struct LoaderSetup {
  explicit LoaderSetup(const Root& root);

  std::multimap<std::string, std::string> cache;
  Strings default_folders;
  // Those of ld.so.conf. Only ldconfig reads that file, so they count once they are in the cache.
  Strings configured_folders;
};

}  // namespace cc
