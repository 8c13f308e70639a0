// A launcher that objects to a value quotes it.
#include <nlohmann/json.hpp>

#include "redact/redaction.hpp"

namespace cc {
namespace {

void hide_in_quotations(nlohmann::json& node, bool is_quotation, const Strings& secrets) {
  if (node.is_structured())
    for (const auto& [name, value] : node.items())
      hide_in_quotations(value, is_quotation || one_of(name, {"launcher_lines", "said", "error"}), secrets);
  if (!node.is_string() || !is_quotation) return;
  for (const auto& secret : secrets) node = replace_all(node.get<std::string>(), secret, "HIDDEN");
}

}  // namespace

std::string without_secrets(const std::string& snapshot, Strings secrets) {
  constexpr std::size_t shortest_secret = 4;  // a value such as 1 is in many a sentence
  std::erase_if(secrets, [](const std::string& secret) { return secret.size() < shortest_secret; });
  if (secrets.empty()) return snapshot;
  nlohmann::json file = nlohmann::json::parse(snapshot);
  hide_in_quotations(file, false, secrets);
  return file.dump() + "\n";
}

}  // namespace cc
