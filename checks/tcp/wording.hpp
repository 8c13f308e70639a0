// Words and fixes that the findings about ranks and about daemons share.
#pragma once

#include <set>

#include "clustercheck/check.hpp"
#include "tcp/facts.hpp"

namespace cc::checks::tcp {

// "node1 to 10.0.0.2 port 1024: no answer".
inline std::string describe_attempt(const Cluster& cluster, HostId from, const Attempt& attempt) {
  const Ports* ports = cluster.facts(open_listeners, attempt.peer);
  const int port = ports == nullptr ? 0 : attempt.purpose == Purpose::ranks ? ports->rank : ports->daemon;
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

// For whichever of the two common firewalls is there.
inline std::vector<Repair> firewall_repairs(const std::set<Cidr>& sources) {
  std::vector<Repair> repairs;
  for (const Cidr& subnet : sources)
    repairs.push_back({text("if command -v ufw >/dev/null; then {}; else {}; fi", ufw_command(subnet),
                            firewalld_command({subnet})),
                       true});
  return repairs;
}

inline std::string firewall_fix(const std::string& where, const std::set<Cidr>& sources) {
  std::vector<Cidr> first_few(sources.begin(), sources.end());
  first_few.resize(std::min<std::size_t>(first_few.size(), 3));
  Strings ufw;
  for (const Cidr& subnet : first_few) ufw.push_back(ufw_command(subnet));
  return text("on {}, as root: {}\nor with firewalld: {}", where, join(ufw, " && "),
              firewalld_command(first_few));
}

}  // namespace cc::checks::tcp
