// Judging the head's logins, which the transport has already made.
#include "ssh/facts.hpp"

namespace cc::checks::ssh {
namespace {

// Each question may cost a handshake, and a few examples make the point.
constexpr std::size_t most_changed_keys_shown = 3;

const KeyAnswer* answer_about(const Cluster& cluster, HostId host) {
  return cluster.facts(inspect_key, head_id, std::to_string(host));
}

// The recorded key that the presented one contradicts, if any.
const KnownKey* contradicted_key(const Cluster& cluster, HostId host) {
  const KeyAnswer* answer = answer_about(cluster, host);
  if (answer == nullptr) return nullptr;
  const std::string type =
      answer->fetched.fingerprint.empty() ? cluster.evidence.login(host).log.key_type : answer->fetched.type;
  const std::string presented = fingerprint_of(cluster, host);
  const KnownKey* stale = nullptr;
  for (const auto& key : answer->recorded) {
    if (key.type == type && key.fingerprint == presented) return nullptr;
    if (key.type == type) stale = &key;
  }
  return stale;
}

void explain_changed_keys(const Cluster& cluster, Finding& finding) {
  Strings commands;
  for (const HostId host : finding.hosts) {
    finding.states[host] = fingerprint_of(cluster, host);
    if (commands.size() == most_changed_keys_shown) continue;
    const Login& login = cluster.evidence.login(host);
    const KnownKey* stale = contradicted_key(cluster, host);
    const std::string file = stale != nullptr ? stale->file : login.log.file;
    finding.detail("presents", text("{} ({})", fingerprint_of(cluster, host), cluster.name(host)));
    finding.detail("expected", text("{}in {}:{}", stale != nullptr ? stale->fingerprint + " " : "", file,
                                    stale != nullptr ? stale->line : login.log.line));
    commands.push_back(text("ssh-keygen -f {} -R {} && ssh {} true", shell_quote(file),
                            shell_quote(login.setup.key_name), login.target.shell_words()));
  }
  finding.fix = "if the host was reinstalled: " + join(commands, "\n");
}

// Accepting the new key would be the wrong cure if another host of the job answered in its place.
void warn_of_impostor(const Cluster& cluster, Finding& finding) {
  if (finding.hosts.size() > most_changed_keys_shown) return;
  for (const HostId host : finding.hosts) {
    const std::string& address = cluster.evidence.login(host).log.address;
    for (const HostId other : cluster.reached()) {
      if (!cluster.machine(other).owns(address) || cluster.machine(other).hostname == cluster.name(host))
        continue;
      finding.evidence(text("the login went to {}, an address that {} has", address, cluster.name(other)));
      finding.repairs.clear();
      if (finding.code == "ssh.changed-key")
        finding.fix = text("do not accept the key; take that address off {}, or correct what {} resolves to",
                           cluster.name(other), cluster.name(host));
      break;
    }
  }
}

struct Wording {
  const char* code;
  std::string message, fix;
  bool head_at_fault = false;
};

Wording word(const Cluster& cluster, SshFailure failure, const HostIds& hosts) {
  const Login& login = cluster.evidence.login(hosts.front());
  // For a jump host the head is the culprit, and the hosts are only where it showed.
  const std::string names = failure == SshFailure::jump_host ? cluster.names(hosts) : the_culprits;
  const std::string target = login.target.shell_words();
  const std::string others = hosts.size() > 1 ? "   (and likewise for the others)" : "";
  const std::string copy_key = copy_key_command(cluster, head_id, login.target);
  const char* modes =
      "if it is there already, sshd ignores it where others may write: "
      "chmod go-w ~ ~/.ssh ~/.ssh/authorized_keys";
  const double seconds = cluster.options.timeout_ms / 1000.0;
  switch (failure) {
    case SshFailure::unresolvable:
      return {"ssh.unresolvable", text("the head cannot resolve {}", names),
              "correct the name, or add it to DNS or the head's /etc/hosts"};
    case SshFailure::down:
      if (is_ipv6(login.log.address) && !is_address(login.setup.hostname))
        return {
            "ssh.down", text("no answer from {} at its IPv6 address, which ssh tries first", names),
            text("if ssh -4 {} true works, repair IPv6 or put AddressFamily inet in ~/.ssh/config", target)};
      return {"ssh.down", text("no answer from {}: down, unplugged, or ssh is firewalled", names),
              "check its power and network link, and that its address is current"};
    case SshFailure::refused:
      return {"ssh.refused", text("the connection to port {} of {} is refused", login.setup.port, names),
              text("on {}, as root: systemctl start sshd   (ssh on Debian and Ubuntu)", names)};
    case SshFailure::no_banner:
      return {"ssh.no-banner",
              text("port {} of {} accepts the connection, but no ssh server speaks", login.setup.port, names),
              "from the console, look at its load and restart sshd"};
    case SshFailure::locked_out:
      return {"ssh.locked-out", text("sshd on {} turns the head away before any login", names),
              "wait up to ten minutes without trying, since sshd penalises failed logins, "
              "then correct what made them fail\n"
              "if it lasts, have root look at PerSourcePenalties, MaxStartups and /etc/hosts.deny there"};
    case SshFailure::stalled:
      return {"ssh.stalled",
              text("the login to {} stalls while {}", names,
                   login.log.stage == SshStage::authenticating ? "authenticating" : "exchanging keys"),
              text("ssh -v {} true shows where; suspect its directory service or home mount\n"
                   "if the login is merely slow, raise --timeout",
                   target)};
    case SshFailure::unknown_key:
      return {"ssh.unknown-key",
              text("the head does not know the host key of {}; mpirun would stop to ask", names),
              text("check and accept it: ssh {} true{}", target, others)};
    case SshFailure::changed_key:
      return {"ssh.changed-key", text("the host key of {} has changed", names), ""};
    case SshFailure::revoked_key:
      return {"ssh.revoked-key", text("the host key of {} is revoked", names),
              "there, as root: rm /etc/ssh/ssh_host_* && ssh-keygen -A && systemctl restart sshd"};
    case SshFailure::denied:
      return {"ssh.denied", text("the login to {} is denied", names),
              text("put your public key in ~/.ssh/authorized_keys there, as this does: {}{}\n{}", copy_key,
                   others, modes)};
    case SshFailure::password_only:
      return {"ssh.password-only",
              text("no key of yours works on {}; an interactive mpirun would prompt for a password", names),
              text("{}{}\n{}", copy_key, others, modes)};
    case SshFailure::key_file_mode:
      return {"ssh.key-file-mode",
              text("ssh on the head ignores {}, because others can read it", login.log.file),
              "chmod 600 " + shell_quote(login.log.file), true};
    case SshFailure::locked_key:
      return {
          "ssh.locked-key",
          text("{} has a passphrase, and no agent on the head holds that key", login.log.file),
          text("[ -S \"$SSH_AUTH_SOCK\" ] || eval \"$(ssh-agent)\"; ssh-add {}", shell_quote(login.log.file)),
          true};
    case SshFailure::needs_allocation:
      return {"ssh.needs-allocation",
              text("you have no job on {}, so pam_slurm_adopt denies the login", names),
              "run it inside an allocation: salloc -N NODES clustercheck"};
    case SshFailure::bad_config:
      return {"ssh.bad-config", "ssh on the head rejects its configuration",
              "correct the file that ssh names", true};
    case SshFailure::jump_host:
      return {"ssh.jump-host",
              text("the jump host or proxy{} in front of {} fails",
                   login.setup.jump.empty() ? "" : " " + login.setup.jump, names),
              text("ssh {} true shows the error", target), true};
    case SshFailure::hangs:
      return {"ssh.login-hangs",
              text("the login to {} authenticates, and then hangs for over {:g} s", names, seconds),
              "look there for a dead mount, or a command that waits in the shell's rc files\n"
              "if the login is merely slow, raise --timeout"};
    default:
      if (login.via == Via::ssh && login.log.stage == SshStage::starting &&
          (is_loaders_complaint(login.log.message) || contains(login.log.message, "OpenSSL")))
        return {"ssh.failed", "ssh does not start on the head",
                "install OpenSSH and its libraries there again", true};
      if (contains(login.log.message, "restricted"))
        return {"ssh.failed",
                text("the login shell on {} is restricted, and runs no command by its path", names),
                "there, as root, give the user an ordinary shell with chsh -s /bin/bash"};
      return {"ssh.failed", text("the login to {} fails", names),
              text("get this to print ok, looking at the shell's rc files too: {} {} echo ok",
                   shell_join(cluster.options.remote_shell), target)};
  }
}

// Sites that have a scheduler often let nobody log in to its nodes.
void blame_choice_of_ssh(const Cluster& cluster, Finding& finding) {
  const std::string reason = cluster.starter.reason_for_ssh();
  if (reason.empty()) return;
  const std::string& scheduler = scheduler_of(cluster.job).title;
  finding.detail("cause", text("{} makes the launcher log in, instead of asking {}", reason, scheduler));
  finding.fix = text("remove that setting, so that {} starts the daemons\nor {}", scheduler, finding.fix);
  if (cluster.reached().size() > 1 || finding.spared.all) return;
  const std::string nodes = cluster.names(finding.hosts);
  for (std::string* words : {&finding.message, &finding.fix})
    *words = replace_all(*words, the_culprits, nodes);
  finding.links.affected = std::exchange(finding.hosts, {head_id});
  finding.repairs.clear();
  finding.spared = {.all = true};
}

void report_failure(const Cluster& cluster, SshFailure failure, const HostIds& hosts, Findings& findings) {
  const Wording wording = word(cluster, failure, hosts);
  const Login& login = cluster.evidence.login(hosts.front());
  Finding& finding = findings.add(
      wording.code, cluster.starter.uses_ssh() ? Severity::error : Severity::warning, hosts, wording.message);
  finding.fix = wording.fix;
  for (const HostId host : hosts) append(finding.repairs, repairs_of_login(cluster, host));
  if (failure == SshFailure::key_file_mode) finding.repairs = {{wording.fix}};
  finding.links.explains = {Cause::login};
  finding.unchecked = !cluster.starter.uses_ssh();
  if (wording.head_at_fault) finding.links.affected = std::exchange(finding.hosts, {head_id});
  finding.spared = {.all = wording.head_at_fault, .needs_remote_twin = true};
  if (failure == SshFailure::changed_key)
    explain_changed_keys(cluster, finding);
  else if (failure == SshFailure::unknown_key || failure == SshFailure::revoked_key)
    finding.detail("presents", text("{} ({})", login.log.fingerprint, cluster.name(hosts.front())));
  else if (failure == SshFailure::down && login.log.message.empty())
    finding.evidence(text("{}: {}", login.log.address, login.reason));
  else if (failure != SshFailure::key_file_mode)
    finding.evidence(login.log.message.empty() ? login.reason : login.log.message);
  if (failure == SshFailure::changed_key || failure == SshFailure::unknown_key)
    warn_of_impostor(cluster, finding);
  if (!cluster.starter.uses_ssh())
    finding.evidence(
        "the launch does not need this login; --ssh or --transport can reach the hosts another way");
  if (const Scheduler& own = scheduler_of(cluster.job);
      !cluster.starter.uses_ssh() && !own.on_each_node.empty())
    finding.fix = text(
        "clustercheck cannot start tasks through {}, and needs ssh to compare the hosts\n"
        "name its remote shell with --ssh, or check each node by itself: {} \"$(command -v clustercheck)\" "
        "--local",
        own.title, own.on_each_node);
  if (failure == SshFailure::changed_key) finding.attributes = {"host_key"};
  if (failure == SshFailure::down || failure == SshFailure::no_banner || failure == SshFailure::stalled ||
      failure == SshFailure::hangs)
    finding.links.explains.push_back(Cause::silent_host);
  if (failure <= SshFailure::changed_key) finding.links.follows = {Cause::head_lookup};
  if (failure == SshFailure::needs_allocation) {
    for (HostId host = 1; host < cluster.job.host_count(); ++host)
      if (cluster.evidence.login(host).reach == Reach::not_tried) finding.links.affected.push_back(host);
    finding.detail("not tried", cluster.names(finding.links.affected));
  }
  if (login.target.name != cluster.name(hosts.front()) &&
      (failure == SshFailure::unresolvable || failure == SshFailure::unknown_key)) {
    finding.evidence(
        text("{} drops the domain, and logs in to {}", cluster.starter.title(), login.target.name));
    finding.settings = cluster.starter.remedy(Remedy::keep_domains);
  }
  blame_choice_of_ssh(cluster, finding);
}

// When no login works and the remote shell is missing or is no ssh, the head is at fault.
bool judge_remote_shell(const Cluster& cluster, Findings& findings) {
  const Job& job = cluster.job;
  HostIds failed;
  for (HostId host = 1; host < job.host_count(); ++host) {
    const Reach reach = cluster.evidence.login(host).reach;
    if (reach == Reach::login_failed || reach == Reach::not_tried)
      failed.push_back(host);
    else if (reach != Reach::not_needed)
      return false;
  }
  if (failed.empty() || cluster.options.remote_shell.empty()) return false;
  const Login& login = cluster.evidence.login(failed.front());
  const std::string& shell = cluster.options.remote_shell.front();
  const bool is_missing = login.problem == LoginProblem::no_remote_shell;
  if (!is_missing && (login.via != Via::remote_shell || cluster.options.remote_shell_origin.empty()))
    return false;
  const bool by_default = cluster.options.remote_shell_origin.empty();
  Finding& finding =
      findings.add(by_default ? "ssh.no-client" : "ssh.bad-remote-shell",
                   cluster.starter.uses_ssh() ? Severity::error : Severity::warning, {head_id},
                   by_default ? text("there is no {} client on {}", shell, cluster.name(head_id))
                              : text("the launcher is told to log in with {}, which reaches no host", shell));
  finding.evidence(login.reason);
  finding.fix = by_default ? "install the OpenSSH client there"
                           : "correct or remove " + cluster.options.remote_shell_origin;
  finding.links.explains = {Cause::login};
  finding.links.affected = failed;
  finding.spared.all = true;
  finding.unchecked = !cluster.starter.uses_ssh();
  return true;
}

void judge_working_logins(const Cluster& cluster, Findings& findings) {
  HostIds stale;
  HostIds small_packets;
  Groups<std::string> by_key;
  for (const HostId host : cluster.distinct(cluster.reached())) {
    const Login& login = cluster.evidence.login(host);
    if (login.log.key_changed || contradicted_key(cluster, host) != nullptr) stale.push_back(host);
    if (login.small_packets) small_packets.push_back(host);
    if (const auto key = fingerprint_of(cluster, host); !key.empty()) by_key[key].push_back(host);
  }
  if (!stale.empty()) {
    const char* reason = cluster.evidence.login(stale.front()).log.reused_master
                             ? "an open master connection hides it for now"
                             : "StrictHostKeyChecking lets the login pass";
    explain_changed_keys(cluster,
                         findings.add("ssh.changed-key", Severity::warning, stale,
                                      text("the host key of {} has changed; {}", the_culprits, reason)));
  }
  if (!small_packets.empty())
    findings
        .add("ssh.large-packets", Severity::note, small_packets,
             text("the login to {} stalled, and worked when retried with small packets", the_culprits))
        .links.follows = {Cause::network};
  for (const auto& [key, hosts] : by_key)
    if (hosts.size() > 1)
      findings.add("ssh.shared-key", Severity::note, hosts, text("{} share one host key", the_culprits))
          .detail("key", key);
}

}  // namespace

std::string fingerprint_of(const Cluster& cluster, HostId host) {
  const std::string& shown = cluster.evidence.login(host).log.fingerprint;
  const KeyAnswer* answer = answer_about(cluster, host);
  return answer != nullptr && !answer->fetched.fingerprint.empty() ? answer->fetched.fingerprint : shown;
}

Tasks plan_key_questions(const Cluster& cluster) {
  Tasks tasks;
  std::map<bool, std::size_t> changed;
  for (HostId host = 1; host < cluster.job.host_count(); ++host) {
    const Login& login = cluster.evidence.login(host);
    if (login.log.reused_master ||
        (login.log.key_changed && ++changed[cluster.is_reached(host)] <= most_changed_keys_shown))
      tasks.push_back(task(inspect_key, {head_id}, {login.setup, login.log.key_type}, std::to_string(host)));
  }
  return tasks;
}

void judge_logins(const Cluster& cluster, Findings& findings) {
  // The logins were only a second try, and the verdict says why the first failed.
  if (cluster.options.transport == TransportKind::tasks) return;
  if (judge_remote_shell(cluster, findings)) return;
  Groups<std::pair<SshFailure, bool>> failures;
  for (HostId host = 1; host < cluster.job.host_count(); ++host) {
    const Login& login = cluster.evidence.login(host);
    if (login.reach == Reach::login_failed)
      failures[{login.via == Via::ssh ? login.log.failure : SshFailure::other,
                login.target.name == cluster.name(host)}]
          .push_back(host);
  }
  for (const auto& [kind, hosts] : failures) report_failure(cluster, kind.first, hosts, findings);
  judge_working_logins(cluster, findings);
}

}  // namespace cc::checks::ssh
