#include "lib/waiting/chain.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "lib/waiting/memory.hpp"
#include "lib/waiting/socket_table.hpp"
#include "lib/waiting/waiting.hpp"

namespace cc {
namespace {

using On = Sleep::On;

bool catches(const ProcessEntry& process, int signal) {
  return (std::strtoull(process.field("status", "SigCgt").c_str(), nullptr, 16) >> (signal - 1) & 1U) != 0;
}

// Such a handler may post a semaphore. MPICH installs one for SIGUSR1 itself.
bool catches_alarms(const ProcessEntry& process) {
  const auto is_mpich = [](const Mapping& mapping) {
    return contains_any(mapping.path, {"/libmpich", "/libmpi.so.12"});
  };
  return catches(process, SIGALRM) || catches(process, SIGUSR2) || catches(process, SIGCHLD) ||
         (catches(process, SIGUSR1) && !any_in(mappings_of(process.id), is_mpich));
}

// For a sleep that leads to no other process.
Outlook outlook_of(const ProcessEntry& waiter, const Sleep& sleep) {
  constexpr std::int64_t day = 86400;
  if (sleep.on == On::timer)
    return sleep.seconds >= day ? Outlook::never : sleep.is_long() ? Outlook::unknown : Outlook::moves;
  // A process whose last child has just ended is about to wake.
  if (sleep.on == On::nothing || sleep.on == On::child) return Outlook::moves;
  // "sleep infinity" waits for a signal, and any would end it.
  const bool needs_help = sleep.on == On::stop || (sleep.on == On::signal && waiter.name == "sleep") ||
                          (sleep.on == On::futex && !catches_alarms(waiter));
  return needs_help ? Outlook::never : Outlook::unknown;
}

void keep_better(std::optional<WaitChain>& best, WaitChain chain) {
  if (!best || chain.outlook > best->outlook) best = std::move(chain);
}

}  // namespace

WaitFollower::WaitFollower(std::set<pid_t> ranks, std::set<pid_t> relays)
    : ranks_(std::move(ranks)), relays_(std::move(relays)) {
  std::erase_if(all_,
                [&](const ProcessEntry& process) { return process.has_ended || process.is_kernel_thread; });
}

WaitChain WaitFollower::follow(const ProcessEntry& waiter, const Sleep& sleep) {
  visited_.clear();
  return chain_from(waiter, sleep);
}

WaitChain WaitFollower::chain_from(const ProcessEntry& waiter, const Sleep& sleep) {
  constexpr std::size_t most_links = 8;
  const Processes holders = holders_of(waiter, sleep);
  std::optional<WaitChain> best;
  for (const ProcessEntry& holder : holders) keep_better(best, follow_holder(holder));
  WaitChain chain = best.value_or(WaitChain{.outlook = outlook_of(waiter, sleep)});
  // A stand-in for a reader, as in "| sleep 600", ends without having read anything.
  const auto only_sleeps = [](const ProcessEntry& holder) { return holder.name == "sleep"; };
  if (sleep.on == On::writing && best && all_in(holders, only_sleeps)) chain.outlook = Outlook::never;
  if (chain.links.size() == most_links) chain.links.erase(chain.links.begin());
  chain.links.insert(chain.links.begin(), {waiter.id, waiter.name, sleep});
  return chain;
}

WaitChain WaitFollower::follow_holder(const ProcessEntry& holder) {
  if (ranks_.contains(holder.id)) return {.outlook = Outlook::with_rank, .rank = holder.id};
  if (relays_.contains(holder.id)) return {.outlook = Outlook::unknown};
  // Its outlook already counts, where it was first met.
  if (!visited_.insert(holder.id).second) return {};
  std::optional<WaitChain> best;
  for (ProcessEntry thread : threads_of(holder.id)) {
    const Sleep sleep = sleep_of(thread);
    thread.id = holder.id;
    thread.name = holder.name;
    keep_better(best, chain_from(thread, sleep));
    if (best->outlook == Outlook::moves) break;
  }
  return best.value_or(WaitChain{.outlook = Outlook::moves});
}

WaitFollower::Processes WaitFollower::holders_of(const ProcessEntry& waiter, const Sleep& sleep) {
  if (sleep.on == On::reading || sleep.on == On::writing) return other_ends_of(sleep);
  // A shell's `wait` sleeps until a child's signal comes.
  if (sleep.on == On::child || sleep.on == On::signal)
    return without(all_, [&](const ProcessEntry& process) { return process.parent != waiter.id; });
  if (sleep.on != On::lock) return {};
  const auto holder = holder_of_awaited_lock(Root().read("/proc/locks").value_or(""), waiter.id);
  return without(all_, [&](const ProcessEntry& process) { return process.id != holder; });
}

WaitFollower::Processes WaitFollower::other_ends_of(const Sleep& sleep) {
  if (sleep.path.empty() || sleep.is_on_terminal()) return {};
  if (!ends_) index_pipes();
  Processes holders;
  for (const std::size_t index : (*ends_)[{sleep.path, sleep.on == On::reading}])
    holders.push_back(all_[index]);
  return holders;
}

// The mode of a descriptor's link says how it was opened. The file behind the link is not touched.
void WaitFollower::index_pipes() {
  ends_.emplace();
  for (std::size_t index = 0; index < all_.size(); ++index) {
    for (const auto& descriptor : Root().list(all_[index].file("fd"))) {
      const std::string target = target_of_descriptor(all_[index].id, descriptor);
      struct stat link {};
      if (target.starts_with("socket:") || lstat(all_[index].file("fd/" + descriptor).c_str(), &link) != 0)
        continue;
      if ((link.st_mode & S_IRUSR) != 0) (*ends_)[{target, false}].insert(index);
      if ((link.st_mode & S_IWUSR) != 0) (*ends_)[{target, true}].insert(index);
    }
  }
}

// A pipe that is read slowly is full at every look. But the kernel signals each read to a writer that asks.
PipeState state_of_pipe(pid_t process, int descriptor, std::chrono::milliseconds time) {
  const std::string link = text("/proc/{}/fd/{}", process, descriptor);
  struct stat status {};
  if (stat(link.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode)) return PipeState::has_room;
  const Fd pipe(open(link.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  const auto is_full = [&] {
    pollfd room{pipe.get(), POLLOUT, 0};
    return poll(&room, 1, 0) == 0;
  };
  if (!pipe || !is_full()) return PipeState::has_room;
  sigset_t news;
  sigemptyset(&news);
  sigaddset(&news, SIGIO);
  sigprocmask(SIG_BLOCK, &news, nullptr);
  const timespec at_once{};
  sigtimedwait(&news, nullptr, &at_once);
  fcntl(pipe.get(), F_SETOWN, getpid());
  fcntl(pipe.get(), F_SETFL, O_NONBLOCK | O_ASYNC);
  const timespec limit{time.count() / 1000, time.count() % 1000 * 1'000'000};
  const bool is_unread = sigtimedwait(&news, nullptr, &limit) < 0 && errno == EAGAIN && is_full();
  return is_unread ? PipeState::stalled : PipeState::drains;
}

}  // namespace cc
