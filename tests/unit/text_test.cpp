// Text from users and hosts.
#include "collect/probe/protocol.hpp"
#include "fuzz/targets.hpp"
#include "support.hpp"

using namespace cc;

TEST_CASE("printable keeps letters, and shows everything that could steer a terminal") {
  CHECK_EQ(printable("n\xc3\xb8"
                     "de \x1b[2J\n\xff\xc2\x9b\xe2\x80\xae\xc0\xaf"),
           "n\xc3\xb8"
           "de \\x1b[2J\\x0a\\xff\\xc2\\x9b\\xe2\\x80\\xae\\xc0\\xaf");
}

TEST_CASE("a quoted word comes out of the shell as it went in") {
  for (const std::string word : {"", "a b", "it's", "$(id) `id` !! \\ \"", "*", "~", "=x"})
    CHECK_EQ(
        run({.argv = {"sh", "-c", "printf '[%s]' " + shell_quote(word)}, .role = Role::asked_for}, 10s).out,
        "[" + word + "]");
}

TEST_CASE("a reply survives framing, noise and any cut of the stream") {
  const std::string reply(2000, 'x');
  const std::string stream = "motd\nno newline" + frame_reply("@m", reply);
  for (const std::size_t cut : {1, 7, 5000}) {
    LineSplitter lines;
    FrameReader frames("@m");
    std::string received;
    for (std::size_t at = 0; at < stream.size(); at += cut)
      lines.feed(stream.substr(at, cut), [&](std::string_view line) {
        CHECK(line.size() < 1000);
        received += frames.read(line).content;
      });
    CHECK_EQ(received, reply);
  }
}

TEST_CASE("inputs that the fuzzer starts from, or has found") {
  for (const auto& [target, input] :
       std::vector<std::pair<const char*, std::string>>{{"hostfile", "u@a[1-2]:3 /* c */\n"},
                                                        {"site", "6.1.0-18 >= 6.1, < 10.0.0.1/8"},
                                                        {"ranges", "a[08-11]b,a9b"},
                                                        {"launch-line", "-genv A=1 --new x ./app : -n 2 ./b"},
                                                        {"program", "env -u A B=1 timeout 3 sh -c ./app"},
                                                        {"configuration", "[expect]\nsite.a.b = 1\n"},
                                                        {"configuration", "[."},
                                                        {"configuration", "6=6=s\"\xef\xb4\xbf"},
                                                        {"configuration", "Y=20'''\xef\xbb\x9f"},
                                                        {"protocol", "@m+{\"facts\":\n@m.{}}\n"}})
    CHECK_NOTHROW(fuzz(target, input));
}

TEST_CASE("the codec carries every 64-bit number") {
  constexpr std::uint64_t largest = std::numeric_limits<std::uint64_t>::max();
  CHECK_EQ(decode<std::uint64_t>(Value::parse(encode(largest).dump())), largest);
  CHECK_FALSE(error_of([] { decode<std::uint64_t>(Value::parse("-1")); }).empty());
}

TEST_CASE("versions are compared as numbers") {
  CHECK(is_older("9.8", "10.5"));
  CHECK_FALSE(is_older("4.1.10", "4.1.9"));
}
