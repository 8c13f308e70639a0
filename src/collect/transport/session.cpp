#include "collect/transport/session.hpp"

namespace cc {

void Session::configure(const Command& command) {
  began_ = Clock::now();
  state_ = State::configuring;
  channel_ = std::make_unique<Channel>(
      context_.loop, command,
      [this](std::string_view data) {
        configuration_ += data.substr(0, configuration_.size() < 65536 ? data.size() : 0);
      },
      [](std::string_view) {});
}

void Session::assume(const SshSetup& setup) {
  began_ = Clock::now();
  state_ = State::configuring;
  login().setup = setup;
}

bool Session::configured() {
  if (channel_ && !channel_->output_closed()) return false;
  // If ssh rejects its configuration, the login will say why.
  if (!configuration_.empty()) login().setup = parse_ssh_setup(std::exchange(configuration_, {}));
  // Waiting for its turn at a shared server is not the host's delay.
  began_ = Clock::now();
  return true;
}

void Session::start(const Command& command, Uploads uploads, const std::string& typed) {
  if (attempts_++ == 0) began_ = Clock::now();
  state_ = State::starting;
  may_be_killed_ = command.stop_signal != no_signal;
  uploads_ = std::move(uploads);
  upload_.clear();
  lines_ = LineSplitter();
  frames_ = FrameReader(context_.delivery.marker);
  log_.clear();
  script_runs_ = transferring_ = uploaded_ = false;
  channel_ = std::make_unique<Channel>(
      context_.loop, command,
      [this](std::string_view data) {
        lines_.feed(data, [this](std::string_view line) { read_line(line); });
      },
      [this](std::string_view data) { read_log(data); });
  if (!typed.empty()) channel_->send(typed);
}

void Session::read_log(std::string_view data) {
  constexpr std::size_t kept = 32768;
  constexpr std::size_t most = 4U << 20U;
  log_ += data;
  // Keep the start, which has ssh's own log of the login, and the end, which has the last message.
  if (log_.size() > 2 * kept) log_.erase(kept, log_.size() - kept - 1024);
  log_size_ += data.size();
  if (log_size_ > most && problem_.empty()) problem_ = "it sent an endless stream of error output";
}

void Session::read_line(std::string_view line) {
  if (!problem_.empty() || state_ == State::closing) return;
  try {
    const auto event = frames_.read(line);
    if (event.kind == FrameReader::Event::Kind::control && state_ == State::starting)
      read_control(event.word, event.content);
    if (event.kind == FrameReader::Event::Kind::control && event.word == "BUSY")
      context_.on_sign_of_life(host_);
    if (event.kind == FrameReader::Event::Kind::reply) context_.on_reply(host_, event.content);
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

void Session::read_control(const std::string& word, const std::string& content) {
  script_runs_ = true;
  if (uploaded_) context_.last_upload = Clock::now();
  if (word == "FAIL") throw Error("{}", trim(after(content, ":")));
  const bool asks_for_probe = word.starts_with("NEED-") && !uploaded_;
  if (asks_for_probe) upload_ = word == "NEED-gzip" ? uploads_.packed : uploads_.bare;
  if ((asks_for_probe || word == "MORE") && !upload_.empty()) {
    transferring_ = uploaded_ = true;
    context_.last_upload = Clock::now();
    channel_->send(upload_.front());
    upload_.erase(upload_.begin());
  } else if (word == "READY") {
    if (to_integer(content) != protocol_version)
      throw Error("the probe there belongs to another version of clustercheck");
    // More than a jumbo frame each way, so that a link which loses those shows it now, not mid-run.
    transferring_ = true;
    channel_->send("!" + std::string(10000, '.') + "\n");
  } else if (word == "ECHO") {
    state_ = State::running;
    login().reach = Reach::reached;
    if (login().via == Via::ssh) login().log = parse_ssh_log(log_, LoginEnd::succeeded, login().setup);
    log_ = {};
  }
}

Clock::duration Session::quiet_for() const {
  const Clock::duration own = channel_ ? channel_->quiet_for() : Clock::duration{};
  return uploaded_ ? std::min(own, Clock::now() - context_.last_upload) : own;
}

// A transfer that advances is not dead, however long it takes.
bool Session::is_overdue() const {
  const Millis limit(context_.options.timeout_ms);
  return uploaded_ ? Clock::now() - context_.last_upload > limit && age() > limit : age() > limit;
}

bool Session::awaits_large_packets() const {
  return transferring_ ||
         parse_ssh_log(log_, LoginEnd::timed_out, login().setup).stage == SshStage::exchanging_keys;
}

void Session::end(Reach reach, const std::string& reason) {
  login().reach = reach;
  login().reason = reason;
  if (reach == Reach::no_probe && is_loaders_complaint(reason))
    login().problem = LoginProblem::lacks_libraries;
  if (!script_runs_ && (may_be_killed_ || !channel_ || channel_->finished())) return abandon();
  // The script or probe cleans up after itself when its input ends.
  channel_->close_input();
  state_ = State::closing;
  if (may_be_killed_ && (!problem_.empty() || reach == Reach::lost)) abandon();
}

void Session::abandon() {
  channel_.reset();
  state_ = State::over;
}

void Session::start_afresh() {
  attempts_ = 0;
  login() = {.via = login().via,
             .reason = "",
             .target = login().target,
             .setup = login().setup,
             .log = {},
             .refused_task = login().refused_task};
}

bool Session::awaits_shell() const {
  return state_ == State::starting && !script_runs_ &&
         parse_ssh_log(log_, LoginEnd::timed_out, login().setup).failure == SshFailure::hangs;
}

void Session::fail_login(LoginEnd how) {
  has_timed_out_ = how == LoginEnd::timed_out;
  Login& record = login();
  const SshLog log = parse_ssh_log(log_, how, record.setup);
  record.log = record.via == Via::ssh ? log : SshLog{};
  const std::string last_word = !log.message.empty() ? log.message : frames_.last_noise();
  if (state_ == State::configuring) record.log.failure = SshFailure::other;
  if (!problem_.empty()) return end(Reach::no_probe, problem_);
  const int status = how == LoginEnd::exited ? channel_->finished().value_or(0) : 0;
  if (script_runs_ && how == LoginEnd::timed_out) {
    record.problem = LoginProblem::went_silent;
    return end(Reach::no_probe, "it stopped answering while the probe was starting");
  }
  if (script_runs_ && status == 255)
    return end(Reach::lost, "the connection closed while the probe was starting");
  if (script_runs_)
    return end(Reach::no_probe,
               text("the probe ended with status {}{}", status, last_word.empty() ? "" : ": " + last_word));
  if (record.log.message.empty()) record.log.message = last_word;
  if (last_word.starts_with(start_failure_mark)) record.problem = LoginProblem::no_remote_shell;
  end(Reach::login_failed, how == LoginEnd::timed_out
                               ? text("no answer within {:g} s", context_.options.timeout_ms / 1000.0)
                           : last_word.empty() ? text("the login ended with status {}", status)
                                               : last_word);
}

void Session::advance() {
  if (state_ == State::running) {
    if (!problem_.empty())
      drop(problem_);
    else if (channel_->output_closed())
      drop("the connection closed");
  } else if (state_ == State::closing) {
    if (channel_->finished()) abandon();
  } else if (state_ == State::starting && (!problem_.empty() || channel_->finished())) {
    // finished() reads the last output, which may have completed the login.
    if (state_ == State::starting) fail_login(LoginEnd::exited);
  } else if ((state_ == State::starting || state_ == State::configuring) && is_overdue()) {
    fail_login(LoginEnd::timed_out);
  }
}

void Session::send(std::shared_ptr<const std::string> line) {
  if (state_ == State::running) channel_->send(std::move(line));
}

void Session::drop(const std::string& reason) {
  if (state_ == State::running) end(Reach::lost, reason);
}

void Session::close() {
  if (state_ == State::running)
    end(Reach::reached, "");
  else if (state_ < State::running)
    end(Reach::out_of_time, "");
}

}  // namespace cc
