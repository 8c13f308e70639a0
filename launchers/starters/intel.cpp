// Intel MPI's launcher.
#include "hydra.hpp"
#include "installation.hpp"

namespace cc::starters::intel {
namespace {

constexpr const char* proxy = "hydra_bstrap_proxy";
// Keys of Launcher::facts.
constexpr const char* reverse_name = "reverse-name";  // the name that the head's address resolves back to
constexpr const char* head_cores = "head-cores";

class Intel final : public Hydra {
 public:
  explicit Intel(const Job& job)
      : Hydra(job, {.hostfile_option = "-machinefile", .family = Family::intel, .contacts_idle_hosts = false},
              proxy) {}

  std::string title() const override { return std::string(trim("Intel MPI " + job_.launcher.version)); }

  Settings remedy(Remedy remedy) const override {
    if (remedy == Remedy::unbind) return {{"I_MPI_PIN", {}, {{"I_MPI_PIN", "0"}}}};
    if (remedy != Remedy::flat_launch) return {};
    return {{"I_MPI_HYDRA_BRANCH_COUNT", {}, {{"I_MPI_HYDRA_BRANCH_COUNT", "0"}}}};
  }

  Reading reading(Syntax syntax) const override {
    if (syntax == Syntax::hydra_user || syntax == Syntax::binding)
      return {Severity::error, "rejects the file"};
    const auto gets_its_count = [&](HostId host) { return job_.host(host).slots == ranks_per_host(); };
    if (syntax == Syntax::colon_count && ignores_counts() &&
        !(ranks_per_host() && all_in(job_.listed, gets_its_count)))
      return {Severity::error, "ignores it in a file given with -f; use -machinefile", true};
    return Hydra::reading(syntax);
  }

  std::string default_hostfile() const override { return setting({"I_MPI_HYDRA_HOST_FILE"}); }

  // Except with -machinefile, a host without a count gets a rank for each core.
  int slots(const Host& host, const Machine* machine) const override {
    if (!job_.has_launch_line() || job_.hostfile.option.starts_with("machine") ||
        (host.slots && !ignores_counts()))
      return host.slots.value_or(1);
    return ranks_per_host().value_or(machine != nullptr ? machine->cores : presumed_cores());
  }

  // The launcher cuts the hosts into 16 runs, the longer ones first. Each run's first host starts the rest.
  HostIds parents() const override {
    HostIds parents = Starter::parents();
    const auto runs = to_integer(setting({"I_MPI_HYDRA_BRANCH_COUNT"})).value_or(16);
    const int remotes = job_.host_count() - 1;
    if (!uses_ssh() || runs <= 0 || remotes <= runs) return parents;
    for (HostId run = 0, first = 1; run < runs; ++run) {
      const auto length = static_cast<int>(remotes / runs + (run < remotes % runs ? 1 : 0));
      std::fill_n(parents.begin() + first + 1, length - 1, first);
      first += length;
    }
    return parents;
  }

  Callback callback(HostId parent) const override {
    Callback found{.ports = parse_port_range(setting({"I_MPI_PORT_RANGE", "MPIEXEC_PORT_RANGE"}))};
    if (parent != head_id) found.name = job_.host(parent).name;
    if (parent != head_id || !chosen_interface().empty()) return found;
    const bool is_listed = !all_in(job_.head_spellings, is_localhost);
    found.name = is_listed ? value_of(job_.launcher.facts, reverse_name) : setting({"HYDRA_LOCALHOST"});
    if (found.name.empty()) found.name = job_.head_hostname;
    return found;
  }

  Settings port_remedy(PortRange ports) const override {
    return {{"I_MPI_PORT_RANGE", {}, {{"I_MPI_PORT_RANGE", text("{}:{}", ports.first, ports.last)}}}};
  }

  TrialHabits trial_habits() const override {
    TrialHabits own = Hydra::trial_habits();
    own.shell_argument_names.insert(own.shell_argument_names.begin(),
                                    "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS");
    own.shell_arguments_reach_tree = false;
    own.login_variables = {"I_MPI_GTOOL", "I_MPI_HYDRA_", "HYDRA_BSTRAP_"};
    return own;
  }

 private:
  // The launcher picks its hosts before it logs in to any, so it assumes that each has the head's cores.
  int presumed_cores() const {
    const auto cores = to_integer(value_of(job_.launcher.facts, head_cores)).value_or(1);
    return static_cast<int>(std::clamp<std::int64_t>(cores, 1, most_ranks));
  }
  bool ignores_counts() const { return one_of(job_.hostfile.option, {"f", "hostfile"}); }
  std::optional<int> ranks_per_host() const { return job_.launch.ranks_per_host; }
};

bool recognise(std::string_view version_text, Launcher& launcher) {
  launcher.version = word_after(version_text, "Version ");
  return contains(version_text, "Intel(R) MPI");
}

std::size_t count_cores() {
  std::set<std::string> cores;
  for (const auto& cpu : Root().glob("/sys/devices/system/cpu/cpu*"))
    if (auto siblings = Root().line(cpu + "/topology/thread_siblings"); !siblings.empty())
      cores.insert(std::move(siblings));
  return cores.size();
}

void examine(Launcher& launcher, const Scheduler& /*scheduler*/) {
  launcher.home = find_daemon_folder(launcher, proxy);
  launcher.facts[head_cores] = std::to_string(count_cores());
  const std::string address =
      before(run({{"getent", "ahostsv4", Root().line("/proc/sys/kernel/hostname")}}, 2s).out, " ");
  if (address.empty() || is_loopback(address)) return;
  const Strings words = split(run({{"getent", "hosts", address}}, 2s).out);
  if (words.size() > 1) launcher.facts[reverse_name] = words[1];
}

Strings option_files(const Launcher& launcher) {
  Strings files{"./mpiexec.conf", "~/.mpiexec.conf"};
  for (const std::string& root : {environment("I_MPI_ROOT"), dir_name(launcher.home)})
    append(files, {root + "/etc/mpiexec.conf", root + "/intel64/etc/mpiexec.conf"});
  return files;
}

std::vector<LaunchOption> own_options() {
  using enum Meaning;
  return {
      {"machine", hostfile, 1},
      {"hosts-group", hosts, 1},
      {"perhost grr", ranks_per_host, 1},
      {"rr", by_host, 0},
      {"nolocal", no_local, 0},
      {"gwdir", directory, 1},
      {"branch-count", setting, 1, "I_MPI_HYDRA_BRANCH_COUNT"},
      {"bootstrap-exec-args", setting, 1, "HYDRA_LAUNCHER_EXTRA_ARGS"},
      {"path gpath genvexcl envexcl machines machinelist tree-width", unread, 1},
      {"cpu-bind s tmpdir pmi-connect umask gumask", none, 1},
      {"silent-abort ilp64 noconf pmi-aggregate pmi-noaggregate", none, 0},
      {"print-rank-map prepend-timestamp ordered-output prot", cosmetic, 0},
      {"gtool gtoolfile gdb-args gdba", side_effect, 1},
      {"check check_mpi check-mpi trace t trace-imbalance trace-pt2pt trace-collectives aps mps gdb",
       side_effect, 0},
      {"tune", none, 1},
      {"use-app-topology rsh r", no_trial, 1},
  };
}

}  // namespace

std::vector<StarterKind> kinds() {
  Grammar grammar{.options = hydra_options(),
                  .owner = "Intel MPI",
                  .long_dashes = "-",
                  .first_directory_is_global = true,
                  .bare_host_has_one_slot = false,
                  .takes_words_for_counts = true,
                  .option_variables = {{"I_MPI_PERHOST", "perhost"}}};
  append(grammar.options, own_options());
  return {{.name = "intel",
           .make = [](const Job& job) -> std::unique_ptr<Starter> { return std::make_unique<Intel>(job); },
           .grammar = grammar,
           .recognise = recognise,
           .commands = {"mpiexec.hydra"},
           .examine = examine,
           .settings = hydra_settings("I_MPI_HYDRA_HOST_FILE I_MPI_HYDRA_BRANCH_COUNT I_MPI_PORT_RANGE "
                                      "MPIEXEC_PORT_RANGE I_MPI_PERHOST"),
           .library = [](const Launcher&) { return Library{.family = Family::intel, .device = "ch4:ofi"}; },
           .option_files = option_files,
           .facts = {{reverse_name, TextKind::host}, {head_cores, TextKind::word}}}};
}

}  // namespace cc::starters::intel
