#include "job/scheduler_nodes.hpp"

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

// The scheduler dials those addresses, so a site need not make its host names resolve.
void fall_back_on_addresses(Job& job) {
  std::map<std::string, Host*> with_address;
  Strings names;
  for (Host& host : job.hosts) {
    if (&host == &job.hosts[head_id] || !host.node || host.node->address.empty()) continue;
    if (is_address(host.name)) continue;
    if (!is_address(host.node->address)) require_plain(host.node->address, "node address");
    with_address[names.emplace_back(host.name)] = &host;
  }
  for (const auto& name : unresolvable(names))
    with_address[name]->address = with_address[name]->node->address;
}

}  // namespace

void match_nodes(const std::vector<Node>& nodes, Job& job) {
  std::map<std::string, const Node*> by_name;
  for (const Node& node : nodes) by_name[lower(first_label(node.hostname))] = &node;
  for (const Node& node : nodes) by_name[node.name] = by_name[node.hostname] = &node;
  for (const HostId id : job.listed) {
    Host& host = job.hosts[id];
    for (const auto& name :
         {host.name.plain(), lower(first_label(id == head_id ? job.head_hostname : host.name))})
      if (!host.node && by_name.contains(name)) host.node = *by_name[name];
  }
  fall_back_on_addresses(job);
}

Strings partitions_without_nodes(const std::vector<Node>& nodes, const Strings& partitions) {
  return without(partitions, [&](const std::string& partition) {
    return any_in(nodes, [&](const Node& node) {
      if (!has(node.partitions, partition)) return false;
      const NodeStates::Condition condition = condition_of(node);
      return !condition.is_out_of_service || condition.can_be_woken;
    });
  });
}

}  // namespace cc
