#include "mpi/program.hpp"

namespace cc::checks::mpi {
namespace {

struct Defect {
  Presence presence;
  Part part;
  std::string name, problem, hidden_by;
  Lack lack;
  auto operator<=>(const Defect&) const = default;
};

// Whether the file is looked for on the PATH.
bool is_searched(const Defect& defect) { return !contains(defect.name, "/") && defect.part != Part::script; }

std::string fix_for_missing(const ProgramSurvey& survey, const Defect& defect, bool everywhere) {
  if (defect.name.ends_with("\r")) return "sed -i 's/\\r$//' " + shell_quote(survey.path);
  if (!survey.place.empty())
    return text("write the path that it has{}, or bind its folder into the container", survey.place);
  if (defect.part == Part::wrapper || defect.part == Part::interpreter || is_container_runtime(defect.name))
    return text("install {} there", shell_quote(defect.name));
  if (!is_searched(defect))
    return everywhere ? "check its name and path" : "copy it there, or put it on a shared file system";
  for (const auto& [host, binary] : survey.binaries)
    if (binary->presence == Presence::runnable && binary->name == defect.name)
      return text("write its full path, {}, and install it there if need be", shell_quote(binary->path));
  return text("install it, or write its path; for a file in the working directory that is {}",
              shell_quote("./" + defect.name));
}

Finding describe(const ProgramSurvey& survey, const Defect& defect, const HostIds& hosts) {
  const std::string subject = defect.part == Part::interpreter
                                  ? text("{}, the interpreter of {},", defect.name, survey.path)
                                  : defect.name;
  Finding finding{"", Severity::error, hosts, ""};
  if (defect.lack == Lack::valid_syntax) {
    finding.code = "mpi.syntax-error";
    finding.message =
        text("{} has a syntax error for the Python{} on {}", subject, survey.place, the_culprits);
    finding.fix = "correct that line, or start a Python that is new enough for it";
  } else if (defect.lack == Lack::plain_file) {
    finding.code = "mpi.program-not-executable";
    finding.message = text("{} is a folder{} on {}, and no program", subject, survey.place, the_culprits);
    finding.fix = "write the path of the program itself, which may be inside that folder";
  } else if (defect.presence == Presence::cannot_load) {
    finding.code = "mpi.library-missing";
    finding.message = text("{} cannot be loaded{} on {}", subject, survey.place, the_culprits);
    finding.fix = defect.lack != Lack::nothing
                      ? "install it there, or pass the ranks its folder in LD_LIBRARY_PATH"
                      : "put a whole and readable copy there, made for that host";
    if (!survey.place.empty())
      finding.fix = "build the image with all that it needs, or bind what it lacks into the container";
  } else if (defect.presence == Presence::missing) {
    finding.code = defect.part == Part::interpreter ? "mpi.library-missing" : "mpi.program-missing";
    finding.message =
        text("{} {}{} on {}", subject, is_searched(defect) ? "is not on the PATH" : "does not exist",
             survey.place, the_culprits);
    finding.fix = fix_for_missing(survey, defect, hosts.size() == survey.hosts.size());
    if (!defect.name.starts_with("/")) finding.links.follows = {Cause::missing_directory};
  } else {
    finding.code = "mpi.program-not-executable";
    finding.message = text("{} is not executable{} on {}", subject, survey.place, the_culprits);
    finding.fix =
        text("on {}: chmod +x {}   (or its mount is noexec)", the_culprits, shell_quote(defect.name));
    if (defect.name.starts_with("/") && survey.place.empty())
      finding.repairs = {{"chmod +x " + shell_quote(defect.name)}};
  }
  return finding.evidence(defect.problem);
}

void add(const ProgramSurvey& survey, Finding finding, Findings& findings) {
  finding.settings = survey.cure_for(finding.hosts);
  if (!finding.settings.empty())
    finding.evidence("it works with the head's search paths, which the launcher does not pass on by itself");
  if (finding.subject.empty()) finding.subject = survey.path;
  finding.spared.all = finding.hosts.size() == survey.hosts.size();
  finding.spared.is_easily_mended = true;
  // A warning or note is only a suspicion, which the trial does not test.
  finding.stops_launch(Bearing::tested_by_line);
  findings.list.push_back(std::move(finding));
}

void judge_files(const ProgramSurvey& survey, Findings& findings) {
  Groups<Defect> defects;
  for (const auto& [host, binary] : survey.binaries) {
    if (binary->presence == Presence::runnable) continue;
    // The PATH that was searched differs from host to host, but the cause is the same.
    const std::string problem = binary->lack == Lack::name_on_path ? "" : binary->problem;
    const std::string& name = binary->name.empty() ? survey.path : binary->name;
    defects[{binary->presence, binary->part, name, problem, binary->hidden_by, binary->lack}].push_back(host);
  }
  for (const auto& [defect, hosts] : defects) {
    Finding finding = describe(survey, defect, hosts);
    const bool depends_on_environment = defect.presence == Presence::cannot_load || is_searched(defect);
    const bool may_be_prepared = !defect.hidden_by.empty() || survey.cluster.job.launch.has_prolog;
    if (depends_on_environment && may_be_prepared) {
      finding.severity = Severity::warning;
      finding.detail("but", "a shell runs first, and may set the search paths");
    }
    add(survey, std::move(finding), findings);
  }
}

void judge_interpreter_line(const ProgramSurvey& survey, Findings& findings) {
  HostIds hosts;
  for (const auto& [host, binary] : survey.binaries)
    if (binary->lacks_interpreter_line) hosts.push_back(host);
  // Wrappers start such a file through sh.
  if (hosts.empty() || !survey.program.wrappers.empty() || survey.side == Side::inside) return;
  Finding finding{"mpi.program-not-executable", survey.cluster.starter.grade(Hazard::no_interpreter_line),
                  hosts, text("{} is a script without a #! line on {}", survey.path, the_culprits)};
  finding.fix = "make its first line #!/bin/sh, or whichever interpreter it needs";
  finding.subject = survey.path;
  finding.spared.all = hosts.size() == survey.hosts.size();
  findings.list.push_back(finding);
}

Severity severity_of_missing_module(Import import, bool everywhere) {
  if (import == Import::after_path_change) return everywhere ? Severity::note : Severity::warning;
  // The program's own code might make a module appear, but hardly on some hosts only.
  return import == Import::after_own_code && everywhere ? Severity::warning : Severity::error;
}

void judge_modules(const ProgramSurvey& survey, Findings& findings) {
  Groups<std::pair<std::string, Import>> missing;
  std::size_t inspected = 0;
  for (const auto& [host, binary] : survey.binaries) {
    if (!binary->python.empty()) ++inspected;
    for (const auto& module : binary->missing_modules) missing[{module.name, module.import}].push_back(host);
  }
  std::map<std::pair<HostIds, Severity>, Strings> alike;
  for (const auto& [module, hosts] : missing) {
    const bool behind_shell = !survey.binaries.at(hosts.front())->hidden_by.empty();
    const Severity severity = severity_of_missing_module(module.second, hosts.size() == inspected);
    alike[{hosts, behind_shell ? std::min(severity, Severity::warning) : severity}].push_back(module.first);
  }
  for (const auto& [where, modules] : alike) {
    const auto& [hosts, severity] = where;
    Finding finding{"mpi.module-missing", severity, hosts,
                    text("Python finds no module {}{} on {}", shorten(join(modules, ", "), 100), survey.place,
                         the_culprits)};
    finding.evidence("the interpreter there is that of " + survey.binaries.at(hosts.front())->python);
    finding.fix = "install it there, or start the interpreter of the right environment by its full path";
    finding.subject = modules.front();
    add(survey, std::move(finding), findings);
  }
}

}  // namespace

void judge_unrunnable(const ProgramSurvey& survey, Findings& findings) {
  judge_files(survey, findings);
  judge_interpreter_line(survey, findings);
  judge_modules(survey, findings);
}

}  // namespace cc::checks::mpi
