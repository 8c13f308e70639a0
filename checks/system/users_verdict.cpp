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

struct Wording {
  std::string where, place_of_fix;

  Finding finding(const char* code, Severity severity, const std::string& message, const std::string& subject,
                  const std::string& command) const {
    return {.code = code,
            .severity = severity,
            .hosts = {},
            .message = message,
            .fix = place_of_fix + command,
            .repairs = {{command, true}},
            .subject = subject};
  }

  Finding of(const Barrier& barrier) const {
    const std::string quoted = shell_quote(barrier.wanted);
    if (!barrier.denial)
      return finding("system.closed-to-users", Severity::error,
                     text("{} is missing {}", barrier.wanted, where), barrier.wanted,
                     "mkdir -m 1777 " + quoted);
    const Denial& denial = *barrier.denial;
    const bool is_shared_folder =
        one_of(barrier.wanted, {"/tmp", "/dev/shm"}) && (denial.lacking & W_OK) != 0;
    return finding(
        "system.closed-to-users",
        barrier.stops_jobs && !denial.admits_a_group ? Severity::error : Severity::warning,
        text("ordinary users cannot use {} {}: it has mode {:03o}", denial.path, where, denial.mode),
        denial.path, is_shared_folder ? "chmod 1777 " + shell_quote(denial.path) : denial.repair());
  }
};

}  // namespace

Tasks plan_users_view(const Cluster& cluster) {
  Task asked = task(read_users_view, hosts_to_judge_for_users(cluster),
                    {cluster.options.image_root, cluster.job.mode == Mode::image});
  asked.is_optional = true;
  return {asked};
}

void judge_users_view(const Cluster& cluster, Findings& findings) {
  const bool is_gate = cluster.job.mode == Mode::image;
  const Wording wording =
      is_gate ? Wording{"in the image", "in the image: "} : Wording{"on " + the_culprits, "there, as root: "};
  Collected collected;
  for (const HostId host : cluster.reached()) {
    const UsersView* view = cluster.facts(read_users_view, host);
    if (view == nullptr) continue;
    std::set<std::string> blamed;
    for (const Barrier& barrier : view->barriers)
      if (Finding finding = wording.of(barrier); blamed.insert(finding.subject).second)
        collected.add(host, std::move(finding));
    if (!view->nologin.empty())
      collected.add(host,
                    wording.finding("system.logins-closed",
                                    view->nologin == "/etc/nologin" ? Severity::error : Severity::warning,
                                    text("{} keeps all users but root out {}", view->nologin, wording.where),
                                    view->nologin, "rm " + shell_quote(view->nologin)));
    if (view->broken_tools.empty()) continue;
    Strings tools, obstacles;
    for (const auto& [tool, own] : view->broken_tools) {
      tools.push_back(tool);
      for (const auto& obstacle : own) add_once(obstacles, obstacle);
    }
    Finding finding{"system.tool-missing",
                    Severity::error,
                    {},
                    text("users cannot run {} {}, for lack of {}", join(tools, ", "), wording.where,
                         shorten(join(obstacles, ", "), 200))};
    finding.subject = tools.front();
    finding.fix = "install the package of that file again, or open the file to users with chmod a+rX";
    collected.add(host, std::move(finding));
  }
  collected.move_to(findings);
}

}  // namespace cc::checks::system
