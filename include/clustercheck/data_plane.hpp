// A data plane: what carries the ranks' messages. It owns the choice of interfaces, their pairing, the
// ports and the cures. Pure: answers depend on the Job and the arguments only.
#pragma once

#include "clustercheck/finding.hpp"
#include "lib/net/machine.hpp"
#include "lib/net/sockets.hpp"
#include "lib/program/library.hpp"

namespace cc {

class Starter;

// How much a launch depends on one connection.
enum class Need { unused, possible, certain };
// The severity of a fault on a connection with this need.
inline Severity severity_of(Need need) {
  return need == Need::certain    ? Severity::error
         : need == Need::possible ? Severity::warning
                                  : Severity::note;
}

// A connection that ranks would open.
struct Path {
  IpAddress from;  // empty if the kernel chooses
  IpAddress to;
  Need need = Need::certain;
};

// The interfaces and ports that ranks would use on one host, given the settings there.
struct NetworkUse {
  const Machine* machine = nullptr;
  std::vector<const Interface*> interfaces = {};
  PortRange ports = {};
  std::string problem = {};       // how a setting disables TCP on this host
  std::string setting = {};       // that setting's name, and where it is set
  bool problem_is_choice = true;  // choosing another network would mend the problem
  std::string exclude_list = {};  // the value of the plane's setting that excludes interfaces, if any
  // Those that the ranks can use, the preferred one first. `interfaces` has one family for each device.
  IpFamilies families = both_families;

  bool uses(IpFamily family) const {
    return any_in(interfaces, [&](const Interface* interface) { return interface->family() == family; });
  }
  bool has_only_other_family() const {
    return !machine->interfaces.empty() &&
           !any_in(families, [&](IpFamily family) { return machine->has_family(family); });
  }
};

// Whether a job goes on over TCP when a host cannot use RDMA.
enum class Fallback { never, if_all_hosts_do, always };

// The RDMA ports that ranks would use on one host, given the settings there.
struct RdmaUse {
  Strings named = {};        // devices such as mlx5_0, or ports such as mlx5_0:1; none for all
  bool excludes = false;     // `named` lists what to leave out, not what to use
  std::string setting = {};  // the setting that `named` comes from
  std::optional<int> gid_index = {}, partition_key = {};
  std::string gid_setting = {};
  Fallback fallback = Fallback::always;
  bool spreads = false;  // the plane is known to use several ports at once

  bool by_prefix = false;  // an item names every device whose name begins with it

  bool names(const std::string& item, const std::string& port) const {
    return item == port || item == before(port, ":") || (by_prefix && port.starts_with(item));
  }
  bool takes(const std::string& port) const {
    return named.empty() ||
           any_in(named, [&](const std::string& item) { return names(item, port); }) != excludes;
  }
  bool leaves_out_all_of(const Machine& machine) const {
    return excludes &&
           !any_in(machine.rdma_devices, [&](const std::string& device) { return takes(device + ":1"); });
  }
};

// Which networks of one family work for all ranks, and which do not.
struct NetworkChoice {
  IpFamily family = IpFamily::v4;
  std::vector<Cidr> good_subnets, bad_subnets;
  Strings good_devices;
};

// Takes how each host with ranks uses its networks now.
NetworkChoice choice_of(IpFamily family, const std::set<Cidr>& good, const std::vector<NetworkUse>& uses);

struct PlaneTraits {
  std::string name;                  // for people
  std::string variable_prefix = {};  // of the variables that steer the plane
  bool rdma = false;                 // the data does not go over TCP
  bool is_guess = false;  // the library is not known, so any port and any shared network may be used
  Need source_address = Need::unused;  // whether ranks drop connections whose source was rewritten
  bool one_address_per_device = false;
  bool publishes_own_name = false;  // ranks tell each other what their host's name resolves to
  Severity small_shared_memory = Severity::warning;  // when /dev/shm is too small for the ranks of a host
};

class DataPlane {
 public:
  explicit DataPlane(PlaneTraits plane_traits) : traits(std::move(plane_traits)) {}
  virtual ~DataPlane() = default;

  const PlaneTraits traits;

  virtual NetworkUse use(const Machine& machine, const HostSettings& settings) const = 0;
  // The TCP connections that ranks on one host would open to ranks on another. Both hosts have interfaces.
  virtual std::vector<Path> paths(const NetworkUse& from, const NetworkUse& to) const = 0;
  // The variables that keep the ranks on the good networks; none if it cannot be done.
  virtual Variables cure(const NetworkChoice& choice, const std::vector<NetworkUse>& uses) const = 0;

  // The variables that make the ranks take this family on a device that has both; none if it cannot be done.
  virtual Variables family_cure(IpFamily /*family*/) const { return {}; }
  // The variables that keep the ranks on these ports; none if it cannot be done.
  virtual Variables port_cure(PortRange /*ports*/) const { return {}; }
  virtual RdmaUse rdma_use(const HostSettings& /*settings*/) const { return {}; }
  // The variables that keep the ranks on these RDMA ports; none if it cannot be done.
  virtual Variables rdma_cure(const Strings& /*good_ports*/) const { return {}; }

  // Variables that often get the ranks past a fault of unknown cause, each as NAME=VALUE, the mildest first.
  virtual Strings ways_around() const { return {}; }
};

// All that decides which plane a job gets. A plane may keep the references.
struct PlaneContext {
  const Job& job;
  const Starter& starter;
  Library library;
  // A host with an active RDMA port. Null if any host with ranks has no port, or most have no active port.
  const Machine* with_rdma = nullptr;
  const Machine* with_port = nullptr;  // any host with ranks and an RDMA port, an active port if possible
};

// A plane's entry in all_planes(). The first plane that claims a job carries its data.
struct PlaneKind {
  std::unique_ptr<DataPlane> (*claim)(const PlaneContext& context);  // returns null to decline the job
  SettingSources settings = {};                                      // the settings that the plane reads
  std::vector<FeatureMark> marks = {};  // to look for in the library's companions
  // Why these parameter files let no job span hosts, whatever their hardware; or "". `components` are
  // those that the MPI has, as in Library.
  std::string (*objection)(const HostSettings& installed, const Strings& components) = nullptr;
  // Asks the head where the plane's library has its files, and notes that in Launcher::facts.
  void (*examine)(Job& job) = nullptr;
  Strings (*setting_files)(const Job& job) = nullptr;  // in which the library finds its settings
};

// In the order of launchers/meson.build.
const std::vector<PlaneKind>& all_planes();
std::unique_ptr<DataPlane> choose_plane(const PlaneContext& context);

}  // namespace cc
