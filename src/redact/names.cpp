#include "clustercheck/scheduler.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::string upper(std::string value) {
  for (char& c : value) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return value;
}

bool is_name_character(char c) { return is_word_character(c) || c == '-' || c == '_'; }

// A user called mpi must leave --mpi=pmix alone.
bool is_in_option_name(std::string_view whole, std::size_t at) {
  std::size_t start = at;
  while (start > 0 && is_name_character(whole[start - 1])) --start;
  return start < at && whole[start] == '-' && !follows_short_option(whole, at);
}

// The first label of the name that starts at `at`, with what it has in brackets.
std::string_view label_with_ranges(std::string_view whole, std::size_t at) {
  std::size_t end = at;
  while (end < whole.size()) {
    const std::size_t closing = whole[end] == '[' ? whole.find_first_not_of("0123456789,-", end + 1) : end;
    const bool is_range = closing > end + 1 && closing < whole.size() && whole[closing] == ']';
    if (!is_range && !is_name_character(whole[end])) break;
    end = closing + 1;
  }
  return whole.substr(at, end - at);
}

// {"ann", "bob"} for "/home/" in "/home/ann/bin:/home/bob".
Strings folders_after(std::string_view parent, const std::string& value) {
  Strings folders;
  for (auto at = value.find(parent); at != std::string::npos; at = value.find(parent, at + 1)) {
    const auto start = at + parent.size();
    folders.push_back(value.substr(start, value.find_first_of("/ :,'\"\n", start) - start));
  }
  return without(folders, std::mem_fn(&std::string::empty));
}

}  // namespace

bool follows_short_option(std::string_view whole, std::size_t at) {
  return at >= 2 && whole[at - 2] == '-' && std::isalpha(static_cast<unsigned char>(whole[at - 1])) != 0 &&
         (at == 2 || !is_name_character(whole[at - 3]));
}

void NameTable::add(Kind kind, const std::string& name, const std::string& stem) {
  auto& table = kind == Kind::host || kind == Kind::domain ? hosts_ : others_;
  if (name.empty() || table.contains(name)) return;
  table[name] = text("{}{}{}", stem, ++counts_[kind], kind == Kind::domain ? ".example" : "");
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

// A home has its owner's new name, or else a number that no user has.
void NameTable::add_home(const std::string& path) {
  if (path.size() < 2 || one_of(path, {"/root", "/tmp"})) return;
  if (const auto owner = others_.find(base_name(path)); owner != others_.end()) {
    others_.emplace(path, "/home/" + owner->second);
    lengths_.insert(path.size());
  }
  add(Kind::user, path, "/home/user");
}

void NameTable::add_hosts(const std::string& list) {
  for (const auto& item : split(list, ", ")) {
    if (contains(item, "@")) add_user(before(item, "@"));
    const std::string host = contains(item, "@") ? after(item, "@") : item;
    // With a port, as in [node1]:2222.
    if (const Strings parts = split(host, "[]:");
        !parts.empty() && parts.size() <= 2 && !contains(host, "::"))
      add_host(parts.front());
  }
}

// As in nas:/home, ann@nas:/home, nas:volume and //nas/home.
void NameTable::add_server(const std::string& source) {
  if (source.starts_with("//")) return add_hosts(before(source.substr(2), "/"));
  if (source.starts_with("/") || !contains(source, ":")) return;
  const std::string server = before(source, contains(source, ":/") ? ":/" : ":");
  // Lustre writes its network after the server, as in mds@o2ib.
  add_hosts(before(before(server, "@o2ib"), "@tcp"));
}

void NameTable::learn(const std::string& value, TextKind kind) {
  if (kind == TextKind::host) add_hosts(value);
  if (kind == TextKind::user) add_user(value);
  if (kind == TextKind::home) add_home(value);
  if (kind == TextKind::mount_source) add_server(value);
  for (const auto& option : kind == TextKind::mount_options ? split(value, ",") : Strings{})
    if (one_of(before(option, "="), {"user", "username", "domain", "name"})) add_user(after(option, "="));
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.host_named_in != nullptr) add_hosts(scheduler.host_named_in(value));
  // Also the homes of others, as in a path to a colleague's program.
  for (const char* homes : {"/home/", "/homes/", "/users/", "/Users/"})
    for (const auto& owner : kind == TextKind::path ? folders_after(homes, value) : Strings{})
      add_user(owner);
  for (const auto& owner : folders_after("/home/", value)) add_home("/home/" + owner);
}

std::optional<std::string> NameTable::replace(std::string_view whole, std::size_t& at) const {
  const bool is_inside_word = at > 0 && is_word_character(whole[at - 1]) && is_word_character(whole[at]);
  if (is_inside_word && !follows_short_option(whole, at)) return std::nullopt;
  for (const std::size_t length : lengths_) {
    const std::size_t end = at + length;
    if (end > whole.size() || (end < whole.size() && is_word_character(whole[end]))) continue;
    const std::string written(whole.substr(at, length));
    const auto host = hosts_.find(lower(written));
    const auto other = others_.find(written);
    if ((host == hosts_.end() && other == others_.end()) || is_in_option_name(whole, at)) continue;
    at = end;
    if (host == hosts_.end()) return other->second;
    return written == host->first ? host->second : upper(host->second);
  }
  return std::nullopt;
}

std::optional<std::string> NameTable::replace_range(std::string_view whole, std::size_t& at) const {
  const bool is_inside_name = at > 0 && is_name_character(whole[at - 1]) && !follows_short_option(whole, at);
  if (!is_word_character(whole[at]) || is_inside_name) return std::nullopt;
  const std::string_view range = label_with_ranges(whole, at);
  if (!contains(range, "[")) return std::nullopt;
  Strings aliases;
  try {
    for (const auto& name : expand_hosts(range))
      if (const auto known = hosts_.find(lower(name)); known != hosts_.end())
        aliases.push_back(known->second);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (aliases.empty()) return std::nullopt;
  at += range.size();
  return fold_hosts(aliases);
}

}  // namespace cc
