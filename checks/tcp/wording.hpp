// Words and fixes that the findings about ranks and about daemons share.
#pragma once

#include "clustercheck/check.hpp"
#include "tcp/facts.hpp"

namespace cc::checks::tcp {

// As in "node1 to node2 (10.0.0.2 port 1024): no answer".
inline std::string describe_attempt(const Cluster& cluster, HostId from, const Attempt& attempt) {
  const Ports* ports = cluster.facts(open_listeners, attempt.peer);
  const int port = ports == nullptr ? 0 : ports->port_for(attempt.purpose);
  const bool known_answerer =
      attempt.answered_by && *attempt.answered_by >= 0 && *attempt.answered_by < cluster.job.host_count();
  const std::map<Fate, std::string> endings{
      {Fate::ok, "it arrives from " + attempt.rewritten.to_text()},
      {Fate::no_route, "no route"},
      {Fate::no_neighbour, "nobody on the link has that address"},
      {Fate::rejected, "rejected"},
      {Fate::dropped, "no answer"},
      {Fate::wrong_host,
       known_answerer ? "answered by " + cluster.name(*attempt.answered_by) : "answered by something else"},
      {Fate::bulk_stalled, text("a few bytes pass, and {} KiB stall", bulk_size / 1024)}};
  return text("{} to {} ({} port {}): {}", cluster.name(from), cluster.name(attempt.peer),
              attempt.to.to_text(), port, endings.at(attempt.fate));
}

inline std::string ufw_command(const Cidr& source) { return "ufw allow proto tcp from " + source.to_text(); }

inline std::string firewalld_command(const std::vector<Cidr>& sources) {
  std::string command = "firewall-cmd --permanent --zone=trusted";
  for (const Cidr& subnet : sources) command += " --add-source=" + subnet.to_text();
  return command + " && firewall-cmd --reload";
}

// A packet must pass every chain on the input hook, so each gets the rule. With no such chain the step fails.
inline std::string nftables_command(const Cidr& source) {
  const char* family = source.address.is_v6 ? "ip6" : "ip";
  const std::string input_chains = text(
      "$1 == \"table\" {{ family = $2; table = $3 }} $1 == \"chain\" {{ chain = $2 }} "
      "/type filter hook input/ && (family == \"{}\" || family == \"inet\") {{ print family, table, chain }}",
      family);
  return text(
      "chains=$(nft list chains | awk '{}'); "
      "echo \"${{chains:?no firewall was found on this host}}\" | while read -r chain; do "
      "nft insert rule $chain {} saddr {} meta l4proto tcp accept; done; "
      "echo 'The nftables rule lasts until the next boot: add it to your ruleset file too'",
      input_chains, family, source.to_text());
}

// Each command finds the active firewall. A firewall that is merely installed would take the rule in vain.
inline std::vector<Repair> firewall_repairs(const std::set<Cidr>& sources) {
  std::vector<Repair> repairs;
  for (const Cidr& subnet : sources)
    repairs.push_back({text("if LC_ALL=C ufw status 2>/dev/null | grep -q '^Status: active'; then {}; "
                            "elif firewall-cmd --state >/dev/null 2>&1; then {}; else {}; fi",
                            ufw_command(subnet), firewalld_command({subnet}), nftables_command(subnet)),
                       true});
  return repairs;
}

inline std::string firewall_fix(const std::string& where, const std::set<Cidr>& sources) {
  std::vector<Cidr> first_few(sources.begin(), sources.end());
  first_few.resize(std::min<std::size_t>(first_few.size(), 3));
  Strings ufw;
  for (const Cidr& subnet : first_few) ufw.push_back(ufw_command(subnet));
  return text(
      "on {}, as root, if ufw is active: {}\nor with firewalld: {}\nfor plain nftables, --write-fixes FILE "
      "writes the rule",
      where, join(ufw, " && "), firewalld_command(first_few));
}

}  // namespace cc::checks::tcp
