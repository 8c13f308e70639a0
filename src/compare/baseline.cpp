// Drift from a saved run. Only the baseline's hosts and attributes are read.

#include "compare/compare.hpp"
#include "lib/base/digest.hpp"

namespace cc {
namespace {

constexpr const char* accept_advice = "undo the change; if it is intended, run again with --accept";

class BaselineComparison {
 public:
  BaselineComparison(const Cluster& cluster, const Snapshot& baseline, Findings& findings)
      : cluster_(cluster), job_(cluster.job), baseline_(baseline), findings_(findings) {
    for (HostId host = 0; host < baseline.job.host_count(); ++host)
      saved_ids_.emplace(baseline.job.host(host).name, host);
  }

  bool is_one_machine() const { return job_.mode == Mode::local || job_.mode == Mode::image; }

  // Returns whether any host could be compared.
  bool compare(const Column& column, const Column& saved) {
    Groups<std::pair<std::string, std::string>> changes;
    bool compared = false;
    for (const auto& entry : column.values) {
      for (const HostId host : entry.hosts) {
        const Column::Entry* old = saved_entry(saved, host);
        compared |= old != nullptr;
        if (old != nullptr && old->value == absent_value && column.trait->may_appear) continue;
        if (old != nullptr && !same_value(column, entry.value, old->value))
          changes[{old->value, entry.value}].push_back(host);
      }
    }
    if (!changes.empty()) report(column, changes);
    note_updates(column, changes);
    note_hosts_left_behind(column, saved);
    return compared;
  }

  void lower_drift_by_updates() {
    for (Finding& finding : findings_.list) {
      const auto is_patched = [&](HostId host) { return updated_hosts_.contains(host); };
      if (updated_.contains(finding.subject) ||
          (rewritten_.contains(finding.subject) && all_in(finding.hosts, is_patched)))
        finding.lower_to_warning("this comes with newer packages, which --allow-updates allows");
    }
  }

  void report_hosts_left_behind() {
    if (behind_.empty()) return;
    Finding& finding =
        findings_.add("baseline.left-behind", Severity::warning, {behind_.begin(), behind_.end()},
                      text("a change that was accepted for most hosts has not reached {}", the_culprits));
    for (const auto& [label, value] : missed_changes_)
      if (finding.details.size() < most_changes_shown) finding.detail(label, value);
    finding.fix = "upgrade those hosts too; if they are meant to stay as they are, run again with --accept";
  }

  void compare_host_lists(bool is_subset) {
    std::set<std::string> present(job_.excluded.begin(), job_.excluded.end());
    HostIds added;
    HostIds silent;
    HostIds unrecorded;
    for (HostId host = 0; host < job_.host_count(); ++host) {
      present.insert(cluster_.name(host));
      const auto saved = saved_ids_.find(cluster_.name(host));
      if (saved == saved_ids_.end())
        added.push_back(host);
      else if (cluster_.evidence.login(host).reach == Reach::login_failed &&
               baseline_.evidence.login(saved->second).reach == Reach::reached)
        silent.push_back(host);
      else if (cluster_.is_reached(host) && baseline_.evidence.login(saved->second).reach != Reach::reached)
        unrecorded.push_back(host);
    }
    Strings gone = without(baseline_.job.names_of(baseline_.job.listed),
                           [&](const std::string& name) { return present.contains(name); });
    if (!gone.empty() && !is_subset) {
      Finding& finding = findings_.add("baseline.host-gone", Severity::error, {},
                                       text("the baseline has {}, and this list does not", the_culprits));
      finding.absent_hosts = gone;
      finding.fix = "to check only some hosts, pass --subset; to drop hosts for good, --save with -x HOSTS";
    }
    if (!silent.empty()) {
      const std::string message = text("{} answered when the baseline was saved", the_culprits);
      findings_.add("baseline.host-gone", Severity::error, silent, message).links.follows = {Cause::login};
    }
    if (!unrecorded.empty()) {
      const std::string message =
          text("the baseline was saved while {} could not be checked, so no drift can be found there",
               the_culprits);
      Finding& finding = findings_.add("baseline.new-host", Severity::warning, unrecorded, message);
      finding.fix = "add its values to the baseline with --accept";
    }
    if (added.empty()) return;
    const std::string message =
        text("the baseline does not have {}, so no drift can be found there", the_culprits);
    Finding& finding = findings_.add("baseline.new-host", Severity::note, added, message);
    // The user has said that these hosts are in the baseline.
    if (!is_subset || !any_in(added, [&](HostId host) { return has(job_.listed, host); })) return;
    finding.severity = Severity::warning;
    finding.unchecked = true;
    finding.fix = "name the hosts as the baseline does, or add them with --accept";
  }

 private:
  // A single machine is compared with its own entry in the baseline, or else with a typical node.
  const Column::Entry* saved_entry(const Column& saved, HostId host) const {
    const auto same_name = saved_ids_.find(cluster_.name(host));
    if (!is_one_machine()) return same_name == saved_ids_.end() ? nullptr : saved.at(same_name->second);
    const bool known =
        job_.mode == Mode::local && same_name != saved_ids_.end() && saved.at(same_name->second) != nullptr;
    return known ? saved.at(same_name->second) : usual_entry(saved, baseline_.job.listed);
  }

  void note_updates(const Column& column, const Groups<std::pair<std::string, std::string>>& changes) {
    if (column.trait->patching == Patching::rewrites) rewritten_.insert(column.name);
    bool are_all_updates = true;
    for (const auto& [change, hosts] : changes) {
      const bool is_newer = is_update(*column.trait, change.first, change.second);
      if (is_newer) updated_hosts_.insert(hosts.begin(), hosts.end());
      are_all_updates &= is_newer;
    }
    if (are_all_updates) updated_.insert(column.name);
  }

  // A host that was away during an upgrade still matches its own entry.
  void note_hosts_left_behind(const Column& column, const Column& saved) {
    for (const HostId host : job_.listed) {
      const auto own = saved_ids_.find(cluster_.name(host));
      const Column::Entry* old = own == saved_ids_.end() ? nullptr : saved.at(own->second);
      if (old == nullptr || column.at(host) == nullptr || column.scope == Scope::identity) continue;
      if (old->hosts_moved_on == 0) continue;
      const auto stayed = std::ssize(old->hosts) - (has(old->hosts, head_id) && !is_head_listed_ ? 1 : 0);
      if (old->hosts_moved_on <= stayed || !same_value(column, column.at(host)->value, old->value)) continue;
      behind_.insert(host);
      if (missed_changes_.contains(column.label)) continue;
      const Column::Entry* usual = usual_entry(saved, baseline_.job.listed);
      missed_changes_.emplace(column.label,
                              "still " + display_value(old->value, usual == nullptr ? "" : usual->value));
    }
  }

  void report(const Column& column, const Groups<std::pair<std::string, std::string>>& changes) {
    Finding finding{"baseline.drift", Severity::error, {}, ""};
    set_attribute(column, finding);
    finding.fix = accept_advice;
    const bool is_inventory = column.trait->form == Form::inventory;
    std::size_t shown = 0;
    for (const auto& [change, hosts] : changes) {
      const auto& [old, now] = change;
      append(finding.hosts, hosts);
      const std::string state = is_inventory ? short_digest(now) : column.trait->tolerance == 0 ? now : "";
      for (const HostId host : hosts) finding.states[host] = state;
      if (++shown > most_changes_shown) continue;
      const std::string where = changes.size() > 1 ? " on " + cluster_.names(hosts) : "";
      if (is_inventory)
        list_changed_items(old, now, finding);
      else
        finding.detail("was", display_value(old, now) + where).detail("now", display_value(now, old) + where);
    }
    sort_unique(finding.hosts);
    finding.message = text("{} {} differs from the baseline", column.label, place_of_fault(job_));
    const bool is_one_change = changes.size() == 1 && !is_inventory;
    if (is_one_change)
      finding.message += text(": was {}, now {}", shorten(finding.details[0].text, 60),
                              shorten(finding.details[1].text, 60));
    if (is_one_change && std::max(finding.details[0].text.size(), finding.details[1].text.size()) <= 60)
      finding.details.clear();
    findings_.list.push_back(std::move(finding));
  }

  const Cluster& cluster_;
  const Job& job_;
  const Snapshot& baseline_;
  Findings& findings_;
  std::unordered_map<std::string, HostId> saved_ids_;
  bool is_head_listed_ = has(baseline_.job.listed, head_id);
  std::set<HostId> behind_, updated_hosts_;
  std::set<std::string> updated_, rewritten_;  // attributes, by what patches do to them
  Variables missed_changes_;                   // by label
};

}  // namespace

void list_changed_items(const std::string& old, const std::string& now, Finding& finding) {
  constexpr std::size_t most_items_shown = 12;
  Variables remaining;
  for (const auto& line : split(old, "\n")) remaining[before(line, " ")] = after(line, " ");
  std::map<std::string, Strings> changes;
  for (const auto& line : split(now, "\n")) {
    const auto was = remaining.extract(before(line, " "));
    if (!was) changes["added"].push_back(line);
    if (was && was.mapped() != after(line, " "))
      changes["changed"].push_back(text("{} {} to {}", was.key(), was.mapped(), after(line, " ")));
  }
  for (const auto& [name, version] : remaining)
    changes["removed"].emplace_back(trim(text("{} {}", name, version)));
  for (auto& [kind, items] : changes) {
    const std::size_t more = items.size() - std::min(items.size(), most_items_shown);
    items.resize(items.size() - more);
    finding.detail(kind, join(items, ", ") + (more > 0 ? text(", and {} more", more) : ""));
  }
}

bool is_compared(Scope scope, Mode mode) {
  if (mode == Mode::image) return scope == Scope::image;
  return scope != Scope::session && (scope != Scope::identity || mode != Mode::local);
}

Strings compare_with_baseline(const Cluster& cluster, const AttributeTable& table, const Standards& standards,
                              Findings& findings) {
  const Snapshot& baseline = *standards.baseline;
  BaselineComparison comparison(cluster, baseline, findings);
  Strings left_out;
  std::size_t compared = 0;
  for (const auto& saved : baseline.attributes) {
    const auto column = std::ranges::find(table, saved.name, &Column::name);
    if (column != table.end() && is_compared(saved.scope, cluster.job.mode) &&
        comparison.compare(*column, saved))
      ++compared;
    else
      left_out.push_back(saved.name);
  }
  if (standards.allows_updates) comparison.lower_drift_by_updates();
  comparison.report_hosts_left_behind();
  compare_links(cluster, baseline, findings);
  if (!comparison.is_one_machine()) comparison.compare_host_lists(standards.is_subset);
  findings.coverage = text("{} of {} attributes", compared, baseline.attributes.size());
  if (compared == 0 && !cluster.job.listed.empty())
    findings.incomplete = "the baseline has no host or attribute in common with this run";
  return left_out;
}

}  // namespace cc
