// Asking the kernel about routes, rules, neighbours and sockets. It sends no packet.
#pragma once

#include <linux/rtnetlink.h>

#include <cstring>

#include "lib/net/address.hpp"

namespace cc::netlink {

// Bytes that are missing read as zero.
template <class Record>
Record record_at(std::string_view bytes) {
  Record record{};
  std::memcpy(&record, bytes.data(), std::min(sizeof record, bytes.size()));
  return record;
}

// Sends the request that begins with this header, and returns the answers without their headers.
Strings exchange(int protocol, const nlmsghdr& request);
// By their type, the attributes that follow the record at the start of an answer.
std::map<int, std::string> attributes_behind(std::size_t record_size, std::string_view body);

struct Message {
  std::string header;  // an rtmsg, or a record of the same size
  std::map<int, std::string> attributes;

  // The address of all zeros if the attribute is missing.
  IpAddress address(int attribute, IpFamily family) const;
};

// All entries of a kind, such as RTM_GETROUTE.
std::vector<Message> list(std::uint16_t kind, IpFamily family);
// The route that the kernel would take, as `ip route get` shows it.
std::optional<Message> route_to(IpAddress destination);

}  // namespace cc::netlink
