// The parsers that this project wrote. Each target accepts any bytes, and throws std::logic_error
// if a parser breaks one of its promises.
#pragma once

#include <string_view>

namespace cc {

// `target` is hostfile, ranges, launch-line or protocol.
void fuzz(std::string_view target, std::string_view input);

}  // namespace cc
