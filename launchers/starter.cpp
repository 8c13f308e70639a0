// What starters have in common.
#include <numeric>

#include "clustercheck/starter.hpp"

namespace cc {
namespace {

// Hands out ranks over the hosts' free slots, and goes round again when those run out.
class Placer {
 public:
  Placer(std::vector<int> capacity, bool by_host, bool wraps_by_slots)
      : capacity_(std::move(capacity)),
        free_(capacity_),
        by_host_(by_host),
        wraps_by_slots_(wraps_by_slots) {}

  std::vector<int> place(HostIds hosts, std::optional<int> wanted) {
    std::erase_if(hosts, [&](HostId host) { return capacity_[host] == 0; });
    std::vector<int> ranks(capacity_.size());
    const auto free_slots = [&] {
      return std::accumulate(hosts.begin(), hosts.end(), 0,
                             [&](int sum, HostId host) { return sum + free_[host]; });
    };
    for (int left = wanted.value_or(free_slots()); left > 0 && !hosts.empty();) {
      if (free_slots() == 0)
        for (const HostId host : hosts) free_[host] = wraps_by_slots_ ? capacity_[host] : 1;
      const std::size_t start = by_host_ ? next_ : 0;
      for (std::size_t step = 0; step < hosts.size() && left > 0; ++step) {
        const HostId host = hosts[(start + step) % hosts.size()];
        const int taken = std::min({left, free_[host], by_host_ ? 1 : left});
        ranks[host] += taken;
        free_[host] -= taken;
        left -= taken;
        next_ = start + step + 1;
      }
    }
    return ranks;
  }

 private:
  std::vector<int> capacity_, free_;
  bool by_host_, wraps_by_slots_;
  std::size_t next_ = 0;
};

HostIds hosts_of_program(const Job& job, const Program& program) {
  if (program.hosts.empty()) return job.listed;
  const std::set<std::string> names(program.hosts.begin(), program.hosts.end());
  return without(job.listed, [&](HostId host) {
    const Strings spellings = host == head_id ? job.head_spellings.plain() : Strings{job.host(host).name};
    return !any_in(spellings, [&](const auto& name) { return names.contains(name); });
  });
}

}  // namespace

bool Starter::is_local(const Host& host, const Machine& head, const Strings& /*aliases*/) const {
  const std::string& name = host.name;
  return name == head.hostname || name == "localhost" || name == "127.0.0.1" || head.owns(name) ||
         name == first_label(head.hostname);
}

std::string Starter::hostfile_line(const Host& host) const {
  return SshTarget{host.name, host.user, 0}.destination() + (host.slots ? text(":{}", *host.slots) : "");
}

int Starter::slots(const Host& host, const Machine* /*machine*/) const { return host.slots.value_or(1); }

Placement Starter::place(const std::vector<int>& slots) const { return fill(slots, job_.launch.programs); }

Placement Starter::fill(std::vector<int> capacity, const std::vector<Program>& programs) const {
  const Launch& launch = job_.launch;
  if (launch.ranks_per_host)
    for (const HostId host : job_.listed) capacity[host] = *launch.ranks_per_host;
  if (launch.no_local) capacity[head_id] = 0;
  Placer placer(capacity, before(launch.mapping, ":") == "node", habits.wraps_by_slots);
  Placement placement;
  for (const auto& program : programs.empty() ? std::vector<Program>(1) : programs)
    placement.push_back(placer.place(hosts_of_program(job_, program), program.ranks));
  return placement;
}

bool Starter::uses_ssh() const {
  const auto& supported = job_.launcher.schedulers;
  return !job_.is_in_allocation() || (supported && !has(*supported, job_.scheduler));
}

SshTarget Starter::login_target(HostId host, HostId /*from*/) const {
  const Host& entry = job_.host(host);
  return {entry.login_name(), entry.user, entry.port};
}

Variables Starter::program_environment() const {
  Variables variables;
  for (const auto& [name, value] : job_.head_settings.environment)
    if (!job_.launch.keeps_environment_back || has(job_.launch.exported, name)) variables[name] = value;
  for (const auto& [name, value] : job_.launch.settings) variables[name] = value;
  return variables;
}

std::string Starter::temporary_directory(const HostSettings& host) const {
  for (const char* name : {"TMPDIR", "TEMP", "TMP"})
    if (host.environment.contains(name)) return host.environment.at(name);
  return "/tmp";
}

Launching Starter::launching(const Program& program) const {
  const Daemon own_daemon = daemon();
  Launching launching{program.command, job_.launch.directory_of(program), program_environment(),
                      own_daemon.prefix_applies ? own_daemon.prefix : "", habits.searches_working_directory};
  launching.library_path = own_daemon.library_path;
  for (const auto& [name, value] : program.variables) launching.variables[name] = value;
  return launching;
}

Variables Starter::rank_variables(const HostSettings& host) const {
  Variables variables = program_environment();
  variables.insert(host.environment.begin(), host.environment.end());
  return variables;
}

std::string Starter::setting(std::initializer_list<const char*> names) const {
  for (const Variables* source : {&job_.launch.settings, &job_.head_settings.environment})
    for (const char* name : names)
      if (source->contains(name)) return source->at(name);
  return "";
}

}  // namespace cc
