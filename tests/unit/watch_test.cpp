// --watch: what follows from a row of looks, and what launchers say of a death.
#include "support.hpp"
#include "watch/course.hpp"

using namespace cc;

namespace {

// Each look is a letter: advancing, quiet, probably stuck, stuck, Stuck at another place, or a gap. Returns a
// letter for each too: r for a report, e for the job's end, and else a dot.
std::string decisions(std::string_view looks, Millis interval) {
  Course course(interval, /*ends_stuck_job=*/true);
  Clock::time_point now;
  std::string letters;
  for (const char look : looks) {
    now += course.next_pause();
    JobPicture picture;
    picture.state = look == 'a'                  ? JobState::advancing
                    : look == 's' || look == 'S' ? JobState::stuck
                                                 : JobState::quiet;
    picture.shows_progress = look == 'a';
    picture.is_probably_stuck = look == 'p';
    picture.mark = look == 'S' ? "there" : "here";
    if (look == '-') course.note_gap();
    const Course::Decision decision = look == '-' ? Course::Decision{} : course.note_look(picture, now);
    letters += decision.ends_job ? 'e' : decision.reports ? 'r' : '.';
  }
  return letters;
}

std::string told_in(std::string_view output) {
  const auto death = death_in(output);
  return death ? describe_end({*death}, death->host) : "";
}

}  // namespace

TEST_CASE("watch: a job is reported once, and ended only if it stays stuck at one place") {
  CHECK_EQ(decisions("asss", 2s), "..re");
  CHECK_EQ(decisions("sasasa", 2s), "......");
  CHECK_EQ(decisions("sSsSsS", 2s), "......");
  CHECK_EQ(decisions("ss-ssqs", 2s), ".r.....");
  CHECK_EQ(decisions("ssass", 2s), ".r..r");
  CHECK_EQ(decisions("qqqqqq", 300s), "......");
  // The look that confirms the first comes early, and does not shorten the time that the job is given.
  CHECK_EQ(decisions("ssss", 300s), ".r.e");
}

TEST_CASE("watch: a job that is stopped as a whole is reported, and not ended") {
  Course course(2s, /*ends_stuck_job=*/true);
  JobPicture picture;
  picture.state = JobState::stuck;
  picture.is_suspended = true;
  for (int look = 0; look < 9; ++look)
    CHECK_FALSE(course.note_look(picture, Clock::time_point() + look * 2s).ends_job);
  CHECK(course.has_reported());
}

TEST_CASE("watch: a doubt is told only once it has lasted, and never ends the job") {
  CHECK_EQ(decisions("pppppp", 2s), "......");
  CHECK_EQ(decisions("pppppp", 300s), "..r...");
  CHECK_EQ(decisions("pppsss", 300s), "..rr.e");
}

TEST_CASE("watch: what launchers print of a death") {
  CHECK_EQ(told_in("prterun noticed that process rank 2 with PID 18 on node node2 exited on\nsignal 11 "
                   "(Segmentation fault)."),
           "rank 2 on node2 was killed by signal 11 (segmentation fault)");
  CHECK_EQ(told_in("The first process to do so was:\n\n  Process name: [[47916,1],1]\n  Exit code:    3\n"),
           "rank 1 exited with status 3");
  CHECK_EQ(told_in("MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD\nwith errorcode 5.\n"),
           "rank 3 exited with status 5");
  CHECK_EQ(told_in("srun: error: node-3: tasks 2-3: Illegal instruction (core dumped)\nsrun: error: n1: task "
                   "0: Terminated\n"),
           "rank 2 on node-3 was killed by signal 4 (illegal instruction)");
  CHECK_EQ(told_in("srun: error: n1: task 0: Out Of Memory\r\n"),
           "rank 0 on n1 was killed for lack of memory");
  CHECK_EQ(told_in("srun: error: Unable to create step for job 1: Killed\nall is well\n"), "");
  const auto intels = [](int rank, int signal) {
    return text(
        "=====\n=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n=   RANK {0} PID 57 RUNNING AT "
        "n{0}\n"
        "=   KILLED BY SIGNAL: {1} (Words)\n=====\n",
        rank, signal);
  };
  CHECK_EQ(told_in(intels(0, 9) + intels(1, 4)), "rank 1 on n1 was killed by signal 4 (illegal instruction)");
  CHECK_EQ(told_in(intels(0, 9) + intels(1, 9)), "a rank was killed by signal 9 (killed)");
}
