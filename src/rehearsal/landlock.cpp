// The second net. It holds the supervisor too, so no mistake in the Tree can reach a real file.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "rehearsal/nets.hpp"

namespace cc::rehearsal {
namespace {

// The kernel's interface, which the headers of older systems lack. The numbers are those of every
// architecture.
constexpr long create_ruleset = 444, add_rule = 445, restrict_self = 446;
constexpr int ask_version = 1, rule_for_path = 1;
constexpr Word write_file = 1U << 1U, to_make_folders = 1U << 7U, to_make_regular_files = 1U << 8U,
               to_make_fifos = 1U << 10U;
constexpr Word remove_and_make = 0x1ff0, refer = 1U << 13U, truncating = 1U << 14U, device_ioctl = 1U << 15U;
constexpr Word bind_and_connect = 3, abstract_sockets_and_signals = 3;
struct Ruleset {
  Word files, network, scopes;
};
struct [[gnu::packed]] PathRule {
  Word allowed;
  int descriptor;
};

void require(bool has_worked) {
  if (!has_worked) throw Error("Landlock is not available here ({})", errno_text());
}

}  // namespace

void enter_landlock(const std::string& scratch_folder, Party party) {
  const long version = syscall(create_ruleset, nullptr, 0, ask_version);
  require(version > 0);
  const auto since = [&](long first, Word rights) { return version >= first ? rights : 0; };
  const Word writing = write_file | since(3, truncating);
  const Ruleset denied{writing | remove_and_make | since(2, refer) | since(5, device_ioctl),
                       since(4, bind_and_connect), since(6, abstract_sockets_and_signals)};
  const Fd ruleset(static_cast<int>(syscall(create_ruleset, &denied, sizeof denied, 0)));
  const auto allow = [&](const std::string& path, Word rights) {
    const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const PathRule rule{rights, file.get()};
    require(syscall(add_rule, ruleset.get(), rule_for_path, &rule, 0) == 0);
  };
  allow(scratch_folder,
        writing | (party == Party::supervisor ? to_make_regular_files | to_make_folders | to_make_fifos : 0));
  allow("/dev/null", writing);
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(restrict_self, ruleset.get(), 0) == 0);
}

}  // namespace cc::rehearsal
