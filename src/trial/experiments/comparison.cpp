#include "trial/experiments/comparison.hpp"

#include "lib/process/harm.hpp"
#include "trial/plan/suspects.hpp"

namespace cc {
namespace {

constexpr const char* comparing = "comparing the hosts' settings";

// Hosts that have the same suspect share it.
class SuspectList {
 public:
  void add(const Suspect& suspect, HostId host) {
    const auto [entry, is_new] =
        positions_.try_emplace({suspect.kind, suspect.file, suspect.name, suspect.value}, all.size());
    if (is_new) all.push_back(suspect);
    all[entry->second].hosts.push_back(host);
  }

  std::vector<Suspect> all;

 private:
  std::map<std::tuple<SuspectKind, std::string, std::string, std::string>, std::size_t> positions_;
};

// On the head, and under a scheduler, the probe has the launcher's own variables.
bool has_login(const Cluster& cluster, HostId host) {
  return host != head_id && cluster.evidence.login(host).via != Via::step && cluster.starter.uses_ssh();
}

bool is_comparable(const Suspect& setting, const Cluster& cluster, HostId culprit, HostId good) {
  if (setting.kind != SuspectKind::login_variable) return true;
  return has_login(cluster, culprit) && setting.name != "HOME" &&
         (has_login(cluster, good) || steers_launch(setting.name));
}

// What the culprit lacks comes first.
std::vector<Suspect> differences_between(const trial::HostSuspects& culprit,
                                         const trial::HostSuspects& good) {
  const auto counterpart = [](const Suspect& setting, const trial::HostSuspects& survey) {
    const auto found = std::ranges::find_if(survey.settings, [&](const Suspect& other) {
      return other.kind == setting.kind && other.name == setting.name && other.file == setting.file;
    });
    return found == survey.settings.end() ? std::nullopt : std::optional(found->value);
  };
  std::vector<Suspect> differences;
  for (Suspect setting : good.settings) {
    if (counterpart(setting, culprit)) continue;
    setting.good_value = std::exchange(setting.value, "");
    setting.is_absent = true;
    differences.push_back(setting);
  }
  for (Suspect setting : culprit.settings) {
    setting.good_value = counterpart(setting, good);
    if (setting.good_value != setting.value) differences.push_back(setting);
  }
  return differences;
}

// A library that is too large or does not arrive cannot be tried.
void lend_libraries(std::vector<Suspect>& suspects, HostId good, Laboratory& laboratory) {
  constexpr std::int64_t most_bytes = 32 << 20;  // that the head sends in all
  const Cluster& cluster = laboratory.cluster;
  const std::string mark = laboratory.passing_attempt_on(good).mark;
  std::int64_t bytes = 0;
  Tasks loans;
  std::vector<std::pair<Suspect*, std::string>> pieces;  // with the label of each
  for (Suspect& suspect : suspects) {
    if (suspect.kind != SuspectKind::library || !suspect.good_value) continue;
    const std::int64_t size = to_integer(before(*suspect.good_value, " ")).value_or(0);
    suspect.can_be_tried = size > 0 && size <= (most_bytes - bytes) / std::ssize(suspect.hosts);
    if (!suspect.can_be_tried) continue;
    bytes += size * std::ssize(suspect.hosts);
    for (std::int64_t offset = 0; offset < size; offset += trial::bytes_per_piece) {
      pieces.emplace_back(&suspect, laboratory.new_label());
      loans.push_back(task(trial::lend, {good}, {mark, suspect.name, offset}, pieces.back().second));
    }
  }
  laboratory.ask(loans, comparing);
  Tasks deliveries;
  for (const auto& [suspect, label] : pieces)
    if (const trial::FilePiece* piece = cluster.facts(trial::lend, good, label))
      deliveries.push_back(
          task(trial::borrow, suspect->hosts, {mark, suspect->name, piece->offset, piece->content}, label));
  laboratory.ask(deliveries, comparing);
  for (const auto& [suspect, label] : pieces)
    for (const HostId host : suspect->hosts)
      suspect->can_be_tried &= cluster.facts(trial::borrow, host, label) != nullptr;
}

}  // namespace

std::vector<Suspect> differences_from(HostId good, const HostIds& culprits, Laboratory& laboratory) {
  const Cluster& cluster = laboratory.cluster;
  const std::string label = laboratory.new_label();
  trial::SurveyArguments question{laboratory.passing_attempt_on(good), laboratory.parameter_files(), {}};
  laboratory.ask({task(trial::survey, {good}, question, label)}, comparing);
  const trial::HostSuspects* model = cluster.facts(trial::survey, good, label);
  if (model == nullptr) return {};
  question.attempt = {};
  for (const Suspect& setting : model->settings)
    if (setting.kind == SuspectKind::library) question.libraries.push_back(setting.name);
  laboratory.ask({task(trial::survey, culprits, question, label)}, comparing);
  SuspectList found;
  for (const HostId culprit : culprits) {
    const trial::HostSuspects* own = cluster.facts(trial::survey, culprit, label);
    if (own == nullptr) return {};
    for (Suspect& difference : differences_between(*own, *model)) {
      difference.good_host = good;
      difference.can_be_tried = difference.kind != SuspectKind::kernel_setting && is_safe_to_try(difference);
      if (is_comparable(difference, cluster, culprit, good)) found.add(difference, culprit);
    }
  }
  lend_libraries(found.all, good, laboratory);
  laboratory.inquiry.compared_with = good;
  return found.all;
}

std::vector<Suspect> settings_on_hosts(Laboratory& laboratory) {
  const Cluster& cluster = laboratory.cluster;
  const std::string label = laboratory.new_label();
  const HostIds hosts = joined(laboratory.inquiry.hosts, {head_id});
  laboratory.ask({task(trial::survey, hosts, {{}, laboratory.parameter_files(), {}}, label)}, comparing);
  SuspectList found;
  for (const HostId host : hosts) {
    const trial::HostSuspects* own = cluster.facts(trial::survey, host, label);
    if (own == nullptr) continue;
    for (const Suspect& setting : own->settings) {
      const bool is_mpis_variable = setting.kind == SuspectKind::login_variable && has_login(cluster, host) &&
                                    steers_launch(setting.name);
      if ((is_mpis_variable || setting.kind == SuspectKind::parameter) && is_safe_to_try(setting))
        found.add(setting, host);
    }
  }
  return found.all;
}

}  // namespace cc
