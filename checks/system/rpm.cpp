// rpm's list of packages. Its database has had three formats, so this host's own rpm reads it.
#include <filesystem>

#include "system/facts.hpp"

namespace cc::checks::system {
namespace {

std::string database_in(const Root& root) {
  for (std::string folder : {"/usr/lib/sysimage/rpm", "/var/lib/rpm"})
    for (const char* file : {"/rpmdb.sqlite", "/Packages.db", "/Packages"})
      if (root.exists(folder + file)) return folder;
  return "";
}

// rpm writes beside a database even to read it, and would follow a link out of the image.
class DatabaseCopy {
 public:
  DatabaseCopy() : folder_(std::filesystem::temp_directory_path() / "clustercheck-rpm.XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw Error("cannot make {}: {}", folder_, errno_text());
  }
  DatabaseCopy(const DatabaseCopy&) = delete;
  DatabaseCopy& operator=(const DatabaseCopy&) = delete;
  ~DatabaseCopy() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void fill(const Root& root, const std::string& database) const {
    for (const auto& path : root.glob(database + "/*"))
      if (!base_name(path).starts_with("__db") && !path.ends_with("-shm"))
        replace_file(folder_ + "/" + base_name(path), root.map(path, whole_file).bytes());
  }
  const std::string& folder() const { return folder_; }

 private:
  std::string folder_;
};

// A package may be there in several versions, as the kernel is. Keys are no software.
Strings packages_in_listing(const std::string& listing) {
  std::map<std::string, Strings> versions;
  for (const auto& line : split(listing, "\n")) versions[before(line, " ")].push_back(after(line, " "));
  versions.erase("gpg-pubkey");
  Strings packages;
  for (auto& [name, all] : versions) {
    sort_unique(all);
    packages.push_back(text("{} {}", name, join(all, ",")));
  }
  return packages;
}

void ask_rpm(const std::string& database, Millis limit, Software& software) {
  // Without a home, rpm reads none of the user's macros, which may hold code.
  const Output told = run({{"rpm", "--dbpath", database, "--query", "--all", "--nodigest", "--nosignature",
                            "--queryformat", "%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\\n"},
                           {{"HOME", "/nonexistent"}, {"XDG_CONFIG_HOME", ""}, {"LC_ALL", "C"}}},
                          limit, 64U << 20U);
  const Strings errors =
      without(split(told.err, "\n"), [](const std::string& line) { return line.starts_with("warning"); });
  if (!told.ok() || !errors.empty())
    software.rpm_problem = errors.empty() ? "rpm did not finish" : shorten(errors.front(), 200);
  else if (told.out.empty())  // as where this rpm was built without the database's format
    software.rpm_problem = "this machine's rpm finds no package in the database";
  else
    software.rpm_packages = packages_in_listing(told.out);
}

}  // namespace

void read_rpm_packages(const Root& root, Millis limit, Software& software) {
  const std::string database = database_in(root);
  if (database.empty()) return;
  if (!Root().which("rpm", search_path_of_tools())) {
    software.rpm_problem = "rpm is not installed on this machine";
  } else if (root.is_live()) {
    ask_rpm(database, limit, software);
  } else {
    const DatabaseCopy copy;
    copy.fill(root, database);
    ask_rpm(copy.folder(), limit, software);
  }
}

}  // namespace cc::checks::system
