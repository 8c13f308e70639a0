// The programs of a launch line: where to look at them, and whether they fit the launcher and each other.
#include "mpi/program.hpp"

namespace cc::checks::mpi {
namespace {

bool would_start(const Binary& binary) {
  return binary.presence == Presence::runnable && binary.missing_modules.empty();
}

std::string family_of(const Binary& binary) { return abi_name(family_by_names(binary.libraries)); }

// Groups the hosts where the program would start by a property of it. An empty value means unknown.
Groups<std::string> group_by(const ProgramSurvey& survey,
                             const std::function<std::string(const Binary&)>& property) {
  Groups<std::string> groups;
  for (const auto& [host, binary] : survey.binaries)
    if (would_start(*binary)) groups[property(*binary)].push_back(host);
  groups.erase("");
  return groups;
}

// The trial has run the site's own script, which may start another launcher than the one on the PATH.
bool is_launcher_guessed(const ProgramSurvey& survey) {
  return survey.side == Side::inside && survey.cluster.job.launch.launcher_is_unknown;
}

// Returns whether the program belongs to another MPI anywhere.
bool judge_family(const ProgramSurvey& survey, Findings& findings) {
  const Cluster& cluster = survey.cluster;
  const std::string launcher_family =
      is_launcher_guessed(survey) ? "" : abi_name(cluster.starter.habits.family);
  Groups<std::string> foreign;
  std::size_t present = 0;
  for (const auto& [host, binary] : survey.binaries) {
    present += binary->libraries.empty() ? 0 : 1;
    const std::string family = family_of(*binary);
    if (!family.empty() && !launcher_family.empty() && family != launcher_family)
      foreign[family].push_back(host);
  }
  for (const auto& [family, hosts] : foreign) {
    const bool everywhere = hosts.size() == present;
    const bool through_mpi4py = !survey.binaries.at(hosts.front())->python.empty();
    Finding& finding = findings.add(
        "mpi.wrong-family", Severity::error, everywhere ? HostIds{head_id} : hosts,
        text("{}{} is linked to {}, and started by {}", through_mpi4py ? "mpi4py" : survey.path,
             survey.place + (everywhere ? "" : " on " + the_culprits), family, cluster.starter.title()));
    finding.evidence("every process would run alone, as rank 0 of 1");
    finding.fix = text("start it with {}'s mpirun, or rebuild it with this launcher's mpicc", family);
    finding.subject = survey.path;
    finding.spared.all = everywhere;
    finding.links.explains = {Cause::other_library};
    finding.trial.bearing = Bearing::tested_by_line;
  }
  return !foreign.empty();
}

void judge_interpreters(const ProgramSurvey& survey, Findings& findings) {
  const Groups<std::string> by_python = group_by(survey, [](const Binary& binary) { return binary.python; });
  if (by_python.size() < 2) return;
  // The user means the Python environment that is active in the shell on the head, even if no node has it.
  Reference reference = survey.cluster.reference;
  if (!reference.host && !reference.by_majority) reference.host = head_id;
  const HostIds odd = find_odd_hosts(in_order_of_hosts(by_python), reference).odd;
  Finding& finding = findings.add("mpi.interpreter-differs", Severity::warning, odd,
                                  text("the ranks on {} get another Python than the others", the_culprits));
  for (const auto& [python, hosts] : by_python) finding.detail(survey.cluster.names(hosts), python);
  finding.settings = survey.cure_for(odd);
  finding.fix = "start the interpreter by its full path";
  finding.subject = survey.path;
}

// A program is rebuilt on the head, so there the newest file is right even if it stands alone.
Reference reference_for_builds(const ProgramSurvey& survey) {
  Reference reference = survey.cluster.reference;
  const auto heads = survey.binaries.find(head_id);
  const auto is_older = [&](const auto& entry) {
    return entry.first == head_id || entry.second->modified_ms < heads->second->modified_ms;
  };
  if (!reference.host && !reference.by_majority && heads != survey.binaries.end() &&
      all_in(survey.binaries, is_older))
    reference.host = head_id;
  return reference;
}

void judge_differences(const ProgramSurvey& survey, Findings& findings) {
  const std::string& path = survey.path;
  const auto by_content = group_by(survey, [](const Binary& binary) { return binary.digest; });
  const auto by_library = group_by(survey, [](const Binary& binary) {
    const bool is_unknown = binary.is_unlisted || (binary.digest.empty() && binary.libraries.empty());
    return is_unknown ? "" : encode(binary.mpi_libraries).dump();
  });
  const bool contents_differ = by_content.size() > 1;
  if (!contents_differ && by_library.size() < 2) return;
  const HostComparison sides =
      contents_differ ? find_odd_hosts(in_order_of_hosts(by_content), reference_for_builds(survey))
                      : find_odd_hosts(in_order_of_hosts(by_library), survey.cluster.reference);
  const HostIds& odd = sides.odd;
  const Binary& example = *survey.binaries.at(odd.front());
  const std::string& file = example.part == Part::script ? example.name : path;
  Finding& finding = findings.add(
      contents_differ ? "mpi.program-differs" : "mpi.library-differs", Severity::warning, odd,
      contents_differ
          ? text("{} on {} has other contents than on the other hosts", file, the_culprits)
          : text("{} loads other MPI libraries on {} than on the other hosts", path, the_culprits));
  finding.fix = contents_differ
                    ? text("copy the current build there, from {}", survey.cluster.name(sides.reference))
                    : text("compare ldd {} there and elsewhere", shell_quote(path));
  finding.subject = path;
  finding.links.explains = {Cause::other_library};
  if (!contents_differ) finding.trial.bearing = Bearing::cause;
}

void record_what_is_hidden(const ProgramSurvey& survey, Findings& findings) {
  for (const auto& [host, binary] : survey.binaries) {
    const bool shows_mpi = !binary->mpi_library.empty() || !family_of(*binary).empty();
    if (!binary->hidden_by.empty()) {
      findings.hidden_by = binary->hidden_by;
      add_once(findings.unseen, unseen_behind(survey.program, binary->hidden_by));
    } else if (binary->is_unlisted) {
      add_once(findings.unseen,
               text("The libraries of {} were not checked, since the loader may not list them.",
                    survey.program.path));
    } else if (binary->presence == Presence::runnable && !shows_mpi && !starts_nothing(binary->path)) {
      add_once(findings.unseen, unseen_without_mpi(survey.program));
    }
  }
}

void judge_survey(const ProgramSurvey& survey, Findings& findings) {
  judge_unrunnable(survey, findings);
  judge_interpreters(survey, findings);
  if (!judge_family(survey, findings)) judge_differences(survey, findings);
}

// What the starter has against the program's library, unless it has said so of another program already.
void judge_library(const ProgramSurvey& survey, Findings& findings) {
  for (const ProgramSighting* sighting : survey.sightings) {
    for (Finding& objection : survey.cluster.starter.objections(sighting->library)) {
      if (any_in(findings.list, [&](const Finding& known) { return known.code == objection.code; })) continue;
      objection.message = replace_all(objection.message, "the program", survey.path + survey.place);
      findings.list.push_back(std::move(objection));
    }
  }
}

void judge_inside(const ProgramSurvey& survey, Findings& findings) {
  const std::size_t earlier = findings.list.size();
  judge_survey(survey, findings);
  if (!is_launcher_guessed(survey)) judge_library(survey, findings);
  for (std::size_t index = earlier; index < findings.list.size(); ++index)
    findings.list[index].links.follows.push_back(Cause::other_image);
  record_what_is_hidden(survey, findings);
  // The other rules have not seen the environment inside.
  const Program& program = survey.program;
  const std::string opener =
      program.path.empty() || program.path == survey.path ? "what stands before it" : program.path.plain();
  findings.hidden_by = opener == program.path ? base_name(opener) : "a wrapper";
  for (const ProgramSighting* sighting : survey.sightings)
    if (!sighting->obstacle.empty())
      add_once(findings.unseen, unseen_in_enclosure(program, sighting->obstacle));
  if (survey.sightings.empty())
    add_once(findings.unseen,
             survey.cluster.job.running
                 ? text("The files of {} were not checked behind {}.", survey.path, opener)
                 : text("{} was not checked, since no trial got past {}.", survey.path, opener));
}

// Where the program does not start, or not as on the head, the head's search paths may be what is missing.
Tasks plan_retry(const ProgramSurvey& survey) {
  InspectArguments arguments{survey.cluster.starter.launching(survey.program)};
  bool has_more_to_pass = false;
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH"}) {
    const std::string& value = value_of(survey.cluster.job.head_settings.environment, name);
    if (value.empty() || !value_of(arguments.variables, name).empty()) continue;
    arguments.variables[name] = value;
    has_more_to_pass = true;
  }
  HostIds hosts;
  for (const auto& [host, binary] : survey.binaries)
    if (!would_start(*binary) || binary->python != survey.binaries.begin()->second->python)
      hosts.push_back(host);
  if (hosts.empty() || !has_more_to_pass) return {};
  return {task(inspect_binary, hosts, arguments, survey.retry_label)};
}

}  // namespace

ProgramSurvey::ProgramSurvey(const Cluster& the_cluster, std::size_t index, Side the_side)
    : cluster(the_cluster),
      program(cluster.job.launch.programs[index]),
      side(the_side),
      path(side == Side::inside ? program.enclosure.program : program.path),
      label(text("program{}", index)),
      retry_label(label + "-with-library-path") {
  if (side == Side::inside) {
    if (!program.enclosure.image.empty()) place = " in " + program.enclosure.image;
    if (program.enclosure.exists()) gather_sightings(index);
    return;
  }
  // Behind wrappers such as time, the hosts would find the very program that the ranks look at.
  if (path.empty() || path == program.enclosure.program || cluster.job.launch.in_container) return;
  hosts = cluster.reached();
  std::erase_if(hosts, [&](HostId host) {
    return cluster.job.launch.sends_program ? host != head_id : cluster.ranks_of_program(index, host) == 0;
  });
  for (const HostId host : hosts)
    if (const Binary* binary = cluster.facts(inspect_binary, host, label)) binaries[host] = binary;
}

void ProgramSurvey::gather_sightings(std::size_t index) {
  for (const HostId host : cluster.reached()) {
    const ProgramSightings* seen = cluster.facts(sightings_operation, host);
    if (seen == nullptr) continue;
    for (const ProgramSighting& sighting : seen->programs) {
      if (sighting.program != static_cast<int>(index)) continue;
      sightings.push_back(&sighting);
      if (!sighting.obstacle.empty()) continue;
      hosts.push_back(host);
      binaries[host] = &sighting.binary;
    }
  }
}

Settings ProgramSurvey::cure_for(const HostIds& culprits) const {
  if (side == Side::inside) return {};
  const Variables& heads = cluster.job.head_settings.environment;
  Strings needed;
  for (const HostId host : culprits) {
    const Binary& first = *binaries.at(host);
    const Binary* retried = cluster.facts(inspect_binary, host, retry_label);
    if (retried == nullptr || !would_start(*retried)) return {};
    const bool found_elsewhere = first.path != retried->path || first.python != retried->python;
    if (found_elsewhere) add_once(needed, "PATH");
    if (first.presence != Presence::runnable && heads.contains("LD_LIBRARY_PATH"))
      add_once(needed, "LD_LIBRARY_PATH");
    if (!first.missing_modules.empty() && heads.contains("PYTHONPATH")) add_once(needed, "PYTHONPATH");
  }
  Settings settings;
  for (const auto& name : needed)
    for (const Setting& setting : cluster.starter.pass_variable(name))
      if (settings.empty() || settings.back().key != setting.key) settings.push_back(setting);
  return settings;
}

Tasks plan_programs(const Cluster& cluster, int round) {
  Tasks tasks;
  for (std::size_t index = 0; index < cluster.job.launch.programs.size() && round < 2; ++index) {
    const ProgramSurvey survey(cluster, index);
    if (round == 0)
      tasks.push_back(
          task(inspect_binary, survey.hosts, {cluster.starter.launching(survey.program)}, survey.label));
    append(tasks, round == 0 ? plan_container_image(survey) : plan_retry(survey));
  }
  return tasks;
}

void judge_programs(const Cluster& cluster, Findings& findings) {
  append(findings.list, cluster.starter.objections(cluster.library()));
  if (cluster.job.launch.in_container)
    findings.unseen.emplace_back("The program is inside a container's image, and was not checked.");
  for (std::size_t index = 0; index < cluster.job.launch.programs.size(); ++index) {
    const ProgramSurvey survey(cluster, index);
    judge_survey(survey, findings);
    const ProgramSurvey inside(cluster, index, Side::inside);
    judge_container_image(survey, inside.hosts, findings);
    if (survey.program.enclosure.exists())
      judge_inside(inside, findings);
    else
      record_what_is_hidden(survey, findings);
  }
}

}  // namespace cc::checks::mpi
