// Text from users and hosts.
#include "fuzz/targets.hpp"
#include "probe/protocol.hpp"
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
    CHECK_EQ(run({{"sh", "-c", "printf '[%s]' " + shell_quote(word)}}, 10s).out, "[" + word + "]");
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
                                                        {"ranges", "a[08-11]b,a9b"},
                                                        {"launch-line", "-genv A=1 --new x ./app : -n 2 ./b"},
                                                        {"protocol", "@m+{\"facts\":\n@m.{}}\n"}})
    CHECK_NOTHROW(fuzz(target, input));
}
