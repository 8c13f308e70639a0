// From a command line that was refused to the one that was probably meant.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

// The refusal, with the corrected command if one of the common mistakes explains it. Such a command is only
// shown if it would itself be accepted.
std::string with_correction(const std::string& refusal, const Strings& arguments);

}  // namespace cc
