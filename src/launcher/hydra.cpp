// MPICH's Hydra, and Intel MPI's launcher, which descends from it.
#include "launcher/models.hpp"

namespace cc {
namespace {

class HydraModel final : public LauncherModel {
 public:
  HydraModel(const Job& job, bool intel) : LauncherModel(job), intel_(intel) {}

  std::string title() const override {
    return std::string(trim((intel_ ? "Intel MPI " : "MPICH ") + job_.launcher.version));
  }

  Severity grade(Hazard hazard) const override {
    switch (hazard) {
      case Hazard::listed_twice:
      case Hazard::same_hostname:
      case Hazard::ranks_over_cores:
      case Hazard::tmp_unusable: return Severity::warning;
      case Hazard::shm_too_small:
      case Hazard::daemon_unusable: return Severity::error;
      // ch3 ranks publish what their own name resolves to.
      case Hazard::own_name_is_loopback:
        return job_.launcher.device.starts_with("ch3") && interface().empty() ? Severity::error
                                                                              : Severity::note;
      default: return Severity::note;
    }
  }

  Settings remedy(Remedy remedy) const override {
    return intel_ && remedy == Remedy::flat_launch
               ? Settings{{"I_MPI_HYDRA_BRANCH_COUNT", {}, {{"I_MPI_HYDRA_BRANCH_COUNT", "0"}}}}
               : Settings{};
  }

  Reading reading(Syntax syntax) const override {
    switch (syntax) {
      case Syntax::crlf:
      case Syntax::unended_comment:
      case Syntax::dotted_user:
      case Syntax::repeated_slots:
      case Syntax::max_below_slots: return {};
      case Syntax::colon_count:
        return ignores_counts()
                   ? Reading{Severity::error, "ignores it in a file given with -f; use -machinefile", true}
                   : Reading{};
      case Syntax::hydra_user:
      case Syntax::binding: return intel_ ? Reading{Severity::error, "rejects the file"} : Reading{};
      case Syntax::bom:
      case Syntax::range:
      case Syntax::exclusion: return {Severity::error, "takes it for part of a name, and hangs"};
      case Syntax::several_hosts: return {Severity::error, "reads one name per line, and fails or hangs"};
      case Syntax::ipv6: return {Severity::error, "splits it at the colons"};
      default: return {Severity::error, "rejects the file"};
    }
  }

  bool is_local(const Host& host, const Machine& head, const Strings& aliases) const override {
    // A user stays part of the name, which then always goes to ssh.
    return host.user.empty() && (LauncherModel::is_local(host, head, aliases) || host.name == "127.0.1.1");
  }

  std::string hostfile_line(const Host& host) const override {
    return host.slots == 0 ? "" : LauncherModel::hostfile_line(host);
  }
  std::string hostfile_option() const override { return intel_ ? "-machinefile" : "-f"; }

  std::string default_hostfile() const override {
    return setting({intel_ ? "I_MPI_HYDRA_HOST_FILE" : "HYDRA_HOST_FILE"});
  }

  int slots(const Host& host, const Machine* machine) const override {
    return ignores_counts() && machine != nullptr ? machine->cores : LauncherModel::slots(host, machine);
  }

  bool contacts_idle_hosts() const override { return false; }

  bool uses_ssh() const override {
    return LauncherModel::uses_ssh() ||
           one_of(setting({"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP"}), {"ssh", "rsh"});
  }

  Strings remote_shell() const override {
    Strings command =
        split(setting({"HYDRA_LAUNCHER_EXEC", "HYDRA_BOOTSTRAP_EXEC", "I_MPI_HYDRA_BOOTSTRAP_EXEC"}));
    if (command.empty()) command = {"ssh"};
    // Slurm exports srun's arguments under these names.
    if (job_.scheduler == Scheduler::none)
      append(command, split(setting({"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"})));
    return command;
  }

  // Intel MPI cuts the hosts into 16 runs, the longer ones first; the first host of each starts the rest.
  HostIds parents() const override {
    HostIds parents = LauncherModel::parents();
    const auto runs = to_integer(setting({"I_MPI_HYDRA_BRANCH_COUNT"})).value_or(16);
    const int remotes = job_.host_count() - 1;
    if (!intel_ || !uses_ssh() || runs <= 0 || remotes <= runs) return parents;
    for (HostId run = 0, first = 1; run < runs; ++run) {
      const auto length = static_cast<int>(remotes / runs + (run < remotes % runs ? 1 : 0));
      std::fill_n(parents.begin() + first + 1, length - 1, first);
      first += length;
    }
    return parents;
  }

  std::string callback_name(HostId parent) const override {
    if (parent != head_id) return job_.host(parent).name;
    if (!interface().empty()) return "";
    if (auto given = setting({"HYDRA_LOCALHOST"}); !given.empty()) return given;
    return job_.head_spellings.empty() ? job_.head_hostname : job_.head_spellings.front();
  }

  Settings callback_remedy(const Interface& good) const override {
    return {{"HYDRA_IFACE", {"-iface", good.name}}};
  }

  Daemon daemon() const override {
    const std::string& folder = job_.launcher.home;
    if (folder.empty()) return {};
    const std::string name = daemon_name(intel_ ? LauncherKind::intel : LauncherKind::mpich);
    return {name, folder + "/" + name, dir_name(folder)};
  }

  bool searches_working_directory() const override { return intel_; }

  TrialHabits trial_habits() const override {
    return {.size_variable = "PMI_SIZE",
            .libraries = libraries_near(job_.launcher, {"libmpi.so.12", "libmpich.so.12", "libmpi.so.0"}),
            .mark_variables = {},
            .callback_options =
                intel_ ? Strings{"--upstream-host", "--upstream-port"} : Strings{"--control-port"},
            .unwanted_variables =
                split("MPIEXEC_TIMEOUT HYDRA_DEBUG I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT I_MPI_GTOOL "
                      "I_MPI_HYDRA_DEBUG"),
            .one_rank_per_host = {}};
  }

  std::string trial_obstacle() const override {
    const std::string chosen = setting({"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP"});
    if (one_of(chosen, {"manual", "persist"})) return text("the {} launcher starts no daemons", chosen);
    return job_.scheduler == Scheduler::none && !one_of(chosen, {"", "ssh", "rsh", "fork"})
               ? would_submit_a_job
               : "";
  }

  DataPlane data_plane(bool rdma_everywhere) const override {
    const Variables variables = program_environment();
    const std::string& device = job_.launcher.device;
    if (device.starts_with("ch3")) return {.name = "TCP", .pairing = DataPlane::Pairing::one_network};
    if (!intel_ && !contains(device, "ofi")) return ucx_plane(rdma_everywhere && ucx_uses_rdma(variables));
    const std::string provider =
        value_of(variables, "FI_PROVIDER") + value_of(variables, "I_MPI_OFI_PROVIDER");
    return libfabric_plane(rdma_everywhere && !provider.starts_with("tcp") &&
                           !provider.starts_with("sockets"));
  }

  NetworkUse network_use(const Machine& machine, const HostSettings& settings,
                         const DataPlane& plane) const override {
    NetworkUse use;
    use.machine = &machine;
    Variables variables = settings.environment;
    for (const auto& [name, value] : program_environment()) variables[name] = value;
    select_for_ranks(plane, variables, use);
    for (const auto& own : machine.interfaces)
      if (interface().empty() || own.name == interface()) use.for_daemon.push_back(&own);
    use.daemon_ports = parse_port_range(
        setting({"MPIEXEC_PORT_RANGE", "MPIR_CVAR_CH3_PORT_RANGE", "MPICH_PORT_RANGE", "I_MPI_PORT_RANGE"}));
    if (plane.name == "TCP") use.rank_ports = use.daemon_ports;
    return use;
  }

  Settings network_remedy(const NetworkChoice& choice, const DataPlane& plane,
                          const std::vector<NetworkUse>& /*uses*/) const override {
    if (choice.good_devices.empty()) return {};
    if (plane.name == "TCP") return {{"HYDRA_IFACE", {"-iface", choice.good_devices.front()}}};
    const auto [name, value] = device_variable(plane, choice.good_devices);
    return {{name, {"-genv", name, value}, {{name, value}}}};
  }

 private:
  // The launcher's own settings come from its options or the head's environment.
  std::string setting(std::initializer_list<const char*> names) const {
    for (const Variables* source : {&job_.launch.settings, &job_.head_settings.environment})
      for (const char* name : names)
        if (source->contains(name)) return source->at(name);
    return "";
  }
  std::string interface() const { return setting({"HYDRA_IFACE", "I_MPI_HYDRA_IFACE"}); }
  bool ignores_counts() const { return intel_ && one_of(job_.hostfile.option, {"f", "hostfile"}); }

  bool intel_;
};

}  // namespace

std::unique_ptr<LauncherModel> make_hydra_model(const Job& job, bool intel) {
  return std::make_unique<HydraModel>(job, intel);
}

}  // namespace cc
