#include "trial/experiments/laboratory.hpp"

#include "trial/experiments/investigation.hpp"

namespace cc {

void forget_answers_to_experiments(Evidence& evidence) {
  std::erase_if(evidence.results, [](const auto& entry) {
    return entry.first.starts_with("trial.") && after(entry.first, "/").starts_with(trial::experiment_prefix);
  });
}

Laboratory::Laboratory(Snapshot& snapshot, const Starter& starter, const TrialPlan& the_plan,
                       RunCutShort run_rounds)
    : cluster(snapshot, starter),
      plan(the_plan),
      inquiry(snapshot.trial.inquiry),
      evidence_(snapshot.evidence),
      run_rounds_(std::move(run_rounds)),
      given_(trial::sample_of(cluster, cluster.trial.lines.front())),
      end_(Clock::now() + 3 * Millis(cluster.options.timeout_ms)) {
  find_ranks();
  for (const auto& [host, ranks] : ranks_) inquiry.hosts.push_back(host);
}

// Where the ranks did not all start, the rules say where they would have gone.
void Laboratory::find_ranks() {
  const TrialLine& line = cluster.trial.lines.front();
  const TrialResult given = trial::result_of(cluster, line);
  const Launch& launch = cluster.job.launch;
  const bool placement_is_known = launch.unread_options.empty() && launch.unknown_options.empty();
  ranks_ = given.ranks_by_host;
  hosts_to_keep_ = given_.hosts_with_ranks;
  if (!given.failed_while_starting) return;
  for (const HostId listed : without(line.hosts, [&](HostId host) { return !cluster.is_reached(host); })) {
    const HostId host = cluster.first_alias(listed);
    const int ranks = cluster.ranks_on_machine(host);
    // A host without ranks may still have a daemon that fails.
    if (ranks > 0 || cluster.starter.habits.contacts_idle_hosts) ranks_[host] = std::max(ranks, 1);
    if (ranks > 0 && given.ranks > 0 && placement_is_known) hosts_to_keep_.push_back(host);
  }
  sort_unique(hosts_to_keep_);
}

Attempt Laboratory::passing_attempt_on(HostId host) const {
  return trial::attempt_named(cluster, passing_attempts_.contains(host) ? passing_attempts_.at(host) : "");
}

Strings Laboratory::parameter_files() const {
  const Launcher& launcher = cluster.job.launcher;
  Strings files{"/etc/ucx/ucx.conf", "~/ucx.conf"};
  if (cluster.starter.trial_habits().reads_parameter_files) {
    append(files, {"/etc/pmix-mca-params.conf", "~/.pmix/mca-params.conf"});
    append(files, starter_kind(launcher.library).setting_files(launcher));
  }
  // Nothing takes the place of the file that overrides all else.
  std::erase_if(files, [](const std::string& file) { return contains(file, "-override"); });
  std::ranges::stable_partition(files, [](const std::string& file) { return file.starts_with("~"); });
  return files;
}

TrialLine Laboratory::line_for(const Variation& variation) {
  RanksByHost part;
  for (const HostId host : variation.hosts) part[host] = ranks_.at(host);
  TrialLine line = experiment_line(plan, cluster.job, part,
                                   settings_for(variation.changes, inquiry, ways_around(cluster)));
  line.name = new_label();
  line.is_experiment = true;
  line.patches_daemons =
      !cluster.starter.trial_habits().agent_variable.empty() && !cluster.starter.daemon().name.empty() &&
      any_in(variation.changes, [&](int change) { return inquiry.suspects[change].belongs_to_hosts(); });
  return line;
}

Tasks Laboratory::plan_patches(const Variation& variation, const std::string& name) const {
  std::vector<Suspect> changes;
  for (const int change : variation.changes)
    if (inquiry.suspects[change].belongs_to_hosts()) changes.push_back(inquiry.suspects[change]);
  const std::size_t programs = variation.hosts.empty() ? 0 : cluster.job.launch.programs.size();
  if (changes.empty() && programs < 2) return {};
  const Strings copied = without(parameter_files(), [&](const std::string& file) {
    const std::string family = trial::family_of_parameter_file(file);
    return family.empty() || !any_in(changes, [&](const Suspect& change) {
             return !change.file.empty() && trial::family_of_parameter_file(change.file) == family;
           });
  });
  const trial::PatchArguments common{
      trial::attempt_named(cluster, name), {}, copied, {}, trial::vetting_for(cluster, plan)};
  Tasks tasks;
  for (const HostId host : joined(variation.hosts.empty() ? inquiry.hosts : variation.hosts, {head_id})) {
    trial::PatchArguments patch = common;
    patch.vetting.is_head = host == head_id;
    for (const Suspect& change : changes)
      if (std::ranges::binary_search(change.hosts, host)) patch.changes.emplace_back(change).hosts.clear();
    for (std::size_t program = 0; program < programs && !patch.program; ++program)
      if (cluster.ranks_of_program(program, host) > 0) patch.program = static_cast<int>(program);
    tasks.push_back(task(trial::patch, {host}, patch, name));
  }
  return tasks;
}

// A line whose patch was not made on every host gets an obstacle, and so is not launched.
std::vector<TrialLine> Laboratory::prepare(const std::vector<Variation>& variations) {
  std::vector<TrialLine> lines;
  for (const Variation& variation : variations) {
    TrialLine& line = lines.emplace_back(line_for(variation));
    const Tasks patches = plan_patches(variation, line.name);
    if (!patches.empty()) ask(patches, describe(variations));
    if (any_in(patches,
               [&](const Task& one) { return !cluster.facts(trial::patch, one.hosts[0], line.name); }))
      line.obstacle = "the change cannot be made on every host";
  }
  return lines;
}

// Waiting is what a hang costs. So a launch is given up after a silence of 1.5 times the longest pass, but
// never sooner than the first trial took to get stuck.
void Laboratory::pace(std::vector<TrialLine>& lines) {
  for (const TrialLine& line : lines) {
    const trial::Sample sample = trial::sample_of(cluster, line);
    // A launch on the head alone does not show how long logins take.
    if (sample.ending == TrialEnding::passed && sample.hosts_with_ranks != HostIds{head_id})
      longest_pass_ = std::max(longest_pass_.value_or(0ms), sample.duration);
  }
  const Millis timeout(cluster.options.timeout_ms);
  const Millis wanted = longest_pass_ ? *longest_pass_ * 3 / 2 : timeout * 3 / 10;
  // A launch that failed early has not shown how slow the slowest login is.
  const Millis patience = std::max({wanted, given_.duration, given_.has_hung ? 1500ms : timeout / 2});
  for (TrialLine& line : lines) {
    line.is_called_off = Clock::now() > end_;
    // It never grows, since a launch that has hung must stay so.
    if ((longest_pass_ || given_.has_hung) && (line.patience_ms == 0 || patience.count() < line.patience_ms))
      line.patience_ms = patience.count();
  }
}

Observation Laboratory::record(const Variation& variation, const TrialLine& line) {
  trial::Sample sample = trial::sample_of(cluster, line);
  // A launch that has run elsewhere says nothing about the hosts that it was meant for.
  const bool is_in_place = variation.hosts.empty()
                               ? std::ranges::includes(sample.hosts_with_ranks, hosts_to_keep_)
                               : sample.hosts_with_ranks == variation.hosts;
  if (sample.ending == TrialEnding::passed && !is_in_place) sample.ending = TrialEnding::undecided;
  const bool may_be_slow_login = sample.has_hung && !given_.has_hung && sample.launcher_lines.empty() &&
                                 sample.hosts_with_ranks.size() < variation.hosts.size();
  if (may_be_slow_login) sample.ending = TrialEnding::undecided;
  inquiry.experiments.push_back(
      {variation, sample.ending, sample.duration.count(), sample.symptom == given_.symptom});
  if (sample.ending != TrialEnding::passed) return {false, sample.symptom};
  for (const auto& printed : sample.launcher_lines)
    if (sample.hosts_with_ranks.size() > 1 &&
        any_in(given_.launcher_lines, [&](const auto& given) { return gist_of(given) == gist_of(printed); }))
      add_once<std::string>(inquiry.harmless_lines, printed);
  if (variation.changes.empty())
    for (const HostId host : sample.hosts_with_ranks) passing_attempts_[host] = line.name;
  return {true};
}

std::string Laboratory::describe(const std::vector<Variation>& variations) const {
  Strings places;
  for (const Variation& variation : variations)
    places.push_back(variation.hosts.empty() ? "all hosts" : cluster.names(variation.hosts));
  const Changes& changes = variations.front().changes;
  std::string change;
  if (!changes.empty()) {
    // The value of a host's own setting may be a secret.
    const Suspect& first = inquiry.suspects[changes.front()];
    change = text(" {} {}{}", first.kind == SuspectKind::way_around ? "with" : "without",
                  first.belongs_to_hosts() ? first.name : describe_suspect(first),
                  changes.size() > 1 ? text(" and {} more", changes.size() - 1) : "");
  }
  return text("experiment {}: trying{} on {}", inquiry.experiments.size() + 1, change,
              join(places, " and on "));
}

void Laboratory::end_if_cut_short(Collection::Cut cut) const {
  if (cut == Collection::Cut::signal) throw InquiryOver{InquiryEnding::interrupted};
  if (cut == Collection::Cut::deadline) throw InquiryOver{InquiryEnding::past_deadline};
  if (Clock::now() > end_) throw InquiryOver{InquiryEnding::out_of_time};
}

void Laboratory::ask(const Tasks& tasks, const std::string& activity) {
  const auto one_round = [&](const Cluster&, int round) { return round == 0 ? tasks : Tasks{}; };
  end_if_cut_short(run_rounds_({"trial", one_round, false, activity}));
}

std::vector<Observation> Laboratory::launch(const std::vector<Variation>& variations) {
  end_if_cut_short(Collection::Cut::none);
  std::vector<TrialLine> lines = prepare(variations);
  const auto next_round = [&](const Cluster&, int) {
    pace(lines);
    return trial::next_round_of(cluster, plan, lines);
  };
  const Collection::Cut cut = run_rounds_({"trial", next_round, false, describe(variations)});
  std::vector<Observation> observations;
  for (std::size_t index = 0; index < lines.size(); ++index)
    observations.push_back(record(variations[index], lines[index]));
  forget_answers_to_experiments(evidence_);
  const bool is_decided = all_in(lines, [&](const TrialLine& line) { return !line.is_called_off; });
  if (cut != Collection::Cut::none || !is_decided) end_if_cut_short(cut);
  return observations;
}

}  // namespace cc
