// Hashes, base64 and random tokens.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

std::string sha256(std::string_view data);
std::string hmac_sha1(std::string_view key, std::string_view data);
// Twelve hex digits of SHA-256: enough to tell files apart, short enough to print.
std::string short_digest(std::string_view data);
std::string to_base64(std::string_view data);
// Empty for invalid input.
std::string from_base64(std::string_view encoded);
// Sixteen unpredictable hex digits.
std::string random_token();

}  // namespace cc
