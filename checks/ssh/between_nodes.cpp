// Logins between nodes. Trying every pair would cost more than the launch, so pairs are sorted into
// cases (same client set-up, same server set-up, same state of known_hosts) and one login decides each.
#include <set>

#include "ssh/facts.hpp"

namespace cc::checks::ssh {
namespace {

constexpr std::size_t keys_per_host = 32;
constexpr std::size_t most_trials_per_host = 8;

struct Case {
  const HostIds* clients;  // the group that the source belongs to
  std::string server;
  bool needed;          // the launcher's tree makes this login
  HostId source, peer;  // the pair that is tried
  HostIds peers = {};
};

class Peers {
 public:
  explicit Peers(const Cluster& cluster) : cluster_(cluster) {
    const bool applies = is_openssh(cluster.job.remote_shell) &&
                         (cluster.launcher.uses_ssh() || cluster.job.transport == TransportKind::ssh);
    for (const HostId host : cluster.distinct(cluster.reached())) {
      const Setup* setup = cluster.facts(read_setup, host);
      if (!applies || setup == nullptr) continue;
      // Over srun, the head's own logins are still untried.
      if (host != head_id || cluster.job.transport == TransportKind::srun)
        groups[host == head_id ? "" : setup->client_digest].push_back(host);
      if (host != head_id) nodes_.push_back(host);
    }
  }

  const Setup& setup(HostId host) const { return *cluster_.facts(read_setup, host); }
  bool is_needed(HostId source, HostId peer) const {
    return cluster_.launcher.uses_ssh() && cluster_.parent(peer) == source;
  }
  SshTarget target(HostId source, HostId peer) const {
    return cluster_.launcher.login_target(peer, is_needed(source, peer) ? source : head_id);
  }

  // By source, the peers whose keys it looks up: its children in the tree, and its share of the rest.
  std::map<HostId, HostIds> shares() const {
    std::map<HostId, HostIds> shares;
    for (const HostId peer : nodes_)
      if (is_needed(cluster_.parent(peer), peer) && (cluster_.parent(peer) != head_id || groups.contains("")))
        shares[cluster_.parent(peer)].push_back(peer);
    for (const auto& [digest, group] : groups) {
      const std::size_t start = static_cast<std::size_t>(
          std::upper_bound(nodes_.begin(), nodes_.end(), group.front()) - nodes_.begin());
      for (std::size_t turn = 0;
           turn < std::min(nodes_.size(), group.size() * keys_per_host) && group.front() != head_id; ++turn) {
        const HostId peer = nodes_[(start + turn) % nodes_.size()];
        const HostId source = group[turn % group.size()] == peer ? group[(turn + 1) % group.size()]
                                                                 : group[turn % group.size()];
        if (source != peer) add_once(shares[source], peer);
      }
    }
    return shares;
  }

  // By source, the cases that it tries.
  std::map<HostId, std::vector<Case>> cases() const {
    std::map<HostId, std::vector<Case>> by_source;
    for (const auto& [digest, group] : groups) {
      std::map<std::tuple<std::string, Trust, bool, bool>, std::pair<HostId, std::size_t>> known;
      for (const HostId source : group) {
        const Screening* screening = cluster_.facts(screen_keys, source);
        if (screening == nullptr || !setup(source).has_client) continue;
        std::set<Trust> spare_trials;
        for (const auto [peer, trust] : screening->peers) {
          if (!std::binary_search(nodes_.begin(), nodes_.end(), peer)) continue;
          const bool needed = is_needed(source, peer);
          const Host& entry = cluster_.job.host(peer);
          const std::tuple key{setup(peer).server_digest, trust, needed,
                               entry.port != 0 || !entry.user.empty()};
          if (!known.contains(key)) {
            if (by_source[source].size() == most_trials_per_host ||
                (!needed && !spare_trials.insert(trust).second))
              continue;
            known[key] = {source, by_source[source].size()};
            by_source[source].push_back({&group, setup(peer).server_digest, needed, source, peer});
          }
          by_source[known[key].first][known[key].second].peers.push_back(peer);
        }
      }
    }
    return by_source;
  }

  Groups<std::string> groups;

 private:
  const Cluster& cluster_;
  HostIds nodes_;
};

struct Problem {
  HostIds sources, peers, culprits;
  std::string example;
  const Trial* trial = nullptr;
  SshTarget target;
  HostId source = 0;
};

const char* code_of(SshFailure failure) {
  switch (failure) {
    case SshFailure::unknown_key: return "ssh.peer-unknown-key";
    case SshFailure::changed_key:
    case SshFailure::revoked_key: return "ssh.peer-changed-key";
    case SshFailure::denied:
    case SshFailure::password_only:
    case SshFailure::key_file_mode:
    case SshFailure::needs_allocation:
    case SshFailure::bad_config: return "ssh.peer-denied";
    case SshFailure::unresolvable: return "ssh.peer-unresolvable";
    case SshFailure::stalled: return "ssh.peer-untested";
    default: return "ssh.peer-unreachable";
  }
}

void report(const Cluster& cluster, const std::string& code, bool needed, Problem& problem,
            Findings& findings) {
  for (HostIds* hosts : {&problem.sources, &problem.peers, &problem.culprits}) sort_unique(*hosts);
  const SshLog& log = problem.trial->log;
  const std::map<std::string, std::pair<std::string, std::string>> wording{
      {"ssh.peer-unknown-key",
       {"the host key is not in known_hosts",
        text("on {}: ssh-keyscan HOSTS >> ~/.ssh/known_hosts, or have root fill /etc/ssh/ssh_known_hosts",
             cluster.names(problem.sources))}},
      {"ssh.peer-changed-key",
       {"known_hosts there has another or a revoked key",
        text("on {}: ssh-keygen -f {} -R {}, then accept the new key", cluster.names(problem.sources),
             shell_quote(log.file), shell_quote(problem.target.name))}},
      {"ssh.peer-denied",
       {"the login is denied", text("give the nodes a key that they all accept; on {}: ssh-copy-id {}",
                                    cluster.name(problem.source), problem.target.shell_words())}},
      {"ssh.peer-unresolvable",
       {"the name does not lead to that host", "make the names resolve on the nodes as they do on the head"}},
      {"ssh.peer-untested", {"the trial did not finish in time", ""}},
      {"ssh.peer-unreachable", {"the connection fails", "let ssh through between the nodes"}}};
  const bool doubtful = code == "ssh.peer-untested" ||
                        (!needed && (code == "ssh.peer-unresolvable" || !cluster.launcher.uses_ssh()));
  Finding& finding = findings.add(code,
                                  doubtful ? Severity::note
                                  : needed ? Severity::error
                                           : Severity::warning,
                                  problem.culprits,
                                  text("ssh from {} to {} does not work: {}", cluster.names(problem.sources),
                                       cluster.names(problem.peers), wording.at(code).first));
  finding.evidence(problem.example);
  if (!doubtful)
    finding.evidence(needed
                         ? text("{} starts part of this job from there", cluster.launcher.title())
                         : "this launch does not need it, but a larger one may start daemons from the nodes");
  finding.fix = wording.at(code).second;
  if (needed && !doubtful && problem.source != head_id)
    finding.settings = cluster.launcher.remedy(Remedy::flat_launch);
  if (one_of(code, {"ssh.peer-unreachable", "ssh.peer-untested"}))
    finding.follows = {Cause::network, Cause::slow_resolver};
  if (code == "ssh.peer-unresolvable") finding.follows = {Cause::name_lookup};
  finding.either_end = true;
  finding.stops_launch(Bearing::tested_by_traffic);
  finding.subject = needed ? "needed" : "";
}

void judge_missing_clients(const Cluster& cluster, const Peers& peers, Findings& findings) {
  Groups<bool> without_client;
  for (const auto& [source, share] : peers.shares())
    if (cluster.facts(read_setup, source) != nullptr && !peers.setup(source).has_client)
      without_client[std::any_of(share.begin(), share.end(), [&, from = source](HostId peer) {
        return peers.is_needed(from, peer);
      })].push_back(source);
  for (const auto& [needed, hosts] : without_client) {
    Finding& finding = findings.add("ssh.no-client", needed ? Severity::error : Severity::note, hosts,
                                    text("there is no ssh client on {}{}", cluster.names(hosts),
                                         needed ? ", from where the launcher starts other hosts" : ""));
    if (needed) finding.settings = cluster.launcher.remedy(Remedy::flat_launch);
    finding.fix = "install the OpenSSH client there";
    finding.stops_launch(Bearing::tested_by_traffic);
  }
}

}  // namespace

Tasks plan_screening(const Cluster& cluster) {
  const Peers peers(cluster);
  Tasks tasks;
  for (const auto& [source, share] : peers.shares()) {
    ScreenArguments arguments;
    for (const HostId peer : share) {
      const Login& login = cluster.evidence.login(peer);
      const SshTarget target = peers.target(source, peer);
      const bool as_from_head = target.name == login.target.name && target.port == login.target.port &&
                                !login.setup.key_name.empty();
      arguments.peers.push_back(
          {peer, as_from_head ? login.setup.key_name : target.name, fingerprint_of(cluster, peer)});
    }
    tasks.push_back(task(screen_keys, {source}, arguments));
  }
  return tasks;
}

Tasks plan_trials(const Cluster& cluster) {
  const Peers peers(cluster);
  Tasks tasks;
  for (const auto& [source, cases] : peers.cases()) {
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const HostId peer = cases[index].peer;
      Strings addresses = cluster.machine(peer).other_addresses;
      for (const auto& interface : cluster.machine(peer).interfaces)
        for (const auto& own : interface.addresses) addresses.push_back(own.address.to_text());
      tasks.push_back(task(try_login, {source},
                           {peer, peers.target(source, peer), addresses, cluster.job.remote_shell,
                            cluster.job.keep_key_exchange},
                           std::to_string(index)));
    }
  }
  return tasks;
}

void judge_trials(const Cluster& cluster, Findings& findings) {
  const Peers peers(cluster);
  std::vector<std::pair<Case, const Trial*>> failed;
  std::set<const HostIds*> good_clients;
  std::set<std::string> good_servers;
  std::set<std::pair<std::string, const HostIds*>> needed_failures;
  std::size_t trials = 0;
  for (const auto& [source, cases] : peers.cases()) {
    for (const Case& one : cases) {
      for (std::size_t index = 0; index < most_trials_per_host; ++index) {
        const Trial* trial = cluster.facts(try_login, source, std::to_string(index));
        if (trial == nullptr || !has(one.peers, trial->peer)) continue;
        ++trials;
        if (trial->log.failure != SshFailure::none)
          failed.emplace_back(one, trial);
        else
          good_clients.insert(one.clients), good_servers.insert(one.server);
        if (one.needed)
          needed_failures.insert(
              {code_of(trial->log.failure), trial->log.failure == SshFailure::none ? nullptr : one.clients});
        break;
      }
    }
  }
  std::map<std::pair<std::string, bool>, Problem> problems;
  std::set<std::tuple<std::string, const HostIds*, bool>> counted;
  for (const auto& [one, trial] : failed) {
    const std::string code = code_of(trial->log.failure);
    // What the network or a resolver does to one pair says nothing about the others in the case.
    const bool this_pair_only =
        one_of(code, {"ssh.peer-unreachable", "ssh.peer-unresolvable", "ssh.peer-untested"});
    Problem& problem =
        problems[{code, this_pair_only ? one.needed : needed_failures.contains({code, one.clients})}];
    if (problem.trial == nullptr || (one.needed && !peers.is_needed(problem.source, problem.trial->peer)))
      problem = {
          problem.sources,
          problem.peers,
          problem.culprits,
          trial->log.message.empty() ? "" : text("on {}: {}", cluster.name(one.source), trial->log.message),
          trial,
          peers.target(one.source, trial->peer),
          one.source};
    const bool denied = code == "ssh.peer-denied" && trial->log.failure != SshFailure::key_file_mode &&
                        trial->log.failure != SshFailure::bad_config;
    const bool blame_sources = !denied || !good_clients.contains(one.clients);
    const bool blame_peers =
        code == "ssh.peer-unreachable" || (denied && !good_servers.contains(one.server) &&
                                           (good_clients.contains(one.clients) || good_clients.empty()));
    const HostIds sources = this_pair_only                                              ? HostIds{one.source}
                            : counted.insert({code, one.clients, blame_sources}).second ? *one.clients
                                                                                        : HostIds{};
    const HostIds targets = this_pair_only ? HostIds{trial->peer} : one.peers;
    append(problem.sources, sources);
    append(problem.peers, targets);
    if (blame_sources || !blame_peers) append(problem.culprits, sources);
    if (blame_peers) append(problem.culprits, targets);
  }
  for (auto& [key, problem] : problems) report(cluster, key.first, key.second, problem, findings);
  judge_missing_clients(cluster, peers, findings);
  if (trials > 0 && cluster.job.host_count() > 32)
    findings.coverage = count_of(trials, "trial") + " between nodes";
}

}  // namespace cc::checks::ssh
