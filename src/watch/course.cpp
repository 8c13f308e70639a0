#include "watch/course.hpp"

namespace cc {
namespace {

constexpr int looks_to_end = 3, looks_to_warn = 3;
// Healthy jobs wait for their input, a server or a transfer all the time, but seldom for this long.
constexpr auto time_to_warn = 1min;
constexpr Millis time_to_confirm = 10s;

// Also where only the ordinary checks can tell.
bool may_be_stuck(const JobPicture& picture) {
  return picture.state == JobState::stuck || picture.is_probably_stuck ||
         (!picture.shows_progress && (picture.all_ranks_wait || picture.has_lost_connection)) ||
         (picture.is_overdue && !picture.awaited_hosts.empty());
}

}  // namespace

Course::Decision Course::note_look(const JobPicture& picture, Clock::time_point now) {
  if (picture.shows_progress) note_progress();
  if (!may_be_stuck(picture)) {
    suspicion_.reset();
    return {};
  }
  if (!suspicion_ || suspicion_->mark != picture.mark) suspicion_ = Suspicion{picture.mark, now};
  Suspicion& suspicion = *suspicion_;
  const bool is_stuck = picture.state == JobState::stuck;
  ++suspicion.looks;
  suspicion.stuck_looks = is_stuck ? suspicion.stuck_looks + 1 : 0;
  if (suspicion.stuck_looks == 1) suspicion.stuck_since = now;

  const bool is_lasting = suspicion.looks >= looks_to_warn && now - suspicion.since >= time_to_warn;
  const Reported due = is_stuck && suspicion.looks > 1           ? Reported::stuck
                       : picture.is_probably_stuck && is_lasting ? Reported::warning
                                                                 : Reported::nothing;
  const Decision decision{.reports = due > reported_,
                          .ends_job = ends_stuck_job_ && !picture.is_suspended &&
                                      suspicion.stuck_looks >= looks_to_end &&
                                      now - suspicion.stuck_since >= (looks_to_end - 1) * interval_};
  reported_ = std::max(reported_, due);
  return decision;
}

void Course::note_progress() {
  suspicion_.reset();
  reported_ = Reported::nothing;
}

Millis Course::next_pause() const {
  const bool awaits_second_look = suspicion_ && suspicion_->looks == 1 && !has_reported();
  return awaits_second_look ? std::min(interval_, time_to_confirm) : interval_;
}

bool Course::needs_all_checks() const {
  return suspicion_ && (reported_ != Reported::stuck || (ends_stuck_job_ && suspicion_->stuck_looks > 0));
}

Standstill Course::standstill(Clock::time_point now) const {
  return suspicion_ ? Standstill{suspicion_->mark, (now - suspicion_->since) / 1s} : Standstill{};
}

}  // namespace cc
