#include "speed/standing.hpp"

namespace cc::checks::speed {
namespace {

// Healthy links reach 0.9 of the usual rate, and a link of half the speed reaches 0.55.
constexpr double least_share_of_rate = 0.7;
constexpr double most_resent_share = 0.003;
constexpr std::int64_t most_extra_round_trip_us = 1000;
// Loss and delay must also be this many times the usual.
constexpr int times_the_usual = 4;

// A stream that a slow partner kept short may have lost nothing by luck, and so clears nobody.
double least_resent_share(const std::vector<Figures>& streams) {
  const auto most_packets = std::ranges::max(streams, {}, &Figures::packets).packets;
  double least = 1;
  for (const Figures& stream : streams)
    if (2 * stream.packets >= most_packets)
      least = std::min(least, static_cast<double>(stream.resent) / static_cast<double>(stream.packets));
  return least;
}

std::string time_text(std::int64_t microseconds) {
  return text("{:.2f} ms", static_cast<double>(microseconds) / 1000);
}

}  // namespace

Standings standings_of(const std::vector<Sample>& samples) {
  Standings standings;
  std::map<Endpoint, std::vector<Figures>> sent;
  std::map<Endpoint, std::vector<Figures>> received;
  for (const auto& [hosts, from_device, to_device, figures] : samples) {
    if (figures.kilobits <= 0) continue;
    Standing& sender = standings[{hosts.first, from_device}];
    Standing& receiver = standings[{hosts.second, to_device}];
    sender.kilobits_out = std::max(sender.kilobits_out, figures.kilobits);
    receiver.kilobits_in = std::max(receiver.kilobits_in, figures.kilobits);
    for (Standing* end : {&sender, &receiver})
      if (end->round_trip_us == 0 || figures.round_trip_us < end->round_trip_us)
        end->round_trip_us = figures.round_trip_us;
    if (figures.packets <= 0) continue;
    sent[{hosts.first, from_device}].push_back(figures);
    received[{hosts.second, to_device}].push_back(figures);
  }
  for (const auto& [endpoint, streams] : sent) standings[endpoint].resent_out = least_resent_share(streams);
  for (const auto& [endpoint, streams] : received)
    standings[endpoint].resent_in = least_resent_share(streams);
  return standings;
}

// The usual is what the best quarter of the lanes reach, since each bad host also holds back its partners.
Standing usual_of(const std::vector<Standing>& peers) {
  std::vector<std::int64_t> rates;
  std::vector<std::int64_t> round_trips;
  std::vector<double> resent;
  for (const Standing& peer : peers) {
    append(rates, {peer.kilobits_out, peer.kilobits_in});
    round_trips.push_back(peer.round_trip_us);
    resent.push_back(peer.resent());
  }
  const std::int64_t rate = quantile(rates, 0.75);
  return {rate, rate, quantile(round_trips, 0.25), quantile(resent, 0.25)};
}

Strings symptoms_of(const Standing& own, const Standing& usual) {
  Strings symptoms;
  if (own.round_trip_us > times_the_usual * usual.round_trip_us + most_extra_round_trip_us)
    symptoms.push_back(text("a round trip takes {}, against {}", time_text(own.round_trip_us),
                            time_text(usual.round_trip_us)));
  if (own.resent() > times_the_usual * usual.resent() + most_resent_share)
    symptoms.push_back(text("{:.1f}% of the packets are sent again, against {:.1f}%", 100 * own.resent(),
                            100 * usual.resent()));
  for (const auto& [rate, verb] : {std::pair{own.kilobits_out, "sends"}, {own.kilobits_in, "receives"}})
    if (rate > 0 && megabits(rate) < least_share_of_rate * megabits(usual.kilobits_out))
      symptoms.push_back(text("it {} {}, against {}", verb, rate_text(rate), rate_text(usual.kilobits_out)));
  return symptoms;
}

double megabits(std::int64_t kilobits) { return static_cast<double>(kilobits) / 1000; }
std::string rate_text(std::int64_t kilobits) {
  return text("{:.{}f} Mbit/s", megabits(kilobits), kilobits < 10'000 ? 1 : 0);
}
}  // namespace cc::checks::speed
