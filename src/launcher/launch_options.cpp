#include "launcher/launch_options.hpp"

namespace cc {
namespace {

struct Row {
  const char* names;
  Meaning meaning;
  int values;
  const char* setting = "";
};

std::map<std::string, LaunchOption> table(std::initializer_list<Row> rows) {
  std::map<std::string, LaunchOption> options;
  for (const Row& row : rows)
    for (const auto& name : split(row.names)) options[name] = {row.meaning, row.values, row.setting};
  return options;
}

using enum Meaning;

const std::map<std::string, LaunchOption>& open_mpi_options() {
  static const auto options = table({
      {"hostfile machinefile default-hostfile rf rankfile", hostfile, 1},
      {"H host", hosts, 1},
      {"n np c", ranks, 1},
      {"N npernode", ranks_per_host, 1},
      {"pernode", one_per_host, 0},
      {"map-by", mapping, 1},
      {"bynode", by_host, 0},
      {"bind-to", binding, 1},
      {"oversubscribe", oversubscribe, 0},
      {"use-hwthread-cpus", hardware_threads, 0},
      {"nolocal", no_local, 0},
      {"mca gmca omca gomca prtemca pmixmca gpmixmca", parameter, 2},
      {"x", export_variable, 1},
      {"prefix", prefix, 1},
      {"noprefix", no_prefix, 0},
      {"wdir wd", directory, 1},
      {"s preload-binary", sends_program, 0},
      {"allow-run-as-root", allow_root, 0},
      {"app", app_file, 1},
      {"am tune cf cartofile cpu-list cpu-set cpus-per-proc cpus-per-rank debugger display hnp launch-agent "
       "max-restarts "
       "max-vm-size npersocket ompi-server output output-filename path personality ppr preload-files rank-by "
       "report-events report-pid report-uri runtime-options stdin timeout tmpdir xml-file xterm with-ft",
       none, 1},
      {"bind-to-core bind-to-socket bycore byslot continuous d debug debug-daemons debug-daemons-file "
       "debug-devel "
       "disable-recovery display-allocation display-devel-allocation display-devel-map display-map "
       "display-topo "
       "do-not-launch do-not-resolve enable-recovery fwd-mpirun-port get-stack-traces hetero-nodes "
       "index-argv-by-rank "
       "leave-session-attached merge-stderr-to-stdout nooversubscribe novm output-proctable q quiet "
       "report-bindings "
       "report-child-jobs-separately report-state-on-timeout set-cwd-to-session-dir show-progress tag-output "
       "timestamp-output v verbose xml",
       none, 0},
  });
  return options;
}

const std::map<std::string, LaunchOption>& hydra_options() {
  static const auto options = table({
      {"f hostfile machinefile machine", hostfile, 1},
      {"hosts host hostlist", hosts, 1},
      {"n np", ranks, 1},
      {"ppn perhost grr", ranks_per_host, 1},
      {"rr", by_host, 0},
      {"nolocal skip-launch-node", no_local, 0},
      {"genv", global_variable, 2},
      {"env", program_variable, 2},
      {"genvlist envlist", export_list, 1},
      {"genvnone envnone", export_none, 0},
      {"wdir gwdir", directory, 1},
      {"configfile", app_file, 1},
      {"launcher bootstrap", setting, 1, "HYDRA_LAUNCHER"},
      {"launcher-exec bootstrap-exec", setting, 1, "HYDRA_LAUNCHER_EXEC"},
      {"bootstrap-exec-args", setting, 1, "HYDRA_LAUNCHER_EXTRA_ARGS"},
      {"iface", setting, 1, "HYDRA_IFACE"},
      {"localhost", setting, 1, "HYDRA_LOCALHOST"},
      {"branch-count", setting, 1, "I_MPI_HYDRA_BRANCH_COUNT"},
      {"rmk topolib bind-to binding map-by membind demux prepend-pattern outfile-pattern errfile-pattern "
       "outfile errfile "
       "nameserver order-nodes usize gpus-per-proc s path gpath umask gumask genvexcl envexcl gtool",
       none, 1},
      {"genvall envall enable-x disable-x verbose v info print-all-exitcodes print-rank-map profile "
       "prepend-rank l "
       "disable-auto-cleanup disable-hostname-propagation pmi-port ordered-output check_mpi trace aps",
       none, 0},
  });
  return options;
}

const std::map<std::string, LaunchOption>& srun_options() {
  static const auto options = table({
      {"F nodefile", hostfile, 1},
      {"w nodelist", hosts, 1},
      {"x exclude", excluded_hosts, 1},
      {"N nodes", host_count, 1},
      {"n ntasks", ranks, 1},
      {"ntasks-per-node tasks-per-node", ranks_per_host, 1},
      {"O overcommit", oversubscribe, 0},
      {"D chdir", directory, 1},
      {"bcast", sends_program, 0},
      {"A account c cpus-per-task C constraint cpu-bind cpu_bind m distribution e error export G gpus "
       "gpus-per-node "
       "gpus-per-task gpu-bind gres hint i input J job-name jobid mem mem-bind mem-per-cpu mpi "
       "ntasks-per-core "
       "ntasks-per-socket o output p partition q qos r relative reservation t time threads-per-core W wait",
       none, 1},
      {"exact exclusive K kill-on-bad-exit k no-kill l label overlap s oversubscribe propagate pty Q quiet u "
       "unbuffered v verbose",
       none, 0},
  });
  return options;
}

}  // namespace

const std::map<std::string, LaunchOption>& launch_options(LauncherKind kind) {
  if (kind == LauncherKind::slurm) return srun_options();
  return kind == LauncherKind::mpich || kind == LauncherKind::intel ? hydra_options() : open_mpi_options();
}

}  // namespace cc
