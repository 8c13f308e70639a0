#include "lib/process/sandbox.hpp"

#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "lib/process/sandbox_root.hpp"

namespace cc {
namespace {

constexpr uid_t nobody = 65534;

// Root in a container may have only some ids, or only its own.
bool can_become(uid_t id) {
  return geteuid() == 0 && any_in(Root().config_lines("/proc/self/uid_map"), [&](const std::string& line) {
           const Strings range = split(line);
           const std::int64_t first = to_integer(range.front()).value_or(0);
           return id >= first && id - first < to_integer(range.back()).value_or(0);
         });
}

// A change of user clears the signal that comes when the parent ends.
void become(uid_t id, int stop_signal) {
  if (geteuid() == 0)
    require_success(setgroups(0, nullptr) != 0 || setresgid(id, id, id) != 0 ? -1 : setresuid(id, id, id),
                    "cannot give up root");
  require_success(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up set-uid programs");
  prctl(PR_SET_PDEATHSIG, stop_signal);
}

void write_setting(const std::string& path, const std::string& content) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  require_success(file && write_all(file.get(), content) ? 0 : -1, "user namespaces cannot be set up here");
}

void make_namespaces() {
  constexpr int all_but_user = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;
  if (can_become(sandbox_user)) {
    require_success(unshare(all_but_user),
                    "root may not make namespaces here, as in a container without privileges");
    return;
  }
  const std::string user = text("{} {} 1", sandbox_user, geteuid());
  const std::string group = text("{} {} 1", sandbox_user, getegid());
  require_success(unshare(all_but_user | CLONE_NEWUSER),
                  "without root it takes user namespaces, which are refused here");
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", user);
  write_setting("/proc/self/gid_map", group);
}

// Only a child enters the new namespace of processes.
void continue_in_child() {
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  require_success(child, "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

void set_up_network() {
  const std::string name = sandbox_host;
  require_success(sethostname(name.data(), name.size()), "cannot name the host");
  const Fd any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{{"lo"}, {}};
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  require_success(ioctl(any_socket.get(), SIOCSIFFLAGS, &loopback), "cannot bring loopback up");
}

}  // namespace

Account enter_sandbox(const std::string& image, const Strings& folders) {
  make_namespaces();
  continue_in_child();
  set_up_network();
  Account account{"clustercheck", "/run/home"};
  umask(022);
  change_root_to(image, account, folders);
  become(sandbox_user, SIGKILL);
  require_success(chdir(account.home.c_str()), "an ordinary user cannot enter the image");
  return account;
}

Account give_up_root() {
  const bool is_root = geteuid() == 0;
  if (is_root && !can_become(nobody)) throw Error("root cannot become another user here");
  require_success(chdir("/"), "cannot enter /");
  become(nobody, SIGTERM);
  // The image's profile may write to a home.
  return {is_root ? "nobody" : environment("USER"), "/nonexistent"};
}

}  // namespace cc
