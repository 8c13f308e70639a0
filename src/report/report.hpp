// Reports. Every format escapes what a host or user wrote, so that it stays plain text.
#pragma once

#include "model/outcome.hpp"

namespace cc {

CC_ENUM(Format, text, json, junit, nagios, prometheus, html)

struct Style {
  bool colour = false, verbose = false, quiet = false;
  std::size_t width = 0;  // of the terminal; with 0, sentences are not wrapped
};

std::string render(Format format, const Job& job, const Outcome& outcome, const Style& style);

std::string render_text(const Job& job, const Outcome& outcome, const Style& style);
std::string render_json(const Job& job, const Outcome& outcome);
std::string render_junit(const Job& job, const Outcome& outcome);
std::string render_nagios(const Job& job, const Outcome& outcome);
std::string render_prometheus(const Job& job, const Outcome& outcome);
std::string render_html(const Job& job, const Outcome& outcome);

// A shell script with the repairs, by host and by who must run them.
std::string render_fixes(const Job& job, const Outcome& outcome);

int nagios_status(const Outcome& outcome);
std::string nagios_unknown(const std::string& reason);

// "2 errors and 1 warning on 4 hosts". It says "No problems" only if nothing is unseen.
std::string tally(const Job& job, const Outcome& outcome);
// Why checks are incomplete, each reason once.
Strings reasons_for_gaps(const Outcome& outcome);
// "a trial launch of 8 ranks on 4 hosts passed", or that nothing was launched.
std::string launch_account(const Job& job, const Outcome& outcome);
// What --hung saw, as lines of label and text. Unless `in_full`, they fit a screen whatever the job's size.
std::vector<Detail> lines_of(const JobPicture& picture, bool in_full);
// The launches of a rehearsal, and what it has skipped.
std::vector<Detail> lines_of(const ScriptRecord& script, bool in_full);
// What came of trying the corrected line, as a sentence; "" if there is no such line.
std::string correction_account(const Outcome& outcome);
// "3 of 12 pairs failed", or what else the check says that it covered.
std::string coverage_of(const CheckOutcome& check);
// The lines under a finding's message, as label and text.
std::vector<Detail> detail_lines(const Job& job, const Finding& finding);
// Safe as XML or HTML text and attribute value.
std::string markup(std::string_view value);

}  // namespace cc
