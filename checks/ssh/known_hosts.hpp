// Looking names up in known_hosts files, hashed and wildcard entries included.
#pragma once

#include "ssh/facts.hpp"

namespace cc::checks::ssh {

class KnownHosts {
 public:
  // A leading ~ is the home directory. Missing files and junk lines are passed over.
  explicit KnownHosts(const Strings& files);
  std::vector<KnownKey> keys_for(const std::string& name) const;
  Trust trust(const std::string& name, const std::string& fingerprint) const;

 private:
  struct Entry {
    std::string names, salt, hash, blob;
    KnownKey key;
  };
  std::vector<Entry> entries_;
};

// The fingerprint as ssh prints it ("SHA256:..."), from the key's wire form.
std::string key_fingerprint(std::string_view blob);

}  // namespace cc::checks::ssh
