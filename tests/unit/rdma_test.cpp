// The rdma check on fabrics that the test cluster does not have, and at sizes that it cannot reach.
#include "lib/base/host_range.hpp"
#include "rdma/facts.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"

using namespace cc;
using namespace cc::verbs;

namespace {

// Every host has two InfiniBand rails, each with a subnet manager of its own.
struct MadeUpFabric {
  int hosts = 8;
  Fabric fabric = Fabric::infiniband;
  std::function<bool(HostId from, HostId to, int rail)> blocks = [](HostId, HostId, int) { return false; };
  std::function<Opening(HostId)> opening = [](HostId) { return Opening::done; };
  HostId cabled_crosswise = -1;
  bool passes_second_try = false;
  std::function<void(HostId, std::vector<Port>&)> equip = [](HostId, std::vector<Port>&) {};
  Variables environment = {};  // with any, there is a launch line

  int rail_of(HostId host, const std::string& port) const {
    return (port == "mlx5_1:1") != (host == cabled_crosswise) ? 1 : 0;
  }

  Adapters adapters(HostId host) const {
    Adapters found;
    for (const std::string name : {"mlx5_0:1", "mlx5_1:1"})
      found.ports.push_back({name,
                             "ACTIVE",
                             fabric,
                             false,
                             200'000,
                             text("0x{}", 1 + rail_of(host, name)),
                             {{0, "fe80:0000:0000:0000:0002:c903:0000:0001", false, ""}},
                             {0x7fff, 0x8001},
                             "/dev/infiniband/uverbs0",
                             ""});
    equip(host, found.ports);
    return found;
  }

  OpenPorts open_for(HostId host, const OpenArguments& arguments) const {
    OpenPorts opened;
    for (const PortRequest& request : arguments.ports) {
      CHECK(request.key_index == 1);
      const int queues = opening(host) == Opening::done ? request.queues : 0;
      opened.ports.push_back({opening(host),
                              "",
                              1,
                              {2 * host + rail_of(host, request.port), 5, "", 0, 0},
                              std::vector<int>(queues)});
    }
    return opened;
  }

  Reports obey(HostId host, const Orders& orders, bool is_second_try) const {
    Reports made;
    for (const Order& order : orders.orders) {
      const int rail = rail_of(host, order.port);
      const bool is_blocked = blocks(host, order.peer.lid / 2, rail) && !(is_second_try && passes_second_try);
      const bool fails = orders.verb == Verb::exchange && (rail != order.peer.lid % 2 || is_blocked);
      made.reports.push_back({fails ? Fate::blocked : Fate::ok});
    }
    return made;
  }

  std::string findings() {
    Simulation simulation(hosts, "mpich");
    Job& job = simulation.snapshot.job;
    job.head_settings.environment = environment;
    if (!environment.empty()) job.launch.argv = {"mpirun", "./app"};
    simulation.alter = [&](HostId host, const std::string& operation, Value& facts) {
      if (operation != machine_operation.name) return;
      auto machine = decode<Machine>(facts);
      for (const Port& port : adapters(host).ports) {
        machine.has_rdma_port = true;
        if (port.is_active()) machine.rdma_devices.push_back(before(port.name, ":"));
      }
      facts = encode(machine);
    };
    simulation.respond = [&](HostId host, const Task& task) -> std::optional<Value> {
      const Operations& steps = checks::rdma::steps;
      if (task.operation == steps.read_adapters.name) return encode(adapters(host));
      if (task.operation == steps.open_ports.name)
        return encode(open_for(host, decode<OpenArguments>(task.arguments)));
      if (task.operation != steps.give_orders.name) return std::nullopt;
      most_orders = std::max(most_orders, decode<Orders>(task.arguments).orders.size());
      return encode(obey(host, decode<Orders>(task.arguments), contains(task.key, "follow-up")));
    };
    Strings lines;
    const Outcome outcome = simulation.run();
    is_skipped = any_in(outcome.checks, [](const CheckOutcome& one) {
      return one.name == "rdma" && one.status == Status::skipped;
    });
    for (const Finding& finding : outcome.findings)
      if (finding.check() == "rdma")
        lines.push_back(text("{} {} {} {}{}", name_of(finding.severity), finding.code,
                             fold_hosts(simulation.snapshot.job.names_of(finding.hosts)), finding.subject,
                             finding.settings.empty() ? "" : " " + join(finding.settings[0].arguments, " ")));
    return join(lines, "; ");
  }

  std::size_t most_orders = 0;
  bool is_skipped = false;
};

}  // namespace

TEST_CASE("rails that are separate by design are no fault, however they are named") {
  CHECK(MadeUpFabric{.cabled_crosswise = 3}.findings().empty());
}

TEST_CASE("slower ports that reach no peer may manage a board, and are only a note") {
  const auto slow_second_rail = [](HostId, std::vector<Port>& ports) { ports[1].megabits = 100'000; };
  const auto second_rail = [](HostId, HostId, int rail) { return rail == 1; };
  CHECK(MadeUpFabric{.blocks = second_rail, .equip = slow_second_rail}.findings().starts_with(
      "note rdma.isolated-rail"));
  CHECK_FALSE(MadeUpFabric{.blocks = second_rail}.findings().starts_with("note"));
}

TEST_CASE("a second rail may be a separate fabric for each half of the hosts") {
  const auto split_second_rail = [](HostId host, std::vector<Port>& ports) {
    ports[1].manager += host < 4 ? "a" : "b";
  };
  const auto crosses = [](HostId from, HostId to, int rail) { return rail == 1 && (from < 4) != (to < 4); };
  CHECK(MadeUpFabric{.blocks = crosses, .equip = split_second_rail}.findings().empty());
}

TEST_CASE("where the settings leave no TCP, the hosts without a working port are named") {
  const auto unplug = [](HostId host, std::vector<Port>& ports) {
    if (host == 3) ports.clear();
  };
  CHECK(MadeUpFabric{.equip = unplug, .environment = {{"UCX_NET_DEVICES", "mlx5_0:1"}}}.findings() ==
        "error rdma.unusable node00003 ");
  const auto take_down = [](HostId, std::vector<Port>& ports) {
    ports.resize(1);
    ports[0].state = "DOWN";
  };
  CHECK(MadeUpFabric{.equip = take_down, .environment = {{"UCX_TLS", "rc,sm"}}}.findings() ==
        "error rdma.port-down head,node[00001-00007] mlx5_0:1");
}

TEST_CASE("a job that leaves out every port does not use RDMA") {
  MadeUpFabric fabric{.environment = {{"UCX_NET_DEVICES", "^mlx5_0:1,mlx5_1:1"}}};
  CHECK((fabric.findings().empty() && fabric.is_skipped));
  fabric.environment = {{"UCX_NET_DEVICES", "^mlx5_0:1"}};
  CHECK((fabric.findings().empty() && !fabric.is_skipped));
}

TEST_CASE("a host whose link layer no peer has is not passed in silence") {
  const auto as_ethernet = [](HostId host, std::vector<Port>& ports) {
    if (host == 3)
      for (Port& port : ports) port.fabric = Fabric::roce;
  };
  CHECK(MadeUpFabric{.equip = as_ethernet}.findings() == "note rdma.not-tested node00003 ");
}

TEST_CASE("one blocked port is found among many hosts, with bounded work, and the other rail cures it") {
  MadeUpFabric fabric{.hosts = 300, .blocks = [](HostId from, HostId to, int rail) {
                        return rail == 1 && (from == 77 || to == 77);
                      }};
  CHECK(fabric.findings() == "error rdma.blocked node00077 mlx5_1:1 -genv UCX_NET_DEVICES mlx5_0:1");
  CHECK(fabric.most_orders <= 40);
  fabric.passes_second_try = true;
  CHECK(fabric.findings().empty());
}

TEST_CASE("where all pairs fail alike on a fabric that the tests lack, it is a warning") {
  CHECK(MadeUpFabric{.blocks = [](HostId, HostId, int rail) { return rail == 1; }}.findings() ==
        "warning rdma.isolated-rail head,node[00001-00007] mlx5_1:1 -genv UCX_NET_DEVICES mlx5_0:1");
  CHECK(!contains(MadeUpFabric{.blocks = [](HostId, HostId, int) { return true; }}.findings(), "error"));
}

TEST_CASE("EFA, iWARP and a helper that cannot start are not tested, and no fault") {
  for (const Fabric kind : {Fabric::efa, Fabric::iwarp})
    CHECK(MadeUpFabric{.fabric = kind}.findings() == "note rdma.not-tested head,node[00001-00007] ");
  CHECK(MadeUpFabric{.opening = [](HostId host) {
          return host == 2 ? Opening::helper : Opening::done;
        }}.findings() == "note rdma.not-tested node00002 ");
}

TEST_CASE("ports are read from sysfs") {
  const std::string adapter = "/sys/class/infiniband/mlx5_0";
  const Tree tree{{adapter + "/node_type", "1: CA\n"},
                  {adapter + "/ports/1/state", "4: ACTIVE\n"},
                  {adapter + "/ports/1/link_layer", "Ethernet\n"},
                  {adapter + "/ports/1/rate", "100 Gb/sec (4X EDR)\n"},
                  {adapter + "/ports/1/gids/0", "0000:0000:0000:0000:0000:0000:0000:0000\n"},
                  {adapter + "/ports/1/gids/1", "0000:0000:0000:0000:0000:ffff:0a58:000b\n"},
                  {adapter + "/ports/1/gid_attrs/types/1", "RoCE v2\n"},
                  {"/sys/class/infiniband/siw0/node_type", "4: RNIC\n"},
                  {"/sys/class/infiniband/siw0/ports/1/state", "1: DOWN\n"},
                  {"/sys/class/infiniband_verbs/uverbs3/ibdev", "mlx5_0\n"}};
  const std::vector<Port> ports = ports_in(Root(tree.path));
  REQUIRE(ports.size() == 2);
  REQUIRE(ports[0].gids.size() == 1);
  CHECK((ports[0].fabric == Fabric::roce && ports[0].megabits == 100'000 &&
         ports[0].device_file == "/dev/infiniband/uverbs3"));
  CHECK((ports[0].gids[0].index == 1 && ports[0].gids[0].routable &&
         ports[0].gids[0].ipv4().to_text() == "10.88.0.11"));
  CHECK((ports[1].fabric == Fabric::iwarp && !ports[1].is_active()));
}
