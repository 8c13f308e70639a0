// Many faults show only between hosts. So a host is good once it has run beside another, and at fault once it
// has failed beside a good one.
#include <deque>

#include "trial/experiments/search.hpp"

namespace cc {
namespace {

constexpr std::size_t most_side_by_side = 8;
// Quarters take as many launches as halves, in half as many steps.
constexpr std::size_t parts_of_a_failure = 4;

HostIds all_but(const HostIds& hosts, const HostIds& unwanted) {
  const std::set<HostId> known(unwanted.begin(), unwanted.end());
  return without(hosts, [&](HostId host) { return known.contains(host); });
}

}  // namespace

std::vector<bool> HostSearch::which_pass(const std::vector<HostIds>& parts) {
  std::vector<Variation> variations;
  for (const HostIds& part : parts) variations.push_back({part});
  std::vector<bool> passed;
  for (const Observation& seen : launches_(variations)) {
    const HostIds& part = parts[passed.size()];
    passed.push_back(seen.has_passed);
    if (seen.has_passed) continue;
    failed_.insert(part);
    if (part.size() > 1 && (!smallest_failure || part.size() < smallest_failure->hosts.size()))
      smallest_failure = FailingLaunch{part, seen.symptom};
  }
  return passed;
}

// Two parts that pass may still not work with each other, so only one is taken.
bool HostSearch::find_good_among(const std::vector<HostIds>& parts) {
  const std::vector<bool> passed = which_pass(parts);
  for (std::size_t index = 0; index < parts.size() && good.empty(); ++index)
    if (passed[index]) good = parts[index];
  return !good.empty();
}

void HostSearch::find_good_hosts(const HostIds& guess) {
  if (hosts_.size() < 2) return;
  const HostIds rest = all_but(hosts_, guess);
  if (rest.size() + 2 == hosts_.size()) guessed_pair_ = all_but(hosts_, rest);
  if (rest.size() >= 2 && rest != hosts_ && find_good_among({rest})) return;
  if (hosts_.size() >= 4 && find_good_among(cut_into(2, hosts_))) return;
  HostIds sample;
  for (const HostIds& run : cut_into(most_side_by_side, hosts_)) sample.push_back(run.front());
  const std::vector<bool> passed_alone = which_pass(cut_into(sample.size(), sample));
  for (std::size_t index = 0; index < sample.size(); ++index)
    if (passed_alone[index]) good.push_back(sample[index]);
  if (good != sample) return;
  good.clear();
  pass_only_alone = hosts_.size() == 2;
  if (!pass_only_alone) find_good_pair(sample);
}

// With up to four hosts, every pair is tried.
void HostSearch::find_good_pair(const HostIds& sample) {
  for (int rounds = sample.size() == 3 ? 3 : 2; rounds > 0; --rounds) {
    std::vector<HostIds> pairs;
    std::set<HostId> taken;
    for (const HostId one : sample) {
      for (const HostId other : sample) {
        if (other <= one || taken.contains(one) || taken.contains(other) || failed_.contains({one, other}))
          continue;
        pairs.push_back({one, other});
        taken.insert({one, other});
      }
    }
    if (pairs.empty() || find_good_among(pairs)) return;
  }
}

void HostSearch::find_culprits() {
  if (good.empty()) return;
  sift();
  // Where hosts only disagree, the few are at fault, and they may have been the first to run together.
  if (2 * culprits.size() > hosts_.size() && passes(culprits)) {
    good = std::exchange(culprits, {});
    partners_.clear();
    sift();
  }
  confirm();
}

void HostSearch::sift() {
  const HostIds partners(good.rbegin(), good.rend());
  std::deque<HostIds> doubtful;
  const auto doubt = [&](const HostIds& hosts) {
    std::ranges::copy(cut_into(parts_of_a_failure, hosts), std::back_inserter(doubtful));
  };
  doubt(all_but(hosts_, good));
  while (!doubtful.empty()) {
    std::vector<HostIds> parts;
    for (std::size_t index = 0; index < std::min({doubtful.size(), partners.size(), most_side_by_side});
         ++index)
      parts.push_back(joined(doubtful[index], {partners[index]}));
    const std::vector<bool> passed = which_pass(parts);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const HostIds part = doubtful.front();
      doubtful.pop_front();
      if (passed[index])
        good = joined(good, part);
      else if (part.size() > 1)
        doubt(part);
      else
        partners_[part.front()] = partners[index];
    }
  }
  for (const auto& [culprit, partner] : partners_) culprits.push_back(culprit);
}

// Whether a culprit also fails alone tells a fault of the host from a fault between hosts.
void HostSearch::confirm() {
  good = all_but(hosts_, culprits);
  if (culprits.empty()) {
    const bool is_guessed_pair = !guessed_pair_.empty() && blame_pair(guessed_pair_);
    if (!is_guessed_pair && passes(good))
      failure_recurs = !launches_({Variation{}}).front().has_passed;
    else if (is_guessed_pair || find_failing_pair())
      confirm();
    return;
  }
  if (which_pass({good, {culprits.front()}}).front()) return repeat_failures();
  HostSearch among_the_rest(good, launches_);
  among_the_rest.find_good_hosts({});
  among_the_rest.find_culprits();
  good = among_the_rest.good;
  if (among_the_rest.culprits.empty() || good.empty()) return;
  repeat_failures();
  culprits = joined(culprits, among_the_rest.culprits);
}

// For hosts that all run beside some others, and not all together.
bool HostSearch::find_failing_pair() {
  const std::size_t count =
      least_count(hosts_.size(), [&](std::size_t few) { return few > 1 && !passes(first_few(hosts_, few)); });
  const HostId later = hosts_[count - 1];
  const std::size_t others = least_count(
      count - 1, [&](std::size_t few) { return !passes(joined(first_few(hosts_, few), {later})); });
  return blame_pair({hosts_[others - 1], later});
}

// Returns whether the pair fails. The later of the two then counts as the culprit.
bool HostSearch::blame_pair(const HostIds& pair) {
  if (passes(pair)) return false;
  culprits = {pair.back()};
  partners_[pair.back()] = pair.front();
  return true;
}

// Beside another partner, if there is one: a culprit that passes there has a fault with its first partner
// only.
void HostSearch::repeat_failures() {
  const std::size_t at_once = std::min(good.size(), most_side_by_side);
  for (const HostIds& some : cut_into((culprits.size() + at_once - 1) / at_once, culprits)) {
    HostIds free = good;
    std::vector<HostIds> pairs;
    for (const HostId culprit : some) {
      const HostId partner = free.front() == partners_[culprit] ? free.back() : free.front();
      std::erase(free, partner);
      pairs.push_back(joined({culprit}, {partner}));
    }
    const std::vector<bool> passed = which_pass(pairs);
    for (std::size_t index = 0; index < some.size(); ++index)
      if (passed[index]) passes(joined({some[index]}, {partners_[some[index]]}));
  }
}

}  // namespace cc
