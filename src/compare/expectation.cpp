// A site's rule for a value: the value itself, a pattern, or bounds.
#include <fnmatch.h>

#include <charconv>
#include <cmath>

#include "compare/compare.hpp"

namespace cc {
namespace {

// "4.1.4" in "Open MPI 4.1.4", and "-3.5" in "-3.5 V".
std::string first_number(std::string_view value) {
  auto start = value.find_first_of("0123456789");
  if (start == std::string_view::npos) return "";
  const auto end = value.find_first_not_of("0123456789.", start);
  if (start == 1 && value.front() == '-') start = 0;
  return std::string(value.substr(start, end - start));
}

std::optional<double> to_decimal(std::string_view number) {
  double parsed = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), parsed);
  return error == std::errc{} && end == number.data() + number.size() ? std::optional(parsed) : std::nullopt;
}

// What a bound's unit stands for, in the unit of the amount; nothing for a unit that is not known.
std::optional<double> scale_of(const std::string& bound, bool is_size) {
  const std::string unit = lower(trim(after(bound, first_number(bound))));
  if (unit.empty()) return is_size ? std::nullopt : std::optional(1.0);
  const std::size_t power = std::string_view("kmgtp").find(unit.front());
  if (power == std::string_view::npos || !one_of(unit.substr(1), {"", "b", "ib"})) return std::nullopt;
  return is_size ? std::pow(1024.0, static_cast<double>(power) - 1)
                 : std::pow(1000.0, static_cast<double>(power) + 1);
}

std::partial_ordering order_of_amount(const std::string& value, const std::string& bound) {
  const bool is_share = bound.ends_with("%");
  const auto own = to_decimal(first_number(is_share ? after(value, "(") : value));
  const auto limit = to_decimal(first_number(bound));
  const auto scale = is_share ? 1 : limit == 0 ? 1 : scale_of(bound, contains(value, "MiB"));
  return own && limit && scale ? *own <=> *limit * *scale : std::partial_ordering::unordered;
}

std::partial_ordering order_of(const std::string& value, const std::string& bound, Form form) {
  if (value == "unlimited") return std::partial_ordering::greater;
  if (form == Form::amount) return order_of_amount(value, bound);
  const std::string number = first_number(value);
  if (number.empty() || first_number(bound).empty()) return std::partial_ordering::unordered;
  if (form != Form::version && to_decimal(number) && to_decimal(first_number(bound))) {
    // 64G is no bound for a value in another unit.
    const std::string bound_unit = after(bound, first_number(bound));
    const std::string value_unit = after(value, number);
    if (!trim(value_unit).starts_with(trim(bound_unit))) return std::partial_ordering::unordered;
    return *to_decimal(number) <=> *to_decimal(first_number(bound));
  }
  // The build of a kernel counts only where the bound names one, as in 6.1.0-18.
  const auto dotted = [](const std::string& version) {
    return replace_all(version.substr(version.find_first_of("0123456789")), "-", ".");
  };
  const std::string own = contains(bound, "-") ? dotted(value) : number;
  return is_older(own, dotted(bound))   ? std::partial_ordering::less
         : is_older(dotted(bound), own) ? std::partial_ordering::greater
                                        : std::partial_ordering::equivalent;
}

bool matches_pattern(const std::string& value, const std::string& pattern) {
  return value == pattern || fnmatch(pattern.c_str(), value.c_str(), FNM_NOESCAPE) == 0;
}

std::string_view sign_of(std::string_view bound) { return bound.substr(0, bound.find_first_not_of("<>=!")); }

bool is_list(Form form) { return form == Form::options || form == Form::inventory; }

bool holds_bound(const std::string& value, std::string_view written, Form form) {
  const std::string_view sign = sign_of(written);
  const std::string bound(trim(written.substr(sign.size())));
  if (sign == "!=") return !matches_pattern(value, bound);
  const std::partial_ordering order = order_of(value, bound, form);
  if (one_of(sign, {"=", "=="}) && matches_pattern(value, bound)) return true;
  if (std::is_eq(order)) return contains(sign, "=");
  return (std::is_lt(order) && contains(sign, "<")) || (std::is_gt(order) && contains(sign, ">"));
}

}  // namespace

bool meets_expectation(const Column& column, const std::string& value, const std::string& expected) {
  if (same_value(column, value, expected)) return true;
  if (value == absent_value) return false;
  const Form form = column.trait->form;
  if (is_list(form)) {
    const Strings present = split(value, form == Form::options ? "," : "\n");
    return all_in(split(expected, ","), [&](const std::string& written) {
      const std::string wanted(trim(written));
      return any_in(present, [&](const std::string& item) {
        return matches_pattern(item, wanted) || before(item, " ") == wanted;
      });
    });
  }
  const std::string_view rule = trim(expected);
  if (sign_of(rule).empty()) return matches_pattern(value, expected);
  return all_in(split(rule, ","),
                [&](const std::string& bound) { return holds_bound(value, trim(bound), form); });
}

std::string flaw_in_expectation(const Column& column, const std::string& expected) {
  if (column.trait->form == Form::amount) {
    const bool is_size =
        any_in(column.values, [](const Column::Entry& entry) { return contains(entry.value, "MiB"); });
    const std::string example = is_size ? "1 MiB (1%)" : "1 (1%)";
    for (const auto& bound : split(expected, ","))
      if (sign_of(trim(bound)).empty() ||
          order_of_amount(example, std::string(trim(bound))) == std::partial_ordering::unordered)
        return text("write a bound such as {} or >=10%", is_size ? ">=20G" : ">=100000");
  }
  if (is_list(column.trait->form) || sign_of(trim(expected)).empty()) return "";
  for (const auto& written : split(expected, ",")) {
    const std::string_view bound = trim(written);
    if (sign_of(bound).empty())
      return text("a comma separates bounds, and '{}' has no sign such as >= before it", bound);
    if (contains_any(sign_of(bound), {"<", ">"}) && first_number(bound).empty())
      return text("the bound '{}' has no number", bound);
  }
  return "";
}

}  // namespace cc
