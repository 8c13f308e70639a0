#include <sys/stat.h>

#include "compare/compare.hpp"
#include "lib/base/access.hpp"
#include "lib/program/loader_setup.hpp"
#include "support.hpp"

using namespace cc;

namespace {

std::string bytes_of(std::uint32_t number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

bool are_updated(const std::string& old, const std::string& now) {
  return is_update({.name = "", .label = "", .form = Form::inventory, .patching = Patching::raises}, old,
                   now);
}

}  // namespace

TEST_CASE("an ordinary user is kept out by any folder on the way, also behind a link") {
  const Tree tree{{"/etc/x", ""},
                  {"/private/library", "x"},
                  {"/open/link", "->/private/library"},
                  {"/open/script", "#!/bin/sh"}};
  for (const char* folder : {"", "/open"}) chmod((tree.path + folder).c_str(), 0711);
  chmod((tree.path + "/private").c_str(), 0750);
  chmod((tree.path + "/private/library").c_str(), 0644);
  chmod((tree.path + "/open/script").c_str(), 0711);
  OrdinaryUser user{Root(tree.path)};
  CHECK_EQ(user.denial("/open/link", Right::read).value().account(), "/private has mode 750");
  CHECK_EQ(user.denial_to_start("/open/script").value().repair(), "chmod a+r /open/script");
  CHECK_FALSE(user.denial("/open/script", Right::run));
  CHECK_FALSE(user.denial("/open/missing", Right::read));
  CHECK_FALSE(OrdinaryUser(Root(tree.path), /*has_own_rights=*/true).denial("/open/link", Right::read));
}

TEST_CASE("ld.so.cache is read alone or behind the older table, and not if it is cut short") {
  const std::string header = "glibc-ld.so.cache1.1" + bytes_of(1) + std::string(24, '\0');
  const std::string entry = bytes_of(0x303) + bytes_of(77) + bytes_of(72) + std::string(12, '\0');
  const std::string cache = header + entry + "/opt/libx.so.1" + '\0';
  const std::multimap<std::string, std::string> expected{{"libx.so.1", "/opt/libx.so.1"}};
  CHECK(parse_loader_cache(cache) == expected);
  CHECK(parse_loader_cache("ld.so-1.7.0" + std::string(5, '\0') + cache) == expected);
  CHECK(parse_loader_cache(cache.substr(0, 60)).empty());
}

TEST_CASE("a round of patches raises versions, and may add or replace packages") {
  CHECK(are_updated("kernel 5.14.0-427.el9", "kernel 5.14.0-427.el9\nkernel 5.14.0-427.3.1.el9_4"));
  CHECK(are_updated("linux-image-6.1.0-9-amd64 6.1.27-1", "linux-image-6.1.0-10-amd64 6.1.38-1\nnew 1"));
  CHECK(are_updated("a 3.0-1\nb 1.2-9\nc 2.0~rc1-1", "a 1:2.0-1\nb 1.2.1-1\nc 2.0-1"));
  CHECK_FALSE(are_updated("slurm 23.11.6-1", "slurm 23.02.7-1"));
  CHECK_FALSE(are_updated("a 1\nlustre-client 2.15", "a 2"));
  const Trait os{.name = "", .label = "", .form = Form::version, .patching = Patching::raises};
  CHECK(is_update(os, "Rocky Linux 9.4 (Blue Onyx)", "Rocky Linux 9.10 (Blue Onyx)"));
  CHECK_FALSE(is_update(os, "Debian GNU/Linux 12", "Ubuntu 24.04"));
}
