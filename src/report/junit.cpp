// One suite per check. It has a case for the check as a whole, and one per finding.
#include "report/report.hpp"

namespace cc {
namespace {

constexpr int most_cases = 2000;

struct Suite {
  std::string cases;
  std::map<std::string, int> elements, names;
  int tests = 0;

  // `element` is failure, error, skipped, or empty for a case that passes.
  void add(const std::string& check, std::string name, const std::string& element, const std::string& message,
           const std::string& body) {
    // GitLab drops cases whose names repeat.
    if (const int repeat = ++names[name]; repeat > 1) name += text(" ({})", repeat);
    ++tests;
    ++elements[element];
    cases += text(R"(    <testcase classname="clustercheck.{}" name="{}">)", check, markup(name));
    if (!element.empty())
      cases += text(R"(<{0} message="{1}">{2}</{0}>)", element, markup(message), body);
    else if (!message.empty())
      cases += text("<system-out>{}\n{}</system-out>", markup(message), body);
    cases += "</testcase>\n";
  }

  std::string counts() {
    return text(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, elements["failure"],
                elements["error"], elements["skipped"]);
  }
};

std::string body_of(const std::vector<Detail>& lines) {
  std::string body;
  for (const auto& line : lines) body += markup(text("{}  {}", line.label, line.text)) + "\n";
  return body;
}

}  // namespace

std::string render_junit(const Job& job, const Outcome& outcome) {
  Suite total;
  const auto add_suite = [&](const std::string& name, Suite& suite) {
    total.cases +=
        text("  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n", name, suite.counts(), suite.cases);
    total.tests += suite.tests;
    for (const auto& [element, count] : suite.elements) total.elements[element] += count;
  };
  Suite unseen;
  for (const auto& sentence : outcome.unseen) unseen.add("unseen", "unseen", "skipped", sentence, "");
  if (unseen.tests > 0) add_suite("unseen", unseen);
  if (outcome.running_job) {
    Suite picture;
    picture.add("job", "job", "", outcome.running_job->title,
                body_of(lines_of(*outcome.running_job, /*in_full=*/false)));
    add_suite("job", picture);
  }
  for (const auto& check : outcome.checks) {
    Suite suite;
    for (const auto& finding : outcome.findings) {
      if (finding.check() != check.name || finding.severity == Severity::note || suite.tests == most_cases)
        continue;
      const std::string body = body_of(detail_lines(job, finding));
      const char* element = !finding.waiver.empty() ? "skipped"
                            : finding.unchecked     ? "error"
                            : finding.severity == Severity::error || outcome.reaches_threshold(finding)
                                ? "failure"
                                : "";
      const std::string name =
          text("{} {} {}", finding.code, finding.subject, fold_briefly(culprit_names(job, finding)));
      suite.add(check.name, join(split(name), " "), element, finding.message, body);
    }
    if (check.status == Status::skipped)
      suite.add(check.name, check.name, "skipped", check.reason, "");
    else if (!check.incomplete.empty())
      suite.add(check.name, check.name, "error", check.incomplete, "");
    else if (suite.tests == 0)
      suite.add(check.name, check.name, "", check.coverage, "");
    add_suite(check.name, suite);
  }
  return text(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"clustercheck\" {} time=\"{:.3f}\">\n{}</testsuites>\n",
      total.counts(), static_cast<double>(outcome.duration_ms) / 1000, total.cases);
}

}  // namespace cc
