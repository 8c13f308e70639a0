// The side of the jail that is outside the nets: it makes the scratch folder, and removes it.
#include "rehearsal/rehearsal.hpp"

#include <unistd.h>

#include <filesystem>

#include "rehearsal/supervisor.hpp"

namespace cc::rehearsal {
namespace {

constexpr Millis patience = 3s;

// A scheduler may have killed a run together with its sweeper.
void remove_stale_folders(const std::string& start) {
  std::error_code failure;
  for (const auto& folder : Root().glob(start + "??????"))
    if (is_private_folder(folder) &&
        std::filesystem::last_write_time(folder, failure) <
            std::filesystem::file_time_type::clock::now() - 24h &&
        !failure)
      std::filesystem::remove_all(folder, failure);
}

std::string make_scratch_folder() {
  for (const std::string& place : {environment("TMPDIR"), std::string("/tmp")}) {
    if (!place.starts_with("/") || !Root().exists(place)) continue;
    const std::string start = Root().resolve(place).value_or(place) + "/.clustercheck-rehearsal-";
    remove_stale_folders(start);
    if (std::string folder = start + "XXXXXX"; mkdtemp(folder.data()) != nullptr) return folder;
  }
  throw Error("no scratch folder can be made in /tmp: {}", errno_text());
}

// Its input ends however clustercheck does. The folder holds no link, so nothing else can be reached.
int sweep(const std::string& folder) {
  for (std::string unused; read_some(STDIN_FILENO, unused);) continue;
  std::error_code failure;
  // A supervisor that is just being killed may yet add a file.
  for (int attempt = 0; attempt < 3 && Root().exists(folder); ++attempt)
    std::filesystem::remove_all(folder, failure);
  return 0;
}

}  // namespace

Rehearsal::Rehearsal(const Stage& stage) {
  const std::string folder = make_scratch_folder();
  sweeper_.emplace(
      Command{.argv = {}, .detached = true, .stop_signal = no_signal, .body = [&] { return sweep(folder); }});
  const auto body = [&] { return write_all(STDOUT_FILENO, encode(supervise(stage, folder)).dump()) ? 0 : 1; };
  const Output told = run({.argv = {}, .detached = true, .body = body}, stage.limit + patience, 1U << 30U);
  if (told.ok())
    transcript = decode<Transcript>(Value::parse(told.out));
  else if (told.status)
    transcript.obstacle = text("the jail's supervisor ended with status {}", *told.status);
  else
    transcript.obstacle = "a file that the script uses does not respond";
}

Rehearsal::~Rehearsal() {
  sweeper_->in.close();
  for (const auto deadline = Clock::now() + patience; !sweeper_->status() && Clock::now() < deadline;)
    usleep(200);
}

}  // namespace cc::rehearsal
