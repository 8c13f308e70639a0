// What keeps a host from using RDMA at all, and whether the job would then fail or go on over TCP.
#include "rdma/rail_test.hpp"

namespace cc::checks::rdma {
namespace {

// UCX registers 20 to 38 MiB before a job's first message.
constexpr std::int64_t too_few_locked_bytes = 16 << 20;

// One reason why a port, or a name in the settings, is of no use on a host.
struct Defect {
  std::string code, port;
  std::string headline;  // is followed by "on HOSTS"
  std::string evidence, fix;
  bool is_from_helper = false, is_locked_memory = false;
  auto operator<=>(const Defect&) const = default;
};

struct HostState {
  std::vector<Defect> defects;
  bool is_cut_off = true;  // no port is left
  Fallback fallback = Fallback::always;
};

Defect unusable(const Rail& rail, std::string evidence, std::string fix) {
  return {"rdma.unusable", rail.port->name, text("the RDMA port {} cannot be used", rail.port->name),
          std::move(evidence), std::move(fix)};
}

std::optional<Defect> defect_in_facts(const Rail& rail, const RdmaUse& use, const verbs::Adapters& adapters) {
  const verbs::Port& port = *rail.port;
  if (!port.access_problem.empty())
    return unusable(rail, port.access_problem,
                    port.device_file.empty()
                        ? "there, as root: modprobe ib_uverbs"
                        : text("there, as root: chmod 666 {}; rdma-core's udev rules keep it so",
                               shell_quote(port.device_file)));
  if (rail.gid == nullptr && use.gid_index)
    return Defect{"rdma.bad-setting", port.name,
                  text("{}={} names an empty entry of {}", use.gid_setting, *use.gid_index, port.name), "",
                  text("remove {}, or choose from /sys/class/infiniband/{}/ports/{}/gids", use.gid_setting,
                       before(port.name, ":"), after(port.name, ":"))};
  if (rail.gid == nullptr)
    return unusable(rail, "it has no address (GID)", "give its network interface an address");
  if (rail.key_index < 0)
    return Defect{
        "rdma.bad-setting", port.name,
        text("the settings name the partition {:#x}, and {} is not in it", *use.partition_key, port.name), "",
        "correct the setting, or the subnet manager's partitions"};
  if (!adapters.locked_bytes || *adapters.locked_bytes > too_few_locked_bytes) return std::nullopt;
  Defect defect = unusable(rail, text("only {} of memory may be locked", size_text(*adapters.locked_bytes)),
                           "there, as root: echo '* - memlock unlimited' >> /etc/security/limits.d/mpi.conf");
  defect.is_locked_memory = true;
  return defect;
}

std::optional<Defect> defect_in_opening(const Rail& rail, const verbs::OpenPort* opened) {
  using verbs::Opening;
  if (opened == nullptr || opened->opening == Opening::done || opened->opening == Opening::helper)
    return std::nullopt;
  const std::map<Opening, std::pair<const char*, const char*>> words{
      {Opening::library, {"", "install libibverbs there: the package libibverbs1 or libibverbs"}},
      {Opening::provider,
       {"", "install the adapter's provider there: the package ibverbs-providers or libibverbs"}},
      {Opening::device, {"opening it: ", "run ibv_devinfo there, and read dmesg"}},
      {Opening::memory, {"registering memory: ", "raise the memlock limit there, and read dmesg"}},
      {Opening::queues, {"making a queue pair: ", "raise the memlock limit there, and read dmesg"}}};
  const auto& [step, fix] = words.at(opened->opening);
  Defect defect = unusable(rail, step + opened->problem, fix);
  defect.is_from_helper = true;
  return defect;
}

void find_absent_names(const RdmaUse& use, const verbs::Adapters& adapters, const Machine& machine,
                       HostState& state) {
  Strings present;
  for (const verbs::Port& port : adapters.ports) present.push_back(port.name);
  const auto is_taken = [&](const std::string& port) { return use.takes(port); };
  // Prefixes only filter, so one that matches is enough.
  if (use.by_prefix && any_in(present, is_taken)) return;
  for (const std::string& name : use.excludes ? Strings{} : use.named) {
    const bool is_interface = std::ranges::count(machine.interfaces, name, &Interface::name) > 0;
    if (is_interface || any_in(present, [&](const std::string& port) { return use.names(name, port); }))
      continue;
    state.defects.push_back({"rdma.bad-setting", name,
                             text("{} names {}, which is not there", use.setting, name),
                             "its RDMA ports are " + join(present, ", "), "correct or remove that setting"});
  }
}

HostState state_of(const RailTest& test, HostId host) {
  const Cluster& cluster = test.rails.cluster;
  const verbs::Adapters& adapters = *cluster.facts(steps.read_adapters, host);
  const RdmaUse use = cluster.data_plane().rdma_use(cluster.settings(host));
  const std::vector<Rail>& rails = test.rails.by_host.at(host);
  HostState state{.defects = {}, .fallback = use.fallback};
  if (adapters.ports.empty()) {
    state.defects.push_back({"rdma.unusable", "", "there is no RDMA adapter",
                             "/sys/class/infiniband lists none",
                             "see whether lspci shows it there, and load its driver"});
    return state;
  }
  if (cluster.data_plane().traits.rdma) find_absent_names(use, adapters, cluster.machine(host), state);
  for (const Rail& rail : rails) {
    std::optional<Defect> defect = rail.is_testable() ? defect_in_facts(rail, use, adapters) : std::nullopt;
    if (!defect) defect = defect_in_opening(rail, test.first.opened(&rail));
    if (defect) state.defects.push_back(*defect);
    state.is_cut_off &= defect.has_value();
  }
  // If another port works, a port that is down may simply have no cable. It counts only if the job names it.
  const bool is_asked_for = !use.named.empty() && !use.excludes;
  for (const verbs::Port& port : adapters.ports)
    if (!port.is_active() && use.takes(port.name) && (rails.empty() || is_asked_for) &&
        cluster.data_plane().traits.rdma)
      state.defects.push_back(
          {"rdma.port-down", port.name,
           text("the RDMA port {} is {}", port.name, port.state == "DOWN" ? "down" : "not active"),
           "its state is " + port.state,
           "check its cable and switch port, and the subnet manager or the state of its network interface"});
  return state;
}

enum class Effect { loses_a_port, falls_back, fails };

Effect effect_of(const Defect& defect, const HostState& state, bool all_are_cut_off) {
  if (!state.is_cut_off) return Effect::loses_a_port;
  // The library finds out too late to choose again, or the other hosts still choose RDMA.
  if (defect.is_locked_memory || (defect.code == "rdma.port-down" && !all_are_cut_off)) return Effect::fails;
  const bool falls_back =
      state.fallback == Fallback::always || (state.fallback == Fallback::if_all_hosts_do && all_are_cut_off);
  return falls_back ? Effect::falls_back : Effect::fails;
}

Finding describe_defect(const Defect& defect, Effect effect, const HostIds& hosts, const PlaneTraits& plane) {
  const bool is_sure = effect == Effect::fails && plane.rdma && !plane.is_guess;
  Finding finding{defect.code, is_sure ? Severity::error : Severity::warning, hosts,
                  text("{} on {}", defect.headline, the_culprits)};
  if (effect == Effect::falls_back && plane.rdma)
    finding.message += ", so the job would fall back to TCP in silence";
  finding.evidence(defect.evidence);
  finding.fix = defect.fix;
  finding.subject = defect.port;
  finding.links.explains = {Cause::rdma_port};
  if (defect.is_locked_memory) finding.links.follows = {Cause::locked_memory};
  // A real program locks more memory than the stand-in.
  finding.trial.bearing = defect.is_locked_memory ? Bearing::cause : Bearing::tested_by_traffic;
  finding.trial.depends_on_environment = defect.code == "rdma.bad-setting" || defect.is_from_helper;
  return finding;
}

}  // namespace

std::vector<Trouble> find_unusable_ports(const RailTest& test) {
  const Cluster& cluster = test.rails.cluster;
  std::map<HostId, HostState> states;
  bool is_software = true;
  for (const auto& [host, rails] : test.rails.by_host) {
    states[host] = state_of(test, host);
    is_software &= all_in(rails, [](const Rail& rail) { return rail.port->is_software; });
  }
  const bool all_are_cut_off = all_in(states, [](const auto& entry) { return entry.second.is_cut_off; });
  Groups<std::pair<Defect, Effect>> alike;
  for (const auto& [host, state] : states)
    for (const Defect& defect : state.defects)
      alike[{defect, effect_of(defect, state, all_are_cut_off)}].push_back(host);
  std::vector<Trouble> troubles;
  for (const auto& [kind, hosts] : alike) {
    const auto& [defect, effect] = kind;
    Finding finding = describe_defect(defect, effect, hosts, cluster.data_plane().traits);
    finding.spared.all = hosts.size() == states.size();
    const bool is_in_doubt = (defect.is_from_helper || defect.is_locked_memory) && !is_software;
    if ((finding.spared.all || all_are_cut_off) && is_in_doubt) doubt_on_untested_fabric(finding);
    // Only a job that has a second host sends anything over a port.
    if (cluster.job.has_launch_line() && states.size() == 1)
      finding.severity = std::min(finding.severity, Severity::warning);
    troubles.push_back({std::move(finding), {defect.port}});
  }
  return troubles;
}

}  // namespace cc::checks::rdma
