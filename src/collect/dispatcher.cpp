#include "collect/dispatcher.hpp"

#include "lib/base/digest.hpp"

namespace cc {
namespace {

// Tasks go out through a window, because where hosts share CPUs or a link, starting all at once makes
// healthy hosts miss their limit. A task that takes longer than this is only waiting, and frees its place.
constexpr Millis time_in_window = 500ms;
// The probe reports a task's timeout itself, so silence past the limit means that the host is gone.
constexpr Millis grace = 1200ms;

std::int64_t wall_clock_ms() {
  return std::chrono::duration_cast<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

Dispatcher::Dispatcher(Evidence& evidence, const Transports& transports, Millis limit)
    : evidence_(evidence),
      transports_(transports),
      limit_(limit),
      window_(std::max<std::size_t>(96, evidence.logins.size() / 2)),
      last_heard_(evidence.logins.size()) {}

void Dispatcher::submit(Tasks tasks, std::size_t owner, bool is_provisional) {
  open_.resize(std::max(open_.size(), owner + 1));
  for (auto& task : tasks) {
    sort_unique(task.hosts);
    const std::string digest =
        is_provisional || !set_aside_.empty() ? sha256(task.key + task.arguments.dump()) : "";
    std::erase_if(task.hosts, [&](HostId host) {
      auto known = set_aside_.extract({digest, host});
      if (known) evidence_.results[task.key][host] = std::move(known.mapped().second);
      return !known.empty();
    });
    open_[owner] += task.hosts.size();
    tasks_.push_back({std::move(task), owner, 0, is_provisional ? digest : ""});
  }
}

void Dispatcher::set_aside(std::size_t owner) {
  for (Submitted& submitted : tasks_) {
    const auto results = evidence_.results.find(submitted.task.key);
    if (submitted.owner != owner || submitted.digest.empty() || results == evidence_.results.end()) continue;
    for (const HostId host : submitted.task.hosts)
      if (auto result = results->second.extract(host))
        set_aside_[{submitted.digest, host}] = {submitted.task.key, std::move(result.mapped())};
    if (results->second.empty()) evidence_.results.erase(results);
    submitted.digest.clear();
  }
}

void Dispatcher::put_back() {
  for (const auto& [task_and_host, saved] : std::exchange(set_aside_, {}))
    evidence_.results[saved.first].emplace(task_and_host.second, saved.second);
}

void Dispatcher::advance() {
  if (Clock::now() > next_review_) {
    give_up_on_silent_hosts();
    next_review_ = Clock::now() + 50ms;
  }
  if (in_window_ <= window_ / 2) send_more();
}

void Dispatcher::send_more() {
  while (next_task_ < tasks_.size() && in_window_ < window_) {
    Submitted& submitted = tasks_[next_task_];
    const Task& task = submitted.task;
    HostIds batch;
    while (submitted.hosts_sent < task.hosts.size() && in_window_ < window_) {
      const HostId host = task.hosts[submitted.hosts_sent++];
      if (evidence_.login(host).reach != Reach::reached) {
        --open_[submitted.owner];
        continue;
      }
      batch.push_back(host);
      awaited_[{host, next_task_}] = {Clock::now(), wall_clock_ms()};
      ++in_window_;
    }
    const Request request{static_cast<int>(next_task_), task.operation, task.arguments,
                          static_cast<int>(limit_.count()) * task.patience};
    const std::string json = encode(request).dump();
    for (const auto& transport : transports_) transport->send(batch, json);
    if (submitted.hosts_sent < task.hosts.size()) continue;
    submitted.task.arguments = {};
    ++next_task_;
  }
}

Dispatcher::AwaitedMap::iterator Dispatcher::finish(AwaitedMap::iterator awaited) {
  --open_[tasks_[awaited->first.second].owner];
  if (awaited->second.in_window) --in_window_;
  return awaited_.erase(awaited);
}

void Dispatcher::give_up_on_silent_hosts() {
  const auto now = Clock::now();
  for (auto entry = awaited_.begin(); entry != awaited_.end();) {
    const HostId host = entry->first.first;
    Awaited& awaited = entry->second;
    const Millis limit = limit_ * tasks_[entry->first.second].task.patience;
    if (now > awaited.sent + time_in_window && std::exchange(awaited.in_window, false)) --in_window_;
    if (now > std::max(awaited.sent, last_heard_[host]) + limit + grace)
      for (const auto& transport : transports_) transport->drop(host, "it stopped answering");
    entry = evidence_.login(host).reach == Reach::reached ? std::next(entry) : finish(entry);
  }
}

void Dispatcher::accept(HostId host, const std::string& json) {
  try {
    const auto reply = decode<Reply>(Value::parse(json));
    const auto awaited = awaited_.find({host, static_cast<std::size_t>(reply.id)});
    if (awaited == awaited_.end()) throw Error("it was not asked for");
    const Task& task = tasks_[awaited->first.second].task;
    Result result{reply.ending, {}, shorten(reply.error, 200)};
    if (reply.ending == Ending::answered) {
      task.validate(reply.facts);
      result.facts = known_facts_.emplace(reply.facts.dump(), reply.facts).first->second;
    }
    if (task.timed) {
      result.asked_ms = awaited->second.asked_ms;
      result.answered_ms = wall_clock_ms();
    }
    evidence_.results[task.key][host] = std::move(result);
    last_heard_[host] = Clock::now();
    finish(awaited);
  } catch (const Error& error) {
    throw Error("it sent a reply that makes no sense: {}", error.what());
  }
}

}  // namespace cc
