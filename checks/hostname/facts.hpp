#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::hostname {

struct Names {
  Strings names;
  CC_FIELDS(names)
};

struct Spellings {
  // By name, how /etc/hosts spells that name, if only the case differs.
  Marked<TextKind::host, Variables> in_hosts_file;
  CC_FIELDS(in_hosts_file)
};

// Always covers the host's own name as well.
inline constexpr Operation<Names, Spellings> find_spellings{"hostname.spellings"};

}  // namespace cc::checks::hostname
