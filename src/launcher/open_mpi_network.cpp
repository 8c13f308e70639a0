#include "launcher/open_mpi.hpp"

namespace cc {
namespace {

using Pairing = DataPlane::Pairing;

// A component list is empty, names, or "^" and the names to leave out.
bool allows(const std::string& list, std::string_view component) {
  return list.empty() || has(split(list, "^, "), component) != list.starts_with("^");
}

enum class NameMatch { exact, prefix };

bool matches(const std::string& list, const Interface& interface, NameMatch how) {
  for (const auto& item : split(list, ", ")) {
    if (const auto subnet = Cidr::parse(item)) {
      for (const auto& own : interface.addresses)
        if (subnet->holds(own.address)) return true;
    } else if (how == NameMatch::exact ? interface.name == item : interface.name.starts_with(item)) {
      return true;
    }
  }
  return false;
}

const Interface loopback{"lo", {Cidr::from_text("127.0.0.1/8")}, true, 0};

std::string selection_problem(const std::string& include, const std::string& exclude,
                              const Machine& machine) {
  if (!include.empty() && !exclude.empty()) return "btl_tcp_if_include and btl_tcp_if_exclude are both set";
  if (!exclude.empty() && !matches(exclude, loopback, NameMatch::prefix))
    return text("btl_tcp_if_exclude={} replaces the default, and no longer excludes lo", exclude);
  if (matches(include, loopback, NameMatch::exact))
    return text("btl_tcp_if_include={} includes lo, so ranks would dial their own host", include);
  for (const auto& item : split(include, ", ")) {
    const auto named = [&](const Interface& interface) { return interface.name == item; };
    if (!Cidr::parse(item) && std::none_of(machine.interfaces.begin(), machine.interfaces.end(), named))
      return text("btl_tcp_if_include names {}, which is not there or has no address", item);
  }
  return "";
}

std::vector<const Interface*> select(const Machine& machine, const std::string& include,
                                     const std::string& exclude) {
  std::vector<const Interface*> selected;
  for (const auto& interface : machine.interfaces)
    if (include.empty() ? !matches(exclude, interface, NameMatch::prefix)
                        : matches(include, interface, NameMatch::exact))
      selected.push_back(&interface);
  return selected;
}

std::string subnet_list(const std::vector<Cidr>& subnets) {
  Strings written;
  for (const auto& subnet : subnets) written.push_back(subnet.to_text());
  return join(written, ",");
}

}  // namespace

DataPlane OpenMpiModel::data_plane(bool rdma_everywhere) const {
  const std::string pml = parameter("pml", job_.head_settings);
  const std::string btl = parameter("btl", job_.head_settings);
  const std::string mtl = parameter("mtl", job_.head_settings);
  Variables variables = job_.head_settings.environment;
  for (const auto& [name, value] : program_environment()) variables[name] = value;
  const bool ucx_rdma = rdma_everywhere && ucx_uses_rdma(variables);
  // Left to itself, Open MPI prefers UCX only where there is an RDMA device.
  if (allows(pml, "ucx") &&
      (ucx_rdma || !allows(pml, "ob1") || parameter("pml_ucx_tls", job_.head_settings) == "any"))
    return ucx_plane(ucx_rdma);
  if (!allows(pml, "ob1") || (!mtl.empty() && !mtl.starts_with("^") && allows(pml, "cm")))
    return libfabric_plane(rdma_everywhere);
  if (rdma_everywhere &&
      ((major_ == 4 && allows(btl, "openib")) ||
       (!btl.empty() && (allows(btl, "ofi") || allows(btl, "uct")) && !allows(btl, "tcp"))))
    return {.name = "verbs", .rdma = true};
  return {.name = "TCP",
          .source_address = Need::certain,
          .one_address_per_device = major_ == 4,
          .pairing = major_ == 4 ? Pairing::by_address_class : Pairing::by_route};
}

NetworkUse OpenMpiModel::network_use(const Machine& machine, const HostSettings& settings,
                                     const DataPlane& plane) const {
  NetworkUse use;
  use.machine = &machine;
  const std::string daemon_exclude = runtime_parameter({"prte_if_exclude", "oob_tcp_if_exclude"});
  use.for_daemon = select(machine, runtime_parameter({"prte_if_include", "oob_tcp_if_include"}),
                          daemon_exclude.empty() ? "vir" : daemon_exclude);
  use.daemon_ports =
      parse_port_range(runtime_parameter({"oob_tcp_dynamic_ipv4_ports", "oob_tcp_static_ipv4_ports"}));
  if (plane.name != "TCP") {
    Variables variables = settings.environment;
    for (const auto& [name, value] : program_environment()) variables[name] = value;
    select_for_ranks(plane, variables, use);
    // Since 4.1.1 the UCX component declines to run without RDMA, unless it is told to take anything.
    if (plane.name == "UCX" && machine.rdma_devices.empty() && job_.launcher.version >= "4.1.1" &&
        parameter("pml_ucx_tls", settings).empty()) {
      use.problem = "pml=ucx needs an RDMA device, or pml_ucx_tls=any and pml_ucx_devices=any";
      use.problem_is_choice = false;
    }
    return use;
  }
  const std::string include = parameter("btl_tcp_if_include", settings);
  const std::string exclude = parameter("btl_tcp_if_exclude", settings);
  use.exclude_list = exclude;
  use.problem_is_choice = include.empty() || exclude.empty();
  use.problem = selection_problem(include, exclude, machine);
  for (const char* needed : {"self", "tcp"}) {
    if (allows(parameter("btl", settings), needed)) continue;
    use.problem = text("btl={} leaves out {}", parameter("btl", settings), needed);
    use.problem_is_choice = false;
  }
  use.for_ranks = select(machine, include, exclude);
  // An include list of subnets that match nothing falls back to the default.
  if (use.for_ranks.empty() && contains(include, "/")) use.for_ranks = select(machine, "", "");
  if (use.for_ranks.empty() && use.problem.empty() && !machine.interfaces.empty())
    use.problem = text("btl_tcp_if_{}={} leaves no interface", include.empty() ? "exclude" : "include",
                       include + exclude);
  const auto first = std::clamp<std::int64_t>(
      to_integer(parameter("btl_tcp_port_min_v4", settings)).value_or(1024), 1024, 65535);
  const auto count = std::clamp<std::int64_t>(
      to_integer(parameter("btl_tcp_port_range_v4", settings)).value_or(65536), 1, 65536 - first);
  use.rank_ports = {static_cast<int>(first), static_cast<int>(first + count - 1)};
  return use;
}

Settings OpenMpiModel::network_remedy(const NetworkChoice& choice, const DataPlane& plane,
                                      const std::vector<NetworkUse>& uses) const {
  if (plane.name != "TCP") {
    if (choice.good_devices.empty()) return {};
    const auto [name, value] = device_variable(plane, choice.good_devices);
    return {{name, {"-x", name + "=" + value}, {{name, value}}}};
  }
  // An include list cannot be added where an exclude list is in force, so that one is extended.
  Strings excluded;
  for (const auto& use : uses)
    for (const auto& item : split(use.exclude_list, ", ")) add_once(excluded, item);
  if (excluded.empty()) return {mca("btl_tcp_if_include", subnet_list(choice.good_subnets))};
  if (!matches(join(excluded, ","), loopback, NameMatch::prefix)) excluded.emplace_back("lo");
  for (const auto& subnet : choice.bad_subnets) add_once(excluded, subnet.to_text());
  return {mca("btl_tcp_if_exclude", join(excluded, ","))};
}

Settings OpenMpiModel::callback_remedy(const Interface& good) const {
  return {runtime_mca("oob_tcp_if_include", "prte_if_include", good.primary().network().to_text())};
}

}  // namespace cc
