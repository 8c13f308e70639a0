#include "collect/collect.hpp"

#include <sys/resource.h>

#include "collect/dispatcher.hpp"
#include "collect/probe/server.hpp"

namespace cc {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

std::vector<Rounds> rounds_of(Phase phase, const Snapshot& snapshot) {
  std::vector<Rounds> all;
  for (const auto& [name, check] : all_checks())
    if (snapshot.checks.contains(name) && check.info().phase == phase)
      all.push_back(
          {name, std::bind_front(&Check::plan, &check), check.info().on_hosts || phase != Phase::gathering});
  return all;
}

}  // namespace

Tasks plan_safely(const Rounds& rounds, const Cluster& cluster, int round, Snapshot& snapshot) {
  try {
    return rounds.plan(cluster, round);
  } catch (const std::exception& error) {
    snapshot.failed_plans[rounds.check] = error.what();
    return {};
  }
}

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

class Collector {
 public:
  Collector(Snapshot& snapshot, const Starter& starter, const CollectOptions& options)
      : snapshot_(snapshot), starter_(starter), options_(options) {}

  void start() {
    Clock::discount_gaps(true);
    open_transports();
    log_in();
    in_time_ = meet_machines();
  }

  // Each check goes through its rounds on its own, so that the timeouts of several checks do not add up.
  void run_side_by_side(const std::vector<Rounds>& all) {
    const Cluster cluster(snapshot_, starter_);
    std::map<std::size_t, int> next_round;  // by position in `all`, for the unfinished checks
    for (std::size_t index = 0; index < all.size(); ++index) next_round[index] = 0;
    const auto plan_more = [&] {
      Strings busy;
      for (auto entry = next_round.begin(); entry != next_round.end();) {
        auto& [index, round] = *entry;
        bool finished = false;
        while (!finished && !dispatcher_.is_busy(index)) {
          Tasks tasks = plan_safely(all[index], cluster, round++, snapshot_);
          finished = tasks.empty();
          dispatcher_.submit(std::move(tasks), index);
        }
        if (!finished) busy.push_back(all[index].check);
        entry = finished ? next_round.erase(entry) : std::next(entry);
      }
      if (busy.empty()) return std::string();
      return all.front().activity.empty() ? "checking: " + join(busy, " ") : all.front().activity;
    };
    in_time_ = in_time_ && wait(plan_more);
    for (const auto& [index, round] : next_round)
      if (all[index].must_finish) add_once(snapshot_.unfinished, all[index].check);
  }

  void run_afterwards(std::vector<Rounds> more) {
    const Cluster cluster(snapshot_, starter_);
    std::erase_if(more,
                  [&](const Rounds& rounds) { return plan_safely(rounds, cluster, 0, snapshot_).empty(); });
    if (more.empty()) return;
    dismiss_helpers(cluster);
    run_side_by_side(more);
  }

  bool is_in_time() const { return in_time_; }

  void close() {
    Clock::discount_gaps(false);
    if (options_.progress) options_.progress("");
    for (const auto& transport : transports_) transport->close();
    // Probes end when their input does. Waiting for that leaves no process on any host.
    const auto patience =
        Clock::now() + (has_later_phase_ ? time_to_tidy_up : 1500ms) + job_.host_count() * 5ms;
    for (; Clock::now() < patience; loop_.turn(1ms)) {
      for (const auto& transport : transports_) transport->advance();
      if (all_in(transports_, [](const auto& transport) { return transport->closed(); })) return;
    }
  }

 private:
  // Hosts that the launcher would never contact cannot break the job.
  HostIds needed_remote_hosts() {
    std::vector<int> slots(job_.hosts.size());
    for (const HostId host : job_.listed) slots[host] = starter_.slots(job_.host(host), nullptr);
    const Placement placement = starter_.place(slots);
    const std::set<std::string> outside(evidence_.head.outside_allocation.begin(),
                                        evidence_.head.outside_allocation.end());
    HostIds hosts;
    for (HostId host = 1; host < job_.host_count(); ++host) {
      Login& login = evidence_.logins[host];
      login.target = starter_.login_target(host, head_id);
      const bool idle = all_in(placement, [&](const auto& ranks) { return ranks[host] == 0; });
      if ((idle && !starter_.habits.contacts_idle_hosts) || outside.contains(job_.host(host).name))
        login.reach = Reach::not_needed;
      else
        hosts.push_back(host);
    }
    return hosts;
  }

  void open_transports() {
    const Transport::Context context{
        loop_,
        job_,
        snapshot_.options,
        options_.delivery,
        evidence_.logins,
        [this](HostId host, const std::string& json) { dispatcher_.accept(host, json); },
        [this](HostId host) { dispatcher_.note_sign_of_life(host); }};
    const HostIds remote = needed_remote_hosts();
    // First, so that the head's probe reports the limits as the user has them.
    transports_.push_back(make_local_transport(
        context, [](const std::string& marker) { return serve(marker, "0", head_operations()); }));
    if (remote.empty()) return;
    if (snapshot_.options.transport == TransportKind::srun) {
      for (auto& step : make_srun_transports(context, remote)) transports_.push_back(std::move(step));
      return;
    }
    guard_.make_room_for_ssh(remote.size());
    transports_.push_back(make_shell_transport(context, remote, options_.fanout));
  }

  // Turns the loop until `remaining` returns "". False if the deadline or a signal came first.
  bool wait(const std::function<std::string()>& remaining, Millis reserve = {}) {
    while (caught_signal == 0 &&
           (!options_.deadline || Clock::steady_clock::now() < began_ + *options_.deadline - reserve)) {
      for (const auto& transport : transports_) transport->advance();
      const std::string activity = remaining();
      if (activity.empty()) return true;
      dispatcher_.advance();
      if (Clock::now() > next_heartbeat_) {
        for (const auto& transport : transports_) transport->heartbeat();
        next_heartbeat_ = Clock::now() + heartbeat_interval;
      }
      if (options_.progress && Clock::now() > next_progress_) {
        options_.progress(activity);
        next_progress_ = Clock::now() + 200ms;
      }
      loop_.turn(20ms);
    }
    return false;
  }

  // Logins leave part of the deadline, so that a host which hangs does not cost the others their checks.
  void log_in() {
    const auto remaining = [&] {
      std::size_t pending = 0;
      for (const auto& transport : transports_) pending += transport->pending();
      return pending == 0 ? "" : text("logging in: {} to go", count_of(pending, "host"));
    };
    if (wait(remaining,
             std::min(options_.deadline.value_or(0ms) * 2 / 5, 2 * snapshot_.options.round_limit())))
      return;
    for (const auto& transport : transports_) transport->stop_logins();
  }

  // Asks the head and one node, since the program may be on only one of the two.
  Task ask_for_library() const {
    HostIds hosts{head_id};
    for (HostId host = 1; host < job_.host_count() && hosts.size() < 2; ++host)
      if (evidence_.login(host).reach == Reach::reached) hosts.push_back(host);
    LibraryQuestion question = library_question(job_, starter_);
    for (const PlaneKind& plane : all_planes()) append(question.marks, plane.marks);
    return task(library_operation, job_.host_count() > 1 ? hosts : HostIds{}, question);
  }

  bool meet_machines() {
    HostIds hosts;
    for (HostId host = 0; host < job_.host_count(); ++host) hosts.push_back(host);
    dispatcher_.submit(
        {task(machine_operation, hosts),
         task(settings_operation, HostIds(hosts.begin() + 1, hosts.end()), options_.setting_sources),
         ask_for_library()},
        0);
    dispatcher_.advance();
    return wait([&] { return dispatcher_.is_busy(0) ? "asking the hosts who they are" : ""; });
  }

  void dismiss_helpers(const Cluster& cluster) {
    has_later_phase_ = true;
    dispatcher_.submit({task(dismiss_operation, cluster.reached())}, 0);
    in_time_ = in_time_ && wait([&] { return dispatcher_.is_busy(0) ? "closing the listeners" : ""; });
    evidence_.results.erase(dismiss_operation.name);
  }

  Snapshot& snapshot_;
  const Job& job_ = snapshot_.job;
  Evidence& evidence_ = snapshot_.evidence;
  const Starter& starter_;
  const CollectOptions& options_;
  bool in_time_ = true, has_later_phase_ = false;
  ProcessGuard guard_;
  Loop loop_;
  Transports transports_;
  Dispatcher dispatcher_{evidence_, transports_, snapshot_.options.round_limit()};
  Clock::time_point began_ = Clock::now(), next_heartbeat_ = began_ + heartbeat_interval,
                    next_progress_ = began_ + 1s;
};

Collection::Collection(Snapshot& snapshot, const Starter& starter, const CollectOptions& options) {
  const Mode mode = snapshot.job.mode;
  for (const auto& [name, check] : all_checks()) {
    const CheckInfo info = check.info();
    const bool applies = mode == Mode::lint ? info.without_hosts : mode != Mode::image || info.on_images;
    if (applies && has(options.checks, name)) snapshot.checks[name] = info.facts_version;
  }
  snapshot.evidence.logins.resize(snapshot.job.hosts.size());
  if (mode == Mode::lint) return;
  collector_ = std::make_unique<Collector>(snapshot, starter, options);
  collector_->start();
  collector_->run_side_by_side(rounds_of(Phase::gathering, snapshot));
  if (caught_signal != 0) close();
  run_afterwards(rounds_of(Phase::measuring, snapshot));
}

Collection::~Collection() = default;

void Collection::run_afterwards(const std::vector<Rounds>& more) {
  if (collector_) collector_->run_afterwards(more);
  if (caught_signal != 0) close();
}

Collection::Cut Collection::try_afterwards(const Rounds& more) {
  collector_->run_afterwards({more});
  return caught_signal != 0 ? Cut::signal : collector_->is_in_time() ? Cut::none : Cut::deadline;
}

void Collection::close() {
  if (collector_) collector_->close();
  collector_.reset();
  if (caught_signal != 0) throw Interrupted{caught_signal};
}

}  // namespace cc
