// The options of mpirun. An option that only the other major version has counts as another launcher's.
#include "starters/open_mpi/starter.hpp"

namespace cc::starters::open_mpi {
namespace {

using enum Meaning;

std::vector<LaunchOption> options_of_both() {
  return {
      {"hostfile machinefile default-hostfile", hostfile, 1},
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
      {"mca gmca", parameter, 2},
      {"am tune", parameter_file, 1},
      {"x", export_variable, 1},
      {"prefix", prefix, 1},
      {"noprefix", no_prefix, 0},
      {"wdir wd", directory, 1},
      {"s preload-binary", sends_program, 0},
      {"allow-run-as-root", allow_root, 0},
      {"app", app_file, 1},
      {"max-restarts personality rank-by stdin", none, 1},
      {"bind-to-core bycore byslot disable-recovery enable-recovery hetero-nodes leave-session-attached "
       "merge-stderr-to-stdout nooversubscribe report-child-jobs-separately",
       none, 0},
      {"timeout", cosmetic, 1},
      {"continuous debug-daemons display-allocation display-devel-map display-map get-stack-traces "
       "output-proctable report-bindings report-state-on-timeout show-progress tag-output timestamp-output v "
       "verbose xml",
       cosmetic, 0},
      {"report-pid", output_file, 1},
      {"preload-files xterm", side_effect, 1},
      {"debug debug-daemons-file", side_effect, 0},
      {"do-not-launch dvm h help V version", no_trial, 0},
      {"rankfile", rankfile, 1},
      {"add-hostfile", added_hostfile, 1},
      {"add-host", added_hosts, 1},
      {"cpus-per-proc cpus-per-rank", cores_per_rank, 1},
      {"launch-agent", setting, 1, "orte_launch_agent"},
      {"npersocket ppr path cpu-list cpu-set max-vm-size", unread, 1},
  };
}

std::vector<LaunchOption> options_of_version_4() {
  return {
      {"cf cartofile ompi-server", none, 1},
      {"bind-to-socket do-not-resolve enable-instant-on-support fwd-mpirun-port index-argv-by-rank "
       "use-regexp",
       none, 0},
      {"d debug-devel display-devel-allocation display-diffable-map display-topo q quiet", cosmetic, 0},
      {"report-uri xml-file", output_file, 1},
      {"output-filename", output_folder, 1},
      {"debugger report-events", side_effect, 1},
      {"tv", side_effect, 0},
      {"hnp", no_trial, 1},
      {"rf", rankfile, 1},
      {"set-cwd-to-session-dir novm", unread, 0},
  };
}

std::vector<LaunchOption> options_of_version_5() {
  return {
      {"omca gomca prtemca pmixmca gpmixmca", parameter, 2},
      {"amca", parameter_file, 1},
      {"set-env", export_variable, 1},
      {"display forward-signals gpu-support initial-errhandler memory-alloc-kinds pmix-prefix pset "
       "stream-buffering tmpdir with-ft",
       none, 1},
      {"display-comm display-comm-finalize no-aggregate-help", none, 0},
      {"display-topo spawn-timeout", cosmetic, 1},
      {"output output-filename output-directory", output_everywhere, 1},
      {"report-uri runtime-options rtos", side_effect, 1},
      {"stop-on-exec stop-in-init stop-in-app", side_effect, 0},
      {"unset-env", unread, 1},
      {"append-env prepend-env", unread, 2},
  };
}

}  // namespace

Grammar grammar(int major) {
  Grammar both{
      .options = options_of_both(), .owner = text("Open MPI {}", major), .takes_abbreviations = major == 5};
  append(both.options, major == 4 ? options_of_version_4() : options_of_version_5());
  return both;
}

}  // namespace cc::starters::open_mpi
