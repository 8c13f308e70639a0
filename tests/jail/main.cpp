// The test build of the jail, in which a net can be switched off. It prints the transcript.
//   jail both|seccomp|landlock SECONDS COMMAND...
#include <unistd.h>

#include "lib/process/invocation.hpp"
#include "rehearsal/rehearsal.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace cc;
  const Strings words(argv + 1, argv + argc);
  if (words.size() < 3 || !one_of(words[0], {"both", "seccomp", "landlock"})) return 2;
  const rehearsal::Rehearsal done(
      {.command = {words.begin() + 2, words.end()},
       .directory = Root().resolve(".").value(),
       .environment = whole_environment(),
       .limit = std::chrono::seconds(to_integer(words[1]).value()),
       .nets = {.seccomp = words[0] != "landlock", .landlock = words[0] != "seccomp"}});
  return write_all(STDOUT_FILENO, encode(done.transcript).dump()) ? 0 : 1;
}
