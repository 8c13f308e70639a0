// Judging the logins between nodes.
#include "ssh/peers.hpp"

namespace cc::checks::ssh {
namespace {

enum class Obstacle { unknown_key, changed_key, denied, unresolvable, untested, unreachable };

Obstacle obstacle_of(SshFailure failure) {
  switch (failure) {
    case SshFailure::unknown_key: return Obstacle::unknown_key;
    case SshFailure::changed_key:
    case SshFailure::revoked_key: return Obstacle::changed_key;
    case SshFailure::denied:
    case SshFailure::password_only:
    case SshFailure::key_file_mode:
    case SshFailure::needs_allocation:
    case SshFailure::bad_config: return Obstacle::denied;
    case SshFailure::unresolvable: return Obstacle::unresolvable;
    case SshFailure::stalled: return Obstacle::untested;
    default: return Obstacle::unreachable;
  }
}

struct Attempt {
  Case tried;
  const PeerLogin* login;

  bool passed() const { return login->log.failure == SshFailure::none; }
  Obstacle obstacle() const { return obstacle_of(login->log.failure); }
  // What the network or a resolver does to one pair says nothing about the others in its case.
  bool speaks_for_its_case() const { return obstacle() <= Obstacle::denied; }
};

std::vector<Attempt> attempts_of(const Cluster& cluster, const Peers& peers) {
  std::vector<Attempt> attempts;
  for (const auto& [source, cases] : peers.cases()) {
    for (const Case& one : cases) {
      for (std::size_t index = 0; index < most_logins_per_host; ++index) {
        const PeerLogin* login = last_login(cluster, source, index);
        if (login == nullptr || !has(one.peers, login->peer)) continue;
        attempts.push_back({one, login});
        break;
      }
    }
  }
  return attempts;
}

// What all attempts together show.
struct Overview {
  std::set<const HostIds*> good_clients;
  std::set<std::string> good_servers;
  std::set<std::pair<Obstacle, const HostIds*>> needed_failures;

  explicit Overview(const std::vector<Attempt>& attempts) {
    for (const Attempt& attempt : attempts) {
      if (attempt.passed()) {
        good_clients.insert(attempt.tried.clients);
        good_servers.insert(attempt.tried.server);
      } else if (attempt.tried.needed) {
        needed_failures.insert({attempt.obstacle(), attempt.tried.clients});
      }
    }
  }

  bool stops_the_launch(const Attempt& failed) const {
    return failed.speaks_for_its_case() ? needed_failures.contains({failed.obstacle(), failed.tried.clients})
                                        : failed.tried.needed;
  }
};

struct BlamedEnds {
  bool of_sources, of_peers;
};

// A denial is blamed on the end that has no working login with any host, and a failed connection on both
// ends. Any other failure is the client's.
BlamedEnds whose_fault(const Attempt& failed, const Overview& overview) {
  const SshFailure failure = failed.login->log.failure;
  if (failed.obstacle() == Obstacle::unreachable) return {true, true};
  const bool server_refused = failed.obstacle() == Obstacle::denied && failure != SshFailure::key_file_mode &&
                              failure != SshFailure::bad_config;
  if (!server_refused) return {true, false};
  const bool client_works = overview.good_clients.contains(failed.tried.clients);
  const bool server_works = overview.good_servers.contains(failed.tried.server);
  const bool of_peers = !server_works && (client_works || overview.good_clients.empty());
  return {!client_works || !of_peers, of_peers};
}

struct Problem {
  std::set<HostId> sources, peers, culprits;
  const Attempt* example = nullptr;

  void add(const Attempt& failed, BlamedEnds fault) {
    const HostIds from = failed.speaks_for_its_case() ? *failed.tried.clients : HostIds{failed.tried.source};
    const HostIds to = failed.speaks_for_its_case() ? failed.tried.peers : HostIds{failed.login->peer};
    sources.insert(from.begin(), from.end());
    peers.insert(to.begin(), to.end());
    if (fault.of_sources) culprits.insert(from.begin(), from.end());
    if (fault.of_peers) culprits.insert(to.begin(), to.end());
    if (example == nullptr || (failed.tried.needed && !example->tried.needed)) example = &failed;
  }
};

HostIds listed(const std::set<HostId>& hosts) { return {hosts.begin(), hosts.end()}; }

// One command for each port, with the names as the launcher spells them.
std::string keyscan_command(const Cluster& cluster) {
  std::map<int, Strings> names;
  for (const HostId host : cluster.distinct(cluster.reached())) {
    const SshSetup& setup = cluster.evidence.login(host).setup;
    if (host != head_id)
      names[setup.port].push_back(setup.hostname.empty() ? cluster.name(host) : setup.hostname);
  }
  Strings commands{"mkdir -p -m 700 ~/.ssh"};
  for (const auto& [port, hosts] : names)
    commands.push_back(text("ssh-keyscan {}{} >> ~/.ssh/known_hosts",
                            port == 22 || port == 0 ? "" : text("-p {} ", port), shell_join(hosts)));
  return join(commands, "; ");
}

std::vector<Repair> renewal_of_keys(const Cluster& cluster, const Peers& peers, const Problem& problem) {
  std::vector<Repair> repairs;
  for (const HostId peer : problem.peers)
    repairs.push_back(
        {"ssh-keygen -R " + shell_quote(peers.target(problem.example->tried.source, peer).name)});
  repairs.push_back({keyscan_command(cluster)});
  return repairs;
}

struct PeerWording {
  const char* code;
  std::string cause, fix;
};

PeerWording word_problem(const Cluster& cluster, const Problem& problem, const SshTarget& target) {
  switch (problem.example->obstacle()) {
    case Obstacle::unknown_key:
      return {"ssh.peer-unknown-key", "the host key is not in known_hosts",
              text("on {}: {}\nor have root fill /etc/ssh/ssh_known_hosts", the_culprits,
                   keyscan_command(cluster))};
    case Obstacle::changed_key:
      return {"ssh.peer-changed-key", "known_hosts there has another or a revoked key",
              text("on {}: ssh-keygen -f {} -R {}, then accept the new key", the_culprits,
                   shell_quote(problem.example->login->log.file), shell_quote(target.name))};
    case Obstacle::denied:
      return {"ssh.peer-denied", "the login is denied",
              text("give the nodes a key that they all accept; on {}: {}",
                   cluster.name(problem.example->tried.source),
                   copy_key_command(cluster, problem.example->tried.source, target))};
    case Obstacle::unresolvable:
      return {"ssh.peer-unresolvable", "the name does not lead to that host",
              "make the names resolve on the nodes as they do on the head"};
    case Obstacle::untested: return {"ssh.peer-untested", "the test login did not finish in time", ""};
    default: return {"ssh.peer-unreachable", "the connection fails", "let ssh through between the nodes"};
  }
}

void report(const Cluster& cluster, const Peers& peers, const Problem& problem, bool needed,
            Findings& findings) {
  const Attempt& example = *problem.example;
  const Obstacle obstacle = example.obstacle();
  const PeerWording wording =
      word_problem(cluster, problem, peers.target(example.tried.source, example.login->peer));
  const bool doubtful = obstacle == Obstacle::untested ||
                        (!needed && (obstacle == Obstacle::unresolvable || !cluster.starter.uses_ssh()));
  const Severity severity = doubtful ? Severity::note : needed ? Severity::error : Severity::warning;
  const auto names = [&](const std::set<HostId>& hosts) {
    return hosts == problem.culprits ? the_culprits : cluster.names(listed(hosts));
  };
  Finding& finding = findings.add(wording.code, severity, listed(problem.culprits),
                                  text("ssh from {} to {} does not work: {}", names(problem.sources),
                                       names(problem.peers), wording.cause));
  if (!example.login->log.message.empty())
    finding.evidence(text("on {}: {}", cluster.name(example.tried.source), example.login->log.message));
  if (!doubtful)
    finding.evidence(needed
                         ? text("{} starts part of this job from there", cluster.starter.title())
                         : "this launch does not need it, but a larger one may start daemons from the nodes");
  finding.fix = wording.fix;
  if (obstacle == Obstacle::unknown_key) finding.repairs = {{keyscan_command(cluster)}};
  if (obstacle == Obstacle::changed_key) finding.repairs = renewal_of_keys(cluster, peers, problem);
  if (needed && !doubtful && example.tried.source != head_id)
    finding.settings = cluster.starter.remedy(Remedy::flat_launch);
  if (obstacle == Obstacle::unreachable || obstacle == Obstacle::untested)
    finding.links.follows = {Cause::network, Cause::slow_resolver};
  if (obstacle == Obstacle::unresolvable) finding.links.follows = {Cause::name_lookup};
  finding.links.either_end = true;
  finding.stops_launch(Bearing::tested_by_traffic);
  finding.subject = needed ? "needed" : "";
}

HostIds hosts_whose_daemon_lacks_a_client(const Cluster& cluster, const Peers& peers) {
  const Starter& starter = cluster.starter;
  HostIds hosts;
  if (!starter.habits.daemons_need_shell_client || !starter.uses_ssh()) return hosts;
  if (starter.remote_shell().command.front() != "ssh") return hosts;
  for (const HostId node : peers.nodes())
    if (!peers.setup(node).has_client && !peers.setup(node).has_rsh.value_or(true)) hosts.push_back(node);
  return hosts;
}

void judge_missing_clients(const Cluster& cluster, const Peers& peers, Findings& findings) {
  const auto add = [&](Severity severity, const HostIds& hosts, const std::string& consequence) -> Finding& {
    Finding& finding = findings.add("ssh.no-client", severity, hosts,
                                    text("there is no ssh client on {}{}", the_culprits, consequence));
    finding.fix = "install the OpenSSH client there";
    finding.stops_launch(Bearing::tested_by_traffic);
    return finding;
  };
  const HostIds without_daemon = hosts_whose_daemon_lacks_a_client(cluster, peers);
  if (!without_daemon.empty())
    add(Severity::error, without_daemon,
        text(", and the daemon of {} does not start without one", cluster.starter.title()));
  HostIds parents;
  HostIds others;
  for (const auto& [source, share] : peers.shares()) {
    if (cluster.facts(read_setup, source) == nullptr || peers.setup(source).has_client) continue;
    if (has(without_daemon, source)) continue;
    const bool needed =
        any_in(share, [&, from = source](HostId peer) { return peers.is_needed(from, peer); });
    (needed ? parents : others).push_back(source);
  }
  if (!others.empty()) add(Severity::note, others, "");
  if (!parents.empty())
    add(Severity::error, parents, ", from where the launcher starts other hosts").settings =
        cluster.starter.remedy(Remedy::flat_launch);
}

}  // namespace

void judge_peer_logins(const Cluster& cluster, Findings& findings) {
  const Peers peers(cluster);
  const std::vector<Attempt> attempts = attempts_of(cluster, peers);
  const Overview overview(attempts);
  std::map<std::pair<Obstacle, bool>, Problem> problems;
  for (const Attempt& attempt : attempts)
    if (!attempt.passed())
      problems[{attempt.obstacle(), overview.stops_the_launch(attempt)}].add(attempt,
                                                                             whose_fault(attempt, overview));
  for (const auto& [kind, problem] : problems) report(cluster, peers, problem, kind.second, findings);
  judge_missing_clients(cluster, peers, findings);
  if (attempts.empty()) return;
  const std::string logins = count_of(attempts.size(), "login") + " between nodes";
  if (cluster.job.host_count() > 32)
    findings.coverage = logins;
  else
    findings.found += "; " + logins;
}

}  // namespace cc::checks::ssh
