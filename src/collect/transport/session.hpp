// The connection to one probe. Its child process is the head's probe itself, or a remote shell such as ssh.
#pragma once

#include "collect/transport/transport.hpp"

namespace cc {

class Session {
 public:
  enum class State { waiting, configuring, starting, running, closing, over };

  Session(Transport::Context& context, HostId host) : context_(context), host_(host) {}

  // Starts a command whose standard streams lead to the bootstrap script or to a probe.
  void start(const Command& command, Uploads uploads, const std::string& typed = "");
  // Asks OpenSSH for the host's configuration; `configured` then tells when start may follow.
  void configure(const Command& command);
  // Takes the place of `configure` when the host's configuration is already known.
  void assume(const SshSetup& setup);
  bool configured();
  // Notices when the child has exited, or the login has run out of time.
  void advance();
  void send(std::shared_ptr<const std::string> line);
  void drop(const std::string& reason);
  void close();
  // Ends the attempt under way, so that another can start.
  void abandon();
  // After a login that was only a test: the next one counts as the first.
  void start_afresh();

  State state() const { return state_; }
  HostId host() const { return host_; }
  Login& login() const { return context_.logins[static_cast<std::size_t>(host_)]; }
  Clock::duration age() const { return Clock::now() - began_; }
  Clock::duration quiet_for() const;
  // Whether the login is at a step where only large packets are in flight.
  bool awaits_large_packets() const;
  std::string dialled_address() const {
    return parse_ssh_log(log_, LoginEnd::timed_out, login().setup).address;
  }
  // Whether the login has been let in, and its shell has yet to run our script.
  bool awaits_shell() const;
  bool has_timed_out() const { return has_timed_out_; }
  int attempts() const { return attempts_; }

 private:
  void read_line(std::string_view line);
  void read_control(const std::string& word, const std::string& content);
  void read_log(std::string_view data);
  bool is_overdue() const;
  void fail_login(LoginEnd end);
  void end(Reach reach, const std::string& reason);

  Transport::Context& context_;
  HostId host_;
  State state_ = State::waiting;
  std::unique_ptr<Channel> channel_;
  Uploads uploads_;
  Upload upload_;  // the pieces not sent yet
  LineSplitter lines_;
  FrameReader frames_{""};
  std::string log_, configuration_, problem_;
  std::size_t log_size_ = 0;
  Clock::time_point began_;
  int attempts_ = 0;
  bool script_runs_ = false, transferring_ = false, uploaded_ = false, has_timed_out_ = false;
  bool may_be_killed_ = true;  // otherwise the child is awaited, whatever has gone wrong
};

}  // namespace cc
