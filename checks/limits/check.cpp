// Resource limits of the login, against the ranks that it would start.
#include "clustercheck/check.hpp"
#include "limits/facts.hpp"

namespace cc::checks::limits {
namespace {

const Trait stack{
    .name = "stack_limit",
    .label = "the stack size limit",
    .scope = Scope::session,
    .code = "limits.stack-mismatch",
    .fix = "compare /etc/security/limits.conf, limits.d and any ulimit in the rc files",
    .reword = [](const Difference&, Finding& finding) { finding.links.explains = {Cause::stack_limit}; }};
const Trait configuration{.name = "limits_config",
                          .label = "limits configuration",
                          .scope = Scope::image,
                          .shape = shape_of<ConfigurationLines>};

// A daemon holds three pipes and a socket for each of its ranks, and some twenty descriptors of its own.
constexpr std::int64_t files_per_rank = 4, files_of_daemon = 20;
// Threads count as processes. A rank has at least one helper thread, and often three.
constexpr std::int64_t fewest_threads_per_rank = 2, usual_threads_per_rank = 4, threads_of_daemon = 6;
constexpr std::int64_t useless_locked_bytes = 1 << 20, ample_locked_bytes = 1 << 30;

struct Shortage {
  std::string code;
  Severity severity;
  std::string what, setting;
  auto operator<=>(const Shortage&) const = default;
};

// A host may have an active RDMA port although the job does not use RDMA.
Severity severity_of_locking(const Cluster& cluster, std::int64_t locked_bytes) {
  if (!cluster.data_plane().traits.rdma) return Severity::note;
  return locked_bytes <= useless_locked_bytes ? Severity::error : Severity::warning;
}

std::vector<Shortage> shortages(const Cluster& cluster, HostId host, const Limits& limits) {
  std::vector<Shortage> found;
  const std::int64_t ranks = cluster.ranks_on_machine(host);
  const std::string for_ranks = count_of(static_cast<std::size_t>(ranks), "rank");
  const std::int64_t files = ranks * files_per_rank + files_of_daemon;
  if (limits.open_files && *limits.open_files < files)
    found.push_back(
        {"limits.open-files", Severity::error,
         text("{} open files are allowed, and {} need about {},", *limits.open_files, for_ranks, files),
         "nofile 65536"});
  if (cluster.machine(host).uid == 0) return found;  // the other limits do not bind root
  if (limits.processes && *limits.processes < ranks * usual_threads_per_rank + threads_of_daemon) {
    const bool is_hopeless = *limits.processes < ranks * fewest_threads_per_rank + threads_of_daemon;
    found.push_back(
        {"limits.processes", is_hopeless ? Severity::error : Severity::warning,
         text("{} processes and threads are allowed, too few for {},", *limits.processes, for_ranks),
         "nproc 65536"});
  }
  const std::int64_t locked = limits.locked_bytes.value_or(ample_locked_bytes);
  if (locked < ample_locked_bytes && !cluster.machine(host).rdma_devices.empty())
    found.push_back({"limits.locked-memory", severity_of_locking(cluster, locked),
                     text("only {} of memory may be locked, too little for RDMA,", size_text(locked)),
                     "memlock unlimited"});
  return found;
}

// Under --hung, the terminal in which clustercheck runs may have other limits than the job.
Tasks ask_for_limits(const Cluster& cluster) {
  if (cluster.job.mode == Mode::image) return {};
  if (!cluster.job.running) return {task(read_limits, cluster.reached())};
  const auto is_head = [](HostId host) { return host == head_id; };
  const Steps* steps = scheduler_of(cluster.job).steps;
  Holder on_nodes;
  if (cluster.options.transport == TransportKind::steps && steps != nullptr)
    on_nodes = {.job = cluster.job.running->id, .names = steps->variables};
  return {task(read_limits, without(cluster.reached(), std::not_fn(is_head)), {cluster.job.running->process}),
          task(read_limits, without(cluster.reached(), is_head), on_nodes)};
}

const Limits* limits_on(const Cluster& cluster, HostId host) {
  const Limits* limits = cluster.facts(read_limits, host);
  return limits != nullptr && limits->are_unknown ? nullptr : limits;
}

std::string describe_limits(const Limits& limits) {
  if (limits.are_unknown) return "not known";
  return text("{} open files, {} of stack",
              limits.open_files ? std::to_string(*limits.open_files) : "unlimited",
              limits.stack_bytes ? size_text(*limits.stack_bytes) : "any amount");
}

class LimitsCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "open files, processes, locked memory and stack size suit the ranks",
            .on_images = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 0) return {};
    Tasks tasks = ask_for_limits(cluster);
    tasks.push_back(task(read_configuration, cluster.reached(), {cluster.options.image_root}));
    return tasks;
  }

  std::vector<const Trait*> traits() const override { return {&stack, &configuration}; }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    Attributes attributes;
    if (const Limits* limits = limits_on(cluster, host))
      attributes.push_back({&stack, limits->stack_bytes ? size_text(*limits->stack_bytes) : "unlimited"});
    if (const Configuration* found = cluster.facts(read_configuration, host))
      attributes.push_back({&configuration, join(found->lines, "\n")});
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (cluster.job.mode == Mode::image) findings.skipped = "an image has no session";
    findings.found = cluster.describe_workers(read_limits, describe_limits);
    Groups<Shortage> short_of;
    for (const HostId host : cluster.distinct(cluster.workers()))
      if (const Limits* limits = limits_on(cluster, host))
        for (const auto& shortage : shortages(cluster, host, *limits)) short_of[shortage].push_back(host);
    for (const auto& [shortage, hosts] : short_of) {
      Finding& finding = findings.add(shortage.code, shortage.severity, hosts,
                                      text("{} on {}", shortage.what, the_culprits));
      finding.fix =
          text("there, as root: echo '* - {}' >> /etc/security/limits.d/mpi.conf", shortage.setting);
      if (shortage.code == "limits.locked-memory") finding.links.explains = {Cause::locked_memory};
      // A real program opens more files and locks more memory than the stand-in, so a pass clears nothing.
      finding.trial.bearing = Bearing::cause;
    }
  }
};

}  // namespace

const Check& check() { return instance_of<LimitsCheck>; }

}  // namespace cc::checks::limits
