// Types that say what a saved string is, so that --redact treats it rightly without knowing the check.
//
// A plain std::string is free text: redaction replaces every name, address and home folder that it knows. It
// learns the names from the strings that are marked as such.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

enum class TextKind {
  free_text,
  host,     // a host's name, or a list of them; perhaps with user@ and a port
  user,     // an account's name
  home,     // a home folder
  path,     // the folder after /users/ and its like is taken for a user's name
  word,     // one of our own, which stays even if a host has that name; anything else is free text
  version,  // numbers such as 5.15.167.4 stay, unless they are an address elsewhere in the snapshot
  // Under --redact, the next two stay only if each of their words is known to be harmless.
  quotation,  // what a process printed; the values of variables are hidden in it
  remark,  // what a person or a site check wrote; only credentials are hidden, since it is compared or typed
  mount_source,   // as in nas:/home, which names a server
  mount_options,  // as in username=ann, which name accounts
  configuration,  // lines of ssh_config or limits.conf; those that name hosts or users become digests
  sorted_lines,   // free text whose lines are sorted again afterwards
  secret,         // it is left out
};

// A string, list or map that is used like the plain one. The mark holds for every string in it, keys too.
template <TextKind Kind, class Plain = std::string, const char* Words = nullptr>
struct Marked : Plain {
  using Plain::Plain;
  using Plain::operator=;
  Marked() = default;
  Marked(Plain plain) : Plain(std::move(plain)) {}
  const Plain& plain() const { return *this; }  // for ?: and braced lists, which need equal types

  using Unmarked = Plain;
  static constexpr TextKind kind = Kind;
  static constexpr const char* words = Words;
};

using HostName = Marked<TextKind::host>;
using HostNames = Marked<TextKind::host, Strings>;
using UserName = Marked<TextKind::user>;
using FilePath = Marked<TextKind::path>;
using Version = Marked<TextKind::version>;
using Quotation = Marked<TextKind::quotation>;
using Quotations = Marked<TextKind::quotation, Strings>;
using Remark = Marked<TextKind::remark>;
using ConfigurationLines = Marked<TextKind::configuration, Strings>;
// The name of a check, operation, trait, launcher or setting, or else one of `Words`, which blanks separate.
// Where all values are known, use CC_ENUM instead.
template <class Plain = std::string, const char* Words = nullptr>
using OwnWord = Marked<TextKind::word, Plain, Words>;

}  // namespace cc
