// A rank that has died, and what its signal points to.
#include <csignal>

#include "verdict/judge.hpp"

namespace cc {
namespace {

const Column* column_named(const AttributeTable& table, const std::string& name) {
  const auto found = std::ranges::find(table, name, &Column::name);
  return found == table.end() || found->values.empty() ? nullptr : &*found;
}

// The hosts that lack an extension which another host has.
HostIds hosts_with_less(const Column& extensions) {
  HostIds hosts;
  for (const Column::Entry& entry : extensions.values) {
    const Strings own = split(entry.value);
    const auto has_more = [&](const Column::Entry& other) {
      return any_in(split(other.value), [&](const std::string& extension) { return !has(own, extension); });
    };
    if (any_in(extensions.values, has_more)) append(hosts, entry.hosts);
  }
  sort_unique(hosts);
  return hosts;
}

void point_to_processors(const Cluster& cluster, const AttributeTable& table, Finding& finding) {
  constexpr std::size_t most_shown = 4;
  const Column* extensions = column_named(table, "vector_extensions");
  const Column* models = column_named(table, "cpu_model");
  finding.fix =
      "build the program for the oldest CPU that runs it: without -march=native or -xHost, or on that host";
  if (extensions == nullptr) return;
  const HostIds lesser = hosts_with_less(*extensions);
  const Column& shown = lesser.empty() && models != nullptr ? *models : *extensions;
  finding.detail(
      "cause",
      !lesser.empty()
          ? text("the program may use instructions that the CPUs of {} lack", cluster.names(lesser))
      : shown.values.size() > 1
          ? "the program may use instructions that only some of these CPUs have"
          : "the job's CPUs are alike, so the program may be built for another, such as the login node's");
  for (std::size_t index = 0; index < std::min(shown.values.size(), most_shown); ++index)
    finding.detail(cluster.names(shown.values[index].hosts),
                   shown.values[index].value.empty() ? "no vector extensions" : shown.values[index].value);
}

void point_to_memory(const Cluster& cluster, const AttributeTable& table, const Death& death,
                     Finding& finding) {
  if (!death.is_out_of_memory)
    finding.detail(
        "cause", "unless somebody has sent that signal, the kernel or the scheduler has, for lack of memory");
  const std::string& limit = cluster.evidence.head.memory_limit;
  finding.detail("limit", limit);
  const Column* memory = column_named(table, "memory_mib");
  for (const HostId host : finding.hosts) {
    const int entry = memory == nullptr ? -1 : memory->entry_of[host];
    if (entry >= 0 && cluster.ranks(host) > 0)
      finding.evidence(text("{} has {} MiB, and {} of the job", cluster.name(host),
                            memory->values[entry].value, count_of(cluster.ranks(host), "rank")));
  }
  finding.fix = limit.empty() ? "start fewer ranks on each host; dmesg there shows a kill by the kernel"
                              : "ask for more memory, or start fewer ranks on each node";
}

void point_to_cause(const Cluster& cluster, const AttributeTable& table, const Death& death,
                    Finding& finding) {
  if (death.signal == SIGILL) point_to_processors(cluster, table, finding);
  if (death.signal == SIGKILL || death.is_out_of_memory) point_to_memory(cluster, table, death, finding);
}

// Open MPI names a rank that exits, and not its host.
HostIds host_of(const Cluster& cluster, const Death& death) {
  const Job& job = cluster.job;
  for (HostId host = 0; host < job.host_count() && !death.host.empty(); ++host) {
    const Strings names{job.host(host).name, job.host(host).name_in_scheduler(),
                        cluster.is_reached(host) ? cluster.machine(host).hostname.plain() : ""};
    if (any_in(names, [&](const std::string& name) { return first_label(name) == first_label(death.host); }))
      return {host};
  }
  return {};
}

Finding describe_job_end(const Cluster& cluster, const AttributeTable& table, JobEnd end) {
  Finding finding{"job.died", Severity::error, host_of(cluster, end.death),
                  describe_end(end, end.death.host)};
  if (finding.hosts.empty() && !end.death.host.empty()) finding.absent_hosts = {end.death.host};
  finding.fix = "read the job's output from its first error on";
  finding.spared.all = true;
  const bool is_from_status = end.witness == JobEnd::Witness::status;
  const Family family = cluster.starter.habits.family;
  const bool is_hydra = family != Family::unknown && family != Family::open_mpi;
  if (is_hydra && has(std::array{SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV}, end.death.status)) {
    end.death = {.signal = end.death.status};
    finding.evidence("this launcher also gives that status if a rank " + describe_death(end.death));
  }
  if (is_from_status)
    finding.evidence("no host is known, since the launcher has named none in a file that can be read");
  if (end.witness != JobEnd::Witness::own_signal || end.death.signal == SIGKILL)
    point_to_cause(cluster, table, end.death, finding);
  return finding;
}

}  // namespace

void judge_deaths(const Cluster& cluster, const AttributeTable& table, Outcome& outcome) {
  if (const auto& end = cluster.evidence.head.job_end) {
    outcome.findings.insert(outcome.findings.begin(), describe_job_end(cluster, table, *end));
    outcome.has_job_died = true;
  }
  for (Finding& finding : outcome.findings)
    if (finding.death) point_to_cause(cluster, table, *finding.death, finding);
}

}  // namespace cc
