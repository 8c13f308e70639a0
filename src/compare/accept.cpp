#include "compare/accept.hpp"

namespace cc {
namespace {

bool was_reached(const Snapshot& snapshot, HostId host) {
  return snapshot.evidence.login(host).reach == Reach::reached &&
         snapshot.evidence.result(machine_operation.name, host) != nullptr;
}

std::string describe_change(const Column& column, const std::string& old, const std::string& now) {
  if (column.trait->form != Form::inventory)
    return text("was {}, now {}", shorten(display_value(old, now), 60), shorten(display_value(now, old), 60));
  Finding listing;
  list_changed_items(old, now, listing);
  Strings parts;
  for (const Detail& detail : listing.details) parts.push_back(detail.label + " " + detail.text);
  return join(parts, "; ");
}

class Acceptance {
 public:
  Acceptance(const Snapshot& run, const Offer& offer, Snapshot& baseline)
      : run_(run), offer_(offer), baseline_(baseline) {}

  Strings accept() {
    match_hosts();
    if (saved_ids_.empty()) return {};
    for (const auto& [own, saved] : saved_ids_) replace_evidence(own, saved);
    for (Column& column : baseline_.attributes) column.index_hosts(baseline_.job.hosts.size());
    for (Column& column : baseline_.attributes) drop_what_has_gone(column);
    std::erase_if(baseline_.attributes, [](const Column& column) { return column.values.empty(); });
    const bool replaces_all = leaves_nothing();
    for (const Column& column : run_.attributes) accept_column(column);
    account_for_hosts();
    if (replaces_all) baseline_ = run_;
    return account_;
  }

 private:
  bool is_entry_of_cluster() const {
    return run_.job.mode == Mode::local && baseline_.job.mode == Mode::cluster;
  }

  // New hosts go at the end, since the saved answers name hosts by their position.
  void match_hosts() {
    Job& job = baseline_.job;
    std::unordered_map<std::string, HostId> by_name;
    for (HostId host = 0; host < job.host_count(); ++host) by_name.emplace(job.host(host).name, host);
    if (job.mode != Mode::cluster) by_name = {{run_.job.host(head_id).name, head_id}};
    const std::set<HostId> listed(run_.job.listed.begin(), run_.job.listed.end());
    std::set<HostId> saved_as_listed(job.listed.begin(), job.listed.end());
    for (HostId host = 0; host < run_.job.host_count(); ++host) {
      const std::string& name = run_.job.host(host).name;
      if (offer_.refused.contains(host)) continue;
      if (!was_reached(run_, host) || (!by_name.contains(name) && !listed.contains(host))) continue;
      if (!by_name.contains(name) && is_entry_of_cluster())
        throw Error("it has no host {}; add the host with clustercheck -w HOST --accept", name);
      const auto [saved, is_new] = by_name.emplace(name, job.host_count());
      if (is_new) {
        job.hosts.push_back(run_.job.host(host));
        baseline_.evidence.logins.emplace_back();
      }
      if (!was_reached(baseline_, saved->second)) added_.push_back(name);
      if (listed.contains(host) && !is_entry_of_cluster() && saved_as_listed.insert(saved->second).second)
        job.listed.push_back(saved->second);
      saved_ids_[host] = saved->second;
    }
  }

  void replace_evidence(HostId own, HostId saved) {
    const auto is_replaced = [&](const std::string& key) {
      const std::string check = before(key, ".");
      if (check == "probe") return key != library_operation.name;
      return !is_entry_of_cluster() && has(offer_.checks_of_own_facts, check) &&
             run_.checks.contains(check) && baseline_.checks.contains(check) &&
             run_.checks.at(check) == baseline_.checks.at(check);
    };
    if (!is_entry_of_cluster() || !was_reached(baseline_, saved))
      baseline_.evidence.logins[saved] = run_.evidence.login(own);
    for (const auto& [key, results] : run_.evidence.results)
      if (results.contains(own) && results.at(own).ending == Ending::answered && is_replaced(key))
        baseline_.evidence.results[key][saved] = results.at(own);

    const std::string& name = run_.job.host(own).name;
    std::erase(baseline_.job.excluded, name);
    std::erase_if(baseline_.evidence.head.out_of_service,
                  [&](const Node& node) { return node.hostname == name; });
  }

  // As for a network or an MPI that was removed.
  bool has_lost(HostId own, const std::string& name) const {
    const auto column = std::ranges::find(run_.attributes, name, &Column::name);
    return (column == run_.attributes.end() || column->at(own) == nullptr) && offer_.would_show(own, name);
  }

  void drop_what_has_gone(Column& saved) {
    for (const auto& [own, host] : saved_ids_) {
      if (saved.at(host) == nullptr || !has_lost(own, saved.name)) continue;
      saved.entry_of[host] = -1;
      add_once(lost_attributes_, saved.name);
    }
    regroup({}, saved);
  }

  // Whether the run has a new value for every value of the baseline, and can simply take its place.
  bool leaves_nothing() const {
    if (!offer_.refused.empty()) return false;
    if (run_.job.mode != baseline_.job.mode || std::ssize(saved_ids_) != baseline_.job.host_count())
      return false;
    return all_in(baseline_.attributes, [&](const Column& saved) {
      const auto column = std::ranges::find(run_.attributes, saved.name, &Column::name);
      return all_in(saved_ids_, [&](const auto& ids) {
        return saved.at(ids.second) == nullptr ||
               (column != run_.attributes.end() && column->at(ids.first) != nullptr);
      });
    });
  }

  // Null for an attribute that only --local gathers, which would set one node apart from the others.
  Column* saved_column(const Column& column) {
    const auto found = std::ranges::find(baseline_.attributes, column.name, &Column::name);
    if (is_entry_of_cluster() &&
        (found == baseline_.attributes.end() || !is_compared(column.scope, Mode::local)))
      return nullptr;
    if (found != baseline_.attributes.end()) return &*found;
    Column& added =
        baseline_.attributes.emplace_back(Column{column.name, column.label, column.scope, {}, nullptr, {}});
    added.index_hosts(baseline_.job.hosts.size());
    return &added;
  }

  void accept_column(const Column& column) {
    Column* saved = saved_column(column);
    if (saved == nullptr) return;
    std::unordered_map<std::string, int> positions;
    for (const Column::Entry& entry : saved->values) positions.emplace(entry.value, positions.size());
    std::map<std::pair<std::string, std::string>, Strings> changes;
    std::set<HostId> accepted;
    for (const auto& [own, host] : saved_ids_) {
      const Column::Entry* now = column.at(own);
      if (now == nullptr) continue;
      accepted.insert(host);
      if (const Column::Entry* old = saved->at(host)) {
        if (same_value(column, now->value, old->value)) continue;
        changes[{old->value, now->value}].push_back(run_.job.host(own).name);
        ++saved->values[saved->entry_of[host]].hosts_moved_on;
      } else if (!has(added_, run_.job.host(own).name)) {
        add_once(new_attributes_, column.name);
      }
      const auto [position, is_new] = positions.emplace(now->value, saved->values.size());
      if (is_new) saved->values.push_back({now->value, now->shown, {}});
      // A host that comes back, as in a rollback, no longer counts as having moved on.
      int& moved_on = saved->values[position->second].hosts_moved_on;
      moved_on = std::max(moved_on - 1, 0);
      saved->entry_of[host] = position->second;
    }
    regroup(accepted, *saved);
    if (is_compared(column.scope, run_.job.mode)) account_for(column, changes);
  }

  // Makes the entries' lists of hosts follow entry_of.
  static void regroup(const std::set<HostId>& accepted, Column& column) {
    for (Column::Entry& entry : column.values) entry.hosts.clear();
    for (HostId host = 0; host < std::ssize(column.entry_of); ++host)
      if (column.entry_of[host] >= 0) column.values[column.entry_of[host]].hosts.push_back(host);
    // Hosts that were all accepted with this value are meant to have it.
    for (Column::Entry& entry : column.values)
      if (all_in(entry.hosts, [&](HostId host) { return accepted.contains(host); })) entry.hosts_moved_on = 0;
    std::erase_if(column.values, [](const Column::Entry& entry) { return entry.hosts.empty(); });
    column.index_hosts(column.entry_of.size());
  }

  void account_for(const Column& column,
                   const std::map<std::pair<std::string, std::string>, Strings>& changes) {
    std::size_t shown = 0;
    Strings others;
    for (const auto& [change, names] : changes) {
      if (++shown > most_changes_shown)
        append(others, names);
      else
        account_.push_back(text("Changed: {} {}: {}.", column.label,
                                run_.job.mode == Mode::image ? "in the image" : "on " + fold_briefly(names),
                                describe_change(column, change.first, change.second)));
    }
    if (!others.empty())
      account_.push_back(text("Changed: {} on {} too.", column.label, fold_briefly(others)));
  }

  void account_for_hosts() {
    if (!added_.empty()) account_.push_back(text("Added: {}.", fold_briefly(added_)));
    if (!new_attributes_.empty())
      account_.push_back(text("Newly recorded: {}.", shorten(join(new_attributes_, ", "), 300)));
    if (!lost_attributes_.empty())
      account_.push_back(text("No longer there: {}.", shorten(join(lost_attributes_, ", "), 300)));
    if (account_.empty()) account_.emplace_back("No value has changed.");
    std::set<HostId> kept(baseline_.job.listed.begin(), baseline_.job.listed.end());
    for (const auto& [own, saved] : saved_ids_) kept.erase(saved);
    std::set<std::string> refused;
    for (const HostId host : offer_.refused) refused.insert(run_.job.host(host).name);
    std::erase_if(kept, [&](HostId host) { return refused.contains(baseline_.job.host(host).name); });
    if (!kept.empty())
      account_.push_back(text("Kept, and not checked: {}.",
                              fold_briefly(baseline_.job.names_of({kept.begin(), kept.end()}))));
  }

  const Snapshot& run_;
  const Offer& offer_;
  Snapshot& baseline_;
  std::map<HostId, HostId> saved_ids_;  // of the accepted hosts, by their ids in the run
  Strings added_, new_attributes_, lost_attributes_, account_;
};

}  // namespace

void require_acceptable(const Snapshot& baseline, Mode mode) {
  const Mode saved = baseline.job.mode;
  if (mode == saved || (mode == Mode::local && saved == Mode::cluster)) return;
  const auto kind = [](Mode of) {
    return of == Mode::image   ? "an image"
           : of == Mode::local ? "one machine"
           : of == Mode::lint  ? "a host list"
                               : "a cluster";
  };
  throw Error("--accept cannot write {} into the baseline of {}; save a new one with --save", kind(mode),
              kind(saved));
}

Strings accept_run(const Snapshot& run, const Offer& offer, Snapshot& baseline) {
  require_acceptable(baseline, run.job.mode);
  return Acceptance(run, offer, baseline).accept();
}

}  // namespace cc
