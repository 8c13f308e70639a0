#include <sys/utsname.h>

#include "hostname/facts.hpp"
#include "lib/net/resolver.hpp"

namespace cc::checks::hostname {
namespace {

Spellings spellings_of(Names wanted, OperationContext& /*context*/) {
  utsname own{};
  uname(&own);
  wanted.names.emplace_back(own.nodename);
  std::map<std::string, Strings> written;
  for (const auto& line : read_hosts_file())
    for (const auto& name : line.names) written[lower(name)].push_back(name);
  Spellings spellings;
  for (const auto& name : wanted.names)
    if (const auto found = written.find(lower(name)); found != written.end() && !has(found->second, name))
      spellings.in_hosts_file[name] = found->second.front();
  return spellings;
}

}  // namespace

Implementations operations() { return {implement(find_spellings, spellings_of, Blocking::never)}; }

}  // namespace cc::checks::hostname
