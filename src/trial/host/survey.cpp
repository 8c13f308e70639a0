// What a host gives a launch by itself: a login's variables and limits, parameter files, and libraries.
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

constexpr std::size_t longest_value = 8192, most_settings = 2000;

bool belongs_to_one_login(const std::string& variable) {
  return one_of(variable, {"_", "PWD", "OLDPWD", "SHLVL", "HOST", "HOSTNAME", "KRB5CCNAME", "MAIL"}) ||
         starts_with_any(variable, {"SSH_", "XDG_SESSION", "BASH_FUNC_", "CLUSTERCHECK_"});
}

void add_variables(HostSuspects& found) {
  for (const auto& [name, value] : whole_environment())
    if (!belongs_to_one_login(name) && !value.empty())
      found.settings.push_back({SuspectKind::login_variable, name, value});
}

void add_parameters(const Strings& files, HostSuspects& found) {
  for (const auto& file : files) {
    const Strings lines = Root().config_lines(expand_home(file));
    std::set<std::string> names;
    // The last line for a name is the one that counts.
    for (auto line = lines.rbegin(); line != lines.rend(); ++line)
      if (const std::string name(trim(before(*line, "="))); contains(*line, "=") && names.insert(name).second)
        found.settings.push_back({SuspectKind::parameter, name, std::string(trim(after(*line, "="))), file});
  }
}

void add_limits(HostSuspects& found) {
  for (const ShellLimit& limit : shell_limits) {
    const auto value = soft_limit(limit.resource);
    found.settings.push_back(
        {SuspectKind::limit, limit.command, value ? std::to_string(*value / limit.unit) : "unlimited"});
  }
}

// Only root can change these, so they are compared and never tried.
void add_kernel_settings(HostSuspects& found) {
  for (const auto& name :
       split("kernel.shmall kernel.shmmax kernel.shmmni kernel.sem kernel.yama.ptrace_scope "
             "vm.overcommit_memory vm.max_map_count net.core.somaxconn net.ipv4.ip_local_port_range "
             "net.ipv4.ip_local_reserved_ports net.ipv6.conf.all.disable_ipv6")) {
    const std::string value = join(split(Root().line("/proc/sys/" + replace_all(name, ".", "/"))), " ");
    if (!value.empty()) found.settings.push_back({SuspectKind::kernel_setting, name, value});
  }
}

// The C library works only with its own loader.
bool can_be_lent(const std::string& path) {
  return contains(base_name(path), ".so") && !contains(path, "/gconv/") &&
         !starts_with_any(base_name(path), {"ld-", "ld64", "libc.", "libc-", "libm.", "libm-", "libpthread",
                                            "libdl", "librt", "libnss", "libutil", "libresolv"});
}

// A library is named as the loader asks for it, since the file's own name changes with every release.
Strings libraries_loaded_in(const std::string& attempt_folder) {
  std::set<std::string> mapped;
  for (const auto& line : split(Root().read(attempt_folder + "/" + maps_file).value_or(""), "\n"))
    if (const std::string path = "/" + after(line, " /"); can_be_lent(path)) mapped.insert(path);
  Strings paths;
  for (const auto& path : mapped) {
    const std::string asked_for =
        dir_name(path) + "/" + read_elf(Root().map(path, whole_file).bytes()).soname;
    paths.push_back(Root().resolve(asked_for) == path ? asked_for : path);
  }
  return paths;
}

void add_libraries(const Strings& loaded, HostSuspects& found) {
  std::set<std::string> paths(loaded.begin(), loaded.end());
  std::set<std::string> plug_in_folders;
  for (const auto& path : loaded)
    if (!plug_in_variable(path).empty()) plug_in_folders.insert(dir_name(path));
  for (const auto& folder : plug_in_folders)
    for (const auto& path : Root().glob(folder + "/*.so*")) paths.insert(path);
  for (const auto& path : without(Strings(paths.begin(), paths.end()),
                                  [](const std::string& one) { return !Root().exists(one); })) {
    const MappedFile file = Root().map(path, whole_file);
    found.settings.push_back(
        {SuspectKind::library, path,
         text("{} {:x}", file.bytes().size(), std::hash<std::string_view>()(file.bytes()))});
  }
}

}  // namespace

HostSuspects survey_host(const SurveyArguments& arguments, OperationContext& /*context*/) {
  HostSuspects found;
  add_parameters(arguments.parameter_files, found);
  add_variables(found);
  add_limits(found);
  add_kernel_settings(found);
  const bool lists_own = !arguments.attempt.name.empty();
  add_libraries(lists_own
                    ? libraries_loaded_in(Folder::of(arguments.attempt.mark).own(arguments.attempt.name))
                    : arguments.libraries,
                found);
  std::erase_if(found.settings, [](const Suspect& setting) { return setting.value.size() > longest_value; });
  if (found.settings.size() > most_settings) throw Error("it has more than {} settings", most_settings);
  return found;
}

FilePiece lend_piece(const FilePiece& wanted, OperationContext& /*context*/) {
  const MappedFile file = Root().map(wanted.path, whole_file);
  if (!is_elf(file.bytes())) throw Error("{} is no library", wanted.path);
  FilePiece piece = wanted;
  piece.content = to_base64(file.bytes().substr(static_cast<std::size_t>(wanted.offset), bytes_per_piece));
  return piece;
}

std::string borrowed_file(const Folder& folder, const std::string& path) {
  return folder.own("borrowed-" + short_digest(path));
}

NoArguments borrow_piece(const FilePiece& piece, OperationContext& /*context*/) {
  const std::string path = borrowed_file(Folder::of(piece.mark), piece.path);
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0700));
  if (lseek(file.get(), piece.offset, SEEK_SET) < 0 || !write_all(file.get(), from_base64(piece.content)))
    throw Error("cannot write {}: {}", path, errno_text());
  return {};
}

}  // namespace cc::trial
