#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/components.hpp"
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

Binary inspect(const InspectArguments& arguments, OperationContext& context) {
  enter_surroundings(arguments);
  Binary binary = inspect_command(arguments.command, {arguments.search_directory, context.limit});
  digest_files(arguments.is_daemon, binary);
  if (!arguments.is_daemon || !binary.versions.empty() || binary.presence != Presence::runnable)
    return binary;
  // Daemons do not tell their version, but the launcher beside them does. Intel's mpirun is a script that
  // would ask whichever mpiexec.hydra is on the PATH.
  const std::string launcher = base_name(binary.path).starts_with("hydra_") ? "/mpiexec.hydra" : "/mpirun";
  const Output told = run({.argv = {dir_name(binary.path) + launcher, "--version"}, .role = Role::launcher},
                          context.limit / 2);
  for (const char* mark : {"(Open MPI) ", "Version:", "Version "}) {
    const std::string version = version_after(told.out + told.err, mark);
    if (!version.empty() && binary.versions.empty()) binary.versions = {version};
  }
  return binary;
}

PrefixDefault prefix_default(const Prefix& arguments, OperationContext& context) {
  // Only Open MPI's own program has a line for this. PRRTE's shows how it was configured.
  const bool is_open_mpis = arguments.teller == "ompi_info";
  Command question{.argv = {arguments.prefix + "/bin/" + arguments.teller}, .role = Role::launcher_tool};
  if (is_open_mpis) question.argv.emplace_back("--parsable");
  const std::string told = run(question, context.limit - 300ms).out;
  if (is_open_mpis) return {contains(told, "prefix_by_default:yes")};
  return {contains(told, "--enable-prte-prefix-by-default") && !contains(told, "prefix-by-default=no")};
}

LibraryFile digest_own_library(const Candidates& candidates, OperationContext& /*context*/) {
  const std::string path = core_library(Root(), find_library(candidates.libraries));
  const MappedFile library = Root().map(path, whole_file);
  if (library.bytes().empty()) return {};
  const std::string digest = short_digest(library.bytes().substr(0, library_bytes));
  return {Root().resolve(path).value_or(path), text("{}, {} bytes", digest, library.bytes().size())};
}

// The beginning of a SIF or SquashFS file says when it was built, so images are told apart by that.
ContainerImage container_image(const Launching& launching, OperationContext& /*context*/) {
  constexpr std::size_t header_bytes = 64U << 10U;
  enter_surroundings(launching);
  const Invocation invocation = look_through_wrappers(launching.command);
  apply(invocation.environment);
  const ContainerCall call = read_container_call(invocation.command).value();
  if (!is_real_runtime(call)) return {"", "", 0, true};
  const std::string path = call.image_path();
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), S_ISDIR(status.st_mode) ? X_OK : R_OK) != 0)
    return {errno_text(), ""};
  if (S_ISDIR(status.st_mode)) return {};
  return {"", short_digest(Root().read(path, header_bytes).value_or("")), status.st_size};
}

}  // namespace

Implementations operations() {
  return {implement(inspect_binary, inspect), implement(ask_prefix_default, prefix_default),
          implement(digest_library, digest_own_library), implement(find_container_image, container_image)};
}

}  // namespace cc::checks::mpi
