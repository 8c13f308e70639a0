#include "trial/plan/trial_line.hpp"

namespace cc {
namespace {

class LineWriter {
 public:
  LineWriter(const TrialPlan& plan, const Job& job) : plan_(plan), job_(job) {
    line.name = "given";
    line.hosts = job.listed;
    line.obstacle = plan.obstacle.reason;
    line.in_doubt = plan.obstacle.is_doubt;
    line.is_flattened = plan.ssh_guard.is_flattened;
    line.uses_own_ssh = plan.ssh_guard.uses_own_ssh;
    line.argv = plan.launcher;
    line.variables = habits_.variables;
    line.variables["SSH_ASKPASS_REQUIRE"] = "never";
    line.variables.insert(plan.step.variables.begin(), plan.step.variables.end());
    for (const auto& [name, value] : plan.ssh_guard.variables) line.variables[name] = value;
  }

  TrialLine line;

  void write_users_line(const Settings& settings) {
    if (!plan_.is_verbatim) append(line.argv, habits_.mark_option);
    if (!plan_.is_verbatim) append(line.argv, plan_.step.options);
    Strings replaced = plan_.ssh_guard.replaced_keys;
    append(replaced, add_settings(settings));
    if (!has(replaced, "hosts") && !plan_.is_verbatim) append(line.argv, plan_.step.pinning);
    const auto is_dropped = [&](const PlannedPart& part) {
      return any_in(settings, [&](const Setting& setting) { return has(setting.dropped_words, part.first); });
    };
    for (const PlannedPart& part : plan_.parts)
      if ((part.key.empty() || !has(replaced, part.key)) && !is_dropped(part)) append(line.argv, part.words);
  }

  // One rank on each host, unless the job asks for more.
  void write_own_line(Settings settings) {
    const int ranks_per_host = job_.launch.ranks_per_host.value_or(1);
    std::erase_if(line.hosts, [&](HostId host) { return job_.host(host).slots == 0; });
    for (const HostId id : line.hosts) {
      Host host = job_.listable_host(id);
      host.slots = ranks_per_host;
      line.hostfile += starter_->hostfile_line(host) + "\n";
    }
    append(line.argv, {starter_->habits.hostfile_option, hostfile_word, "-n",
                       std::to_string(std::ssize(line.hosts) * ranks_per_host)});
    append(line.argv, habits_.mark_option);
    append(line.argv, plan_.step.options);
    if (ranks_per_host == 1) append(line.argv, habits_.one_rank_per_host);
    if (plan_.circumstances.has_only_loopback) append(settings, starter_->remedy(Remedy::use_loopback));
    if (job_.launch.unbound) append(settings, starter_->remedy(Remedy::unbind));
    add_settings(settings);
    append(line.argv, {stand_in_word, "0"});
  }

  // Gives each host as many slots as it has ranks, so that any mapping puts the same ranks there. Returns the
  // settings that make the launcher use that list.
  Settings list_only(const RanksByHost& part) {
    int all_ranks = 0;
    line.hosts.clear();
    for (const auto& [id, ranks] : part) {
      Host host = job_.listable_host(id);
      host.slots = ranks;
      host.max_slots.reset();
      line.hosts.push_back(id);
      line.hostfile += starter_->hostfile_line(host) + "\n";
      all_ranks += ranks;
    }
    const std::string& count_option = habits_.host_count_option;
    return {
        {"hosts", {starter_->habits.hostfile_option, ""}},
        {"host-count", count_option.empty() ? Strings{} : Strings{text("{}={}", count_option, part.size())}},
        {"ranks", {"-n", std::to_string(all_ranks)}}};
  }

 private:
  // Returns the keys of the options that the settings replace.
  Strings add_settings(const Settings& settings) {
    Strings replaced;
    for (const Setting& setting : settings) {
      replaced.push_back(setting.key);
      Strings old_words;
      for (const PlannedPart& part : plan_.parts)
        if (part.key == setting.key) append(old_words, part.words);
      append(line.argv, arguments_keeping(setting, old_words));
      if (setting.key == "hosts") line.argv.back() = hostfile_word;
      if (setting.unsets_variable) line.variables.emplace(setting.key, "");
      if (!setting.arguments.empty()) continue;
      for (const auto& [name, value] : setting.variables) line.variables[name] = value;
    }
    return replaced;
  }

  const TrialPlan& plan_;
  const Job& job_;
  std::unique_ptr<Starter> starter_ = make_starter(job_);
  TrialHabits habits_ = starter_->trial_habits();
};

}  // namespace

TrialLine given_line(const TrialPlan& plan, const Job& job) { return experiment_line(plan, job, {}, {}); }

bool is_left_to_trial(const Setting& setting, const Cure& cure) {
  return (!cure.hostfile.empty() && one_of(setting.key, {"hosts", "host-count"})) ||
         !setting.runtime_change.empty();
}

TrialLine corrected_trial_line(const TrialPlan& plan, const Job& job, const Cure& cure) {
  LineWriter writer(plan, job);
  TrialLine& line = writer.line;
  line.name = "corrected";
  line.cure = cure.digest();
  for (const Setting& setting : cure.settings) line.setting_keys.push_back(setting.key);
  line.runtime_change = runtime_change_in(cure.settings);
  line.hosts = cure.hosts;
  line.hostfile = cure.hostfile;
  writer.write_users_line(
      without(cure.settings, [&](const Setting& one) { return !is_left_to_trial(one, cure); }));
  // A plan keeps no env of the line's, since the probe on the head already has what the given line sets.
  for (const Setting& setting : cure.settings) {
    if (setting.unsets_variable) line.variables.emplace(setting.key, "");
    for (const auto& [name, value] : setting.arguments.empty() ? setting.variables : Variables{})
      line.variables[name] = value;
  }
  return line;
}

TrialLine experiment_line(const TrialPlan& plan, const Job& job, const RanksByHost& part, Settings settings) {
  if (!job.has_launch_line()) {
    Job smaller = job;
    if (!part.empty()) std::erase_if(smaller.listed, [&](HostId host) { return !part.contains(host); });
    LineWriter writer(plan, smaller);
    writer.write_own_line(settings);
    return writer.line;
  }
  LineWriter writer(plan, job);
  if (!part.empty()) append(settings, writer.list_only(part));
  writer.write_users_line(settings);
  Strings& words = writer.line.argv;
  if (!part.empty()) words.erase(std::ranges::find(words, ":"), words.end());
  return writer.line;
}

}  // namespace cc
