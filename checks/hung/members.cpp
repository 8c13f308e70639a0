// Finding one job's processes among the user's.
#include <unistd.h>

#include "hung/host.hpp"
#include "lib/ssh/openssh.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc::checks::hung {
namespace {

using Processes = std::vector<ProcessEntry>;

// Intel MPI's daemon executes another program, and only its connection then shows whose it is.
std::set<std::string> connections_to(const std::vector<CallbackPoint>& callbacks) {
  std::set<std::string> inodes;
  for (const SocketEntry& socket : callbacks.empty() ? std::vector<SocketEntry>{} : tcp_sockets())
    for (const CallbackPoint& callback : callbacks)
      if (has(callback.ports, socket.remote_port) && has(callback.names, socket.remote.to_text()))
        inodes.insert(socket.inode);
  return inodes;
}

bool is_in_step(const ProcessEntry& process, const Identity& identity) {
  const Variables variables = process.environment();
  return value_of(variables, identity.names.job) == identity.job.id &&
         value_of(variables, identity.names.step) == identity.job.step;
}

// The processes from which all others of the job descend on this host.
Processes find_roots(const Identity& identity, const Processes& all) {
  const RunningJob& job = identity.job;
  const std::set<std::string> connections = connections_to(identity.callbacks);
  const auto calls_back = [&](const ProcessEntry& process) {
    const std::string line = join(process.words(), " ");
    return any_in(identity.callbacks, [&](const auto& callback) { return names_callback(line, callback); }) ||
           (!connections.empty() && any_in(socket_inodes_of(process.id),
                                           [&](const auto& inode) { return connections.contains(inode); }));
  };
  Processes roots;
  for (const ProcessEntry& process : all) {
    if (!process.is_wholly_ours() || process.has_ended || is_ssh_master(process.id)) continue;
    const bool is_launcher = identity.is_head && process.id == job.process && process.started == job.started;
    if (is_launcher || (job.step.empty() ? calls_back(process) : is_in_step(process, identity)))
      roots.push_back(process);
  }
  return roots;
}

// A daemon may inherit such variables, as from the job step that started it. So a rank is a process whose
// variables differ from its parent's.
std::string rank_marks_in(const Variables& variables) {
  std::string marks;
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PMI_FD", "PMIX_NAMESPACE"})
    if (variables.contains(name)) marks += text("{}={} ", name, variables.at(name));
  return marks;
}

int rank_number_in(const Variables& variables, const Identity& identity) {
  const Strings names = identity.job.step.empty() ? split("OMPI_COMM_WORLD_RANK PMI_RANK PMI_ID PMIX_RANK")
                                                  : Strings{identity.names.task};
  for (const auto& name : names)
    if (const auto number = to_integer(value_of(variables, name)); number >= 0 && number < most_ranks)
      return static_cast<int>(*number);
  return 0;
}

// Behind scripts and container runtimes, the program is the first process with an MPI library, or else the
// last one that was started.
void put_program_first(Unit& rank) {
  Processes& processes = rank.processes;
  if (processes.size() == 1 && rank.member.part != Part::rank) return;
  auto program = std::ranges::find_if(processes, [](const ProcessEntry& process) {
    return contains(Root().read(process.file("maps")).value_or(""), "/libmpi");
  });
  rank.member.has_mpi = program != processes.end();
  if (!rank.member.has_mpi) --program;
  std::iter_swap(processes.begin(), program);
  rank.member.id = processes.front().id;
  rank.member.name = processes.front().name;
}

class Sorter {
 public:
  explicit Sorter(const Identity& identity) : identity_(identity), job_(identity.job) {}

  // Its parent, if that belongs to the job, must have been added.
  void add(const ProcessEntry& process) {
    if (process.has_ended) {
      census.ended_logins += one_of(process.name, {"ssh", "rsh"}) ? 1 : 0;
      return;
    }
    const auto parent = unit_of_.find(process.parent);
    const Unit* above = parent == unit_of_.end() ? nullptr : &census.units[parent->second];
    if (above != nullptr && above->member.part == Part::rank) {
      unit_of_[process.id] = parent->second;
      if (process.is_wholly_ours()) census.units[parent->second].processes.push_back(process);
      return;
    }
    Unit unit{{.id = process.id, .name = process.name}, {process}};
    const bool is_ours = process.is_wholly_ours();
    if (is_ours) {
      unit.variables = process.environment();
      unit.member.destination = destination_of_login(process.words());
    }
    // A process that has just ended has no ids either.
    const bool is_readable = access(process.file("environ").c_str(), R_OK) == 0;
    unit.member.is_closed = is_readable ? !is_ours : errno == EACCES;
    unit.member.part = part_of(unit, above);
    if (unit.member.part == Part::rank) unit.member.rank = rank_number_in(unit.variables, identity_);
    unit_of_[process.id] = census.units.size();
    census.units.push_back(std::move(unit));
  }

  Census census;

 private:
  Part part_of(const Unit& unit, const Unit* above) const {
    if (job_.is_script) return Part::script;
    const bool is_below_launcher = above != nullptr && above->member.part == Part::launcher;
    if ((identity_.is_head && unit.member.id == job_.process) ||
        (is_below_launcher &&
         one_of(unit.member.name, {identity_.step_command, "mpiexec.hydra", "mpiexec", "prterun"})))
      return Part::launcher;
    if (above == nullptr) return job_.step.empty() ? Part::daemon : Part::rank;
    const std::string marks = rank_marks_in(unit.variables);
    if (!marks.empty() && marks != rank_marks_in(above->variables)) return Part::rank;
    return unit.member.destination.empty() ? Part::daemon : Part::login;
  }

  const Identity& identity_;
  const RunningJob& job_;
  std::map<pid_t, std::size_t> unit_of_;
};

}  // namespace

// Open MPI writes tcp://10.0.0.1,10.1.0.1:40019 or tcp6://[fd00::1]:40019, and Hydra head:40019.
bool names_callback(std::string_view line, const CallbackPoint& callback) {
  for (const auto& word : split(replace_all(line, " --upstream-port ", ":"), " \"';/")) {
    for (const int port : callback.ports) {
      const auto end = (word + ":").find(text(":{}:", port));
      const Strings hosts = end == std::string::npos ? Strings{} : split(word.substr(0, end), ",[]");
      if (any_in(hosts, [&](const std::string& host) { return has(callback.names, host); })) return true;
    }
  }
  return false;
}

Census find_members(const Identity& identity) {
  const Processes all = list_processes();
  Sorter sorter(identity);
  for (const ProcessEntry& process : families_of(find_roots(identity, all), all)) sorter.add(process);
  for (Unit& unit : sorter.census.units) put_program_first(unit);
  return std::move(sorter.census);
}

}  // namespace cc::checks::hung
