// Logins by ssh, another remote shell or a scheduler's TaskShell, paced so that they neither queue behind a
// dead host nor look like an attack.
#include <unistd.h>

#include <list>

#include "collect/transport/hung_logins.hpp"
#include "collect/transport/session.hpp"
#include "collect/transport/ssh_setups.hpp"

namespace cc {
namespace {

using State = Session::State;

// Until a login has worked, only this many logins run at once, and this many denials stop all further logins.
constexpr std::size_t cautious_logins = 6;
// sshd starts dropping connections at ten that have not authenticated yet.
constexpr int logins_per_server = 8;
constexpr int most_attempts = 3;

// The first few hosts come from all over the list, so that one bad rack does not speak for the rest.
std::list<HostId> login_order(const HostIds& hosts) {
  std::list<HostId> first;
  std::list<HostId> rest;
  const std::size_t stride = std::max<std::size_t>(1, hosts.size() / cautious_logins);
  for (std::size_t index = 0; index < hosts.size(); ++index)
    (index % stride == 0 ? first : rest).push_back(hosts[index]);
  first.splice(first.end(), rest);
  return first;
}

bool is_denial(SshFailure failure) {
  return failure == SshFailure::denied || failure == SshFailure::password_only ||
         failure == SshFailure::key_file_mode || failure == SshFailure::locked_key ||
         failure == SshFailure::needs_allocation;
}

class ShellTransport final : public Transport {
 public:
  ShellTransport(Context context, const HostIds& hosts, int fanout)
      : context_(std::move(context)),
        fanout_(static_cast<std::size_t>(fanout)),
        queue_(login_order(hosts)),
        remote_command_("exec /bin/sh -c " + shell_quote(bootstrap_script(context_.delivery))),
        uploads_(uploads_of(context_.delivery, false)),
        ssh_(context_.options.remote_shell, context_.options.keep_key_exchange),
        setups_(ssh_.program(), 500ms),
        is_openssh_(is_openssh(context_.options.remote_shell)),
        may_give_up_(hosts.size() > 2 * cautious_logins) {
    for (const HostId host : hosts) sessions_.try_emplace(host, context_, host);
  }

  void advance() override {
    // Running sessions change only by output, so the whole set is looked over now and then.
    if (closing_ || Clock::now() > next_sweep_) {
      for (auto& [host, session] : sessions_)
        if (session.state() >= State::running) session.advance();
      next_sweep_ = Clock::now() + 20ms;
    }
    if (closing_) return;
    active_.remove_if([&](Session* session) { return step(*session); });
    admit();
  }

  std::size_t pending() const override { return queue_.size() + active_.size(); }

  bool awaits_only_silent_hosts() const override {
    return queue_.empty() && all_in(active_, [&](const Session* session) { return is_stalled(*session); });
  }

  void send(const HostIds& hosts, const std::string& request) override {
    const auto line = std::make_shared<const std::string>("* " + request + "\n");
    for (const HostId host : hosts)
      if (const auto found = sessions_.find(host); found != sessions_.end()) found->second.send(line);
  }

  void heartbeat() override {
    const auto empty_line = std::make_shared<const std::string>("\n");
    for (auto& [host, session] : sessions_) session.send(empty_line);
  }

  void drop(HostId host, const std::string& reason) override {
    if (const auto found = sessions_.find(host); found != sessions_.end()) found->second.drop(reason);
  }

  void stop_logins() override {
    for (auto& [host, session] : sessions_) {
      if (session.awaits_shell()) HungLogins::remember(session.login().target.destination());
      if (session.state() < State::running) session.close();
    }
    queue_.clear();
    active_.clear();
  }

  void close() override {
    closing_ = true;
    for (auto& [host, session] : sessions_) session.close();
  }

  bool closed() override {
    return all_in(sessions_, [](const auto& entry) { return entry.second.state() == State::over; });
  }

 private:
  // Grows with the usual time of a login, because on a busy head every login takes long.
  Clock::duration stall_time() const { return std::max<Clock::duration>(1s, 2 * usual_login_); }
  bool is_stalled(const Session& session) const {
    return session.state() == State::starting && session.quiet_for() > stall_time();
  }

  static std::string server_of(const Session& session) {
    const SshSetup& setup = session.login().setup;
    return setup.proxied ? before(setup.jump, ",") + " proxy" : text("{} {}", setup.hostname, setup.port);
  }

  bool server_has_room(const Session& session) const {
    const std::string server = server_of(session);
    return std::count_if(active_.begin(), active_.end(), [&](const Session* other) {
             return other->state() == State::starting && !is_stalled(*other) && server_of(*other) == server;
           }) < logins_per_server;
  }

  void connect(Session& session) {
    const Login& login = session.login();
    Strings options;
    if (login.small_packets)
      options = {"-o", "ProxyUseFdpass=yes", "-o",
                 text("ProxyCommand=/proc/{}/exe {} {} {}", getpid(), small_packets_option, login.log.address,
                      login.setup.port)};
    // Only a login without a terminal may stop a job.
    const bool is_a_test = hung_logins_.has_hung(login.target.destination()) &&
                           !tested_.contains(session.host()) && !context_.options.precedes_launch;
    Command ssh = ssh_.login(login.target, login.setup, is_a_test ? "exit" : remote_command_, options);
    if (!is_a_test) return session.start(ssh, uploads_);
    // On a terminal, an rc file may start another shell, or tmux. Neither must keep the login open.
    *std::ranges::find(ssh.argv.rbegin(), ssh.argv.rend(), "-T") = "-tt";
    ssh.variables["TERM"] = "dumb";
    session.start(ssh, uploads_, "exit\nexit\n");
  }

  // Keeps the record of the logins that hang. Returns whether a test has ended, and the real login has begun.
  bool follows_up_on_test(Session& session) {
    const Login& login = session.login();
    const std::string destination = login.target.destination();
    if (login.log.failure == SshFailure::hangs) HungLogins::remember(destination);
    if (login.reach == Reach::reached) hung_logins_.forget(destination);
    const bool has_passed =
        login.log.stage == SshStage::authenticated && login.log.failure != SshFailure::hangs;
    if (!hung_logins_.has_hung(destination) || context_.options.precedes_launch || !has_passed ||
        !tested_.insert(session.host()).second)
      return false;
    session.start_afresh();
    connect(session);
    return true;
  }

  // A job that is running may need its only slot on a host at any moment.
  bool goes_as_task(const Session& session) const {
    return context_.options.transport == TransportKind::tasks && session.login().refused_task.empty() &&
           (!context_.job.running || context_.job.host(session.host()).slots > 1);
  }

  // Returns whether a login has begun instead.
  bool follows_up_on_refusal(Session& session) {
    Login& login = session.login();
    if (login.via != Via::task || login.reach != Reach::login_failed || session.has_timed_out()) return false;
    const std::string refusal = login.reason;
    session.start_afresh();
    login.refused_task = refusal;
    begin(session);
    return true;
  }

  void begin(Session& session) {
    Login& login = session.login();
    if (goes_as_task(session)) {
      login.via = Via::task;
      const Strings task{"/bin/sh", "-c", bootstrap_script(context_.delivery)};
      return session.start(task_shell_->start(context_.job.host(session.host()).name_in_scheduler(), task),
                           uploads_);
    }
    login.via = is_openssh_ ? Via::ssh : Via::remote_shell;
    if (!is_openssh_) {
      Strings argv = context_.options.remote_shell;
      append(argv, {login.target.destination(), remote_command_});
      // A site's remote shell may well be a script around the scheduler's.
      const int stop_signal = task_shell_ != nullptr ? no_signal : SIGKILL;
      return session.start(
          {.argv = argv, .detached = true, .stop_signal = stop_signal, .role = Role::remote_shell}, uploads_);
    }
    const auto setup = setups_.infer(login.target);
    if (!setup) return session.configure(ssh_setup_command(ssh_.program(), login.target));
    session.assume(*setup);
    if (server_has_room(session)) connect(session);
  }

  void retry_with_small_packets(Session& session) {
    Login& login = session.login();
    if (login.via != Via::ssh || login.small_packets || login.setup.proxied ||
        !login.setup.proxy_command.empty() || session.quiet_for() < stall_time() + 1s ||
        !session.awaits_large_packets())
      return;
    login.log.address = session.dialled_address();
    login.small_packets = is_dialable(login.log.address);
    if (login.small_packets) connect(session);
  }

  // Returns whether the login has ended.
  bool step(Session& session) {
    session.advance();
    if (session.state() == State::configuring && session.configured()) {
      if (!queue_.empty()) setups_.learn(session.login().target, session.login().setup);
      if (server_has_room(session)) connect(session);
    }
    if (session.state() == State::starting) retry_with_small_packets(session);
    if (session.state() < State::running) return false;
    if (follows_up_on_refusal(session) || follows_up_on_test(session)) return false;
    const Login& login = session.login();
    // This is how a busy sshd sheds connections.
    const bool was_shed =
        login.log.failure == SshFailure::no_banner || login.log.failure == SshFailure::locked_out;
    if (was_shed && session.age() < Millis(context_.options.timeout_ms) / 2 &&
        session.attempts() < most_attempts) {
      connect(session);
      return false;
    }
    if (login.reach != Reach::login_failed) {
      if (!login.small_packets)
        usual_login_ = any_success_ ? (3 * usual_login_ + session.age()) / 4 : session.age();
      any_success_ = true;
    }
    if (is_denial(login.log.failure)) ++denials_;
    return true;
  }

  void admit() {
    const auto stalled = static_cast<std::size_t>(
        std::count_if(active_.begin(), active_.end(), [&](const Session* one) { return is_stalled(*one); }));
    std::size_t window = fanout_;
    if (!any_success_ && may_give_up_) {
      if (denials_ >= cautious_logins && active_.size() == stalled) return give_up();
      // Silent hosts widen the window, so that a dead stretch of the list is crossed quickly.
      window = denials_ >= cautious_logins
                   ? 0
                   : std::min(window, cautious_logins - denials_ + (denials_ == 0 ? stalled : 0));
    }
    while (!queue_.empty() && active_.size() - stalled < window) {
      begin(*active_.emplace_back(&sessions_.at(queue_.front())));
      queue_.pop_front();
    }
  }

  void give_up() {
    for (const HostId host : queue_) {
      Session& session = sessions_.at(host);
      session.login().reason = text("the first {} logins were all denied", denials_);
      session.abandon();
    }
    queue_.clear();
  }

  Context context_;
  const TaskShell* task_shell_ = scheduler_of(context_.job).task_shell;
  std::size_t fanout_;
  std::list<HostId> queue_;
  std::string remote_command_;
  Uploads uploads_;
  SshClient ssh_;
  SshSetups setups_;
  bool is_openssh_, may_give_up_;
  HungLogins hung_logins_;
  std::set<HostId> tested_;  // of those hosts, the ones whose login with a terminal has not hung
  std::map<HostId, Session> sessions_;
  std::list<Session*> active_;
  Clock::duration usual_login_{};
  Clock::time_point next_sweep_;
  std::size_t denials_ = 0;
  bool any_success_ = false, closing_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_shell_transport(Transport::Context context, const HostIds& hosts,
                                                int fanout) {
  return std::make_unique<ShellTransport>(std::move(context), hosts, fanout);
}

}  // namespace cc
