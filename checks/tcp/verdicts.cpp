// The findings about the ranks' traffic. Those that another choice of networks would cure share one cure.
#include "tcp/traffic.hpp"
#include "tcp/wording.hpp"

namespace cc::checks::tcp {
namespace {

// Whether another choice of networks may cure a finding.
enum class Curable { no, yes };

class RankJudge {
 public:
  RankJudge(const Traffic& traffic, Findings& findings)
      : traffic_(traffic),
        cluster_(traffic.cluster),
        plane_(cluster_.data_plane().traits),
        graph_(traffic),
        findings_(findings) {}

  void run() {
    judge_duplicates();
    judge_settings();
    if (auto finding = find_ranks_of_other_family(traffic_)) add(*finding, Curable::yes);
    judge_aliases();
    judge_port_ranges(traffic_, findings_);
    const auto of_addresses = curable_;
    const auto with_bad_addresses = bad_subnets_;
    for (Finding& finding : describe_faults(cluster_, graph_, bad_subnets_))
      add(std::move(finding), Curable::yes);
    // Where no network is free of faults, those of addresses and settings can still be cured.
    if (!offer_cure(curable_, bad_subnets_)) offer_cure(of_addresses, with_bad_addresses);
    for (const auto& network : graph_.networks) findings_.networks.push_back(picture_of(graph_, network));
    state_coverage();
    name_subnets_in_use();
  }

 private:
  void add(Finding finding, Curable curable) {
    if (finding.severity != Severity::note) finding.links.explains = {Cause::network};
    if (finding.severity != Severity::note && curable == Curable::yes)
      curable_.push_back(findings_.list.size());
    finding.trial.bearing = std::max(finding.trial.bearing, Bearing::cause);
    findings_.list.push_back(std::move(finding));
  }

  std::map<IpAddress, Need> needs_of_duplicates() const {
    std::map<IpAddress, Need> needs;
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
    return needs;
  }

  void judge_duplicates() {
    std::map<IpAddress, Need> needs = needs_of_duplicates();
    const std::string user = plane_.is_guess ? "MPI may" : cluster_.starter.title() + " will";
    for (const auto& [address, owners] : traffic_.duplicates) {
      const Interface& interface = *cluster_.machine(owners.front()).interface_with(address);
      bad_subnets_.insert(interface.subnet());
      Finding finding{
          "tcp.duplicate-address", severity_of(needs[address]), owners,
          text("{} share {} on {}, {}", count_of(owners.size(), "host"), address.to_text(), interface.name,
               needs[address] == Need::unused ? "which this job does not use" : "and " + user + " use it")};
      finding.evidence(text("{} has the address that {} advertises, so it would dial itself",
                            cluster_.name(owners[0]), cluster_.name(owners[1])));
      finding.fix = text("keep MPI off {0}, or on those hosts, as root: ip link set {0} down",
                         shell_quote(interface.name));
      finding.subject = address.to_text();
      finding.trial.suspect_paths = {{interface.subnet()}, {{owners[0], owners[1]}}};
      add(std::move(finding), Curable::yes);
    }
  }

  void judge_settings() {
    HostIds hosts =
        without(traffic_.workers, [&](HostId host) { return traffic_.use(host).problem.empty(); });
    if (hosts.empty()) return;
    const NetworkUse& first = traffic_.use(hosts.front());
    Finding finding{"tcp.bad-setting", Severity::error, hosts,
                    text("MPI cannot use TCP on {}: {}", the_culprits, first.problem)};
    Groups<std::string> others;
    for (const HostId host : hosts)
      if (traffic_.use(host).problem != first.problem) others[traffic_.use(host).problem].push_back(host);
    for (const auto& [problem, sharing] : others)
      if (finding.details.size() < 3) finding.detail(cluster_.names(sharing), problem);
    finding.fix = first.setting.empty() ? "give those hosts an interface that it can use"
                                        : "correct or remove " + first.setting;
    finding.spared.all = hosts.size() == traffic_.workers.size();
    finding.trial = {.bearing = Bearing::tested_by_traffic, .depends_on_environment = true};
    add(std::move(finding), first.problem_is_choice ? Curable::yes : Curable::no);
  }

  void judge_aliases() {
    Groups<std::string> aliased;
    for (const HostId host : plane_.one_address_per_device ? traffic_.workers : HostIds{}) {
      for (const Interface* interface : traffic_.use(host).interfaces) {
        if (interface->addresses.size() < 2) continue;
        aliased[interface->name].push_back(host);
        bad_subnets_.insert(interface->subnet());
      }
    }
    for (const auto& [device, hosts] : aliased) {
      Finding finding{"tcp.address-alias", Severity::error, hosts,
                      text("{} on {} has more than one address, which this MPI library cannot handle", device,
                           the_culprits)};
      finding.fix = "remove the extra address, or use a newer MPI";
      finding.subject = device;
      add(std::move(finding), Curable::yes);
    }
  }

  bool offer_cure(const std::vector<std::size_t>& curable, const std::set<Cidr>& bad_subnets) {
    const Settings cure = curable.empty() ? Settings{} : cure_for(traffic_, graph_, bad_subnets);
    if (cure.empty()) return false;
    for (const std::size_t position : curable) {
      findings_.list[position].settings = cure;
      // A script around the program may already make this setting.
      findings_.list[position].trial.depends_on_environment = true;
    }
    return true;
  }

  // A failure on a network that the job does not use is no failure of the pair.
  std::size_t count_failed_pairs() const {
    std::set<HostPair> pairs;
    for (const LinkGraph::Verdict& verdict : graph_.verdicts)
      for (const std::size_t position : verdict.blame.failures)
        if (const LinkGraph::Link& link = graph_.links[position]; link.need != Need::unused)
          pairs.insert({graph_.endpoints[link.from].host, graph_.endpoints[link.to].host});
    return pairs.size();
  }

  void name_subnets_in_use() {
    std::set<Cidr> subnets;
    for (const LinkGraph::Link& link : graph_.links)
      if (link.need != Need::unused) subnets.insert(graph_.endpoints[link.to].interface->subnet());
    Strings names;
    for (const Cidr& subnet : subnets) names.push_back(subnet.to_text());
    findings_.found = join(names, ", ");
  }

  void state_coverage() {
    const std::size_t count = traffic_.workers.size();
    findings_.coverage = text("{} of {} pairs", graph_.pairs_tested, count * (count - 1));
    if (!plane_.rdma) findings_.pairs = {count * (count - 1), graph_.pairs_tested, count_failed_pairs()};
    if (plane_.rdma) {
      findings_.coverage = "launch traffic only; the data goes over RDMA";
      findings_
          .add("tcp.rdma-untested", Severity::note, {},
               text("the job's data will go through {} over RDMA, and that path was not tested", plane_.name))
          .links.follows = {Cause::rdma_untested};
    } else if (!graph_.pairs_missed.empty()) {
      findings_.incomplete = count_of(graph_.pairs_missed.size(), "pair") + " could not be tested";
    } else if (graph_.pairs_tested == 0 && findings_.list.empty()) {
      findings_.incomplete =
          "the hosts have no network for MPI to use; link-local IPv6 addresses do not count";
    }
  }

  const Traffic& traffic_;
  const Cluster& cluster_;
  const PlaneTraits& plane_;
  const LinkGraph graph_;
  Findings& findings_;
  std::vector<std::size_t> curable_;  // positions in the findings
  std::set<Cidr> bad_subnets_;
};

// Some connections pass only on the second try. A host is named only if there are several such retries
// and it is at one end of each; otherwise nothing shows where the packets are lost.
void judge_retries(const Traffic& traffic, Findings& findings) {
  std::map<HostId, std::size_t> involvement;
  std::size_t retries = 0;
  std::string example;
  for (const HostId host : traffic.cluster.reached()) {
    for (const Attempt* retry : traffic.retries_of(host)) {
      if (retries++ == 0) example = describe_attempt(traffic.cluster, host, *retry);
      ++involvement[host];
      ++involvement[retry->peer];
    }
  }
  if (retries == 0) return;
  HostIds culprits;
  for (const auto& [host, count] : involvement)
    if (count == retries) culprits.push_back(host);
  if (culprits.size() != 1) culprits.clear();
  Finding& finding =
      findings.add("tcp.lossy", Severity::warning, culprits,
                   text("the network loses packets{}: {} failed, and passed on a second try",
                        culprits.empty() ? "" : " at " + the_culprits, count_of(retries, "connection")));
  finding.evidence(example);
  finding.fix = "look at the error counters of the interfaces and switch ports: ip -s link";
}

}  // namespace

void judge_traffic(const Traffic& traffic, Findings& findings) {
  if (traffic.workers.size() > 1)
    RankJudge(traffic, findings).run();
  else if (traffic.callers().empty())
    findings.skipped = "no two hosts need to connect";
  judge_family_of_daemons(traffic, findings);
  judge_callbacks(traffic, findings);
  offer_open_ports(traffic, findings);
  judge_retries(traffic, findings);
}

}  // namespace cc::checks::tcp
