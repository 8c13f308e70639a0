#include "cli/live_view.hpp"

#include <unistd.h>

#include "cli/outputs.hpp"

namespace cc {

// A line that wraps could not be replaced.
void LiveView::write(const std::string& line, const char* ending) {
  const std::size_t width = width_of(STDERR_FILENO);
  has_written_ = true;
  write_all(STDERR_FILENO, text("\r\033[K{}{}", shorten(printable(line), width - 4), ending));
}

void LiveView::show_activity(const std::string& activity) {
  if (has_written_ || !activity.empty()) write(activity, "");
}

void LiveView::show_fault(const Finding& finding) {
  if (finding.severity == Severity::note || finding.unchecked || !finding.waiver.empty()) return;
  bool is_news = false;
  for (const HostId host : finding.hosts.empty() ? HostIds{head_id} : finding.hosts)
    is_news |= shown_.emplace(finding.code, host).second;
  if (is_news) write(text("seen[{}]: {}", finding.code, finding.message), "\n");
}

}  // namespace cc
