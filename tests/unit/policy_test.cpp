#include "config/config.hpp"
#include "support.hpp"

using namespace cc;

namespace {

Config parse(std::string_view content) {
  return parse_config(content, "c", {{"tcp.blocked"}, {"cores", "site"}});
}

}  // namespace

TEST_CASE("a configuration reads alike with a BOM, CRLF and unquoted dotted names") {
  const Config config = parse(
      "\xef\xbb\xbf[severity]\r\ntcp.blocked = 'Note'\r\n[classes.z]\r\nhosts = "
      "'b*'\r\nexpect.site.bios.version = 2.4\r\n[classes.a]\r\nhosts = ['N[01-02]']\r\n");
  CHECK(config.severities.at("tcp.blocked") == Severity::note);
  CHECK_EQ(config.classes.at(0).expected.at("site.bios.version"), "2.4");
  CHECK(config.classes.at(1).hosts.matches("n02.example"));
  CHECK_FALSE(config.classes.at(1).hosts.matches("n2"));
}

TEST_CASE("every mistake in a configuration is refused with its line") {
  for (const char* content :
       {"\nwaiver = 1", "[severity]\n'tcp.blokced' = 'note'", "[severity]\n'tcp.blocked' = 'fatal'",
        "[expect]\ncors = 4", "[classes.a]\nhost = 'a'", "[classes.a]\nhosts = 'a[1-'", "\n[classes.a]",
        "\n[[waivers]]\ncode = 'tcp.blocked'", "[[waivers]]\nexpires = 'never'", "\n[waivers]",
        "\ndefaults = 3"})
    CHECK_MESSAGE(error_of([&] { parse(content); }).starts_with("c:2: "), content);
}
