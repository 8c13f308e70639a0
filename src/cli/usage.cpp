// What the command line may say, and the help that needs no hosts.
#include <unistd.h>

#include "checks/registry.hpp"
#include "cli/outputs.hpp"
#include "cli/run.hpp"
#include "cli/script_run.hpp"
#include "report/wrap.hpp"
#include "version.hpp"

namespace cc {

extern const std::string_view embedded_commit;

namespace {

Strings check_names() {
  Strings names;
  for (const auto& registered : all_checks()) names.push_back(registered.name);
  return names;
}

void validate_sources(const Options& options) {
  Strings sources;
  if (!options.hostfile.empty()) sources.push_back("the hostfile " + options.hostfile);
  if (!options.host_lists.empty()) sources.emplace_back("-w");
  if (!options.partitions.empty()) sources.emplace_back("--partition");
  if (options.local || options.image) sources.emplace_back(options.image ? "--image" : "--local");
  if (!options.from.empty()) sources.emplace_back("--from");
  if (options.hung) sources.emplace_back("--hung");
  if (sources.size() > 1) throw Error("{} and {} cannot be combined", sources[0], sources[1]);
  if (!options.programs.empty() && options.launch.empty())
    throw Error("--program needs a launch command after --");
  // A site's launcher script may choose hosts that its line does not show.
  const bool lists_hosts_of_script =
      !options.programs.empty() && !(options.hostfile.empty() && options.host_lists.empty());
  if (!options.launch.empty() && !sources.empty() && !lists_hosts_of_script)
    throw Error("the launch command names the hosts, so {} cannot be added", sources[0]);
  if (!options.launch.empty() && options.launch.front().starts_with("-"))
    throw Error("{} must come before --, and the launcher right after it",
                shorten(options.launch.front(), 40));
  if (options.lint && (options.local || options.image || !options.from.empty()))
    throw Error("--lint and {} cannot be combined", sources[0]);
  if (options.exec && options.launch.empty()) throw Error("--exec needs a launch command after --");
  if (options.trial && options.lint) throw Error("--trial needs hosts to launch on");
  if (options.trial && options.image && !has(selected_checks(options), "mpi"))
    throw Error("--image --trial needs the check mpi, which finds what to launch");
  if (!options.root.empty() && !options.image) throw Error("--root needs --image");
  if (options.redact && !(options.state + options.write_hostfile + options.write_fixes).empty())
    throw Error(
        "--state, --write-hostfile and --write-fixes need real names, so they cannot go with --redact");
  if (options.redact && is_same_file(options.save, options.baseline))
    throw Error("--redact would replace the baseline by one without real names; save it elsewhere");
  if (options.settle > 1 && options.state.empty()) throw Error("--settle needs --state");
}

void validate_hung(const Options& options) {
  if (options.pid != 0 && !options.hung) throw Error("--pid needs --hung");
  if (!options.job.empty() && !options.hung)
    throw Error("--job takes the launch line from the running job, so give none");
  if (options.stacks && !options.hung && options.watch == 0) throw Error("--stacks needs --hung or --watch");
  if (options.stacks && !has_stacks)
    throw Error("this clustercheck was built without --stacks; build it with elfutils and -Dstacks=enabled");
  if (!options.hung) return;
  if (!options.launch.empty()) throw Error("--hung takes the launch line from the running job, so give none");
  if (options.lint || options.accept)
    throw Error("--hung and {} cannot be combined", options.lint ? "--lint" : "--accept");
  if (has(options.skip, "hung")) throw Error("--hung needs the check hung, so it cannot be skipped");
}

void validate_watch(const Options& options) {
  if (options.end_stuck && (options.watch == 0 || !options.exec))
    throw Error(
        "--end-stuck needs --exec and --watch SECONDS, since clustercheck ends only a job that it has "
        "started");
  if (options.watch == 0) return;
  if (!options.exec && !options.hung) throw Error("--watch needs --exec or --hung");
  if (is_about_script(options))
    throw Error("--watch stays with one launch, so put it before mpirun or srun inside the script");
  if (options.lint) throw Error("--watch needs the hosts, and --lint contacts none");
  for (const auto& [name, path] : {std::pair{"--state", options.state},
                                   {"--baseline", options.baseline},
                                   {"--write-hostfile", options.write_hostfile}})
    if (options.hung && !path.empty()) throw Error("{} cannot be combined with --hung --watch", name);
}

void validate_script(const Options& options) {
  if (options.rehearse && options.launch.empty())
    throw Error("--rehearse needs a command after --, such as sbatch job.sh or ./Allrun");
  if (!is_about_script(options)) return;
  for (const auto& [name, is_given] : {std::pair{"--lint", options.lint},
                                       {"--program", !options.programs.empty()},
                                       {"--baseline", !options.baseline.empty()},
                                       {"--state", !options.state.empty()},
                                       {"--write-hostfile", !options.write_hostfile.empty()},
                                       {"--skip script", has(options.skip, script_check)}})
    if (is_given)
      throw Error("{} cannot be combined with {}", name, options.rehearse ? "--rehearse" : "a job script");
}

void validate_baseline(const Options& options) {
  if ((options.subset || options.accept) && options.baseline.empty())
    throw Error("{} needs --baseline", options.accept ? "--accept" : "--subset");
  if (!options.accept) return;
  if (options.redact) throw Error("--accept needs real names, so it cannot go with --redact");
  if (options.lint) throw Error("--accept needs the hosts' facts, and --lint contacts no host");
  if (options.baseline == "-") throw Error("--accept needs a file as the baseline, since it replaces it");
  if (is_same_file(options.save, options.baseline))
    throw Error("--accept keeps the other hosts' entries, and --save would drop them; give only one");
  require_writable(options.baseline);
}

}  // namespace

void validate(const Options& options) {
  validate_hung(options);
  validate_watch(options);
  validate_script(options);
  validate_sources(options);
  validate_baseline(options);
  validate_outputs(options);
  const Strings checks = check_names();
  for (const Strings* names : {&options.only, &options.skip})
    for (const auto& name : *names)
      if (!has(checks, name)) throw Error("unknown check '{}'; the checks are {}", name, join(checks, ", "));
  for (const auto& code : options.ignore)
    if (explanation_of(code) == nullptr && !has(checks, code))
      throw Error("unknown finding code '{}'; clustercheck --list-checks -v lists them", code);
  if (selected_checks(options).empty()) throw Error("--only and --skip leave no check to run");
}

Strings selected_checks(const Options& options) {
  Strings names;
  for (const auto& [name, check] : all_checks()) {
    const bool measures = check.info().phase == Phase::measuring;
    const bool by_default = !measures || options.measure || !options.from.empty();
    const bool is_wanted = options.only.empty() ? by_default : has(options.only, name);
    const bool is_run = options.hung ? check.info().needs_running_job || (is_wanted && !measures) : is_wanted;
    if (is_run && !has(options.skip, name)) names.push_back(name);
  }
  return names;
}

Vocabulary vocabulary() {
  Vocabulary known;
  for (const auto& page : explanations()) known.codes.push_back(page.code);
  for (const auto& page : explanations()) add_once(known.checks, before(page.code, "."));
  for (const auto& registered : all_checks())
    for (const Trait* trait : registered.check.traits()) known.attributes.push_back(trait->name);
  return known;
}

std::string describe_version(bool with_libraries) {
  std::string description = text("clustercheck {}\n", program_version);
  if (with_libraries)
    description +=
        text("Commit: {}\nBuilt with:\n  {}\n", embedded_commit, join(split(built_with, ","), "\n  "));
  if (const Strings parts = split(built_without, ","); with_libraries && !parts.empty())
    description += text("Built without:\n  {}\n", join(parts, "\n  "));
  return description;
}

std::string list_checks(bool with_codes) {
  const std::size_t width = width_of(STDOUT_FILENO);
  std::string listing;
  const auto add_codes = [&](const auto& wanted) {
    for (const auto& page : explanations())
      if (with_codes && wanted(before(page.code, ".")))
        listing += wrapped(text("  {:30} {}", page.code, page.title), {width, 0, 33});
  };
  for (const auto& registered : all_checks()) {
    listing += wrapped(text("{:10}{}", registered.name, registered.check.info().summary), {width, 0, 10});
    add_codes([&](const std::string& check) { return check == registered.name; });
  }
  if (with_codes) listing += "From the run itself:\n";
  add_codes([names = check_names()](const std::string& check) { return !has(names, check); });
  return listing;
}

}  // namespace cc
