// The programs of a launch line, on the hosts that would run them.
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

constexpr const char* with_heads_path = "-with-library-path";

std::string label_of(std::size_t program) { return text("program{}", program); }

HostIds hosts_running(const Cluster& cluster, std::size_t program) {
  const Launch& launch = cluster.job.launch;
  if (launch.programs[program].path.empty()) return {};
  if (launch.sends_program) return {head_id};
  HostIds hosts = cluster.reached();
  std::erase_if(hosts, [&](HostId host) { return cluster.ranks_of_program(program, host) == 0; });
  return hosts;
}

// Intel MPI and MPICH share one ABI, and start each other's programs.
std::string family_of(const Binary& binary) {
  std::string family;
  for (const auto& name : binary.libraries) {
    if (name.starts_with("libopen-pal") || one_of(name, {"libmpi.so.20", "libmpi.so.40", "libmpi.so.80"}))
      return "Open MPI";
    if (name.starts_with("libmpich.") || name == "libmpi.so.12") family = "MPICH";
  }
  return family;
}

std::string family_of(LauncherKind kind) {
  if (kind == LauncherKind::openmpi4 || kind == LauncherKind::openmpi5) return "Open MPI";
  return kind == LauncherKind::mpich || kind == LauncherKind::intel ? "MPICH" : "";
}

// The hosts that differ from the head, or where the head runs no ranks or stands alone, from the most.
HostIds odd_ones(const Groups<std::string>& by_value) {
  const HostIds* usual = nullptr;
  for (const auto& [value, hosts] : by_value)
    if (usual == nullptr ||
        std::pair{hosts.size(), -hosts.front()} > std::pair{usual->size(), -usual->front()})
      usual = &hosts;
  for (const auto& [value, hosts] : by_value)
    if (hosts.front() == head_id && hosts.size() > 1) usual = &hosts;
  HostIds odd;
  for (const auto& [value, hosts] : by_value)
    if (&hosts != usual) append(odd, hosts);
  sort_unique(odd);
  return odd;
}

void report_unrunnable(const Cluster& cluster, std::size_t program, Presence presence,
                       const std::string& problem, const HostIds& hosts, bool everywhere,
                       Findings& findings) {
  const std::string& path = cluster.job.launch.programs[program].path;
  const std::string names = cluster.names(hosts);
  const bool unloadable = presence == Presence::cannot_load;
  Finding& finding = findings.add(unloadable                      ? "mpi.library-missing"
                                  : presence == Presence::missing ? "mpi.program-missing"
                                                                  : "mpi.program-not-executable",
                                  Severity::error, hosts,
                                  text("{} {} on {}", path,
                                       unloadable                      ? "cannot be loaded"
                                       : presence == Presence::missing ? "does not exist"
                                                                       : "is not executable",
                                       names));
  finding.evidence(problem);
  finding.fix = unloadable ? "install it there, or pass the ranks its folder in LD_LIBRARY_PATH"
                : presence == Presence::missing
                    ? (everywhere ? "check the program's name and path"
                                  : "copy it there, or put it on a shared file system")
                    : text("on {}: chmod +x {}   (or its mount is noexec)", names, shell_quote(path));
  if (presence == Presence::missing && !contains(path, "/"))
    finding.fix = text("it is not on the PATH there; for a file in the working directory, write {}",
                       shell_quote("./" + path));
  const auto loads_with_path = [&](HostId host) {
    const Binary* retried = cluster.facts(inspect_binary, host, label_of(program) + with_heads_path);
    return retried != nullptr && retried->presence == Presence::runnable;
  };
  if (unloadable && std::all_of(hosts.begin(), hosts.end(), loads_with_path)) {
    finding.evidence(
        "it loads with the head's LD_LIBRARY_PATH, which the launcher does not pass on by itself");
    finding.settings = cluster.launcher.remedy(Remedy::pass_library_path);
  }
  finding.subject = path;
  finding.about_launch = everywhere;
  if (presence == Presence::missing && !path.starts_with("/")) finding.follows = {Cause::missing_directory};
}

void judge_program(const Cluster& cluster, std::size_t program, Findings& findings) {
  const std::string& path = cluster.job.launch.programs[program].path;
  const std::string launcher_family = family_of(cluster.job.launcher.kind);
  const HostIds running = hosts_running(cluster, program);
  Groups<std::pair<Presence, std::string>> unrunnable;
  Groups<std::string> by_content;
  Groups<std::string> by_library;
  Groups<std::string> foreign;
  std::size_t present = 0;
  for (const HostId host : running) {
    const Binary* binary = cluster.facts(inspect_binary, host, label_of(program));
    if (binary == nullptr) continue;
    present += binary->libraries.empty() ? 0 : 1;
    if (const auto family = family_of(*binary);
        !family.empty() && !launcher_family.empty() && family != launcher_family)
      foreign[family].push_back(host);
    if (binary->presence != Presence::runnable) {
      unrunnable[{binary->presence, binary->presence == Presence::cannot_load ? binary->problem : ""}]
          .push_back(host);
      continue;
    }
    by_content[binary->digest].push_back(host);
    by_library[encode(binary->mpi_libraries).dump()].push_back(host);
  }
  for (const auto& [why, hosts] : unrunnable)
    report_unrunnable(cluster, program, why.first, why.second, hosts, hosts.size() == running.size(),
                      findings);
  for (const auto& [family, hosts] : foreign) {
    const bool everywhere = hosts.size() == present;
    Finding& finding =
        findings.add("mpi.wrong-family", Severity::error, everywhere ? HostIds{head_id} : hosts,
                     text("{}{} is linked to {}, and started by {}", path,
                          everywhere ? "" : " on " + cluster.names(hosts), family, cluster.launcher.title()));
    finding.evidence("every process would run alone, as rank 0 of 1").fix =
        text("start it with {}'s mpirun, or rebuild it with this launcher's mpicc", family);
    finding.subject = path;
    finding.about_launch = everywhere;
  }
  if (!foreign.empty()) return;
  const HostIds odd = odd_ones(by_content.size() > 1 ? by_content : by_library);
  if (odd.empty()) return;
  Finding& finding =
      by_content.size() > 1
          ? findings.add(
                "mpi.program-differs", Severity::warning, odd,
                text("{} on {} has other contents than on the other hosts", path, cluster.names(odd)))
          : findings.add(
                "mpi.library-differs", Severity::warning, odd,
                text("{} loads other MPI libraries on {} than on the other hosts", path, cluster.names(odd)));
  finding.fix = by_content.size() > 1 ? "copy the current build there"
                                      : text("compare ldd {} there and elsewhere", shell_quote(path));
  finding.subject = path;
}

}  // namespace

Tasks plan_programs(const Cluster& cluster) {
  const Launch& launch = cluster.job.launch;
  const Daemon daemon = cluster.launcher.daemon();
  Tasks tasks;
  for (std::size_t index = 0; index < launch.programs.size(); ++index) {
    const Program& program = launch.programs[index];
    InspectArguments arguments{program.path,
                               launch.directory_of(program),
                               cluster.launcher.program_environment(),
                               daemon.prefix_applies ? daemon.prefix : "",
                               false,
                               cluster.launcher.searches_working_directory()};
    for (const auto& [name, value] : program.variables) arguments.variables[name] = value;
    tasks.push_back(task(inspect_binary, hosts_running(cluster, index), arguments, label_of(index)));
    const std::string& heads_path = value_of(cluster.job.head_settings.environment, "LD_LIBRARY_PATH");
    if (!heads_path.empty() && arguments.variables.emplace("LD_LIBRARY_PATH", heads_path).second)
      tasks.push_back(
          task(inspect_binary, hosts_running(cluster, index), arguments, label_of(index) + with_heads_path));
  }
  return tasks;
}

void judge_programs(const Cluster& cluster, Findings& findings) {
  for (std::size_t program = 0; program < cluster.job.launch.programs.size(); ++program)
    judge_program(cluster, program, findings);
}

}  // namespace cc::checks::mpi
