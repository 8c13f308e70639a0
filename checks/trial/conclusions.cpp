#include "trial/conclusions.hpp"

namespace cc::checks::trial {
namespace {

bool has_passed(const Experiment& experiment) { return experiment.ending == TrialEnding::passed; }
bool has_failed(const Experiment& experiment) { return experiment.ending == TrialEnding::failed; }

// The launches on parts of the list, with nothing else changed.
class Parts {
 public:
  Parts(const Inquiry& inquiry, Conclusions& found) : inquiry_(inquiry), found_(found) {
    for (const Experiment& experiment : inquiry.experiments) {
      const auto& [hosts, changes] = experiment.variation;
      if (!changes.empty() || hosts.empty()) continue;
      if (has_passed(experiment)) passed_.push_back(hosts);
      if (has_failed(experiment)) failed_.push_back(hosts);
    }
  }

  void conclude() {
    for (const HostIds& part : passed_) {
      if (part.size() >= found_.rest.size()) found_.rest = part;
      append(part.size() == 1 ? found_.passed_alone : found_.cleared, part);
    }
    for (const HostIds& part : failed_)
      if (part.size() == 1) found_.failed_alone.push_back(part.front());
    for (HostIds* hosts : {&found_.cleared, &found_.passed_alone, &found_.failed_alone}) sort_unique(*hosts);
    if (found_.rest.empty()) return;
    for (const HostId host : inquiry_.hosts)
      if (!is_among_rest(host)) weigh(host);
    sort_unique(found_.partners);
  }

 private:
  bool is_among_rest(HostId host) const { return std::ranges::binary_search(found_.rest, host); }

  // Whether the part has the host, and otherwise only hosts of the rest.
  bool tests(const HostIds& part, HostId host) const {
    return part.size() > 1 && has(part, host) &&
           all_in(part, [&](HostId other) { return other == host || is_among_rest(other); });
  }

  void weigh(HostId host) {
    const auto tests_host = [&](const HostIds& part) { return tests(part, host); };
    if (any_in(passed_, tests_host)) return look_for_partner(host);
    // One host that runs alone is no measure for a fault between hosts.
    if (found_.rest.size() == 1 && !has(found_.failed_alone, host)) return;
    const bool given_tests_host = found_.rest.size() + 1 == inquiry_.hosts.size();
    if (std::ranges::count_if(failed_, tests_host) >= (given_tests_host ? 1 : 2))
      found_.culprits.push_back(host);
  }

  void look_for_partner(HostId host) {
    for (const HostIds& part : failed_) {
      if (part.size() != 2 || !tests(part, host) || std::ranges::count(failed_, part) < 2) continue;
      add_once(found_.culprits, host);
      found_.partners.push_back(part.front() == host ? part.back() : part.front());
    }
  }

  const Inquiry& inquiry_;
  Conclusions& found_;
  std::vector<HostIds> passed_, failed_;
};

bool is_confirmed(const Changes& changes, const Inquiry& inquiry) {
  int passes = 0;
  bool has_passed_whole = false;
  for (const Experiment& experiment : inquiry.experiments) {
    const Variation& variation = experiment.variation;
    if (variation.changes == changes && has_passed(experiment)) {
      ++passes;
      has_passed_whole |= variation.hosts.empty();
    }
    if (variation == Variation{} && has_failed(experiment) && passes >= 2 && has_passed_whole) return true;
  }
  return false;
}

}  // namespace

Conclusions conclusions_of(const Inquiry& inquiry) {
  Conclusions found;
  Parts(inquiry, found).conclude();
  for (const Experiment& experiment : inquiry.experiments) {
    const Changes& changes = experiment.variation.changes;
    if (!has_passed(experiment)) continue;
    found.ran_again |= experiment.variation == Variation{};
    if (changes.empty()) continue;
    const bool is_proven = is_confirmed(changes, inquiry);
    const bool is_fewer = found.changes.empty() || changes.size() <= found.changes.size();
    if (is_proven == found.changes_are_confirmed ? !is_fewer : !is_proven) continue;
    found.changes = changes;
    found.changes_are_confirmed = is_proven;
  }
  return found;
}

}  // namespace cc::checks::trial
