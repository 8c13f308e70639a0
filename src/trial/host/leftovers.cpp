// The files that a launcher and its ranks leave when they are stopped. A file is removed only if it has a
// name that an MPI gives to such files, changed while the trial ran, and is tied to a process of the trial.
//
// The ties are lines in the file `traces`: "pid N", "job N" for Open MPI 4's number of the job, "file PATH"
// for a file that a process had open, "base PATH" for a folder in which session folders are made, and "proxy"
// if Hydra's proxy ran.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "lib/process/process_table.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

const std::string hydra_proxy = "hydra_pmi_proxy";

bool is_session_folder(const std::string& name) {
  return starts_with_any(name, {"ompi.", "prte.", "prted.", "prterun.", "ompi-prte", "pmix."});
}

// No two jobs share a file with such a name.
bool is_private_to_a_job(const std::string& name) {
  return starts_with_any(name, {"vader_segment.", "sm_segment.", "open_mpi.", "mpich_shm_", "mpich_shar_tmp",
                                "mpich_vci_", "Intel_MPI_", "ucx_shm_posix_"});
}

std::set<std::string> traces_of(const Folder& folder) {
  const Strings lines = split(Root().read(folder.own("traces")).value_or(""), "\n");
  return {lines.begin(), lines.end()};
}

class Sweeper {
 public:
  explicit Sweeper(const Folder& folder) : traces_(traces_of(folder)) {
    // The margins allow for coarse time stamps, and for processes that outlived the last look.
    struct stat status {};
    if (stat(folder.own("lock").c_str(), &status) == 0) earliest_ = status.st_mtime - 2;
    if (stat(folder.own("traces").c_str(), &status) == 0) latest_ = status.st_mtime + 60;
  }

  void sweep() const {
    for (const auto& trace : traces_) {
      if (trace.starts_with("file ")) remove(after(trace, " "));
      if (trace == "proxy") sweep_topology_files();
      if (trace.starts_with("base "))
        for (const auto& name : Root().list(after(trace, " ")))
          if (is_session_folder(name)) sweep_session_folder(after(trace, " ") + "/" + name);
    }
  }

 private:
  // Whether the id was a trial process's, and is free now. Another process may have got the id since.
  bool was_ours(const std::string& id) const {
    if (!traces_.contains("pid " + id) || id == std::to_string(geteuid())) return false;
    const auto process = read_process(static_cast<pid_t>(to_integer(id).value_or(0)));
    return !process || process->has_ended;
  }

  // Open MPI 5 makes prted.PID and its like. Version 4 makes pid.PID and jf.JOB in ompi.HOST.UID, which jobs
  // share.
  void sweep_session_folder(const std::string& path) const {
    const Strings parts = split(base_name(path), ".");
    if (any_in(parts, [&](const std::string& part) { return was_ours(part); })) return remove(path);
    if (!is_recent_and_own(path)) return;
    for (const auto& name : Root().list(path)) {
      const std::string number = after(name, ".");
      if (name.starts_with("jf.") ? traces_.contains("job " + number)
                                  : starts_with_any(name, {"pid.", "dvm."}) && was_ours(number))
        remove(path + "/" + name);
    }
    // A rank that fails to start as a job of its own leaves these folders, all empty.
    for (const char* empty : {"/jf.0/1/0", "/jf.0/1", "/jf.0"})
      if (is_recent_and_own(path + empty)) rmdir((path + empty).c_str());
    // This removes the folder only if it is empty, as Open MPI itself does.
    rmdir(path.c_str());
  }

  // Nothing tells which Hydra proxy made a topology file. With no proxy left on this host, no job needs any.
  void sweep_topology_files() const {
    const Strings files = Root().glob("/tmp/hydra_hwloc_xmlfile_*");
    const auto is_proxy = [](const ProcessEntry& process) {
      return process.uid == geteuid() && process.name == hydra_proxy && !process.has_ended;
    };
    if (files.empty() || any_in(list_processes(), is_proxy)) return;
    for (const auto& file : files) remove(file);
  }

  bool is_recent_and_own(const std::string& path) const {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 && !S_ISLNK(status.st_mode) && status.st_uid == geteuid() &&
           status.st_ctime >= earliest_ && status.st_ctime <= latest_;
  }

  void remove(const std::string& path) const {
    std::error_code ignored;
    if (is_recent_and_own(path)) std::filesystem::remove_all(path, ignored);
  }

  std::set<std::string> traces_;
  std::time_t earliest_ = 1, latest_ = 0;
};

}  // namespace

void note_process_ids(const Folder& folder, const std::vector<TrialProcess>& processes) {
  constexpr int bits_of_step = 16;
  std::set<std::string> known = traces_of(folder);
  std::string news;
  for (const TrialProcess& process : processes) {
    Strings traces{text("pid {}", process.id)};
    if (const auto job = to_integer(before(after(process.command_line, "ess_base_jobid "), " ")))
      traces.push_back(text("job {}", *job >> bits_of_step));
    if (contains(process.command_line, hydra_proxy)) traces.emplace_back("proxy");
    for (const auto& trace : traces)
      if (known.insert(trace).second) news += trace + "\n";
  }
  append_to(folder.own("traces"), news + "\n");
}

void note_temporary_folder(const Folder& folder, const std::string& path) {
  if (path.starts_with("/") && !contains(path, "\n"))
    append_to(folder.own("traces"), text("base {}\n", path));
}

void note_open_files(const Folder& folder, pid_t process) {
  std::set<std::string> paths;
  std::error_code gone;
  for (const auto& descriptor : Root().glob(text("/proc/{}/fd/*", process)))
    paths.insert(std::filesystem::read_symlink(descriptor, gone));
  for (const auto& line : split(Root().read(text("/proc/{}/maps", process)).value_or(""), "\n"))
    paths.insert("/" + after(line, " /"));
  for (const auto& path : paths)
    if (path.starts_with("/") && !contains(path, "\n") && is_private_to_a_job(base_name(path)))
      append_to(folder.own("traces"), text("file {}\n", path));
}

void remove_leftovers(const Folder& folder) { Sweeper(folder).sweep(); }

}  // namespace cc::trial
