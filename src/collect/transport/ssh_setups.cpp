#include "collect/transport/ssh_setups.hpp"

#include <fnmatch.h>

#include "lib/net/address.hpp"

namespace cc {
namespace {

// ssh rewrites capitals and unusual spellings of addresses, such as 10.1.
bool is_taken_as_written(const std::string& name) {
  if (const auto address = IpAddress::parse_v4(name)) return address->to_text() == name;
  return !name.empty() && !is_digit(name[0]) && name == lower(name) && !contains(name, ":");
}

bool depends_on_more_than_patterns(const Strings& words) {
  const std::string keyword = lower(words[0]);
  const std::string value = lower(join({words.begin() + 1, words.end()}, " "));
  return (keyword == "match" && !one_of(value, {"all", "final all"})) ||
         (keyword == "canonicalizehostname" && value != "no") ||
         (keyword == "include" && contains(value, "%"));
}

SshSetup renamed(SshSetup setup, const std::string& name) {
  setup.hostname = name;
  setup.key_name = known_hosts_name(name, setup.port);
  return setup;
}

}  // namespace

void SshSetups::read_patterns(const SshTarget& any_target) {
  has_read_ = true;
  Strings verbose = ssh_;
  verbose.emplace_back("-v");
  const Output told = run(ssh_setup_command(verbose, any_target), patience_);
  // The command line can turn this on too.
  if (told.status != 0 || !contains(told.out, "canonicalizehostname false")) return;
  Strings files;
  for (const auto& line : split(told.err, "\r\n"))
    if (const auto file = after(line, "debug1: Reading configuration data "); !file.empty())
      add_once(files, file);
  Strings patterns;
  for (const auto& file : files) {
    const auto content = Root().read(file);
    if (!content) return;
    for (const auto& line : split(*content, "\n")) {
      const Strings words = split(line, " \t\r=\"'!");
      if (words.empty()) continue;
      if (depends_on_more_than_patterns(words)) return;
      if (lower(words[0]) == "host") patterns.insert(patterns.end(), words.begin() + 1, words.end());
    }
  }
  if (!files.empty()) patterns_ = std::move(patterns);
}

SshSetups::Kind* SshSetups::kind_of(const SshTarget& target) {
  if (!has_read_) read_patterns(target);
  if (!patterns_ || !is_taken_as_written(target.name)) return nullptr;
  std::string key = text("{} {}", target.user, target.port);
  for (const auto& pattern : *patterns_)
    if (fnmatch(pattern.c_str(), target.name.c_str(), 0) == 0) key += " " + pattern;
  return &kinds_[key];
}

void SshSetups::learn(const SshTarget& target, const SshSetup& setup) {
  Kind* kind = kind_of(target);
  if (kind == nullptr || kind->first_name == target.name) return;
  if (kind->first_name.empty()) {
    kind->first = setup;
    kind->first_name = target.name;
  } else {
    kind->confirmed = true;
  }
  kind->varies |= setup != renamed(kind->first, target.name);
}

std::optional<SshSetup> SshSetups::infer(const SshTarget& target) {
  const Kind* kind = kinds_.empty() ? nullptr : kind_of(target);
  if (kind == nullptr || !kind->confirmed || kind->varies) return std::nullopt;
  return renamed(kind->first, target.name);
}

}  // namespace cc
