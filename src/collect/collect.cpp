#include "collect/collect.hpp"

#include "collect/dispatcher.hpp"
#include "collect/probe/server.hpp"
#include "collect/process_guard.hpp"
#include "trial/host/operations.hpp"

namespace cc {
namespace {

// The dispatcher's owner of the collector's own tasks. Each check's is its position in a list of Rounds, plus
// one.
constexpr std::size_t own_tasks = 0;

std::vector<Rounds> rounds_of(Phase phase, const Snapshot& snapshot) {
  std::vector<Rounds> all;
  for (const auto& [name, check] : all_checks())
    if (snapshot.checks.contains(name) && check.info().phase == phase)
      all.push_back(
          {name, std::bind_front(&Check::plan, &check), check.info().on_hosts || phase != Phase::gathering});
  return all;
}

// Keeps the positions of the checks that await all logins, and gives them nothing to do.
std::vector<Rounds> rounds_before_all_logins(const Snapshot& snapshot) {
  std::vector<Rounds> all = rounds_of(Phase::gathering, snapshot);
  for (Rounds& rounds : all)
    for (const auto& [name, check] : all_checks())
      if (name == rounds.check && check.info().awaits_all_logins)
        rounds = {"", [](auto&&...) { return Tasks{}; }};
  return all;
}

}  // namespace

Implementations all_operations() {
  Implementations operations = head_operations();
  append(operations, trial::operations());
  return operations;
}

Tasks plan_safely(const Rounds& rounds, const Cluster& cluster, int round, Snapshot& snapshot) {
  try {
    return rounds.plan(cluster, round);
  } catch (const std::exception& error) {
    snapshot.failed_plans[rounds.check] = error.what();
    return {};
  }
}

class Collector {
 public:
  Collector(Snapshot& snapshot, const Starter& starter, const CollectOptions& options)
      : snapshot_(snapshot), starter_(starter), options_(options) {}

  void gather() {
    Clock::discount_gaps(true);
    open_transports();
    await_logins(/*also_silent_hosts=*/false);
    // The hosts that have logged in are checked meanwhile, so that their time limits do not add to the
    // logins'.
    if (pending_logins() > 0 && meet_machines(/*is_provisional=*/true)) {
      run_side_by_side(rounds_before_all_logins(snapshot_), /*is_provisional=*/true);
      snapshot_.failed_plans.clear();
    }
    await_logins(/*also_silent_hosts=*/true);
    in_time_ = meet_machines(/*is_provisional=*/false);
    run_side_by_side(rounds_of(Phase::gathering, snapshot_));
    if (!in_time_) dispatcher_.put_back();
  }

  // Each check goes through its rounds on its own, so that the timeouts of several checks do not add up.
  // Provisional rounds are broken off when the logins have ended.
  void run_side_by_side(const std::vector<Rounds>& all, bool is_provisional = false) {
    const Cluster cluster(snapshot_, starter_);
    std::map<std::size_t, int> next_round;  // by position in `all`, for the unfinished checks
    for (std::size_t index = 0; index < all.size(); ++index) next_round[index] = 0;
    const auto plan_more = [&] {
      if (is_provisional && pending_logins() == 0) return std::string();
      Strings busy;
      for (auto entry = next_round.begin(); entry != next_round.end();) {
        auto& [index, round] = *entry;
        const bool finished = advance_rounds(all[index], cluster, index + 1, round, is_provisional);
        if (!finished) busy.push_back(all[index].check);
        entry = finished ? next_round.erase(entry) : std::next(entry);
      }
      if (busy.empty()) return std::string();
      return all.front().activity.empty() ? "checking: " + join(busy, " ") : all.front().activity;
    };
    in_time_ = in_time_ && wait(plan_more);
    for (const auto& [index, round] : next_round)
      if (all[index].must_finish && !is_provisional) add_once(snapshot_.unfinished, all[index].check);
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
    // A task that is left would also hold the slot that the job is about to need.
    const Millis for_tasks(snapshot_.options.transport == TransportKind::tasks ? snapshot_.options.timeout_ms
                                                                               : 0);
    const auto patience =
        Clock::now() + (has_later_phase_ ? time_to_tidy_up : 1500ms) + job_.host_count() * 5ms + for_tasks;
    for (; Clock::now() < patience; loop_.turn(1ms)) {
      for (const auto& transport : transports_) transport->advance();
      if (all_in(transports_, [](const auto& transport) { return transport->closed(); })) return;
    }
  }

 private:
  // Submits rounds until one has to be waited for. Returns whether the check has finished.
  bool advance_rounds(const Rounds& rounds, const Cluster& cluster, std::size_t owner, int& round,
                      bool is_provisional) {
    while (!dispatcher_.is_busy(owner)) {
      if (round == 0) {
        dispatcher_.set_aside(owner);
        std::erase(finished_checks_, rounds.check);
      }
      Tasks tasks = plan_safely(rounds, cluster, round++, snapshot_);
      if (tasks.empty()) {
        finished_checks_.push_back(rounds.check);
        return true;
      }
      dispatcher_.submit(std::move(tasks), owner, is_provisional);
    }
    return false;
  }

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
        context, [](const std::string& marker) { return serve(marker, "0", all_operations()); }));
    if (remote.empty()) return;
    if (snapshot_.options.transport == TransportKind::steps) {
      for (auto& step : make_step_transports(context, remote)) transports_.push_back(std::move(step));
      return;
    }
    guard_.make_room_for_ssh(remote.size());
    transports_.push_back(make_shell_transport(context, remote, options_.fanout));
  }

  bool is_before_deadline(Millis reserve) const {
    return !options_.deadline || Clock::steady_clock::now() < began_ + *options_.deadline - reserve;
  }

  // Turns the loop until `remaining` returns "". False if the deadline or a signal came first.
  bool wait(const std::function<std::string()>& remaining) {
    while (caught_signal == 0 && is_before_deadline(0ms)) {
      for (const auto& transport : transports_) transport->advance();
      if (!is_before_deadline(time_for_checks()) && pending_logins() > 0) stop_logins();
      const std::string activity = remaining();
      if (activity.empty()) return true;
      dispatcher_.advance();
      if (Clock::now() > next_heartbeat_) {
        for (const auto& transport : transports_) transport->heartbeat();
        next_heartbeat_ = Clock::now() + heartbeat_interval;
      }
      if (options_.progress && Clock::now() > next_progress_) show_progress(activity);
      loop_.turn(20ms);
    }
    stop_logins();
    return false;
  }

  // Judging a large cluster takes a while, so it gets a tenth of the time at most.
  void show_progress(const std::string& activity) {
    const Strings finished = without(finished_checks_, [](const std::string& check) {
      return one_of(check, {"", "trial"});
    });
    const std::pair state{finished.size(), pending_logins()};
    const auto began = Clock::now();
    if (options_.on_news && began > next_news_ && std::exchange(state_in_news_, state) != state) {
      options_.on_news(finished);
      next_news_ = began + 10 * (Clock::now() - began);
    }
    options_.progress(activity);
    next_progress_ = Clock::now() + 200ms;
  }

  // Logins leave this part of the deadline, so that a host which hangs does not cost the others their checks.
  Millis time_for_checks() const {
    return std::min(options_.deadline.value_or(0ms) * 2 / 5, 2 * snapshot_.options.round_limit());
  }

  std::size_t pending_logins() const {
    std::size_t pending = 0;
    for (const auto& transport : transports_) pending += transport->pending();
    return pending;
  }

  void stop_logins() {
    for (const auto& transport : transports_) transport->stop_logins();
  }

  void await_logins(bool also_silent_hosts) {
    wait([&] {
      const bool are_silent =
          all_in(transports_, [](const auto& one) { return one->awaits_only_silent_hosts(); });
      const bool is_over = also_silent_hosts ? pending_logins() == 0 : are_silent;
      return is_over ? "" : text("logging in: {} to go", count_of(pending_logins(), "host"));
    });
  }

  // Asks the head and one node, since the program may be on only one of the two.
  Task ask_for_library() const {
    HostIds hosts{head_id};
    for (HostId host = 1; host < job_.host_count() && hosts.size() < 2; ++host)
      if (evidence_.login(host).reach == Reach::reached) hosts.push_back(host);
    LibraryQuestion question = library_question(job_, starter_);
    for (const PlaneKind& plane : all_planes()) append(question.marks, plane.marks);
    const bool only_looks = snapshot_.options.is_watching && snapshot_.checks.size() == 1;
    return task(library_operation, job_.host_count() > 1 && !only_looks ? hosts : HostIds{}, question);
  }

  bool meet_machines(bool is_provisional) {
    HostIds hosts;
    for (HostId host = 0; host < job_.host_count(); ++host) hosts.push_back(host);
    dispatcher_.set_aside(own_tasks);
    dispatcher_.submit(
        {task(machine_operation, hosts),
         task(settings_operation, HostIds(hosts.begin() + 1, hosts.end()), options_.setting_sources),
         ask_for_library()},
        own_tasks, is_provisional);
    dispatcher_.advance();
    return wait([&] { return dispatcher_.is_busy(own_tasks) ? "asking the hosts who they are" : ""; });
  }

  void dismiss_helpers(const Cluster& cluster) {
    has_later_phase_ = true;
    dispatcher_.submit({task(dismiss_operation, cluster.reached())}, own_tasks);
    in_time_ =
        in_time_ && wait([&] { return dispatcher_.is_busy(own_tasks) ? "closing the listeners" : ""; });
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
                    next_progress_ = began_ + 1s, next_news_ = began_;
  Strings finished_checks_;
  std::pair<std::size_t, std::size_t> state_in_news_;  // the numbers of finished checks and of pending logins
};

Collection::Collection(Snapshot& snapshot, const Starter& starter, const CollectOptions& options) {
  const Mode mode = snapshot.job.mode;
  for (const auto& [name, check] : all_checks()) {
    const CheckInfo info = check.info();
    const bool applies = mode == Mode::lint ? info.without_hosts : mode != Mode::image || info.on_images;
    if (info.needs_script || (info.needs_running_job && !snapshot.job.running)) continue;
    if (applies && has(options.checks, name)) snapshot.checks[name] = info.facts_version;
  }
  snapshot.evidence.logins.resize(snapshot.job.hosts.size());
  if (mode == Mode::lint) return;
  collector_ = std::make_unique<Collector>(snapshot, starter, options);
  collector_->gather();
  if (caught_signal != 0) close();
  run_afterwards(rounds_of(Phase::measuring, snapshot));
}

Collection::~Collection() = default;

void Collection::run_afterwards(const std::vector<Rounds>& more) {
  if (collector_) collector_->run_afterwards(more);
  if (caught_signal != 0) close();
}

void Collection::check_again(const Strings& checks) {
  std::vector<Rounds> again;
  for (const auto& [name, check] : all_checks())
    if (has(checks, name))
      again.push_back({name, std::bind_front(&Check::plan, &check), false, "checking the corrected command"});
  run_afterwards(again);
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
