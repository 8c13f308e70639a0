#include "report/report.hpp"

#include "lib/process/secrets.hpp"

namespace cc {
namespace {

const char* account_of(const JobPicture& picture) {
  if (picture.is_probably_stuck && picture.state != JobState::stuck) return "the job is probably stuck";
  switch (picture.state) {
    case JobState::starting: return "the job has no ranks yet";
    case JobState::advancing: return "the job is advancing";
    case JobState::quiet:
      return picture.may_compute ? "the job is quiet, and may be computing"
                                 : "the job is quiet, and its ranks wait";
    case JobState::stuck: return "the job is stuck";
    case JobState::ended: break;
  }
  return "the job ended meanwhile";
}

std::string account_of(const ScriptRecord& script) {
  if (!script.was_rehearsed) return "none of it was run";
  std::size_t launches = 0;
  for (const ScriptRecord::Step& launch : script.launches) launches += launch.count;
  return text("the rehearsal reached {} launch{}", launches == 0 ? "no" : std::to_string(launches),
              launches > 1 ? "es" : "");
}

}  // namespace

std::string render(Format format, const Job& job, const Outcome& outcome, const Style& style) {
  switch (format) {
    case Format::json: return render_json(job, outcome);
    case Format::junit: return render_junit(job, outcome);
    case Format::nagios: return render_nagios(job, outcome);
    case Format::prometheus: return render_prometheus(job, outcome);
    case Format::html: return render_html(job, outcome);
    case Format::text: break;
  }
  return render_text(job, outcome, style);
}

std::string tally(const Job& job, const Outcome& outcome) {
  Strings counts;
  for (const Severity severity : {Severity::error, Severity::warning})
    if (outcome.count(severity) > 0) counts.push_back(count_of(outcome.count(severity), name_of(severity)));
  const std::string where = outcome.script            ? "in " + outcome.script->name
                            : job.mode == Mode::image ? "in the image"
                            : job.mode == Mode::lint  ? "in a list of " + count_of(job.listed.size(), "host")
                                                      : "on " + count_of(job.listed.size(), "host");
  if (job.listed.empty() && counts.empty()) return "Incomplete, since no node is in service";
  const std::string found = counts.empty() ? "no findings" : join(counts, " and ");
  if (outcome.verdict == Status::incomplete) return text("Incomplete, with {} {}", found, where);
  if (!outcome.unseen.empty()) return text("Partly checked, with {} {}", found, where);
  // A job that is not seen to advance may be stuck in a way that leaves no sign.
  if (counts.empty() && outcome.running_job && outcome.running_job->state != JobState::advancing)
    return "No sign of a fault " + where;
  return text("{} {}", counts.empty() ? "No problems" : found, where);
}

Strings reasons_for_gaps(const Outcome& outcome) {
  Strings reasons;
  for (const CheckOutcome& check : outcome.checks)
    if (!check.incomplete.empty() && check.is_selected) add_once(reasons, check.incomplete);
  if (reasons.empty() && outcome.verdict == Status::incomplete)
    reasons.emplace_back("not all could be checked");
  return reasons;
}

std::string launch_account(const Job& job, const Outcome& outcome) {
  if (job.mode == Mode::image && outcome.trials.empty())
    return "nothing was launched: add --trial to launch each MPI in it";
  if (outcome.script) return account_of(*outcome.script);
  if (outcome.running_job) return account_of(*outcome.running_job);
  if (outcome.has_job_died) return "the job has died";
  if (outcome.trials.empty()) return "nothing was launched";
  const TrialResult& given = outcome.trials.front();
  return given.ending == TrialEnding::not_run ? "nothing was launched: " + given.account : given.account;
}

std::vector<Detail> lines_of(const JobPicture& picture, bool in_full) {
  constexpr std::size_t most_groups = 3, most_quotes = 3, longest_quote = 200;
  std::vector<Detail> lines = picture.progress;
  const std::vector<ProcessGroup>& groups = picture.groups;
  const std::size_t hidden = in_full || groups.size() <= most_groups + 1 ? 0 : groups.size() - most_groups;
  const char* label = "now";
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const bool is_largest = index + 1 == groups.size();
    if (hidden > 0 && is_largest)
      lines.push_back({"", text("... and {} more groups (-v shows them)", hidden)});
    if (hidden == 0 || index + 1 < most_groups || is_largest)
      lines.push_back({std::exchange(label, ""), groups[index].sentence});
  }
  label = "printed";
  for (std::size_t index = 0; index < picture.decisive_lines.size() && (in_full || index < most_quotes);
       ++index) {
    const std::string& quote = picture.decisive_lines[index];
    lines.push_back({std::exchange(label, ""), in_full ? quote : shorten(quote, longest_quote)});
  }
  return lines;
}

std::vector<Detail> lines_of(const ScriptRecord& script, bool in_full) {
  constexpr std::size_t most_steps = 8, longest_command = 200;
  std::vector<Detail> lines;
  for (const auto& [label, steps] : {std::pair{"launch", &script.launches}, {"skipped", &script.skipped}}) {
    const std::size_t shown = in_full ? steps->size() : std::min(steps->size(), most_steps);
    for (std::size_t index = 0; index < shown; ++index) {
      const ScriptRecord::Step& step = (*steps)[index];
      lines.push_back({label, text("{}{}{}", step.line == 0 ? "" : text("{}:{}: ", step.file, step.line),
                                   in_full ? step.command.plain() : shorten(step.command, longest_command),
                                   step.count > 1 ? text("   (and {} like it)", step.count - 1) : "")});
      if (!step.account.empty()) lines.push_back({"", text("in {}: {}", step.directory, step.account)});
    }
    if (shown < steps->size())
      lines.push_back({"", text("... and {} more (-v shows them)", steps->size() - shown)});
  }
  return lines;
}

std::string correction_account(const Outcome& outcome) {
  std::string remarks;
  if (!outcome.corrected_line.empty() && outcome.ranks_offered < outcome.ranks_asked)
    remarks = text(" It has fewer ranks: {} instead of {}. A case that is decomposed for {} cannot run so.",
                   outcome.ranks_offered, outcome.ranks_asked, outcome.ranks_asked);
  if (contains(outcome.corrected_line, hidden_word))
    remarks += text(" Write your own value for {}.", hidden_word);
  if (!outcome.correction_trial)
    return outcome.corrected_line.empty() ? "" : "That command was not tried." + remarks;
  const TrialResult& trial = *outcome.correction_trial;
  if (!trial.objection.empty())
    return text("A corrected command is not offered, since it has a fault too: {}.", trial.objection);
  if (!outcome.correction_flaw.empty())
    return text("A corrected command was tried, and is not offered: {}.", outcome.correction_flaw);
  if (trial.ending == TrialEnding::passed && !trial.exchanged_messages)
    remarks.insert(0, " Its ranks only started, so it is not known whether they can exchange messages.");
  if (trial.ending == TrialEnding::passed)
    return text("That command was tried: {}.{}", trial.account, remarks);
  if (!trial.failure)
    return text("A corrected command is not offered, since it could not be tried: {}.", trial.account);
  Strings quotes;
  for (const Detail& detail : trial.failure->details)
    if (quotes.size() < 2) quotes.push_back(detail.text);
  return text("A corrected command was tried, and is not offered: {}{}", trial.failure->message,
              quotes.empty() ? "." : text(" ({})", join(quotes, " ")));
}

std::string coverage_of(const CheckOutcome& check) {
  const auto [all, tested, failed] = check.pairs;
  if (tested == 0) return check.coverage;
  if (failed == 0 && check.where_run == Status::pass) return text("{} of {} pairs tested", tested, all);
  return text("{} of {} pairs failed{}", failed == 0 ? "none" : std::to_string(failed), tested,
              tested == all ? "" : text(", in a sample of {}", all));
}

std::vector<Detail> detail_lines(const Job& job, const Finding& finding) {
  std::vector<Detail> lines;
  const std::string culprits = fold_briefly(culprit_names(job, finding));
  if (!contains(finding.message, culprits) && job.mode == Mode::cluster && !finding.spared.all)
    lines.push_back({"hosts", culprits});
  if (!finding.seen_from.empty())
    lines.push_back({"seen from", fold_briefly(job.names_of(finding.seen_from))});
  append(lines, finding.details);
  if (!finding.waiver.empty()) lines.push_back({"waived", finding.waiver});
  const char* label = "fix";
  for (const auto& line : split(finding.fix, "\n")) lines.push_back({std::exchange(label, ""), line, true});
  return lines;
}

std::string markup(std::string_view value) {
  std::string escaped;
  for (const char c : printable(value)) {
    if (contains("<>&\"'", {&c, 1}))
      escaped += text("&#{};", static_cast<int>(c));
    else
      escaped += c;
  }
  return escaped;
}

}  // namespace cc
