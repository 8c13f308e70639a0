// One step of the scheduler's job carries the probe to many nodes.
//
// If the scheduler's daemon on one node is dead, the other tasks start but never get their input. So the
// tasks announce themselves first, and the step is started again without the nodes that stay silent.
#include "collect/transport/silent_nodes.hpp"

namespace cc {
namespace {

// Every task reads the whole step's input, so smaller steps keep the work per node bounded.
constexpr std::size_t hosts_per_step = 512;

class Step final : public Transport {
 public:
  Step(Context context, const HostIds& hosts) : context_(std::move(context)) {
    for (const HostId host : hosts) login(host).via = Via::step;
    start(hosts);
  }

  void advance() override {
    if (silent_ && (silent_->has_had_its_time() || phase_ == Phase::closing)) {
      retired_.push_back(silent_->retire());
      silent_.reset();
    }
    std::erase_if(retired_, [](const auto& channel) { return channel->finished().has_value(); });
    if (!channel_) return;
    const bool ended = channel_->finished().has_value();
    if (phase_ == Phase::announcing) {
      // After each announcement, the silent tasks get one more round_limit.
      const bool late = announced_.empty()
                            ? Clock::now() > deadline_
                            : Clock::now() > last_announcement_ + context_.options.round_limit();
      if (announced_.size() == hosts_.size() && !ended)
        release();
      else if (ended || late)
        restart_without_silent_hosts();
    } else if (phase_ == Phase::greeting && (ended || pending() == 0 || Clock::now() > deadline_)) {
      settle_pending(Reach::no_probe, "the probe did not start");
      phase_ = Phase::running;
    } else if (ended) {
      if (phase_ == Phase::running)
        for (const auto& [host, task] : announced_) drop(host, "the job step ended: " + last_error_);
      channel_.reset();
    }
  }

  std::size_t pending() const override {
    if (phase_ > Phase::greeting) return silent_ ? 1 : 0;
    const auto is_pending = [&](const auto& entry) { return login(entry.second).reach == Reach::not_tried; };
    return static_cast<std::size_t>(std::ranges::count_if(hosts_, is_pending));
  }

  void send(const HostIds& hosts, const std::string& request) override {
    Strings tasks;
    for (const HostId host : hosts)
      if (const auto found = announced_.find(host); found != announced_.end()) tasks.push_back(found->second);
    if (channel_ && !tasks.empty())
      channel_->send(text("{} {}\n", tasks.size() == announced_.size() ? "*" : join(tasks, ","), request));
  }

  void heartbeat() override {
    if (channel_ && phase_ == Phase::running) channel_->send("\n");
  }

  void drop(HostId host, const std::string& reason) override {
    if (!announced_.contains(host) || login(host).reach != Reach::reached) return;
    settle(host, Reach::lost, reason);
    any_dropped_ = true;
  }

  void stop_logins() override {
    if (phase_ == Phase::announcing) close();
    if (phase_ != Phase::greeting) return;
    settle_pending(Reach::out_of_time, "");
    phase_ = Phase::running;
  }

  void close() override {
    settle_pending(Reach::out_of_time, "");
    if (channel_) channel_->close_input();
    // A task that no longer reads its input would keep the step alive.
    if (channel_ && (phase_ != Phase::running || any_dropped_)) channel_->signal(SIGTERM);
    phase_ = Phase::closing;
  }

  bool closed() override { return !channel_ && !silent_ && retired_.empty(); }

  ~Step() override {
    if (channel_) channel_->signal(SIGTERM);
  }

 private:
  enum class Phase { announcing, greeting, running, closing };
  struct RemoteTask {
    FrameReader frames;
    std::optional<HostId> host = {};
    bool silenced = false;
  };

  Login& login(HostId host) const { return context_.logins[static_cast<std::size_t>(host)]; }

  void settle(HostId host, Reach reach, const std::string& reason) {
    login(host).reach = reach;
    login(host).reason = reason;
    if (reach == Reach::no_probe && is_loaders_complaint(reason))
      login(host).problem = LoginProblem::lacks_libraries;
  }

  void settle_pending(Reach reach, const std::string& reason) {
    for (const auto& [name, host] : hosts_)
      if (login(host).reach == Reach::not_tried) settle(host, reach, reason);
  }

  void start(const HostIds& hosts) {
    hosts_.clear();
    announced_.clear();
    tasks_.clear();
    last_error_.clear();
    has_error_line_ = false;
    Strings nodes;
    for (const HostId host : hosts) {
      const Host& entry = context_.job.host(host);
      hosts_[nodes.emplace_back(entry.name_in_scheduler())] = host;
    }
    deadline_ = Clock::now() + Millis(context_.options.timeout_ms);
    const int attempt = ++attempts_;
    const auto reader = [this, attempt](void (Step::*on_line)(std::string_view)) {
      return [this, attempt, on_line, lines = LineSplitter()](std::string_view data) mutable {
        if (attempt == attempts_) lines.feed(data, [&](std::string_view line) { (this->*on_line)(line); });
      };
    };
    Command step = steps_.start(nodes, context_.job.host(hosts.front()).part,
                                {"/bin/sh", "-c", bootstrap_script(context_.delivery, &steps_)});
    // A helper for each rank starts at once.
    if (context_.options.samples_stacks) std::erase(step.argv, steps_.one_cpu_option);
    channel_ =
        std::make_unique<Channel>(context_.loop, step, reader(&Step::read_line), reader(&Step::read_error));
  }

  void release() {
    if (needs_upload_) {
      const Uploads uploads = uploads_of(context_.delivery, true);
      channel_->send((lacks_gzip_ ? uploads.bare : uploads.packed).at(0));
    } else {
      channel_->send("go\n");
    }
    phase_ = Phase::greeting;
    deadline_ = Clock::now() + Millis(context_.options.timeout_ms);
  }

  void restart_without_silent_hosts() {
    // If the scheduler refuses the step as a whole, that is no fault of the nodes.
    const Steps::Line said = steps_.kind_of(last_error_);
    const bool refused = announced_.empty() && !last_error_.empty() && said < Steps::Line::failed_launch;
    HostIds again;
    std::map<std::string, HostId> silent;
    for (const auto& [name, host] : hosts_) {
      if (refused && said != Steps::Line::other)
        login(host).problem =
            said == Steps::Line::job_is_gone ? LoginProblem::job_is_gone : LoginProblem::step_refused;
      if (said == Steps::Line::failed_setup && !announced_.contains(host))
        login(host).problem = LoginProblem::failed_setup;
      // A notice says nothing about some of the nodes.
      const bool is_beside_the_point = said == Steps::Line::notice && !refused;
      if (!announced_.contains(host))
        settle(host, refused ? Reach::no_probe : Reach::not_started, is_beside_the_point ? "" : last_error_);
      else if (login(host).reach == Reach::not_tried)
        again.push_back(host);
      if (login(host).reach == Reach::not_started && said < Steps::Line::failed_launch) silent[name] = host;
    }
    if (!silent.empty() && !silent_ && !environment("LD_LIBRARY_PATH").empty())
      silent_.emplace(context_, silent);
    channel_->close_input();
    channel_->signal(SIGTERM);
    retired_.push_back(std::move(channel_));
    if (!again.empty() && attempts_ < 3) return start(again);
    settle_pending(Reach::not_started, last_error_);
    phase_ = Phase::running;
  }

  void read_error(std::string_view line) {
    // Notices come before the error, and are harmless.
    const Steps::Line kind = steps_.kind_of(line);
    const bool is_error = kind >= Steps::Line::error || line.starts_with(start_failure_mark);
    if (is_error ? !has_error_line_ || kind == Steps::Line::failed_setup
                 : kind == Steps::Line::notice && last_error_.empty())
      last_error_ = shorten(line, 200);
    has_error_line_ |= is_error;
  }

  void read_line(std::string_view line) {
    const std::string label(trim(before(line, ": ")));
    const auto number = to_integer(label);
    if (!number || *number < 0 || *number >= std::ssize(hosts_) || phase_ == Phase::closing) return;
    RemoteTask& task =
        tasks_.try_emplace(*number, RemoteTask{FrameReader(context_.delivery.marker)}).first->second;
    if (task.silenced) return;
    try {
      const auto event = task.frames.read(after(line, ": "));
      if (event.kind == FrameReader::Event::Kind::control) read_control(task, std::to_string(*number), event);
      if (event.kind == FrameReader::Event::Kind::reply && task.host)
        context_.on_reply(*task.host, event.content);
    } catch (const Error& error) {
      task.silenced = any_dropped_ = true;
      if (task.host)
        settle(*task.host, login(*task.host).reach == Reach::reached ? Reach::lost : Reach::no_probe,
               error.what());
    }
  }

  void read_control(RemoteTask& task, const std::string& number, const FrameReader::Event& event) {
    if (const auto named = hosts_.find(before(event.content, ":")); !task.host && named != hosts_.end()) {
      task.host = named->second;
      announced_[named->second] = number;
      last_announcement_ = Clock::now();
    }
    needs_upload_ |= event.word.starts_with("NEED-");
    lacks_gzip_ |= event.word == "NEED-bare";
    if (event.word == "FAIL") throw Error("{}", trim(after(event.content, ":")));
    if (event.word != "READY" || !task.host || login(*task.host).reach != Reach::not_tried) return;
    if (to_integer(event.content) != protocol_version)
      throw Error("the probe there belongs to another version of clustercheck");
    settle(*task.host, Reach::reached, "");
  }

  Context context_;
  const Steps& steps_ = *scheduler_of(context_.job).steps;
  std::map<std::string, HostId> hosts_;
  std::map<HostId, std::string> announced_;  // each announced host's task number
  std::map<std::int64_t, RemoteTask> tasks_;
  std::unique_ptr<Channel> channel_;
  std::vector<std::unique_ptr<Channel>> retired_;
  std::optional<SilentNodes> silent_;
  Phase phase_ = Phase::announcing;
  Clock::time_point deadline_, last_announcement_;
  std::string last_error_;
  int attempts_ = 0;
  bool has_error_line_ = false, needs_upload_ = false, lacks_gzip_ = false, any_dropped_ = false;
};

}  // namespace

Transports make_step_transports(const Transport::Context& context, const HostIds& hosts) {
  // A step lies within one part of a heterogeneous job.
  std::map<int, std::vector<HostIds>> by_part;
  for (const HostId host : hosts) {
    std::vector<HostIds>& batches = by_part[context.job.host(host).part];
    if (batches.empty() || batches.back().size() == hosts_per_step) batches.emplace_back();
    batches.back().push_back(host);
  }
  Transports steps;
  for (const auto& [part, batches] : by_part)
    for (const HostIds& batch : batches) steps.push_back(std::make_unique<Step>(context, batch));
  return steps;
}

}  // namespace cc
