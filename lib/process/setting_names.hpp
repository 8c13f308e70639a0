// What is known about settings by their names. Each list has shell patterns in lower case, between blanks. An
// MCA parameter goes by its bare name, also where a variable sets it.
#pragma once

namespace cc::setting_names {

// Variables, by who reads them. No others are looked at.
constexpr const char* read_at_start_up =
    "ld_* python* bash_env shellopts perl5opt perl5db gconv_path malloc_trace";
constexpr const char* read_by_launchers =
    "ompi_mca_* prte_mca_* pmix_mca_* ompi_prterun opal_output_* pmix_output_* orte_test_* hydra_* mpiexec_* "
    "i_mpi_hydra_* i_mpi_job_* slurm_* srun_*";
constexpr const char* read_by_libraries =
    "i_mpi_* mpich_* mpir_* mv2_* mvp_* ucx_* ucc_* hcoll_* fi_* psm_* psm2_* psm3_* hfi_*";

// Of the variables in read_at_start_up, search paths are harmless and two load code. The rest is noise.
constexpr const char* search_paths =
    "ld_library_path ld_run_path ld_bind_now ld_hwcap_mask ld_assume_kernel pythonpath pythonhome "
    "pythonuserbase pythonnousersite pythonsafepath pythonplatlibdir pythonutf8";
constexpr const char* loaded_code = "ld_preload ld_audit";

// The commands that a launch cannot do without.
constexpr const char* remote_shells =
    "plm_rsh_agent plm_ssh_agent pls_rsh_agent orte_rsh_agent plm_rsh_args plm_ssh_args";
constexpr const char* other_agents =
    "orte_launch_agent prte_launch_agent hydra_launcher_exec hydra_bootstrap_exec i_mpi_hydra_bootstrap_exec";
// These go to srun inside a Slurm job, and else to the remote shell.
constexpr const char* agent_arguments = "hydra_launcher_extra_args i_mpi_hydra_bootstrap_exec_extra_args";

// The options that those settings may give to srun.
constexpr const char* srun_arguments =
    "cpu-bind cpu_bind cpus-per-task distribution exact exclusive export external-launcher gpu-bind gpus* "
    "gres hint kill-on-bad-exit label mem mem-bind mem-per-* mpi network no-kill nodes ntasks* overcommit "
    "overlap oversubscribe propagate quiet threads-per-core unbuffered verbose wait whole";

constexpr const char* noise =
    "mpiexec_timeout* mpiexec_prefix_* hydra_debug hydra_topo_debug i_mpi_hydra_debug i_mpi_job_*timeout* "
    "i_mpi_mpiexec_timeout i_mpi_job_*_libs ucx_handle_errors ucx_gdb_command";

// Slurm and Intel MPI describe the job in these.
constexpr const char* descriptions =
    "slurm_job_* slurm_step* slurm_submit_* slurm_working_* slurm_remote_cwd slurm_conf* slurm_*res_* "
    "slurm_gres slurm_export_env srun_export_env slurm_jwt slurm_time_format slurm_exit_error slurm_spank_* "
    "i_mpi_info_* i_mpi_pin_*";

// Their values are files to read, scratch folders, parts of an installation, or subnets.
constexpr const char* inputs =
    "*hostfile *host_file *rankfile *_param_files *_param_file *_param_file_prefix *_envar_file_prefix "
    "*_param_file_path* *_rules_filename *_json_file* *_tuning_file *_topo_file* *_coordinates_file "
    "*_config_file ucx_config_dir i_mpi_tuning i_mpi_tuning_bin rmaps_* mapby "
    "*_tmpdir *_tmpdir_base *_no_session_dirs *_backing_directory *_backing_file* ucx_posix_dir "
    "i_mpi_shm_file_prefix_* plm_*_chdir "
    "*_component_path plm_*_pass_libpath ucx_module_dir ucx_plugin_path fi_provider_path i_mpi_*_library "
    "*_root *_home ucx_dir ucc_dir mpich_dir slurm_dir hcoll_dir *_cc *_cxx *_fc *_f77 *_f90 *_*flags "
    "*_include *_exclude *_netmask *_subnet* opal_net_private_ipv4";

constexpr const char* commands =
    "*agent* *exec *command *_cmd *debugger* *gdb* *strace* *valgrind* *_ddd *xterm* *prolog* *epilog* "
    "*tool* rtos *_rtos *runtime_options *_yarn *_aps *_mps *_report_events *ckpoint* snapc* sstore* crs "
    "crs_* slurm_bcast* slurm_send_libs slurm_stdinmode srun_input";
constexpr const char* outputs =
    "*file *filename *output *output_redirect *_dir *directory *_dest *dump *_report_uri *_report_pid *_log "
    "*_dbg *_dbg_* *_profil* *_stats *_stats_* *_trace *_trace_* i_mpi_tuning_mode i_mpi_tuning_auto* "
    "slurm_stdoutmode slurm_stderrmode srun_error";

// Harmless with any value that is no path, whatever the two lists above say.
constexpr const char* choices =
    "*_tag_output *_timestamp_output *_xml_output *_stacktrace_output "
    "hydra_launcher hydra_bootstrap hydra_rmk hydra_iface hydra_env hydra_binding hydra_mapping "
    "hydra_membind hydra_topolib hydra_demux hydra_hostname_propagation hydra_*localhost "
    "hydra_proxy_retry_count hydra_*_ssh_* hydra_launcher_autofork hydra_ip_version hydra_ppn "
    "hydra_launch_type hydra_full_error "
    "mpiexec_port* i_mpi_hydra_bootstrap i_mpi_hydra_bootstrap_autofork i_mpi_hydra_branch_count "
    "i_mpi_hydra_iface i_mpi_hydra_rmk i_mpi_hydra_topolib i_mpi_hydra_env i_mpi_hydra_demux "
    "i_mpi_hydra_hosts_group i_mpi_hydra_launch_type i_mpi_hydra_nameserver i_mpi_hydra_pmi_* "
    "i_mpi_hydra_proxy_wait i_mpi_hydra_tree_level i_mpi_hydra_unique_proxies i_mpi_hydra_uuid "
    "i_mpi_hydra_bstrap_keep_alive i_mpi_hydra_cleanup i_mpi_job_abort_signal i_mpi_job_fast_startup "
    "i_mpi_job_respect_process_placement i_mpi_job_signal_propagation i_mpi_job_context";
// Hydra turns on tools with a mere 1, so its settings pass only by name.
constexpr const char* only_by_name = "hydra_* mpiexec_* i_mpi_hydra_* i_mpi_job_* orte_test_*";

// The first words of settings whose values are keywords, as in pml=ob1, even if a program has that name.
constexpr const char* tuning_families =
    "accelerator allocator bml btl coll event fbtl fcoll fs gds grpcomm hook hwloc if io memheap memory mpi "
    "mpool mtl ompi oob op opal osc part patcher pmix pml pnet psec ptl ras rcache reachable regx rml routed "
    "rtc scoll sharedfp shmem smsc spml sshmem threads topo vprotocol "
    "fi hcoll hfi i mpich mpir mv2 mvp psm psm2 psm3 slurm srun ucc ucx";

// The variables that experiments may leave out. Of Slurm's, only those that stand for an option of srun:
// without the ones that describe the job, a launch would submit another.
constexpr const char* of_the_launch =
    "ompi_* opal_* orte_* prte_* pmix_* pmi_* hydra_* mpiexec_* i_mpi_* mpich_* mpir_* mv2_* mvp_* ucx_* "
    "ucc_* "
    "hcoll_* fi_* psm_* psm2_* psm3_* hfi_* hwloc_* rdmav_* ibv_* mlx5_* ld_library_path tmpdir display "
    "srun_* slurm_export_env slurm_cpu_bind* slurm_cpus_per_* slurm_mem_* slurm_distribution slurm_hint "
    "slurm_mpi_type slurm_gres* slurm_gpu_* slurm_gpus slurm_gpus_per_* slurm_tres_* slurm_threads* "
    "slurm_ntasks_per_* slurm_constraint slurm_exact slurm_exclusive slurm_network slurm_pmix_* slurm_pmi_* "
    "slurm_working_dir slurm_remote_cwd slurm_timelimit slurm_resv_ports slurm_umask slurm_wait "
    "slurm_core_spec slurm_thread_spec slurm_nsockets_per_node slurm_ncores_per_socket slurm_dist_* "
    "slurm_cpu_freq_req slurm_acctg_freq slurm_open_mode slurm_signal slurm_step_gres slurm_overcommit";
// Besides remote_shells, these choose the hosts or how their daemons are started.
constexpr const char* hosts_and_logins =
    "plm plm_*_no_tree_spawn routed* rml_base_radix ras ras_* *hostfile *host_file *rankfile *_dash_host "
    "ompi_prterun hydra_launcher* hydra_bootstrap* "
    "hydra_rmk i_mpi_hydra_bootstrap* i_mpi_hydra_rmk i_mpi_hydra_branch_count i_mpi_hydra_hosts_group";
constexpr const char* secrets = "*key* *token* *secret* *passw* *auth* *cred* *jwt* *cookie* *licen* *_uri*";

}  // namespace cc::setting_names
