// No library is known. Every MPI needs the hosts' main network, and some use all the others too.
#include "open_mpi_parameters.hpp"
#include "routing.hpp"

namespace cc::planes::any {
namespace {

class AnyPlane final : public DataPlane {
 public:
  explicit AnyPlane(const PlaneContext& context)
      : DataPlane({.name = context.with_rdma != nullptr ? "RDMA" : "TCP",
                   .rdma = context.with_rdma != nullptr,
                   .is_guess = true,
                   .source_address = Need::possible}),
        greediest_(choose_plane({context.job, context.starter, {Family::open_mpi, "4"}})) {}

  // Open MPI's TCP takes the most interfaces and the lowest ports, so it covers what any MPI might use.
  NetworkUse use(const Machine& machine, const HostSettings& settings) const override {
    NetworkUse use = greediest_->use(machine, settings);
    use.problem.clear();
    return use;
  }

  std::vector<Path> paths(const NetworkUse& from, const NetworkUse& to) const override {
    const std::optional<IpAddress> main = main_address(from, to);
    std::vector<Path> found;
    for (const Interface* remote : to.interfaces) {
      const IpAddress address = remote->primary().address;
      const bool used_by_all = address == main || (remote->carrier && is_neighbour(from, address));
      if (has_route(from, address))
        found.push_back({{}, address, used_by_all ? Need::certain : Need::possible});
    }
    return found;
  }

  Variables cure(const NetworkChoice& /*choice*/, const std::vector<NetworkUse>& /*uses*/) const override {
    return {};
  }

 private:
  std::unique_ptr<DataPlane> greediest_;
};

}  // namespace

PlaneKind kind() {
  return {[](const PlaneContext& context) -> std::unique_ptr<DataPlane> {
    return std::make_unique<AnyPlane>(context);
  }};
}

}  // namespace cc::planes::any
