// The disk quotas that the kernel would hold against a new file in a folder.
#include <fcntl.h>
#include <linux/dqblk_xfs.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "lib/base/digest.hpp"
#include "paths/host.hpp"

namespace cc::checks::paths {
namespace {

// quotactl_fd came with Linux 5.14, and has this number on every architecture that we run on.
constexpr long quotactl_fd_call = 443;
constexpr std::uint64_t quota_block = 1024;

// Asks by the folder where the kernel can, since the device may have no file here.
bool ask_kernel(const Fd& folder, const Mount& mount, int command, int kind, unsigned id, void* answer) {
  const unsigned request = QCMD(static_cast<unsigned>(command), static_cast<unsigned>(kind));
  if (syscall(quotactl_fd_call, folder.get(), request, id, answer) == 0) return true;
  return mount.source.starts_with("/dev/") &&
         syscall(SYS_quotactl, request, mount.source.c_str(), id, answer) == 0;
}

// What may still be used; nothing if there is no limit. A soft limit binds only once its grace has run out.
std::optional<std::uint64_t> left_under(std::uint64_t hard, std::uint64_t soft, std::uint64_t grace_ends,
                                        std::uint64_t used) {
  const bool is_overdue = grace_ends != 0 && grace_ends <= static_cast<std::uint64_t>(std::time(nullptr));
  if (soft != 0 && used >= soft && is_overdue) return 0;
  if (hard == 0) return std::nullopt;
  return hard - std::min(used, hard);
}

void tighten(Quota& quota, const dqblk& limits, std::int64_t plenty) {
  const auto bytes = left_under(limits.dqb_bhardlimit * quota_block, limits.dqb_bsoftlimit * quota_block,
                                limits.dqb_btime, limits.dqb_curspace);
  if (bytes) quota.bytes_left = capped(*bytes, quota.bytes_left.value_or(plenty));
  if (left_under(limits.dqb_ihardlimit, limits.dqb_isoftlimit, limits.dqb_itime, limits.dqb_curinodes) == 0U)
    quota.out_of_files = true;
}

}  // namespace

bool write_nameless_file(const std::string& folder, bool may_borrow_name) {
  constexpr std::size_t one_block = 4096;
  std::signal(SIGXFSZ, SIG_IGN);
  Fd file(open(folder.c_str(), O_TMPFILE | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  if (!file && may_borrow_name && (errno == EOPNOTSUPP || errno == EISDIR)) {
    const std::string name = text("{}/.clustercheck-quota-{}", folder, random_token());
    file = Fd(open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    if (file && unlink(name.c_str()) != 0)
      throw Error("cannot remove the empty file {}: {}", name, errno_text());
  }
  // A server may refuse the data only when they reach it.
  return file && write_all(file.get(), std::string(one_block, 'x')) &&
         (!may_borrow_name || fdatasync(file.get()) == 0);
}

// Only root may ask for a project's quota, but statvfs already shows that one to everybody.
Quota read_quota(const std::string& folder, const Mount& mount, std::int64_t plenty) {
  const Fd place(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct stat status {};
  fs_quota_stat state{};
  if (fstat(place.get(), &status) != 0 || !ask_kernel(place, mount, Q_XGETQSTAT, USRQUOTA, 0, &state))
    return {};
  Quota quota{.is_known = true};
  if (geteuid() == 0) return quota;  // root may exceed the limits
  const auto apply_limits = [&](unsigned enforced, int kind, unsigned id) {
    dqblk limits{};
    if ((state.qs_flags & enforced) != 0 && ask_kernel(place, mount, Q_GETQUOTA, kind, id, &limits))
      tighten(quota, limits, plenty);
  };
  apply_limits(FS_QUOTA_UDQ_ENFD, USRQUOTA, geteuid());
  apply_limits(FS_QUOTA_GDQ_ENFD, GRPQUOTA, (status.st_mode & S_ISGID) != 0 ? status.st_gid : getegid());
  return quota;
}

}  // namespace cc::checks::paths
