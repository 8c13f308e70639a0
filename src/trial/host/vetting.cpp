// Settings that a host has by itself, in rc files and parameter files. The head cannot withhold those.
#include <cstdlib>

#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "lib/process/sandbox.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {

std::string objection_on_this_host(const Vetting& vetting) {
  if (is_in_sandbox()) return "";
  for (const auto& [name, value] : vetting.is_head ? Variables{} : whole_environment()) {
    const bool is_read = any_in(vetting.login_variables, [&, &variable = name](const std::string& prefix) {
      return variable.starts_with(prefix);
    });
    if (is_read && harm_of_variable(name, value) > Harm::noise)
      return text("a login sets {}, which may run a command or write a file", name);
  }
  return vetting.parameter_files ? objection_to_parameter_files(*vetting.parameter_files, vetting.is_head)
                                 : "";
}

std::string objection_to_final_words(const Command& command) {
  const std::string program = program_named_in(command.argv, command.named_programs);
  if (program.empty()) return "";
  return text("the line names {} in a further place, from which the trial might start it",
              shorten(program, 100));
}

// A variable outranks the files, even if it is empty.
void silence_library_files(const std::string& mpi_library) {
  for (const std::string& folder :
       {std::string("."), std::string("/etc/ucx"), environment("HOME"), environment("UCX_CONFIG_DIR"),
        dir_name(dir_name(mpi_library)) + "/etc/ucx"})
    for (const FileSetting& setting : settings_in(Root().read(folder + "/ucx.conf", 1U << 20U).value_or("")))
      if (harm_of_variable(setting.name, setting.value) != Harm::none) setenv(setting.name.c_str(), "", 0);
}

}  // namespace cc::trial
