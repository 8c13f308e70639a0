// UCX, under Open MPI, MPICH and MVAPICH.
#include "open_mpi_parameters.hpp"
#include "routing.hpp"
#include "ucx_settings.hpp"

namespace cc::planes::ucx {
namespace {

// UCX has no version string, so it is known by what its transport library mentions.
constexpr const char* skips_bridges = "BRIDGE_ENABLE";
constexpr const char* checks_routes = "ucs_netlink_";
constexpr const char* has_ipv6 = "AF_PRIO";
constexpr const char* is_ucx = "uct_md_open";

// UCX's lists are "all", names, or "^" and the names to leave out.
bool allows(const std::string& list, const std::string& name) {
  return list == "all" || list_allows(list, name);
}

bool settings_allow_rdma(const Variables& variables) {
  const std::string& devices = value_of(variables, "UCX_NET_DEVICES");
  const std::string& transports = value_of(variables, "UCX_TLS");
  // RDMA devices are named with their port, as in mlx5_0:1.
  if (!allows(devices, "any") && !contains(devices, ":")) return false;
  if (transports.starts_with("^")) return allows(transports, "ib");
  return transports.empty() || any_in(split(transports, ","), [](const std::string& name) {
           return one_of(before(name, "_"), {"all", "ib", "rc", "ud", "dc", "srd"});
         });
}

RdmaUse devices_of(const Variables& variables) {
  const std::string& devices = value_of(variables, "UCX_NET_DEVICES");
  return {.named = devices == "all" ? Strings{} : split(devices, "^, "),
          .excludes = devices.starts_with("^"),
          .setting = "UCX_NET_DEVICES=" + devices,
          .spreads = true};
}

bool settings_allow_tcp(const Variables& variables) {
  const RdmaUse use = devices_of(variables);
  const bool has_tcp_device = use.named.empty() || use.excludes ||
                              any_in(use.named, [](const std::string& name) { return !contains(name, ":"); });
  return has_tcp_device && allows(value_of(variables, "UCX_TLS"), "tcp");
}

// A host whose RDMA port would carry the data, or null. Without TCP, RDMA is used however few ports work.
const Machine* host_on_rdma(const PlaneContext& context, const Variables& variables) {
  const Machine* host = settings_allow_tcp(variables) ? context.with_rdma : context.with_port;
  if (host == nullptr || !settings_allow_rdma(variables)) return nullptr;
  return devices_of(variables).leaves_out_all_of(*host) ? nullptr : host;
}

// Since 4.1.1, Open MPI uses UCX only with certain transports ("tls") and "devices", unless told to take any.
bool takes_any(const OpenMpiParameters& parameters, const std::string& what) {
  return parameters.on_head("pml_ucx_" + what) == "any" ||
         parameters.on_head("opal_common_ucx_" + what) == "any";
}

bool has_several_devices(const NetworkUse& use, IpFamily family) {
  return std::ranges::count(use.interfaces, family, &Interface::family) > 1;
}

class Ucx final : public DataPlane {
 public:
  Ucx(const PlaneContext& context, bool rdma)
      : DataPlane({.name = "UCX",
                   .variable_prefix = "UCX_",
                   .rdma = rdma,
                   .small_shared_memory =
                       context.library.family == Family::mpich ? Severity::error : Severity::warning}),
        context_(context) {}

  Strings ways_around() const override {
    if (context_.library.family == Family::open_mpi) return {"UCX_TLS=^sysv,cma,xpmem", "OMPI_MCA_pml=ob1"};
    return {"UCX_TLS=^sysv,cma,xpmem", "UCX_MEM_EVENTS=no"};
  }

  NetworkUse use(const Machine& machine, const HostSettings& settings) const override {
    const Variables variables = ucx_variables(context_, settings);
    const std::string& devices = value_of(variables, "UCX_NET_DEVICES");
    const bool takes_bridges =
        !has(context_.library.features, skips_bridges) ||
        one_of(lower(value_of(variables, "UCX_TCP_BRIDGE_ENABLE")), {"y", "yes", "1", "on"});
    const auto is_listed = [&](const Interface& interface) { return allows(devices, interface.name); };
    NetworkUse use{.machine = &machine, .families = families_in(variables)};
    use.interfaces = live_interfaces(machine, use.families, [&](const Interface& interface) {
      return is_listed(interface) && (takes_bridges || !interface.is_bridge);
    });
    use.ports = parse_port_range(value_of(variables, "UCX_TCP_PORT_RANGE"));
    if (traits.rdma || use.has_only_other_family()) return use;
    if (use.interfaces.empty() && !live_interfaces(machine, use.families, is_listed).empty()) {
      use.problem = "its only interfaces are bridges, which UCX skips";
    } else if (use.interfaces.empty() && !devices.empty()) {
      use.problem = text("UCX_NET_DEVICES={} names no interface with a carrier", devices);
      use.setting = ucx_origin(context_, settings, "UCX_NET_DEVICES");
    }
    if (declines_without_rdma(machine)) {
      use.problem = "pml=ucx needs an RDMA device, or pml_ucx_tls=any and pml_ucx_devices=any";
      use.setting = OpenMpiParameters(context_).find("pml", settings).origin;
      use.problem_is_choice = false;
    }
    return use;
  }

  std::vector<Path> paths(const NetworkUse& from, const NetworkUse& to) const override {
    std::vector<Path> found;
    for (const Interface* remote : to.interfaces) {
      const IpAddress address = remote->primary().address;
      if (!from.uses(remote->family())) continue;
      // Up to 1.18, UCX ignores routes. With one local device, it dials the peer's device that sysfs happens
      // to list first. With several, it uses a second device as well.
      if (has_route(from, address))
        found.push_back({{}, address});
      else if (!has(context_.library.features, checks_routes))
        found.push_back(
            {{}, address, has_several_devices(from, remote->family()) ? Need::certain : Need::possible});
    }
    return found;
  }

  Variables cure(const NetworkChoice& choice, const std::vector<NetworkUse>& uses) const override {
    if (choice.good_devices.empty()) return {};
    Variables variables{{"UCX_NET_DEVICES", join(choice.good_devices, ",")}};
    const auto is_good_bridge = [&](const Interface& one) {
      return one.is_bridge && has(choice.good_devices, one.name);
    };
    if (has(context_.library.features, skips_bridges) &&
        any_in(uses, [&](const NetworkUse& use) { return any_in(use.machine->interfaces, is_good_bridge); }))
      variables["UCX_TCP_BRIDGE_ENABLE"] = "y";
    return variables;
  }

  Variables family_cure(IpFamily family) const override {
    if (!has(context_.library.features, has_ipv6)) return {};
    return {{"UCX_TCP_AF_PRIO", family == IpFamily::v4 ? "inet" : "inet6"}};
  }

  Variables port_cure(PortRange ports) const override {
    return {{"UCX_TCP_PORT_RANGE", text("{}-{}", ports.first, ports.last)}};
  }

  RdmaUse rdma_use(const HostSettings& settings) const override {
    const Variables variables = ucx_variables(context_, settings);
    RdmaUse use = devices_of(variables);
    use.gid_index = to_integer(value_of(variables, "UCX_IB_GID_INDEX"));
    use.gid_setting = "UCX_IB_GID_INDEX";
    if (const long key = std::strtol(value_of(variables, "UCX_IB_PKEY").c_str(), nullptr, 16); key > 0)
      use.partition_key = static_cast<int>(key);
    use.fallback = fallback(settings_allow_tcp(variables));
    return use;
  }

  Variables rdma_cure(const Strings& good_ports) const override {
    return {{"UCX_NET_DEVICES", join(good_ports, ",")}};
  }

 private:
  // Where no mark at all was found, UCX itself was not, and is taken to be recent.
  IpFamilies families_in(const Variables& variables) const {
    const Strings& marks = context_.library.features;
    if (has(marks, is_ucx) && !has(marks, has_ipv6)) return {IpFamily::v4};
    IpFamilies families;
    for (const auto& name : split(lower(value_of(variables, "UCX_TCP_AF_PRIO")), ", "))
      if (one_of(name, {"inet", "inet6"})) families.push_back(name == "inet" ? IpFamily::v4 : IpFamily::v6);
    return families.empty() ? both_families : families;
  }

  // Open MPI drops UCX on a host without RDMA, and then needs all hosts to do the same.
  Fallback fallback(bool ucx_has_tcp) const {
    if (context_.library.family != Family::open_mpi) return ucx_has_tcp ? Fallback::always : Fallback::never;
    const OpenMpiParameters parameters(context_);
    const bool keeps_ucx = is_older(context_.library.version, "4.1.1") ||
                           (takes_any(parameters, "tls") && takes_any(parameters, "devices"));
    if (ucx_has_tcp && keeps_ucx) return Fallback::always;
    return parameters.allows("pml", "ob1") ? Fallback::if_all_hosts_do : Fallback::never;
  }

  bool declines_without_rdma(const Machine& machine) const {
    if (context_.library.family != Family::open_mpi || !machine.rdma_devices.empty()) return false;
    const OpenMpiParameters parameters(context_);
    return !is_older(context_.library.version, "4.1.1") && parameters.on_head("pml_ucx_tls").empty() &&
           parameters.on_head("opal_common_ucx_tls").empty();
  }

  PlaneContext context_;
};

// Left to itself, Open MPI prefers UCX only on adapters with Mellanox's drivers. It chooses the pml first, so
// a list of btls has no say.
bool is_chosen_by_open_mpi(const PlaneContext& context, const Machine* on_rdma) {
  const bool rdma = on_rdma != nullptr;
  const OpenMpiParameters parameters(context);
  if (!parameters.allows("pml", "ucx")) return false;
  if (parameters.names("pml", "ucx") && !parameters.allows("pml", "ob1")) return true;
  // A name alone is too weak a sign to overrule a list that asks for TCP.
  const bool is_guess = rdma && on_rdma->rdma_drivers.empty() && !takes_any(parameters, "devices");
  if (is_guess && parameters.names("btl", "tcp")) return false;
  const std::string drivers =
      parameters.on_head("opal_common_ucx_devices") + "," + parameters.on_head("pml_ucx_devices");
  const bool likes_device =
      takes_any(parameters, "devices") ||
      (rdma && on_rdma->has_rdma_driver(drivers == "," ? Strings{"mlx*"} : split(drivers, ",")));
  return likes_device && (rdma || takes_any(parameters, "tls"));
}

bool is_chosen_by_mpich(const PlaneContext& context, const Variables& variables) {
  const std::string& netmod = value_of(variables, "MPIR_CVAR_CH4_NETMOD");
  const std::string& device = context.library.device;
  if (contains(device, "ofi") && contains(device, "ucx") && !netmod.empty()) return lower(netmod) == "ucx";
  return device.starts_with("ch4:ucx");
}

std::unique_ptr<DataPlane> claim(const PlaneContext& context) {
  const Variables variables = ucx_variables(context, context.job.head_settings);
  const Machine* on_rdma = host_on_rdma(context, variables);
  const bool chosen = context.library.family == Family::open_mpi ? is_chosen_by_open_mpi(context, on_rdma)
                                                                 : is_chosen_by_mpich(context, variables);
  return chosen ? std::make_unique<Ucx>(context, on_rdma != nullptr) : nullptr;
}

}  // namespace

PlaneKind kind() {
  SettingSources settings =
      open_mpi_settings("pml btl pml_ucx_tls pml_ucx_devices opal_common_ucx_tls opal_common_ucx_devices");
  const Strings own = split(
      "UCX_NET_DEVICES UCX_TLS UCX_TCP_PORT_RANGE UCX_TCP_BRIDGE_ENABLE UCX_TCP_AF_PRIO "
      "UCX_IB_GID_INDEX UCX_IB_PKEY");
  append(settings.parameters, own);
  append(settings.variables, own);
  append(settings.variables, {"UCX_CONFIG_DIR", "MPIR_CVAR_CH4_NETMOD"});
  std::vector<FeatureMark> marks{{"libucs.so.0", ucx_takes_ranges}};
  for (const char* mark : {skips_bridges, checks_routes, has_ipv6, is_ucx})
    marks.push_back({"libuct.so.0", mark});
  return {.claim = claim,
          .settings = settings,
          .marks = marks,
          .examine = find_ucx_files,
          .setting_files = ucx_files};
}

}  // namespace cc::planes::ucx
