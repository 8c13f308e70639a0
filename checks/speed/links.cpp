// The stages of measuring links, and the hosts that fall behind in all of them.
#include "speed/measurement.hpp"

namespace cc::checks::speed {
namespace {

constexpr std::size_t most_later_rounds = 16, most_later_stages = 3;

// Two rounds, one for each direction.
void add_pair(Schedule& schedule, std::size_t round, HostId one, HostId other) {
  schedule.resize(std::max(schedule.size(), round + 2));
  schedule[round].emplace_back(one, other);
  schedule[round + 1].emplace_back(other, one);
}

}  // namespace

Measurement::Measurement(const Cluster& cluster, const Medium& medium)
    : cluster_(cluster), medium_(medium), lanes_(medium.lanes()) {
  Groups<std::pair<std::string, std::set<int>>> alike;
  for (const auto& [host, lanes] : lanes_) {
    std::set<int> speeds;
    for (const Lane& lane : lanes) speeds.insert(lane.megabits);
    alike[{cluster.job.host(host).node_class, speeds}].push_back(host);
  }
  for (auto& [kind, hosts] : alike) groups_.push_back(std::move(hosts));
}

Schedule Measurement::first_schedule() const {
  Schedule schedule;
  for (const HostIds& hosts : groups_) {
    // With an odd number of hosts, the last has no near partner, and the first has no far partner.
    const std::size_t half = hosts.size() / 2;
    const std::size_t odd = hosts.size() % 2;
    for (std::size_t pair = 0; pair < half; ++pair) {
      add_pair(schedule, 0, hosts[2 * pair], hosts[2 * pair + 1]);
      add_pair(schedule, 2, hosts[odd + pair], hosts[odd + half + pair]);
    }
    // With only two pairings, a few slow hosts could be in every pair, and their speed would pass for the
    // usual. The third mirrors the list, and so joins hosts that the first two keep on the same side.
    const std::size_t last = hosts.size() - (hosts.size() % 4 == 2 ? 2 : 1);
    for (std::size_t first = 0; 2 * first < last; ++first)
      add_pair(schedule, 4, hosts[first], hosts[last - first]);
  }
  return schedule;
}

// Lanes are compared if they have the same speed. A network that the whole group shares is compared apart.
std::vector<std::vector<Endpoint>> Measurement::comparable_lanes() const {
  std::vector<std::vector<Endpoint>> found;
  for (const HostIds& hosts : groups_) {
    std::map<std::string, std::size_t> members;
    for (const HostId host : hosts)
      for (const Lane& lane : lanes_.at(host)) ++members[lane.network];
    std::map<std::pair<int, std::string>, std::vector<Endpoint>> alike;
    for (const HostId host : hosts)
      for (const Lane& lane : lanes_.at(host))
        alike[{lane.megabits, members[lane.network] >= hosts.size() ? lane.network : ""}].emplace_back(
            host, lane.device);
    for (auto& [kind, endpoints] : alike) found.push_back(std::move(endpoints));
  }
  return found;
}

std::map<Endpoint, Strings> Measurement::find_symptoms(const Standings& standings) const {
  std::map<Endpoint, Strings> found;
  for (std::vector<Endpoint> endpoints : comparable_lanes()) {
    std::erase_if(endpoints, [&](const Endpoint& endpoint) { return !standings.contains(endpoint); });
    std::vector<Standing> peers;
    for (const Endpoint& endpoint : endpoints) peers.push_back(standings.at(endpoint));
    const Standing usual = usual_of(peers);
    // Between two hosts, nothing shows which end is the slow one.
    for (std::size_t index = 0; index < peers.size() && peers.size() > 2; ++index)
      if (Strings symptoms = symptoms_of(peers[index], usual); !symptoms.empty())
        found[endpoints[index]] = std::move(symptoms);
  }
  return found;
}

Schedule Measurement::later_schedule(const std::set<Endpoint>& suspects, std::size_t shift,
                                     std::size_t rounds) const {
  std::set<HostId> suspect_hosts;
  for (const auto& [host, device] : suspects) suspect_hosts.insert(host);
  Schedule schedule;
  for (const HostIds& hosts : groups_) {
    HostIds good = without(hosts, [&](HostId host) { return suspect_hosts.contains(host); });
    const std::size_t witnesses = std::min<std::size_t>(good.size(), 2);
    // One round has room for as many suspects as there are good hosts, each suspect with a different witness.
    // A suspect's second witness is half the list away from its first.
    std::size_t turn = 0;
    for (const HostId host : hosts) {
      if (!suspect_hosts.contains(host) || good.empty()) continue;
      const std::size_t round = turn / good.size() * 2 * witnesses;
      for (std::size_t witness = 0; witness < witnesses && round + 2 * witness < rounds; ++witness)
        add_pair(schedule, round + 2 * witness, host,
                 good[(turn + shift + witness * (good.size() / 2)) % good.size()]);
      ++turn;
    }
  }
  return schedule;
}

// Streams that run at once may share an uplink or processors. As suspects are cleared, the others are
// measured in more and more quiet.
std::vector<Stage> Measurement::stages() const {
  std::vector<Stage> found{{first_stage, first_schedule()}};
  std::vector<Sample> samples;
  std::size_t rounds_left = most_later_rounds;
  for (std::size_t later = 0; later < most_later_stages && rounds_left > 0; ++later) {
    append(samples, medium_.samples(found.back().name, found.back().schedule));
    std::set<Endpoint> suspects;
    for (const auto& [endpoint, symptoms] : find_symptoms(standings_of(samples))) suspects.insert(endpoint);
    if (suspects.empty() || suspects == found.back().suspects) break;
    found.push_back(
        {second_stage + std::string(later, '+'), later_schedule(suspects, later, rounds_left), suspects});
    rounds_left -= found.back().schedule.size();
  }
  return found;
}

void Measurement::state_figures(const Standings& standings, const std::set<Endpoint>& slow,
                                Findings& findings) const {
  const bool is_rdma = cluster_.data_plane().traits.rdma;
  std::vector<std::int64_t> rates;
  std::set<HostId> measured;
  for (const auto& [endpoint, own] : standings) {
    findings.speeds.push_back({endpoint.first, endpoint.second, is_rdma, megabits(own.kilobits_out),
                               megabits(own.kilobits_in), own.resent(), own.round_trip_us,
                               slow.contains(endpoint)});
    rates.push_back(own.kilobits_out);
    measured.insert(endpoint.first);
  }
  if (!rates.empty())
    findings.coverage = text("{} over {}", rate_text(quantile(rates, 0.5)), is_rdma ? "RDMA" : "TCP");
  HostIds missed = cluster_.distinct(cluster_.workers());
  HostIds peerless;
  for (const HostIds& hosts : groups_)
    if (hosts.size() <= 2) append(peerless, hosts);
  sort_unique(peerless);
  const HostIds unable = medium_.unable(first_schedule());
  std::erase_if(missed, [&](HostId host) {
    return measured.contains(host) || std::ranges::binary_search(peerless, host) ||
           std::ranges::binary_search(unable, host);
  });
  if (!missed.empty() && !lanes_.empty())
    findings.incomplete = "the link of " + cluster_.names(missed) + " could not be measured";
  if (lanes_.empty())
    findings.caveats.emplace_back("No link was measured: the job's network cannot be tested.");
  else if (!unable.empty())
    findings.caveats.push_back(
        text("The link of {} was not measured: RDMA cannot be tested there.", cluster_.names(unable)));
  if (!peerless.empty())
    findings.caveats.push_back(
        text("The link of {} was not compared: that takes three hosts of one class and nominal speed.",
             cluster_.names(peerless)));
}

void Measurement::judge(const HostIds& taken, Findings& findings) const {
  std::vector<Sample> samples;
  std::set<Endpoint> suspects;
  std::set<Endpoint> measured_again;
  for (const Stage& stage : stages()) {
    const std::vector<Sample> own = medium_.samples(stage.name, stage.schedule);
    suspects.insert(stage.suspects.begin(), stage.suspects.end());
    for (const auto& [endpoint, standing] : standings_of(own))
      if (stage.suspects.contains(endpoint)) measured_again.insert(endpoint);
    append(samples, own);
  }
  const Standings standings = standings_of(samples);
  std::set<Endpoint> slow;
  HostIds unconfirmed;
  for (const auto& [endpoint, symptoms] : find_symptoms(standings)) {
    const auto& [host, device] = endpoint;
    if (!suspects.contains(endpoint) || has(taken, host)) continue;
    if (!measured_again.contains(endpoint)) {
      add_once(unconfirmed, host);
      continue;
    }
    slow.insert(endpoint);
    Finding& finding =
        findings.add("speed.slow-link", Severity::warning, {host},
                     text("the link of {} on {} is slower than its peers'", the_culprits, device));
    finding.subject = device;
    for (const auto& symptom : symptoms) finding.evidence(symptom);
    finding.fix =
        "check its cable and switch port, their error counters, and any traffic shaping: tc qdisc show";
  }
  state_figures(standings, slow, findings);
  if (!unconfirmed.empty())
    findings.incomplete = cluster_.names(unconfirmed) + " seemed slow, and could not be measured again";
}

}  // namespace cc::checks::speed
