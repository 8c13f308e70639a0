// The site's configuration file. docs/configuration.md describes it.
#pragma once

#include "clustercheck/finding.hpp"
#include "clustercheck/run_options.hpp"

namespace cc {

// Host ranges and shell wildcards, such as "gpu[01-16],fat*".
class HostPattern {
 public:
  HostPattern() = default;
  explicit HostPattern(const Strings& lists);  // throws Error
  bool empty() const { return names_.empty() && wildcards_.empty() && !is_renamed_; }
  std::size_t mentions() const { return mentions_; }
  // Case and a domain that the pattern leaves out do not matter.
  bool matches(const std::string& name) const;
  // The pattern for the same hosts under their new names.
  HostPattern renamed(const Variables& new_names) const;

 private:
  Strings names_, wildcards_;
  std::size_t mentions_ = 0;  // how many names were given, repeats included
  bool is_renamed_ = false;
};

struct OptionDefault {
  std::string option;
  Strings values;
  int line;
};

struct ClassRule {
  std::string name;
  HostPattern hosts;
  Variables expected;
};

struct Waiver {
  std::string code;  // a finding code or a check's name; empty for all findings
  std::string subject, reason;
  HostPattern hosts;    // empty for all hosts
  std::string expires;  // its last day, as YYYY-MM-DD
  int line = 0;
};

struct Config {
  std::string path;
  std::vector<OptionDefault> defaults;
  std::vector<ClassRule> classes;  // in the file's order
  Variables expected;
  std::map<std::string, Severity> severities;
  std::vector<Waiver> waivers;
};

// The names that a configuration may use.
struct Vocabulary {
  Strings codes, attributes, checks = {};
};

// Throws Error, naming the file and line.
Config parse_config(std::string_view content, const std::string& path, const Vocabulary& vocabulary);
// Reads the named file, else the user's, else the system's. Finding none is no error.
Config load_config(const std::string& named, const Vocabulary& vocabulary);

// Throws Error unless only this user or root can change the file or folder.
void require_trusted(const std::string& path);
struct SiteChecks {
  std::vector<SiteCheck> runnable;
  Strings not_executable;  // the names of scripts and programs that lack the execute permission
};
// The programs in a folder. Throws Error for a program that is not trusted or too large.
SiteChecks load_site_checks(const std::string& directory);

}  // namespace cc
