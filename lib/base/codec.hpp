// Typed structs to and from JSON, without the JSON library's full header.
//
// A struct lists its members in CC_FIELDS. Empty, zero and false members are left out when written,
// missing ones read as such, and unknown ones are ignored, so adding a member keeps old files readable.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <limits>
#include <memory>
#include <type_traits>

#include "lib/base/marks.hpp"

#define CC_FIELDS(...)                                     \
  static constexpr const char* field_names = #__VA_ARGS__; \
  void visit_fields(auto&& visit) { visit(__VA_ARGS__); }  \
  void visit_fields(auto&& visit) const { visit(__VA_ARGS__); }

// After CC_FIELDS, for members that the files know by other names, as in CC_SAVED_AS("node=slurm").
#define CC_SAVED_AS(pairs) static constexpr const char* saved_names = pairs;

// An enum that is written by the names of its values.
#define CC_ENUM(Name, ...)         \
  enum class Name { __VA_ARGS__ }; \
  constexpr const char* value_names(Name) { return #__VA_ARGS__; }

namespace cc {

template <class Enum>
const Strings& names_of() {
  static const Strings names = split(value_names(Enum{}), ", ");
  return names;
}
template <class Enum>
const std::string& name_of(Enum value) {
  return names_of<Enum>()[static_cast<std::size_t>(value)];
}
std::size_t position_of_name(const Strings& names, std::string_view name);
// Throws Error for an unknown name.
template <class Enum>
Enum enum_named(std::string_view name) {
  return static_cast<Enum>(position_of_name(names_of<Enum>(), name));
}

// An immutable JSON value, cheap to copy.
class Value {
 public:
  Value() = default;
  explicit Value(std::shared_ptr<const nlohmann::json> node) : node_(std::move(node)) {}
  // Throws Error for anything but JSON of sane depth.
  static Value parse(std::string_view source);
  std::string dump() const;
  bool empty() const { return node_ == nullptr; }
  const std::shared_ptr<const nlohmann::json>& node() const { return node_; }

 private:
  std::shared_ptr<const nlohmann::json> node_;
};

// Where a type's JSON has strings, and of which kind.
struct Shape {
  TextKind kind = TextKind::free_text;  // of a string, or of a map's keys
  const char* words = nullptr;
  bool is_map = false;
  std::map<std::string, Shape> members = {};  // of a record, or of a map where its values differ by key
  std::vector<Shape> entries = {};            // of a list or map, by position; the last stands for the rest
};

using Rewrite = std::function<std::string(const std::string&, const Shape&)>;
// Passes every string and key through `rewrite`, but for the names of a record's members. Whatever the shape
// does not describe is free text.
Value rewrite_strings(const Value& value, const Shape& shape, const Rewrite& rewrite);

namespace codec {

using Json = nlohmann::json;
using Owner = std::shared_ptr<const Json>;

std::shared_ptr<Json> new_node();
void put_flag(Json& node, bool value);
void put_integer(Json& node, std::int64_t value);
void put_unsigned(Json& node, std::uint64_t value);
void put_text(Json& node, const std::string& value);
void put_value(Json& node, const Value& value);
void make_list(Json& node);
void make_object(Json& node);
Json& new_item(Json& list);
Json& new_member(Json& object, const std::string& name);

// These throw Error on a node of another type.
bool flag(const Json& node);
std::int64_t integer(const Json& node, std::int64_t lowest, std::int64_t highest);
std::uint64_t unsigned_integer(const Json& node);
const std::string& text_of(const Json& node);
std::size_t item_count(const Json& list);
const Json& item(const Json& list, std::size_t index);
const Json* member(const Json& object, const std::string& name);
Strings member_names(const Json& object);

template <class T>
concept Record = requires { T::field_names; };
template <class T>
concept Textual = requires { T::from_text(""); };
template <class T>
concept HasMark = requires { typename T::Unmarked; };
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Map = requires { typename T::mapped_type; };

Strings names_in_files(const char* fields, const char* saved_names);

template <Record T>
const Strings& field_names() {
  const char* saved_names = "";
  if constexpr (requires { T::saved_names; }) saved_names = T::saved_names;
  static const Strings names = names_in_files(T::field_names, saved_names);
  return names;
}

// Calls `visit` with the name and the value of each member. A record whose `Bases` is a tuple of the records
// that it derives from has their members too.
template <class T, class Visit>
void for_each_field(T& record, const Visit& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (requires { typename Plain::Bases; })
    [&]<class... Base>(std::tuple<Base...>*) {
      (for_each_field(static_cast<std::conditional_t<std::is_const_v<T>, const Base, Base>&>(record), visit),
       ...);
    }(static_cast<typename Plain::Bases*>(nullptr));
  auto name = field_names<Plain>().begin();
  record.visit_fields([&](auto&... fields) { (visit(*name++, fields), ...); });
}

template <class T>
bool is_blank(const T& value) {
  if constexpr (std::is_integral_v<T> || Optional<T>)
    return !value;
  else if constexpr (requires { value.empty(); })
    return value.empty();
  else
    return false;
}

template <class T>
void write(Json& node, const T& value) {
  if constexpr (HasMark<T>)
    write<typename T::Unmarked>(node, value);
  else if constexpr (std::is_same_v<T, bool>)
    put_flag(node, value);
  else if constexpr (std::is_same_v<T, std::uint64_t>)
    put_unsigned(node, value);
  else if constexpr (std::is_integral_v<T>)
    put_integer(node, value);
  else if constexpr (std::is_enum_v<T>)
    put_text(node, name_of(value));
  else if constexpr (std::is_same_v<T, std::string>)
    put_text(node, value);
  else if constexpr (std::is_same_v<T, Value>)
    put_value(node, value);
  else if constexpr (Textual<T>)
    put_text(node, value.to_text());
  else if constexpr (Optional<T>) {
    if (value) write(node, *value);
  } else if constexpr (Record<T>) {
    make_object(node);
    for_each_field(value, [&](const std::string& name, const auto& field) {
      if (!is_blank(field)) write(new_member(node, name), field);
    });
  } else if constexpr (Map<T>) {
    make_object(node);
    for (const auto& [name, entry] : value) write(new_member(node, name), entry);
  } else {
    make_list(node);
    for (const auto& entry : value) write(new_item(node), entry);
  }
}

template <class T>
void read(const Owner& owner, const Json& node, T& value) {
  if constexpr (HasMark<T>)
    read<typename T::Unmarked>(owner, node, value);
  else if constexpr (std::is_same_v<T, bool>)
    value = flag(node);
  else if constexpr (std::is_same_v<T, std::uint64_t>)
    value = unsigned_integer(node);
  else if constexpr (std::is_integral_v<T>)
    value = static_cast<T>(integer(node, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  else if constexpr (std::is_enum_v<T>)
    value = enum_named<T>(text_of(node));
  else if constexpr (std::is_same_v<T, std::string>)
    value = text_of(node);
  else if constexpr (std::is_same_v<T, Value>)
    value = Value(Owner(owner, &node));
  else if constexpr (Textual<T>)
    value = T::from_text(text_of(node));
  else if constexpr (Optional<T>)
    read(owner, node, value.emplace());
  else if constexpr (Record<T>) {
    for_each_field(value, [&](const std::string& name, auto& field) {
      if (const Json* found = member(node, name))
        read(owner, *found, field);
      else
        field = std::remove_reference_t<decltype(field)>{};
    });
  } else if constexpr (Map<T>) {
    for (const auto& name : member_names(node)) read(owner, *member(node, name), value[name]);
  } else {
    value.resize(item_count(node));
    for (std::size_t index = 0; index < value.size(); ++index) read(owner, item(node, index), value[index]);
  }
}

template <class T>
void describe(Shape& shape) {
  if constexpr (HasMark<T>) {
    shape = {T::kind, T::words};
    describe<typename T::Unmarked>(shape);
  } else if constexpr (std::is_enum_v<T>) {
    shape = {TextKind::word, value_names(T{})};
  } else if constexpr (Optional<T>) {
    describe<typename T::value_type>(shape);
  } else if constexpr (Record<T>) {
    const T sample{};
    for_each_field(sample, [&]<class Field>(const std::string& name, const Field&) {
      describe<Field>(shape.members[name]);
    });
  } else if constexpr (Map<T>) {
    shape.is_map = true;
    describe<typename T::mapped_type>(shape.entries.emplace_back(Shape{shape.kind, shape.words}));
  } else if constexpr (!std::is_same_v<T, std::string> && requires { typename T::value_type; }) {
    describe<typename T::value_type>(shape.entries.emplace_back(Shape{shape.kind, shape.words}));
  }
}

}  // namespace codec

template <class T>
Shape shape_of() {
  Shape shape;
  codec::describe<T>(shape);
  return shape;
}

template <class T>
Value encode(const T& value) {
  auto node = codec::new_node();
  codec::write(*node, value);
  return Value(std::move(node));
}

// Throws Error when the value has another shape than T.
template <class T>
T decode(const Value& value) {
  T result{};
  if (!value.empty()) codec::read(value.node(), *value.node(), result);
  return result;
}

}  // namespace cc
