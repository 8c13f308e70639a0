#include "lib/net/address.hpp"
#include "support.hpp"

using namespace cc;

TEST_CASE("an address of either family is read and written back") {
  for (const char* written : {"10.77.0.12", "0.0.0.0", "fd00:77::12", "::1", "2001:db8:1:2:3:4:5:6"})
    CHECK_EQ(IpAddress::from_text(written).to_text(), written);
  CHECK_EQ(IpAddress::v4(0x0a4d000c).to_text(), "10.77.0.12");
  CHECK_EQ(IpAddress::from_text("10.77.0.12").v4_number(), 0x0a4d000c);
  CHECK(IpAddress::from_text("9.0.0.200") < IpAddress::from_text("10.0.0.1"));
  CHECK_FALSE(IpAddress::parse_v4("fd00::1"));
  for (const char* broken : {"10.77.0", "fd00:::1", "node1", ""}) CHECK_FALSE(IpAddress::parse(broken));
}

TEST_CASE("a subnet holds addresses of its own family only") {
  const auto holds = [](const char* subnet, const char* address) {
    return Cidr::from_text(subnet).holds(IpAddress::from_text(address));
  };
  CHECK(holds("10.77.0.12/22", "10.77.3.1"));
  CHECK_FALSE(holds("10.77.0.12/22", "10.77.4.1"));
  CHECK(holds("fd00:77::1/70", "fd00:77::3ff:0:0:9"));
  CHECK_FALSE(holds("fd00:77::1/70", "fd00:77::400:0:0:9"));
  CHECK_FALSE(holds("0.0.0.0/0", "::"));
  CHECK_FALSE(holds("a4d::/16", "10.77.0.12"));
  CHECK_EQ(Cidr::from_text("fd00:77::12/64").network().to_text(), "fd00:77::/64");
  CHECK_FALSE(Cidr::parse("10.0.0.0/33"));
  CHECK_FALSE(Cidr::parse("fd00::/129"));
}

TEST_CASE("private and loopback addresses are known in both families") {
  for (const char* address : {"10.0.0.1", "172.31.0.1", "192.168.1.1", "169.254.0.1", "fd00::1", "fe80::1"})
    CHECK_MESSAGE(IpAddress::from_text(address).is_private(), address);
  for (const char* address : {"172.32.0.1", "198.51.100.1", "2001:db8::1", "a00::1"})
    CHECK_FALSE(IpAddress::from_text(address).is_private());
  CHECK((is_loopback("127.0.1.1") && is_loopback("::1") && !is_loopback("7f00::1") && !is_loopback("node1")));
}
