#include "clustercheck/address.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::string upper(std::string value) {
  for (char& c : value) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return value;
}

// A user called mpi must leave --mpi=pmix alone.
bool is_in_option_name(std::string_view whole, std::size_t at) {
  const auto start = whole.substr(0, at).find_last_of(" =/") + 1;
  return start < at && whole[start] == '-';
}

}  // namespace

void NameTable::add(Kind kind, const std::string& name, const std::string& stem) {
  auto& table = kind == Kind::host || kind == Kind::domain ? hosts_ : others_;
  if (name.empty() || table.contains(name)) return;
  table[name] = {kind, text("{}{}{}", stem, ++counts_[kind], kind == Kind::domain ? ".example" : "")};
  lengths_.insert(name.size());
}

void NameTable::add_host(const std::string& name) {
  if (name.empty() || is_address(name)) return;
  const std::string label = lower(first_label(name));
  if (label != "localhost" && !to_integer(label))
    add(Kind::host, label, contains(label, "_") ? "host_" : "host");
  // The domain, and those above it down to two labels. A single label is a domain only after a dot.
  Strings labels = split(lower(after(name, ".")), ".");
  for (bool is_whole = true; labels.size() > 1 || (is_whole && !labels.empty()); is_whole = false) {
    if (labels != Strings{"localdomain"})
      add(Kind::domain, (labels.size() == 1 ? "." : "") + join(labels, "."),
          labels.size() == 1 ? ".domain" : "domain");
    labels.erase(labels.begin());
  }
}

void NameTable::add_user(const std::string& name) {
  if (name != "root") add(Kind::user, name, "user");
}

void NameTable::add_home(const std::string& path) {
  if (path.size() > 1 && path != "/root" && path != "/tmp") add(Kind::home, path, "/home/user");
}

std::optional<std::string> NameTable::replace(std::string_view whole, std::size_t& at) const {
  if (at > 0 && is_word_character(whole[at - 1]) && is_word_character(whole[at])) return std::nullopt;
  for (const std::size_t length : lengths_) {
    const std::size_t end = at + length;
    if (end > whole.size() || (end < whole.size() && is_word_character(whole[end]))) continue;
    const std::string written(whole.substr(at, length));
    const auto host = hosts_.find(lower(written));
    const auto other = others_.find(written);
    if ((host == hosts_.end() && other == others_.end()) || is_in_option_name(whole, at)) continue;
    at = end;
    if (host == hosts_.end()) return other->second.text;
    return written == host->first ? host->second.text : upper(host->second.text);
  }
  return std::nullopt;
}

}  // namespace cc
