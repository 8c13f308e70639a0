#include "script/review.hpp"

namespace cc::script {
namespace {

constexpr std::size_t most_doubts = 3;
constexpr const char* any_variable = "*";

bool asks_this_machine(std::string_view source) {
  return contains_any(source, {"nproc", "lscpu", "cpuinfo", "meminfo", "_NPROCESSORS", "cpu_count",
                               "getaffinity", "hostname", "uname", "ulimit", "hwloc-", "numactl -"});
}

// Arithmetic and Python name a variable without a $, so any word counts.
bool names_any(const std::string& source, const Strings& variables) {
  return any_in(split(source, " \t\"'`$(){}[]*/+-%:,;=#"),
                [&](const auto& word) { return has(variables, word); });
}

bool captures_output(const std::string& source) {
  return contains_any(replace_all(source, "$((", ""), {"$(", "`"});
}

}  // namespace

bool Guesses::affect(const std::string& source) const {
  return is_on_other_host && (asks_this_machine(source) || names_any(source, variables));
}

bool Guesses::uses_output(const std::string& source) const {
  if (!contains(source, "$")) return contains_any(source, {"`", "(", "["});
  return captures_output(source) || names_any(source, captured) || has(captured, any_variable);
}

void Guesses::follow(const Outline& script) {
  constexpr std::size_t most_variables = 200;
  for (const auto& [line, conditions, is_guarded] : script) {
    const Strings words = split(line, " \t;");
    if (words.empty()) continue;
    const bool is_loop = one_of(words.front(), {"for", "foreach"}) && words.size() > 1;
    if (has(words, "read") || has(words, "eval") || captured.size() >= most_variables)
      add_once(captured, any_variable);
    const Strings left = is_loop               ? Strings{words[1]}
                         : contains(line, "=") ? split(before(line, "="))
                                               : Strings{};
    if (left.empty()) continue;
    const std::string value = is_loop ? line : after(line, "=");
    if (variables.size() < most_variables && affect(value + conditions)) add_once(variables, left.back());
    if (captured.size() < most_variables &&
        (!conditions.empty() || captures_output(value) || names_any(value, captured)))
      add_once(captured, left.back());
  }
}

std::string doubt_after(const rehearsal::Departures& departures) {
  if (!departures.first_other.empty()) return departures.first_other;
  return departures.launches > 0 ? "an earlier launch was skipped" : "";
}

OutlineLine Review::line_at(const Place& place) const {
  return place.line == 0 ? OutlineLine{} : outlines.at(place.script).at(place.line - 1);
}

std::vector<int> Review::find_unreached_launches() const {
  std::set<int> reached;
  for (const rehearsal::SeenLaunch& launch : transcript.launches)
    if (launch.place.script == 0) reached.insert(launch.place.line);
  for (const rehearsal::SkippedCommand& command : transcript.skipped)
    if (command.place.script == 0) reached.insert(command.place.line);
  std::vector<int> lines;
  for (int line = 1; !outlines.empty() && line <= std::ssize(outlines.front()); ++line) {
    const Strings words = split(outlines.front()[line - 1].code, " \t;&|(){}[]\"',");
    const auto launcher =
        std::ranges::find_if(words, [](const auto& word) { return is_launcher_name(base_name(word)); });
    const auto only_names_it = [](const auto& word) {
      return one_of(word, {"echo", "printf", "print", "which", "type", "command"});
    };
    if (words.end() - launcher > 1 && std::none_of(words.begin(), launcher, only_names_it) &&
        !reached.contains(line))
      lines.push_back(line);
  }
  return lines;
}

Finding& Review::add(const Place& place, std::string code, Severity severity, const std::string& message) {
  return add_at(findings, place.file, place.line, std::move(code), severity, message);
}

Finding& Review::add_quoting(const Place& place, std::string code, Severity severity,
                             const std::string& message) {
  return add(place, std::move(code), severity, message)
      .detail(text("line {}", place.line), shorten(place.source, 200));
}

bool Review::has_error() const {
  return any_in(findings.list, [](const Finding& finding) { return finding.severity == Severity::error; });
}

void Review::doubt(const Place& place, const std::string& what, const std::string& reason) {
  const std::string where = place.line == 0 ? "In the rehearsal" : text("At {}:{}", place.file, place.line);
  const std::string sentence = text("{}, {}. The real job may differ, since {}.", where, what, reason);
  if (!has(findings.unseen, sentence) && ++doubts_ <= most_doubts) findings.unseen.push_back(sentence);
}

std::string Review::doubt_about_file(const std::string& lacking,
                                     const rehearsal::Departures& departures) const {
  if (std::string doubt = doubt_after(departures); !doubt.empty() || lacking.empty()) return doubt;
  if (guesses.follows_other_job) return "it waits for another job, which may make that";
  return guesses.is_on_other_host && may_be_local_to_nodes(lacking) ? "the nodes may have that path" : "";
}

std::string Review::doubt_about_branch(const Place& place, const rehearsal::Departures& departures) const {
  const std::string conditions = line_at(place).conditions;
  if (conditions.empty()) return "";
  return guesses.affect(conditions) ? "that branch depends on the node" : doubt_after(departures);
}

std::string Review::doubt_about_words(const rehearsal::SeenLaunch& launch) const {
  if (launch.is_by_script) return "its launcher is a script, which may read the words otherwise";
  if (guesses.affect(launch.place.source)) return "that line depends on the node";
  if (std::string doubt = doubt_about_branch(launch.place, launch.departures); !doubt.empty()) return doubt;
  return guesses.uses_output(launch.place.source) || launch.place.is_indirect ? doubt_after(launch.departures)
                                                                              : "";
}

void Review::note_loss(Loss loss, int launches) {
  causes_.push_back({loss, launches, findings.list.size() - 1});
}

bool Review::is_explained(Loss loss, int launches) {
  const auto cause = std::ranges::find_if(
      causes_, [&](const Cause& one) { return one.loss == loss && one.launches <= launches; });
  if (cause != causes_.end()) findings.list[cause->finding].severity = Severity::error;
  return cause != causes_.end();
}

void Review::finish() {
  Strings lines;
  for (const int line : unreached_launches) lines.push_back(std::to_string(line));
  const auto has_later_branch = [&](const rehearsal::SeenLaunch& launch) {
    return launch.place.line != 0 &&
           std::any_of(outlines[launch.place.script].begin() + launch.place.line,
                       outlines[launch.place.script].end(),
                       [](const OutlineLine& line) { return !line.conditions.empty(); });
  };
  if (!lines.empty() && !has_error())
    findings.unseen.push_back(text("The rehearsal did not reach the launcher in line{} {}.",
                                   lines.size() > 1 ? "s" : "", shorten(join(lines, ", "), 100)));
  else if (!transcript.launches.empty() && has_later_branch(transcript.launches.front()))
    findings.unseen.emplace_back(
        "The script has branches after a launch, and the real results may lead to others.");
  if (!guesses.folders.empty())
    findings.unseen.push_back(text("This machine has no {}; the nodes were taken to have that.",
                                   join(guesses.folders, " and no ")));
  if (doubts_ > most_doubts)
    findings.unseen.push_back(
        text("{} may come from the rehearsal too.", count_of(doubts_ - most_doubts, "more failure")));
}

}  // namespace cc::script
