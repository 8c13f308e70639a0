// The files through which the head instructs a rank's stand-in, and the stand-in reports back.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

// A child looks at the files, since one may lie on a mount that hangs.
void look_for_inputs(const Strings& command, ProgramSighting& sighting) {
  std::vector<Argument> inputs = possible_inputs(command.front(), {command.begin() + 1, command.end()});
  inputs.resize(std::min(inputs.size(), most_candidates));
  const auto look = [&] {
    std::string signs;
    for (const Argument& input : inputs) signs += Root().exists(input.word) ? '+' : '-';
    return write_all(STDOUT_FILENO, signs) ? 0 : 1;
  };
  const std::string signs = inputs.empty() ? "" : run({.argv = {}, .body = look}, 3s).out;
  sighting.has_seen_inputs = signs.size() == inputs.size();
  for (std::size_t index = 0; index < inputs.size() && sighting.has_seen_inputs; ++index) {
    if (signs[index] == '+')
      sighting.found_inputs.push_back(inputs[index].word);
    else if (!inputs[index].key.empty())
      sighting.missing_inputs.push_back(inputs[index]);
  }
}

}  // namespace

// Process ids repeat where each rank has a container of its own, so the id has a random part.
Post::Post(Folder the_folder, const std::string& attempt_name, const std::string& the_id)
    : folder(std::move(the_folder)),
      attempt(folder.of_attempt(attempt_name)),
      id(the_id.empty() ? text("{}x{}", getpid(), random_token().substr(0, 8)) : the_id),
      lock_(open(folder.own("lock").c_str(), O_RDONLY | O_CLOEXEC)) {}

std::string Post::reported(const std::string& word) const {
  return before(after("\n" + Root().read(report_file()).value_or(""), "\n" + word + " "), "\n");
}

bool Post::wait_until(const std::function<bool()>& condition, Millis between_looks) const {
  while (lock_ && flock(lock_.get(), LOCK_SH | LOCK_NB) != 0) {
    if (condition()) return true;
    usleep(static_cast<useconds_t>(between_looks.count() * 1000));
  }
  return false;
}

void Post::capture_output() const {
  const int output = open(output_file().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output, stream);
}

NoArguments brief_host(const Briefing& briefing, OperationContext& /*context*/) {
  const Folder folder = Folder::of(briefing.attempt.mark);
  append_to(folder.of_attempt(briefing.attempt.name) + "/briefing", encode(briefing).dump());
  for (std::size_t program = 0; program < briefing.entrances.size(); ++program) {
    const Entrance& entrance = briefing.entrances[program];
    if (!entrance.by_consent || !entrance.opening.empty()) continue;
    const std::string link =
        text("{}/{}{}.{}", folder.path(), named_stand_in_prefix, briefing.attempt.name, program);
    folder.link_stand_in(link);
    folder.write_script_for(link);
  }
  return {};
}

// Only the first rank to see the program well, and the first to see it ill, take the time to digest it.
void record_sighting(const Post& post, ProgramSighting sighting, const Strings& command) {
  const Binary& binary = sighting.binary;
  const bool is_well = binary.presence == Presence::runnable && binary.missing_modules.empty();
  const std::string file =
      text("{}/sighting-{}-{}", post.attempt, sighting.program, is_well ? "well" : "ill");
  const Fd claim(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!claim) return;
  digest_files(false, sighting.binary);
  if (!binary.mpi_library.empty()) sighting.library = read_library(binary.mpi_library);
  if (!command.empty()) look_for_inputs(look_through_wrappers(command).command, sighting);
  write_all(claim.get(), encode(sighting).dump() + "\n");
}

// For each program, "ill" sorts before "well", and so is the one that is kept.
ProgramSightings read_sightings(const Attempt& attempt, OperationContext& /*context*/) {
  ProgramSightings found;
  for (const auto& file : Root().glob(Folder::of(attempt.mark).own(attempt.name) + "/sighting-*")) {
    const std::string content = Root().read(file).value_or("");
    if (!content.ends_with("\n")) continue;
    auto sighting = decode<ProgramSighting>(Value::parse(content));
    if (found.programs.empty() || found.programs.back().program != sighting.program)
      found.programs.push_back(std::move(sighting));
  }
  return found;
}

}  // namespace cc::trial
