// Hydra, as MPICH and MVAPICH ship it.
#include "hydra.hpp"
#include "installation.hpp"

namespace cc::starters::mpich {
namespace {

constexpr const char* proxy = "hydra_pmi_proxy";
// A key of Launcher::facts.
constexpr const char* product = "product";

Habits habits_of(const Launcher& launcher) {
  return {.family = Family::mpich,
          .resolves_aliases = !is_older(launcher.version, "5"),
          .contacts_idle_hosts = false,
          .searches_working_directory = false};
}

class Mpich final : public Hydra {
 public:
  explicit Mpich(const Job& job) : Hydra(job, habits_of(job.launcher), proxy) {}

  std::string title() const override {
    const std::string& named = value_of(job_.launcher.facts, product);
    return named.empty() ? std::string(trim("MPICH " + job_.launcher.version)) : named;
  }

  // Ubuntu 24.04 builds the library for PMIx, which Hydra does not serve.
  std::vector<Finding> objections(const Library& library) const override {
    if (library.family != Family::mpich || !has(library.needs, "libpmix") || !job_.has_launch_line())
      return {};
    Finding finding{"mpi.wrong-pmi",
                    Severity::warning,
                    {head_id},
                    "this MPICH is built for PMIx, which its own mpirun may not serve"};
    finding.evidence("every process would then run alone, as rank 0 of 1");
    finding.fix = "start it with srun --mpi=pmix, or use an MPICH that is built without PMIx";
    finding.spared.all = true;
    finding.trial.bearing = Bearing::tested_by_line;
    return {finding};
  }

  std::string default_hostfile() const override { return setting({"HYDRA_HOST_FILE"}); }

  Callback callback(HostId /*parent*/) const override {
    Callback found{.ports = parse_port_range(
                       setting({"MPIEXEC_PORT_RANGE", "MPIEXEC_PORTRANGE", "MPIR_CVAR_CH3_PORT_RANGE",
                                "MPIR_CVAR_PORT_RANGE", "MPICH_PORT_RANGE"}))};
    if (!chosen_interface().empty()) return found;
    found.name = setting({"HYDRA_LOCALHOST"});
    if (found.name.empty())
      found.name = job_.head_spellings.empty() ? job_.head_hostname : job_.head_spellings.front();
    return found;
  }

  Settings port_remedy(PortRange ports) const override {
    return {{"MPIEXEC_PORT_RANGE", {}, {{"MPIEXEC_PORT_RANGE", text("{}:{}", ports.first, ports.last)}}}};
  }
};

bool recognise(std::string_view version_text, Launcher& launcher) {
  if (!contains(version_text, "HYDRA build details")) return false;
  launcher.version = word_after(version_text, "Version:");
  launcher.device = word_after(version_text, "--with-device=");
  // Without that option, builds use ch3 before 3.4 and libfabric since.
  if (launcher.device.empty()) launcher.device = is_older(launcher.version, "3.4") ? "ch3" : "ch4:ofi";
  const Strings launchers = split(before(after(version_text, "Launchers available:"), "\n"));
  if (launchers.empty()) return true;
  launcher.schedulers.emplace();
  for (const auto& name : launchers) launcher.schedulers->push_back(name == "sge" ? "grid_engine" : name);
  return true;
}

void examine(Launcher& launcher, const Scheduler& scheduler) {
  if (launcher.path.empty()) return;
  note_withheld_search_paths(launcher, scheduler);
  // Hydra looks for its proxy beside the path that it was started by. A wrapper script tells nothing.
  const std::string beside = dir_name(launcher.path);
  launcher.home = beside.starts_with("/") ? beside : Root().resolve(beside).value_or("");
  if (Root().read(launcher.path, 2) == "#!") launcher.home = find_daemon_folder(launcher, proxy);
  // Only mpichversion tells MVAPICH from MPICH. Newer releases of it hold no name, and ask their library.
  const std::string teller = launcher.home + "/mpichversion";
  if (!has_any_text(Root().map(teller).bytes(), {"MVAPICH", "MPI_Get_library_version"})) return;
  // mpichversion loads UCX, which would start the user's log files.
  const Command question{
      .argv = {teller}, .variables = {{"UCX_LOG_FILE", "stderr"}}, .role = Role::launcher_tool};
  const std::string told = run(question, 5s).out;
  if (!told.starts_with("MVAPICH")) return;
  launcher.facts[product] = std::string(
      trim(text("{} {}", contains(told, "MVAPICH2") ? "MVAPICH2" : "MVAPICH", word_after(told, "Version:"))));
}

Strings option_files(const Launcher& launcher) {
  return {environment("HYDRA_CONFIG_FILE"), "~/.mpiexec.hydra.conf",
          dir_name(launcher.home) + "/etc/mpiexec.hydra.conf", "/etc/mpiexec.hydra.conf"};
}

Library own_library(const Launcher& launcher) {
  const Family family = launcher.facts.contains(product) ? Family::mvapich : Family::mpich;
  return {.family = family, .device = launcher.device.empty() ? "ch4:ucx" : launcher.device};
}

}  // namespace

std::vector<StarterKind> kinds() {
  using enum Meaning;
  Grammar grammar{.options = hydra_options(),
                  .owner = "MPICH",
                  .long_dashes = "-",
                  .first_directory_is_global = true,
                  .takes_words_for_counts = true};
  append(grammar.options,
         {{"machine machines machinelist", hosts, 1},
          {"skip-launch-node", no_local, 0},
          {"order-nodes rankmap", unread, 1},
          {"topolib g gpus-per-proc gpu-subdevs-per-proc memory-alloc-kinds output-from", none, 1},
          {"disable-hostname-propagation enable-hostname-propagation hybrid-hosts pmi-port report-bindings",
           none, 0}});
  return {{.name = "mpich",
           .make = [](const Job& job) -> std::unique_ptr<Starter> { return std::make_unique<Mpich>(job); },
           .grammar = grammar,
           .recognise = recognise,
           .commands = {"mpirun.mpich", "mpiexec.hydra"},
           .examine = examine,
           .settings =
               hydra_settings("HYDRA_HOST_FILE MPIEXEC_PORT_RANGE MPIEXEC_PORTRANGE MPIR_CVAR_CH3_PORT_RANGE "
                              "MPIR_CVAR_PORT_RANGE MPICH_PORT_RANGE"),
           .library = own_library,
           .option_files = option_files,
           .facts = {{withheld_from_steps, TextKind::word}}}};
}

}  // namespace cc::starters::mpich
