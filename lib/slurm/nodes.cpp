#include "lib/slurm/nodes.hpp"
#include "lib/base/host_range.hpp"

namespace cc {
namespace {

// Free text comes last in a line, so the first mention is the real one.
std::string field_of(const std::string& line, std::string_view name) {
  return before(after(" " + line, text(" {}=", name)), " ");
}

int count_in(const std::string& line, std::string_view name) {
  return static_cast<int>(
      std::clamp<std::int64_t>(to_integer(field_of(line, name)).value_or(0), 0, most_slots));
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

// As in "gpu:a100:4(S:0-1),shard:8". Slices of a card, such as 1g.5gb, cannot be counted from outside.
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
    const Strings own = split(field_of(line, "Partitions"), ",");
    for (const auto& partition : own) add_once(known, partition);
    if (!partitions.empty() && !any_in(own, [&](const std::string& one) { return has(partitions, one); }))
      continue;
    const std::string name = field_of(line, "NodeName");
    const std::string hostname = field_of(line, "NodeHostName");
    nodes.push_back({name, hostname.empty() ? name : hostname, field_of(line, "State"), reason_in(line),
                     count_in(line, "CPUTot"), gpus_in(field_of(line, "Gres")),
                     to_integer(field_of(line, "RealMemory")).value_or(0)});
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

bool SlurmNode::is_silent() const {
  return (has_state("NOT_RESPONDING") || contains(state, "*")) && !has_state("DOWN") && !has_state("DRAIN");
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
