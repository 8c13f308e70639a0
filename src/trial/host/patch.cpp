// Changing what one attempt gets on this host. Every change is made through the variables and limits of the
// attempt's own processes, which may point them to copies in the trial's folder.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

constexpr const char* patched_variable = "CLUSTERCHECK_PATCHED";

// It applies only where the variable has the host's own value, and not one from the launcher.
struct Replacement {
  std::string variable, old_value, new_value;
  CC_FIELDS(variable, old_value, new_value)
};

struct Patch {
  std::vector<Replacement> replacements;
  Variables plug_in_folders;
  std::string library_folder;
  Variables limits;  // as in HostSuspects
  std::optional<int> program;
  CC_FIELDS(replacements, plug_in_folders, library_folder, limits, program)
};

// A launcher adds to a search path, so there the host's own value is only a part.
void replace_value(const Replacement& change) {
  const std::string now = environment(change.variable);
  std::string wanted = change.new_value;
  if (change.variable.ends_with("PATH") && !contains(now, change.new_value) && change.old_value.empty())
    wanted = join(split(now + ":" + change.new_value, ":"), ":");
  else if (change.variable.ends_with("PATH") && !change.old_value.empty())
    wanted = join(split(replace_all(now, change.old_value, change.new_value), ":"), ":");
  else if (now != change.old_value)
    return;
  if (wanted.empty())
    unsetenv(change.variable.c_str());
  else
    setenv(change.variable.c_str(), wanted.c_str(), 1);
}

void set_soft_limit(const ShellLimit& limit, const std::string& value) {
  rlimit now{};
  getrlimit(limit.resource, &now);
  const auto number = to_integer(value);
  now.rlim_cur =
      std::min<rlim_t>(now.rlim_max, number ? static_cast<rlim_t>(*number * limit.unit) : RLIM_INFINITY);
  setrlimit(limit.resource, &now);
}

class PatchMaker {
 public:
  explicit PatchMaker(const PatchArguments& arguments)
      : arguments_(arguments),
        folder_(Folder::of(arguments.attempt.mark)),
        attempt_(folder_.of_attempt(arguments.attempt.name)) {}

  void make() {
    patch_.program = arguments_.program;
    for (const Suspect& change : arguments_.changes) {
      if (change.kind == SuspectKind::login_variable) replace(change.name, change.value, change.good_value);
      if (change.kind == SuspectKind::parameter) replace_parameter(change);
      if (change.kind == SuspectKind::limit) patch_.limits[change.name] = change.good_value.value_or("");
      if (change.kind == SuspectKind::library) replace_library(change);
    }
    vet();
    copy_parameter_files();
    append_to(attempt_ + "/patch", encode(patch_).dump());
  }

 private:
  void replace(const std::string& variable, const std::string& value,
               const std::optional<std::string>& good) {
    if (harm_of_variable(variable, good.value_or("")) != Harm::none)
      throw Error("the good host's {} is not known to be harmless here", variable);
    patch_.replacements.push_back({variable, value, good.value_or("")});
  }

  void replace_parameter(const Suspect& change) {
    if (harm_of_parameter(change.name, change.good_value.value_or("")) != Harm::none)
      throw Error("the good host's {} is not known to be harmless here", change.name);
    const std::string family = family_of_parameter_file(change.file);
    // Open MPI 5 turns the head's files into variables.
    if (!family.empty()) return replace(family + change.name, change.value, change.good_value);
    // UCX reads its files whatever it is told, but a variable outranks them.
    const bool is_list = change.name.ends_with("_TLS") || change.name.ends_with("_DEVICES");
    replace(change.name, "", change.good_value.value_or(is_list ? "all" : "auto"));
  }

  // Other variables may lead to other parameter files.
  void vet() const {
    const ChangedEnvironment restored_afterwards({});
    for (const Replacement& change : patch_.replacements) replace_value(change);
    if (const std::string objection = objection_on_this_host(arguments_.vetting); !objection.empty())
      throw Error("{}", objection);
  }

  std::string changed_content_of(const std::string& file) const {
    Strings lines = split(Root().read(expand_home(file)).value_or(""), "\n");
    for (const Suspect& change : arguments_.changes) {
      if (change.kind != SuspectKind::parameter || change.file != file) continue;
      std::erase_if(lines, [&](const std::string& line) { return trim(before(line, "=")) == change.name; });
      if (change.good_value) lines.push_back(text("{} = {}", change.name, *change.good_value));
    }
    return join(lines, "\n") + "\n";
  }

  // The copies have the same paths on all hosts, since the launcher hands its own variables on to them.
  void copy_parameter_files() {
    std::map<std::string, Strings> copies;
    for (const auto& file : arguments_.parameter_files) {
      const std::string family = family_of_parameter_file(file);
      const std::string copy =
          text("{}/{}.{}{}.conf", folder_.path(), arguments_.attempt.name, family, copies[family].size());
      const std::string content = changed_content_of(file);
      const Fd created(open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (created ? !write_all(created.get(), content) : Root().read(copy) != content)
        throw Error("cannot make this host's own copy of {}", file);
      copies[family].push_back(copy);
    }
    for (const auto& [family, paths] : copies)
      patch_.replacements.push_back({family + "mca_base_param_files", "", join(paths, ",")});
  }

  // A folder of plug-ins is replaced as a whole, by a folder of links.
  std::string folder_in_place_of(const std::string& library) {
    const std::string variable = plug_in_variable(library);
    std::string& folder = variable.empty() ? patch_.library_folder : patch_.plug_in_folders[variable];
    if (!folder.empty()) return folder;
    folder = text("{}/libraries{}", attempt_, variable);
    mkdir(folder.c_str(), 0700);
    for (const auto& path : variable.empty() ? Strings{} : Root().glob(dir_name(library) + "/*.so*"))
      make_link(path, folder + "/" + base_name(path));
    return folder;
  }

  void replace_library(const Suspect& change) {
    const std::string link = folder_in_place_of(change.name) + "/" + base_name(change.name);
    unlink(link.c_str());
    if (change.good_value) make_link(borrowed_file(folder_, change.name), link);
  }

  static void make_link(const std::string& target, const std::string& link) {
    if (symlink(target.c_str(), link.c_str()) != 0) throw Error("cannot make {}: {}", link, errno_text());
  }

  const PatchArguments& arguments_;
  Folder folder_;
  std::string attempt_;
  Patch patch_;
};

}  // namespace

NoArguments patch_host(const PatchArguments& arguments, OperationContext& /*context*/) {
  PatchMaker(arguments).make();
  return {};
}

std::optional<int> apply_patch(const std::string& attempt_folder, Patched process) {
  const auto saved = Root().read(attempt_folder + "/patch");
  if (!saved) return std::nullopt;
  const auto wanted = decode<Patch>(Value::parse(*saved));
  // A rank inherits the patch from its daemon, and a search path must not be changed twice.
  const bool is_inherited = environment(patched_variable) == attempt_folder;
  for (const Replacement& change : wanted.replacements)
    if (!is_inherited || !change.variable.ends_with("PATH")) replace_value(change);
  for (const ShellLimit& limit : shell_limits)
    if (wanted.limits.contains(limit.command)) set_soft_limit(limit, wanted.limits.at(limit.command));
  if (process == Patched::launcher) return wanted.program;
  setenv(patched_variable, attempt_folder.c_str(), 1);
  for (const auto& [variable, folder] : wanted.plug_in_folders) setenv(variable.c_str(), folder.c_str(), 1);
  if (!wanted.library_folder.empty())
    setenv("LD_LIBRARY_PATH",
           join(split(wanted.library_folder + ":" + environment("LD_LIBRARY_PATH"), ":"), ":").c_str(), 1);
  return wanted.program;
}

int act_as_daemon(const Strings& arguments) {
  const Folder folder(dir_name(Root().resolve("/proc/self/exe").value_or("")));
  apply_patch(folder.own(arguments.at(0)), Patched::daemon_or_rank);
  forbid_core_files();
  execute({.argv = {arguments.begin() + 1, arguments.end()}, .role = Role::daemon});
  write_all(STDERR_FILENO, text("cannot run {}: {}\n", arguments.at(1), errno_text()));
  return 127;
}

}  // namespace cc::trial
