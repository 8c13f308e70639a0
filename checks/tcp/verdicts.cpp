// From the survey of the ranks' connections to findings, one per cause and network.
#include "tcp/traffic.hpp"
#include "tcp/wording.hpp"

namespace cc::checks::tcp {
namespace {

using Shape = Blame::Shape;

// Failures with one cause. Endpoints that fail alike on one network are gathered, and so are the
// networks on which the same hosts fail alike.
struct Fault {
  std::string code;
  Need need = Need::unused;
  Shape shape = Shape::endpoint;
  std::vector<std::vector<int>> sides;
  std::vector<std::size_t> failures;
};

class RankJudge {
 public:
  RankJudge(const Traffic& traffic, Findings& findings)
      : traffic_(traffic), cluster_(traffic.cluster), survey_(traffic), findings_(findings) {}

  void run() {
    judge_duplicates();
    judge_settings();
    for (const Fault& fault : gather_faults()) report(fault);
    const Settings cure = find_cure();
    for (const std::size_t position : curable_) {
      Finding& finding = findings_.list[position];
      if (finding.severity != Severity::note) finding.settings = cure;
      finding.depends_on_environment |= !cure.empty() && !finding.suspect_paths.subnets.empty();
    }
    for (const auto& network : survey_.networks) findings_.networks.push_back(picture_of(survey_, network));
    state_coverage();
  }

 private:
  Finding& add(const std::string& code, Severity severity, const HostIds& hosts, const std::string& message) {
    curable_.push_back(findings_.list.size());
    Finding& finding = findings_.add(code, severity, hosts, message);
    if (severity != Severity::note) finding.explains = {Cause::network};
    finding.on_trial = Bearing::cause;
    return finding;
  }

  std::string user() const {
    return cluster_.job.launcher.kind == LauncherKind::none ? "MPI may" : cluster_.launcher.title() + " will";
  }

  void judge_duplicates() {
    std::map<Ipv4, Need> needs;
    const auto consider = [&](HostId from, HostId to) {
      for (const auto& [path, purpose] : traffic_.between(from, to))
        needs[path.to] = std::max(needs[path.to], path.need);
    };
    for (const auto& [address, owners] : traffic_.duplicates)
      for (std::size_t index = 0; index < owners.size(); ++index)
        consider(owners[index], owners[(index + 1) % owners.size()]);
    for (std::size_t position = 0; position < traffic_.workers.size() && !traffic_.duplicates.empty();
         ++position)
      consider(traffic_.workers[position], traffic_.peers_of(position).front());
    for (const auto& [address, owners] : traffic_.duplicates) {
      const Interface& interface = *cluster_.machine(owners.front()).interface_with(address);
      bad_subnets_.insert(interface.primary().network());
      Finding& finding = add(
          "tcp.duplicate-address", severity_of(needs[address]), owners,
          text("{} share {} on {}, {}", count_of(owners.size(), "host"), address.to_text(), interface.name,
               needs[address] == Need::unused ? "which this job does not use" : "and " + user() + " use it"));
      finding.evidence(text("{} has the address that {} advertises, so it would dial itself",
                            cluster_.name(owners[0]), cluster_.name(owners[1])));
      finding.fix = text("keep MPI off {0}, or on those hosts, as root: ip link set {0} down",
                         shell_quote(interface.name));
      finding.subject = address.to_text();
      finding.suspect_paths = {{interface.primary().network()}, {{owners[0], owners[1]}}};
    }
  }

  void judge_settings() {
    Groups<std::string> problems;
    Groups<std::string> aliased;
    HostIds short_of_ports;
    for (const HostId host : traffic_.workers) {
      const NetworkUse& use = traffic_.use(host);
      if (!use.problem.empty()) problems[use.problem].push_back(host);
      for (const Interface* interface : use.for_ranks) {
        if (!cluster_.data_plane().one_address_per_device || interface->addresses.size() < 2) continue;
        aliased[interface->name].push_back(host);
        bad_subnets_.insert(interface->primary().network());
      }
      const Ports* ports = cluster_.facts(open_listeners, host);
      if (!cluster_.data_plane().rdma && use.rank_ports.first != 0 && ports != nullptr &&
          (ports->rank == 0 || use.rank_ports.last - use.rank_ports.first + 1 < cluster_.ranks(host)))
        short_of_ports.push_back(host);
    }
    if (!problems.empty()) {
      HostIds hosts;
      for (const auto& [problem, sharing] : problems) append(hosts, sharing);
      sort_unique(hosts);
      Finding& finding = add(
          "tcp.bad-setting", Severity::error, hosts,
          text("MPI cannot use TCP on {}: {}", cluster_.names(hosts), traffic_.use(hosts.front()).problem));
      for (const auto& [problem, sharing] : problems)
        if (sharing.front() != hosts.front() && finding.details.size() < 3)
          finding.detail(cluster_.names(sharing), problem);
      finding.fix = "correct or remove that setting";
      finding.about_launch = hosts.size() == traffic_.workers.size();
      finding.on_trial = Bearing::tested_by_traffic;
      finding.depends_on_environment = true;
      if (!traffic_.use(hosts.front()).problem_is_choice) curable_.pop_back();
    }
    for (const auto& [device, hosts] : aliased) {
      Finding& finding = add("tcp.address-alias", Severity::error, hosts,
                             text("{} on {} has more than one address, which {} cannot handle", device,
                                  cluster_.names(hosts), cluster_.launcher.title()));
      finding.fix = "remove the extra address, or use Open MPI 5";
      finding.subject = device;
    }
    if (short_of_ports.empty()) return;
    Finding& finding = findings_.add("tcp.port-range", Severity::error, short_of_ports,
                                     text("MPI's port range has fewer free ports than there are ranks on {}",
                                          cluster_.names(short_of_ports)));
    finding.fix = "widen the range, in the MPI settings and in the firewall";
    finding.on_trial = Bearing::tested_by_line;
    finding.depends_on_environment = true;
  }

  std::string code_of(const Survey::Verdict& verdict) const {
    if (verdict.bulk) return "tcp.mtu-black-hole";
    if (verdict.blame.shape == Shape::split) return "tcp.partition";
    std::map<Fate, int> fates;
    for (const std::size_t link : verdict.blame.failures) ++fates[survey_.links[link].attempt->fate];
    if (fates[Fate::wrong_host] > 0) return "tcp.wrong-host";
    // Rate limits on ICMP turn some of either kind into silence, so silence decides nothing alone.
    return fates[Fate::no_route] + fates[Fate::no_neighbour] > fates[Fate::rejected] ? "tcp.unreachable"
                                                                                     : "tcp.blocked";
  }

  HostIds hosts_of(const std::vector<int>& endpoints) const {
    HostIds hosts;
    for (const int endpoint : endpoints) hosts.push_back(survey_.endpoints[endpoint].host);
    sort_unique(hosts);
    return hosts;
  }

  static void merge(Fault& into, const Fault& more) {
    if (into.sides.empty()) return void(into = more);
    into.need = std::max(into.need, more.need);
    for (std::size_t side = 0; side < more.sides.size(); ++side) append(into.sides[side], more.sides[side]);
    append(into.failures, more.failures);
  }

  std::vector<Fault> gather_faults() const {
    std::vector<Fault> single;
    for (const auto& verdict : survey_.verdicts) {
      Fault& fault = single.emplace_back(Fault{code_of(verdict), Need::unused, verdict.blame.shape,
                                               verdict.blame.sides, verdict.blame.failures});
      for (const std::size_t link : fault.failures)
        fault.need = std::max(fault.need, survey_.links[link].need);
    }
    for (std::size_t position = 0; position < survey_.links.size(); ++position)
      if (const auto& link = survey_.links[position]; !link.attempt->rewritten.empty())
        single.push_back({"tcp.source-rewritten",
                          std::min(link.need, cluster_.data_plane().source_address),
                          Shape::endpoint,
                          {{link.from}},
                          {position}});
    std::map<std::tuple<std::string, Need, std::string, std::size_t>, Fault> by_device;
    for (std::size_t index = 0; index < single.size(); ++index) {
      const Fault& fault = single[index];
      const bool alone = fault.shape != Shape::endpoint;
      merge(by_device[{fault.code, fault.need, survey_.endpoints[fault.sides[0][0]].interface->name,
                       alone ? index + 1 : 0}],
            fault);
    }
    std::map<std::pair<std::string, std::vector<HostIds>>, Fault> by_hosts;
    for (const auto& [key, fault] : by_device) {
      std::vector<HostIds> sides;
      for (const auto& side : fault.sides) sides.push_back(hosts_of(side));
      merge(by_hosts[{fault.code, sides}], fault);
    }
    std::vector<Fault> faults;
    for (auto& [key, fault] : by_hosts) faults.push_back(std::move(fault));
    return faults;
  }

  void report(const Fault& fault) {
    std::vector<int> endpoints;
    for (const auto& side : fault.sides) append(endpoints, side);
    const HostIds hosts = hosts_of(endpoints);
    std::set<std::string> devices;
    for (const int endpoint : endpoints) {
      devices.insert(survey_.endpoints[endpoint].interface->name);
      bad_subnets_.insert(survey_.endpoints[endpoint].interface->primary().network());
    }
    std::set<Cidr> sources;
    std::set<HostId> witnesses;
    bool inbound = false;
    const Survey::Link* example = &survey_.links[fault.failures.front()];
    for (const std::size_t position : fault.failures) {
      const auto& link = survey_.links[position];
      sources.insert(survey_.endpoints[link.from].interface->primary().network());
      for (const int end : {link.from, link.to})
        if (!std::binary_search(hosts.begin(), hosts.end(), survey_.endpoints[end].host))
          witnesses.insert(survey_.endpoints[end].host);
      inbound |= std::binary_search(hosts.begin(), hosts.end(), survey_.endpoints[link.to].host);
      if (std::pair{link.need, link.attempt->fate != Fate::dropped} >
          std::pair{example->need, example->attempt->fate != Fate::dropped})
        example = &link;
    }
    const std::string names = cluster_.names(hosts);
    const std::string device = shorten(join({devices.begin(), devices.end()}, ","), 40);
    Finding& finding = add(fault.code, severity_of(fault.need), hosts, "");
    finding.seen_from.assign(witnesses.begin(), witnesses.end());
    finding.subject = device;
    for (const std::size_t position : fault.failures) {
      const auto& link = survey_.links[position];
      finding.suspect_paths.subnets.insert(survey_.endpoints[link.to].interface->primary().network());
      finding.suspect_paths.pairs.insert(
          {survey_.endpoints[link.from].host, survey_.endpoints[link.to].host});
    }
    finding.evidence(describe_attempt(cluster_, survey_.endpoints[example->from].host, *example->attempt));
    const Interface& interface = *survey_.endpoints[endpoints.front()].interface;
    const std::string place = text("{} on {}", names, device);
    if (fault.code == "tcp.mtu-black-hole") {
      finding.message = text("large packets are lost {} {}: the path carries less than the MTU of {}",
                             fault.shape == Shape::endpoint ? "at" : "between", place, interface.mtu);
      finding.fix = text("allow such frames on the switch port, or on {}, as root: ip link set {} mtu {}",
                         names, shell_quote(interface.name), interface.mtu > 1500 ? 1500 : 1280);
    } else if (fault.code == "tcp.source-rewritten") {
      finding.message =
          text("NAT rewrites the source address of {}, and Open MPI drops such connections", place);
      finding.fix = "route between the cluster's subnets without masquerading";
    } else if (fault.shape == Shape::split) {
      finding.message =
          text("the network on {} is split: {} and {} cannot connect to each other", device,
               cluster_.names(hosts_of(fault.sides[0])), cluster_.names(hosts_of(fault.sides[1])));
      finding.fix = "look at the link, VLAN or filter between the sides";
    } else if (fault.code == "tcp.wrong-host") {
      finding.message = text("another machine answers at the address of {}", place);
      finding.fix = "look for an address conflict or a forwarding rule";
    } else if (fault.code == "tcp.unreachable") {
      finding.message = fault.shape == Shape::endpoint ? text("the other hosts cannot reach {} ({})", place,
                                                              interface.primary().address.to_text())
                                                       : text("there is no path between {}", place);
      finding.fix = text("check the cable, VLAN and routes of {} on {}", device, names);
    } else {
      finding.message = text("connections {} {} are blocked",
                             fault.shape != Shape::endpoint ? "between"
                             : inbound                      ? "to"
                                                            : "from",
                             place);
      finding.fix = inbound ? firewall_fix(names, sources)
                            : text("on {}, let outgoing TCP through to the other hosts", names);
    }
    if (fault.shape == Shape::split) {
      finding.spared = hosts_of(fault.sides[0]);
      for (std::size_t side = 2; side < std::min<std::size_t>(fault.sides.size(), 5); ++side)
        finding.detail("also apart", cluster_.names(hosts_of(fault.sides[side])));
    }
    if (fault.need == Need::possible)
      finding.evidence(
          "the job may run all the same: whether MPI picks this path depends on its build and on the order "
          "of the devices");
    if (fault.need == Need::unused) finding.message += " (no matter for this job)";
  }

  void state_coverage() {
    const std::size_t count = traffic_.workers.size();
    findings_.coverage = text("{} of {} pairs", survey_.pairs_tested, count * (count - 1));
    if (cluster_.data_plane().rdma) {
      findings_.coverage = "launch traffic only; the RDMA path was not tested";
      findings_.add("tcp.rdma-untested", Severity::note, {},
                    text("the job's data will go through {} over RDMA, and that path was not tested",
                         cluster_.data_plane().name));
    } else if (!survey_.pairs_missed.empty()) {
      findings_.incomplete = count_of(survey_.pairs_missed.size(), "pair") + " could not be tested";
    } else if (survey_.pairs_tested == 0 && findings_.list.empty()) {
      findings_.incomplete = "the hosts have no IPv4 network for MPI to use, and IPv6 is not tested";
    }
  }

  Settings find_cure() const {
    return curable_.empty() ? Settings{} : cure_for(traffic_, survey_, bad_subnets_);
  }

  const Traffic& traffic_;
  const Cluster& cluster_;
  const Survey survey_;
  Findings& findings_;
  std::vector<std::size_t> curable_;  // findings that another choice of network may cure
  std::set<Cidr> bad_subnets_;
};

}  // namespace

void judge_traffic(const Traffic& traffic, Findings& findings) {
  if (traffic.workers.size() > 1)
    RankJudge(traffic, findings).run();
  else if (traffic.callers().empty())
    findings.skipped = "no two hosts need to connect";
  judge_callbacks(traffic, findings);
}

}  // namespace cc::checks::tcp
