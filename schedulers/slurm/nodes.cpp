// The nodes as Slurm's controller knows them.
#include <unistd.h>

#include "schedulers/slurm/slurm.hpp"

namespace cc::schedulers::slurm {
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

Strings flags_of(const Node& node) { return split(node.state, "+*$@#~%!^-"); }

std::vector<Node> read_nodes(const Strings& partitions, Millis limit) {
  const Output told = run({{"scontrol", "--all", "--oneliner", "show", "nodes"}}, limit, 256U << 20U);
  if (told.ok()) return parse_nodes(told.out, partitions);
  const Strings complaints = split(told.err, "\n");
  throw Error("cannot ask Slurm for its nodes: {}",
              !told.status         ? "scontrol did not answer in time; is slurmctld running?"
              : complaints.empty() ? "scontrol failed"
                                   : shorten(complaints.back(), 200));
}

// `configuration` is what `scontrol show config` prints.
void allow_less_memory(std::string_view configuration, std::vector<Node>& nodes) {
  const double chosen = std::strtod(after(lower(configuration), "node_reg_mem_percent=").c_str(), nullptr);
  const bool is_chosen =
      contains(lower(configuration), "node_reg_mem_percent=") && chosen >= 0 && chosen <= 100;
  for (Node& node : nodes) {
    const double percent = is_chosen ? chosen : has(flags_of(node), "CLOUD") ? 90 : 100;
    node.spare_memory_mib =
        static_cast<std::int64_t>(static_cast<double>(node.memory_mib) * (100 - percent) / 100);
  }
}

class ControllersNodes final : public NodeStates {
 public:
  ControllersNodes() { reasons_command = "sinfo -R"; }

  // A node that was just resumed is silent until the controller's next ping, so that is awaited for a moment.
  std::vector<Node> read(const Strings& partitions, Millis limit) const override {
    constexpr useconds_t pause_us = 300'000;
    const auto awaits_ping = [&](const Node& node) {
      const Condition condition = condition_of(node);
      return condition.is_silent && !condition.is_out_of_service && condition.has_daemon;
    };
    const auto deadline = Clock::now() + limit * 2 / 5;
    std::vector<Node> nodes = read_nodes(partitions, limit);
    while (any_in(nodes, awaits_ping) && Clock::now() < deadline) {
      usleep(pause_us);
      nodes = read_nodes(partitions, limit);
    }
    allow_less_memory(run({{"scontrol", "show", "config"}}, limit).out, nodes);
    return nodes;
  }

  // Older versions write maintenance, power saving and a reboot as one sign after the state.
  Condition condition_of(const Node& node) const override {
    const Strings flags = flags_of(node);
    const auto has_any = [&](std::initializer_list<std::string_view> wanted) {
      return any_in(flags, [&](const std::string& flag) { return one_of(flag, wanted); });
    };
    const bool has_fault = contains(node.state, "$") ||
                           has_any({"DOWN", "DRAIN", "FAIL", "MAINT", "MAINTENANCE", "INVALID_REG"});
    const bool is_future = has_any({"FUTURE"});
    const bool is_in_reserve =
        !has_fault && (is_future || contains_any(node.state, {"POWER", "~", "#", "%"}));
    const bool is_away =
        is_future || contains_any(node.state, {"#", "~", "%", "^"}) ||
        has_any({"POWER", "POWERED_DOWN", "POWERING_DOWN", "POWERING_UP", "REBOOT", "REBOOT_ISSUED"});
    const bool misses_pings = has_any({"NOT_RESPONDING"}) || contains(node.state, "*");
    return {.is_out_of_service = has_fault || is_away,
            .is_in_reserve = is_in_reserve,
            .can_be_woken = is_in_reserve && !is_future,
            // A node that is down may be repaired by now.
            .is_silent = misses_pings && !has_any({"DOWN", "DRAIN"}),
            .has_daemon = !has_any({"EXTERNAL"}),
            .runs_a_job = has_any({"ALLOCATED", "MIXED"})};
  }
};

}  // namespace

std::vector<Node> parse_nodes(std::string_view printed, const Strings& partitions) {
  std::vector<Node> nodes;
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

const NodeStates& node_states() {
  static const ControllersNodes instance;
  return instance;
}

}  // namespace cc::schedulers::slurm
