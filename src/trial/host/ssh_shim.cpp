// An ssh that cannot become a master, and leaves no file. Options on the launcher's ssh never reach the ssh
// that it starts for a jump host, nor an ssh that a script or a ProxyCommand starts. All of those find this
// shim instead.
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/ssh/openssh.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {

std::string install_ssh_shim(const Folder& folder, const LoginGuard& guard) {
  const auto ssh = Root().which("ssh", search_path());
  // A script that is called ssh may look for the next one on the PATH, and would find the shim again.
  if (!ssh || !is_elf(Root().read(*ssh, 4).value_or(""))) return environment("PATH");
  const std::string shim = folder.own("bin/ssh");
  if (mkdir(dir_name(shim).c_str(), 0700) == 0) {
    append_to(shim, text("#!/bin/sh\nexec {} \"$@\"\n",
                         shell_join({folder.path() + "/" + stand_in_file, ssh_option, shim, *ssh})));
    chmod(shim.c_str(), 0700);
  }
  replace_file(shim + ".guard", encode(guard).dump());
  return dir_name(shim) + ":" + search_path();
}

// stand-in --as-ssh SHIM REAL-SSH ARGUMENTS. ssh reaches a jump host through the name that it was started by.
int act_as_ssh(const Strings& arguments) {
  const auto guard = decode<LoginGuard>(Value::parse(Root().read(arguments.at(0) + ".guard").value_or("{}")));
  Strings words{arguments.begin() + 1, arguments.end()};
  // The ssh for a jump host has no command, and a known_hosts file of its own.
  const auto command = words.begin() + static_cast<long>(position_of_remote_command(words));
  Command ssh{.argv = {words.front()}, .role = Role::remote_shell};
  append(ssh.argv, launch_ssh_options());
  if (command != words.end()) {
    command->insert(0, guard.first_command);
    append(ssh.argv, guard.options);
  }
  ssh.argv.insert(ssh.argv.end(), words.begin() + 1, words.end());
  execute(ssh, arguments[0]);
  write_all(STDERR_FILENO, text("cannot run {}: {}\n", arguments[1], errno_text()));
  return 127;
}

}  // namespace cc::trial
