// A link that loses large packets stalls ssh itself. With small segments the probe still gets in,
// and can then show the fault for what it is.
#include <linux/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "collect/transport/transport.hpp"

namespace cc {

int connect_with_small_packets(const std::string& address, const std::string& port) {
  const int segment = 1024;
  const SocketAddress peer(IpAddress::from_text(address), static_cast<int>(to_integer(port).value_or(0)));
  const Fd connection(socket(peer.get()->sa_family, SOCK_STREAM, 0));
  setsockopt(connection.get(), IPPROTO_TCP, TCP_MAXSEG, &segment, sizeof segment);
  if (connect(connection.get(), peer.get(), peer.length) != 0) return 1;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof(int));
  const int descriptor = connection.get();
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  return sendmsg(STDOUT_FILENO, &message, 0) == 1 ? 0 : 1;
}

}  // namespace cc
