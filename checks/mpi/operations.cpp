#include <sys/stat.h>
#include <unistd.h>

#include "clustercheck/digest.hpp"
#include "mpi/elf.hpp"
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

// Larger files are told apart by their beginning, which holds the linker's build id.
constexpr std::size_t program_bytes = 64U << 20U;
constexpr std::size_t library_bytes = 4U << 20U;

std::string stem_of(const std::string& library) { return before(base_name(library), ".so"); }

bool is_mpi_library(const std::string& name) {
  return one_of(stem_of(name), {"libmpi", "libmpich", "libopen-pal", "libopen-rte", "libprrte"});
}

// The runtime's own version is in one of these; the others also mention what they were built with.
bool bears_version(const std::string& name) { return one_of(stem_of(name), {"libprrte", "libopen-pal"}); }

std::string search_list(const InspectArguments& arguments, const std::string& variable,
                        const std::string& folder) {
  const std::string own = variable == "PATH" ? search_path() : environment(variable);
  const std::string list = arguments.variables.contains(variable) ? arguments.variables.at(variable) : own;
  return arguments.prefix.empty()
             ? list
             : text("{}/{}{}{}", arguments.prefix, folder, list.empty() ? "" : ":", list);
}

// As ldd does it: the loader lists the libraries instead of running the program.
void trace_libraries(const std::string& loader, const InspectArguments& arguments, Millis limit,
                     Binary& binary) {
  const Output trace = run({{loader, Root().resolve(binary.path).value_or(binary.path)},
                            {{"LD_TRACE_LOADED_OBJECTS", "1"},
                             {"LD_LIBRARY_PATH", search_list(arguments, "LD_LIBRARY_PATH", "lib")}}},
                           limit);
  Strings missing;
  for (const auto& line : split(trace.out, "\n")) {
    const std::string name(trim(before(line, " => ")));
    const std::string path = before(after(line, " => "), " (0x");
    if (path.empty()) continue;
    binary.libraries.push_back(name);
    if (path == "not found") add_once(missing, name);
    if (path == "not found" || !is_mpi_library(name)) continue;
    const MappedFile library = Root().map(path, library_bytes);
    binary.mpi_libraries[name] = short_digest(library.bytes());
    if (arguments.is_daemon && binary.versions.empty() && bears_version(name))
      binary.versions = version_strings(library.bytes());
  }
  sort_unique(binary.libraries);
  if (!missing.empty()) binary.problem = join(missing, ", ") + " not found";
  for (const auto& line : split(trace.out + trace.err, "\n"))
    if (binary.problem.empty() && (contains(line, "' not found") || contains(line, "error while loading")))
      binary.problem = shorten(after(line, ": "), 200);
}

std::string version_after(std::string_view content, std::string_view mark) {
  const Strings words = split(after(content, mark).substr(0, 80), " \t\r\n\"'\\");
  return words.empty() || !is_digit(words[0][0]) ? "" : words[0];
}

Binary inspect(const InspectArguments& arguments, OperationContext& context) {
  Binary binary;
  // Where the directory is missing, Open MPI falls back to the home directory.
  if (chdir(arguments.directory.c_str()) != 0) std::ignore = chdir(environment("HOME").c_str());
  const std::string path = search_list(arguments, "PATH", "bin");
  const auto found = Root().which(arguments.program, arguments.search_directory ? path + ":." : path);
  if (!found) {
    if (!contains(arguments.program, "/"))
      binary.problem = "PATH is " + shorten(path, 300);
    else if (Root().exists(arguments.program))
      binary.presence = Presence::not_executable;
    return binary;
  }
  binary.path = *found;
  const MappedFile program = Root().map(binary.path, program_bytes);
  const std::string_view content = program.bytes();
  binary.digest = short_digest(content);
  if (arguments.is_daemon && is_elf(content)) binary.versions = version_strings(content);
  const std::string interpreter = interpreter_of(content);
  if (!interpreter.empty() && !Root().is_executable(interpreter))
    binary.problem = text("its interpreter {} is missing", interpreter);
  else if (!interpreter.empty() && is_elf(content))
    trace_libraries(interpreter, arguments, context.limit, binary);
  binary.presence = binary.problem.empty() ? Presence::runnable : Presence::cannot_load;
  if (!arguments.is_daemon || !binary.versions.empty() || binary.presence != Presence::runnable)
    return binary;
  // Daemons do not tell their version, but the launcher beside them does.
  const Output told = run({{dir_name(binary.path) + "/mpirun", "--version"}}, context.limit / 2);
  for (const char* mark : {"(Open MPI) ", "Version:", "Version "})
    if (const auto version = version_after(told.out + told.err, mark);
        !version.empty() && binary.versions.empty())
      binary.versions = {version};
  return binary;
}

PrefixDefault prefix_default(const Prefix& arguments, OperationContext& context) {
  return {contains(run({{arguments.prefix + "/bin/ompi_info", "--parsable"}}, context.limit - 300ms).out,
                   "prefix_by_default:yes")};
}

std::string installed_version(const std::string& path, std::string_view content,
                              const Strings& library_versions) {
  if (const auto version = version_after(content, "(Open MPI) "); !is_elf(content) && !version.empty())
    return "Open MPI " + version;
  const bool hydra = contains(content, "HYDRA build details");
  const Strings own = is_elf(content) ? version_strings(content) : split(version_after(content, "Version:"));
  const std::string family = contains(content, "I_MPI_") ? "Intel MPI"
                             : hydra                     ? "MPICH"
                             : is_elf(content)           ? "Open MPI"
                                                         : base_name(path);
  return family + " " +
         (!own.empty()                                        ? own.front()
          : !library_versions.empty() && family == "Open MPI" ? library_versions.front()
                                                              : "of unknown version");
}

Installation installation(const InstallationArguments& arguments, OperationContext& /*context*/) {
  const Root root(arguments.root);
  std::optional<std::string> launcher;
  for (const std::string& name : {arguments.launcher, std::string("mpirun"), std::string("mpiexec")})
    if (!launcher && !name.empty())
      launcher = root.which(
          name, search_path() + ":/usr/local/bin:/usr/bin:/usr/lib64/openmpi/bin:/usr/lib64/mpich/bin");
  if (!launcher) return {"none", "", {}};
  Installation found{"", root.resolve(*launcher).value_or(*launcher), {}};
  const std::string prefix = dir_name(dir_name(found.path));
  Strings files{found.path};
  for (const char* daemon : {"orted", "prted", "hydra_pmi_proxy"})
    files.push_back(text("{}/bin/{}", prefix, daemon));
  Strings folders = root.glob(prefix + "/lib/*-linux-gnu*");
  append(folders, {prefix + "/lib", prefix + "/lib64"});
  for (const auto& folder : folders)
    for (const auto& name : root.list(folder))
      if (to_integer(after(name, ".so.")) &&
          (is_mpi_library(name) || one_of(stem_of(name), {"libpmix", "libucp", "libfabric", "libhwloc"})))
        files.push_back(text("{}/{}", folder, name));
  Strings library_versions;
  for (const auto& file : files) {
    const MappedFile mapped = root.map(file, library_bytes);
    if (mapped.bytes().empty()) continue;
    add_once(found.files, base_name(root.resolve(file).value_or(file)) + " " + short_digest(mapped.bytes()));
    if (stem_of(file) == "libopen-pal") append(library_versions, version_strings(mapped.bytes()));
  }
  found.version =
      installed_version(found.path, root.map(found.path, library_bytes).bytes(), library_versions);
  return found;
}

}  // namespace

Implementations operations() {
  return {implement(inspect_binary, inspect), implement(ask_prefix_default, prefix_default),
          implement(read_installation, installation)};
}

}  // namespace cc::checks::mpi
