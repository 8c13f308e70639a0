// No launcher is known: what breaks every launcher is an error, and what breaks some a warning.
#include "launcher/models.hpp"

namespace cc {
namespace {

class UnknownModel final : public LauncherModel {
 public:
  explicit UnknownModel(const Job& job) : LauncherModel(job) {
    for (const auto kind : {LauncherKind::openmpi4, LauncherKind::openmpi5, LauncherKind::mpich})
      known_.push_back(make_model(job, kind));
  }

  std::string title() const override { return "any launcher"; }

  Severity grade(Hazard hazard) const override {
    Severity mildest = Severity::error;
    Severity worst = Severity::note;
    for (const auto& model : known_) {
      mildest = std::min(mildest, model->grade(hazard));
      worst = std::max(worst, model->grade(hazard));
    }
    // Whether shells must match depends on an installation, and there is none.
    if (hazard == Hazard::other_shell_family) return Severity::note;
    return mildest == Severity::error ? mildest : std::min(worst, Severity::warning);
  }

  Reading reading(Syntax syntax) const override {
    const Reading open_mpi = known_.front()->reading(syntax);
    const Reading hydra = known_.back()->reading(syntax);
    if (open_mpi.consequence.empty() && hydra.consequence.empty()) return {};
    if (!open_mpi.consequence.empty() && !hydra.consequence.empty()) return {Severity::error, "fails on it"};
    const bool damage = syntax == Syntax::crlf || syntax == Syntax::unended_comment;
    const LauncherModel& other = open_mpi.consequence.empty() ? *known_.front() : *known_.back();
    // A file that is cleanly in one launcher's dialect was presumably written for that one.
    const auto& quirks = job_.hostfile.quirks;
    const bool one_dialect = std::all_of(quirks.begin(), quirks.end(), [&](const Quirk& quirk) {
      return other.reading(quirk.syntax).consequence.empty();
    });
    return {one_dialect && !damage ? Severity::note : Severity::warning,
            open_mpi.consequence.empty() ? "but Open MPI fails on it" : "but MPICH fails on it"};
  }

  std::string objection_to(const std::string& name) const override {
    return known_.front()->objection_to(name);
  }
  std::string hostfile_line(const Host& host) const override {
    const auto& quirks = job_.hostfile.quirks;
    const bool colons = std::any_of(quirks.begin(), quirks.end(),
                                    [](const Quirk& quirk) { return quirk.syntax == Syntax::colon_count; });
    return (colons ? known_.back() : known_.front())->hostfile_line(host);
  }

  DataPlane data_plane(bool rdma_everywhere) const override {
    return {
        .name = rdma_everywhere ? "RDMA" : "TCP", .rdma = rdma_everywhere, .source_address = Need::possible};
  }

  NetworkUse network_use(const Machine& machine, const HostSettings& settings,
                         const DataPlane& /*plane*/) const override {
    const auto& open_mpi = *known_.front();
    NetworkUse use = open_mpi.network_use(machine, settings, open_mpi.data_plane(false));
    use.problem.clear();
    return use;
  }

  Settings network_remedy(const NetworkChoice& /*choice*/, const DataPlane& /*plane*/,
                          const std::vector<NetworkUse>& /*uses*/) const override {
    return {};
  }

 private:
  std::vector<std::unique_ptr<LauncherModel>> known_;
};

}  // namespace

std::unique_ptr<LauncherModel> make_unknown_model(const Job& job) {
  return std::make_unique<UnknownModel>(job);
}

}  // namespace cc
