// The fixes as one shell script. The user runs it on each host that it names, where it does that host's part.
#include "report/report.hpp"

namespace cc {
namespace {

constexpr const char* preamble = R"sh(#!/bin/sh
# Fixes from clustercheck. Read them first: clustercheck has run none of them.
# Run this file on each host below, as the user that is named. It does only the part of that host and user.
# Where a host calls itself otherwise than the list does, give its listed name as the argument.
# Exit status: 0 if all steps worked, 1 if one failed, 3 if no step is for this host and user.

here=${1:-$(uname -n)} steps=0 failures=0
on() {
  for name; do
    [ "$name" = "$here" ] || [ "$name" = "${here%%.*}" ] || [ "${name%%.*}" = "$here" ] && return
  done
  return 1
}
as_root() { [ "$(id -u)" = 0 ]; }
as_user() { [ -z "$user" ] || [ "$(id -un)" = "$user" ]; }
count() {
  status=$?
  steps=$((steps + 1))
  [ $status = 0 ] && return
  failures=$((failures + 1))
  echo "FAILED, with status $status: a step for $1" >&2
}
)sh";

constexpr const char* ending = R"sh(
if [ $steps = 0 ]; then
  echo "Nothing was done: no step is for $(id -un) on $here. The comments in this file say who must do what." >&2
  exit 3
fi
if [ $failures != 0 ]; then
  echo "$failures of $steps steps failed on $here." >&2
  exit 1
fi
echo "Steps done on $here: $steps. Run clustercheck again to see whether they were enough."
)sh";

struct Place {
  HostIds hosts;
  bool needs_root;
  auto operator<=>(const Place&) const = default;
};

// Printable text has no line end, so it cannot leave the comment.
std::string comment(const std::string& indent, const std::string& words) {
  return text("{}# {}\n", indent, printable(words));
}

std::string headline(const Finding& finding) { return text("{}: {}", finding.code, finding.message); }

// A command with a control character in it would not read as it runs.
bool is_usable(const Repair& repair, const Finding& finding) {
  const bool is_wanted = repair.for_hosts.empty() ||
                         any_in(repair.for_hosts, [&](HostId host) { return has(finding.hosts, host); });
  return is_wanted && printable(repair.command) == repair.command;
}

std::string section(const Job& job, const Place& place, const std::string& steps) {
  Strings names = job.names_of(place.hosts);
  const std::string title = text("On {}, as {}", fold_briefly(names),
                                 place.needs_root   ? "root"
                                 : job.user.empty() ? "the job's user"
                                                    : job.user);
  if (has(place.hosts, head_id)) add_once(names, job.head_hostname);
  return text("\n{}if on {} && {}; then\n{}fi\n", comment("", title), printable(shell_join(names)),
              place.needs_root ? "as_root" : "as_user", steps);
}

}  // namespace

std::string render_fixes(const Job& job, const Outcome& outcome) {
  std::map<Place, std::string> steps;
  std::string by_hand;
  for (const Finding& finding : outcome.findings) {
    if (finding.severity == Severity::note || !finding.waiver.empty()) continue;
    std::set<Place> introduced;
    for (const Repair& repair : finding.repairs) {
      const Place place{repair.where.empty() ? finding.hosts : repair.where, repair.needs_root};
      if (!is_usable(repair, finding)) continue;
      if (introduced.insert(place).second) steps[place] += comment("  ", headline(finding));
      steps[place] += text("  (set -e; {}); count {}\n", repair.command, finding.code);
    }
    if (!introduced.empty()) continue;
    by_hand += comment("", headline(finding));
    for (const auto& line : split(finding.fix, "\n")) by_hand += comment("", "  " + line);
  }
  std::string script = text("{}user={}\n", preamble, printable(shell_quote(job.user)));
  for (const auto& [place, commands] : steps) script += section(job, place, commands);
  if (!by_hand.empty()) script += "\n# These need a decision, or a change to the launch command:\n" + by_hand;
  return steps.empty() && by_hand.empty() ? script + "\n# Nothing needs a fix.\n" : script + ending;
}

}  // namespace cc
