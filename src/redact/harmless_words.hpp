// The words that cannot be a secret. Under --redact, a quotation or a remark stays only if it has no others.
#pragma once

#include <set>

#include "lib/base/text.hpp"

namespace cc {

class HarmlessWords {
 public:
  // Starts with the words of the system's error messages, of ssh's and of our own, and the launchers'
  // options.
  HarmlessWords();

  // For text that the redacted snapshot has in any case, such as a path.
  void learn(std::string_view words);
  bool vouches_for(std::string_view words) const;

 private:
  std::set<std::string> words_;
};

}  // namespace cc
