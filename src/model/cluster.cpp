#include "clustercheck/check.hpp"
#include "model/snapshot.hpp"

namespace cc {
namespace {

Library launchers_library(const Job& job) {
  const auto library_of = starter_kind(job.launcher.library).library;
  return library_of == nullptr ? Library{} : library_of(job.launcher);
}

// A node knows better than the head, which may run no ranks, and a program better than its launcher.
Library find_linked_library(const Cluster& cluster) {
  const Library* best = nullptr;
  for (HostId host = 0; host < cluster.job.host_count(); ++host) {
    const Library* found = cluster.facts(library_operation, host);
    if (found != nullptr && found->family != Family::unknown &&
        (best == nullptr || found->is_programs || !best->is_programs))
      best = found;
  }
  return best != nullptr ? *best : launchers_library(cluster.job);
}

// A few ports that are down are faults in an RDMA job. Where most are, the fabric is not in use.
const Machine* typical_rdma_host(const Cluster& cluster) {
  const HostIds workers = cluster.workers();
  const Machine* typical = nullptr;
  std::size_t active = 0;
  for (const HostId host : workers) {
    const Machine& machine = cluster.machine(host);
    if (machine.rdma_devices.empty() && !machine.has_rdma_port) return nullptr;
    if (machine.rdma_devices.empty()) continue;
    typical = &machine;
    ++active;
  }
  return 2 * active >= workers.size() ? typical : nullptr;
}

const Machine* any_rdma_host(const Cluster& cluster) {
  const Machine* found = nullptr;
  for (const HostId host : cluster.workers()) {
    const Machine& machine = cluster.machine(host);
    if (!machine.rdma_devices.empty()) return &machine;
    if (machine.has_rdma_port) found = &machine;
  }
  return found;
}

}  // namespace

HostComparison find_odd_hosts(const std::vector<HostIds>& groups, const Reference& reference) {
  const auto group_of = [&](HostId host) {
    return std::ranges::find_if(groups, [&](const HostIds& group) { return has(group, host); });
  };
  const HostIds& largest = *std::ranges::max_element(groups, {}, &HostIds::size);
  const auto heads = group_of(head_id);
  HostComparison result;
  if (reference.host && group_of(*reference.host) != groups.end()) {
    result.reference = *reference.host;
  } else if (reference.by_majority || heads == groups.end() || (heads->size() == 1 && largest.size() > 1)) {
    result.reference = largest.front();
    result.is_toss_up =
        !has(largest, head_id) && std::ranges::count(groups, largest.size(), &HostIds::size) > 1;
  }
  for (const HostIds& group : groups)
    append(has(group, result.reference) ? result.agreeing : result.odd, group);
  sort_unique(result.odd);
  return result;
}

LibraryQuestion library_question(const Job& job, const Starter& starter) {
  const bool has_program = !job.launch.programs.empty() && !job.launch.in_container;
  LibraryQuestion question{starter.launching(has_program ? job.launch.programs.front() : Program{}), {}, {}};
  if (!has_program) question.program.directory.clear();
  if (!job.launcher.home.empty()) question.otherwise = starter.trial_habits().libraries;
  return question;
}

Settings ways_around(const Cluster& cluster) {
  Settings ways = cluster.starter.ways_around();
  for (const auto& assignment : cluster.data_plane().ways_around())
    ways.push_back(cluster.starter.set_variable(before(assignment, "="), after(assignment, "=")));
  return ways;
}

const Result* Evidence::result(const std::string& key, HostId host) const {
  const auto by_host = results.find(key);
  if (by_host == results.end()) return nullptr;
  const auto found = by_host->second.find(host);
  return found == by_host->second.end() ? nullptr : &found->second;
}

void spell_out_culprits(const Job& job, Finding& finding) {
  Strings names = job.names_of(finding.hosts);
  append(names, finding.absent_hosts);
  const std::string folded = fold_briefly(names);
  const auto spell_out = [&](std::string& words) { words = replace_all(words, the_culprits, folded); };
  spell_out(finding.message);
  spell_out(finding.fix);
  for (Detail& detail : finding.details) spell_out(detail.text);
}

std::string message_of(const Job& job, Finding finding) {
  spell_out_culprits(job, finding);
  return finding.message;
}

Cluster::Cluster(const Snapshot& snapshot, const Starter& the_starter, Reference the_reference)
    : job(snapshot.job),
      options(snapshot.options),
      starter(the_starter),
      evidence(snapshot.evidence),
      trial(snapshot.trial),
      reference(the_reference),
      slots_(job.hosts.size()),
      ranks_(job.hosts.size()),
      machine_ranks_(job.hosts.size()),
      parents_(starter.parents()) {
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
    slots_[host] = starter.slots(job.host(host), machines_[host] != nullptr ? machines_[host] : typical);
  placement_ = starter.place(slots_);
  for (const auto& program : placement_)
    for (HostId host = 0; host < job.host_count(); ++host) ranks_[host] += program[host];
  for (HostId host = 0; host < job.host_count(); ++host) machine_ranks_[first_alias(host)] += ranks(host);
  for (HostId host = 0; host < job.host_count(); ++host)
    machine_ranks_[host] = machine_ranks_[first_alias(host)];
  library_ = find_linked_library(*this);
  PlaneContext context{job, starter, library_, typical_rdma_host(*this), any_rdma_host(*this)};
  // A library tells only its major version, and the launcher of the same installation the rest.
  const Library own = launchers_library(job);
  if (own.family == library_.family && own.version.starts_with(library_.version))
    context.library.version = own.version;
  data_plane_ = choose_plane(context);
}

bool Cluster::has_trial() const { return !trial.lines.empty(); }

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
  return without(reached(), [&](HostId host) { return ranks(host) == 0; });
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

std::string Cluster::describe_groups(const Groups<std::string>& by_description) const {
  if (by_description.size() == 1) return by_description.begin()->first;
  Strings parts;
  for (const auto& [description, hosts] : by_description)
    parts.push_back(description + " on " + names(hosts));
  return join(parts, "; ");
}

}  // namespace cc
