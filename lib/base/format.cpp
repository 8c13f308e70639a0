// Distributions ship no static libfmt, so its engine is compiled here.
#define FMT_HEADER_ONLY
// No text depends on the locale, whose support would be a sixth of the probe. fmt 11 renamed the switch.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#define FMT_USE_LOCALE 0
#include <fmt/format.h>

#include "lib/base/text.hpp"

namespace cc {

std::string format_packed(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace cc
