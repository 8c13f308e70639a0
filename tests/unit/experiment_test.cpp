// The searches, and the conclusions from their record, on made-up faults.
#include <bit>
#include <numeric>
#include <random>

#include "support.hpp"
#include "trial/conclusions.hpp"
#include "trial/experiments/search.hpp"

using namespace cc;
using checks::trial::Conclusions;

namespace {

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Gives the symptom of a launch on these hosts with these changes, or "" if it passes.
using Fault = std::function<std::string(const HostIds&, const Changes&)>;

class MadeUpLaunches {
 public:
  MadeUpLaunches(int hosts, Fault fault) : fault_(std::move(fault)) { inquiry.hosts = numbers_below(hosts); }

  Inquiry inquiry;

  Conclusions search_hosts(const HostIds& guess = {}) {
    HostSearch search(inquiry.hosts, std::bind_front(&MadeUpLaunches::launch, this));
    search.find_good_hosts(guess);
    search.find_culprits();
    return checks::trial::conclusions_of(inquiry);
  }

  // The confirmed cause, or none.
  Changes search_among(int suspects, const HostIds& part = {}) {
    const FailingLaunch whole{{}, "old"};
    search_settings(numbers_below(suspects), {part, "old"}, whole,
                    std::bind_front(&MadeUpLaunches::launch, this));
    const Conclusions found = checks::trial::conclusions_of(inquiry);
    return found.changes_are_confirmed ? found.changes : Changes{};
  }

 private:
  std::vector<Observation> launch(const std::vector<Variation>& variations) {
    std::set<HostId> taken;
    std::vector<Observation> seen;
    for (const Variation& variation : variations) {
      const HostIds& hosts = variation.hosts.empty() ? inquiry.hosts : variation.hosts;
      REQUIRE(std::ranges::is_sorted(hosts));
      REQUIRE(all_in(hosts, [&](HostId host) { return taken.insert(host).second; }));
      const std::string symptom = fault_(hosts, variation.changes);
      inquiry.experiments.push_back({variation, symptom.empty() ? TrialEnding::passed : TrialEnding::failed});
      seen.push_back({symptom.empty(), symptom});
    }
    return seen;
  }

  Fault fault_;
};

Fault fails_if(const std::function<bool(const HostIds&)>& holds) {
  return [holds](const HostIds& hosts, const Changes&) { return holds(hosts) ? "old" : ""; };
}

Fault fault_on(const HostIds& bad, std::size_t least_hosts) {
  return fails_if([=](const HostIds& hosts) {
    return hosts.size() >= least_hosts && any_in(bad, [&](HostId host) { return has(hosts, host); });
  });
}

// The launch needs some settings, and fails in the old way with any of the causes.
Fault fault_in(const Changes& causes, const Changes& needed = {}) {
  return [=](const HostIds&, const Changes& changes) -> std::string {
    if (any_in(needed, [&](int setting) { return has(changes, setting); })) return "new";
    return all_in(causes, [&](int cause) { return has(changes, cause); }) ? "" : "old";
  };
}

}  // namespace

TEST_CASE("experiments find any hosts at fault in a small list, whatever the guess") {
  for (const int count : {3, 4, 5, 7}) {
    for (unsigned bits = 1; bits < 1U << count; ++bits) {
      const HostIds bad =
          without(numbers_below(count), [&](HostId host) { return (bits >> host & 1U) == 0; });
      if (std::ssize(bad) == count) continue;
      for (const HostIds& guess : {HostIds{}, bad, HostIds{0}})
        CHECK(MadeUpLaunches(count, fault_on(bad, 1)).search_hosts(guess).culprits == bad);
      // A fault that shows only between hosts may hide, but never falls on a healthy host.
      const Conclusions found = MadeUpLaunches(count, fault_on(bad, 2)).search_hosts();
      CHECK((found.culprits == bad || (found.culprits.empty() && bad.size() > 1)));
      CHECK(found.partners.empty());
    }
  }
}

TEST_CASE("the number of experiments grows with the logarithm of the hosts") {
  for (const int count : {16, 256, 4096}) {
    for (const HostIds& bad : {HostIds{count / 3}, HostIds{1, count / 2 + 1, count - 1}}) {
      MadeUpLaunches launches(count, fault_on(bad, 2));
      CHECK(launches.search_hosts().culprits == bad);
      CHECK(launches.inquiry.experiments.size() <= 20 + 2 * bad.size() * std::bit_width(unsigned(count)));
    }
    MadeUpLaunches everywhere(count, fails_if([](const HostIds& hosts) { return hosts.size() > 1; }));
    CHECK(everywhere.search_hosts().culprits.empty());
    CHECK(everywhere.inquiry.experiments.size() <= 20);
  }
}

TEST_CASE("a fault between two hosts names both") {
  for (HostId one = 0; one < 8; ++one) {
    for (HostId other = one + 1; other < 8; ++other) {
      const auto meet = [=](const HostIds& hosts) { return has(hosts, one) && has(hosts, other); };
      for (const HostIds& guess : {HostIds{}, HostIds{one, other}, HostIds{2, 5}}) {
        const Conclusions found = MadeUpLaunches(8, fails_if(meet)).search_hosts(guess);
        CHECK(joined(found.culprits, found.partners) == HostIds{one, other});
      }
    }
  }
}

TEST_CASE("where two camps of hosts disagree, the smaller is blamed") {
  for (const HostIds& few : {HostIds{0, 1, 5}, HostIds{2, 3}, HostIds{5, 6, 7}}) {
    const auto is_mixed = [=](const HostIds& hosts) {
      const auto is_among_few = [&](HostId host) { return has(few, host); };
      return any_in(hosts, is_among_few) && !all_in(hosts, is_among_few);
    };
    CHECK(MadeUpLaunches(8, fails_if(is_mixed)).search_hosts().culprits == few);
  }
}

TEST_CASE("launches that fail by chance never keep a search from ending") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::minstd_rand chance(seed + 1);
    const Fault fault = fails_if([&](const HostIds&) { return chance() % 3 != 0; });
    MadeUpLaunches launches(9, fault);
    launches.search_hosts();
    launches.search_among(9);
    CHECK(launches.inquiry.experiments.size() < 200);
  }
}

TEST_CASE("a launch that fails for its size blames no host") {
  for (const std::size_t most : {2U, 4U, 7U}) {
    const auto is_too_large = [=](const HostIds& hosts) { return hosts.size() > most; };
    for (const HostIds& guess : {HostIds{}, HostIds{7}})
      CHECK(MadeUpLaunches(8, fails_if(is_too_large)).search_hosts(guess).culprits.empty());
  }
}

TEST_CASE("of two hosts, one is blamed only if it fails alone") {
  CHECK(MadeUpLaunches(2, fault_on({1}, 1)).search_hosts().culprits == HostIds{1});
  CHECK(MadeUpLaunches(2, fault_on({1}, 2)).search_hosts({1}).culprits.empty());
}

TEST_CASE("experiments find the settings at fault, also beside needed ones") {
  constexpr int count = 9;
  for (int cause = 0; cause < count; ++cause) {
    for (int other = 0; other < count; ++other) {
      CHECK(MadeUpLaunches(4, fault_in({cause, other})).search_among(count) == joined({cause}, {other}));
      if (other != cause)
        CHECK(MadeUpLaunches(4, fault_in({cause}, {other})).search_among(count) == Changes{cause});
    }
  }
}

TEST_CASE("the number of experiments grows with the logarithm of the settings") {
  MadeUpLaunches with_cause(4, fault_in({700}, {3}));
  CHECK(with_cause.search_among(1000) == Changes{700});
  CHECK(with_cause.inquiry.experiments.size() <= 4 * std::bit_width(1000U));
  MadeUpLaunches without_cause(4, fault_in({-1}));
  CHECK(without_cause.search_among(1000).empty());
  CHECK(without_cause.inquiry.experiments.size() == 1);
}

TEST_CASE("a cause that holds for a part only is looked for again in the whole launch") {
  const Fault two_faults = [](const HostIds& hosts, const Changes& changes) {
    return has(changes, 2) && (has(changes, 5) || !has(hosts, 7)) ? "" : "old";
  };
  CHECK(MadeUpLaunches(8, two_faults).search_among(6, {0, 1}) == Changes{2, 5});
}

TEST_CASE("a fault that has gone away has no cause and no culprit") {
  MadeUpLaunches among_settings(4, fault_in({}));
  CHECK(among_settings.search_among(6).empty());
  CHECK(checks::trial::conclusions_of(among_settings.inquiry).ran_again);
  const Conclusions found = MadeUpLaunches(4, fault_in({})).search_hosts({2});
  CHECK((found.ran_again && found.culprits.empty()));
}

TEST_CASE("a search that is cut short confirms nothing too early") {
  MadeUpLaunches launches(4, fault_in({3}));
  REQUIRE(launches.search_among(6) == Changes{3});
  for (Inquiry& inquiry = launches.inquiry; !inquiry.experiments.empty();) {
    inquiry.experiments.pop_back();
    CHECK(!checks::trial::conclusions_of(inquiry).changes_are_confirmed);
  }
}
