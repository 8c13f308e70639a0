#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

void judge_launcher(const Job& job, Findings& findings) {
  if (job.launcher.failure.empty()) return;
  Finding& finding = findings.add("mpi.launcher-cannot-run", Severity::error, {head_id},
                                  text("{} cannot run on {}", job.launcher.path, the_culprits));
  finding.detail("it says", job.launcher.failure.front());
  Strings variables;
  for (std::size_t line = 1; line < job.launcher.failure.size(); ++line) {
    finding.evidence(job.launcher.failure[line]);
    variables.push_back(before(job.launcher.failure[line], " "));
  }
  finding.fix = variables.empty() ? "load the MPI's module, or install the MPI again"
                                  : text("unset {}, or set it to the folder that this MPI is installed in",
                                         join(variables, " or "));
  finding.spared.all = true;
}

void judge_line(const Cluster& cluster, Findings& findings) {
  const Launch& launch = cluster.job.launch;
  const bool hidden = any_in(launch.programs, [](const Program& program) {
    return program.path.empty() && !program.enclosure.exists();
  });
  judge_words(cluster, findings);
  if (hidden || launch.programs.empty()) {
    findings.coverage = "the program was not identified";
    findings.unseen.emplace_back(
        "The program was not checked, since it is not known which word of the line it is.");
  }
  if (cluster.is_reached(head_id) && cluster.machine(head_id).uid == 0 &&
      cluster.starter.grade(Hazard::running_as_root) == Severity::error) {
    Finding& finding = findings.add("mpi.running-as-root", Severity::error, {head_id},
                                    text("{} refuses to run as root", cluster.starter.title()));
    finding.settings = cluster.starter.remedy(Remedy::allow_root);
    finding.fix = "run the job as an ordinary user";
    finding.trial.bearing = Bearing::tested_by_line;
    finding.spared.all = true;
  }
  judge_rank_counts(cluster, findings);
  judge_programs(cluster, findings);
}

// For Findings::found: the MPI whose launcher is on the head's PATH, or "".
std::string describe_mpi(const Cluster& cluster) {
  const Launcher& launcher = cluster.job.launcher;
  if (launcher.path.empty() || launcher.kind == "none" || cluster.job.mode == Mode::image) return "";
  return text("{} ({})", cluster.starter.title(), launcher.path);
}

class MpiCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "the launcher's daemon and the program run on every host, and the ranks fit",
            .without_hosts = true,
            .on_images = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    Tasks tasks = plan_daemon(cluster, round);
    append(tasks, plan_programs(cluster, round));
    if (round == 0) append(tasks, plan_libraries(cluster));
    return tasks;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    const Job& job = cluster.job;
    if (job.has_launch_line())
      judge_line(cluster, findings);
    else if (job.mode != Mode::cluster || job.host_count() == 1)
      findings.skipped = "there is no program, and no remote host to start a daemon on";
    else if (cluster.starter.daemon().name.empty())
      findings.skipped = "there is no program, and no launcher's daemon to look for";
    findings.found = describe_mpi(cluster);
    judge_launcher(job, findings);
    judge_daemon(cluster, findings);
    judge_libraries(cluster, findings);
  }
};

}  // namespace

const Check& check() { return instance_of<MpiCheck>; }

}  // namespace cc::checks::mpi
