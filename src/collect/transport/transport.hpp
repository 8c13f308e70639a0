// A transport starts the probe on a set of hosts and carries requests to them.
#pragma once

#include "clustercheck/run_options.hpp"
#include "clustercheck/scheduler.hpp"
#include "collect/probe/protocol.hpp"
#include "collect/transport/loop.hpp"

namespace cc {

// How the probe gets onto a host.
struct Delivery {
  std::string_view program;    // the probe itself
  std::string_view packed;     // the same under gzip
  std::string checksum;        // as cksum prints it
  std::string installed_path;  // of a probe that is already there; then nothing is sent
  bool cache = true;
  std::string marker;  // starts every line of ours
};

// The shell script that starts the probe. It prints the control line "NEED-gzip", "NEED-bare" or "HAVE" with
// the node's name, or "FAIL" and a reason. It asks for each further piece of the probe with "MORE". As a
// task of `steps`, it first reads a line, in which "gzip" or "bare" announces the probe in one piece.
std::string bootstrap_script(const Delivery& delivery, const Steps* steps = nullptr);
// What to answer to NEED, and then to each MORE.
using Upload = std::vector<std::shared_ptr<const std::string>>;
struct Uploads {
  Upload packed, bare;
};
Uploads uploads_of(const Delivery& delivery, bool broadcast);

class Transport {
 public:
  // Transports fill in Login::reach, and set it to Reach::lost when a running probe goes away.
  struct Context {
    Loop& loop;
    const Job& job;
    const RunOptions& options;
    const Delivery& delivery;
    std::vector<Login>& logins;
    // Throws Error for a reply that makes no sense, which ends that host's session.
    std::function<void(HostId, const std::string&)> on_reply;
    std::function<void(HostId)> on_sign_of_life;
    // When any host last took a piece of the probe. Uploads share the head's link, and so delay each other.
    Clock::time_point last_upload = {};
  };

  virtual ~Transport() = default;
  // Call it after every turn of the loop.
  virtual void advance() = 0;
  // The hosts whose login has not ended yet.
  virtual std::size_t pending() const = 0;
  // Whether all those hosts have been silent for much longer than a login takes.
  virtual bool awaits_only_silent_hosts() const { return pending() == 0; }
  // Hosts that are not this transport's are passed over.
  virtual void send(const HostIds& hosts, const std::string& request) = 0;
  virtual void heartbeat() = 0;
  // Gives up on a host that no longer answers.
  virtual void drop(HostId host, const std::string& reason) = 0;
  // Gives up on the logins that have not ended yet.
  virtual void stop_logins() = 0;
  // Stops the logins, and asks all probes to end.
  virtual void close() = 0;
  virtual bool closed() = 0;
};
using Transports = std::vector<std::unique_ptr<Transport>>;

// Starts a probe on the head, in a child of this process.
std::unique_ptr<Transport> make_local_transport(Transport::Context context,
                                                const std::function<int(const std::string& marker)>& probe);
// One ssh, or other remote shell, per host. Login::target must be set.
std::unique_ptr<Transport> make_shell_transport(Transport::Context context, const HostIds& hosts, int fanout);
// One transport for each job step that the hosts need.
Transports make_step_transports(const Transport::Context& context, const HostIds& hosts);

// The head holds three descriptors and an ssh process for each host.
constexpr std::size_t most_ssh_hosts = 4096;

// The program's hidden mode for ssh's ProxyCommand: connects with a small segment size and passes the
// socket back on standard output.
constexpr const char* small_packets_option = "--connect-with-small-packets";
int connect_with_small_packets(const std::string& address, const std::string& port);

}  // namespace cc
