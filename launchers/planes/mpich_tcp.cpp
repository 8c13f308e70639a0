// MPICH's older device, ch3. It uses TCP, except in MVAPICH2's ch3:mrail and ch3:psm.
#include "clustercheck/starter.hpp"
#include "routing.hpp"

namespace cc::planes::mpich_tcp {
namespace {

constexpr const char* interface_variable = "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE";

std::string chosen_interface(const Variables& variables) {
  return value_of(variables, variables.contains(interface_variable) ? interface_variable : "HYDRA_IFACE");
}

class MpichTcp final : public DataPlane {
 public:
  MpichTcp(const Starter& starter, bool rdma, bool has_interface)
      : DataPlane(
            {.name = rdma ? "verbs" : "TCP", .rdma = rdma, .publishes_own_name = !rdma && !has_interface}),
        starter_(starter) {}

  NetworkUse use(const Machine& machine, const HostSettings& settings) const override {
    const Variables variables = starter_.rank_variables(settings);
    const std::string wanted = chosen_interface(variables);
    NetworkUse use{.machine = &machine, .families = {IpFamily::v4}};
    use.interfaces = live_interfaces(
        machine, use.families, [&](const Interface& one) { return wanted.empty() || one.name == wanted; });
    for (const char* name : {"MPIEXEC_PORT_RANGE", "MPICH_PORT_RANGE", "MPIR_CVAR_CH3_PORT_RANGE"})
      if (variables.contains(name)) use.ports = parse_port_range(variables.at(name));
    return use;
  }

  std::vector<Path> paths(const NetworkUse& from, const NetworkUse& to) const override {
    const auto address = main_address(from, to);
    return address ? std::vector<Path>{{{}, *address}} : std::vector<Path>{};
  }

  Variables cure(const NetworkChoice& choice, const std::vector<NetworkUse>& /*uses*/) const override {
    if (choice.good_devices.empty()) return {};
    return {{"HYDRA_IFACE", choice.good_devices.front()}};
  }

  Variables port_cure(PortRange ports) const override {
    return {{"MPIR_CVAR_CH3_PORT_RANGE", text("{}:{}", ports.first, ports.last)}};
  }

  // MVAPICH2's devices have no TCP.
  RdmaUse rdma_use(const HostSettings& settings) const override {
    const std::string adapters = value_of(starter_.rank_variables(settings), "MV2_IBA_HCA");
    return {.named = split(adapters, ":"), .setting = "MV2_IBA_HCA=" + adapters, .fallback = Fallback::never};
  }

 private:
  const Starter& starter_;
};

std::unique_ptr<DataPlane> claim(const PlaneContext& context) {
  const std::string& device = context.library.device;
  if (!device.starts_with("ch3")) return nullptr;
  const bool has_interface =
      !chosen_interface(context.starter.rank_variables(context.job.head_settings)).empty();
  return std::make_unique<MpichTcp>(context.starter, contains_any(device, {"mrail", "psm"}), has_interface);
}

}  // namespace

PlaneKind kind() {
  const Strings variables{interface_variable,         "HYDRA_IFACE", "MPIEXEC_PORT_RANGE", "MPICH_PORT_RANGE",
                          "MPIR_CVAR_CH3_PORT_RANGE", "MV2_IBA_HCA"};
  return {claim, {variables, {}, {}}};
}

}  // namespace cc::planes::mpich_tcp
