#include "lib/base/files.hpp"
#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const std::string target = cc::environment("FUZZ_TARGET");
  cc::fuzz(target, {data, size});
  return 0;
}
