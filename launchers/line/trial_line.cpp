#include "launchers/line/trial_line.hpp"

#include "launchers/line/launch_line.hpp"
#include "launchers/line/ssh_guard.hpp"
#include "lib/base/digest.hpp"
#include "lib/slurm/slurm.hpp"

namespace cc {
namespace {

std::string find_obstacle(const Job& job, const Starter& starter) {
  if (!job.launch.trial_obstacle.empty()) return job.launch.trial_obstacle;
  const bool has_job_id = !slurm_job_id().empty();
  const bool shell_submits =
      one_of(base_name(starter.remote_shell().command.front()), {"srun", "salloc", "qrsh", "bsub", "qsub"});
  if (job.scheduler == Scheduler::slurm ? !has_job_id && !starter.uses_ssh()
                                        : job.scheduler == Scheduler::none && shell_submits)
    return would_submit_a_job;
  return starter.trial_obstacle();
}

TrialLine bare_line(const Job& job, const Starter& starter) {
  TrialLine line{"", find_obstacle(job, starter), job.listed};
  line.name = "given";
  line.in_doubt = job.launch.trial_in_doubt;
  line.variables = starter.trial_habits().variables;
  line.variables["SSH_ASKPASS_REQUIRE"] = "never";
  if (job.scheduler == Scheduler::slurm) line.variables[slurm_overlap_variable] = "1";
  return line;
}

// Returns the keys of the options that the settings replace.
Strings add_settings(const Settings& settings, const Launch& launch, TrialLine& line) {
  Strings replaced;
  for (const Setting& setting : settings) {
    replaced.push_back(setting.key);
    Strings old_words;
    for (const LinePart& part : launch.harmless_parts)
      if (part.key == setting.key) append(old_words, part.words);
    append(line.argv, arguments_keeping(setting, old_words));
    if (setting.key == "hosts") line.argv.back() = hostfile_word;
    if (setting.unsets_variable) line.variables.emplace(setting.key, "");
    if (!setting.arguments.empty()) continue;
    for (const auto& [name, value] : setting.variables) line.variables[name] = value;
  }
  return replaced;
}

// Without a launch line: one rank on each host, unless the job asks for more.
TrialLine own_line(const Job& job, const Starter& starter, Settings settings) {
  const int ranks_per_host = job.launch.ranks_per_host.value_or(1);
  TrialLine line = bare_line(job, starter);
  const std::string program =
      job.launcher.kind == job.launcher.library ? job.launcher.path : starter.habits.command;
  if (line.obstacle.empty() && (program.empty() || job.launcher.kind == "none"))
    line.obstacle = "no known launcher was found on the PATH";
  if (line.obstacle.empty()) guard_against_ssh_masters(job, starter, line);
  std::erase_if(line.hosts, [&](HostId host) { return job.host(host).slots == 0; });
  for (const HostId id : line.hosts) {
    Host host = job.listable_host(id);
    host.slots = ranks_per_host;
    line.hostfile += starter.hostfile_line(host) + "\n";
  }
  // By its name, as the user would type it: Open MPI 4 behaves otherwise when it is given a full path.
  line.argv = {base_name(program), starter.habits.hostfile_option, hostfile_word, "-n",
               std::to_string(std::ssize(line.hosts) * ranks_per_host)};
  append(line.argv, starter.trial_habits().mark_option);
  if (ranks_per_host == 1) append(line.argv, starter.trial_habits().one_rank_per_host);
  if (job.launch.has_only_loopback) append(settings, starter.remedy(Remedy::use_loopback));
  if (job.launch.unbound) append(settings, starter.remedy(Remedy::unbind));
  add_settings(settings, job.launch, line);
  append(line.argv, {stand_in_word, "0"});
  return line;
}

// Slurm prefers idle nodes for a step, and the probes keep busy just the nodes that the real step would get.
// So the trial names those nodes. But if the nodes differ and the step asks for resources, Slurm chooses.
Strings words_that_pin_hosts(const Job& job, const Starter& starter) {
  const std::string option = starter.trial_habits().hosts_option;
  if (option.empty() || job.launch.hosts_to_choose_from == 0) return {};
  const bool nodes_are_alike =
      all_in(job.listed, [&](HostId host) { return job.host(host).cpus == job.host(job.listed[0]).cpus; });
  if (job.launch.asks_for_resources && !nodes_are_alike) return {};
  std::vector<int> slots(job.hosts.size());
  for (const HostId host : job.listed) slots[host] = starter.slots(job.host(host), nullptr);
  const Placement placement = starter.place(slots);
  Strings nodes;
  for (const HostId id : job.listed)
    if (const Host& host = job.host(id); any_in(placement, [&](const auto& ranks) { return ranks[id] > 0; }))
      nodes.push_back(host.node_name.empty() ? host.name : host.node_name);
  if (nodes.empty() || std::ssize(nodes) >= job.launch.hosts_to_choose_from) return {};
  return {option + "=" + fold_hosts(nodes, Folding::trailing_only)};
}

void write_launch_line(const Job& job, const Starter& starter, const Settings& settings, TrialLine& line) {
  const Launch& launch = job.launch;
  Strings replaced = line.obstacle.empty() ? guard_against_ssh_masters(job, starter, line) : Strings{};
  line.argv = launch.shaping_wrappers;
  line.argv.push_back(launch.launcher_word());
  if (!launch.is_verbatim) append(line.argv, starter.trial_habits().mark_option);
  append(replaced, add_settings(settings, job.launch, line));
  if (!has(replaced, "hosts") && !launch.is_verbatim) append(line.argv, words_that_pin_hosts(job, starter));
  const auto is_dropped = [&](const LinePart& part) {
    return any_in(settings, [&](const Setting& setting) { return has(setting.dropped_words, part.first); });
  };
  for (const LinePart& part : launch.harmless_parts)
    if ((part.key.empty() || !has(replaced, part.key)) && !is_dropped(part)) append(line.argv, part.words);
}

// Gives each host as many slots as it has ranks, so that any mapping puts the same ranks there.
Settings list_only(const Job& job, const Starter& starter, const RanksByHost& part, TrialLine& line) {
  int all_ranks = 0;
  line.hosts.clear();
  for (const auto& [id, ranks] : part) {
    Host host = job.listable_host(id);
    host.slots = ranks;
    host.max_slots.reset();
    line.hosts.push_back(id);
    line.hostfile += starter.hostfile_line(host) + "\n";
    all_ranks += ranks;
  }
  const std::string count_option = starter.trial_habits().host_count_option;
  return {
      {"hosts", {starter.habits.hostfile_option, ""}},
      {"host-count", count_option.empty() ? Strings{} : Strings{text("{}={}", count_option, part.size())}},
      {"ranks", {"-n", std::to_string(all_ranks)}}};
}

}  // namespace

std::string Cure::digest() const {
  std::string whole = hostfile;
  for (const Setting& setting : settings)
    whole += text("{} {} {}\n", setting.key, setting.key == "hosts" ? "" : shell_join(setting.arguments),
                  encode(setting.variables).dump());
  if (const RuntimeChange change = runtime_change_in(settings); !change.empty())
    whole += encode(change).dump();
  return short_digest(whole);
}

TrialLine trial_line(const Job& job, const Starter& starter) {
  if (!job.has_launch_line()) return own_line(job, starter, {});
  TrialLine line = bare_line(job, starter);
  write_launch_line(job, starter, {}, line);
  return line;
}

TrialLine trial_line(const Job& job, const Starter& starter, const Cure& cure) {
  TrialLine line = bare_line(job, starter);
  line.name = "corrected";
  line.cure = cure.digest();
  for (const Setting& setting : cure.settings) line.setting_keys.push_back(setting.key);
  line.runtime_change = runtime_change_in(cure.settings);
  line.hosts = cure.hosts;
  line.hostfile = cure.hostfile;
  write_launch_line(job, starter, cure.settings, line);
  return line;
}

TrialLine experiment_line(const Job& job, const Starter& starter, const RanksByHost& part,
                          Settings settings) {
  if (!job.has_launch_line()) {
    Job smaller = job;
    if (!part.empty()) std::erase_if(smaller.listed, [&](HostId host) { return !part.contains(host); });
    return own_line(smaller, *make_starter(smaller), settings);
  }
  TrialLine line = bare_line(job, starter);
  if (!part.empty()) append(settings, list_only(job, starter, part, line));
  write_launch_line(job, starter, settings, line);
  if (!part.empty()) line.argv.erase(std::ranges::find(line.argv, ":"), line.argv.end());
  return line;
}

}  // namespace cc
