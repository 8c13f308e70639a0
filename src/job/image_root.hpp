// The folder that --root names.
#pragma once

#include <string>

namespace cc {

// The folder's real path. Throws Error for anything else, and says how to get a folder from an archive.
std::string find_image_root(const std::string& path);

}  // namespace cc
