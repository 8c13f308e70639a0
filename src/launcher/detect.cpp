#include "launcher/detect.hpp"

namespace cc {
namespace {

Launcher ask(const std::string& command, Millis limit) {
  const auto path = Root().which(command, search_path());
  const Command question{.argv = {path.value_or(""), "--version"}, .detached = true, .role = Role::launcher};
  if (!path || !may_run(question)) return {};
  const Output output = run(question, limit);
  Launcher launcher = identify_launcher(output.out + output.err);
  launcher.path = *path;
  if (!output.status && !output.flooded && launcher.kind == "none")
    throw Error("{} --version did not answer within {:g} s; raise --timeout, or name the launcher with --mpi",
                *path, static_cast<double>(limit.count()) / 1000);
  return launcher;
}

Launcher find_installed(const std::string& command, const std::string& wanted, Millis limit) {
  Strings commands{"mpirun", "mpiexec"};
  if (!wanted.empty()) append(commands, starter_kind(wanted).commands);
  for (const auto& candidate : command.empty() ? commands : Strings{command}) {
    try {
      Launcher found = ask(candidate, limit);
      if (wanted.empty() ? found.kind != "none" : found.kind == wanted) return found;
    } catch (const Error&) {
      if (wanted.empty()) throw;
    }
  }
  return wanted.empty() ? Launcher{} : Launcher{wanted, wanted};
}

void examine(Launcher& launcher, Scheduler scheduler) {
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

Launcher detect_launcher(const std::string& command, const std::string& wanted, Scheduler scheduler,
                         Millis limit) {
  if (wanted == "none") return {};
  // A starter that is known by name brings no MPI, and is presumably used with the one on the PATH.
  const auto by_name =
      std::find_if(all_starters().begin(), all_starters().end(), [&](const StarterKind& kind) {
        return kind.recognise == nullptr &&
               (wanted.empty() ? has(kind.commands, base_name(command)) : kind.name == wanted);
      });
  const bool borrows = by_name != all_starters().end();
  Launcher launcher = borrows ? find_installed("", "", limit) : find_installed(command, wanted, limit);
  examine(launcher, borrows ? Scheduler::none : scheduler);
  if (!borrows) return launcher;
  launcher.kind = by_name->name;
  examine(launcher, scheduler);
  return launcher;
}

SettingSources setting_sources(const Launcher& launcher) {
  // Those of all starters and planes, so that a snapshot can be judged for another.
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

}  // namespace cc
