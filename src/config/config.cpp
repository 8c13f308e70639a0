#include "config/config.hpp"

// The pkg-config file of toml++ asks for the shared library.
#undef TOML_SHARED_LIB
#undef TOML_HEADER_ONLY
#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
// toml++ asserts on a table name that starts badly, just before it would report that error. With NDEBUG, it
// would tell the compiler to assume that the assertion holds.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

namespace cc {
namespace {

constexpr int config_schema = 1;

int line_of(const toml::node& node) { return static_cast<int>(node.source().begin.line); }

class ConfigReader {
 public:
  ConfigReader(const std::string& path, const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
    config_.path = path;
  }

  Config read(const toml::table& file) {
    if (const auto* schema = file.get("schema");
        schema != nullptr && word(*schema) != std::to_string(config_schema))
      throw problem(*schema,
                    text("this clustercheck reads schema {}; the file needs a newer one", config_schema));
    each(file, [&](const std::string& key, const toml::node& node) {
      if (key == "defaults")
        each(node, [&](const auto& option, const auto& value) {
          config_.defaults.push_back({option, words(value), line_of(value)});
        });
      else if (key == "classes")
        each(node, [&](const auto& name, const auto& rule) { read_class(name, rule); });
      else if (key == "expect")
        read_expected(node, "", config_.expected);
      else if (key == "severity")
        read_severities(node, "");
      else if (key == "waivers")
        read_waivers(node);
      else if (key != "schema")
        throw unknown(node, key, "schema, defaults, classes, expect, severity, waivers");
    });
    return std::move(config_);
  }

 private:
  Error problem(const toml::node& node, const std::string& message) const {
    return Error("{}:{}: {}", config_.path, line_of(node), message);
  }
  Error unknown(const toml::node& node, const std::string& key, const std::string& known) const {
    return problem(node, text("unknown key '{}'; expected one of {}", key, known));
  }

  // Visits a table's entries in the file's order.
  void each(const toml::node& node,
            const std::function<void(const std::string&, const toml::node&)>& visit) const {
    if (!node.is_table()) throw problem(node, "expected a table");
    std::multimap<int, std::pair<std::string, const toml::node*>> entries;
    for (const auto& [key, value] : *node.as_table())
      entries.insert({line_of(value), {std::string(key.str()), &value}});
    for (const auto& [line, entry] : entries) visit(entry.first, *entry.second);
  }

  std::string word(const toml::node& node) const {
    if (const auto* value = node.as_string()) return value->get();
    if (const auto* value = node.as_integer()) return std::to_string(value->get());
    if (const auto* value = node.as_floating_point()) return text("{}", value->get());
    if (const auto* value = node.as_boolean()) return value->get() ? "true" : "false";
    throw problem(node, "expected text, a number, true or false");
  }

  Strings words(const toml::node& node) const {
    if (!node.is_array()) return {word(node)};
    Strings all;
    for (const auto& item : *node.as_array()) all.push_back(word(item));
    return all;
  }

  HostPattern pattern(const toml::node& node) {
    const Strings lists = words(node);
    HostPattern hosts;
    try {
      hosts = HostPattern(lists);
    } catch (const Error& error) {
      throw problem(node, error.what());
    }
    if (hosts.empty()) throw problem(node, "hosts is empty");
    host_mentions_ += hosts.mentions();
    if (host_mentions_ > most_host_mentions)
      throw problem(node, text("the file names more than {} hosts in all; use wildcards, as in node*",
                               most_host_mentions));
    return hosts;
  }

  std::string code(const toml::node& node, const std::string& name) const {
    if (!has(vocabulary_.codes, name))
      throw problem(node, text("unknown finding code '{}'; clustercheck --list-checks -v lists them", name));
    return name;
  }

  // "tcp.*" is the whole check, and "*" all findings.
  std::string code_or_check(const toml::node& node) const {
    const std::string name = before(word(node), ".*");
    return name == "*" ? "" : has(vocabulary_.checks, name) ? name : code(node, name);
  }

  void read_class(const std::string& name, const toml::node& table) {
    ClassRule& rule = config_.classes.emplace_back(ClassRule{name, {}, {}});
    each(table, [&](const std::string& key, const toml::node& node) {
      if (key == "hosts")
        rule.hosts = pattern(node);
      else if (key == "expect")
        read_expected(node, "", rule.expected);
      else
        throw unknown(node, key, "hosts, expect");
    });
    if (rule.hosts.empty()) throw problem(table, text("class '{}' needs hosts", name));
  }

  // A name with dots may be quoted or not; unquoted, TOML makes nested tables of it.
  void read_expected(const toml::node& table, const std::string& prefix, Variables& expected) const {
    each(table, [&](const std::string& key, const toml::node& node) {
      if (node.is_table()) return read_expected(node, prefix + key + ".", expected);
      if (!has(vocabulary_.attributes, before(prefix + key, ".")))
        throw unknown(node, prefix + key, join(vocabulary_.attributes, ", "));
      expected[prefix + key] = word(node);
    });
  }

  void read_severities(const toml::node& table, const std::string& prefix) {
    each(table, [&](const std::string& key, const toml::node& node) {
      if (node.is_table()) return read_severities(node, prefix + key + ".");
      const std::string severity = lower(word(node));
      if (!has(names_of<Severity>(), severity))
        throw problem(node, text("'{}' is not note, warning or error", severity));
      config_.severities[code(node, prefix + key)] = enum_named<Severity>(severity);
    });
  }

  void read_waivers(const toml::node& list) {
    if (!list.is_array()) throw problem(list, "start each waiver with [[waivers]]");
    for (const auto& table : *list.as_array()) {
      Waiver& waiver = config_.waivers.emplace_back();
      waiver.line = line_of(table);
      each(table, [&](const std::string& key, const toml::node& node) {
        if (key == "code" || key == "check")
          waiver.code = code_or_check(node);
        else if (key == "hosts")
          waiver.hosts = pattern(node);
        else if (key == "subject")
          waiver.subject = word(node);
        else if (key == "reason")
          waiver.reason = trim(word(node));
        else if (key == "expires")
          waiver.expires = date(node);
        else
          throw unknown(node, key, "code, check, hosts, subject, reason, expires");
      });
      if ((waiver.code.empty() && waiver.hosts.empty()) || waiver.reason.empty())
        throw problem(table, "a waiver needs a reason, and a code, a check or hosts");
    }
  }

  std::string date(const toml::node& node) const {
    const auto day = node.value<toml::date>();
    if (!day) throw problem(node, "expires must be a date without quotes, such as 2027-03-31");
    return text("{:04}-{:02}-{:02}", day->year, static_cast<int>(day->month), static_cast<int>(day->day));
  }

  const Vocabulary& vocabulary_;
  Config config_;
  std::size_t host_mentions_ = 0;
};

// Where the comment or string that starts at `at` ends. An unclosed string is left to the library.
std::size_t skip_text(std::string_view content, std::size_t at) {
  const char opening = content[at];
  if (opening == '#') return std::min(content.find('\n', at), content.size());
  const bool has_many_lines = content.substr(at, 3) == std::string(3, opening);
  const std::string closing(has_many_lines ? 3 : 1, opening);
  for (at += closing.size(); at < content.size(); ++at) {
    if (content.substr(at, closing.size()) == closing)
      return has_many_lines ? std::min(content.find_first_not_of(opening, at), content.size()) : at + 1;
    if (opening == '"' && content[at] == '\\') ++at;
  }
  return content.size();
}

bool starts_number(std::string_view content, std::size_t at) {
  if (!is_digit(content[at]) && content[at] != '+' && content[at] != '-') return false;
  const auto previous = content.substr(0, at).find_last_not_of(" \t\r\n");
  return previous != std::string_view::npos && contains("=[,", content.substr(previous, 1));
}

// The TOML library walks a dotted key by recursion, and is undefined for some letters outside quotes.
void refuse_what_breaks_the_library(std::string_view content, const std::string& path) {
  constexpr int most_parts = 16;
  int parts = 1;
  std::size_t number_end = 0;
  for (std::size_t at = content.starts_with("\xef\xbb\xbf") ? 3 : 0; at < content.size();) {
    const char c = content[at];
    const auto line = [&] { return 1 + std::count(content.begin(), content.begin() + at, '\n'); };
    if (static_cast<unsigned char>(c) >= 0x80)
      throw Error("{}:{}: a character outside ASCII, perhaps an invisible one, is not in quotes", path,
                  line());
    if (c == '\n' || c == '=' || c == ',') parts = 1;
    if (c == '.' && ++parts > most_parts)
      throw Error("{}:{}: a key has more than {} dotted parts", path, line(), most_parts);
    // The library takes a quote inside a number for a part of it.
    if (at >= number_end && starts_number(content, at)) number_end = content.find_first_of(" \t\r\n,]}#", at);
    const bool opens_text = at >= number_end && (c == '#' || c == '"' || c == '\'');
    at = opens_text ? skip_text(content, at) : at + 1;
  }
}

}  // namespace

Config parse_config(std::string_view content, const std::string& path, const Vocabulary& vocabulary) {
  refuse_what_breaks_the_library(content, path);
  try {
    return ConfigReader(path, vocabulary).read(toml::parse(content));
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: {}", path, error.source().begin.line, error.description());
  }
}

}  // namespace cc
