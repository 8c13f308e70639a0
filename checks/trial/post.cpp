// The files through which the head instructs a rank's stand-in, and the stand-in reports back.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "trial/host.hpp"

namespace cc::checks::trial {

// Process ids repeat where each rank has a container of its own, so the id has a random part.
Post::Post(Folder the_folder, const std::string& attempt_name, const std::string& the_id)
    : folder(std::move(the_folder)),
      attempt(folder.of_attempt(attempt_name)),
      id(the_id.empty() ? text("{}x{}", getpid(), random_token().substr(0, 8)) : the_id),
      lock_(open(folder.own("lock").c_str(), O_RDONLY | O_CLOEXEC)) {}

bool Post::wait_until(const std::function<bool()>& condition, Millis between_looks) const {
  while (lock_ && flock(lock_.get(), LOCK_SH | LOCK_NB) != 0) {
    if (condition()) return true;
    usleep(static_cast<useconds_t>(between_looks.count() * 1000));
  }
  return false;
}

void Post::capture_output() const {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  const int output = open(output_file().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output, stream);
}

NoArguments brief_host(const Briefing& briefing, OperationContext& /*context*/) {
  const Folder folder = Folder::of(briefing.attempt.mark);
  append_to(folder.of_attempt(briefing.attempt.name) + "/briefing", encode(briefing).dump());
  for (std::size_t program = 0; program < briefing.entrances.size(); ++program) {
    const Entrance& entrance = briefing.entrances[program];
    if (entrance.by_consent && entrance.opening.empty())
      folder.link_stand_in(
          text("{}/{}{}.{}", folder.path(), named_stand_in_prefix, briefing.attempt.name, program));
  }
  return {};
}

// Only the first rank to see the program well, and the first to see it ill, take the time to digest it.
void record_sighting(const Post& post, Sighting sighting) {
  const Binary& binary = sighting.binary;
  const bool is_well = binary.presence == Presence::runnable && binary.missing_modules.empty();
  const std::string file =
      text("{}/sighting-{}-{}", post.attempt, sighting.program, is_well ? "well" : "ill");
  const Fd claim(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!claim) return;
  digest_files(false, sighting.binary);
  if (!binary.mpi_library.empty()) sighting.library = read_library(binary.mpi_library);
  write_all(claim.get(), encode(sighting).dump() + "\n");
}

// For each program, "ill" sorts before "well", and so is the one that is kept.
Sightings read_sightings(const Attempt& attempt, OperationContext& /*context*/) {
  Sightings found;
  for (const auto& file : Root().glob(Folder::of(attempt.mark).own(attempt.name) + "/sighting-*")) {
    const std::string content = Root().read(file).value_or("");
    if (!content.ends_with("\n")) continue;
    auto sighting = decode<Sighting>(Value::parse(content));
    if (found.programs.empty() || found.programs.back().program != sighting.program)
      found.programs.push_back(std::move(sighting));
  }
  return found;
}

}  // namespace cc::checks::trial
