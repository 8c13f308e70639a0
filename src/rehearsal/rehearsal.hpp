// Runs a command where it can change nothing. docs/safety.md says what runs, and docs/architecture.md how.
#pragma once

#include "lib/process/process.hpp"
#include "rehearsal/transcript.hpp"

namespace cc::rehearsal {

// docs/safety.md states these.
namespace caps {
constexpr Millis time = 20s;
constexpr std::int64_t memory = 2LL << 30, scratch = 256LL << 20, file = 64LL << 20;
constexpr std::size_t processes = 200, threads = 1000, made_files = 20'000, names = 500'000, launches = 5000;
}  // namespace caps

// docs/safety.md says what each holds by itself. Only the tests' own program switches one off.
struct Nets {
  bool seccomp = true, landlock = true;
};

// A file or folder that the script is to find, whatever is really there.
struct Prop {
  std::string path;
  std::optional<std::string> content = {};  // nothing for a folder
  std::string shown_as = {};                // for a script of the user's, its name in reports
};

struct Stage {
  Strings command;
  std::string directory;
  Variables environment;
  std::vector<Prop> props = {};
  Millis limit = caps::time;
  Nets nets = {};
};

class Rehearsal {
 public:
  explicit Rehearsal(const Stage& stage);
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  // Removes the scratch folder, and with it the copies that the transcript names.
  ~Rehearsal();

  Transcript transcript;

 private:
  std::optional<Process> sweeper_;
};

}  // namespace cc::rehearsal
