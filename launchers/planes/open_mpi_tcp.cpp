// Open MPI's own transports: TCP, and in version 4 verbs.
#include "matching.hpp"
#include "open_mpi_parameters.hpp"
#include "routing.hpp"

namespace cc::planes::open_mpi_tcp {
namespace {

const Interface loopback{"lo", {Cidr::from_text("127.0.0.1/8")}, true, 0};

std::string selection_problem(const std::string& include, const std::string& exclude,
                              const Machine& machine) {
  if (!include.empty() && !exclude.empty()) return "btl_tcp_if_include and btl_tcp_if_exclude are both set";
  if (!exclude.empty() && !lists_interface(exclude, loopback, NameMatch::prefix))
    return text("btl_tcp_if_exclude={} replaces the default, and no longer excludes lo", exclude);
  if (lists_interface(include, loopback, NameMatch::exact))
    return text("btl_tcp_if_include={} includes lo, so ranks would dial their own host", include);
  for (const auto& written : split(include, ",")) {
    const std::string_view item = trim(written);
    const bool is_ipv4_subnet = Cidr::parse(item) && !contains(item, ":");
    if (Cidr::parse(item) && !is_ipv4_subnet)
      return text("btl_tcp_if_include names {}, and takes only devices and IPv4 subnets", item);
    if (!is_ipv4_subnet &&
        !any_in(machine.interfaces, [&](const Interface& interface) { return interface.name == item; }))
      return text("btl_tcp_if_include names {}, which is not there or has no address", item);
  }
  return "";
}

// The same devices by their IPv6 addresses, on which version 4 falls back if a peer has no IPv4.
NetworkUse over_ipv6(NetworkUse use) {
  for (const Interface*& interface : use.interfaces)
    interface = use.machine->interface_named(interface->name, IpFamily::v6);
  std::erase(use.interfaces, nullptr);
  return use;
}

// The lists take no IPv6 subnets, so a device that has only such is given by its name.
Strings items_for_bad_networks(const NetworkChoice& choice, const std::vector<NetworkUse>& uses) {
  Strings items;
  for (const Cidr& subnet : choice.bad_subnets)
    if (!subnet.address.is_v6) items.push_back(subnet.to_text());
  for (const NetworkUse& use : uses)
    for (const Interface* interface : use.interfaces) {
      const bool is_known_by_subnet = choice.family == IpFamily::v4 &&
                                      use.machine->interface_named(interface->name, IpFamily::v4) != nullptr;
      if (!is_known_by_subnet && !has(choice.good_devices, interface->name)) add_once(items, interface->name);
    }
  return items;
}

Strings items_for_good_networks(const NetworkChoice& choice) {
  if (choice.family == IpFamily::v6) return choice.good_devices;
  Strings items;
  for (const Cidr& subnet : choice.good_subnets) items.push_back(subnet.to_text());
  return items;
}

// Version 4 lets any two addresses pair, and prefers public ones and then a shared subnet.
int weight_by_class(const Interface& local, const Interface& remote) {
  const bool both_public = !local.primary().address.is_private() && !remote.primary().address.is_private();
  return 1 + (both_public ? 2 : 0) + (local.primary().holds(remote.primary().address) ? 1 : 0);
}

// Version 5 asks the kernel for a route out of the local interface.
int weight_by_route(const Machine& machine, const Interface& local, const Interface& remote) {
  if (local.primary().holds(remote.primary().address)) return 100;
  const Route* route = machine.route_to(remote.primary().address, local.name);
  if (route == nullptr) return 0;
  return route->via_gateway ? 50 : 100;
}

RdmaUse openib_use(const OpenMpiParameters& parameters, const HostSettings& settings) {
  const Parameter include = parameters.find("btl_openib_if_include", settings);
  const Parameter list = include.value.empty() ? parameters.find("btl_openib_if_exclude", settings) : include;
  return {.named = split(list.value, ", "),
          .excludes = include.value.empty(),
          .setting = list.origin,
          .fallback = parameters.allows("btl", "tcp") ? Fallback::always : Fallback::never};
}

class OpenMpiTcp final : public DataPlane {
 public:
  OpenMpiTcp(const PlaneContext& context, bool rdma)
      : DataPlane({.name = rdma ? "verbs" : "TCP",
                   .rdma = rdma,
                   .source_address = Need::certain,
                   .one_address_per_device = !rdma && is_older(context.library.version, "5")}),
        parameters_(context),
        is_version_4_(is_older(context.library.version, "5")),
        is_version_6_(!is_older(context.library.version, "6")),
        has_ipv6_(!context.library.lacks_ipv6) {}

  Strings ways_around() const override {
    return {is_version_4_ ? "OMPI_MCA_btl_vader_single_copy_mechanism=none" : "OMPI_MCA_smsc=^cma",
            "OMPI_MCA_btl=tcp,self", "OMPI_MCA_pml=ob1"};
  }

  NetworkUse use(const Machine& machine, const HostSettings& settings) const override {
    const Parameter include = parameters_.find("btl_tcp_if_include", settings);
    const Parameter exclude = parameters_.find("btl_tcp_if_exclude", settings);
    NetworkUse use{.machine = &machine, .families = families(settings)};
    use.interfaces = select(use, include.value, exclude.value);
    // An include list of subnets that match nothing falls back to the default.
    if (use.interfaces.empty() && contains(include.value, "/")) use.interfaces = select(use, "", "");
    use.ports = ports(settings, use.uses(IpFamily::v6) && !use.uses(IpFamily::v4) ? "v6" : "v4");
    if (traits.rdma || use.has_only_other_family()) return use;
    use.exclude_list = exclude.value;
    use.problem = selection_problem(include.value, exclude.value, machine);
    use.problem_is_choice = include.value.empty() || exclude.value.empty();
    use.setting =
        use.problem_is_choice ? include.origin + exclude.origin : include.origin + ", or " + exclude.origin;
    if (use.interfaces.empty() && use.problem.empty() && !machine.interfaces.empty())
      use.problem = text("btl_tcp_if_{}={} leaves no interface",
                         include.value.empty() ? "exclude" : "include", include.value + exclude.value);
    const Parameter transports = parameters_.find("btl", settings);
    for (const char* needed : {"self", "tcp"}) {
      if (list_allows(transports.value, needed)) continue;
      use.problem = text("btl={} leaves out {}", transports.value, needed);
      use.setting = transports.origin;
      use.problem_is_choice = false;
    }
    return use;
  }

  std::vector<Path> paths(const NetworkUse& from, const NetworkUse& to) const override {
    const std::vector<Path> found = pair_up(from, to);
    const bool falls_back =
        is_version_4_ && has(from.families, IpFamily::v6) && has(to.families, IpFamily::v6);
    return found.empty() && falls_back ? pair_up(over_ipv6(from), over_ipv6(to)) : found;
  }

  // An include list cannot be added where an exclude list is in force, so the exclude list is extended.
  Variables cure(const NetworkChoice& choice, const std::vector<NetworkUse>& uses) const override {
    Strings items;
    for (const auto& use : uses)
      for (const auto& item : split(before(use.exclude_list, "#"), ", ")) add_once(items, item);
    const bool excludes = !items.empty();
    if (excludes && !lists_interface(join(items, ","), loopback, NameMatch::prefix)) items.emplace_back("lo");
    if (choice.family == IpFamily::v6 && choice.good_devices.empty()) return {};
    for (const auto& item : excludes ? items_for_bad_networks(choice, uses) : items_for_good_networks(choice))
      add_once(items, item);
    return {{excludes ? "OMPI_MCA_btl_tcp_if_exclude" : "OMPI_MCA_btl_tcp_if_include", join(items, ",")}};
  }

  Variables family_cure(IpFamily family) const override {
    // Without IPv4, version 6.0.0rc2 finds no device, even if it was built with IPv6.
    if (!has_ipv6_ || (is_version_6_ && family == IpFamily::v6)) return {};
    return {{"OMPI_MCA_btl_tcp_disable_family", family == IpFamily::v4 ? "6" : "4"}};
  }

  Variables port_cure(PortRange ports) const override {
    return {{"OMPI_MCA_btl_tcp_port_min_v4", std::to_string(ports.first)},
            {"OMPI_MCA_btl_tcp_port_range_v4", std::to_string(ports.count())}};
  }

  RdmaUse rdma_use(const HostSettings& settings) const override { return openib_use(parameters_, settings); }

  Variables rdma_cure(const Strings& good_ports) const override {
    if (!is_version_4_ || !parameters_.on_head("btl_openib_if_exclude").empty()) return {};
    return {{"OMPI_MCA_btl_openib_if_include", join(good_ports, ",")}};
  }

 private:
  // Version 6 leaves out a device that has no carrier.
  std::vector<const Interface*> select(const NetworkUse& use, const std::string& include,
                                       const std::string& exclude) const {
    return one_for_each_device(*use.machine, use.families, [&](const Interface& interface) {
      if (is_version_6_ && !interface.carrier) return false;
      return include.empty() ? !lists_device(exclude, *use.machine, interface, NameMatch::prefix)
                             : lists_device(include, *use.machine, interface, NameMatch::exact);
    });
  }

  // A device's first address is taken, and only version 5 lists those of IPv6 first.
  IpFamilies families(const HostSettings& settings) const {
    const std::string disabled = parameters_.find("btl_tcp_disable_family", settings).value;
    if (!has_ipv6_ || disabled == "6") return {IpFamily::v4};
    if (disabled == "4") return {IpFamily::v6};
    return is_version_4_ || is_version_6_ ? both_families : IpFamilies{IpFamily::v6, IpFamily::v4};
  }

  int weight(const Machine& machine, const Interface& local, const Interface& remote) const {
    if (local.family() != remote.family()) return 0;
    // Version 6 does not dial an address that its own host has, such as that of docker0.
    if (is_version_6_ && machine.interface_with(remote.primary().address) != nullptr) return 0;
    return is_version_4_ ? weight_by_class(local, remote) : weight_by_route(machine, local, remote);
  }

  std::vector<Path> pair_up(const NetworkUse& from, const NetworkUse& to) const {
    std::vector<std::vector<int>> weights;
    for (const Interface* local : from.interfaces) {
      auto& row = weights.emplace_back();
      for (const Interface* remote : to.interfaces) row.push_back(weight(*from.machine, *local, *remote));
    }
    std::vector<Path> found;
    const std::vector<int> matching = best_matching(weights, to.interfaces.size());
    for (std::size_t local = 0; local < matching.size(); ++local)
      if (matching[local] >= 0)
        found.push_back(
            {from.interfaces[local]->primary().address, to.interfaces[matching[local]]->primary().address});
    return found;
  }

  // `family` ends the parameters' names.
  PortRange ports(const HostSettings& settings, const std::string& family) const {
    const auto number = [&](const std::string& name, std::int64_t otherwise) {
      return to_integer(parameters_.find(name, settings).value).value_or(otherwise);
    };
    const auto first = std::clamp<std::int64_t>(number("btl_tcp_port_min_" + family, 1024), 1024, 65535);
    const auto count =
        std::clamp<std::int64_t>(number("btl_tcp_port_range_" + family, 65536), 1, 65536 - first);
    return {static_cast<int>(first), static_cast<int>(first + count - 1)};
  }

  OpenMpiParameters parameters_;
  bool is_version_4_, is_version_6_, has_ipv6_;
};

bool uses_verbs(const PlaneContext& context) {
  const OpenMpiParameters parameters(context);
  if (context.with_rdma == nullptr || (parameters.names("btl", "tcp") && !parameters.names("btl", "openib")))
    return false;
  if (parameters.names("btl", "ofi") || parameters.names("btl", "uct")) return true;
  if (openib_use(parameters, context.job.head_settings).leaves_out_all_of(*context.with_rdma)) return false;
  // openib leaves InfiniBand to UCX, unless it is told otherwise.
  const bool has_port_for_openib = !context.with_rdma->ethernet_rdma_devices.empty() ||
                                   one_of(lower(parameters.on_head("btl_openib_allow_ib")), {"1", "true"});
  return is_older(context.library.version, "5") && parameters.allows("btl", "openib") && has_port_for_openib;
}

std::string object_to_files(const HostSettings& installed, const Strings& components) {
  // The file that overrides the other sorts first.
  const auto find = [&](const std::string& name) -> Parameter {
    for (const auto& [path, values] : installed.files)
      if (values.contains(name)) return {values.at(name), text("{} = {} in {}", name, values.at(name), path)};
    return {};
  };
  const Parameter layers = find("pml");
  const Parameter transports = find("btl");
  const auto any_allowed = [](const Parameter& list, const char* names) {
    return any_in(split(names), [&](const std::string& name) { return list_allows(list.value, name); });
  };
  const bool names_other_layer =
      !layers.value.empty() && !layers.value.starts_with("^") && any_allowed(layers, "ucx cm");
  if (names_other_layer) return "";
  if (!any_allowed(layers, "ob1 ucx cm")) return layers.origin;
  const bool has_fabric =
      !transports.value.starts_with("^") && any_allowed(transports, "openib ofi uct usnic ugni portals4");
  const bool leaves_ucx =
      any_allowed(layers, "ucx") &&
      (components.empty() ? transports.value.starts_with("^") : has(components, "pml_ucx"));
  if (!leaves_ucx && !(any_allowed(transports, "self") && (any_allowed(transports, "tcp") || has_fabric)))
    return transports.origin;
  // The interface lists are only checked for mistakes that would be wrong on every machine.
  const std::string include = find("btl_tcp_if_include").value;
  const std::string exclude = find("btl_tcp_if_exclude").value;
  Machine any_machine;
  for (const auto& name : split(include, ", ")) any_machine.interfaces.push_back({name, {Cidr{}}});
  return selection_problem(include, exclude, any_machine);
}

std::unique_ptr<DataPlane> claim(const PlaneContext& context) {
  if (context.library.family != Family::open_mpi) return nullptr;
  return std::make_unique<OpenMpiTcp>(context, uses_verbs(context));
}

}  // namespace

PlaneKind kind() {
  const SettingSources settings = open_mpi_settings(
      "btl pml btl_tcp_if_include btl_tcp_if_exclude btl_tcp_port_min_v4 btl_tcp_port_range_v4 "
      "btl_tcp_port_min_v6 btl_tcp_port_range_v6 btl_tcp_disable_family "
      "btl_openib_allow_ib btl_openib_if_include btl_openib_if_exclude");
  return {claim, settings, {}, object_to_files};
}

}  // namespace cc::planes::open_mpi_tcp
