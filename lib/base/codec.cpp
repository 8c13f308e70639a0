#include "lib/base/codec.hpp"

#include <nlohmann/json.hpp>

namespace cc {
namespace {

// The library copies and prints recursively, so deep nesting would overflow the stack.
void refuse_deep_nesting(std::string_view source) {
  constexpr int deepest = 64;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const char c = source[at];
    if (c == '"')
      in_string = !in_string;
    else if (in_string)
      at += c == '\\' ? 1 : 0;
    else if (c == ']' || c == '}')
      --depth;
    else if ((c == '[' || c == '{') && ++depth > deepest)
      throw Error("nested more than {} levels deep", deepest);
  }
}

const codec::Json& expect(const codec::Json& node, bool fits, std::string_view wanted) {
  if (!fits) throw Error("expected {}, found {}", wanted, shorten(node.dump(), 40));
  return node;
}

codec::Json rewritten(const codec::Json& node, const Shape& shape, const Rewrite& rewrite) {
  static const Shape free_text;
  const auto entry = [&](std::size_t position) -> const Shape& {
    return shape.entries.empty() ? free_text : shape.entries[std::min(position, shape.entries.size() - 1)];
  };
  if (node.is_string()) return rewrite(node.get_ref<const std::string&>(), shape);
  if (!node.is_structured()) return node;
  codec::Json result(node.type());
  if (node.is_array()) {
    for (const auto& item : node) result.push_back(rewritten(item, entry(result.size()), rewrite));
    return result;
  }
  for (const auto& [key, value] : node.items()) {
    const auto member = shape.members.find(key);
    const bool is_described = member != shape.members.end();
    result[is_described && !shape.is_map ? key : rewrite(key, shape)] =
        rewritten(value, is_described ? member->second : entry(0), rewrite);
  }
  return result;
}

}  // namespace

Value rewrite_strings(const Value& value, const Shape& shape, const Rewrite& rewrite) {
  return Value(std::make_shared<const codec::Json>(rewritten(*value.node(), shape, rewrite)));
}

std::size_t position_of_name(const Strings& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("'{}' is not one of {}", shorten(name, 40), join(names, ", "));
  return static_cast<std::size_t>(found - names.begin());
}

Value Value::parse(std::string_view source) {
  refuse_deep_nesting(source);
  try {
    return Value(std::make_shared<const nlohmann::json>(nlohmann::json::parse(source)));
  } catch (const nlohmann::json::exception& error) {
    throw Error("{}", shorten(after(error.what(), "] "), 160));
  }
}

std::string Value::dump() const {
  return node_ ? node_->dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) : "null";
}

namespace codec {

Strings names_in_files(const char* fields, const char* saved_names) {
  Strings names = split(fields, ", ");
  for (const auto& pair : split(saved_names))
    std::ranges::replace(names, before(pair, "="), after(pair, "="));
  return names;
}

std::shared_ptr<Json> new_node() { return std::make_shared<Json>(); }
void put_flag(Json& node, bool value) { node = value; }
void put_integer(Json& node, std::int64_t value) { node = value; }
void put_unsigned(Json& node, std::uint64_t value) { node = value; }
void put_text(Json& node, const std::string& value) { node = value; }
void put_value(Json& node, const Value& value) { node = value.empty() ? Json() : *value.node(); }
void make_list(Json& node) { node = Json::array(); }
void make_object(Json& node) { node = Json::object(); }
Json& new_item(Json& list) { return list.emplace_back(); }
Json& new_member(Json& object, const std::string& name) { return object[name]; }

bool flag(const Json& node) { return expect(node, node.is_boolean(), "true or false").get<bool>(); }

std::int64_t integer(const Json& node, std::int64_t lowest, std::int64_t highest) {
  const auto value = expect(node, node.is_number_integer(), "a whole number").get<std::int64_t>();
  expect(node, value >= lowest && value <= highest, "a smaller number");
  return value;
}

std::uint64_t unsigned_integer(const Json& node) {
  return expect(node, node.is_number_unsigned(), "a whole number without a sign").get<std::uint64_t>();
}

const std::string& text_of(const Json& node) {
  return expect(node, node.is_string(), "text").get_ref<const std::string&>();
}
std::size_t item_count(const Json& list) { return expect(list, list.is_array(), "a list").size(); }
const Json& item(const Json& list, std::size_t index) { return list[index]; }

const Json* member(const Json& object, const std::string& name) {
  const auto found = expect(object, object.is_object(), "an object").find(name);
  return found == object.end() ? nullptr : &*found;
}

Strings member_names(const Json& object) {
  Strings names;
  for (const auto& entry : expect(object, object.is_object(), "an object").items())
    names.push_back(entry.key());
  return names;
}

}  // namespace codec
}  // namespace cc
