// The launcher's daemon, looked up on every node as the launcher would.
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

constexpr const char* as_launched = "daemon";
constexpr const char* in_prefix = "daemon-in-prefix";
constexpr const char* with_heads_libraries = "daemon-with-library-path";

HostIds remote_hosts(const Cluster& cluster) {
  HostIds hosts = cluster.distinct(cluster.reached());
  std::erase(hosts, head_id);
  return hosts;
}

// Whether the head has this variable, and the scheduler's step does not pass it on to the daemons.
bool is_withheld(const Cluster& cluster, const std::string& name) {
  const Variables variables = cluster.starter.daemon().variables;
  return variables.contains(name) && variables.at(name).empty();
}

std::string why_withheld(const Job& job, const std::string& name) {
  const Steps& steps = steps_of(job);
  return text("{} starts it without {}, which the job does not export, as after {}", steps.command, name,
              steps.export_cause);
}

std::string export_everything(const Job& job) {
  return "put this before the launch line: " + steps_of(job).export_advice;
}

// Given no PATH, a step searches no folder, not even /usr/bin.
bool has_no_path_to_search(const Cluster& cluster) {
  return is_withheld(cluster, "PATH") && cluster.starter.daemon().path.empty();
}

InspectArguments lookup(const Cluster& cluster, bool use_prefix) {
  const Daemon daemon = cluster.starter.daemon();
  const std::string program = use_prefix            ? text("{}/bin/{}", daemon.prefix, daemon.name)
                              : daemon.path.empty() ? daemon.name
                                                    : daemon.path;
  const std::string prefix = use_prefix || daemon.prefix_applies ? daemon.prefix : "";
  return {{{program}, "/", daemon.variables, prefix, false, daemon.library_path}, true};
}

// The head starts no daemon, so its PATH does not matter: the reference is the daemon beside its launcher.
InspectArguments reference_lookup(const Cluster& cluster) {
  return lookup(cluster, cluster.starter.daemon().path.empty());
}

struct Trouble {
  std::string code;  // empty if the daemon is fine
  Severity severity = Severity::note;
  std::string message = {}, evidence = {};
  Lack lack = Lack::nothing;
  auto operator<=>(const Trouble&) const = default;
};

std::string not_in(const Strings& own, const Strings& other) {
  Strings extra = without(own, [&](const std::string& item) { return has(other, item); });
  return join(extra, ", ");
}

Trouble compare(const Cluster& cluster, const Binary& found, const Binary* reference) {
  const std::string name = lookup(cluster, false).command.front();
  if (found.presence == Presence::cannot_load)
    return {"mpi.daemon-cannot-load", Severity::error, found.path + " cannot be loaded", found.problem,
            found.lack};
  if (found.presence != Presence::runnable)
    return {"mpi.daemon-missing", Severity::error,
            name + (contains(name, "/") ? " is missing or not executable"
                                        : " is not on the PATH of a non-interactive login"),
            found.problem};
  if (reference == nullptr || reference->presence != Presence::runnable) return {};
  const std::string& own_version = cluster.job.launcher.version;
  const Strings wanted =
      has(reference->versions, own_version) ? Strings{own_version} : reference->versions.plain();
  if (!found.versions.empty() && !not_in(wanted, found.versions).empty() && !has(found.versions, own_version))
    return {"mpi.daemon-version", Severity::error,
            text("{} is version {}, not {} as on the head,", base_name(name),
                 not_in(found.versions, reference->versions), not_in(wanted, found.versions)),
            "it is " + found.path};
  if (found.libraries != reference->libraries && !found.libraries.empty() && !reference->libraries.empty()) {
    const std::string extra = not_in(found.libraries, reference->libraries);
    const std::string lacking = not_in(reference->libraries, found.libraries);
    return {"mpi.daemon-build", Severity::warning,
            base_name(name) + " was built with other libraries than the head's",
            shorten(text("only there: {}; only on the head: {}", extra.empty() ? "none" : extra,
                         lacking.empty() ? "none" : lacking),
                    300)};
  }
  if (found.digest == reference->digest && found.mpi_libraries == reference->mpi_libraries) return {};
  const bool same_version = !found.versions.empty() && !wanted.empty();
  return {"mpi.daemon-build", same_version ? Severity::note : Severity::warning,
          base_name(name) + " is another build than the head's", "it is " + found.path};
}

// The fix depends on whether the MPI is missing, is installed off the PATH, or is hidden by another MPI.
std::string fix_for(const Cluster& cluster, const Trouble& trouble, HostId host) {
  const Daemon daemon = cluster.starter.daemon();
  const Binary* installed = cluster.facts(inspect_binary, host, in_prefix);
  if (installed != nullptr && installed->presence == Presence::runnable &&
      trouble.code == "mpi.daemon-missing")
    return text("it is installed as {}: put that folder first on the PATH, at the very top of ~/.bashrc",
                installed->path);
  const Binary* found = cluster.facts(inspect_binary, host, as_launched);
  const Binary* own = cluster.facts(inspect_binary, head_id, as_launched);
  if (found != nullptr && own != nullptr && found->presence == Presence::runnable &&
      own->presence == Presence::runnable) {
    if (found->path != own->path)
      return text("{} there hides {}: remove it, or take its folder off the PATH", found->path, own->path);
    if (found->digest == own->digest && !found->mpi_folder.empty() && found->mpi_folder != own->mpi_folder)
      return text(
          "the daemon there takes another MPI's libraries from {}: take that folder off the library path",
          found->mpi_folder);
  }
  const bool may_be_off_path = daemon.path.empty() && installed == nullptr;
  return text("install {} in {} there{}", cluster.starter.title(), shell_quote(daemon.prefix),
              may_be_off_path ? ", and put it first on the PATH at the very top of ~/.bashrc" : "");
}

Trouble trouble_on(const Cluster& cluster, HostId host, const char* label) {
  const Binary* found = cluster.facts(inspect_binary, host, label);
  if (found == nullptr) return {};
  if (has_no_path_to_search(cluster))
    return {"mpi.daemon-missing", Severity::error, cluster.starter.daemon().name + " is not found",
            why_withheld(cluster.job, "PATH")};
  return compare(cluster, *found, cluster.facts(inspect_binary, head_id, as_launched));
}

bool is_right(const Cluster& cluster, HostId host, const char* label) {
  return trouble_on(cluster, host, label).severity == Severity::note;
}

const std::string& library_path_on(const Cluster& cluster, HostId host) {
  return value_of(cluster.settings(host).environment, "LD_LIBRARY_PATH");
}

// Looks at a faulty daemon again with the head's LD_LIBRARY_PATH, on hosts whose login has another value.
Task plan_library_retry(const Cluster& cluster, HostIds hosts) {
  const bool withheld = is_withheld(cluster, "LD_LIBRARY_PATH");
  std::erase_if(hosts, [&](HostId host) {
    return is_right(cluster, host, as_launched) ||
           (!withheld && library_path_on(cluster, host) == library_path_on(cluster, head_id));
  });
  InspectArguments arguments = lookup(cluster, false);
  arguments.variables["LD_LIBRARY_PATH"] = library_path_on(cluster, head_id);
  Task retry = task(inspect_binary, hosts, arguments, with_heads_libraries);
  retry.is_optional = true;  // snapshots of release 0.1 lack it
  return retry;
}

bool is_cured_by_heads_library_path(const Cluster& cluster, HostId host) {
  return cluster.facts(inspect_binary, host, with_heads_libraries) != nullptr &&
         is_right(cluster, host, with_heads_libraries);
}

void blame_library_path(const Cluster& cluster, const Trouble& trouble, Finding& finding) {
  const std::string& heads = library_path_on(cluster, head_id);
  const std::string& own = library_path_on(cluster, finding.hosts.front());
  finding.spared.is_easily_mended = true;
  if (is_withheld(cluster, "LD_LIBRARY_PATH")) {
    finding.evidence(why_withheld(cluster.job, "LD_LIBRARY_PATH"));
    finding.fix = export_everything(cluster.job);
    return;
  }
  if (!heads.empty() && (own.empty() || trouble.lack == Lack::library)) {
    finding.evidence("it is right with the head's LD_LIBRARY_PATH, which a login there does not have");
    if (finding.settings.empty()) finding.settings = cluster.starter.remedy(Remedy::pass_library_path);
    finding.fix = "put this at the very top of ~/.bashrc there: export LD_LIBRARY_PATH=" + shell_quote(heads);
    return;
  }
  finding.evidence(
      text("a login there sets LD_LIBRARY_PATH={}, and without that the daemon is right", shorten(own, 200)));
  finding.fix = "take the other MPI's folder out of LD_LIBRARY_PATH in the rc files there";
}

bool is_csh(const std::string& shell) { return one_of(base_name(shell), {"csh", "tcsh", "bsd-csh"}); }

void judge_shells(const Cluster& cluster, Findings& findings) {
  HostIds hosts = remote_hosts(cluster);
  if (hosts.empty()) return;
  const HostId model = cluster.starter.daemon().asks_first_nodes_shell ? hosts.front() : head_id;
  const std::string assumed =
      model == head_id ? cluster.evidence.head.head_shell : cluster.machine(model).shell;
  std::erase_if(hosts, [&](HostId host) {
    return cluster.machine(host).shell.empty() || is_csh(cluster.machine(host).shell) == is_csh(assumed);
  });
  if (hosts.empty() || assumed.empty() || cluster.options.transport != TransportKind::ssh) return;
  const std::string shell = cluster.machine(hosts.front()).shell;
  const bool nodes_agree = hosts.size() == remote_hosts(cluster).size();
  const bool head_alone = nodes_agree && hosts.size() > 1;
  Finding& finding = findings.add("mpi.shell-mismatch", cluster.starter.grade(Hazard::other_shell_family),
                                  head_alone ? HostIds{head_id} : hosts,
                                  text("the login shell is {} on {}, and {} on {}", shell,
                                       cluster.names(hosts), assumed, cluster.name(model)));
  finding.evidence(text("where it sets a prefix, {} writes the remote command for one kind of shell",
                        cluster.starter.title()));
  // When the launcher is told to probe the shell, it asks only the first node.
  if (nodes_agree) finding.settings = cluster.starter.remedy(Remedy::probe_shell);
  finding.fix = "use one kind of shell everywhere: chsh -s " + shell_quote(head_alone ? shell : assumed);
  finding.spared = {.all = head_alone, .needs_remote_twin = true};
  finding.trial.bearing = Bearing::tested_by_traffic;
}

// Only a trial can show whether the launcher finds it there.
void suspect_stray_daemon(const Cluster& cluster, Findings& findings) {
  const std::string path = cluster.starter.daemon().stray_path;
  if (path.empty() || !cluster.has_trial() || remote_hosts(cluster).empty()) return;
  Finding& finding = findings.add(
      "mpi.daemon-missing", Severity::note, remote_hosts(cluster),
      text("{} is neither beside the launcher nor on the PATH, but in {}", base_name(path), dir_name(path)));
  finding.settings = cluster.starter.remedy(Remedy::name_daemon);
  finding.fix = text("put {} on the PATH, or load the module of its package", shell_quote(dir_name(path)));
  finding.trial.is_forecast = finding.spared.all = true;
}

}  // namespace

Tasks plan_daemon(const Cluster& cluster, int round) {
  const Daemon daemon = cluster.starter.daemon();
  const HostIds hosts = remote_hosts(cluster);
  if (daemon.name.empty() || hosts.empty() || round > 1) return {};
  if (round == 0)
    return {task(inspect_binary, {head_id}, reference_lookup(cluster), as_launched),
            task(inspect_binary, hosts, lookup(cluster, false), as_launched)};
  if (all_in(hosts, [&](HostId host) { return is_right(cluster, host, as_launched); })) return {};
  Tasks tasks{plan_library_retry(cluster, hosts)};
  // Asking whether the build applies its prefix by default takes a quarter of a second, so it is done
  // only when the PATH does not lead to the right daemon.
  if (daemon.prefix_may_be_default)
    append(tasks, {task(ask_prefix_default, {head_id}, {daemon.prefix, daemon.teller}),
                   task(inspect_binary, hosts, lookup(cluster, true), in_prefix)});
  return tasks;
}

void judge_daemon(const Cluster& cluster, Findings& findings) {
  const Launcher& launcher = cluster.job.launcher;
  // A trial starts whichever daemon it is.
  if (cluster.starter.daemon().is_unknown && launcher.failure.empty() && !cluster.has_trial() &&
      !remote_hosts(cluster).empty())
    findings.unseen.push_back(
        text("The daemon of {} was not looked for on the nodes, since the head does not show which one it "
             "starts.",
             launcher.path));
  suspect_stray_daemon(cluster, findings);
  const PrefixDefault* prefix = cluster.facts(ask_prefix_default, head_id);
  const bool by_default = prefix != nullptr && prefix->by_default;
  bool prefix_cures = prefix != nullptr && !by_default;
  Groups<Trouble> troubles;
  for (const HostId host : cluster.starter.daemon().name.empty() ? HostIds{} : remote_hosts(cluster)) {
    troubles[trouble_on(cluster, host, by_default ? in_prefix : as_launched)].push_back(host);
    prefix_cures &= is_right(cluster, host, in_prefix);
  }
  for (const auto& [trouble, hosts] : troubles) {
    if (trouble.code.empty()) continue;
    const bool by_library_path =
        all_in(hosts, [&](HostId host) { return is_cured_by_heads_library_path(cluster, host); });
    // If all the nodes agree on another version, the head is out of step.
    const bool head_alone = trouble.code == "mpi.daemon-version" && troubles.size() == 1 &&
                            hosts.size() > 1 && !prefix_cures && !by_library_path;
    Finding& finding =
        findings.add(trouble.code, trouble.severity, head_alone ? HostIds{head_id} : hosts,
                     text("{} on {}", trouble.message, head_alone ? cluster.names(hosts) : the_culprits));
    finding.evidence(trouble.evidence).spared = {.all = head_alone, .needs_remote_twin = true};
    finding.trial.bearing = Bearing::tested_by_traffic;
    if (prefix_cures && trouble.severity != Severity::note)
      finding.settings = cluster.starter.remedy(Remedy::use_prefix);
    finding.fix = head_alone ? "start the job with the MPI that the nodes have"
                             : fix_for(cluster, trouble, hosts.front());
    if (by_library_path) blame_library_path(cluster, trouble, finding);
    if (has_no_path_to_search(cluster)) {
      finding.fix = export_everything(cluster.job);
      finding.spared.all = true;
    }
  }
  judge_shells(cluster, findings);
}

}  // namespace cc::checks::mpi
