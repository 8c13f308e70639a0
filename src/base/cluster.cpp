#include "clustercheck/check.hpp"
#include "clustercheck/host_range.hpp"

namespace cc {

const Result* Evidence::result(const std::string& key, HostId host) const {
  const auto by_host = results.find(key);
  if (by_host == results.end()) return nullptr;
  const auto found = by_host->second.find(host);
  return found == by_host->second.end() ? nullptr : &found->second;
}

Host Job::listable_host(HostId id) const {
  Host entry = host(id);
  if (id == head_id && (entry.name == "localhost" || is_loopback(entry.name))) entry.name = head_hostname;
  return entry;
}

Cluster::Cluster(const Job& the_job, const LauncherModel& the_launcher, const Evidence& the_evidence)
    : job(the_job),
      launcher(the_launcher),
      evidence(the_evidence),
      slots_(job.hosts.size()),
      ranks_(job.hosts.size()),
      machine_ranks_(job.hosts.size()),
      parents_(launcher.parents()) {
  std::map<std::string_view, HostId> by_identity;
  for (HostId host = 0; host < job.host_count(); ++host) {
    const Machine* machine = machines_.emplace_back(facts(machine_operation, host));
    first_alias_.push_back(machine == nullptr ? host
                                              : by_identity.emplace(machine->identity, host).first->second);
  }
  // A host that was not reached is taken to be like the others.
  const Machine* typical = nullptr;
  for (const Machine* machine : machines_) typical = machine != nullptr ? machine : typical;
  for (const HostId host : job.listed)
    slots_[host] = launcher.slots(job.host(host), machines_[host] != nullptr ? machines_[host] : typical);
  placement_ = launcher.place(slots_);
  for (const auto& program : placement_)
    for (HostId host = 0; host < job.host_count(); ++host) ranks_[host] += program[host];
  for (HostId host = 0; host < job.host_count(); ++host) machine_ranks_[first_alias(host)] += ranks(host);
  for (HostId host = 0; host < job.host_count(); ++host)
    machine_ranks_[host] = machine_ranks_[first_alias(host)];
  const HostIds working = workers();
  data_plane_ =
      launcher.data_plane(!working.empty() && std::all_of(working.begin(), working.end(), [&](HostId host) {
        return !machine(host).rdma_devices.empty();
      }));
}

bool Cluster::is_reached(HostId host) const {
  return host >= 0 && host < job.host_count() && evidence.login(host).reach == Reach::reached &&
         machines_[host] != nullptr;
}

HostIds Cluster::reached() const {
  HostIds hosts;
  for (HostId host = 0; host < job.host_count(); ++host)
    if (is_reached(host)) hosts.push_back(host);
  return hosts;
}

HostIds Cluster::workers() const {
  HostIds hosts = reached();
  std::erase_if(hosts, [&](HostId host) { return ranks(host) == 0; });
  return hosts;
}

HostIds Cluster::distinct(HostIds hosts) const {
  std::vector<bool> seen(job.hosts.size());
  std::erase_if(hosts, [&](HostId host) {
    const bool repeat = seen[first_alias(host)];
    seen[first_alias(host)] = true;
    return repeat;
  });
  return hosts;
}

const HostSettings& Cluster::settings(HostId host) const {
  static const HostSettings unknown;
  if (host == head_id) return job.head_settings;
  const HostSettings* found = facts(settings_operation, host);
  return found == nullptr ? unknown : *found;
}

std::string Cluster::names(const HostIds& hosts) const { return fold_briefly(job.names_of(hosts)); }

}  // namespace cc
