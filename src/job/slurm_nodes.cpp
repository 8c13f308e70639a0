#include "job/slurm_nodes.hpp"

#include "job/host_list.hpp"

namespace cc {
namespace {

// One getent call answers for all. The list is halved only if some of its names resolve and others do not.
Strings unresolvable(const Strings& names) {
  if (names.empty()) return {};
  Command command{{"getent", "ahosts", "--"}};
  append(command.argv, names);
  const Output found = run(command, 2s, 16U << 20U);
  if (found.ok() || (!found.status && !found.out.empty())) return {};
  if (found.out.empty()) return names;
  const auto middle = names.begin() + std::ssize(names) / 2;
  Strings lacking = unresolvable({names.begin(), middle});
  append(lacking, unresolvable({middle, names.end()}));
  return lacking;
}

// Slurm dials NodeAddr, so a site need not make its host names resolve.
void fall_back_on_addresses(Job& job) {
  std::map<std::string, Host*> with_address;
  Strings names;
  for (Host& host : job.hosts) {
    if (&host == &job.hosts[head_id] || !host.slurm || host.slurm->address.empty()) continue;
    if (is_address(host.name)) continue;
    if (!is_address(host.slurm->address)) require_plain(host.slurm->address, "node address");
    with_address[names.emplace_back(host.name)] = &host;
  }
  for (const auto& name : unresolvable(names))
    with_address[name]->address = with_address[name]->slurm->address;
}

}  // namespace

void match_slurm_nodes(const std::vector<SlurmNode>& nodes, Job& job) {
  std::map<std::string, const SlurmNode*> by_name;
  for (const SlurmNode& node : nodes) by_name[lower(first_label(node.hostname))] = &node;
  for (const SlurmNode& node : nodes) by_name[node.name] = by_name[node.hostname] = &node;
  for (const HostId id : job.listed) {
    Host& host = job.hosts[id];
    for (const auto& name :
         {host.name.plain(), lower(first_label(id == head_id ? job.head_hostname : host.name))})
      if (!host.slurm && by_name.contains(name)) host.slurm = *by_name[name];
  }
  fall_back_on_addresses(job);
}

}  // namespace cc
