// Finding the configuration and the site checks. They steer what runs on every node, often as root,
// so they must be trustworthy and are never picked up from the working directory.
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/config.hpp"

namespace cc {

HostPattern::HostPattern(const Strings& lists) {
  for (const auto& name : expand_host_lists(lists))
    (name.find_first_of("*?") == std::string::npos ? names_ : wildcards_).push_back(lower(name));
  mentions_ = names_.size() + wildcards_.size();
  sort_unique(names_);
}

bool HostPattern::matches(const std::string& name) const {
  for (const auto& form : {lower(name), lower(first_label(name))}) {
    if (std::binary_search(names_.begin(), names_.end(), form)) return true;
    for (const auto& wildcard : wildcards_)
      if (fnmatch(wildcard.c_str(), form.c_str(), 0) == 0) return true;
  }
  return false;
}

HostPattern HostPattern::renamed(const Variables& new_names) const {
  HostPattern pattern;
  pattern.is_renamed_ = !empty();
  for (const auto& [name, new_name] : new_names)
    if (matches(name)) pattern.names_.push_back(lower(new_name));
  sort_unique(pattern.names_);
  return pattern;
}

void require_trusted(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw Error("{}: {}", path, errno_text());
  if (S_ISCHR(status.st_mode)) return;  // /dev/null, to ask for no configuration
  if (status.st_uid != 0 && status.st_uid != geteuid())
    throw Error("{}: refused, because its owner is neither you nor root", path);
  // A user's private group, the default on Debian and Red Hat, has the user's own number.
  if ((status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && status.st_gid != status.st_uid))
    throw Error("{}: refused, because others can write to it; run: chmod go-w {}", path, shell_quote(path));
}

Config load_config(const std::string& named, const Vocabulary& vocabulary) {
  std::string path = named;
  const std::string chosen_base = environment("XDG_CONFIG_HOME");
  const std::string user_base = chosen_base.starts_with("/") ? chosen_base : environment("HOME") + "/.config";
  for (const std::string& base : {user_base, std::string("/etc")})
    if (path.empty() && base.starts_with("/") && Root().exists(base + "/clustercheck/config.toml"))
      path = base + "/clustercheck/config.toml";
  if (path.empty()) return {};
  require_trusted(path);
  return parse_config(read_input(path, 4U << 20U), path, vocabulary);
}

SiteChecks load_site_checks(const std::string& directory) {
  constexpr std::size_t most_checks = 64;
  constexpr std::int64_t most_bytes = 16 << 20;
  require_trusted(directory);
  if (!Root().exists(directory + "/.")) throw Error("{}: not a directory", directory);
  SiteChecks checks;
  std::int64_t bytes = 0;
  for (const auto& path : Root().glob(directory + "/*")) {
    if (path.ends_with("~")) continue;
    if (!Root().is_executable(path)) {
      const std::string start = Root().read(path, 4).value_or("");
      if (start.starts_with("#!") || start == "\177ELF" || path.ends_with(".sh"))
        checks.not_executable.push_back(base_name(path));
      continue;
    }
    require_trusted(path);
    bytes += std::ssize(
        checks.runnable.emplace_back(SiteCheck{base_name(path), read_input(path, 4U << 20U)}).content);
    if (checks.runnable.size() > most_checks)
      throw Error("{}: more than {} site checks", directory, most_checks);
    if (bytes > most_bytes)
      throw Error("{}: the site checks together are larger than the limit of {}", directory,
                  size_text(most_bytes));
  }
  return checks;
}

}  // namespace cc
