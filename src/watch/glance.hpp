// For --watch: whether the ranks on the launcher's own host have worked since the last time. If they have,
// no node needs a login or a step.
#pragma once

#include "config/options.hpp"
#include "hung/meters.hpp"

namespace cc {

class Glances {
 public:
  // Counts from the launch, or else from the first call.
  explicit Glances(bool is_at_launch) {
    if (is_at_launch) last_.emplace();
  }

  // Takes the options of a look. False also if that cannot be seen.
  bool has_job_advanced(const Options& options);

 private:
  struct Glance {
    RunningJob job;
    checks::hung::Totals totals;
    CC_FIELDS(job, totals)
  };
  Glance take(const Options& options) const;

  std::optional<Glance> last_;
  Clock::time_point last_time_ = Clock::now();
};

}  // namespace cc
