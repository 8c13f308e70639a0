// Logs in to an image as an ordinary user, loads one MPI's modules, and has this program make its trial
// there.
#include <unistd.h>

#include "image/facts.hpp"
#include "image/modulefiles.hpp"
#include "lib/process/sandbox.hpp"

namespace cc::checks::image {
namespace {

// What the script prints before the trial's own answer.
constexpr const char* real_modules_mark = "clustercheck: modules loaded";

std::string shell_line_for(const VariableChange& assignment) {
  const std::string value = shell_quote(assignment.value);
  switch (assignment.kind) {
    case VariableChange::Kind::prepend:
      return text("export {0}={1}\"${{{0}:+:${0}}}\"\n", assignment.name, value);
    case VariableChange::Kind::append:
      return text("export {0}=\"${{{0}:+${0}:}}\"{1}\n", assignment.name, value);
    case VariableChange::Kind::set: break;
  }
  return text("export {}={}\n", assignment.name, value);
}

std::string load_by_module_command(const ImageLaunch& launch) {
  std::string lines = "module purge >/dev/null 2>&1\n";
  // It must run in this shell, so what it says is caught by a second try.
  for (const ImageLaunch::Module& module : launch.modules)
    if (module.is_typed)
      lines += text(
          "{{ module use {0} && module load {1}; }} >/dev/null 2>&1 || export {2}=\"${{{2}:-$(module load "
          "{1} 2>&1) }}\"\n",
          shell_quote(module.folder), shell_quote(module.name), module_failure_variable);
  return lines + text("echo '{}'\n", real_modules_mark);
}

std::string load_by_reading(const Root& root, const ImageLaunch& launch) {
  std::string lines = ":\n";
  for (const ImageLaunch::Module& module : launch.modules)
    if (const auto read = parse_modulefile(module.file, root.read(module.file).value_or("")))
      for (const VariableChange& assignment : read->assignments) lines += shell_line_for(assignment);
  if (!launch.script.empty()) lines += text(". {} >/dev/null 2>&1\n", shell_quote(launch.script));
  for (const auto& folder : launch.libraries)
    lines += shell_line_for({VariableChange::Kind::append, "LD_LIBRARY_PATH", folder});
  return lines;
}

// What a login shell does, and then what the user types. The image's own module command is preferred.
std::string login_script(const Root& root, const ImageLaunch& launch) {
  const std::string by_reading = load_by_reading(root, launch);
  std::string script =
      "if [ -r /etc/profile ]; then . /etc/profile; else for f in /etc/profile.d/*.sh; do "
      "[ ! -r \"$f\" ] || . \"$f\"; done; fi >/dev/null 2>&1\nset +eu\n";
  script += launch.modules.empty() ? by_reading
                                   : text("if command -v module >/dev/null; then\n{}else\n{}fi\n",
                                          load_by_module_command(launch), by_reading);
  return script + shell_line_for({VariableChange::Kind::prepend, "PATH", dir_name(launch.launcher)});
}

// As pam_env gives them to a login.
Variables login_variables(const Root& root) {
  Variables variables{{"PATH", "/usr/local/bin:/usr/bin:/bin"}};
  for (const auto& line : root.config_lines("/etc/environment"))
    if (const Strings words = split(before(line, "=")); !words.empty() && contains(line, "="))
      variables[words.back()] = join(split(after(line, "="), "\"'"), "");
  return variables;
}

// Why our own programs cannot run in the image, or "".
std::string objection_to(const Root& root) {
  const MappedFile shell = root.map("/bin/sh");
  const Elf elf = read_elf(shell.bytes());
  if (elf.foreign) return "the image is for another architecture";
  if (contains(elf.loader, "musl")) return "the image's C library is musl, and the stand-in needs glibc";
  if (!root.is_live() && !read_elf(Root().map("/proc/self/exe").bytes()).loader.empty())
    return "this build of clustercheck is not static, so it cannot run inside another image";
  return "";
}

// For a child process. It returns only if it fails.
int log_in(const ImageTrialRequest& request, const InnerTrialRequest& inner) {
  try {
    const Root root(request.root);
    const MemoryProgram program("clustercheck", Root().map("/proc/self/exe", whole_file).bytes());
    const std::string shell = root.is_executable("/bin/bash") ? "/bin/bash" : "/bin/sh";
    const std::string script = login_script(root, request.launch) + "exec " +
                               shell_join({program.path(), inner_trial_option, encode(inner).dump()});
    Variables variables = login_variables(root);
    Strings folders(request.launch.folders.begin(), request.launch.folders.end());
    const Account account = root.is_live() ? give_up_root() : enter_sandbox(request.root, folders);
    variables.merge(Variables{{"HOME", account.home}, {"USER", account.name}, {"LOGNAME", account.name}});
    clearenv();
    forbid_core_files();
    execute({.argv = {shell, "-c", script}, .variables = variables, .role = Role::image_login});
    throw Error("{} cannot be run: {}", shell, errno_text());
  } catch (const Error& error) {
    write_all(STDERR_FILENO, error.what());
    return 1;
  }
}

ImageTrial outcome_of(const Output& output) {
  const Strings lines = split(output.out, "\n");
  if (output.ok() && !lines.empty() && lines.back().starts_with("{"))
    return decode<ImageTrial>(Value::parse(lines.back()));
  ImageTrial trial;
  const std::string said = shorten(join(split(output.err), " "), 400);
  if (!said.empty()) {
    trial.account = said;
  } else {
    trial.account = output.status ? text("the image's shell ended with status {}", *output.status)
                                  : "the image's shell hangs";
  }
  return trial;
}

ImageTrial try_in_image(const ImageTrialRequest& request, OperationContext& context) {
  ImageTrial trial;
  trial.account = objection_to(Root(request.root));
  if (trial.account.empty()) {
    const InnerTrialRequest inner{request.launch.launcher,
                                  request.launch.kind,
                                  request.launch.library,
                                  request.timeout_ms,
                                  static_cast<int>(context.limit.count() * 3 / 4),
                                  request.has_known_fault};
    Command command{.argv = {}, .detached = true, .stop_signal = SIGTERM, .role = Role::image_login};
    command.body = [&] { return log_in(request, inner); };
    const Output output = run(command, context.limit * 9 / 10);
    trial = outcome_of(output);
    if (request.launch.is_guess && !contains(output.out, real_modules_mark))
      trial.doubt = "its settings were guessed, since the image has no module command that sets them";
    if (request.launch.needs_mounts) trial.doubt = "its modules need folders that the image does not have";
  }
  trial.mpi = request.mpi;
  trial.subject = request.subject;
  trial.has_known_fault = request.has_known_fault;
  return trial;
}

}  // namespace

Implementations head_operations() { return {implement(image_trial_operation, try_in_image)}; }

}  // namespace cc::checks::image
