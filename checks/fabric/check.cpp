#include "clustercheck/check.hpp"
#include "fabric/facts.hpp"

namespace cc::checks::fabric {
namespace {

const Trait gpus{.name = "gpus",
                 .label = "GPU count",
                 .code = "fabric.gpu-mismatch",
                 .fix = "run nvidia-smi or rocm-smi there, and read dmesg",
                 .marker = KindMarker::when_common,
                 .follows = {Cause::fewer_gpus}};
const Trait gpu_model{.name = "gpu_model",
                      .label = "GPU model",
                      .code = "fabric.gpu-mismatch",
                      .fix = "move the host to a class of its own",
                      .marker = KindMarker::when_common,
                      .masked_by = {"gpus"}};
const Trait gpu_driver{.name = "gpu_driver",
                       .label = "GPU driver",
                       .code = "fabric.gpu-driver-mismatch",
                       .fix = "install the same driver, and reboot",
                       .masked_by = {"gpus"},
                       .form = Form::version};
const Trait active_ports{.name = "rdma_ports",
                         .label = "the number of active RDMA ports",
                         .code = "fabric.port-mismatch",
                         .fix = "run ibstat there; check the cable and the subnet manager",
                         .follows = {Cause::rdma_port}};
const Trait rate{.name = "rdma_rate",
                 .label = "RDMA link rate",
                 .code = "fabric.rate-mismatch",
                 .fix = "reseat or replace the cable",
                 .masked_by = {"rdma_ports"}};
const Trait firmware{.name = "rdma_firmware",
                     .label = "RDMA firmware",
                     .code = "fabric.firmware-mismatch",
                     .fix = "update the adapter's firmware",
                     .masked_by = {"rdma_ports"},
                     .form = Form::version};
const Trait speed{.name = "link_speed",
                  .label = "link speed (Mbit/s) in",
                  .code = "fabric.speed-mismatch",
                  .fix = "run ethtool there; check the cable and the switch port",
                  .has_keys_of_host = true};
// The device in that subnet may have another name on each host.
void word_mtu(const Difference& difference, Finding& finding) {
  finding.fix =
      text("there, as root: ip link set \"$(ip -o address show to {} | awk '{{print $2; exit}}')\" mtu {}",
           difference.key, shell_quote(difference.expected));
}
const Trait mtu{.name = "mtu",
                .label = "the MTU in",
                .code = "fabric.mtu-mismatch",
                .across_classes = true,
                .reword = word_mtu,
                .has_keys_of_host = true};

std::string distinct_values(Strings values) {
  sort_unique(values);
  return join(values, ", ");
}

Attributes describe_ports(const std::vector<RdmaPort>& ports) {
  Strings states;
  Strings rates;
  Strings versions;
  for (const auto& port : ports) {
    states.push_back(port.name + " " + port.state);
    versions.push_back(port.firmware);
    if (port.state == "ACTIVE") rates.push_back(port.rate);
  }
  return {
      {&active_ports, std::to_string(rates.size()), states.empty() ? "no RDMA device" : join(states, ", ")},
      {&rate, distinct_values(rates)},
      {&firmware, distinct_values(versions)}};
}

// Baselines get all the ports. If the job's settings choose ports, hosts are compared by the chosen ports.
Attributes port_attributes(const RdmaUse& use, std::vector<RdmaPort> ports) {
  Attributes attributes = describe_ports(ports);
  if (use.named.empty()) return attributes;
  for (Attribute& of_all : attributes) of_all.is_harmless = true;
  std::erase_if(ports, [&](const RdmaPort& port) { return !use.takes(port.name); });
  for (Attribute& of_chosen : describe_ports(ports)) {
    of_chosen.key = "chosen";
    attributes.push_back(of_chosen);
  }
  return attributes;
}

class FabricCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "InfiniBand and RoCE ports, GPUs and Ethernet links are alike"};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    return round == 0 ? Tasks{task(read_devices, cluster.reached())} : Tasks{};
  }

  std::vector<const Trait*> traits() const override {
    return {&gpus, &gpu_model, &gpu_driver, &active_ports, &rate, &firmware, &speed, &mtu};
  }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    const Devices* devices = cluster.facts(read_devices, host);
    if (devices == nullptr) return {};
    Attributes attributes{{&gpus, std::to_string(devices->gpus.size())},
                          {&gpu_model, distinct_values(devices->gpus)},
                          {&gpu_driver, devices->gpu_driver}};
    append(attributes,
           port_attributes(cluster.data_plane().rdma_use(cluster.settings(host)), devices->ports));
    // Links are matched by subnet, since their names may differ from host to host.
    Strings subnets;
    for (const auto& interface : cluster.machine(host).interfaces) {
      const std::string subnet = interface.primary().network().to_text();
      if (!interface.carrier || has(subnets, subnet) || interface.is_host_local()) continue;
      // A link is compared once, so by its IPv4 subnet if it has one.
      if (interface.family() == IpFamily::v6 &&
          cluster.machine(host).interface_named(interface.name, IpFamily::v4) != nullptr)
        continue;
      subnets.push_back(subnet);
      attributes.push_back({&mtu, std::to_string(interface.mtu), "", subnet});
      for (const auto& link : devices->links)
        if (link.device == interface.name && link.megabits > 0)
          attributes.push_back({&speed, std::to_string(link.megabits), "", subnet});
    }
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    bool any_device = false;
    bool is_managed = false;
    HostIds without_link;
    for (const HostId host : cluster.reached()) {
      const Devices* devices = cluster.facts(read_devices, host);
      if (devices == nullptr) continue;
      any_device |= !devices->ports.empty() || !devices->gpus.empty() ||
                    any_in(devices->links, [](const Link& link) { return link.physical; });
      // A cabled port that stays in INIT has found no subnet manager. If that is so on all hosts, the
      // comparator sees no difference.
      const auto has_port_in = [&](const char* state) {
        return any_in(devices->ports, [&](const RdmaPort& port) { return port.state == state; });
      };
      if (has_port_in("INIT"))
        without_link.push_back(host);
      else
        is_managed |= has_port_in("ACTIVE");
    }
    findings.found = cluster.describe_workers(read_devices, [](const Devices& devices) {
      return text("{}, {}", count_of(devices.ports.size(), "RDMA port"),
                  count_of(devices.gpus.size(), "GPU"));
    });
    if (!any_device) findings.skipped = "no host has an RDMA device, a GPU or a physical Ethernet link";
    if (!is_managed && !without_link.empty())
      findings
          .add("fabric.no-subnet-manager", Severity::warning, without_link,
               text("InfiniBand ports on {} are linked but not active", the_culprits))
          .fix = "start a subnet manager: systemctl start opensm";
  }
};

}  // namespace

const Check& check() { return instance_of<FabricCheck>; }

}  // namespace cc::checks::fabric
