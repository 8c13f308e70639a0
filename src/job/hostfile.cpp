#include <set>

#include "job/host_list.hpp"
#include "job/other_files.hpp"

namespace cc {
namespace {

constexpr std::size_t longest_line = 1U << 20U;
constexpr std::size_t most_entries = 5'000'000;
constexpr std::size_t most_exclusions = 300'000;

bool is_slots_key(std::string_view key) { return one_of(key, {"slots", "cpu", "count"}); }

bool is_max_slots_key(std::string_view key) {
  const Strings parts = split(key, "-_");
  return parts.size() == 2 &&
         ((parts[0] == "max" && is_slots_key(parts[1])) || (is_slots_key(parts[0]) && parts[1] == "max"));
}

// As in slot=2, or np=2 from Torque's list of nodes. No launcher takes these, and a fix must keep the count.
bool is_meant_as_slots(std::string_view key) {
  return one_of(key, {"np", "cpus", "ncpus", "cores", "procs", "ppn"}) ||
         (key.size() <= std::size("slots") && distance_between(key, "slots") == 1);
}

// Blanks around "=" do not separate words.
Strings words_of(std::string_view line) {
  Strings words;
  for (const auto& word : split(line, " \t\f\v")) {
    const bool in_brackets = !words.empty() && words.back().ends_with(",") &&
                             words.back().rfind('[') + 1 > words.back().rfind(']') + 1;
    if (!words.empty() && (word.starts_with("=") || words.back().ends_with("=") || in_brackets))
      words.back() += word;
    else
      words.push_back(word);
  }
  return words;
}

class HostfileReader {
 public:
  explicit HostfileReader(const Strings& allocation) : allocation_(allocation) {}

  void read_line(std::string_view line, bool ended) {
    ++line_number;
    found_.clear();
    named_.clear();
    if (line.size() > longest_line) throw Error("the line is longer than {}", size_text(longest_line));
    if (line.starts_with("\xef\xbb\xbf")) {
      found_.insert(Syntax::bom);
      line.remove_prefix(3);
    }
    if (line.ends_with('\r')) found_.insert(Syntax::crlf);
    line = trim(line);
    if (contains(line, "\r"))
      throw Error("lines end in a bare carriage return; convert them with: tr '\\r' '\\n'");
    if (const Strings words = words_of(without_comments(line, ended)); !words.empty()) read_entry(words);
    for (const Syntax syntax : found_) record(syntax, line);
  }

  HostList finish() {
    if (in_block_comment_) throw Error("a /* comment is never closed");
    list_.remove(excluded_);
    for (auto& use : list_.syntax_uses) sort_unique(use.hosts);
    return std::move(list_);
  }

  int line_number = 0;

 private:
  std::string without_comments(std::string_view line, bool ended) {
    std::string kept;
    for (; !line.empty(); line.remove_prefix(1)) {
      if (line.starts_with(in_block_comment_ ? "*/" : "/*")) {
        found_.insert(Syntax::c_comment);
        in_block_comment_ = !in_block_comment_;
        kept += ' ';
        line.remove_prefix(1);
      } else if (!in_block_comment_ && (line[0] == '#' || line.starts_with("//"))) {
        if (line[0] == '/') found_.insert(Syntax::c_comment);
        if (!ended) found_.insert(Syntax::unended_comment);
        break;
      } else if (!in_block_comment_) {
        kept += line[0];
      }
    }
    return kept;
  }

  void read_entry(Strings words) {
    Host options;
    if (words.size() > 1 && words[0] == "rank" && contains(words[1], "=")) {
      found_.insert(Syntax::rank_line);
      words = {after(words[1], "=")};
      options.slots = 1;
    } else if (words.size() > 2 && to_integer(words[1]) && contains(words[2], "@")) {
      found_.insert(Syntax::grid_engine);
      words.resize(2);
    }
    Strings names;
    for (const auto& word : words) {
      if (!names.empty() && contains(word, "="))
        read_option(before(word, "="), after(word, "="), options);
      else
        read_names(word, names, options);
    }
    if (names.size() > 1) found_.insert(Syntax::several_hosts);
    if (names.size() > 1 && is_address(names[0]) && !is_address(names[1]))
      throw Error("this looks like a line of /etc/hosts; give either the address or the name");
    for (const auto& name : names) add_hosts(name, options);
  }

  void read_names(const std::string& word, Strings& names, Host& options) {
    const Strings pieces = split_host_list(word);
    if (pieces.size() != 1 || pieces[0] != word) found_.insert(Syntax::several_hosts);
    for (const auto& piece : pieces) {
      if (!names.empty() && (is_slots_key(lower(piece)) || is_max_slots_key(lower(piece))))
        throw Error("'{}' needs a value, as in slots=4", piece);
      if (names.empty() || !to_integer(piece)) {
        names.push_back(piece);
        continue;
      }
      if (options.slots) throw Error("the line has two slot counts");
      if (!found_.contains(Syntax::grid_engine)) found_.insert(Syntax::bare_count);
      options.slots = parse_slot_count(piece, 1);
    }
  }

  void read_option(const std::string& written_key, const std::string& value, Host& options) {
    const std::string key = lower(written_key);
    if (key != written_key) found_.insert(Syntax::capital_key);
    if (is_slots_key(key)) {
      found_.insert(Syntax::slots_key);
      if (options.slots) throw Error("the line has two slot counts");
      options.slots = parse_slot_count(value, 0);
      if (options.max_slots) options.max_slots = std::max(options.max_slots, options.slots);
    } else if (is_max_slots_key(key)) {
      found_.insert(Syntax::slots_key);
      options.max_slots = parse_slot_count(value, 0);
      if (options.max_slots < options.slots) found_.insert(Syntax::max_below_slots);
    } else if (one_of(key, {"username", "user_name", "user-name", "user"})) {
      found_.insert(key == "user" ? Syntax::hydra_user : Syntax::login_key);
      options.user = value;
    } else if (key == "port") {
      found_.insert(Syntax::login_key);
      const auto port = to_integer(value).value_or(0);
      if (port < 1 || port > 65535) throw Error("'{}' is not a port", shorten(value, 40));
      options.port = static_cast<int>(port);
    } else {
      found_.insert(key == "binding" ? Syntax::binding : key == "ifhn" ? Syntax::ifhn : Syntax::unknown_key);
      if (!options.slots && to_integer(value) > 0 && is_meant_as_slots(key))
        options.slots = parse_slot_count(value, 0);
    }
  }

  std::string relative_host(const std::string& word) const {
    const auto index = word.starts_with("+n") ? to_integer(word.substr(2)) : std::nullopt;
    if (allocation_.empty())
      throw Error("'{}' refers to a scheduler's allocation, and there is none", shorten(word, 40));
    if (!index || *index < 0 || *index >= std::ssize(allocation_))
      throw Error("'{}' is not one of +n0 to +n{}", shorten(word, 40), allocation_.size() - 1);
    return allocation_[static_cast<std::size_t>(*index)];
  }

  void add_hosts(const std::string& written, const Host& options) {
    const bool excluded = written.starts_with("^");
    if (excluded) found_.insert(Syntax::exclusion);
    if (contains(written, "[")) found_.insert(Syntax::range);
    for (const auto& word :
         expand_hosts(written.starts_with("+") ? relative_host(written) : written.substr(excluded ? 1 : 0))) {
      if (++entries_ > most_entries) throw Error("more than {} entries", most_entries);
      Host host = parse_host_word(word);
      named_.push_back(host.name);
      if (excluded)
        excluded_.push_back(host.name);
      else
        add_host(host, word, options);
      if (excluded_.size() > most_exclusions) throw Error("more than {} exclusions", most_exclusions);
    }
  }

  void add_host(Host& host, const std::string& word, const Host& options) {
    if (is_ipv6(host.name))
      found_.insert(Syntax::ipv6);
    else if (contains(word, ":"))
      found_.insert(Syntax::colon_count);
    if (contains(host.user, ".")) found_.insert(Syntax::dotted_user);
    if (host.slots && options.slots) throw Error("the line has two slot counts");
    if (!host.slots) host.slots = options.slots ? options.slots : options.max_slots;
    if (host.user.empty()) host.user = options.user;
    host.max_slots = options.max_slots;
    host.port = options.port;
    host.line = line_number;
    if (list_.add(host) && options.slots && found_.contains(Syntax::slots_key))
      found_.insert(Syntax::repeated_slots);
  }

  void record(Syntax syntax, std::string_view line) {
    auto use = std::ranges::find(list_.syntax_uses, syntax, &SyntaxUse::syntax);
    if (use == list_.syntax_uses.end())
      use = list_.syntax_uses.insert(use, {syntax, line_number, shorten(line, 80), 0, {}});
    ++use->lines;
    for (const auto& name : named_)
      if (use->hosts.empty() || use->hosts.back() != name) use->hosts.push_back(name);
    if (use->hosts.size() > 4 * most_hosts) sort_unique(use->hosts);
  }

  const Strings& allocation_;
  HostList list_;
  Strings excluded_;
  std::size_t entries_ = 0;
  bool in_block_comment_ = false;
  std::set<Syntax> found_;  // on the current line
  Strings named_;           // on the current line
};

}  // namespace

HostList parse_hostfile(std::string_view content, const std::string& path, const Strings& allocation) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff"))
    throw Error(
        "{}:1: the file is UTF-16, which no launcher reads; convert it with: iconv -f UTF-16 -t UTF-8", path);
  if (content.find('\0') != std::string_view::npos)
    throw Error("{}: this is a binary file, not a list of hosts", path);
  refuse_other_file(content, path);
  HostfileReader reader(allocation);
  try {
    while (!content.empty()) {
      const auto end = content.find('\n');
      reader.read_line(content.substr(0, end), end != std::string_view::npos);
      content.remove_prefix(end == std::string_view::npos ? content.size() : end + 1);
    }
    return reader.finish();
  } catch (const Error& error) {
    throw Error("{}:{}: {}", path, reader.line_number, error.what());
  }
}

}  // namespace cc
