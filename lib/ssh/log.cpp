#include "lib/ssh/openssh.hpp"

namespace cc {
namespace {

void read_progress(const std::string& line, SshLog& log) {
  const auto reach = [&](SshStage stage) { log.stage = std::max(log.stage, stage); };
  if (line.starts_with("Connecting to ")) {
    reach(SshStage::connecting);
    log.address = before(after(line, "["), "]");
  } else if (starts_with_any(line, {"Connection established", "Executing proxy"})) {
    reach(SshStage::connected);
  } else if (line.starts_with("Remote protocol version")) {
    reach(SshStage::exchanging_keys);
    log.server_version = before(before(after(line, "OpenSSH_"), " "), "p");
  } else if (starts_with_any(line, {"Server host key: ", "Server host certificate: "})) {
    const Strings words = split(after(line, ": "), " ,");
    if (words.size() < 2) return;
    log.key_type = words[0];
    log.fingerprint = words[1];
  } else if (line.starts_with("SSH2_MSG_NEWKEYS received")) {
    reach(SshStage::authenticating);
  } else if (starts_with_any(line, {"Authentication succeeded", "Entering interactive session"})) {
    reach(SshStage::authenticated);
  } else if (line.starts_with("mux_client_request_session: master session id")) {
    reach(SshStage::authenticated);
    log.reused_master = true;
  }
}

SshFailure connect_failure(std::string_view line) {
  if (contains(line, "refused")) return SshFailure::refused;
  return contains_any(line, {"not known", "name resolution"}) ? SshFailure::unresolvable : SshFailure::down;
}

// Complaints before authentication starts are ssh's own; later lines may come from a banner.
void read_early_complaint(const std::string& line, SshLog& log) {
  const auto first_cause = [&](SshFailure failure) {
    if (log.failure == SshFailure::none) log.failure = failure;
  };
  const std::string said = one_of(before(line, ": "), {"ssh", direct_proxy}) ? after(line, ": ") : "";
  if (said.starts_with("Could not resolve hostname")) first_cause(SshFailure::unresolvable);
  if (said.starts_with("connect to host") || contains(line, "open failed: connect failed"))
    first_cause(connect_failure(line));
  if (line.starts_with("Bad owner or permissions") || contains(line, "configuration option") ||
      line.starts_with("Cannot execute command-line") || line.starts_with(start_failure_mark))
    first_cause(SshFailure::bad_config);
  if (contains(line, "REVOKED HOST KEY") || contains(line, "revoked by file"))
    first_cause(SshFailure::revoked_key);
  if (contains(line, "REMOTE HOST IDENTIFICATION HAS CHANGED")) log.key_changed = true;
  if (line.starts_with("Host key verification failed"))
    first_cause(log.key_changed ? SshFailure::changed_key : SshFailure::unknown_key);
  if (line.starts_with("Offending ") && contains(line, " key in ")) {
    const std::string place = after(line, " key in ");
    const auto colon = place.rfind(':');
    log.file = place.substr(0, colon);
    log.line = static_cast<int>(to_integer(place.substr(colon + 1)).value_or(0));
  }
}

void read_denial(const std::string& line, SshLog& log) {
  if (line.starts_with("Permissions ") && line.ends_with("are too open.")) {
    log.file = before(after(line, "'"), "'");
    log.failure = SshFailure::key_file_mode;
  } else if (contains(line, "pam_slurm_adopt") || contains(line, "no active jobs")) {
    log.failure = SshFailure::needs_allocation;
  } else if (log.failure == SshFailure::none && contains(line, "Permission denied (")) {
    const bool prompts =
        contains_any(after(line, "Permission denied ("), {"password", "keyboard-interactive"});
    log.failure = prompts ? SshFailure::password_only : SshFailure::denied;
  } else if (log.failure == SshFailure::none && contains(line, "Too many authentication failures")) {
    log.failure = SshFailure::denied;
  }
}

// The file of a key that the server would take, and that ssh did not go on to use; or "". A batch login says
// nothing about the passphrase that it could not ask for.
std::string key_left_unused(std::string_view printed) {
  const std::string accepted = before(before(after(printed, "debug1: Server accepts key: "), "\n"), "\r");
  if (accepted.ends_with(" agent") || contains_any(printed, {"partial success", "signing failed"})) return "";
  const auto type = accepted.rfind(' ', accepted.find(" SHA256:") - 1);
  return accepted.substr(0, type);
}

// A server that is overloaded or dead stays silent; a server that penalises the client closes at once.
bool was_turned_away(std::string_view printed, const SshLog& log, LoginEnd end, const SshSetup& setup) {
  return end == LoginEnd::exited && log.stage == SshStage::connected && !setup.proxied &&
         contains(printed, "kex_exchange_identification") && !contains(printed, "Exceeded MaxStartups");
}

SshFailure failure_at(SshStage stage, LoginEnd end) {
  if (stage == SshStage::connected) return SshFailure::no_banner;
  if (end == LoginEnd::exited) return SshFailure::other;
  switch (stage) {
    case SshStage::starting: return SshFailure::unresolvable;
    case SshStage::connecting: return SshFailure::down;
    case SshStage::authenticated: return SshFailure::hangs;
    default: return SshFailure::stalled;
  }
}

}  // namespace

SshLog parse_ssh_log(std::string_view printed, LoginEnd end, const SshSetup& setup) {
  SshLog log;
  bool proxy_reached_target = false;
  std::string first_complaint;
  for (const auto& line : split(printed, "\r\n")) {
    if (line.starts_with("debug1: ")) read_progress(line.substr(8), log);
    if (starts_with_any(line,
                        {"debug", "OpenSSH_", "Authenticated to ", "Transferred: ", "Bytes per second"}))
      continue;
    log.message = shorten(trim(line), 200);
    if (first_complaint.empty() && !line.starts_with("@")) first_complaint = log.message;
    proxy_reached_target |= contains(line, "open failed: connect failed");
    if (log.stage < SshStage::authenticating)
      read_early_complaint(line, log);
    else
      read_denial(line, log);
  }
  if (end == LoginEnd::succeeded) {
    log.failure = SshFailure::none;
    log.message.clear();
    return log;
  }
  if (log.stage == SshStage::authenticated && log.failure != SshFailure::needs_allocation)
    log.failure = SshFailure::none;
  const bool is_denied = log.failure == SshFailure::denied || log.failure == SshFailure::password_only;
  if (const std::string key = is_denied ? key_left_unused(printed) : ""; !key.empty()) {
    log.failure = SshFailure::locked_key;
    log.file = key;
  }
  if (log.stage <= SshStage::connected) log.message = first_complaint;
  if (setup.proxied && log.stage == SshStage::connected && !proxy_reached_target &&
      !first_complaint.empty() && !first_complaint.starts_with("kex_exchange_identification"))
    log.failure = SshFailure::jump_host;
  if (log.failure == SshFailure::none && was_turned_away(printed, log, end, setup))
    log.failure = SshFailure::locked_out;
  if (log.failure == SshFailure::none) log.failure = failure_at(log.stage, end);
  return log;
}

}  // namespace cc
