#pragma once

#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest/doctest.h>

#include <ostream>

#include "clustercheck/text.hpp"

// The message of the Error that the function throws, or "".
inline std::string error_of(const auto& function) {
  try {
    function();
  } catch (const cc::Error& error) {
    return error.what();
  }
  return "";
}
