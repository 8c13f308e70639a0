#include "open_mpi_parameters.hpp"

namespace cc {

Parameter OpenMpiParameters::find(const std::string& name, const HostSettings& host) const {
  const auto in_file = [&](const HostSettings& where, std::string_view ending) -> Parameter {
    for (const auto& [path, values] : where.files)
      if (path.ends_with(ending)) return {value_of(values, name), text("{} in {}", name, path)};
    return {};
  };
  const std::string variable = "OMPI_MCA_" + name;
  const char* user_file = ".openmpi/mca-params.conf";
  for (const Parameter& found :
       {in_file(host, "/openmpi-mca-params-override.conf"),
        Parameter{value_of(job_.launch.settings, name), name + " in the launch line"},
        Parameter{value_of(job_.launch.settings, variable), variable + " in the launch line"},
        Parameter{value_of(job_.head_settings.environment, variable), "the variable " + variable},
        starter_.habits.forwards_user_parameters ? in_file(job_.head_settings, user_file) : Parameter{},
        Parameter{value_of(host.environment, variable),
                  text("the variable {} in the login's rc files", variable)},
        in_file(host, user_file), in_file(host, "/openmpi-mca-params.conf")})
    if (!found.value.empty()) return found;
  return {};
}

bool OpenMpiParameters::allows(const std::string& framework, std::string_view component) const {
  const bool exists = components_.empty() || has(components_, text("{}_{}", framework, component));
  return exists && list_allows(on_head(framework), component);
}

bool OpenMpiParameters::names(const std::string& framework, std::string_view component) const {
  return allows(framework, component) && has(split(on_head(framework), ", "), component);
}

bool list_allows(const std::string& list, std::string_view name) {
  return list.empty() || has(split(list, "^, "), name) != list.starts_with("^");
}

bool lists_interface(const std::string& list, const Interface& interface, NameMatch how) {
  return any_in(split(list, ","), [&](const std::string& written) {
    const std::string_view item = trim(written);
    if (const auto subnet = Cidr::parse(item); subnet && !subnet->address.is_v6)
      return any_in(interface.addresses, [&](const Cidr& own) { return subnet->holds(own.address); });
    return how == NameMatch::exact ? interface.name == item : interface.name.starts_with(item);
  });
}

bool lists_device(const std::string& list, const Machine& machine, const Interface& interface,
                  NameMatch how) {
  const Interface* of_ipv4 = machine.interface_named(interface.name, IpFamily::v4);
  return lists_interface(list, of_ipv4 != nullptr ? *of_ipv4 : interface, how);
}

SettingSources open_mpi_settings(std::string_view parameters) {
  SettingSources sources{{}, split(parameters), {}};
  for (const auto& parameter : sources.parameters) sources.variables.push_back("OMPI_MCA_" + parameter);
  return sources;
}

Strings open_mpi_files(const Launcher& launcher) {
  const std::string folder = launcher.system_parameters.empty() ? "/etc/openmpi" : launcher.system_parameters;
  return {folder + "/openmpi-mca-params.conf", folder + "/openmpi-mca-params-override.conf",
          "~/.openmpi/mca-params.conf"};
}

}  // namespace cc
