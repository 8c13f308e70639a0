// What real child processes are seen to wait for.
#include "lib/waiting/waiting.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/waiting/socket_table.hpp"
#include "support.hpp"

using namespace cc;

namespace {

// Waits until the child shows a wait.
std::string wait_of(const std::function<void()>& blocking) {
  const Process child({.argv = {}, .body = [&] {
                         blocking();
                         return 0;
                       }});
  for (const auto deadline = Clock::now() + 30s; Clock::now() < deadline; usleep(5000))
    if (const auto waits = find_waits({child.id()}, 5ms); !waits.empty())
      return describe_wait(waits.front(), "");
  return "nothing";
}

struct TemporaryPath {
  std::string path = "/tmp/clustercheck-test-" + random_token();
  ~TemporaryPath() { unlink(path.c_str()); }
};

// The server listens and never answers.
template <class Address>
std::string wait_of_client(Address& address, int family) {
  auto* general = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const Fd server(socket(family, SOCK_STREAM, 0));
  REQUIRE((bind(server.get(), general, length) == 0 && listen(server.get(), 4) == 0));
  getsockname(server.get(), general, &length);
  return wait_of([&] {
    const Fd client(socket(family, SOCK_STREAM, 0));
    std::string answer;
    if (connect(client.get(), general, length) == 0) read_some(client.get(), answer);
  });
}

}  // namespace

TEST_CASE("a process that waits for a file") {
  const TemporaryPath fifo;
  REQUIRE(mkfifo(fifo.path.c_str(), 0600) == 0);
  CHECK_EQ(wait_of([&] { const Fd file(open(fifo.path.c_str(), O_RDONLY)); }),
           text("waits to open {}, whose other end nobody opens", fifo.path));
  const TemporaryPath locked;
  const Fd holder(open(locked.path.c_str(), O_CREAT | O_RDWR, 0600));
  REQUIRE(flock(holder.get(), LOCK_EX) == 0);
  CHECK_EQ(wait_of([&] { flock(open(locked.path.c_str(), O_RDONLY), LOCK_EX); }),
           "waits for a lock on " + locked.path);
}

TEST_CASE("a process that waits for a local server") {
  sockaddr_in port{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  const std::string by_port = wait_of_client(port, AF_INET);
  CHECK_EQ(by_port, text("waits for an answer from the local server on port {}", ntohs(port.sin_port)));
  const TemporaryPath socket_file;
  sockaddr_un path{AF_UNIX, {}};
  socket_file.path.copy(path.sun_path, sizeof path.sun_path - 1);
  CHECK_EQ(wait_of_client(path, AF_UNIX), "waits for an answer from the local server at " + socket_file.path);
}

TEST_CASE("a stopped process waits, and a running one does not") {
  CHECK_EQ(wait_of([] { raise(SIGSTOP); }), "is stopped by a signal");
  CHECK(find_waits({getpid()}, 1ms).empty());
}

TEST_CASE("the holder of a lock") {
  const char* table =
      "1: FLOCK  ADVISORY  WRITE 812 00:1f:7 0 EOF\n1: -> FLOCK  ADVISORY  WRITE 813 00:1f:7 0 EOF\n"
      "2: OFDLCK ADVISORY  WRITE -1 00:1f:9 0 EOF\n2: -> POSIX  ADVISORY  WRITE 814 00:1f:9 0 EOF\n";
  CHECK(holder_of_awaited_lock(table, 813) == 812);
  CHECK_FALSE(holder_of_awaited_lock(table, 814));
}

TEST_CASE("the kernel's table of sockets") {
  const auto sockets = parse_socket_table(
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
      "   0: 01004D0A:9C40 0C004D0A:0400 02 00000001:00000000 01:00000064 00000002  4242  0 77 2\n"
      "   1: 0000000000000000FFFF000001004D0A:0016 0000000000000000FFFF00000C004D0A:0050 01 "
      "00000010:00000020 "
      "00:00000000 00000000  4242  0 78 1\n");
  REQUIRE(sockets.size() == 2);
  CHECK((sockets[0].is_dialling && sockets[0].is_resending && sockets[0].remote_port == 1024));
  CHECK((sockets[0].remote.to_text() == "10.77.0.12" && sockets[1].remote == sockets[0].remote));
  CHECK((sockets[1].is_established && sockets[1].unacknowledged == 16 && sockets[1].unread == 32));
}
