#include <cstring>

#include "lib/base/digest.hpp"
#include "site/facts.hpp"

namespace cc::checks::site {
namespace {

constexpr std::size_t most_output = 65536;
constexpr std::size_t most_keys = 200;

Run run_site_check(const Executable& executable, OperationContext& context) {
  const MemoryProgram program(executable.name, from_base64(executable.base64));
  const Millis limit = context.limit - 400ms;
  const Output output =
      run({.argv = {program.path()}, .variables = {{"PATH", search_path()}}, .role = Role::asked_for}, limit,
          most_output);
  Run result;
  const int status = output.status.value_or(0);
  const Strings complaints = split(trim(output.err).empty() ? output.out : output.err, "\r\n");
  if (output.flooded)
    result.broken = text("it printed more than {}", size_text(most_output));
  else if (!output.status)
    result.broken = text("it did not finish within {:g} s", static_cast<double>(limit.count()) / 1000);
  else if (status == 127 && output.err.starts_with(start_failure_mark + program.path()))
    result.broken = "it cannot be started; check its #! line, or its architecture";
  else if (status > 128 && status < 128 + NSIG)
    result.broken = text("it crashed ({})", strsignal(status - 128));
  if (!result.broken.empty()) return result;
  result.status = status;
  if (status != 0) result.message = complaints.empty() ? "" : shorten(complaints.back(), 300);
  try {
    if (status == 0) result.values = parse_values(output.out);
  } catch (const Error& error) {
    result.broken = text("its output is unusable: {}", error.what());
  }
  return result;
}

}  // namespace

Variables parse_values(std::string_view output) {
  Variables values;
  if (trim(output).starts_with("{")) {
    for (const auto& [key, value] : decode<std::map<std::string, Value>>(Value::parse(output)))
      values[key] = value.dump().starts_with("\"") ? decode<std::string>(value) : value.dump();
  } else {
    for (const auto& line : split(output, "\r\n"))
      if (const std::string key(trim(before(line, "=")));
          contains(line, "=") && !key.empty() && key[0] != '#')
        values[key] = trim(after(line, "="));
  }
  if (values.size() > most_keys) throw Error("more than {} keys", most_keys);
  return values;
}

Implementations operations() { return {implement(run_executable, run_site_check)}; }

}  // namespace cc::checks::site
