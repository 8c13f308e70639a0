// Finds libraries inside an image as its loader would, by reading alone.
#pragma once

#include "lib/base/elf.hpp"
#include "lib/base/files.hpp"

namespace cc {

class Linker {
 public:
  // `folders` are searched as if they were on LD_LIBRARY_PATH, and `last_resorts` after all others.
  Linker(Root root, Strings folders, const Strings& last_resorts = {});

  // What `path` needs and does not get, directly or through its libraries: a library, "the end of" a file
  // that is cut short, or a symbol version, as in "GLIBC_2.34 in libc.so.6".
  Strings lacking(const std::string& path);
  // The library that dlopen would find by this name, for a program such as `user`.
  std::optional<std::string> find(const std::string& name, const std::string& user);

 private:
  struct File {
    std::string machine;  // empty unless it is ELF of 64 bits
    bool is_truncated = false;
    std::string loader;
    Strings needed, rpath, runpath, versions;
    std::vector<VersionNeed> needed_versions;
  };

  const File& read(const std::string& path);
  std::optional<std::string> locate(const std::string& name, const std::string& machine,
                                    const Strings& first);

  Root root_;
  Strings folders_;
  std::map<std::string, File> files_;  // by path, since many files need the same libraries
};

}  // namespace cc
