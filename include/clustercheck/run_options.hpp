// How the hosts are to be checked, as far as the checks and a saved run need to know.
#pragma once

#include "lib/net/mesh.hpp"
#include "lib/process/process.hpp"

namespace cc {

enum class TransportKind { ssh, steps, tasks };
constexpr const char* value_names(TransportKind /*kind*/) { return "ssh, srun, qrsh"; }

struct SiteCheck {
  std::string name;
  std::string content;  // never saved
  CC_FIELDS(name)
};

struct RunOptions {
  TransportKind transport = TransportKind::ssh;
  Marked<TextKind::remark, Strings> remote_shell;
  std::string remote_shell_origin;  // the launcher's setting that chose it, and where that is set
  bool keep_key_exchange = false;
  MeshMode mesh = MeshMode::automatic;
  int timeout_ms = 0;           // for one login
  bool keeps_record = false;    // also gather the attributes that no check compares
  bool asks_for_nodes = false;  // also check that the hosts work as the scheduler's nodes
  bool samples_stacks = false;
  bool is_watching = false;  // then a job that advances is not sampled
  std::string image_root;
  OwnWord<> wanted_mpi;            // for an image or --local, what --mpi says
  FilePath baselines_launcher;     // for an image, the mpirun that the baseline describes
  int image_trial_timeout_ms = 0;  // for an image, --timeout if its MPIs are to be launched
  Strings expected_mounts;
  std::vector<SiteCheck> site_checks;
  Strings unrunnable_site_checks;  // programs in --checks-dir that are not executable
  CC_FIELDS(transport, remote_shell, remote_shell_origin, keep_key_exchange, mesh, timeout_ms, keeps_record,
            asks_for_nodes, samples_stacks, is_watching, image_root, wanted_mpi, baselines_launcher,
            expected_mounts, site_checks, unrunnable_site_checks, image_trial_timeout_ms)
  CC_SAVED_AS("asks_for_nodes=asks_slurm")

  bool precedes_launch = false;   // --exec; never saved
  Strings named_programs;         // by --program, just as they were typed; never saved
  std::string token;              // proves that a connection belongs to this run; never saved
  std::string_view stack_helper;  // the program that --stacks sends to the hosts

  // The time limit of one task. It is above the three seconds that the kernel waits for an ARP answer.
  Millis round_limit() const { return Millis(std::max(3500, timeout_ms / 5 * 2)); }
};

}  // namespace cc
