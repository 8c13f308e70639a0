#include "lib/waiting/socket_table.hpp"

#include <unistd.h>

#include <charconv>
#include <cstring>

#include "lib/base/files.hpp"

namespace cc {
namespace {

std::uint32_t hexadecimal(std::string_view digits) {
  std::uint32_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number, 16);
  return number;
}

// The kernel prints an address as words of 32 bits, each in the host's byte order.
IpAddress address_in(const std::string& endpoint) {
  constexpr std::size_t digits_per_word = 8;
  const std::string digits = before(endpoint, ":");
  IpAddress address{.is_v6 = digits.size() > digits_per_word};
  for (std::size_t word = 0; word < std::min<std::size_t>(4, digits.size() / digits_per_word); ++word) {
    const std::uint32_t bytes = hexadecimal(digits.substr(word * digits_per_word, digits_per_word));
    std::memcpy(&address.bytes.at(word * sizeof bytes), &bytes, sizeof bytes);
  }
  return address.mapped_v4().value_or(address);
}

int port_in(const std::string& endpoint) { return static_cast<int>(hexadecimal(after(endpoint, ":"))); }

}  // namespace

std::vector<SocketEntry> parse_socket_table(std::string_view table) {
  enum Column : std::size_t { local = 1, remote = 2, state = 3, queues = 4, resends = 6, inode = 9 };
  std::vector<SocketEntry> sockets;
  for (const auto& line : split(table, "\n")) {
    const Strings columns = split(line);
    if (columns.size() <= inode || !contains(columns[remote], ":")) continue;
    sockets.push_back({.remote = address_in(columns[remote]),
                       .local_port = port_in(columns[local]),
                       .remote_port = port_in(columns[remote]),
                       .is_established = columns[state] == "01",
                       .is_dialling = columns[state] == "02",
                       .is_listening = columns[state] == "0A",
                       .unacknowledged = hexadecimal(before(columns[queues], ":")),
                       .unread = hexadecimal(after(columns[queues], ":")),
                       .is_resending = hexadecimal(columns[resends]) > 0,
                       .inode = columns[inode]});
  }
  return sockets;
}

std::vector<SocketEntry> tcp_sockets() {
  return parse_socket_table(Root().read("/proc/net/tcp").value_or("") +
                            Root().read("/proc/net/tcp6").value_or(""));
}

std::vector<SocketEntry> udp_sockets() {
  return parse_socket_table(Root().read("/proc/net/udp").value_or(""));
}

std::string target_of_descriptor(pid_t process, std::string_view descriptor) {
  std::array<char, 512> target{};
  const std::string link = text("/proc/{}/fd/{}", process, descriptor);
  return readlink(link.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
}

std::set<std::string> socket_inodes_of(pid_t process) {
  std::set<std::string> inodes;
  for (const auto& descriptor : Root().list(text("/proc/{}/fd", process)))
    inodes.insert(before(after(target_of_descriptor(process, descriptor), "socket:["), "]"));
  inodes.erase("");
  return inodes;
}

std::vector<int> own_ports_of(const std::vector<pid_t>& processes) {
  std::set<std::string> inodes;
  for (const pid_t process : processes) inodes.merge(socket_inodes_of(process));
  std::vector<int> ports;
  for (const SocketEntry& socket : inodes.empty() ? std::vector<SocketEntry>{} : tcp_sockets())
    if (inodes.contains(socket.inode)) ports.push_back(socket.local_port);
  sort_unique(ports);
  return ports;
}

}  // namespace cc
