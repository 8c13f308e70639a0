// Whether ordinary users can work on a node that root has looked at, or in an image.
#include <unistd.h>

#include "system/facts.hpp"

namespace cc::checks::system {
namespace {

// With a launch line, root is the job's user.
HostIds hosts_to_judge_for_users(const Cluster& cluster) {
  if (cluster.job.mode == Mode::image) return cluster.reached();
  return without(cluster.distinct(cluster.workers()), [&](HostId host) {
    return cluster.machine(host).uid != 0 || cluster.job.has_launch_line();
  });
}

// Hosts with the same fault share a finding.
class Collected {
 public:
  void add(HostId host, Finding finding) {
    if (finding.severity == Severity::error) finding.links.explains = {Cause::broken_system};
    by_message_.try_emplace(finding.message, finding).first->second.hosts.push_back(host);
  }
  void move_to(Findings& findings) {
    for (auto& [message, finding] : by_message_) findings.list.push_back(std::move(finding));
  }

 private:
  std::map<std::string, Finding> by_message_;
};

Finding mended_by(const std::string& command, const Job& job, Finding finding) {
  finding.fix = fix_by_root(job, command);
  finding.repairs = {{command, true}};
  return finding;
}

Finding finding_for(const Barrier& barrier, const Job& job) {
  Finding finding{"system.closed-to-users", Severity::error, {}, ""};
  if (!barrier.denial) {
    finding.message = text("{} is missing {}", barrier.wanted, place_of_fault(job));
    finding.subject = barrier.wanted;
    return mended_by("mkdir -m 1777 " + shell_quote(barrier.wanted), job, finding);
  }
  const Denial& denial = *barrier.denial;
  if (!barrier.stops_jobs || denial.admits_a_group) finding.severity = Severity::warning;
  finding.message = text("ordinary users cannot use {} {}: it has mode {:03o}", denial.path,
                         place_of_fault(job), denial.mode);
  finding.subject = denial.path;
  const bool is_shared_folder = one_of(barrier.wanted, {"/tmp", "/dev/shm"}) && (denial.lacking & W_OK) != 0;
  return mended_by(is_shared_folder ? "chmod 1777 " + shell_quote(denial.path) : denial.repair(), job,
                   finding);
}

Finding finding_for_nologin(const std::string& file, const Job& job) {
  Finding finding{"system.logins-closed",
                  file == "/etc/nologin" ? Severity::error : Severity::warning,
                  {},
                  text("{} keeps all users but root out {}", file, place_of_fault(job))};
  finding.subject = file;
  return mended_by("rm " + shell_quote(file), job, finding);
}

Finding finding_for_tools(const ObstaclesByProgram& broken, const Job& job) {
  const auto [tools, obstacles] = merge_obstacles(broken);
  Finding finding{"system.tool-missing",
                  Severity::error,
                  {},
                  text("users cannot run {} {}, for lack of {}", join(tools, ", "), place_of_fault(job),
                       shorten(join(obstacles, ", "), 200))};
  finding.subject = tools.front();
  finding.fix = "install the package of that file again, or open the file to users with chmod a+rX";
  return finding;
}

}  // namespace

Tasks plan_users_view(const Cluster& cluster) {
  Task asked = task(read_users_view, hosts_to_judge_for_users(cluster),
                    {cluster.options.image_root, cluster.job.mode == Mode::image});
  asked.is_optional = true;
  return {asked};
}

void judge_users_view(const Cluster& cluster, Findings& findings) {
  Collected collected;
  for (const HostId host : cluster.reached()) {
    const UsersView* view = cluster.facts(read_users_view, host);
    if (view == nullptr) continue;
    std::set<std::string> blamed;
    for (const Barrier& barrier : view->barriers)
      if (Finding finding = finding_for(barrier, cluster.job); blamed.insert(finding.subject).second)
        collected.add(host, std::move(finding));
    if (!view->nologin.empty()) collected.add(host, finding_for_nologin(view->nologin, cluster.job));
    if (!view->broken_tools.empty()) collected.add(host, finding_for_tools(view->broken_tools, cluster.job));
  }
  collected.move_to(findings);
}

}  // namespace cc::checks::system
