#include "report/report.hpp"

namespace cc {
namespace {

// A bar would start the performance data.
std::string plugin_text(std::string_view value) { return join(split(printable(value), "|"), "/"); }

}  // namespace

int nagios_status(const Outcome& outcome) {
  // A host that could not be checked is critical; UNKNOWN is for the plugin's own failures.
  return outcome.verdict == Status::pass ? 0 : outcome.verdict == Status::warn ? 1 : 2;
}

std::string nagios_unknown(const std::string& reason) {
  return text("CLUSTERCHECK UNKNOWN: {}\n", plugin_text(reason));
}

std::string render_nagios(const Job& job, const Outcome& outcome) {
  constexpr std::size_t most_output = 3800;  // Nagios keeps 4 KB
  const Strings statuses{"OK", "WARNING", "CRITICAL"};
  std::string headline =
      text("CLUSTERCHECK {}: {}", statuses[nagios_status(outcome)], plugin_text(tally(job, outcome)));
  std::string lines;
  for (const auto& sentence : outcome.unseen)
    if (lines.size() < most_output / 4) lines += plugin_text("Unseen: " + shorten(sentence, 200)) + "\n";
  for (const auto& reason : reasons_for_gaps(outcome))
    if (lines.size() < most_output / 2) lines += plugin_text("Incomplete: " + shorten(reason, 200)) + "\n";
  bool is_first = true;
  for (const auto& finding : outcome.findings) {
    if (finding.severity == Severity::note || !finding.waiver.empty() || lines.size() > most_output - 400)
      continue;
    if (std::exchange(is_first, false)) headline = shorten(headline + ": " + finding.code, 77);
    lines += plugin_text(
                 text("{}[{}]: {}", name_of(finding.severity), finding.code, shorten(finding.message, 200))) +
             "\n";
  }
  if (outcome.running_job)
    for (const Detail& line : lines_of(*outcome.running_job, /*in_full=*/false))
      if (lines.size() < most_output - 400)
        lines += plugin_text((line.label.empty() ? "" : line.label + ": ") + shorten(line.text, 200)) + "\n";
  return text(
      "{} | 'errors'={};;0;0; 'warnings'={};0;;0; 'hosts'={};;;0; 'unchecked'={};;0;0; "
      "'time'={:.3f}s;;;0;\n{}",
      headline, outcome.count(Severity::error), outcome.count(Severity::warning), job.listed.size(),
      outcome.unreached.size(), static_cast<double>(outcome.duration_ms) / 1000, lines);
}

}  // namespace cc
