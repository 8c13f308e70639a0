#include "report/state.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "lib/base/versioned.hpp"

namespace cc {
namespace {

constexpr FileFormat state_format{"clustercheck-state", 1};

using Identity = std::tuple<std::string, std::string, std::string>;

// Not seeing a finding proves nothing where its host, its witnesses or its check were not looked at.
bool was_looked_for(const State::Entry& entry, const Outcome& outcome,
                    const std::set<std::string>& unchecked_hosts) {
  const auto unchecked = [&](const std::string& host) { return unchecked_hosts.contains(host); };
  const std::string name = before(entry.code, ".");
  if (unchecked(entry.host) || has(outcome.ignored, entry.code) || has(outcome.ignored, name)) return false;
  if (!entry.witnesses.empty() && all_in(entry.witnesses, unchecked)) return false;
  const auto check = std::ranges::find(outcome.checks, name, &CheckOutcome::name);
  if (check == outcome.checks.end()) return name != "baseline";
  return !check->lacks_facts;
}

class Tracker {
 public:
  Tracker(const State& state, int settle) : settle_(settle) {
    for (const auto& entry : state.findings) earlier_[{entry.code, entry.host, entry.subject}] = entry;
  }

  // The news about one finding on one host, if any.
  std::optional<ChangeKind> observe(const Finding& finding, const std::string& host, const std::string& value,
                                    const Strings& witnesses) {
    const Identity identity{finding.code, host, finding.subject};
    if (current_.contains(identity)) return std::nullopt;
    const auto found = earlier_.find(identity);
    const State::Entry old = found == earlier_.end() ? State::Entry{} : found->second;
    const int runs = std::min(old.runs, settle_) + 1;
    const bool reported = old.reported || runs >= settle_;
    current_[identity] = {finding.code,    host, finding.subject, finding.severity, value,
                          finding.message, runs, reported,        witnesses};
    if (!reported) return std::nullopt;
    if (!old.reported) return ChangeKind::appeared;
    if (old.severity != finding.severity || old.value != value) return ChangeKind::changed;
    return std::nullopt;
  }

  void resolve_the_rest(const Job& job, const Outcome& outcome, std::vector<Change>& changes) {
    Strings unchecked = job.names_of(outcome.unreached);
    append(unchecked, job.excluded);
    const std::set<std::string> unchecked_hosts(unchecked.begin(), unchecked.end());
    std::map<Identity, Finding> resolved;
    for (const auto& [identity, entry] : earlier_) {
      if (current_.contains(identity)) continue;
      if (!was_looked_for(entry, outcome, unchecked_hosts)) {
        if (entry.reported) current_[identity] = entry;
      } else if (entry.reported && !waived.contains(identity)) {
        const Finding as_reported{entry.code, entry.severity, {}, entry.message};
        const Identity wording{entry.code, entry.subject, entry.message};
        Finding& finding = resolved.try_emplace(wording, as_reported).first->second;
        finding.subject = entry.subject;
        if (!entry.host.empty()) finding.absent_hosts.push_back(entry.host);
      }
    }
    for (const auto& [identity, finding] : resolved) changes.push_back({ChangeKind::resolved, finding});
  }

  State finish() const {
    State state{state_format.name, state_format.schema, {}};
    for (const auto& [identity, entry] : current_) state.findings.push_back(entry);
    return state;
  }

  std::set<Identity> waived;  // silenced, which is not the same as repaired

 private:
  int settle_;
  std::map<Identity, State::Entry> earlier_, current_;
};

}  // namespace

State load_state(const std::string& path) {
  if (!Root().exists(path)) return {};
  return read_versioned<State>(read_input(path, 1U << 30U), path, state_format, [](const State&) {});
}

Fd lock_state(const std::string& path) {
  Fd lock(open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) throw Error("cannot lock {}.lock: {}", path, errno_text());
  return lock;
}

std::vector<Change> advance_state(State& state, const Job& job, const Outcome& outcome, int settle) {
  Tracker tracker(state, settle);
  std::vector<Change> changes;
  for (const auto& finding : outcome.findings) {
    if (finding.severity == Severity::note) continue;
    Strings names = culprit_names(job, finding);
    if (names.empty()) names.emplace_back();
    Strings witnesses = job.names_of(finding.seen_from);
    witnesses.resize(std::min<std::size_t>(witnesses.size(), 8));
    std::map<ChangeKind, Finding> news;
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (!finding.waiver.empty()) {
        tracker.waived.insert({finding.code, names[index], finding.subject});
        continue;
      }
      const auto value =
          index < finding.hosts.size() ? finding.states.find(finding.hosts[index]) : finding.states.end();
      const auto kind = tracker.observe(finding, names[index],
                                        value == finding.states.end() ? "" : value->second, witnesses);
      if (!kind) continue;
      const auto [part, is_new] = news.try_emplace(*kind, finding);
      if (is_new) {
        part->second.hosts.clear();
        part->second.absent_hosts.clear();
      }
      if (index < finding.hosts.size())
        part->second.hosts.push_back(finding.hosts[index]);
      else if (!names[index].empty())
        part->second.absent_hosts.push_back(names[index]);
    }
    for (auto& [kind, part] : news) changes.push_back({kind, std::move(part)});
  }
  tracker.resolve_the_rest(job, outcome, changes);
  state = tracker.finish();
  return changes;
}

}  // namespace cc
