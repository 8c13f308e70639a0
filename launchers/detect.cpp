#include "launchers/detect.hpp"

namespace cc {
namespace {

// A launcher that clustercheck does not know may simply lack --version. But Open MPI 4 also calls that option
// unknown when it cannot find its own plug-ins, so marks of a known launcher in the file count first.
bool has_broken_down(const std::string& path, const Output& output) {
  if (output.status.value_or(0) == 0) return false;
  const std::string said = lower(output.out + output.err);
  const bool is_known =
      has_any_text(Root().map(path).bytes(), {"libopen-pal", "libopen-rte", "HYDRA build details", "I_MPI_"});
  return is_known || contains(said, "error: unknown option \"--version\"") ||
         !contains_any(said, {"usage", "unknown option", "unrecognized", "invalid option", "illegal option"});
}

Strings describe_breakdown(const Output& output) {
  Strings words = without(split(output.out + output.err),
                          [](const std::string& word) { return word.starts_with("-----"); });
  Strings lines{words.empty() ? text("it ends with status {}", output.status.value_or(0))
                              : shorten(join(words, " "), 300)};
  for (const char* name :
       {"OPAL_PREFIX", "PRTE_PREFIX", "PMIX_INSTALL_PREFIX", "OPAL_LIBDIR", "OMPI_PRTERUN"})
    if (!environment(name).empty()) lines.push_back(text("{} is set to {}", name, environment(name)));
  return lines;
}

Launcher ask(const std::string& command, Millis limit) {
  const auto path = Root().which(command, search_path());
  const Command question{.argv = {path.value_or(""), "--version"}, .detached = true, .role = Role::launcher};
  if (!path || !may_run(question)) return {};
  const Output output = run(question, limit);
  Launcher launcher = identify_launcher(output.out + output.err);
  launcher.path = *path;
  if (launcher.kind != "none") return launcher;
  if (!output.status && !output.flooded)
    throw Error("{} --version did not answer within {:g} s; raise --timeout, or name the launcher with --mpi",
                *path, static_cast<double>(limit.count()) / 1000);
  if (has_broken_down(*path, output)) launcher.failure = describe_breakdown(output);
  return launcher;
}

// Identifies `command`, whatever is wanted. Without a command, finds the first installed launcher that fits.
Launcher find_installed(const std::string& command, const std::string& wanted, Millis limit) {
  Strings commands{"mpirun", "mpiexec"};
  if (!wanted.empty()) append(commands, starter_kind(wanted).commands);
  Launcher unrecognised;
  for (const auto& candidate : command.empty() ? commands : Strings{command}) {
    try {
      Launcher found = ask(candidate, limit);
      const bool fits =
          wanted.empty() ? found.kind != "none" || !found.failure.empty() : found.kind == wanted;
      if (fits || !command.empty()) return found;
      if (found.kind == "none" && unrecognised.path.empty()) unrecognised = found;
    } catch (const Error&) {
      if (wanted.empty()) throw;
    }
  }
  return unrecognised;
}

// A starter that is known by name, such as srun, brings no MPI. It presumably uses the MPI on the PATH.
const StarterKind* known_by_name(const std::string& command, const std::string& wanted) {
  for (const StarterKind& kind : all_starters())
    if (kind.recognise == nullptr &&
        (wanted.empty() ? has(kind.commands, launcher_name_of(command)) : kind.name == wanted))
      return &kind;
  return nullptr;
}

void examine(Launcher& launcher, const Scheduler& scheduler) {
  if (const StarterKind& kind = starter_kind(launcher.kind); kind.examine != nullptr)
    kind.examine(launcher, scheduler);
}

}  // namespace

Launcher identify_launcher(std::string_view version_text) {
  for (const StarterKind& kind : all_starters())
    if (Launcher launcher{kind.name, kind.name};
        kind.recognise != nullptr && kind.recognise(version_text, launcher))
      return launcher;
  return {};
}

Detection detect_launcher(const std::string& command, const std::string& wanted, const Scheduler& scheduler,
                          Millis limit) {
  if (wanted == "none") return {{}, command.empty()};
  const StarterKind* of_command = known_by_name(command, "");
  if (const StarterKind* borrower = known_by_name(command, wanted)) {
    Launcher launcher = find_installed("", "", limit);
    examine(launcher, scheduler_named(no_scheduler));
    launcher.kind = borrower->name;
    launcher.failure.clear();
    examine(launcher, scheduler);
    return {launcher, command.empty() || of_command == borrower};
  }
  Launcher launcher =
      of_command == nullptr ? find_installed(command, wanted, limit) : Launcher{of_command->name};
  // --mpi vouches for a launcher that does not say what it is, but not for one that says otherwise.
  const bool is_as_judged =
      wanted.empty() ? launcher.kind != "none" : one_of(launcher.kind, {wanted, "none"});
  if (!wanted.empty() && launcher.kind != wanted)
    launcher = {.kind = wanted,
                .library = wanted,
                .path = launcher.failure.empty() ? "" : launcher.path,
                .failure = launcher.failure};
  examine(launcher, scheduler);
  return {launcher, is_as_judged || command.empty()};
}

Launcher identify_by_files(const std::string& path, const std::string& kind, Millis limit) {
  Launcher launcher = ask(path, limit);
  if (launcher.kind == "none" && launcher.failure.empty())
    launcher = {.kind = kind, .library = kind, .path = path};
  examine(launcher, scheduler_named(no_scheduler));
  return launcher;
}

SettingSources setting_sources(const Launcher& launcher) {
  // The settings of all starters and planes are read, so that a snapshot can be judged for another launcher.
  SettingSources sources{split("PATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME TMPDIR TEMP TMP"), {}, {}};
  const auto allow = [&](const SettingSources& more) {
    append(sources.variables, more.variables);
    append(sources.parameters, more.parameters);
  };
  for (const StarterKind& kind : all_starters()) allow(kind.settings);
  for (const PlaneKind& kind : all_planes()) allow(kind.settings);
  for (const std::string& name : {launcher.library, launcher.kind})
    if (const auto files_of = starter_kind(name).setting_files; files_of != nullptr && sources.files.empty())
      sources.files = files_of(launcher);
  sort_unique(sources.variables);
  sort_unique(sources.parameters);
  return sources;
}

SettingSources setting_sources(const Job& job) {
  SettingSources sources = setting_sources(job.launcher);
  for (const PlaneKind& kind : all_planes())
    if (kind.setting_files != nullptr) append(sources.files, kind.setting_files(job));
  return sources;
}

}  // namespace cc
