#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::site {

struct Executable {
  std::string name, base64;
  CC_FIELDS(name, base64)
};

struct Run {
  int status = 0;
  Quotation message;  // with a non-zero status
  Quotation broken;   // why the executable neither passed nor failed, such as a crash
  Marked<TextKind::remark, Variables> values;
  CC_FIELDS(status, message, broken, values)
};

inline constexpr Operation<Executable, Run> run_executable{"site.run"};

// Reads key=value lines or one JSON object. Throws Error for broken JSON and too many keys.
Variables parse_values(std::string_view output);

}  // namespace cc::checks::site
