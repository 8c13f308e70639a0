// srun's options, and what Slurm says about itself.
#include "installation.hpp"
#include "open_mpi_parameters.hpp"
#include "starters/slurm/starter.hpp"

namespace cc::starters::slurm {
namespace {

Grammar grammar() {
  using enum Meaning;
  return {
      .options =
          {
              {"F nodefile", hostfile, 1},
              {"w nodelist", hosts, 1},
              {"x exclude", excluded_hosts, 1},
              {"N nodes", host_count, 1},
              {"n ntasks", ranks, 1},
              {"ntasks-per-node tasks-per-node", ranks_per_host, 1},
              {"O overcommit", oversubscribe, 0},
              {"cpu-bind cpu_bind", binding, 1},
              {"D chdir", directory, 1},
              {"bcast", sends_program, 0},
              {"export", export_choice, 1},
              {"mpi", setting, 1, "SLURM_MPI_TYPE"},
              {"het-group", job_part, 1},
              {"multi-prog", rank_table, 0},
              {"r relative", first_host, 1},
              {"m distribution jobid ntasks-per-core ntasks-per-socket ntasks-per-gpu", unread, 1},
              {"c cpus-per-task C constraint G gpus gpus-per-node gpus-per-socket gpus-per-task cpus-per-gpu "
               "mem-per-gpu gres mem mem-per-cpu threads-per-core sockets-per-node cores-per-socket B "
               "extra-node-info mincpus tmp tres-per-task resources segment",
               resources, 1},
              {"A account accel-bind acctg-freq b begin cluster-constraint comment d "
               "dependency deadline delay-boot gpu-bind gres-flags hint J job-name L licenses mail-type "
               "mail-user mcs-label mem-bind msg-timeout network open-mode p partition prefer priority q qos "
               "reservation S core-spec signal switches t time time-min T threads thread-spec tres-bind W "
               "wait wckey extra treewidth",
               none, 1},
              {"contiguous exact exclusive K kill-on-bad-exit k no-kill overlap s oversubscribe propagate E "
               "preserve-env quit-on-interrupt resv-ports I immediate nice spread-job use-min-nodes X "
               "disable-status external-launcher wait-for-children whole oom-kill-step stepmgr "
               "consolidate-segments spread-segments",
               none, 0},
              {"l label Q quiet u unbuffered v verbose", cosmetic, 0},
              {"e error o output", output_pattern, 1},
              {"i input epilog task-epilog prolog profile bcast-exclude slurmd-debug bb bbf cpu-freq "
               "gpu-freq power ignore-signals mem-update",
               side_effect, 1},
              {"pty compress send-libs reboot x11", side_effect, 0},
              {"task-prolog", prolog, 1},
              {"container container-id container-image container-name container-type", container, 1},
              {"M clusters uid gid", no_trial, 1},
              {"async parsable test-only H hold Z no-allocate h help usage V version", no_trial, 0},
          },
      .owner = "srun",
      .like_getopt = true,
      .takes_abbreviations = true,
      .programs_have_own_parts = true,
      .bare_host_has_one_slot = false,
      .default_mapping = "node",
      .option_variables = {{"SLURM_EXPORT_ENV", "export"},
                           {"SLURM_OVERCOMMIT", "overcommit"},
                           {"SLURM_CONTAINER", "container"},
                           {"SRUN_CONTAINER", "container"},
                           {"SLURM_TASK_PROLOG", "task-prolog"},
                           {"SLURM_WORKING_DIR", "chdir"}}};
}

// Whether Open MPI 4's components for Slurm's own libraries may be installed.
bool may_have_slurm_plug_ins(const Launcher& launcher) {
  const std::string prefix = dir_name(launcher.home);
  Strings folders{prefix + "/lib/openmpi", prefix + "/lib64/openmpi"};
  for (const auto& architecture : Root().glob(prefix + "/lib/*-linux-gnu"))
    folders.push_back(architecture + "/openmpi/lib/openmpi3");
  for (const auto& folder : folders)
    if (!Root().glob(folder + "/mca_pmix_*").empty())
      return !Root().glob(folder + "/mca_pmix_s[12].so").empty();
  return true;
}

void examine(Launcher& launcher, const Scheduler& scheduler) {
  if (scheduler.name != "slurm") return;
  const std::string configured =
      word_after(after(run({{"scontrol", "show", "config"}}, 5s).out, "\nMpiDefault"), "=");
  launcher.facts[default_pmi] = configured == "(null)" ? "none" : configured;
  const Output listed = run({{"srun", "--mpi=list"}}, 5s);
  launcher.facts[installed_pmis] = shorten(join(split(listed.out + listed.err), " "), 300);
  if (may_have_slurm_plug_ins(launcher)) launcher.facts[has_slurm_plug_ins] = "maybe";
}

}  // namespace

std::vector<StarterKind> kinds() {
  const Strings variables =
      split("SLURM_NTASKS SLURM_NPROCS SLURM_MPI_TYPE SLURM_HOSTFILE I_MPI_PMI_LIBRARY I_MPI_PMI");
  return {{.name = "slurm",
           .make = [](const Job& job) -> std::unique_ptr<Starter> { return std::make_unique<Srun>(job); },
           .grammar = grammar(),
           .commands = {"srun"},
           .examine = examine,
           .settings = {variables, {}, {}},
           .setting_files = open_mpi_files,
           .facts = {{default_pmi, TextKind::word},
                     {installed_pmis, TextKind::word},
                     {has_slurm_plug_ins, TextKind::word}}}};
}

}  // namespace cc::starters::slurm
