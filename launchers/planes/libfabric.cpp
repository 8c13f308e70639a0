// libfabric, under Intel MPI, MPICH's ofi netmod and Open MPI's cm.
#include "open_mpi_parameters.hpp"
#include "routing.hpp"
#include "ucx_settings.hpp"

namespace cc::planes::libfabric {
namespace {

std::string named_provider(const Variables& variables) {
  for (const char* name : {"I_MPI_OFI_PROVIDER", "MPIR_CVAR_OFI_USE_PROVIDER", "FI_PROVIDER"})
    if (variables.contains(name)) return before(before(lower(variables.at(name)), ";"), ",");
  return "";
}

// Intel MPI's provider for Mellanox's adapters is UCX underneath.
bool is_ucx_underneath(const PlaneContext& context, const std::string& provider) {
  if (context.library.family != Family::intel) return false;
  return provider == "mlx" ||
         (provider.empty() && context.with_port != nullptr && context.with_port->has_rdma_driver({"mlx*"}));
}

class Libfabric final : public DataPlane {
 public:
  Libfabric(const PlaneContext& context, const std::string& provider, bool rdma)
      : DataPlane({.name = "libfabric",
                   .variable_prefix = "FI_",
                   .rdma = rdma,
                   .source_address = provider == "sockets" ? Need::possible : Need::certain,
                   .small_shared_memory = Severity::error}),
        context_(context),
        is_ucx_(is_ucx_underneath(context, provider)),
        is_sockets_(provider == "sockets"),
        interface_variable_(is_sockets_ ? "FI_SOCKETS_IFACE" : "FI_TCP_IFACE") {}

  Strings ways_around() const override { return {"FI_MR_CACHE_MAX_COUNT=0", "FI_PROVIDER=tcp"}; }

  // Each host picks one interface by itself: the fastest, and of equals the last.
  // Only a host without IPv4 uses IPv6. It takes the link-local address, for which the global one stands in.
  NetworkUse use(const Machine& machine, const HostSettings& settings) const override {
    const Variables variables = context_.starter.rank_variables(settings);
    const std::string& wanted = value_of(variables, interface_variable_);
    NetworkUse use{.machine = &machine, .families = {machine.has_only_ipv6() ? IpFamily::v6 : IpFamily::v4}};
    auto candidates = live_interfaces(machine, use.families,
                                      [&](const Interface& interface) { return interface.name == wanted; });
    // A name that matches nothing is ignored.
    if (candidates.empty())
      candidates = live_interfaces(machine, use.families, [](const Interface&) { return true; });
    for (const Interface* candidate : candidates)
      if (use.interfaces.empty() || candidate->megabits >= use.interfaces.front()->megabits)
        use.interfaces = {candidate};
    use.ports = ports_in(variables);
    return use;
  }

  std::vector<Path> paths(const NetworkUse& from, const NetworkUse& to) const override {
    if (!from.uses(to.interfaces.front()->family())) return {};
    return {{{}, to.interfaces.front()->primary().address}};
  }

  Variables cure(const NetworkChoice& choice, const std::vector<NetworkUse>& uses) const override {
    for (const auto& device : choice.good_devices) {
      const auto has_device = [&](const NetworkUse& use) {
        return any_in(use.machine->interfaces,
                      [&](const Interface& interface) { return interface.name == device; });
      };
      if (all_in(uses, has_device)) return {{interface_variable_, device}};
    }
    return {};
  }

  Variables port_cure(PortRange ports) const override {
    Variables variables{{"FI_TCP_PORT_LOW_RANGE", std::to_string(ports.first)},
                        {"FI_TCP_PORT_HIGH_RANGE", std::to_string(ports.last)}};
    if (is_sockets_) variables["FI_PROVIDER"] = "tcp";
    return variables;
  }

  // Each host picks a provider by itself, and the job runs only if all pick the same.
  RdmaUse rdma_use(const HostSettings& settings) const override {
    const Variables variables = context_.starter.rank_variables(settings);
    const std::string& devices = value_of(variables, "FI_VERBS_DEVICE_NAME");
    RdmaUse use{
        .named = split(devices, ", "), .setting = "FI_VERBS_DEVICE_NAME=" + devices, .by_prefix = true};
    if (is_ucx_) {
      const std::string ports = value_of(ucx_variables(context_, settings), "UCX_NET_DEVICES");
      use = {contains(ports, ":") ? split(ports, "^, ") : Strings{}, ports.starts_with("^"),
             "UCX_NET_DEVICES=" + ports};
    }
    use.gid_index = to_integer(value_of(variables, "FI_VERBS_GID_IDX"));
    use.gid_setting = "FI_VERBS_GID_IDX";
    use.fallback = named_provider(variables).empty() ? Fallback::if_all_hosts_do : Fallback::never;
    return use;
  }

  Variables rdma_cure(const Strings& good_ports) const override {
    if (is_ucx_) return {{"UCX_NET_DEVICES", join(good_ports, ",")}};
    return {{"FI_VERBS_DEVICE_NAME", before(good_ports.front(), ":")}};
  }

 private:
  // The sockets provider takes no range. Intel MPI hands its launcher's range on to the ranks.
  PortRange ports_in(const Variables& variables) const {
    if (is_sockets_) return {};
    PortRange ports = parse_port_range(value_of(variables, "FI_TCP_PORT_LOW_RANGE") + "-" +
                                       value_of(variables, "FI_TCP_PORT_HIGH_RANGE"));
    for (const char* name : {"I_MPI_PORT_RANGE", "MPIEXEC_PORT_RANGE"})
      if (ports.first == 0 && context_.library.family == Family::intel)
        ports = parse_port_range(value_of(variables, name));
    return ports;
  }

  PlaneContext context_;
  bool is_ucx_, is_sockets_;
  std::string interface_variable_;
};

bool is_chosen_by_open_mpi(const PlaneContext& context) {
  const OpenMpiParameters parameters(context);
  if (!parameters.allows("pml", "cm")) return false;
  if (!parameters.allows("pml", "ob1") || parameters.names("mtl", "ofi")) return true;
  // These adapters have a matching layer of their own, which outranks the others.
  const Strings with_own_matching{"hfi*", "*qib*", "efa*"};
  return context.with_rdma != nullptr && context.with_rdma->has_rdma_driver(with_own_matching) &&
         (parameters.allows("mtl", "ofi") || parameters.allows("mtl", "psm2"));
}

std::unique_ptr<DataPlane> claim(const PlaneContext& context) {
  const Family family = context.library.family;
  if (family == Family::open_mpi ? !is_chosen_by_open_mpi(context)
                                 : !context.library.device.starts_with("ch4"))
    return nullptr;
  std::string provider = named_provider(context.starter.rank_variables(context.job.head_settings));
  const bool rdma = context.with_rdma != nullptr && !one_of(provider, {"tcp", "sockets", "net"});
  if (provider.empty() && (family == Family::mpich || family == Family::mvapich)) provider = "sockets";
  return std::make_unique<Libfabric>(context, provider, rdma);
}

}  // namespace

PlaneKind kind() {
  SettingSources settings = open_mpi_settings("pml mtl btl");
  append(settings.variables,
         split("FI_PROVIDER I_MPI_OFI_PROVIDER MPIR_CVAR_OFI_USE_PROVIDER FI_TCP_IFACE FI_SOCKETS_IFACE "
               "FI_TCP_PORT_LOW_RANGE FI_TCP_PORT_HIGH_RANGE FI_VERBS_DEVICE_NAME FI_VERBS_GID_IDX "
               "I_MPI_PORT_RANGE MPIEXEC_PORT_RANGE"));
  return {claim, settings};
}

}  // namespace cc::planes::libfabric
