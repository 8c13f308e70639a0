#include <bit>

#include "trial/experiments/search.hpp"

namespace cc {
namespace {

class SettingSearch {
 public:
  SettingSearch(const FailingLaunch& failing, const Launches& launches)
      : failing_(failing), launches_(launches) {}

  // Empty if no changes were found with which the launch passes.
  Changes fewest_changes(const Changes& suspects) {
    constexpr int tries_per_halving = 4;
    tries_left_ = tries_per_halving * static_cast<int>(std::bit_width(suspects.size()));
    const Changes group = passing_group(suspects);
    Changes found = group.empty() ? group : shrink(group);
    // Several early changes may only make up for a single late one.
    const Changes others = without(group, [&](int change) { return has(found, change); });
    if (found.size() < 2 || others.empty() || !launch(others).has_passed) return found;
    Changes instead = shrink(others);
    return instead.size() < found.size() ? instead : found;
  }

  // Whether these changes make the launch pass, and have done so twice here if `twice`.
  bool holds(const Changes& changes, bool twice) {
    while (passes_[changes] < (twice ? 2 : 1))
      if (!launch(changes).has_passed) return false;
    return true;
  }

 private:
  Observation launch(const Changes& changes) {
    const Changes sorted = joined(changes, {});
    Observation seen = launches_({{failing_.hosts, sorted}}).front();
    if (seen.has_passed) ++passes_[sorted];
    return seen;
  }

  // A launch may need some of the suspects, as it needs --oversubscribe, and then fails in a new way without
  // them. A group without which it fails in the old way has neither such a suspect nor the cause.
  Changes passing_group(const Changes& group) {
    if (tries_left_-- <= 0) return {};
    const Observation seen = launch(group);
    if (seen.has_passed) return group;
    if (seen.symptom == failing_.symptom || group.size() == 1) return {};
    for (const Changes& half : cut_into(2, group))
      if (Changes found = passing_group(half); !found.empty()) return found;
    return {};
  }

  // The shortest start of the group that is enough ends in a change that is needed.
  Changes shrink(Changes group) {
    Changes needed;
    do {
      const std::size_t count = least_count(group.size(), [&](std::size_t few) {
        return launch(joined(first_few(group, few), needed)).has_passed;
      });
      needed = joined(needed, {group[count - 1]});
      group.resize(count - 1);
    } while (!group.empty() && !launch(needed).has_passed);
    // A launch that failed by chance makes a change look needed.
    for (const int change : Changes(needed)) {
      const Changes fewer = without(needed, [&](int one) { return one == change; });
      if (!fewer.empty() && launch(fewer).has_passed) needed = fewer;
    }
    return needed;
  }

  const FailingLaunch& failing_;
  const Launches& launches_;
  std::map<Changes, int> passes_;
  int tries_left_ = 0;
};

}  // namespace

Changes search_settings(const Changes& suspects, const FailingLaunch& part, const FailingLaunch& whole,
                        const Launches& launches) {
  if (suspects.empty()) return {};
  const bool is_whole = part.hosts == whole.hosts;
  SettingSearch search(part, launches);
  Changes found = search.fewest_changes(suspects);
  if (found.empty() || !search.holds(found, is_whole)) return {};
  // The part may have only one of two faults, or fail for being a part.
  if (!is_whole && !SettingSearch(whole, launches).holds(found, false))
    return search_settings(suspects, whole, whole, launches);
  // The failure comes last, since a fault that has gone away would make any change look like the cure.
  launches({{whole.hosts}});
  return found;
}

}  // namespace cc
