// The kernel's counters for each TCP connection, which /proc does not have.
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <sys/socket.h>

#include "lib/net/netlink.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc {
namespace {

using ByteCounts = std::map<std::string, std::uint64_t>;

void count_connection(std::string_view message, ByteCounts& counts) {
  const std::string inode = std::to_string(netlink::record_at<inet_diag_msg>(message).idiag_inode);
  const auto info = netlink::record_at<tcp_info>(
      netlink::attributes_behind(sizeof(inet_diag_msg), message)[INET_DIAG_INFO]);
  counts[inode] = info.tcpi_bytes_acked + info.tcpi_bytes_received;
}

}  // namespace

ByteCounts bytes_carried() {
  constexpr unsigned established = 1;
  ByteCounts counts;
  for (const IpFamily family : both_families) {
    struct Request {
      nlmsghdr header;
      inet_diag_req_v2 sockets;
    } request{};
    request.header.nlmsg_len = sizeof request;
    request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
    request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    request.sockets.sdiag_family = socket_family(family);
    request.sockets.sdiag_protocol = IPPROTO_TCP;
    request.sockets.idiag_ext = 1U << (INET_DIAG_INFO - 1U);
    request.sockets.idiag_states = 1U << established;
    for (const auto& message : netlink::exchange(NETLINK_SOCK_DIAG, request.header))
      count_connection(message, counts);
  }
  return counts;
}

}  // namespace cc
