#include "report/state.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/versioned.hpp"
#include "report/report.hpp"

namespace cc {
namespace {

constexpr FileFormat state_format{"clustercheck-state", 1};

// A finding that has come back this often comes and goes. It is then resolved only when it is forgotten.
constexpr int returns_to_report = 2;
constexpr int runs_to_forget = 10;

using Identity = std::tuple<std::string, std::string, std::string>;

// Not seeing a finding proves nothing unless the run has looked for it.
class Coverage {
 public:
  Coverage(const Job& job, const Outcome& outcome, const std::vector<ExtraRequest>& requests)
      : outcome_(outcome), requests_(requests) {
    for (const Host& host : job.hosts) checked_.insert(host.name);
    for (const auto& name : job.names_of(outcome.unreached)) checked_.erase(name);
    for (const auto& name : job.excluded) checked_.erase(name);
    for (const Finding& finding : outcome.findings)
      if (finding.code == "probe.not-needed")
        for (const auto& name : job.names_of(finding.hosts)) checked_.erase(name);
    has_contacted_hosts_ = job.mode != Mode::lint;
    listed_ = job.names_of(job.listed);
  }

  bool includes(const State::Entry& entry) const {
    const std::string name = before(entry.code, ".");
    if (has(outcome_.ignored, entry.code) || has(outcome_.ignored, name) || !has_host_of(entry)) return false;
    const auto is_checked = [&](const std::string& host) { return checked_.contains(host); };
    if (!entry.witnesses.empty() && !any_in(entry.witnesses, is_checked)) return false;
    if (!entry.request.empty() &&
        std::ranges::find(requests_, entry.request, &ExtraRequest::name) == requests_.end())
      return false;
    const auto check = std::ranges::find(outcome_.checks, name, &CheckOutcome::name);
    if (check == outcome_.checks.end()) return name != "baseline" && has_contacted_hosts_;
    return !check->lacks_facts && check->status != Status::skipped;
  }

 private:
  // A host that the baseline has lost for good is in no list any more.
  bool has_host_of(const State::Entry& entry) const {
    if (entry.code == "baseline.host-gone" && !outcome_.is_subset && !has(listed_, entry.host)) return true;
    return entry.host.empty() || checked_.contains(entry.host);
  }

  const Outcome& outcome_;
  const std::vector<ExtraRequest>& requests_;
  std::set<std::string> checked_;
  Strings listed_;
  bool has_contacted_hosts_ = false;
};

// Where no finding says that the run was incomplete, this one does.
std::optional<Finding> finding_for_gaps(const Outcome& outcome) {
  const bool is_told = any_in(outcome.findings, [](const Finding& finding) {
    return finding.waiver.empty() && finding.severity != Severity::note &&
           (finding.unchecked || has(finding.links.explains, Cause::login));
  });
  const bool is_cut_short = any_in(outcome.checks, [](const CheckOutcome& check) {
    return check.is_selected && check.lacks_facts && !check.incomplete.empty() && check.gaps.empty();
  });
  Finding finding{"probe.incomplete",
                  Severity::warning,
                  {},
                  "the run was incomplete: " + shorten(join(reasons_for_gaps(outcome), "; "), 300)};
  if (has(outcome.ignored, finding.code) ||
      !(is_cut_short || (outcome.verdict == Status::incomplete && !is_told)))
    return std::nullopt;
  finding.fix = "run the command by hand, without --state, to see what was not checked";
  return finding;
}

class Tracker {
 public:
  Tracker(const State& state, const std::vector<ExtraRequest>& requests, int settle)
      : requests_(requests), settle_(settle) {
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
    const auto request =
        std::ranges::find_if(requests_, [&](const ExtraRequest& one) { return one.covers(finding); });
    if (request != requests_.end()) current_[identity].request = request->name;
    if (!reported) return std::nullopt;
    if (!old.reported) return ChangeKind::appeared;
    if (old.severity != finding.severity || old.value != value) return ChangeKind::changed;
    return std::nullopt;
  }

  bool comes_and_goes(const Identity& identity) const {
    return current_.at(identity).returns >= returns_to_report;
  }

  void resolve_the_rest(const Job& job, const Outcome& outcome, std::vector<Change>& changes) {
    const Coverage coverage(job, outcome, requests_);
    std::map<Identity, Finding> resolved;
    for (const auto& [identity, entry] : earlier_) {
      if (current_.contains(identity)) continue;
      if (!coverage.includes(entry)) {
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

  const std::vector<ExtraRequest>& requests_;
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
  const std::string name = path + ".lock";
  Fd lock(open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  struct stat model {};
  if (lock && lstat(path.c_str(), &model) == 0 && S_ISREG(model.st_mode)) {
    std::ignore = fchown(lock.get(), geteuid() == 0 ? model.st_uid : geteuid(), model.st_gid);
    fchmod(lock.get(), (model.st_mode & S_IWGRP) != 0 ? 0660 : 0600);
  } else if (lock) {
    give_to_owner_of_folder(lock);
  }
  if (!lock) lock = Fd(open(name.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) throw Error("cannot lock {}: {}", name, errno_text());
  return lock;
}

void save_state(const std::string& path, const State& state) {
  replace_file(path, encode(state).dump() + "\n", NewOwner::of_folder);
}

std::vector<Change> advance_state(State& state, const Job& job, const Outcome& outcome,
                                  const std::vector<ExtraRequest>& requests, int settle) {
  Tracker tracker(state, requests, settle);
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
  if (const auto gaps = finding_for_gaps(outcome))
    if (const auto kind = tracker.observe(*gaps, "", gaps->message, {})) changes.push_back({*kind, *gaps});
  tracker.resolve_the_rest(job, outcome, changes);
  state = tracker.finish();
  return changes;
}

}  // namespace cc
