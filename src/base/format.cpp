// Distributions ship no static libfmt, so its engine is compiled here.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include "clustercheck/text.hpp"

namespace cc {

std::string format_packed(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace cc
