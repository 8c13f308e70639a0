#include "job/slurm_nodes.hpp"

#include "job/host_list.hpp"
#include "lib/net/resolver.hpp"

namespace cc {
namespace {

Strings unresolvable(const Strings& names) {
  return pick_names(names, "ahosts", 2s, [](const Output& found) {
    if (found.ok() || (!found.status && !found.out.empty())) return Share::none;
    return found.out.empty() ? Share::all : Share::some;
  });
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
