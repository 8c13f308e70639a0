// Collectors, on fixture trees.
#include "fabric/facts.hpp"
#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"
#include "site/facts.hpp"
#include "ssh/known_hosts.hpp"
#include "support.hpp"

using namespace cc;
using namespace cc::checks;
using namespace std::string_view_literals;

TEST_CASE("links never lead out of an image") {
  const Tree tree{{"/etc/passwd", "inside"},
                  {"/absolute", "->/etc/passwd"},
                  {"/up", "->../../../../etc"},
                  {"/loop", "->loop"},
                  {"/out", "->/proc"}};
  const Root root(tree.path);
  CHECK_EQ(root.line("/absolute"), "inside");
  CHECK_EQ(root.line("/up/passwd"), "inside");
  CHECK_FALSE(root.exists("/loop"));
  CHECK(root.list("/out").empty());
}

TEST_CASE("RDMA ports, GPUs and links") {
  const Tree tree{{"/sys/class/infiniband/mlx5_1/fw_ver", "16.35.1012\n"},
                  {"/sys/class/infiniband/mlx5_1/ports/1/state", "4: ACTIVE\n"},
                  {"/sys/class/infiniband/mlx5_1/ports/1/rate", "25 Gb/sec (1X EDR)\n"},
                  {"/sys/class/infiniband/mlx5_1/ports/1/link_layer", "Ethernet\n"},
                  {"/proc/driver/nvidia/version",
                   "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  560.35.03  Release\nGCC 12.2\n"},
                  {"/proc/driver/nvidia/gpus/0000:3b:00.0/information", "Model: \t\t NVIDIA H100\nIRQ: 9\n"},
                  {"/sys/class/drm/card0/device/vendor", "0x1a03\n"},
                  {"/sys/class/drm/card1/device/vendor", "0x1002\n"},
                  {"/sys/class/drm/card1/device/product_name", "AMD Instinct MI250X\n"},
                  {"/sys/class/drm/card1-DP-1/device/vendor", "0x1002\n"},
                  {"/sys/class/net/eno1/carrier", "1\n"},
                  {"/sys/class/net/eno1/speed", "25000\n"},
                  {"/sys/class/net/eno1/device/vendor", "0x8086\n"},
                  {"/sys/class/net/eno2/carrier", "0\n"}};
  CHECK_EQ(
      encode(fabric::devices_in(Root(tree.path))).dump(),
      R"json({"gpu_driver":"560.35.03","gpus":["NVIDIA H100","AMD Instinct MI250X"],"links":[{"device":"eno1","megabits":25000,"physical":true}],)json"
      R"json("ports":[{"firmware":"16.35.1012","link_layer":"Ethernet","name":"mlx5_1:1","rate":"25 Gb/sec (1X EDR)","state":"ACTIVE"}]})json");
}

TEST_CASE("known_hosts entries of every form") {
  const std::string hashed = text("|1|{}|{}", to_base64("salt"), to_base64(hmac_sha1("salt", "secret")));
  const Tree tree{
      {"/k", "junk\n\nn1,[n2]:2222 t QQ==\n*.a,!x.a t QQ==\n" + hashed + " t Qg==\n@revoked n1 t Qw==\n"}};
  const ssh::KnownHosts known({tree.path + "/k"});
  const auto trust = [&](const char* name, const char* key) {
    return name_of(known.trust(name, ssh::key_fingerprint(key)));
  };
  CHECK_EQ(join({trust("N1", "A"), trust("[n2]:2222", "A"), trust("n2", "A"), trust("y.a", "A"),
                 trust("x.a", "A"), trust("secret", "B"), trust("secret", "A"), trust("n1", "C")},
                " "),
           "known known unknown known unknown known different revoked");
  CHECK_EQ(known.keys_for("secret").at(0).line, 5);
}

TEST_CASE("versions and interpreters in a file") {
  CHECK_EQ(join(version_strings("ELF\0"
                                "4.1.4\0v1.2.3\0"
                                "10.0.0.1\0"
                                "4.1\0"
                                "5.0.0rc1\0"sv),
                " "),
           "4.1.4 5.0.0rc1");
  CHECK_EQ(interpreter_line("#! /bin/sh\r\n"), Strings{"/bin/sh\r"});
  CHECK_EQ(interpreter_line("#!/usr/bin/env -S python3 -u\n"), Strings({"/usr/bin/env", "-S python3 -u"}));
  const std::string shell = *Root().read("/bin/sh");
  CHECK(contains(read_elf(shell).loader, "ld-"));
  CHECK(has(read_elf(shell).needed, "libc.so.6"));
  CHECK_FALSE(read_elf(shell).truncated);
  CHECK(read_elf(shell.substr(0, shell.size() / 2)).truncated);
}

TEST_CASE("a program that is copied keeps only the absolute folders of its run path") {
  const std::string program =
      Root().read(dir_name(*Root().resolve("/proc/self/exe")) + "/libwith-run-path.so").value();
  const auto run_path = [](const std::string& content) {
    const Elf elf = read_elf(content);
    return elf.rpath + elf.runpath;
  };
  REQUIRE(contains(run_path(program), "$ORIGIN/../planted:/nonexistent/kept"));
  const std::string copy = with_absolute_run_path(program);
  CHECK(contains(run_path(copy), "/nonexistent/kept"));
  CHECK_FALSE(contains(run_path(copy), "ORIGIN"));
  CHECK_EQ(copy.size(), program.size());
  CHECK_EQ(read_elf(copy).needed, read_elf(program).needed);
}

TEST_CASE("a site check's output") {
  CHECK_EQ(encode(site::parse_values("chatter\r\n a = b=c \r\n#d=e\n")).dump(), R"({"a":"b=c"})");
  CHECK_EQ(encode(site::parse_values(R"( {"a": "b", "c": [1, true]})")).dump(),
           R"({"a":"b","c":"[1,true]"})");
  CHECK_FALSE(error_of([] { site::parse_values("{broken"); }).empty());
}
