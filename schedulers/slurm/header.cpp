// The #SBATCH lines of a script: those that sbatch reads, and those that it passes over without a word.
#include <sstream>

#include "schedulers/slurm/request.hpp"

namespace cc::schedulers::slurm {
namespace {

constexpr std::string_view directive = "#SBATCH";

// Quotes and backslashes work as in a shell, a # begins a comment, and nothing is expanded.
Strings words_of(std::string_view line) {
  Strings words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
    const char sign = line[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(sign)) != 0) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (sign == quote || (quote == 0 && (sign == '"' || sign == '\'')))
      quote = quote == 0 ? sign : '\0';
    else
      words.back() += sign == '\\' && at + 1 < line.size() ? line[++at] : sign;
  }
  return words;
}

// Whether the line would have changed the request, had it been read.
bool would_matter(const std::string& options, const Request& request) {
  return any_in(read_options(words_of(options), 1).options,
                [&](const auto& option) { return !request.has(option.first); });
}

// "##SBATCH", "# SBATCH" and "#!SBATCH" are the usual ways to switch a line off.
std::string flaw_of(const std::string& line) {
  const std::string first = before(replace_all(trim(line), "\t", " "), " ");
  if (first == directive) return "it does not begin in the first column";
  const bool is_slip = first.size() > 1 && first[0] == '#' &&
                       std::isalpha(static_cast<unsigned char>(first[1])) != 0 &&
                       distance_between(lower(first), lower(directive)) <= 1;
  const bool is_switched_off = first.size() > directive.size() && first.ends_with(directive.substr(1));
  return is_slip && !is_switched_off ? text("it begins with {}", first) : "";
}

void add_variables(Request& request) {
  for (const char* pair : {"ACCOUNT=account", "ARRAY_INX=array", "CLUSTERS=clusters", "CONTAINER=container",
                           "ERROR=error", "EXCLUSIVE=exclusive", "EXPORT=export", "INPUT=input",
                           "JOB_NAME=job-name", "OUTPUT=output", "OVERCOMMIT=overcommit",
                           "PARTITION=partition", "QOS=qos", "RESERVATION=reservation", "TIMELIMIT=time"})
    if (const std::string value = environment("SBATCH_" + before(pair, "=")); !value.empty())
      request.options.emplace(after(pair, "="), Request::Option{value});
}

// A script may write another one, in a here-document or a string. Such a script begins with a line of its
// own.
bool may_open_other_script(const std::string& line) {
  const std::string code = before(line, " #");
  return contains_any(code, {"<<", "#!", "\"\"\"", "'''"}) || std::ranges::count(code, '"') % 2 == 1 ||
         std::ranges::count(code, '\'') % 2 == 1 || code.starts_with("exit");
}

void report_late(const std::string& name, const Strings& lines, std::size_t first_command,
                 const Request& request, Findings& findings) {
  std::vector<std::size_t> late;
  for (std::size_t index = first_command; index < lines.size(); ++index) {
    const std::string& line = lines[index];
    if (line.starts_with(directive) && would_matter(line.substr(directive.size()), request))
      late.push_back(index);
    if (!trim(line).starts_with("#") && may_open_other_script(line)) break;
  }
  if (late.empty()) return;
  Finding& finding =
      add_at(findings, name, static_cast<int>(late.front()) + 1, "script.directive-ignored", Severity::error,
             text("Slurm ignores {}, since a command comes first",
                  late.size() == 1 ? "this directive" : text("this directive and {} more", late.size() - 1)));
  for (const std::size_t index : {first_command, late.front()})
    finding.detail(text("line {}", index + 1), shorten(lines[index], 200));
  finding.fix = text("move line {} below the last #SBATCH line", first_command + 1);
}

}  // namespace

void read_header(const std::string& name, const std::string& script, Request& request, Findings& findings) {
  Strings lines;
  std::istringstream stream(script);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  const auto is_command = [](const std::string& line) {
    return !trim(line).empty() && !starts_with_any(trim(line), {"#", "\xef\xbb\xbf#"});
  };
  const auto first_command =
      static_cast<std::size_t>(std::ranges::find_if(lines, is_command) - lines.begin());
  add_variables(request);
  // Of two directives for one option, the later one counts.
  for (std::size_t index = first_command; index-- > 0;) {
    if (!lines[index].starts_with(directive) && !lines[index].starts_with("#SLURM")) continue;
    const Strings words = words_of(lines[index].substr(lines[index].starts_with(directive) ? 7 : 6));
    request.has_parts |= any_in(words, [](const auto& word) {
      return one_of(lower(word), {"hetjob", "packjob", ":"});
    });
    request.options.merge(read_options(words, static_cast<int>(index) + 1).options);
  }
  for (std::size_t index = 0; index < first_command; ++index) {
    const std::string& line = lines[index];
    const std::string flaw = line.starts_with(directive) ? "" : flaw_of(line);
    if (flaw.empty() || !would_matter(after(replace_all(trim(line), "\t", " "), " "), request)) continue;
    add_at(findings, name, static_cast<int>(index) + 1, "script.directive-ignored", Severity::warning,
           "Slurm takes this line for a comment, since " + flaw)
        .detail(text("line {}", index + 1), shorten(line, 200))
        .fix = "begin it with #SBATCH, or with ##SBATCH to show that it is switched off";
  }
  report_late(name, lines, first_command, request, findings);
}

}  // namespace cc::schedulers::slurm
