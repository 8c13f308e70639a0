// Picking the lines that matter out of what a launcher or an MPI library printed.
#include "trial/host.hpp"

namespace cc::checks::trial {
namespace {

constexpr std::size_t most_lines = 5, longest_line = 320;

bool is_rule(std::string_view line) {
  return line.size() > 20 && line.find_first_not_of("-=*") == std::string_view::npos;
}

bool sounds_like_trouble(const std::string& line) {
  return contains_any(
      lower(line), {"error",  "fail",    "not found",    "no such",       "unable",   "cannot",   "can't",
                    "denied", "refused", "unrecognized", "unknown",       "invalid",  "abort",    "killed",
                    "fault",  "signal",  "timed out",    "not available", "no space", "too many", "assert"});
}

// As in "  Local host:  node2".
bool is_labelled_value(const std::string& line) {
  const std::string label = before(line, ": ");
  return label != line && split(label).size() <= 4 && !trim(after(line, ": ")).empty();
}

// Open MPI frames its messages. Their first paragraph and their labelled values say it all.
Strings essence_of_box(const Strings& lines) {
  std::string first_paragraph;
  Strings values;
  bool in_first = true;
  for (const auto& line : lines) {
    if (line.empty())
      in_first = in_first && first_paragraph.empty();
    else if (in_first)
      first_paragraph += (first_paragraph.empty() ? "" : " ") + line;
    else if (is_labelled_value(line))
      values.push_back(line);
  }
  // This message follows the loss of any daemon, and names a host that has nothing to do with the loss.
  if (contains(first_paragraph, "does not know how to route")) return {};
  Strings essence{first_paragraph, join(values, "; ")};
  std::erase(essence, "");
  return essence;
}

// Lines of several ranks that differ only in their numbers are one message.
std::string gist_of(std::string line) {
  std::erase_if(line, is_digit);
  return line;
}

}  // namespace

Strings decisive_lines(std::string_view output) {
  Strings chosen;
  Strings plain;
  std::optional<Strings> box;
  for (std::size_t start = 0, end = 0; start < output.size(); start = end + 1) {
    end = std::min(output.find('\n', start), output.size());
    const std::string line = join(split(output.substr(start, end - start)), " ");
    if (is_rule(line)) {
      if (box) append(chosen, essence_of_box(*box));
      box = box ? std::nullopt : std::optional(Strings{});
    } else if (box) {
      box->push_back(line);
    } else if (!line.empty() && !line.starts_with("INFO: ")) {  // Apptainer's remarks sound like trouble
      (sounds_like_trouble(line) ? chosen : plain).push_back(line);
    }
  }
  if (box) append(chosen, essence_of_box(*box));
  if (chosen.empty()) chosen.assign(plain.end() - std::min<long>(3, std::ssize(plain)), plain.end());
  Strings lines;
  std::set<std::string> gists;
  for (const auto& line : chosen)
    if (lines.size() < most_lines && gists.insert(gist_of(line)).second)
      lines.push_back(shorten(line, longest_line));
  return lines;
}

}  // namespace cc::checks::trial
