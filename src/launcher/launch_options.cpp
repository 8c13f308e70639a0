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
      {"am tune cf cartofile cpu-list cpu-set cpus-per-proc cpus-per-rank launch-agent max-restarts "
       "max-vm-size "
       "npersocket ompi-server path personality ppr rank-by tmpdir with-ft pset forward-signals pmix-prefix",
       none, 1},
      {"bind-to-core bind-to-socket bycore byslot disable-recovery do-not-resolve enable-recovery "
       "fwd-mpirun-port "
       "hetero-nodes index-argv-by-rank leave-session-attached merge-stderr-to-stdout nooversubscribe novm "
       "report-child-jobs-separately set-cwd-to-session-dir use-regexp",
       none, 0},
      {"display output output-filename output-directory preload-files report-events report-pid report-uri "
       "runtime-options rtos stdin timeout spawn-timeout xml-file xterm debugger",
       side_effect, 1},
      {"continuous d debug debug-daemons debug-daemons-file debug-devel display-allocation "
       "display-devel-allocation "
       "display-devel-map display-map display-topo get-stack-traces output-proctable q quiet report-bindings "
       "report-state-on-timeout show-progress stop-on-exec stop-in-init stop-in-app tag-output "
       "timestamp-output "
       "tv v verbose xml",
       side_effect, 0},
      {"do-not-launch dvm h help V version", no_trial, 0},
      {"hnp", no_trial, 1},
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
      {"rmk topolib bind-to binding map-by membind demux nameserver order-nodes usize gpus-per-proc path "
       "gpath umask "
       "gumask genvexcl envexcl cpu-bind",
       none, 1},
      {"genvall envall enable-x disable-x disable-auto-cleanup disable-hostname-propagation pmi-port "
       "silent-abort",
       none, 0},
      {"prepend-pattern outfile-pattern errfile-pattern outfile errfile s gtool gtoolfile gdb-args",
       side_effect, 1},
      {"verbose v print-all-exitcodes print-rank-map profile prepend-rank prepend-timestamp l ordered-output "
       "check_mpi check-mpi trace t aps mps gdb prot",
       side_effect, 0},
      {"h help info V version", no_trial, 0},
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
      {"A account c cpus-per-task C constraint cpu-bind cpu_bind cpu-freq m distribution export G gpus "
       "gpus-per-node "
       "gpus-per-socket gpus-per-task gpu-bind gpu-freq cpus-per-gpu mem-per-gpu gres gres-flags hint jobid "
       "mem "
       "mem-bind mem-per-cpu mpi ntasks-per-core ntasks-per-socket ntasks-per-gpu p partition q qos r "
       "relative "
       "reservation t time threads-per-core sockets-per-node cores-per-socket B extra-node-info W wait "
       "comment "
       "het-group mincpus network S core-spec thread-spec T threads tmp",
       none, 1},
      {"exact exclusive K kill-on-bad-exit k no-kill overlap s oversubscribe propagate E preserve-env "
       "resv-ports "
       "I immediate nice X disable-status",
       none, 0},
      {"e error i input o output open-mode epilog task-epilog prolog J job-name mail-type mail-user profile "
       "signal "
       "acctg-freq bcast-exclude slurmd-debug",
       side_effect, 1},
      {"l label pty Q quiet u unbuffered v verbose compress send-libs", side_effect, 0},
      {"task-prolog", prolog, 1},
      {"container container-id container-image M clusters", no_trial, 1},
      {"multi-prog test-only Z no-allocate h help usage V version", no_trial, 0},
  });
  return options;
}

}  // namespace

const std::map<std::string, LaunchOption>& launch_options(LauncherKind kind) {
  if (kind == LauncherKind::slurm) return srun_options();
  return kind == LauncherKind::mpich || kind == LauncherKind::intel ? hydra_options() : open_mpi_options();
}

}  // namespace cc
