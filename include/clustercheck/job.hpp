// The request: what is to be launched, on which hosts, and from where.
#pragma once

#include "clustercheck/launch.hpp"
#include "lib/net/address.hpp"
#include "lib/program/settings.hpp"

namespace cc {

// A host as a scheduler knows it.
struct Node {
  HostName name, hostname;
  std::string state;  // in the scheduler's words; see condition_of
  Remark reason;
  int cpus = 0, gpus = 0;
  std::int64_t memory_mib = 0;
  HostName address = {};              // that the scheduler dials, where that is not the host name
  std::int64_t spare_memory_mib = 0;  // how much less than memory_mib the scheduler accepts
  CC_FIELDS(name, hostname, state, reason, cpus, gpus, memory_mib, address, spare_memory_mib)

  Strings partitions = {};  // never saved
};

struct Host {
  HostName name;  // as written, without user@
  std::optional<int> slots, max_slots;
  UserName user;
  int port = 0;
  int line = 0;                 // where the hostfile first names it
  HostName node_name = {};      // the scheduler's name for it, where that differs
  int cpus = 0;                 // how many the scheduler has given to the job on this host
  int part = 0;                 // which part of a heterogeneous job the host belongs to
  std::string node_class = {};  // its class in the configuration file
  std::optional<Node> node = {};
  HostName address = {};  // where to log in, if the name does not resolve and the node has an address
  CC_FIELDS(name, slots, max_slots, user, port, line, node_name, cpus, part, node_class, node, address)
  CC_SAVED_AS("node=slurm")

  const std::string& login_name() const { return address.empty() ? name : address; }
  const std::string& name_in_scheduler() const { return node_name.empty() ? name : node_name; }
};

// A way of writing a host list that at least one launcher does not read as it is meant.
CC_ENUM(Syntax, bom, crlf, unended_comment, c_comment, colon_count, slots_key, login_key, hydra_user, binding,
        ifhn, unknown_key, capital_key, bare_count, several_hosts, range, exclusion, rank_line, grid_engine,
        dotted_user, ipv6, repeated_slots, max_below_slots)

// Where a hostfile uses one such syntax.
struct SyntaxUse {
  Syntax syntax = Syntax::bom;
  int line = 0;   // the first line that has it
  Remark source;  // that line's text
  int lines = 0;  // how many lines have it
  HostNames hosts;
  FilePath path = {};  // of its file, where the launch has several
  CC_FIELDS(syntax, line, source, lines, hosts, path)
};

struct Hostfile {
  FilePath path;       // empty when the hosts came from elsewhere
  std::string option;  // the launcher option that names it, if any
  std::vector<SyntaxUse> syntax_uses;
  CC_FIELDS(path, option, syntax_uses)
  CC_SAVED_AS("syntax_uses=quirks")
};

// A folder of --writes.
struct WrittenFolder {
  FilePath path;
  std::int64_t bytes = 0;  // the room that the job needs there; 0 if no size was given
  CC_FIELDS(path, bytes)
};

// What the job asks of each host that runs ranks. A relative path starts from the ranks' working directory.
struct JobFiles {
  std::vector<FilePath> needs;
  std::vector<WrittenFolder> writes;
  bool has_arguments = false;  // a program has some, so the head was asked which of them name files
  CC_FIELDS(needs, writes, has_arguments)
};

// Whether a launch's step waits for what the job's other steps hold.
struct StepQueue {
  struct Holder {
    std::string id;
    Remark name;
    HostNames nodes;
    bool is_around_us = false;
    CC_FIELDS(id, name, nodes, is_around_us)
  };
  bool is_waiting = false;      // the step in question
  std::vector<Holder> holders;  // the job's running steps
  CC_FIELDS(is_waiting, holders)

  bool waits_for_ever() const {
    return is_waiting && !holders.empty() && all_in(holders, std::mem_fn(&Holder::is_around_us));
  }
};

CC_ENUM(JobState, starting, advancing, quiet, stuck, ended)

// Another launcher of the same job, at which --hung has looked too.
struct OtherLaunch {
  int process = 0;
  JobState state = JobState::quiet;
  CC_FIELDS(process, state)
};

// What --watch remembers of its last looks.
struct Standstill {
  std::string mark;  // as in JobPicture
  std::int64_t seconds = 0;
  CC_FIELDS(mark, seconds)
};

// For --hung: the live process on the head from which the job's line, directory and environment come.
struct RunningJob {
  int process = 0;
  std::int64_t started = 0;  // as in ProcessEntry; it tells the process from a later one with that number
  std::int64_t age_s = 0;
  std::string name;
  std::vector<int> ports;  // on which the launcher awaits its daemons
  HostNames head_names;    // by which the daemons may know the head
  std::string id;          // of the scheduler's job
  std::string step;        // only if the launcher is the scheduler's own
  bool is_script = false;  // the process is a batch job's script, which runs no launcher at the moment
  StepQueue queue = {};
  std::vector<OtherLaunch> others = {};
  Standstill standstill = {};
  std::int64_t output_start = 0;  // what its standard error has before this offset is not the launcher's
  CC_FIELDS(process, started, age_s, name, ports, head_names, id, step, is_script, queue, others, standstill,
            output_start)
  CC_SAVED_AS("id=slurm_job step=slurm_step")
};

constexpr const char* no_scheduler = "none";

CC_ENUM(Mode, cluster, lint, local, image)

struct Job {
  Mode mode = Mode::cluster;
  std::vector<Host> hosts;  // the head first, listed or not
  HostIds listed;           // in the list's order
  HostNames excluded;       // by -x, or since they are out of service
  Hostfile hostfile;
  OwnWord<> scheduler = no_scheduler;  // the name of the one in whose job this runs
  Launcher launcher;
  Launch launch;
  JobFiles files;
  std::optional<RunningJob> running;
  // The shell from which the job would be launched.
  UserName user;
  HostName head_hostname;
  HostNames head_spellings;  // the entries that the launcher takes for the head
  HostSettings head_settings;
  CC_FIELDS(mode, hosts, listed, excluded, hostfile, scheduler, launcher, launch, files, running, user,
            head_hostname, head_spellings, head_settings)

  const Host& host(HostId id) const { return hosts[static_cast<std::size_t>(id)]; }
  Strings names_of(const HostIds& ids) const {
    Strings names;
    for (const HostId id : ids) names.push_back(host(id).name);
    return names;
  }
  // The entry for a new list. Nodes may call the head by its listed name, so that name cannot be localhost.
  Host listable_host(HostId id) const {
    Host entry = host(id);
    if (id == head_id && (entry.name == "localhost" || is_loopback(entry.name))) entry.name = head_hostname;
    return entry;
  }
  int host_count() const { return static_cast<int>(hosts.size()); }
  bool is_in_allocation() const { return scheduler != no_scheduler; }
  bool has_launch_line() const { return !launch.argv.empty(); }
};

}  // namespace cc
