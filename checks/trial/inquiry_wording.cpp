// Puts what the experiments have shown into the trial's finding. An experiment outranks a guess.
#include "trial/conclusions.hpp"
#include "trial/overview.hpp"
#include "trial/suspect_wording.hpp"

namespace cc::checks::trial {
namespace {

class InquiryWording {
 public:
  InquiryWording(const Overview& overview, Finding& failure)
      : overview_(overview), failure_(failure), stage_(describe_stage(overview)) {}

  void write() {
    if (found_.ran_again) {
      write_chance();
    } else {
      write_hosts();
      if (!found_.changes_are_confirmed)
        write_what_was_tried();
      else if (changes_are_the_cause())
        write_cause();
      else
        write_way_around();
    }
    write_ending();
    failure_.details.insert(failure_.details.begin(), details_.begin(), details_.end());
  }

 private:
  const Suspect& suspect(int position) const { return words_.suspect(position); }
  void tell(const char* label, const std::string& words) { details_.push_back({label, words}); }

  void blame(const HostIds& hosts, bool may_be_dropped) {
    failure_.hosts = hosts;
    failure_.spared = {.all = !may_be_dropped};
  }

  void write_chance() {
    blame({head_id}, false);
    failure_.message = stage_ + " only now and then";
    tell("shown", "it ran when it was launched again with nothing changed");
    failure_.fix = "run the check again, and look in the hosts' logs for what happened at this time";
  }

  // Two hosts that each run beside others may still fail with each other.
  bool may_be_guessed_pair() const {
    const HostIds& pair = failure_.hosts;
    const auto has_run_both = [&](const Experiment& one) {
      return one.ending == TrialEnding::passed && one.variation.changes.empty() &&
             all_in(pair, [&](HostId host) { return has(one.variation.hosts, host); });
    };
    return pair.size() == 2 && std::ranges::includes(found_.cleared, pair) &&
           !any_in(inquiry_.experiments, has_run_both);
  }

  void write_hosts() {
    if (!found_.culprits.empty()) return write_culprits();
    if (!found_.cleared.empty() && !failure_.spared.all && !may_be_guessed_pair()) {
      const HostIds left = without(failure_.hosts, [&](HostId host) { return has(found_.cleared, host); });
      blame(left.empty() ? HostIds{head_id} : left, !left.empty());
      failure_.message = left.empty() ? stage_ : stage_ + " on " + the_culprits;
    }
    if (found_.changes_are_confirmed && changes_are_the_cause()) return;
    if (found_.rest == inquiry_.hosts) {
      tell("shown", "it runs with the same ranks on the same hosts, if a plain list names them");
      failure_.fix = "look at the options and files that name the hosts and count the ranks";
    } else if (found_.rest.size() > 1) {
      tell("shown", "it runs on " + cluster_.names(found_.rest));
    } else if (!found_.passed_alone.empty() || !found_.failed_alone.empty()) {
      tell("shown", describe_single_hosts());
    }
  }

  std::string describe_single_hosts() const {
    Strings parts;
    if (!found_.passed_alone.empty())
      parts.push_back("it runs on one host alone: " + cluster_.names(found_.passed_alone));
    if (!found_.failed_alone.empty())
      parts.push_back("it fails on one host alone: " + cluster_.names(found_.failed_alone));
    return join(parts, "; ");
  }

  void write_culprits() {
    const bool guess_was_right = !failure_.spared.all && failure_.hosts == found_.culprits;
    const std::string culprits = cluster_.names(found_.culprits);
    blame(found_.culprits, true);
    if (!guess_was_right) failure_.message = stage_ + " on " + the_culprits;
    const bool is_blocked =
        any_in(failure_.details, [](const Detail& one) { return one.label == "blocked"; });
    failure_.fix = text("deal with what {} above, or leave the host out",
                        is_blocked ? "it waits for, as said" : "is quoted");
    std::string shown =
        text("it {} whenever {}{} takes part, and runs on {}", verb(),
             found_.culprits.size() > 1 ? "one of " : "", culprits, cluster_.names(found_.rest));
    if (found_.rest == HostIds{head_id} && overview_.spares_head()) {
      shown = text("it {} on {}{}, and runs only on {}, where the launcher starts the ranks itself", verb(),
                   found_.culprits.size() > 1 ? "each of " : "", culprits, cluster_.name(head_id));
      failure_.fix =
          "deal with what is quoted above: look at the launcher's daemon, and what the nodes' image lacks";
    } else if (!found_.partners.empty()) {
      append(failure_.hosts, found_.partners);
      sort_unique(failure_.hosts);
      failure_.spared.hosts = found_.partners;
      failure_.message = text("{} between {} and {}", stage_, cluster_.names(found_.partners), culprits);
      failure_.fix = "look at the path between these hosts, or leave one of them out";
      shown = text("each of them runs beside other hosts, and {} run together", cluster_.names(found_.rest));
    } else if (has(found_.passed_alone, found_.culprits.front())) {
      failure_.fix = "look at its firewall and its links to the other hosts, or leave it out";
      shown += text("; {} runs by itself, so the fault shows only between hosts",
                    cluster_.name(found_.culprits.front()));
    }
    tell("shown", shown);
  }

  const char* verb() const { return overview_.course() == Course::stalled ? "hangs" : "fails"; }

  // A setting with which other nodes run is not what is wrong with a culprit.
  bool changes_are_the_cause() const {
    const bool a_node_runs = !found_.culprits.empty() && found_.rest != HostIds{head_id};
    return all_in(found_.changes, [&](int position) {
      const Suspect& one = suspect(position);
      const HostIds holders = one.kind == SuspectKind::variable ? HostIds{head_id} : one.hosts;
      const bool is_culprits_own = !holders.empty() && std::ranges::includes(found_.culprits, holders);
      return one.kind != SuspectKind::way_around && (!a_node_runs || is_culprits_own);
    });
  }

  // Another launcher's option with a value, such as -f hosts, has to be translated, and not just left out.
  Settings corrections() const {
    const auto has_no_correction = [&](int position) {
      const Suspect& one = suspect(position);
      return one.belongs_to_hosts() ||
             (one.words.size() > 1 && cluster_.job.launch.foreign_options.contains(before(one.name, " ")));
    };
    return any_in(found_.changes, has_no_correction)
               ? Settings{}
               : settings_for(found_.changes, inquiry_, ways_around(cluster_));
  }

  void write_cause() {
    HostIds holders;
    Strings fixes;
    bool is_everywhere = false;
    for (const int position : found_.changes) {
      const Suspect& one = suspect(position);
      is_everywhere |= words_.is_on_all_hosts(one);
      if (!words_.is_on_all_hosts(one) || one.kind != SuspectKind::parameter) append(holders, one.hosts);
      if (fixes.size() < most_listed) fixes.push_back(words_.fix_for(suspect(position)));
    }
    sort_unique(holders);
    if (holders.empty()) details_.clear();
    details_.insert(details_.begin(), {"hence", stage_});
    blame(holders.empty() ? HostIds{head_id} : holders, !holders.empty() && !is_everywhere);
    failure_.message =
        text("the trial launch {} with {}, and runs {}", verb(), list_of(words_.describe_all(found_.changes)),
             words_.with_the_change(found_.changes));
    failure_.fix = join(fixes, "\n");
    failure_.settings = corrections();
  }

  void write_way_around() {
    write_what_was_tried();
    tell("way around", text("it runs {}; that avoids the fault, and is not its cause",
                            words_.describe_changes(found_.changes)));
    failure_.settings = corrections();
  }

  // The suspects that were changed in a launch that failed as before, and never in one that passed.
  Changes changed_in_vain() const {
    std::set<int> in_failures;
    std::set<int> in_passes;
    for (const Experiment& experiment : inquiry_.experiments) {
      const Changes& changes = experiment.variation.changes;
      if (experiment.ending == TrialEnding::passed) in_passes.insert(changes.begin(), changes.end());
      if (experiment.ending == TrialEnding::failed && experiment.failed_alike)
        in_failures.insert(changes.begin(), changes.end());
    }
    return without(Changes(in_failures.begin(), in_failures.end()),
                   [&](int one) { return in_passes.contains(one); });
  }

  void write_what_was_tried() {
    write_differences();
    Strings left_out;
    Strings added;
    for (const int position : changed_in_vain()) {
      const Suspect& one = suspect(position);
      if (one.kind == SuspectKind::way_around)
        added.push_back(describe_suspect(one));
      else if (!one.good_host)
        add_once(left_out, name_without_value(one));
    }
    if (!left_out.empty()) tell("ruled out", "it also fails without " + list_of(left_out));
    if (!added.empty()) tell("ruled out", "it also fails with " + list_of(added));
    if (!found_.changes.empty() && !found_.changes_are_confirmed)
      tell("unconfirmed", text("a launch ran {}", words_.describe_changes(found_.changes)));
  }

  void write_differences() {
    if (!inquiry_.compared_with) return;
    const std::string& good = cluster_.name(*inquiry_.compared_with);
    Strings differences;
    for (const Suspect& one : inquiry_.suspects) {
      if (!one.good_host) continue;
      const std::string other = one.good_value.value_or("");
      const std::string words =
          words_.with_place(one) + (other.empty() ? "" : text(" ({} has {})", good, other));
      // The kernel's settings and hard limits are beyond an experiment, and so are not ruled out.
      const bool stays_open = !one.can_be_tried || one.kind == SuspectKind::limit;
      differences.insert(stays_open ? differences.begin() : differences.end(), words);
      if (stays_open) untried_.push_back(words);
    }
    if (differences.empty())
      tell("ruled out",
           text("the variables, limits, parameter files and libraries are the same as on {}", good));
    else
      tell("differs", list_of(differences));
    if (!untried_.empty()) failure_.fix = "look first at what no experiment can change: " + list_of(untried_);
  }

  void write_ending() {
    const std::string count = count_of(inquiry_.experiments.size(), "experiment");
    if (inquiry_.ending == InquiryEnding::out_of_time && !found_.changes_are_confirmed)
      tell("stopped", text("after {}, which may take three times --timeout", count));
    if (inquiry_.ending == InquiryEnding::past_deadline)
      tell("stopped", text("after {}, by --deadline", count));
    if (inquiry_.ending == InquiryEnding::interrupted) tell("stopped", text("after {}, by a signal", count));
  }

  const Overview& overview_;
  Finding& failure_;
  std::string stage_;
  const Cluster& cluster_ = overview_.cluster;
  const Inquiry& inquiry_ = cluster_.trial.inquiry;
  const Conclusions found_ = conclusions_of(inquiry_);
  const SuspectWording words_{cluster_};
  std::vector<Detail> details_;
  Strings untried_;
};

}  // namespace

void add_conclusions(const Overview& overview, Finding& failure) {
  if (!overview.cluster.trial.inquiry.empty() && failure.code == "trial.failed")
    InquiryWording(overview, failure).write();
}

}  // namespace cc::checks::trial
