// Whether a value has changed only as a round of patches would change it.
#include "compare/compare.hpp"

namespace cc {
namespace {

// The runs of digits and of letters, ordered as rpm and dpkg order them: a tilde comes before the end, and
// letters come before numbers.
std::vector<std::tuple<int, std::int64_t, std::string>> parts_of(std::string_view version) {
  enum { tilde, end, letters, number };
  std::vector<std::tuple<int, std::int64_t, std::string>> parts;
  const auto is_letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; };
  if (!contains(version, ":")) parts.emplace_back(number, 0, "");
  while (!version.empty()) {
    const bool is_number = is_digit(version.front());
    const std::string_view run(version.begin(), is_number ? std::ranges::find_if_not(version, is_digit)
                                                          : std::ranges::find_if_not(version, is_letter));
    if (is_number) parts.emplace_back(number, to_integer(run).value_or(0), "");
    if (!is_number && !run.empty()) parts.emplace_back(letters, 0, run);
    if (version.front() == '~') parts.emplace_back(tilde, 0, "");
    // The package's release counts only between equal versions.
    if (version.front() == '-') parts.emplace_back(end, 1, "");
    version.remove_prefix(std::max<std::size_t>(run.size(), 1));
  }
  parts.emplace_back(end, 0, "");
  return parts;
}

// Kernels and libraries have their version in their name, so an update replaces the package.
std::string without_numbers(std::string name) {
  std::erase_if(name, [](char c) { return is_digit(c) || c == '.'; });
  return name;
}

Variables latest_versions_in(const std::string& inventory) {
  Variables latest;
  for (const auto& line : split(inventory, "\n")) {
    std::string& version = latest[without_numbers(before(line, " "))];
    if (version.empty() || parts_of(version) < parts_of(after(line, " "))) version = after(line, " ");
  }
  return latest;
}

}  // namespace

bool is_update(const Trait& trait, const std::string& old, const std::string& now) {
  if (trait.patching != Patching::raises) return false;
  if (trait.form != Form::inventory) {
    const auto name_in = [](const std::string& value) {
      return value.substr(0, value.find_first_of("0123456789"));
    };
    return name_in(old) == name_in(now) && parts_of(old) < parts_of(now);
  }
  const Variables installed = latest_versions_in(now);
  return all_in(latest_versions_in(old), [&](const auto& package) {
    const auto found = installed.find(package.first);
    return found != installed.end() && parts_of(package.second) <= parts_of(found->second);
  });
}

}  // namespace cc
