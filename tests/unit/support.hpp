#pragma once

#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest/doctest.h>

#include <filesystem>
#include <ostream>

#include "lib/base/digest.hpp"
#include "lib/base/files.hpp"

// The message of the Error that the function throws, or "".
inline std::string error_of(const auto& function) {
  try {
    function();
  } catch (const cc::Error& error) {
    return error.what();
  }
  return "";
}

// A temporary folder of files. Contents that start with "->" make links.
struct Tree {
  Tree(std::initializer_list<std::pair<std::string, std::string>> files) {
    for (const auto& [name, content] : files) {
      std::filesystem::create_directories(cc::dir_name(path + name));
      if (content.starts_with("->"))
        std::filesystem::create_symlink(content.substr(2), path + name);
      else
        cc::replace_file(path + name, content);
    }
  }
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  std::string path = std::filesystem::temp_directory_path() / ("clustercheck-" + cc::random_token());
};
