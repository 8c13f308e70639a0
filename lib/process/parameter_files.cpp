#include "lib/process/parameter_files.hpp"

#include <set>

#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"

namespace cc {
namespace {

constexpr std::size_t largest_file = 1U << 20U, most_files = 256;

std::string unquoted(std::string_view word) { return join(split(trim(word), "\"'"), ""); }

// As in "--mca a 1 -x B=2 c=3".
void read_options(const Strings& words, std::vector<FileSetting>& settings) {
  const auto word = [&](std::size_t at) { return at < words.size() ? unquoted(words[at]) : ""; };
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at].starts_with("-") && words[at].ends_with("mca")) {
      settings.push_back({word(at + 1), word(at + 2)});
      at += 2;
    } else if (one_of(words[at], {"-x", "--x"})) {
      const std::string entry = word(++at);
      const std::string name = before(entry, "=");
      const std::string value = name == entry ? environment(name) : after(entry, "=");
      settings.push_back({name, word(at + 1) == "=" ? word(at + 2) : value, true});
    } else if (is_assignment(word(at))) {
      settings.push_back({before(word(at), "="), after(word(at), "=")});
    }
  }
}

// Open MPI, PRRTE and PMIx each have their own variables that move their parameter files.
Strings folders_from_variables() {
  Strings folders;
  for (const std::string project : {"OPAL", "PRTE", "PMIX"})
    append(folders, {environment(project + "_SYSCONFDIR"), environment(project + "_PREFIX") + "/etc"});
  append(folders, {environment("OMPIHOME") + "/etc", environment("PMIX_INSTALL_PREFIX") + "/etc"});
  return folders;
}

// A node's login may lead to another installation than the head's.
Strings folders_of_daemons() {
  Strings folders;
  for (const char* daemon : {"orted", "prted", "ompi-prted"})
    if (const std::string found = real_program_path(daemon); !found.empty())
      add_once(folders, dir_name(found));
  return folders;
}

// By the program that was asked, the folder that it names, or "".
Variables ask_installations_in(const Strings& program_folders) {
  Variables answers;
  for (const auto& folder : program_folders)
    for (const char* name : {"/ompi_info", "/prte_info", "/ompi-prte_info"})
      if (const std::string teller = Root().resolve(folder + name).value_or("");
          !teller.empty() && !answers.contains(teller))
        answers[teller] = ask_for_parameter_folder(folder + name);
  return answers;
}

class FileWalk {
 public:
  FileWalk(const ParameterSources& sources, const Strings& told_folders, bool is_head)
      : directory_(sources.directory), is_head_(is_head) {
    Strings folders = sources.folders;
    append(folders, told_folders);
    append(folders, folders_from_variables());
    for (const auto& folder : folders_of_daemons()) folders.push_back(dir_name(folder) + "/etc");
    append(folders, Root().glob("/etc/openmpi*"));
    // A PMIx that was installed by itself seldom comes with a program to ask.
    append(folders, {"/etc", "/etc/pmix"});
    for (const auto& folder : folders) {
      append(usual_files_, Root().glob(folder + "/*mca-params*.conf"));
      search_path_.push_back(dir_name(folder) + "/share/openmpi/amca-param-sets");
    }
    for (const char* folder : {".openmpi", ".prte", ".pmix"})
      usual_files_.push_back(expand_home(text("~/{}/mca-params.conf", folder)));
    for (const auto& entry : sources.file_parameters) follow(before(entry, "="), after(entry, "="));
    for (const auto& [name, value] : whole_environment()) follow(parameter_in(name), value);
  }

  std::string objection() {
    for (const auto& path : usual_files_)
      if (std::string found = objection_in(path, false); !found.empty()) return found;
    // A file may name further files, so the list can grow.
    for (std::size_t next = 0; next < named_.size(); ++next) {
      if (next == most_files) return text("more than {} parameter files are named", most_files);
      if (std::string found = objection_to_named(std::string(named_[next])); !found.empty()) return found;
    }
    return "";
  }

 private:
  void follow(const std::string& parameter, const std::string& value) {
    if (!leads_to_parameter_files(parameter)) return;
    for (const auto& entry : split(value, ",:"))
      if (entry != "none") add_once(contains(parameter, "_path") ? search_path_ : named_, entry);
  }

  std::string objection_to_named(const std::string& name) {
    Strings paths{name};
    if (!name.starts_with("/")) {
      paths = {directory_ + "/" + name, expand_home("~/" + name)};
      for (const auto& folder : search_path_)
        paths.push_back(text("{}/{}", folder.starts_with("/") ? folder : directory_ + "/" + folder, name));
    }
    std::erase_if(paths, [](const std::string& path) { return !Root().exists(path); });
    const bool is_a_stream = starts_with_any(name, {"/dev/fd/", "/proc/"});
    if (is_head_ && (is_a_stream || (paths.empty() && !contains(name, "/"))))
      return text("the parameter file {} could not be read", name);
    for (const auto& path : paths)
      if (std::string found = objection_in(path, true); !found.empty()) return found;
    return "";
  }

  std::string objection_in(const std::string& path, bool is_named) {
    if (path == "/dev/null" || !Root().exists(path) || !seen_.insert(path).second) return "";
    const auto content = Root().read(path, largest_file + 1);
    // The launcher passes over a usual file that it may not read, but a named file may be a pipe.
    if (content ? content->size() > largest_file : is_named)
      return text("the parameter file {} could not be read", path);
    for (const auto& [name, value, is_variable] : settings_in(content.value_or(""))) {
      const std::string parameter = is_variable ? parameter_in(name) : name;
      follow(parameter, value);
      const Harm harm = is_variable ? harm_of_variable(name, value) : harm_of_parameter(name, value);
      if (harm > Harm::noise)
        return text("{} sets {}, which may run a command or write a file", path, shorten(name, 60));
      // The rules do not read these files, so they cannot keep that shell from becoming an ssh master.
      if (is_named && steers_remote_shell(parameter))
        return text("{} sets {}, which the rules do not read there", path, name);
    }
    return "";
  }

  std::string directory_;
  bool is_head_;
  Strings usual_files_, named_;
  Strings search_path_{"/usr/share/openmpi/amca-param-sets"};
  std::set<std::string> seen_;
};

}  // namespace

bool leads_to_parameter_files(const std::string& parameter) {
  return parameter.starts_with("mca_") && contains_any(parameter, {"param_file", "envar_file"});
}

std::vector<FileSetting> settings_in(std::string_view content) {
  std::vector<FileSetting> settings;
  // Text after a block comment counts as a line. To be safe, so does the text inside the comment.
  for (const auto& written : split(replace_all(content, "*/", "\n"), "\r\n")) {
    const std::string line(trim(written));
    if (line.starts_with("#") || line.starts_with("//")) continue;
    const Strings before_sign = split(before(line, "="));
    const bool is_assignment_line = contains(line, "=") && before_sign.size() == 1;
    if (is_assignment_line)
      settings.push_back({unquoted(before_sign[0]), unquoted(before(after(line, "="), " #"))});
    Strings words = split(is_assignment_line ? after(line, "=") : line);
    if (is_assignment_line && !words.empty()) words.erase(words.begin());
    read_options(words, settings);
  }
  return settings;
}

std::string ask_for_parameter_folder(const std::string& teller) {
  // Without its plug-ins and UCX's memory hooks, the program answers thirty times as fast.
  const Variables quickly{{"OMPI_MCA_mca_base_component_path", "/dev/null"}, {"UCX_MEM_EVENTS", "no"}};
  const Output told = run({.argv = {teller, "--path", "sysconfdir"},
                           .variables = quickly,
                           .detached = true,
                           .role = Role::launcher_tool},
                          3s);
  // As in "Sysconfdir: /etc/openmpi".
  const std::string folder(trim(before(after(told.out, "ysconfdir:"), "\n")));
  return folder.starts_with("/") ? folder : "";
}

std::string objection_to_parameter_files(const ParameterSources& sources, bool is_head) {
  Strings program_folders = sources.program_folders;
  // A launcher on the PATH may be a link into its installation, and PRRTE may be installed apart.
  for (const auto& folder : sources.program_folders)
    if (const auto launcher = Root().resolve(folder + "/mpirun"))
      add_once(program_folders, dir_name(*launcher));
  if (!is_head) append(program_folders, folders_of_daemons());
  Strings told_folders;
  for (const auto& [teller, folder] : ask_installations_in(program_folders)) {
    if (is_head && folder.empty()) return text("{} does not say where the parameter files are", teller);
    if (!folder.empty()) told_folders.push_back(folder);
  }
  if (is_head && told_folders.empty())
    return "there is no ompi_info beside the launcher, to say where the parameter files are";
  return FileWalk(sources, told_folders, is_head).objection();
}

}  // namespace cc
