// Words and fixes that the findings about ranks and about daemons share.
#pragma once

#include <set>

#include "clustercheck/check.hpp"
#include "tcp/facts.hpp"

namespace cc::checks::tcp {

inline Severity severity_of(Need need) {
  return need == Need::certain    ? Severity::error
         : need == Need::possible ? Severity::warning
                                  : Severity::note;
}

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

// For whichever of the two common firewalls is there.
inline std::vector<Repair> firewall_repairs(const std::set<Cidr>& sources) {
  std::vector<Repair> repairs;
  for (const Cidr& subnet : sources) {
    repairs.push_back(
        {text(
             "if command -v ufw >/dev/null; then ufw allow proto tcp from {0}; else firewall-cmd --permanent "
             "--zone=trusted --add-source={0} && firewall-cmd --reload; fi",
             subnet.to_text()),
         true});
  }
  return repairs;
}

inline std::string firewall_fix(const std::string& where, const std::set<Cidr>& sources) {
  Strings ufw;
  std::string firewalld = "firewall-cmd --permanent --zone=trusted";
  for (const Cidr& subnet : sources) {
    if (ufw.size() == 3) break;
    ufw.push_back(text("ufw allow proto tcp from {}", subnet.to_text()));
    firewalld += " --add-source=" + subnet.to_text();
  }
  return text("on {}, as root: {}\nor with firewalld: {} && firewall-cmd --reload", where, join(ufw, " && "),
              firewalld);
}

}  // namespace cc::checks::tcp
