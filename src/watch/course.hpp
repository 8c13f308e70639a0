// For --watch: what follows from the looks so far. It only decides, and knows no process.
#pragma once

#include "clustercheck/finding.hpp"
#include "lib/process/process.hpp"

namespace cc {

class Course {
 public:
  Course(Millis interval, bool ends_stuck_job) : interval_(interval), ends_stuck_job_(ends_stuck_job) {}

  struct Decision {
    bool reports = false, ends_job = false;
  };
  Decision note_look(const JobPicture& picture, Clock::time_point now);
  void note_progress();
  // A look has failed, or was left out. The looks before it and after it are not in a row.
  void note_gap() { suspicion_.reset(); }

  Millis next_pause() const;
  // Whether the next look may lead to a report or to the job's end, and so needs the ordinary checks too.
  bool needs_all_checks() const;
  Standstill standstill(Clock::time_point now) const;
  bool has_reported() const { return reported_ != Reported::nothing; }

 private:
  // Looks in a row at which the job may have been stuck, and had not moved.
  struct Suspicion {
    std::string mark;
    Clock::time_point since, stuck_since = {};
    int looks = 0, stuck_looks = 0;
  };
  enum class Reported { nothing, warning, stuck };

  Millis interval_;
  bool ends_stuck_job_;
  std::optional<Suspicion> suspicion_;
  Reported reported_ = Reported::nothing;
};

}  // namespace cc
