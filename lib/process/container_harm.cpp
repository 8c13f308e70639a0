// Whether starting a container would run the user's code or change the user's files.
#include "lib/base/elf.hpp"
#include "lib/process/containers.hpp"
#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "lib/process/mount_points.hpp"
#include "lib/process/runtime_options.hpp"

namespace cc {
namespace {

// For a variable that the runtime sets inside. Apptainer hands the value to a shell.
std::string objection_to_variable(const std::string& name, const std::string& value) {
  const bool is_harmless = !contains_any(value, {"$(", "`", "\"", "\n"}) && name != "BASH_ENV" &&
                           harm_of_variable(name, value) <= Harm::noise;
  return is_harmless ? "" : text("setting {} inside may run code or write a file", shorten(name, 40));
}

std::string objection_to_assignment(const std::string& assignment) {
  return objection_to_variable(before(assignment, "="), after(assignment, "="));
}

// Apptainer runs such a file as a shell script.
std::string objection_to_variables_in(const std::string& file) {
  for (const auto& written : split(Root().read(file, 1U << 20U).value_or(""), "\r\n")) {
    std::string line(trim(written));
    if (line.empty() || line.starts_with("#")) continue;
    if (line.starts_with("export ")) line = after(line, " ");
    std::string value = after(line, "=");
    const bool is_quoted = value.size() > 1 && contains("'\"", value.substr(0, 1)) &&
                           value.find(value.front(), 1) == value.size() - 1;
    if (is_quoted) value = value.substr(1, value.size() - 2);
    const bool is_plain = value.find_first_of(is_quoted ? "\\" : " \t;&|<>()'\\") == std::string::npos;
    if (!is_assignment(line) || !is_plain || !objection_to_variable(before(line, "="), value).empty())
      return text("{} has more than harmless assignments", file);
  }
  return "";
}

// Every option of Apptainer's has a variable too, and APPTAINERENV_X sets X inside.
std::string objection_to_apptainer_variable(const std::string& variable, const std::string& value) {
  const std::string prefix = before(variable, "_");
  if (one_of(prefix, {"APPTAINERENV", "SINGULARITYENV"}))
    return objection_to_variable(after(variable, "_"), value);
  const std::string name = replace_all(lower(after(variable, "_")), "_", "-");
  if (!one_of(prefix, {"APPTAINER", "SINGULARITY"}) || value.empty() ||
      has(split(runtime_options::harmless_apptainer_variables), name))
    return "";
  const std::string option = name == "bindpath"       ? "--bind"
                             : name == "overlayimage" ? "--overlay"
                                                      : "--" + name;
  const bool is_known =
      any_in(runtime_options::apptainer.harmless, [&](const char* list) { return has(split(list), option); });
  if (!is_known || option == "--env-file")
    return text("the variable {} is not known to be harmless", variable);
  const std::string objection = objection_to_apptainer_option(option, value);
  return objection.empty() ? "" : text("through {}, {}", variable, objection);
}

// All the objections that depend on this host; some are empty.
Strings objections_on_this_host(const ContainerCall& call) {
  Strings objections;
  for (const RuntimeOption& option : call.options) {
    const std::string value = join(option.values, "=");
    if (one_of(option.name, {"--setenv", "--set-env"}) && contains(value, "="))
      objections.push_back(objection_to_assignment(value));
    for (const auto& file : option.name == "--env-file" ? split(value, ",") : Strings{})
      objections.push_back(objection_to_variables_in(file));
  }
  for (const auto& [name, value] : call.runtime == Runtime::apptainer ? whole_environment() : Variables{})
    objections.push_back(objection_to_apptainer_variable(name, value));
  objections.push_back(objection_to_mount_points(call));
  return objections;
}

}  // namespace

// Goes by the file's content, since a script or program of the user's may have a runtime's name.
bool is_real_runtime(const ContainerCall& call) {
  const MappedFile file = Root().map(real_program_path(call.words.front()), whole_file);
  if (!is_elf(file.bytes())) return false;
  switch (call.runtime) {
    case Runtime::apptainer:
      return has_any_text(file.bytes(), {"github.com/apptainer/apptainer", "github.com/sylabs/singularity",
                                         "github.com/hpcng/singularity"});
    case Runtime::charliecloud: return has_any_text(file.bytes(), {"Charliecloud"});
    case Runtime::bubblewrap: return has_any_text(file.bytes(), {"--unshare-user-try"});
  }
  return false;
}

std::string objection_to_apptainer_option(const std::string& name, const std::string& value) {
  const Strings entries = split(value, ",");
  if (name == "--overlay" &&
      !all_in(entries, [](const std::string& entry) { return entry.ends_with(":ro"); }))
    return "a writable overlay would be changed";
  if (one_of(name, {"--bind", "--mount"})) {
    const bool is_read_only = contains_any(value + ",", {":ro,", ",ro,", ",readonly,"});
    if (contains_any(value, {"image-src", "id="}) && !is_read_only)
      return "a bound image file would be changed";
    if (contains_any(value, {"/.singularity.d", "/environment"}))
      return "a bound file would be run as a script";
  }
  for (const auto& entry : name == "--env" ? entries : Strings{})
    if (std::string objection = objection_to_assignment(entry); !objection.empty()) return objection;
  return "";
}

std::string objection_to_container(const ContainerCall& call) {
  if (!call.objection.empty()) return call.objection;
  if (!is_real_runtime(call)) return text("{} is not the runtime's own program", call.words.front());
  for (const auto& objection : objections_on_this_host(call))
    if (!objection.empty()) return objection;
  return "";
}

}  // namespace cc
