#include "lib/program/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "lib/base/files.hpp"

namespace cc {
namespace {

constexpr std::size_t most_lines = 6, longest_line = 320;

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

bool is_always_harmless(const std::string& line) {
  return contains_any(lower(line),
                      {"permanently added", "authorization required", "no protocol specified", "setlocale",
                       "x11 forwarding", "warning: setpgid", "initializing an openfabrics device",
                       "unable to find any relevant network interfaces", "is deprecated", "sent help message",
                       "to see all help", "*** unknown error", "*** mpi_errors_are_fatal"});
}

bool is_mere_warning(const std::string& line) {
  const std::string lowered = lower(line);
  return lowered.starts_with("warning:") || contains_any(lowered, {"] warning:", ": warning:", " ucx warn "});
}

// A paragraph that tells the user what to do, and not just where to read or to complain.
bool is_advice(const std::string& paragraph) {
  const std::string lowered = lower(paragraph);
  // The entries of a list are guesses at the cause.
  return !paragraph.starts_with("*") &&
         contains_any(lowered, {"please ", "you can ", "you may ", "you should ", "try ", "either request",
                                "did you mean", "make sure", "be sure", "consider "}) &&
         !contains_any(lowered, {"developer", "report th", "faq", "mailing list", "contact", "--help"});
}

// Open MPI frames its messages. Their first paragraph, their labelled values and their advice say it all.
Strings essence_of_box(const Strings& lines) {
  Strings paragraphs(1);
  Strings values;
  for (const auto& line : lines) {
    if (line.empty() && !paragraphs.back().empty())
      paragraphs.emplace_back();
    else if (paragraphs.size() > 1 && is_labelled_value(line))
      values.push_back(line);
    else if (!line.empty())
      paragraphs.back() += (paragraphs.back().empty() ? "" : " ") + line;
  }
  // This message follows the loss of any daemon, and names a host that has nothing to do with the loss.
  if (contains(paragraphs.front(), "does not know how to route")) return {};
  // This one opens with a long apology, and ends with the step that failed.
  if (contains(paragraphs.front(), "failed for some reason"))
    for (const auto& paragraph : paragraphs)
      if (contains(paragraph, " --> ")) return {paragraph};
  Strings essence{paragraphs.front(), join(values, "; ")};
  const auto advice = std::find_if(paragraphs.begin() + 1, paragraphs.end(), is_advice);
  if (advice != paragraphs.end()) essence.push_back(*advice);
  std::erase(essence, "");
  return essence;
}

class LineSorter {
 public:
  void add_box(const Strings& lines) {
    const Strings essence = essence_of_box(lines);
    if (essence.empty() || is_always_harmless(essence.front())) return;
    append(is_mere_warning(essence.front()) ? warnings_ : trouble_, essence);
  }

  void add_line(const std::string& line) {
    // Apptainer's remarks sound like trouble.
    if (line.empty() || line.starts_with("INFO: ") || is_always_harmless(line)) return;
    const bool advises_on_trouble = !trouble_.empty() && is_advice(line);
    if (is_mere_warning(line))
      warnings_.push_back(line);
    else
      (sounds_like_trouble(line) || advises_on_trouble ? trouble_ : plain_).push_back(line);
  }

  // A warning may still be the cause, as when a parameter is ignored for its invalid value.
  Strings decisive(LastWords last_words) const {
    Strings lines = trouble_;
    if (lines.empty() && last_words == LastWords::count)
      lines.assign(plain_.end() - std::min<long>(3, std::ssize(plain_)), plain_.end());
    const bool takes_any = lines.empty();
    for (const auto& warning : warnings_)
      if (takes_any || sounds_like_trouble(warning)) lines.push_back(warning);
    return lines;
  }

 private:
  Strings trouble_, plain_, warnings_;
};

}  // namespace

std::optional<std::string> end_of_file(const std::string& path, std::int64_t start) {
  constexpr std::int64_t most_bytes = 64 << 10;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const std::int64_t length = status.st_size - (start <= status.st_size ? start : 0);
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string bytes(std::min(length, most_bytes), '\0');
  bytes.resize(std::max<ssize_t>(
      0, pread(file.get(), bytes.data(), bytes.size(), status.st_size - std::ssize(bytes))));
  return length > most_bytes ? after(bytes, "\n") : bytes;
}

Strings decisive_lines(std::string_view output, LastWords last_words) {
  LineSorter sorter;
  std::optional<Strings> box;
  for (std::size_t start = 0, end = 0; start < output.size(); start = end + 1) {
    end = std::min(output.find('\n', start), output.size());
    const std::string line = join(split(output.substr(start, end - start)), " ");
    if (is_rule(line)) {
      if (box) sorter.add_box(*box);
      box = box ? std::nullopt : std::optional(Strings{});
    } else if (box) {
      box->push_back(line);
    } else {
      sorter.add_line(line);
    }
  }
  if (box) sorter.add_box(*box);
  Strings lines;
  std::set<std::string> gists;
  for (const auto& line : sorter.decisive(last_words))
    if (lines.size() < most_lines && gists.insert(gist_of(line)).second)
      lines.push_back(shorten(line, longest_line));
  return lines;
}

}  // namespace cc
