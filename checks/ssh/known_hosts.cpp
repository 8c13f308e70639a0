#include "ssh/known_hosts.hpp"

#include <fnmatch.h>

#include "lib/base/digest.hpp"

namespace cc::checks::ssh {
namespace {

bool matches_patterns(const std::string& patterns, const std::string& name) {
  bool matched = false;
  for (const auto& written : split(patterns, ",")) {
    const bool negated = written.starts_with("!");
    // In known_hosts, brackets enclose a host that has a port; only * and ? are special.
    const std::string pattern = replace_all(written.substr(negated ? 1 : 0), "[", "\\[");
    if (fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

}  // namespace

std::string key_fingerprint(std::string_view blob) {
  return "SHA256:" + before(to_base64(sha256(blob)), "=");
}

KnownHosts::KnownHosts(const Strings& files) {
  for (const auto& written : files) {
    const std::string file = expand_home(written);
    const std::string content = Root().read(file).value_or("");
    int number = 0;
    for (std::size_t start = 0, end = 0; start < content.size(); start = end + 1) {
      end = std::min(content.find('\n', start), content.size());
      ++number;
      Strings words = split(std::string_view(content).substr(start, end - start));
      std::string marker;
      if (!words.empty() && words[0].starts_with("@")) {
        marker = words[0];
        words.erase(words.begin());
      }
      if (words.size() < 3 || words[0].starts_with("#")) continue;
      const Strings hashed = words[0].starts_with("|1|") ? split(words[0], "|") : Strings{};
      Entry& entry = entries_.emplace_back(
          Entry{lower(words[0]), "", "", words[2], {words[1], "", file, number, marker}});
      if (hashed.size() != 3) continue;
      entry.salt = from_base64(hashed[1]);
      entry.hash = from_base64(hashed[2]);
    }
  }
}

std::vector<KnownKey> KnownHosts::keys_for(const std::string& name) const {
  const std::string wanted = lower(name);
  std::vector<KnownKey> keys;
  for (const auto& entry : entries_)
    if (entry.hash.empty() ? matches_patterns(entry.names, wanted)
                           : hmac_sha1(entry.salt, wanted) == entry.hash)
      keys.emplace_back(entry.key).fingerprint = key_fingerprint(from_base64(entry.blob));
  return keys;
}

Trust KnownHosts::trust(const std::string& name, const std::string& fingerprint) const {
  Trust trust = Trust::unknown;
  for (const auto& key : keys_for(name)) {
    if (key.marker == "@revoked" && key.fingerprint == fingerprint) return Trust::revoked;
    if (key.marker == "@revoked" || trust == Trust::known) continue;
    trust = key.fingerprint == fingerprint || fingerprint.empty() || !key.marker.empty() ? Trust::known
                                                                                         : Trust::different;
  }
  return trust;
}

}  // namespace cc::checks::ssh
