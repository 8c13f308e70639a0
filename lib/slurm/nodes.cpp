#include "lib/slurm/nodes.hpp"
#include <unistd.h>

#include "lib/base/host_range.hpp"
#include "lib/slurm/jobs.hpp"

namespace cc {
namespace {

int count_in(const std::string& line, std::string_view name) {
  return static_cast<int>(
      std::clamp<std::int64_t>(to_integer(scontrol_field(line, name)).value_or(0), 0, most_slots));
}

// The node's reason, without the "[who@when]" that Slurm adds.
std::string reason_in(const std::string& line) {
  std::string reason = after(line, " Reason=");
  for (const char* next : {" Comment=", " Extra=", " InstanceId=", " ReservationName="})
    reason = before(reason, next);
  const auto signature = reason.rfind(" [");
  if (signature != std::string::npos && contains(reason.substr(signature), "@")) reason.resize(signature);
  return shorten(trim(reason), 200);
}

// As in "gpu:a100:4(S:0-1),shard:8". A type such as 1g.5gb shows slices of a card, which are not counted.
int gpus_in(const std::string& resources) {
  int count = 0;
  for (const auto& item : split(resources, ",")) {
    const Strings parts = split(before(item, "("), ":");
    if (parts.size() < 2 || parts.front() != "gpu") continue;
    if (parts.size() > 2 && contains(parts[1], "g.")) return 0;
    count += static_cast<int>(std::clamp<std::int64_t>(to_integer(parts.back()).value_or(0), 0, 1024));
  }
  return count;
}

}  // namespace

std::vector<SlurmNode> parse_slurm_nodes(std::string_view printed, const Strings& partitions) {
  std::vector<SlurmNode> nodes;
  Strings known;
  for (const auto& line : split(printed, "\n")) {
    if (!line.starts_with("NodeName=")) continue;
    const Strings own = split(scontrol_field(line, "Partitions"), ",");
    for (const auto& partition : own) add_once(known, partition);
    if (!partitions.empty() && !any_in(own, [&](const std::string& one) { return has(partitions, one); }))
      continue;
    const std::string name = scontrol_field(line, "NodeName");
    const std::string hostname = scontrol_field(line, "NodeHostName");
    nodes.push_back({name, hostname.empty() ? name : hostname, scontrol_field(line, "State"), reason_in(line),
                     count_in(line, "CPUTot"), gpus_in(scontrol_field(line, "Gres")),
                     to_integer(scontrol_field(line, "RealMemory")).value_or(0)});
    nodes.back().partitions = own;
    if (const std::string address = scontrol_field(line, "NodeAddr"); address != nodes.back().hostname)
      nodes.back().address = address;
  }
  for (const auto& partition : partitions)
    if (!has(known, partition))
      throw Error("Slurm has no nodes in a partition '{}'; its partitions are {}", shorten(partition, 40),
                  shorten(join(known, ", "), 200));
  return nodes;
}

std::vector<SlurmNode> read_slurm_nodes(const Strings& partitions, Millis limit) {
  const Output told = run({{"scontrol", "--all", "--oneliner", "show", "nodes"}}, limit, 256U << 20U);
  if (told.ok()) return parse_slurm_nodes(told.out, partitions);
  const Strings complaints = split(told.err, "\n");
  throw Error("cannot ask Slurm for its nodes: {}",
              !told.status         ? "scontrol did not answer in time; is slurmctld running?"
              : complaints.empty() ? "scontrol failed"
                                   : shorten(complaints.back(), 200));
}

Strings partitions_without_nodes(const std::vector<SlurmNode>& nodes, const Strings& partitions) {
  return without(partitions, [&](const std::string& partition) {
    return any_in(nodes, [&](const SlurmNode& node) {
      const bool can_run_jobs =
          !node.is_out_of_service() || (node.is_held_in_reserve() && !node.has_state("FUTURE"));
      return can_run_jobs && has(node.partitions, partition);
    });
  });
}

void allow_less_memory(std::string_view configuration, std::vector<SlurmNode>& nodes) {
  const double chosen = std::strtod(after(lower(configuration), "node_reg_mem_percent=").c_str(), nullptr);
  const bool is_chosen =
      contains(lower(configuration), "node_reg_mem_percent=") && chosen >= 0 && chosen <= 100;
  for (SlurmNode& node : nodes) {
    const double percent = is_chosen ? chosen : node.has_state("CLOUD") ? 90 : 100;
    node.spare_memory_mib =
        static_cast<std::int64_t>(static_cast<double>(node.memory_mib) * (100 - percent) / 100);
  }
}

std::vector<SlurmNode> read_settled_slurm_nodes(const Strings& partitions, Millis limit) {
  constexpr useconds_t pause_us = 300'000;
  const auto awaits_ping = [](const SlurmNode& node) {
    return node.is_silent() && !node.is_out_of_service() && node.has_slurmd();
  };
  const auto deadline = Clock::now() + limit * 2 / 5;
  std::vector<SlurmNode> nodes = read_slurm_nodes(partitions, limit);
  while (any_in(nodes, awaits_ping) && Clock::now() < deadline) {
    usleep(pause_us);
    nodes = read_slurm_nodes(partitions, limit);
  }
  allow_less_memory(run({{"scontrol", "show", "config"}}, limit).out, nodes);
  return nodes;
}

bool SlurmNode::is_silent() const {
  return (has_state("NOT_RESPONDING") || contains(state, "*")) && !has_state("DOWN") && !has_state("DRAIN");
}

bool SlurmNode::is_held_in_reserve() const {
  const bool has_fault =
      contains(state, "$") || any_in(split("DOWN DRAIN FAIL MAINT MAINTENANCE INVALID_REG"),
                                     [&](const std::string& flag) { return has_state(flag); });
  return !has_fault && (contains_any(state, {"POWER", "~", "#", "%"}) || has_state("FUTURE"));
}

bool SlurmNode::is_out_of_service() const {
  const Strings flags = split(
      "DOWN DRAIN FAIL FUTURE MAINT MAINTENANCE INVALID_REG POWER POWERED_DOWN POWERING_DOWN POWERING_UP "
      "REBOOT REBOOT_ISSUED");
  // Older versions write maintenance, power saving and a reboot as one sign after the state.
  return state.find_first_of("$#~%^") != std::string::npos ||
         any_in(flags, [&](const std::string& flag) { return has_state(flag); });
}

}  // namespace cc
