#include "report/report.hpp"
#include "report/wrap.hpp"

namespace cc {
namespace {

// The limit without -v, so that a report on thousands of hosts still fits a screen.
constexpr int most_per_code = 3;
// For lists of short items, when the terminal's width is not known.
constexpr std::size_t usual_width = 80;

class TextReport {
 public:
  TextReport(const Job& job, const Outcome& outcome, const Style& style)
      : job_(job), outcome_(outcome), style_(style) {}

  std::string full() {
    write_findings();
    // Otherwise a quiet run that is incomplete would fail without a word.
    if (style_.quiet && outcome_.verdict == Status::incomplete) {
      write_unseen();
      for (const auto& reason : reasons_for_gaps(outcome_)) write(text("Incomplete: {}.", reason));
    }
    if (style_.quiet) return out_;
    if (outcome_.running_job)
      write_section(outcome_.running_job->title, lines_of(*outcome_.running_job, style_.verbose));
    if (outcome_.script) write_rehearsal(*outcome_.script);
    if (style_.verbose || is_plain_pass()) write_checks();
    write_gaps();
    write_summary();
    write_way_forward();
    return out_;
  }

  std::string news(const std::vector<Change>& changes) {
    if (changes.empty()) return "";
    const auto count = [&](ChangeKind kind) { return std::ranges::count(changes, kind, &Change::kind); };
    write_unseen();
    write(text("clustercheck: {} new, {} changed, {} resolved. {}.", count(ChangeKind::appeared),
               count(ChangeKind::changed), count(ChangeKind::resolved), tally(job_, outcome_)));
    out_ += "\n";
    for (const auto& [kind, finding] : changes)
      write_finding(finding, kind == ChangeKind::appeared ? "new " : name_of(kind) + " ");
    out_.pop_back();
    return out_;
  }

 private:
  std::string paint(const char* colour, const std::string& words) const {
    return style_.colour ? text("\033[{}m{}\033[0m", colour, words) : words;
  }

  void write(const std::string& sentences, std::size_t command_at = no_command) {
    out_ += wrapped(printable(sentences), {.width = style_.width}, command_at);
  }

  void write_detail(const Detail& line, std::size_t label_width) {
    const std::string label = text("  {:{}}  ", printable(line.label), label_width);
    const std::string content = printable(line.text);
    const std::size_t indent = label_width + 4;
    const std::size_t command_at = line.is_advice ? command_in(content) : no_command;
    // A long list of hosts gets a line of its own.
    const bool stands_alone = style_.width != 0 && label.size() > indent;
    out_ += stands_alone
                ? "  " + wrapped(printable(line.label), {style_.width, 2, 2}) + std::string(indent, ' ')
                : label;
    out_ += wrapped(content, {style_.width, indent, indent}, command_at);
  }

  void write_finding(const Finding& finding, const std::string& prefix) {
    const char* colour = !finding.waiver.empty() || finding.severity == Severity::note ? "1;36"
                         : finding.severity == Severity::error                         ? "1;31"
                                                                                       : "1;33";
    const std::string heading = text("{}{}[{}]", prefix, name_of(finding.severity), printable(finding.code));
    Strings message = wrap(printable(finding.message), {style_.width, heading.size() + 2, 4});
    for (auto& line : message) line = paint("1", line);
    out_ += text("{}: {}\n", paint(colour, heading), join(message, "\n    "));
    const auto lines = detail_lines(job_, finding);
    const std::size_t widest_label = style_.width == 0 ? 28 : std::min<std::size_t>(style_.width / 4, 28);
    std::size_t label_width = 8;
    for (const auto& line : lines)
      label_width = std::max(label_width, std::min(line.label.size(), widest_label));
    for (const auto& line : lines) write_detail(line, label_width);
    out_ += "\n";
  }

  void write_findings() {
    std::map<std::string, int> seen;
    for (const auto& finding : outcome_.findings) {
      const bool wanted = style_.quiet ? outcome_.reaches_threshold(finding)
                                       : finding.severity != Severity::note && finding.waiver.empty();
      if (style_.verbose || (wanted && ++seen[finding.code] <= most_per_code))
        write_finding(finding, finding.waiver.empty() ? "" : "waived ");
    }
    for (const auto& [code, count] : seen)
      if (count > most_per_code)
        out_ += wrapped(text("... and {} more like {} (-v shows them)", count - most_per_code, code),
                        {style_.width}) +
                "\n";
  }

  void write_section(const std::string& title, const std::vector<Detail>& lines) {
    constexpr std::size_t label_width = 8;
    write(title);
    for (const Detail& line : lines) write_detail(line, label_width);
    out_ += "\n";
  }

  void write_rehearsal(const ScriptRecord& script) {
    const std::vector<Detail> lines = lines_of(script, style_.verbose);
    if (!lines.empty()) write_section("Rehearsal of " + script.name, lines);
  }

  bool is_plain_pass() const {
    return outcome_.verdict == Status::pass && !job_.has_launch_line() && !outcome_.running_job &&
           !outcome_.script;
  }

  // A line for each check that has run. That hosts are missing is said once, below, and not for every check.
  void write_checks() {
    static const std::map<Status, std::pair<const char*, const char*>> words{
        {Status::pass, {"ok", "32"}},
        {Status::warn, {"WARN", "1;33"}},
        {Status::fail, {"FAIL", "1;31"}},
        {Status::incomplete, {"partial", "33"}}};
    constexpr std::size_t text_column = 13, longest_text = 240;
    for (const CheckOutcome& check : outcome_.checks) {
      if (check.where_run == Status::skipped) continue;
      const auto& [word, colour] = words.at(check.where_run);
      const std::string name = " " + printable(check.name);
      Strings parts{check.where_run == Status::pass ? shorten(check.found, longest_text) : "",
                    coverage_of(check)};
      std::erase(parts, "");
      const std::size_t used = std::string_view(word).size() + name.size();
      const std::size_t column = parts.empty() ? used : std::max(text_column, used + 2);
      out_ += paint(colour, word) + name + std::string(column - used, ' ') +
              wrapped(printable(join(parts, "; ")), {style_.width, column, text_column});
    }
  }

  // What was skipped, cut short or left out. A run in which every check is skipped is incomplete for that.
  void write_gaps() {
    const bool has_skipped_all =
        all_in(outcome_.checks, [](const CheckOutcome& check) { return check.status == Status::skipped; });
    std::map<std::string, Strings> partial;
    std::map<std::string, Strings> skipped;
    for (const CheckOutcome& check : outcome_.checks) {
      if (check.status == Status::incomplete && !check.reason.empty())
        partial[check.reason].push_back(check.name);
      if (check.status == Status::skipped && !outcome_.script &&
          (style_.verbose || (has_skipped_all && check.is_selected)))
        skipped[check.reason].push_back(check.name);
    }
    for (const auto& [reason, checks] : partial)
      write("partial: " + (checks.size() > 3 ? reason : text("{} ({})", reason, join(checks, ", "))));
    for (const auto& [reason, checks] : skipped) write(text("skipped: {} ({})", reason, join(checks, ", ")));
    if (outcome_.has_baseline && !outcome_.left_out.empty() && (job_.mode == Mode::image || style_.verbose))
      out_ += wrapped(printable("Left out of the comparison: " + join(outcome_.left_out, " ")),
                      {style_.width == 0 ? usual_width : style_.width, 0, 2});
  }

  void write_unseen() {
    const std::string label = "Unseen: ";
    for (const auto& sentence : outcome_.unseen)
      out_ += paint("1;33", label) + wrapped(printable(sentence), {style_.width, label.size(), label.size()});
  }

  void write_summary() {
    write_unseen();
    std::string summary = tally(job_, outcome_);
    if (job_.mode != Mode::image && !outcome_.script)
      summary += ", judged for " + outcome_.launcher_title + ",";
    if (outcome_.script) summary += ",";
    summary += text(" in {:.1f} s", static_cast<double>(outcome_.duration_ms) / 1000);
    // If the trial was not made, the "Unseen" lines have already said why.
    const bool is_said = job_.mode != Mode::image && !outcome_.has_job_died && !outcome_.trials.empty() &&
                         outcome_.trials.front().ending == TrialEnding::not_run;
    summary += is_said ? "." : text("; {}.", launch_account(job_, outcome_));
    const std::size_t problems = outcome_.count(Severity::error) + outcome_.count(Severity::warning);
    const std::size_t waived = outcome_.findings.size() - problems - outcome_.count(Severity::note);
    if (waived > 0) summary += text(" {} waived.", waived);
    if (problems > 0)
      summary += " More: clustercheck --explain CODE";
    else if (outcome_.count(Severity::note) > 0 && !style_.verbose)
      summary += text(" -v shows {}.", count_of(outcome_.count(Severity::note), "note"));
    write(summary);
    for (const auto& caveat : outcome_.caveats) write(caveat);
  }

  void write_way_forward() {
    const std::string label = "Launch with: ";
    if (!outcome_.corrected_line.empty())
      out_ += label + wrapped(printable(outcome_.corrected_line), {style_.width, label.size(), 4}, 0);
    if (const std::string tried = correction_account(outcome_); !tried.empty()) write(tried);
    if (!outcome_.unfit.empty() && job_.mode == Mode::cluster) advise_on_hosts();
  }

  void advise_on_hosts() {
    const bool is_written = !outcome_.written_hostfile.empty();
    if (outcome_.unfit.size() == job_.listed.size()) {
      out_ += "No host passed.\n";
      return;
    }
    if (!is_written && !outcome_.dropping_hosts_helps) return;
    const std::string advice =
        is_written ? text("{} lists the hosts that passed, with {} of the {}.", outcome_.written_hostfile,
                          outcome_.slots_written, count_of(outcome_.slots_listed, "slot"))
                   : "Leave out the bad hosts with --write-hostfile FILE.";
    const Scheduler& scheduler = *outcome_.scheduler;
    if (scheduler.submit_without == nullptr || !outcome_.exclusion_cures) return write(advice);
    Strings nodes;
    for (const HostId host : outcome_.unfit) nodes.push_back(job_.host(host).name_in_scheduler());
    const std::string lead = text("{} For {}: ", printable(advice), scheduler.title);
    write(lead + scheduler.submit_without(nodes), lead.size());
  }

  const Job& job_;
  const Outcome& outcome_;
  const Style& style_;
  std::string out_;
};

}  // namespace

std::string render_text(const Job& job, const Outcome& outcome, const Style& style) {
  TextReport report(job, outcome, style);
  std::string rendered = outcome.changes ? report.news(*outcome.changes) : report.full();
  for (const auto& sentence : outcome.accepted) rendered += wrapped(printable(sentence), {style.width, 0, 2});
  return rendered;
}

}  // namespace cc
