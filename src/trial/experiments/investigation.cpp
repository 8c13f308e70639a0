#include "trial/experiments/investigation.hpp"

#include "checks/trial/conclusions.hpp"
#include "lib/process/harm.hpp"
#include "trial/experiments/comparison.hpp"
#include "trial/plan/suspects.hpp"

namespace cc {
namespace {

// Up to this many hosts, launching on a part saves too little to be worth a second confirmation.
constexpr std::size_t most_hosts_to_launch_whole = 6;

// As in "btl" for --mca btl self, and for OMPI_MCA_btl.
std::string setting_in(const Suspect& suspect) {
  const Strings words = split(suspect.name, " =");
  if (words.empty()) return "";
  const bool names_a_setting =
      words.size() > 1 && (words[0].ends_with("mca") || words[0].ends_with("env") || words[0] == "-x");
  const std::string& name = words[names_a_setting ? 1 : 0];
  return parameter_in(name).empty() ? base_name(name) : parameter_in(name);
}

// Another transport avoids many faults that lie elsewhere.
bool chooses_transport(const Suspect& suspect) {
  return one_of(setting_in(suspect), {"pml", "btl", "mtl", "UCX_TLS", "FI_PROVIDER", "I_MPI_FABRICS"});
}

// The lower comes first. The choice of a transport or a library is the cause only if nothing else is.
int rank_of(const Suspect& suspect, const std::string& what_was_said) {
  const std::string name = setting_in(suspect);
  if (one_of(name, {"pml", "LD_LIBRARY_PATH", "PATH"})) return 3;
  if (chooses_transport(suspect)) return 2;
  const std::string bare = name.substr(std::min(name.find_first_not_of('-'), name.size()));
  return bare.size() > 3 && contains(what_was_said, bare) ? 0 : 1;
}

void hide_value(Suspect& suspect) {
  suspect.value.clear();
  if (suspect.good_value) suspect.good_value = "";
}

bool may_save_value(const Suspect& suspect, bool is_found) {
  if (suspect.belongs_to_hosts() && may_hold_settings(suspect.value + suspect.good_value.value_or("")))
    return false;
  switch (suspect.kind) {
    case SuspectKind::limit:
    case SuspectKind::kernel_setting:
    case SuspectKind::way_around: return true;
    case SuspectKind::library: return false;
    case SuspectKind::login_variable: return is_found && may_save_value_of(suspect.name);
    case SuspectKind::parameter: return is_found && !may_be_secret(suspect.name);
    default: return is_found;
  }
}

class Investigation {
 public:
  Investigation(const Finding& failure, Laboratory& laboratory) : failure_(failure), laboratory_(laboratory) {
    for (const Detail& detail : failure.details) what_was_said_ += detail.text + "\n";
  }

  void run() {
    if (can_launch_on_part(laboratory_.plan, cluster_.job))
      hosts_.find_good_hosts(failure_.spared.all ? HostIds{} : failure_.hosts);
    // If only the head runs, whatever breaks all nodes is more likely in the launch than on each of them.
    const bool may_be_everywhere = hosts_.good == HostIds{head_id} && inquiry_.hosts.size() > 2;
    if (may_be_everywhere && try_all_settings()) return;
    hosts_.find_culprits();
    if (!hosts_.failure_recurs || try_differences()) return;
    if (!may_be_everywhere && try_all_settings()) return;
    try_ways_around();
  }

  void hide_values() {
    constexpr std::size_t most_shown = 4;
    const Changes found = checks::trial::conclusions_of(inquiry_).changes;
    for (int position = 0; position < std::ssize(inquiry_.suspects); ++position)
      if (!may_save_value(inquiry_.suspects[position], found.size() <= most_shown && has(found, position)))
        hide_value(inquiry_.suspects[position]);
  }

 private:
  bool try_differences() {
    if (hosts_.pass_only_alone) return try_differences_of_pair(inquiry_.hosts.front(), inquiry_.hosts.back());
    if (hosts_.culprits.empty() || hosts_.good.empty()) return false;
    return !try_changing(differences_from(hosts_.good.back(), hosts_.culprits, laboratory_)).empty();
  }

  // Either host may be at fault. A setting that only the first has is more likely wrong than needed on both.
  bool try_differences_of_pair(HostId first, HostId second) {
    const Changes found = try_changing(differences_from(first, {second}, laboratory_));
    const auto adds_setting = [&](int change) {
      return inquiry_.suspects[change].is_absent && inquiry_.suspects[change].kind != SuspectKind::library;
    };
    if (!found.empty() && !any_in(found, adds_setting)) return true;
    return !try_changing(differences_from(second, {first}, laboratory_)).empty() || !found.empty();
  }

  // What the system's files set on all hosts is seldom at fault, and often needed, so it has a turn of its
  // own.
  bool try_all_settings() {
    const bool may_move_ranks =
        all_in(cluster_.job.listed, [&](HostId host) { return cluster_.is_reached(host); });
    std::vector<Suspect> suspects = suspects_in_launch(laboratory_.plan, cluster_.job, may_move_ranks);
    std::vector<Suspect> of_the_system;
    for (const Suspect& setting : settings_on_hosts(laboratory_)) {
      const bool is_systems = setting.file.starts_with("/") && setting.hosts.size() >= inquiry_.hosts.size();
      (is_systems ? of_the_system : suspects).push_back(setting);
    }
    const Changes found = try_changing(suspects);
    const auto may_only_avoid_it = [&](int change) { return chooses_transport(inquiry_.suspects[change]); };
    if (!found.empty() && !any_in(found, may_only_avoid_it)) return true;
    return !try_changing(of_the_system).empty() || !found.empty();
  }

  void try_ways_around() {
    // A site's launcher script gets no option of ours.
    if (laboratory_.plan.is_verbatim) return;
    std::vector<Suspect> suspects;
    for (const Setting& way : ways_around(cluster_)) {
      Strings words = way.arguments;
      if (words.empty())
        for (const auto& [name, value] : way.variables) words.push_back(text("{}={}", name, value));
      suspects.push_back({SuspectKind::way_around, way.key, shell_join(words)});
    }
    search_settings(put_on_record(suspects), smallest_failing_launch(), laboratory_.whole_launch(),
                    launches_);
  }

  Changes try_changing(std::vector<Suspect> suspects) {
    std::ranges::stable_sort(suspects, {},
                             [&](const Suspect& suspect) { return rank_of(suspect, what_was_said_); });
    return search_settings(put_on_record(suspects), smallest_failing_launch(), laboratory_.whole_launch(),
                           launches_);
  }

  // Returns those that can be tried.
  Changes put_on_record(const std::vector<Suspect>& suspects) {
    Changes changes;
    for (const Suspect& suspect : suspects) {
      if (suspect.can_be_tried) changes.push_back(static_cast<int>(inquiry_.suspects.size()));
      inquiry_.suspects.push_back(suspect);
    }
    return changes;
  }

  FailingLaunch smallest_failing_launch() const {
    return inquiry_.hosts.size() > most_hosts_to_launch_whole && hosts_.smallest_failure
               ? *hosts_.smallest_failure
               : laboratory_.whole_launch();
  }

  const Finding& failure_;
  Laboratory& laboratory_;
  const Cluster& cluster_ = laboratory_.cluster;
  Inquiry& inquiry_ = laboratory_.inquiry;
  Launches launches_ = std::bind_front(&Laboratory::launch, &laboratory_);
  HostSearch hosts_{inquiry_.hosts, launches_};
  std::string what_was_said_;
};

}  // namespace

void investigate(const Finding& failure, Snapshot& snapshot, const TrialPlan& plan, RunCutShort run_rounds) {
  const auto starter = make_starter(snapshot.job);
  Laboratory laboratory(snapshot, *starter, plan, std::move(run_rounds));
  Investigation investigation(failure, laboratory);
  laboratory.inquiry.ending = InquiryEnding::finished;
  try {
    investigation.run();
  } catch (const InquiryOver& over) {
    laboratory.inquiry.ending = over.ending;
  }
  investigation.hide_values();
  forget_answers_to_experiments(snapshot.evidence);
}

}  // namespace cc
