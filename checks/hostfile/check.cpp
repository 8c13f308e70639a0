// Where the launcher would reject or misread the host list.
#include "clustercheck/check.hpp"

namespace cc::checks::hostfile {
namespace {

struct Description {
  const char* code;
  const char* what;
  const char* command = nullptr;  // repairs the file, whose path is appended
};

Description describe(Syntax syntax) {
  const char* dialect = "hostfile.wrong-dialect";
  switch (syntax) {
    case Syntax::bom: return {"hostfile.bom", "a byte order mark", R"(sed -i 's/^\xef\xbb\xbf//')"};
    case Syntax::crlf: return {"hostfile.crlf", "Windows line endings (CRLF)", R"(sed -i 's/\r$//')"};
    case Syntax::unended_comment:
      return {"hostfile.unended-comment", "a last comment with no newline after it", "echo >>"};
    case Syntax::c_comment: return {dialect, "a // or /* */ comment"};
    case Syntax::colon_count: return {dialect, "a count after a colon"};
    case Syntax::slots_key: return {dialect, "Open MPI's slots= syntax"};
    case Syntax::login_key: return {dialect, "Open MPI's username= or port="};
    case Syntax::hydra_user: return {dialect, "Hydra's user="};
    case Syntax::binding: return {dialect, "Hydra's binding="};
    case Syntax::bare_count: return {dialect, "a count after a blank"};
    case Syntax::several_hosts: return {dialect, "several hosts on a line"};
    case Syntax::range: return {dialect, "a range in brackets"};
    case Syntax::rank_line: return {dialect, "a rankfile's line"};
    case Syntax::grid_engine: return {dialect, "a Grid Engine host file's line"};
    case Syntax::ipv6: return {dialect, "an IPv6 address"};
    case Syntax::ifhn: return {"hostfile.unknown-option", "the obsolete ifhn="};
    case Syntax::unknown_key: return {"hostfile.unknown-option", "an unknown option"};
    case Syntax::capital_key: return {"hostfile.unknown-option", "an option in capitals"};
    case Syntax::exclusion: return {"hostfile.exclusion", "^ to leave a host out"};
    case Syntax::dotted_user: return {"hostfile.dotted-user", "a dot in a user name"};
    case Syntax::repeated_slots:
      return {"hostfile.repeated-slots", "slots= for a host that is already listed"};
    case Syntax::max_below_slots: break;
  }
  return {"hostfile.max-below-slots", "max_slots below slots"};
}

class HostfileCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "the launcher reads the host list as its author meant it",
            .without_hosts = true,
            .on_hosts = false};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    const Job& job = cluster.job;
    if (job.mode == Mode::local) findings.skipped = "there is no host list";
    findings.found = cluster.names(job.listed);
    std::map<std::string, HostId> ids;
    for (const HostId host : job.listed) ids[cluster.name(host)] = host;
    for (const auto& spelling : job.head_spellings) ids[spelling] = head_id;
    const auto ids_of = [&](const Strings& names) {
      HostIds hosts;
      for (const auto& name : names)
        if (ids.contains(name)) hosts.push_back(ids[name]);
      sort_unique(hosts);
      return hosts;
    };
    for (const auto& use : job.hostfile.syntax_uses) judge_syntax(cluster, use, ids_of(use.hosts), findings);
    judge_localhost(cluster, findings);
    judge_ignored_allocation(cluster, findings);
    const Strings& outside = cluster.evidence.head.outside_allocation;
    if (outside.empty()) return;
    Finding& finding = findings.add(
        "hostfile.outside-allocation", Severity::error, ids_of(outside),
        text("the list names {}, which the scheduler has not given to this job", fold_briefly(outside)));
    finding.fix = "give no host list, so that the launcher uses the allocation";
    finding.spared.all = true;
    finding.trial.bearing = Bearing::cause;
  }

 private:
  static void judge_syntax(const Cluster& cluster, const SyntaxUse& use, const HostIds& hosts,
                           Findings& findings) {
    const Reading reading = cluster.starter.reading(use.syntax);
    if (reading.consequence.empty()) return;
    const std::string& path = use.path.empty() ? cluster.job.hostfile.path : use.path;
    const Description description = describe(use.syntax);
    Finding& finding = findings.add(description.code, reading.severity, hosts,
                                    text("{}:{}: {}: {} {}", path, use.line, description.what,
                                         cluster.starter.title(), reading.consequence));
    finding.detail(
        text("line {}", use.line),
        use.source + (use.lines > 1 ? text("   (and {})", count_of(use.lines - 1, "more line")) : ""));
    finding.subject = name_of(use.syntax);
    finding.trial.bearing = reading.is_silent ? Bearing::cause : Bearing::tested_by_line;
    finding.spared.all = true;
    if (use.syntax == Syntax::repeated_slots) finding.links.follows = {Cause::head_lookup};
    if (use.syntax == Syntax::range && !cluster.job.has_launch_line())
      finding.details.push_back({"or",
                                 text("to check the hosts without a launcher's file: clustercheck -w {}",
                                      shell_quote(fold_hosts(cluster.job.names_of(cluster.job.listed)))),
                                 true});
    if (description.command != nullptr && path != "stdin") {
      finding.fix = text("{} {}", description.command, shell_quote(path));
      return;
    }
    const HostId example = hosts.empty() ? cluster.job.listed.front() : hosts.front();
    finding.fix =
        text("write one line per host, like: {}\n--write-hostfile FILE writes the whole list that way",
             cluster.starter.hostfile_line(cluster.job.host(example)));
  }

  // The scheduler's file is passed only if every host has several slots. A host with one slot has a single
  // line there, which a launcher may read as all of the host's cores.
  static Setting naming_the_allocation(const Cluster& cluster) {
    const Job& job = cluster.job;
    if (!cluster.evidence.head.allocation_file.empty() &&
        all_in(job.listed, [&](HostId host) { return cluster.slots(host) > 1; }))
      return {"allocation", {cluster.starter.habits.hostfile_option, cluster.evidence.head.allocation_file}};
    Strings hosts;
    for (const HostId host : job.listed)
      hosts.push_back(text("{}:{}", cluster.name(host), cluster.slots(host)));
    return {"allocation", {"-host", join(hosts, ",")}};
  }

  static void judge_ignored_allocation(const Cluster& cluster, Findings& findings) {
    const Job& job = cluster.job;
    const HeadFacts& head = cluster.evidence.head;
    if (!head.ignores_allocation || job.host_count() < 2) return;
    const std::string cause =
        head.is_heterogeneous
            ? text("{} does not see the hosts of a heterogeneous {} job", cluster.starter.title(),
                   scheduler_of(cluster.job).title)
            : text("this build of {} does not read the scheduler's hosts", cluster.starter.title());
    Finding& finding = findings.add("hostfile.allocation-ignored",
                                    job.has_launch_line() ? Severity::error : Severity::warning, {head_id},
                                    text("{}, and would run all ranks on {}", cause, the_culprits));
    finding.fix =
        head.is_heterogeneous
            ? text(
                  "start it with {}, and name the program once for each part of the job, with : between them",
                  scheduler_of(job).remote_shell)
            : "use an MPI that is built for this scheduler";
    if (head.is_heterogeneous || !head.allocation_file.empty())
      finding.settings = {naming_the_allocation(cluster)};
    finding.spared.all = true;
    finding.trial.bearing = Bearing::cause;
    if (!head.sees_first_part) return;
    finding.message =
        text("{} sees only the first part of this heterogeneous {} job, which has too few slots",
             cluster.starter.title(), scheduler_of(job).title);
    finding.settings.clear();
    // Some launchers crowd the ranks into that part, and run.
    finding.trial.bearing = Bearing::tested_by_line;
  }

  static void judge_localhost(const Cluster& cluster, Findings& findings) {
    const Job& job = cluster.job;
    if (job.host_count() < 2 || !any_in(job.head_spellings, is_localhost)) return;
    const Severity severity = cluster.starter.grade(Hazard::localhost_listed);
    const int line = job.host(head_id).line;
    const std::string consequence =
        severity == Severity::error ? text(": {} tells them to call back to {}, and hangs",
                                           cluster.starter.title(), cluster.starter.callback(head_id).name)
                                    : ", which makes some launchers hang";
    Finding& finding =
        findings.add("hostfile.localhost", severity, {head_id},
                     text("{}localhost is listed among remote hosts{}",
                          line > 0 ? text("{}:{}: ", job.hostfile.path, line) : "", consequence));
    finding.fix = text("write {} instead", job.head_hostname);
    finding.stops_launch(Bearing::tested_by_line);
    finding.spared.all = true;
  }
};

}  // namespace

const Check& check() { return instance_of<HostfileCheck>; }

}  // namespace cc::checks::hostfile
