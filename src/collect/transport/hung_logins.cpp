#include "collect/transport/hung_logins.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/files.hpp"

namespace cc {
namespace {

// Not under $TMPDIR, which may be another folder at each run, nor in the home, which may be what hangs.
Strings possible_folders() {
  Strings folders;
  for (const char* base : {"/tmp", "/var/tmp", "/dev/shm"})
    folders.push_back(text("{}/.clustercheck-hung-logins-{}", base, geteuid()));
  return folders;
}

}  // namespace

HungLogins::HungLogins() {
  for (const auto& folder : possible_folders())
    if (is_private_folder(folder)) append(remembered_, Root().list(folder));
}

void HungLogins::remember(const std::string& destination) {
  for (const auto& folder : possible_folders()) {
    mkdir(folder.c_str(), 0700);
    const std::string note = folder + "/" + note_of(destination);
    if (is_private_folder(folder) && Fd(open(note.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600))) return;
  }
}

void HungLogins::forget(const std::string& destination) const {
  for (const auto& folder : possible_folders()) {
    if (!has_hung(destination) || !is_private_folder(folder)) continue;
    unlink((folder + "/" + note_of(destination)).c_str());
    rmdir(folder.c_str());
  }
}

}  // namespace cc
