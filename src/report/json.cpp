// docs/report.schema.json describes this report.
#include <nlohmann/json.hpp>

#include "report/report.hpp"
#include "version.hpp"

namespace cc {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }
Json or_null(std::optional<int> value) { return value ? Json(*value) : Json(); }
Json line_or_null(int line) { return line == 0 ? Json() : Json(line); }

Json describe(const Job& job, const Finding& finding) {
  Json details = Json::array();
  for (const auto& detail : finding.details)
    details.push_back({{"label", detail.label}, {"text", detail.text}});
  Json described{{"code", finding.code},
                 {"check", finding.check()},
                 {"severity", name_of(finding.severity)},
                 {"hosts", culprit_names(job, finding)},
                 {"seen_from", job.names_of(finding.seen_from)},
                 {"subject", finding.subject},
                 {"message", finding.message},
                 {"details", details},
                 {"fix", finding.fix},
                 {"waived", !finding.waiver.empty()},
                 {"waiver_reason", or_null(finding.waiver)}};
  if (finding.file.empty()) return described;
  described["file"] = finding.file;
  described["line"] = line_or_null(finding.line);
  return described;
}

Json describe_steps(const std::vector<ScriptRecord::Step>& steps) {
  Json described = Json::array();
  for (const ScriptRecord::Step& step : steps)
    described.push_back({{"command", step.command},
                         {"directory", or_null(step.directory)},
                         {"file", or_null(step.file)},
                         {"line", line_or_null(step.line)},
                         {"count", step.count},
                         {"summary", or_null(step.account)}});
  return described;
}

Json suggestions(const Outcome& outcome) {
  Strings arguments;
  Json variables = Json::object();
  for (const auto& setting : outcome.suggested) {
    append(arguments, setting.arguments);
    for (const auto& [name, value] : setting.variables) variables[name] = value;
  }
  const bool tried = outcome.correction_trial && !outcome.corrected_line.empty();
  Json suggested{{"args", arguments},
                 {"env", variables},
                 {"command", or_null(outcome.corrected_line)},
                 {"tried", tried}};
  if (outcome.corrected_line.empty()) return suggested;
  suggested["ranks"] = outcome.ranks_offered;
  suggested["ranks_asked"] = outcome.ranks_asked;
  return suggested;
}

Json speeds_of(const Job& job, const Outcome& outcome) {
  Json speeds = Json::array();
  for (const LinkSpeed& link : outcome.speeds)
    speeds.push_back({{"host", job.host(link.host).name},
                      {"device", link.device},
                      {"carrier", link.is_rdma ? "RDMA" : "TCP"},
                      {"megabits_out", link.megabits_out},
                      {"megabits_in", link.megabits_in},
                      {"retransmitted", link.resent_share},
                      {"round_trip_us", link.round_trip_us},
                      {"slow", link.is_slow}});
  return speeds;
}

Json trial_of(const Job& job, const Outcome& outcome) {
  const TrialResult trial = outcome.trials.empty() ? TrialResult{} : outcome.trials.front();
  return {{"result", name_of(trial.ending)},
          {"ranks", trial.ranks},
          {"hosts", trial.hosts},
          {"carrier", or_null(trial.carrier)},
          {"summary", launch_account(job, outcome)}};
}

Json describe_running(const Job& job, const JobPicture& picture) {
  Json groups = Json::array();
  for (const ProcessGroup& group : picture.groups)
    groups.push_back({{"text", group.sentence},
                      {"hosts", job.names_of(group.hosts)},
                      {"ranks", group.ranks},
                      {"call", or_null(group.call)},
                      {"function", or_null(group.function)},
                      {"file", or_null(group.file)},
                      {"line", line_or_null(group.line)}});
  return {{"state", name_of(picture.state)},
          {"probably_stuck", picture.is_probably_stuck || picture.state == JobState::stuck},
          {"pid", job.running->process},
          {"job", or_null(job.running->id)},
          {"slurm_job", or_null(job.scheduler == "slurm" ? job.running->id : "")},
          {"age_s", job.running->age_s},
          {"ranks", picture.ranks},
          {"expected_ranks", picture.expected_ranks},
          {"hosts_with_daemon", job.names_of(picture.with_daemon)},
          {"hosts_with_ranks", job.names_of(picture.with_ranks)},
          {"groups", groups},
          {"output_file", or_null(picture.output_file)},
          {"output_lines", picture.decisive_lines}};
}

}  // namespace

std::string render_json(const Job& job, const Outcome& outcome) {
  Strings caveats = outcome.unseen;
  append(caveats, outcome.caveats);
  Json report{{"schema", 1},
              {"version", program_version},
              {"verdict", name_of(outcome.verdict)},
              {"launcher",
               {{"name", job.launcher.kind},
                {"version", or_null(job.launcher.kind != job.launcher.library ? "" : job.launcher.version)}}},
              {"taken", outcome.taken},
              {"duration_ms", outcome.duration_ms},
              {"hosts", Json::array()},
              {"checks", Json::array()},
              {"findings", Json::array()},
              {"suggested", suggestions(outcome)},
              {"trial", trial_of(job, outcome)},
              {"speeds", speeds_of(job, outcome)},
              {"unseen", outcome.unseen},
              {"caveats", caveats},
              {"accepted", outcome.accepted},
              {"bad_hosts", job.names_of(outcome.unfit)},
              {"unchecked_hosts", job.names_of(outcome.unreached)},
              {"left_out", outcome.left_out}};
  for (const HostId id : job.listed) {
    const Host& host = job.host(id);
    report["hosts"].push_back({{"name", host.name},
                               {"slots", or_null(host.slots)},
                               {"max_slots", or_null(host.max_slots)},
                               {"user", or_null(host.user)},
                               {"port", host.port == 0 ? Json() : Json(host.port)}});
  }
  for (const auto& check : outcome.checks)
    report["checks"].push_back({{"name", check.name},
                                {"status", name_of(check.status)},
                                {"reason", or_null(check.reason)},
                                {"coverage", or_null(check.coverage)}});
  for (const auto& finding : outcome.findings) report["findings"].push_back(describe(job, finding));
  if (outcome.running_job) report["job"] = describe_running(job, *outcome.running_job);
  if (outcome.script && outcome.script->was_rehearsed) {
    report["launches"] = describe_steps(outcome.script->launches);
    report["skipped"] = describe_steps(outcome.script->skipped);
  }
  if (outcome.changes) {
    report["changes"] = Json::array();
    for (const auto& [kind, finding] : *outcome.changes)
      report["changes"].push_back({{"change", kind == ChangeKind::appeared ? "new" : name_of(kind)},
                                   {"finding", describe(job, finding)}});
  }
  // Escaping all but ASCII keeps it harmless on a terminal too.
  return report.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace cc
