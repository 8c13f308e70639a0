// The state of the process that a collection changes.
#pragma once

#include <sys/resource.h>

#include <array>

#include "collect/transport/transport.hpp"

namespace cc {

inline volatile std::sig_atomic_t caught_signal = 0;

// Catches the signals that end a run and may raise the descriptor limit. Undoes both, so that --exec
// starts the launcher as if nothing had run before it.
class ProcessGuard {
 public:
  ProcessGuard() {
    getrlimit(RLIMIT_NOFILE, &descriptors_);
    for (std::size_t index = 0; index < signals.size(); ++index) {
      sigaction(signals[index], nullptr, &saved_[index]);
      struct sigaction action {};
      if (signals[index] == SIGPIPE || saved_[index].sa_handler == SIG_IGN)
        action.sa_handler = SIG_IGN;
      else
        action.sa_handler = [](int number) { caught_signal = number; };
      sigaction(signals[index], &action, nullptr);
    }
  }
  ProcessGuard(const ProcessGuard&) = delete;
  ProcessGuard& operator=(const ProcessGuard&) = delete;
  ~ProcessGuard() {
    for (std::size_t index = 0; index < signals.size(); ++index)
      sigaction(signals[index], &saved_[index], nullptr);
    setrlimit(RLIMIT_NOFILE, &descriptors_);
  }

  void make_room_for_ssh(std::size_t hosts) const {
    const rlimit wanted{3 * hosts + 32, descriptors_.rlim_max};
    const char* advice =
        "run it inside a Slurm job, where srun carries the probe, or check the hosts in parts";
    if (hosts > most_ssh_hosts)
      throw Error("{} hosts are more than the {} that ssh can carry; {}", hosts, most_ssh_hosts, advice);
    if (wanted.rlim_cur > descriptors_.rlim_cur && setrlimit(RLIMIT_NOFILE, &wanted) != 0)
      throw Error("{} hosts need {} open files over ssh, and the hard limit is {}; raise it, {}", hosts,
                  wanted.rlim_cur, wanted.rlim_max, advice);
  }

 private:
  static constexpr std::array<int, 4> signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  std::array<struct sigaction, signals.size()> saved_{};
  rlimit descriptors_{};
};

}  // namespace cc
