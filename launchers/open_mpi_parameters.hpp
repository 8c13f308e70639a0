// Open MPI's parameters, which its starter and its data planes read.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

struct Parameter {
  std::string value;
  std::string origin;  // its name, and the file or variable that sets it
};

class OpenMpiParameters {
 public:
  OpenMpiParameters(const Job& job, const Starter& starter) : job_(job), starter_(starter) {}
  explicit OpenMpiParameters(const PlaneContext& context)
      : job_(context.job), starter_(context.starter), components_(context.library.components) {}

  // The parameter as a rank on that host sees it. A comment after a value in a file is part of the value.
  Parameter find(const std::string& name, const HostSettings& host) const;
  std::string on_head(const std::string& name) const { return find(name, job_.head_settings).value; }
  // Whether the library has the component, and the framework's list lets it run. btl=tcp,self, btl=^openib
  // and no list all allow tcp.
  bool allows(const std::string& framework, std::string_view component) const;
  bool names(const std::string& framework, std::string_view component) const;

 private:
  const Job& job_;
  const Starter& starter_;
  Strings components_;  // none if they are not known
};

bool list_allows(const std::string& list, std::string_view name);

enum class NameMatch { exact, prefix };
// Whether a list of device names and subnets has the interface.
bool lists_interface(const std::string& list, const Interface& interface, NameMatch how);
// Open MPI reads only IPv4 subnets, and takes one for the whole device, with its IPv6 addresses.
bool lists_device(const std::string& list, const Machine& machine, const Interface& interface, NameMatch how);

// The parameters, and the variables that set them.
SettingSources open_mpi_settings(std::string_view parameters);
Strings open_mpi_files(const Launcher& launcher);

}  // namespace cc
