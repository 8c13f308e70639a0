// The sockets of this host, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <set>

#include "lib/net/address.hpp"

namespace cc {

struct SocketEntry {
  IpAddress remote;
  int local_port = 0, remote_port = 0;
  bool is_established = false, is_dialling = false, is_listening = false;
  std::int64_t unacknowledged = 0, unread = 0;  // bytes
  bool is_resending = false;
  std::string inode;  // "0" for a connection that its server has not accepted yet
};

// Takes the text of /proc/net/tcp, tcp6 or udp.
std::vector<SocketEntry> parse_socket_table(std::string_view table);
std::vector<SocketEntry> tcp_sockets();
std::vector<SocketEntry> udp_sockets();

// What a process's descriptor stands for, as in "/tmp/log" or "socket:[123]"; "" if that cannot be seen.
std::string target_of_descriptor(pid_t process, std::string_view descriptor);
std::set<std::string> socket_inodes_of(pid_t process);
// The local ports of these processes' TCP sockets. A server may stop listening once all its callers are
// there.
std::vector<int> own_ports_of(const std::vector<pid_t>& processes);

// By inode, the bytes that each TCP connection has carried so far, both ways. Bytes that were sent count once
// they are acknowledged. Empty where the kernel does not tell.
std::map<std::string, std::uint64_t> bytes_carried();

}  // namespace cc
