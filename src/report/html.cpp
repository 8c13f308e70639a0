// One page with no script and nothing to fetch.
#include <ctime>

#include "report/report.hpp"

namespace cc {
namespace {

constexpr std::size_t most_groups = 40;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>clustercheck</title><style>
:root { color-scheme: light dark; --line: #8885; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin-bottom: 0; } h2 { font-size: 1.15rem; margin-top: 2rem; } h3 { font-size: 1rem; margin: .3rem 0; }
.fail, .error { --tone: #d93025; } .warn, .warning, .incomplete { --tone: #c77c02; } .pass { --tone: #1e8e3e; }
.note, .skipped, .waived { --tone: #808890; }
.badge { display: inline-block; border: 1px solid var(--tone); background: color-mix(in srgb, var(--tone) 14%, transparent);
  border-radius: .3rem; padding: 0 .5rem; margin: .15rem .2rem .15rem 0; }
article { border-left: 4px solid var(--tone); padding: .1rem .9rem; margin: 1rem 0; }
dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: .1rem 1rem; margin: .3rem 0; }
dt, .quiet { opacity: .7; } dt { overflow-wrap: anywhere; } dd { margin: 0; } dd, code { font: 13px/1.7 ui-monospace, monospace; overflow-wrap: anywhere; }
.wide { overflow-x: auto; margin-bottom: 1rem; } table { border-collapse: collapse; }
th, td { border: 1px solid var(--line); padding: .35rem .7rem; text-align: left; }
td[class] { background: color-mix(in srgb, var(--tone) 22%, transparent); }
.bar { width: 35%; } .bar div { height: .5rem; margin: 2px 0; background: var(--tone); } .bar div + div { opacity: .55; }
.chart { width: 100%; } .chart th, .chart td { padding: .1rem .7rem; white-space: nowrap; } .chart .bar { background: none; }
</style></head><body>
)";

std::string names(const Job& job, const HostIds& hosts) {
  return markup(fold_briefly(job.names_of(hosts), 50));
}

// For lists that the headlines cut short.
std::string all_names(const Strings& hosts) {
  const std::string folded = fold_hosts(hosts);
  if (folded == fold_briefly(hosts)) return "";
  return text("<dt>hosts</dt><dd><details><summary>all {}</summary>{}</details></dd>", hosts.size(),
              markup(folded));
}

std::string section_on(const std::string& title, const std::vector<Detail>& lines) {
  std::string html = text("<article><p>{}</p><dl>", markup(title));
  for (const Detail& line : lines)
    html +=
        (line.label.empty() ? "" : text("<dt>{}</dt>", line.label)) + text("<dd>{}</dd>", markup(line.text));
  return html + "</dl></article>\n";
}

std::string heading(const Job& job, const Outcome& outcome) {
  std::array<char, 64> when{};
  const std::time_t taken = outcome.taken;
  std::tm parts{};
  if (gmtime_r(&taken, &parts) != nullptr)
    std::strftime(when.data(), when.size(), "%Y-%m-%d %H:%M UTC", &parts);
  std::string html = text("<h1>{}</h1>\n", markup(tally(job, outcome)));
  for (const auto& sentence : outcome.unseen)
    html += text("<article class=\"incomplete\"><p>Unseen: {}</p></article>\n", markup(sentence));
  html += text("<p class=\"quiet\">clustercheck from {}, {}, judged for {}</p>\n<p>",
               markup(job.head_hostname), when.data(), markup(outcome.launcher_title));
  // Hosts that were not reached have a section of their own.
  for (const auto& check : outcome.checks) {
    const std::string coverage = coverage_of(check);
    html += text(R"(<span class="badge {0}" title="{1}">{2}: {0}{3}</span>)", name_of(check.where_run),
                 markup(check.reason), check.name, coverage.empty() ? "" : " (" + markup(coverage) + ")");
  }
  html += "</p>\n";
  html += text("<p>Launch: {}.</p>\n", markup(launch_account(job, outcome)));
  if (outcome.running_job)
    html += section_on(outcome.running_job->title, lines_of(*outcome.running_job, /*in_full=*/true));
  if (outcome.script && outcome.script->was_rehearsed)
    html += section_on("Rehearsal of " + outcome.script->name, lines_of(*outcome.script, /*in_full=*/true));
  if (!outcome.caveats.empty()) html += text("<p>{}</p>\n", markup(join(outcome.caveats, " ")));
  if (!outcome.corrected_line.empty())
    html += text("<p>Launch with <code>{}</code></p>\n", markup(outcome.corrected_line));
  if (const std::string tried = correction_account(outcome); !tried.empty())
    html += text("<p>{}</p>\n", markup(tried));
  if (!outcome.left_out.empty())
    html += text("<p class=\"quiet\">Not compared with the baseline: {}</p>\n",
                 markup(join(outcome.left_out, ", ")));
  return html;
}

std::string findings(const Job& job, const Outcome& outcome) {
  std::string problems;
  std::string others;
  for (const auto& finding : outcome.findings) {
    const std::string tone = finding.waiver.empty() ? name_of(finding.severity) : "waived";
    std::string& html = one_of(tone, {"error", "warning"}) ? problems : others;
    html += text(R"(<article class="{0}"><h3>{1}</h3><span class="badge">{0}</span> <code>{2}</code><dl>)",
                 tone, markup(finding.message), finding.code);
    for (const auto& line : detail_lines(job, finding))
      html += text("<dt>{}</dt><dd>{}</dd>", markup(line.label), markup(line.text));
    html += all_names(culprit_names(job, finding)) + "</dl></article>\n";
  }
  return "<h2>Findings</h2>\n" + (problems.empty() ? "<p>No errors or warnings.</p>\n" : problems) +
         (others.empty()
              ? ""
              : "<details><summary>Notes and waived findings</summary>\n" + others + "</details>\n");
}

std::string unchecked_hosts(const Job& job, const Outcome& outcome) {
  std::string rows;
  if (!outcome.unreached.empty())
    rows += text("<dt>{}</dt><dd>could not be checked; the findings say why</dd>",
                 markup(fold_briefly(job.names_of(outcome.unreached), 400)));
  for (const Finding& finding : outcome.findings)
    for (const Detail& line :
         finding.code == "probe.out-of-service" ? finding.details : std::vector<Detail>{})
      rows += text("<dt>{}</dt><dd>{}</dd>", markup(line.label), markup(line.text));
  if (rows.empty()) return "";
  return text("<h2>Not checked: {}</h2>\n<article class=\"{}\"><dl>{}</dl></article>\n",
              count_of(outcome.unreached.size() + outcome.out_of_service, "host"),
              outcome.unreached.empty() ? "note" : "incomplete", rows);
}

std::string host_groups(const Job& job, const Outcome& outcome) {
  const auto& groups = outcome.host_groups;
  if (groups.empty()) return "";
  std::string html = "<h2>Hosts, by how they differ</h2>\n";
  if (groups.size() == 1)
    return html + text("<p>No differences among {}.</p>\n", names(job, groups[0].hosts));
  const bool has_classes = any_in(groups, [](const HostGroup& group) { return !group.class_name.empty(); });
  html += text(
      R"(<p class="quiet">Shaded: what differs within a class, or from its rules.</p><div class="wide"><table><tr><th>Hosts</th>{})",
      has_classes ? "<th>Class</th>" : "");
  for (const auto& cell : groups[0].differences) html += text("<th>{}</th>", markup(cell.label));
  for (std::size_t row = 0; row < std::min(groups.size(), most_groups); ++row) {
    html += text("</tr>\n<tr><th>{}</th>", names(job, groups[row].hosts));
    if (has_classes) html += text("<td>{}</td>", markup(groups[row].class_name));
    for (const auto& cell : groups[row].differences)
      html += text("<td{}>{}</td>", cell.stands_out ? " class=\"warn\"" : "", markup(cell.text));
  }
  html += "</tr></table></div>\n";
  if (groups.size() > most_groups)
    html += text("<p>And {}.</p>\n", count_of(groups.size() - most_groups, "smaller group"));
  return html;
}

std::string reachability(const Job& job, const Reachability& network) {
  std::string html = text("<h3>{}</h3>\n<div class=\"wide\"><table><tr><th>from &#8595; to &#8594;</th>",
                          markup(network.network));
  for (const auto& group : network.groups) html += text("<th>{}</th>", names(job, group));
  for (std::size_t from = 0; from < network.groups.size(); ++from) {
    html += text("</tr>\n<tr><th>{}</th>", names(job, network.groups[from]));
    for (const auto [passed, failed] : network.cells[from]) {
      const char* tone = failed == 0 ? "pass" : passed == 0 ? "fail" : "warn";
      const char* mark = failed == 0 ? "&#10003;" : "&#10007;";
      if (passed + failed == 0)
        html += "<td>&#8211;</td>";
      else
        html += text("<td class=\"{}\">{} {} of {}</td>", tone, mark, passed, passed + failed);
    }
  }
  return html + "</tr></table></div>\n";
}

std::string speed_chart(const Job& job, std::vector<LinkSpeed> links) {
  constexpr std::size_t most_links = 16;
  if (links.empty()) return "";
  const auto merit = [](const LinkSpeed& link) {
    return std::pair{!link.is_slow, std::min(link.megabits_out, link.megabits_in)};
  };
  std::stable_sort(links.begin(), links.end(),
                   [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
  double fastest = 1;
  for (const LinkSpeed& link : links) fastest = std::max({fastest, link.megabits_out, link.megabits_in});
  std::string html = text(
      "<h2>Link speed</h2>\n"
      "<p class=\"quiet\">Over {}, the slowest first{}. A full bar is {:.0f} Mbit/s.</p>\n",
      links.front().is_rdma ? "RDMA" : "TCP",
      links.size() > most_links ? text(": {} of {}", most_links, links.size()) : "", fastest);
  html +=
      R"(<div class="wide"><table class="chart"><tr><th>Link</th><th>Out and in</th><th>Mbit/s</th><th>Sent again</th><th>Round trip</th></tr>)";
  links.resize(std::min(links.size(), most_links));
  for (const LinkSpeed& link : links) {
    html += text("\n<tr><th>{} {}</th><td class=\"bar {}\">", names(job, {link.host}), markup(link.device),
                 link.is_slow ? "warn" : "pass");
    for (const double rate : {link.megabits_out, link.megabits_in})
      html += text("<div style=\"width: {:.0f}%\"></div>", 100 * rate / fastest);
    html += text("</td><td>{:.0f} and {:.0f}</td><td>{:.1f}%</td><td>{:.2f} ms</td></tr>", link.megabits_out,
                 link.megabits_in, 100 * link.resent_share, static_cast<double>(link.round_trip_us) / 1000);
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string render_html(const Job& job, const Outcome& outcome) {
  std::string html = std::string(page_head) + heading(job, outcome) + unchecked_hosts(job, outcome) +
                     findings(job, outcome) + host_groups(job, outcome);
  html += speed_chart(job, outcome.speeds);
  if (!outcome.networks.empty())
    html +=
        "<h2>Reachability</h2>\n"
        "<p class=\"quiet\">Connections that worked. Hosts that behave alike share a row.</p>\n";
  for (const auto& network : outcome.networks) html += reachability(job, network);
  return html + "</body></html>\n";
}

}  // namespace cc
