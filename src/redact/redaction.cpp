// Walks a snapshot's JSON, and knows its members by their names.
#include "redact/redaction.hpp"

#include <nlohmann/json.hpp>

#include "lib/base/digest.hpp"

namespace cc {
namespace {

using JsonTree = nlohmann::json;
constexpr std::string_view fingerprint_mark = "SHA256:";
constexpr std::size_t fingerprint_digits = 43;

bool names_hosts(std::string_view member, std::string_view parent) {
  if (member == "name")
    return one_of(parent, {"hosts", "target", "lookups", "answers", "slurm", "out_of_service"});
  return one_of(member, {"hosts", "hostname", "head_hostname", "head_spellings", "head_aliases", "excluded",
                         "outside_allocation", "node_name", "key_name", "canonical", "jump", "reverse-name"});
}

// They hold words of our own, or versions, which may look like a name or an address by chance.
bool is_ours(std::string_view member, const std::string& value) {
  return one_of(member,
                {"format",    "written_by", "unfinished", "kind",       "mode",   "scheduler", "schedulers",
                 "transport", "mesh",       "syntax",     "key",        "reach",  "via",       "ending",
                 "scope",     "stage",      "failure",    "state",      "fate",   "purpose",   "presence",
                 "part",      "import",     "family",     "trust",      "fabric", "opening",   "piece",
                 "version",   "versions",   "firmware",   "gpu_driver", "glibc",  "os",        "model",
                 "libraries", "needs",      "packages",   "plug_ins",   "device", "type"}) ||
         (one_of(member, {"library", "mapping"}) && !contains(value, "/")) ||
         (member == "obstacle" && value.find_first_of(" /") == std::string::npos);
}

void learn_hosts(const std::string& written, NameTable& names) {
  for (const auto& item : split(written, ", ")) {
    if (contains(item, "@")) names.add_user(before(item, "@"));
    const std::string host = contains(item, "@") ? after(item, "@") : item;
    // With a port, as in [node1]:2222.
    if (const Strings parts = split(host, "[]:");
        !parts.empty() && parts.size() <= 2 && !contains(host, "::"))
      names.add_host(parts.front());
  }
}

// As in nas:/home, ann@nas:/home, nas:volume and //nas/home.
void learn_server(const std::string& source, NameTable& names) {
  if (source.starts_with("//")) return learn_hosts(before(source.substr(2), "/"), names);
  if (source.starts_with("/") || !contains(source, ":")) return;
  const std::string server = before(source, contains(source, ":/") ? ":/" : ":");
  // Lustre writes its network after the server, as in mds@o2ib.
  learn_hosts(before(before(server, "@o2ib"), "@tcp"), names);
}

void learn_accounts(const std::string& mount_options, NameTable& names) {
  for (const auto& option : split(mount_options, ","))
    if (one_of(before(option, "="), {"user", "username", "domain", "name"}))
      names.add_user(after(option, "="));
}

void learn_names(const JsonTree& node, const std::string& member, const std::string& parent,
                 NameTable& names) {
  if (node.is_array())
    for (const JsonTree& item : node) learn_names(item, member, parent, names);
  if (node.is_object())
    for (const auto& [name, value] : node.items()) learn_names(value, name, member, names);
  if (!node.is_string()) return;
  const auto& value = node.get_ref<const std::string&>();
  if (names_hosts(member, parent) || parent == "in_hosts_file") learn_hosts(value, names);
  if (member == "source" && parent == "mount") learn_server(value, names);
  if (member == "options" && parent == "mount") learn_accounts(value, names);
  // As in "Slurmctld(primary) at ctl is DOWN".
  if (member == "said" && contains(value, "Slurmctld("))
    learn_hosts(before(after(value, ") at "), " "), names);
  // Also the homes of others, as in a path to a colleague's program.
  if (const Strings rest = split(after(value, "/home/"), "/ :,'\""); !rest.empty())
    names.add_home("/home/" + rest.front());
  if (member == "user") names.add_user(value);
  if (member == "home" && parent != "launcher") names.add_home(value);
}

class Rewriter {
 public:
  explicit Rewriter(const Redaction& redaction) : redaction_(redaction) {}

  void rewrite(JsonTree& node, const std::string& member) const {
    if (node.is_array())
      for (JsonTree& item : node) rewrite(item, member);
    if (node.is_object() && member == "attributes") return rewrite_attribute(node);
    if (node.is_object()) rewrite_object(node, member);
    if (node.is_string()) node = rewritten(node.get<std::string>(), member);
  }

 private:
  std::string rewritten(const std::string& value, const std::string& member) const {
    if (one_of(member, {"client_config", "server_config", "lines"}))
      return redaction_.of_configuration_line(value);
    // A port's address in base64, which no judge reads.
    if (member == "gid") return "";
    return is_ours(member, value) ? value : redaction_.of_text(value);
  }

  void rewrite_object(JsonTree& node, const std::string& member) const {
    const bool is_keyed_by_site = one_of(member, {"files", "in_hosts_file", "addresses"});
    JsonTree renamed = JsonTree::object();
    for (const auto& [name, value] : node.items()) {
      // The keys of a site check's values are the site's, and say nothing about the kind of value.
      rewrite(value, member == "values" ? "value" : name);
      renamed[is_keyed_by_site ? redaction_.of_text(name) : name] = std::move(value);
    }
    node = std::move(renamed);
  }

  // In the same way as the facts that it was made from.
  void rewrite_attribute(JsonTree& attribute) const {
    const std::string name = attribute.value("name", "");
    const std::string key = after(name, ".");
    attribute["name"] = redaction_.of_attribute_name(name);
    if (!key.empty())
      attribute["label"] =
          replace_all(attribute.value("label", ""), key, after(redaction_.of_attribute_name(name), "."));
    if (one_of(name, {"os", "glibc", "cpu_model", "gpu_driver", "rdma_firmware", "mpi_version",
                      "installed_packages", "mpi_plug_ins"}))
      return;
    for (JsonTree& entry : attribute["values"]) {
      Strings lines = split(entry.value("value", ""), "\n");
      for (auto& line : lines) line = rewritten(line, name.ends_with("_config") ? "lines" : "value");
      if (name == "addresses") sort_unique(lines);
      entry["value"] = join(lines, "\n");
      if (entry.contains("shown")) rewrite(entry["shown"], "shown");
    }
  }

  const Redaction& redaction_;
};

// It comes from what the result no longer shows, and is the same for each run on that cluster.
std::string key_of(const std::string& snapshot) {
  const JsonTree file = JsonTree::parse(snapshot);
  std::string secrets = file.value("/job/hosts"_json_pointer, JsonTree()).dump();
  for (const JsonTree& login : file.value("logins", JsonTree::array()))
    secrets += login.value("/log/fingerprint"_json_pointer, "");
  return sha256(secrets +
                file.value("/results/probe.machine/0/facts/interfaces"_json_pointer, JsonTree()).dump());
}

}  // namespace

Redaction::Redaction(const Strings& snapshots) : key_(key_of(snapshots.front())), addresses_(key_) {
  for (const auto& snapshot : snapshots) {
    const JsonTree file = JsonTree::parse(snapshot);
    // The list comes first, so that the new names follow its order.
    learn_names(file.at("job").at("hosts"), "hosts", "job", names_);
    learn_names(file, "", "", names_);
  }
}

std::string Redaction::of_snapshot(const std::string& snapshot) const {
  JsonTree file = JsonTree::parse(snapshot);
  Rewriter(*this).rewrite(file, "");
  return file.dump();
}

std::string Redaction::of_text(std::string_view words) const {
  std::string result;
  for (std::size_t at = 0; at < words.size();) {
    if (words.substr(at).starts_with(fingerprint_mark)) {
      const std::string_view whole = words.substr(at, fingerprint_mark.size() + fingerprint_digits);
      result += text("{}{}", fingerprint_mark,
                     to_base64(sha256(key_ + std::string(whole))).substr(0, fingerprint_digits));
      at += whole.size();
    } else if (const auto address = addresses_.replace(words, at)) {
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

std::string Redaction::of_attribute_name(const std::string& name) const {
  const bool has_site_key = contains(name, ".") && !name.starts_with("site");
  return has_site_key ? text("{}.{}", before(name, "."), of_text(after(name, "."))) : name;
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
