#include "lib/verbs/rails.hpp"

namespace cc::verbs {

constexpr const char* connecting = "connect";

Wiring::Wiring(const Rails& rails, std::string label, std::vector<Wire> the_wires)
    : wires(std::move(the_wires)), rails_(rails), label_(std::move(label)) {
  const auto new_end = [&](const Rail* rail) {
    add_once(requested_[rail->host], rail);
    return End{rail, queue_counts_[rail]++};
  };
  for (const Wire& wire : wires) {
    const End from = new_end(wire.from);
    ends_.emplace_back(from, new_end(wire.to));
  }
}

Tasks Wiring::open(int buffer_bytes) const {
  const LibraryQuestion library = library_question(rails_.cluster.job, rails_.cluster.starter);
  OpenArguments arguments{library, buffer_bytes, {}};
  // Hosts that are asked the same share a task.
  std::map<std::string, Task> tasks;
  for (const auto& [host, rails] : requested_) {
    arguments.ports.clear();
    for (const Rail* rail : rails)
      arguments.ports.push_back(
          {rail->port->name, rail->gid->index, rail->key_index, queue_counts_.at(rail)});
    const auto [entry, is_new] = tasks.try_emplace(encode(arguments.ports).dump());
    if (is_new) entry->second = task(rails_.operations.open_ports, {}, arguments, label_);
    entry->second.hosts.push_back(host);
  }
  Tasks all;
  for (auto& [request, shared] : tasks) all.push_back(std::move(shared));
  return all;
}

const OpenPort* Wiring::opened(const Rail* rail) const {
  const OpenPorts* found = rails_.cluster.facts(rails_.operations.open_ports, rail->host, label_);
  if (found == nullptr || !queue_counts_.contains(rail)) return nullptr;
  const auto& requested = requested_.at(rail->host);
  const auto position = std::find(requested.begin(), requested.end(), rail) - requested.begin();
  return position < std::ssize(found->ports) ? &found->ports[position] : nullptr;
}

bool Wiring::failed_to_open(const Rail* rail) const {
  const OpenPort* port = opened(rail);
  return port != nullptr && port->opening != Opening::done;
}

bool Wiring::is_open(const End& end) const {
  const OpenPort* port = opened(end.rail);
  return port != nullptr && end.queue < std::ssize(port->queues);
}

Order Wiring::order_for(const End& own, const End& other) const {
  const OpenPort& peer = *opened(other.rail);
  return {opened(own.rail)->process, own.queue, own.rail->port->name, peer.address, peer.queues[other.queue]};
}

Tasks Wiring::tasks_for(const std::string& step, Orders common,
                        const std::map<HostId, std::vector<Order>>& orders) const {
  Tasks tasks;
  for (const auto& [host, own] : orders) {
    common.orders = own;
    tasks.push_back(task(rails_.operations.give_orders, {host}, common, label_ + "-" + step));
  }
  return tasks;
}

Tasks Wiring::connect(bool is_patient) const {
  std::map<HostId, std::vector<Order>> orders;
  for (const auto& [from, to] : ends_) {
    if (!is_open(from) || !is_open(to)) continue;
    orders[from.rail->host].push_back(order_for(from, to));
    orders[to.rail->host].push_back(order_for(to, from));
  }
  return tasks_for(connecting, {Verb::connect, is_patient, 0, {}}, orders);
}

Report Wiring::report_at(HostId host, const std::string& step, std::size_t position) const {
  const Reports* made = rails_.cluster.facts(rails_.operations.give_orders, host, label_ + "-" + step);
  return made != nullptr && position < made->reports.size() ? made->reports[position] : Report{};
}

std::vector<Report> Wiring::connections() const {
  std::vector<Report> found(ends_.size());
  std::map<HostId, std::size_t> next;
  for (std::size_t wire = 0; wire < ends_.size(); ++wire) {
    const auto& [from, to] = ends_[wire];
    if (!is_open(from) || !is_open(to)) continue;
    const Report there = report_at(from.rail->host, connecting, next[from.rail->host]++);
    const Report back = report_at(to.rail->host, connecting, next[to.rail->host]++);
    found[wire] = there.fate == Fate::ok || back.fate == Fate::no_path ? back : there;
  }
  return found;
}

Tasks Wiring::send(Verb verb, const std::string& step, const std::vector<std::size_t>& chosen,
                   Millis duration) const {
  const std::vector<Report> connected = connections();
  std::map<HostId, std::vector<Order>> orders;
  for (const std::size_t wire : chosen)
    if (connected[wire].fate == Fate::ok)
      orders[wires[wire].from->host].push_back(order_for(ends_[wire].first, ends_[wire].second));
  return tasks_for(step, {verb, false, static_cast<int>(duration.count()), {}}, orders);
}

std::vector<Report> Wiring::reports(const std::string& step, const std::vector<std::size_t>& chosen) const {
  const std::vector<Report> connected = connections();
  std::map<HostId, std::size_t> next;
  std::vector<Report> found;
  for (const std::size_t wire : chosen) {
    const HostId sender = wires[wire].from->host;
    found.push_back(connected[wire].fate == Fate::ok ? report_at(sender, step, next[sender]++)
                                                     : connected[wire]);
  }
  return found;
}

}  // namespace cc::verbs
