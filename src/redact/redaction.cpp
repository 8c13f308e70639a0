// Rewrites each string of a snapshot by the kind that its type gives it. lib/base/marks.hpp has the kinds.
#include "redact/redaction.hpp"

#include "collect/collect.hpp"
#include "launchers/detect.hpp"
#include "lib/base/digest.hpp"

namespace cc {
namespace {

constexpr std::string_view fingerprint_mark = "SHA256:";
constexpr std::size_t fingerprint_digits = 43;

std::string write_rewritten(const Snapshot& snapshot, Rewrite rewrite) {
  return write_snapshot(snapshot, {std::move(rewrite), shape_of_facts, shape_of_attribute});
}

std::set<std::string> own_words() {
  const SettingSources settings = setting_sources(Job{});
  Strings words{machine_operation.name, settings_operation.name, library_operation.name};
  for (const Strings& more : {settings.variables, settings.parameters}) append(words, more);
  for (const Scheduler& scheduler : all_schedulers()) words.push_back(scheduler.name);
  for (const Implementation& operation : all_operations()) {
    append(words, {operation.name, operation.name + "/"});
    for (const auto& label : split(operation.labels)) words.push_back(operation.name + "/" + label);
  }
  for (const auto& [name, check] : all_checks()) {
    words.push_back(name);
    for (const Trait* trait : check.traits()) append(words, {trait->name, trait->name + "."});
  }
  for (const StarterKind& starter : all_starters()) {
    words.push_back(starter.name);
    for (const auto& [key, kind] : starter.facts) words.push_back(key);
  }
  return {words.begin(), words.end()};
}

// A setting may be a whole command, as "sshpass -p X ssh" is, and an image may be a URL with a signature.
bool may_hold_secret(const std::string& value, TextKind kind) {
  return (kind == TextKind::word && contains(value, " ") && contains_any(value, {"-", "="})) ||
         ((kind == TextKind::word || kind == TextKind::path) && contains(value, "://"));
}

bool stays_in_any_case(const std::string& value, TextKind kind) {
  using enum TextKind;
  if (may_hold_secret(value, kind)) return false;
  return has(std::array{host, user, home, path, word, version}, kind) ||
         (kind == free_text && (is_address(value) || Cidr::parse(value)));
}

Strings names_of_hidden_values(const Strings& line) {
  Strings names;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (at > 1 && line[at] == hidden_word && line[at - 2].starts_with("-")) names.push_back(line[at - 1]);
    for (const Assignment& assignment : assignments_in(line[at]))
      if (assignment.value == hidden_word) names.push_back(assignment.name);
  }
  return names;
}

// The key comes from what the result no longer shows, and is the same for each run on that cluster.
std::string key_of(const Snapshot& snapshot) {
  std::string secrets = encode(snapshot.job.hosts).dump();
  for (const Login& login : snapshot.evidence.logins) secrets += login.log.fingerprint;
  const Machine* head = snapshot.evidence.facts(machine_operation, head_id);
  return sha256(secrets + (head == nullptr ? Value() : encode(head->interfaces)).dump());
}

}  // namespace

Shape shape_of_attribute(const std::string& name) {
  for (const auto& registered : all_checks())
    for (const Trait* trait : registered.check.traits())
      if (trait->name == before(name, ".")) return trait->shape();
  return {};
}

Shape shape_of_facts(const std::string& operation) {
  if (operation == machine_operation.name) return shape_of<Machine>();
  if (operation == settings_operation.name) return shape_of<HostSettings>();
  if (operation == library_operation.name) return shape_of<Library>();
  static const Implementations operations = all_operations();
  for (const Implementation& known : operations)
    if (known.name == operation) return known.shape_of_facts();
  return {};
}

Redaction::Redaction(const std::vector<const Snapshot*>& snapshots)
    : key_(key_of(*snapshots.front())), addresses_(key_), own_words_(own_words()) {
  for (const Snapshot* snapshot : snapshots) {
    // The list comes first, so that the new names follow its order.
    for (const Host& host : snapshot->job.hosts) names_.learn(host.name, TextKind::host);
    names_.learn(snapshot->job.user, TextKind::user);
    for (const auto& name : names_of_hidden_values(snapshot->job.launch.argv)) harmless_words_.learn(name);
    write_rewritten(*snapshot, [&](const std::string& value, const Shape& shape) {
      names_.learn(value, shape.kind);
      if (stays_in_any_case(value, shape.kind)) harmless_words_.learn(value);
      if (shape.kind == TextKind::host) host_labels_.insert(first_label(value));
      // Replacing an address makes it known.
      for (std::size_t at = 0; at < value.size() && shape.kind != TextKind::version;)
        if (!addresses_.replace(value, at, false)) ++at;
      return value;
    });
  }
}

Snapshot Redaction::of_snapshot(const Snapshot& snapshot) const {
  return read_snapshot(write_rewritten(snapshot, std::bind_front(&Redaction::of, this)),
                       "the redacted snapshot");
}

std::string Redaction::of(const std::string& value, const Shape& shape) const {
  if (shape.kind == TextKind::secret) return "";
  if (may_hold_secret(value, shape.kind)) {
    Strings words = split(value);
    for (auto& word : words) word = of(word, {TextKind::remark});
    return join(words, " ");
  }
  if (shape.kind == TextKind::word) return of_word(value, shape.words);
  const bool is_quoted =
      !shape.is_map && (shape.kind == TextKind::quotation || shape.kind == TextKind::remark);
  if (is_quoted && !harmless_words_.vouches_for(value)) return of_unvouched(value, shape.kind);
  if (shape.kind != TextKind::configuration && shape.kind != TextKind::sorted_lines)
    return of_text(value, shape.kind == TextKind::version);
  Strings lines = split(value, "\n");
  for (auto& line : lines)
    line = shape.kind == TextKind::configuration ? of_configuration_line(line) : of_text(line);
  if (shape.kind == TextKind::sorted_lines) sort_unique(lines);
  return join(lines, "\n");
}

// Equal texts get equal numbers, so that hosts which differ still do. What decides a finding stays: the
// option that a word of the line begins with, and the hosts that a launcher's message names.
std::string Redaction::of_unvouched(const std::string& words, TextKind kind) const {
  const std::string mark =
      text("LEFT-OUT-{}", left_out_.try_emplace(words, left_out_.size() + 1).first->second);
  if (kind == TextKind::remark) {
    const std::string option = before(words, "=");
    return option.starts_with("--") && harmless_words_.vouches_for(option) ? option + "=" + mark : mark;
  }
  Strings hosts;
  for (const auto& label : first_labels_in({words}))
    if (host_labels_.contains(label)) hosts.push_back(of_text(label));
  return hosts.empty() ? mark : text("{} (it names {})", mark, join(hosts, " and "));
}

// Free text may follow an own word: a label, as in site.run/sysctl, or a trait's key, as in mtu.10.0.0.0/24.
std::string Redaction::of_word(const std::string& word, const char* further_words) const {
  const Strings listed = split(further_words == nullptr ? "" : further_words, ", ");
  if (!listed.empty() &&
      all_in(split(word, ":,"), [&](const std::string& part) { return has(listed, part); }))
    return word;
  const std::string operation = before(word, "/") + "/";
  const std::string label = after(word, "/");
  // As in daemon-in-prefix and work0, whose fixed labels are daemon and work.
  const std::string start_of_label = label.substr(0, label.find_first_of("-0123456789"));
  for (const std::string& start : {word, operation + start_of_label, operation, before(word, ".") + "."})
    if (word.starts_with(start) && own_words_.contains(start))
      return start + of_text(word.substr(start.size()));
  return of_text(word);
}

std::string Redaction::of_text(std::string_view words, bool is_version) const {
  std::string result;
  for (std::size_t at = 0; at < words.size();) {
    if (words.substr(at).starts_with(fingerprint_mark)) {
      const std::string_view whole = words.substr(at, fingerprint_mark.size() + fingerprint_digits);
      result += text("{}{}", fingerprint_mark,
                     to_base64(sha256(key_ + std::string(whole))).substr(0, fingerprint_digits));
      at += whole.size();
    } else if (const auto address = addresses_.replace(words, at, is_version)) {
      result += *address;
    } else if (const auto range = names_.replace_range(words, at)) {
      result += *range;
    } else if (const auto name = names_.replace(words, at)) {
      result += *name;
    } else {
      result += words[at++];
    }
  }
  return result;
}

// These lines name hosts, users and groups that no other fact does.
std::string Redaction::of_configuration_line(const std::string& line) const {
  const Strings words = split(line, " =");
  if (words.size() < 2) return of_text(line);
  const auto digest = [&](const std::string& secret) { return short_digest(key_ + secret); };
  const bool is_limit = one_of(words[1], {"-", "soft", "hard"}) && !one_of(words[0], {"*", "root"});
  if (is_limit) return digest(words[0]) + line.substr(words[0].size());
  const bool names_others = one_of(
      lower(words[0]), {"host", "hostname", "hostkeyalias", "proxyjump", "proxycommand", "canonicaldomains",
                        "match", "user", "allowusers", "denyusers", "allowgroups", "denygroups"});
  return names_others && line != "Host *" ? text("{} (digest {})", words[0], digest(line)) : of_text(line);
}

}  // namespace cc
