#include "report/state.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/versioned.hpp"

namespace cc {
namespace {

constexpr FileFormat state_format{"clustercheck-state", 1};

// A finding that has come back this often comes and goes. It is then resolved only when it is forgotten.
constexpr int returns_to_report = 2;
constexpr int runs_to_forget = 10;

using Identity = std::tuple<std::string, std::string, std::string>;

// Not seeing a finding proves nothing where its host, its witnesses or its check were not looked at.
bool was_looked_for(const State::Entry& entry, const Outcome& outcome,
                    const std::function<bool(const std::string&)>& unchecked) {
  const std::string name = before(entry.code, ".");
  if (unchecked(entry.host) || has(outcome.ignored, entry.code) || has(outcome.ignored, name)) return false;
  if (!entry.witnesses.empty() && all_in(entry.witnesses, unchecked)) return false;
  const auto check = std::ranges::find(outcome.checks, name, &CheckOutcome::name);
  if (check == outcome.checks.end()) return name != "baseline";
  return !check->lacks_facts;
}

std::string lock_file_of(const std::string& path) { return path + ".lock"; }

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
    const int returns = std::min(old.returns, returns_to_report) + (old.runs_without > 0 ? 1 : 0);
    const bool reported = old.reported || runs >= settle_ || returns >= returns_to_report;
    current_[identity] = {finding.code,    host, finding.subject, finding.severity, value,
                          finding.message, runs, reported,        witnesses,        0,
                          returns};
    if (!reported) return std::nullopt;
    if (!old.reported) return ChangeKind::appeared;
    if (old.severity != finding.severity || old.value != value) return ChangeKind::changed;
    return std::nullopt;
  }

  bool comes_and_goes(const Identity& identity) const {
    return current_.at(identity).returns >= returns_to_report;
  }

  void resolve_the_rest(const Job& job, const Outcome& outcome, std::vector<Change>& changes) {
    Strings unchecked = job.names_of(outcome.unreached);
    append(unchecked, job.excluded);
    const std::set<std::string> unchecked_hosts(unchecked.begin(), unchecked.end());
    std::set<std::string> named{""};
    for (const Host& host : job.hosts) named.insert(host.name);
    const auto is_unchecked = [&](const std::string& host) {
      return unchecked_hosts.contains(host) || (outcome.is_subset && !named.contains(host));
    };
    std::map<Identity, Finding> resolved;
    for (const auto& [identity, entry] : earlier_) {
      if (current_.contains(identity)) continue;
      if (!was_looked_for(entry, outcome, is_unchecked)) {
        if (entry.reported || entry.runs_without > 0) current_[identity] = entry;
      } else if (!waived.contains(identity) && note_absence(identity, entry)) {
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
  // Returns whether the finding is now resolved.
  bool note_absence(const Identity& identity, State::Entry entry) {
    const bool was_reported = entry.reported;
    if (entry.runs_without >= runs_to_forget - 1) return was_reported;
    ++entry.runs_without;
    entry.runs = 0;
    entry.reported &= entry.returns >= returns_to_report;
    current_[identity] = entry;
    return was_reported && !entry.reported;
  }

  int settle_;
  std::map<Identity, State::Entry> earlier_, current_;
};

}  // namespace

State load_state(const std::string& path) {
  if (!Root().exists(path)) return {};
  return read_versioned<State>(read_input(path, 1U << 30U), path, state_format, [](const State&) {});
}

// Root may run once in place of cron's user, who must still be able to take the lock afterwards.
Fd lock_state(const std::string& path) {
  const std::string name = lock_file_of(path);
  Fd lock(open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  struct stat model {};
  if (lock && stat(path.c_str(), &model) == 0) {
    std::ignore = fchown(lock.get(), geteuid() == 0 ? model.st_uid : geteuid(), model.st_gid);
    fchmod(lock.get(), (model.st_mode & S_IWGRP) != 0 ? 0660 : 0600);
  } else if (lock && geteuid() == 0 && stat(dir_name(path).c_str(), &model) == 0) {
    std::ignore = fchown(lock.get(), model.st_uid, model.st_gid);
  }
  if (!lock) lock = Fd(open(name.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) throw Error("cannot lock {}: {}", name, errno_text());
  return lock;
}

void save_state(const std::string& path, const State& state) {
  replace_file(path, encode(state).dump() + "\n", geteuid() == 0 ? lock_file_of(path) : "");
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
        if (*kind == ChangeKind::appeared &&
            tracker.comes_and_goes({finding.code, names[index], finding.subject}))
          part->second.detail(
              "pattern", text("this fault comes and goes; it will count as resolved after {} runs without it",
                              runs_to_forget));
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
