#include "simulation.hpp"

#include <numeric>

#include "checks/registry.hpp"
#include "cpu/facts.hpp"
#include "dns/facts.hpp"
#include "image/facts.hpp"
#include "launchers/detect.hpp"
#include "lib/base/digest.hpp"
#include "limits/facts.hpp"
#include "mpi/facts.hpp"
#include "paths/facts.hpp"
#include "ssh/facts.hpp"
#include "system/facts.hpp"
#include "verdict/judge.hpp"

namespace cc {
namespace {

using namespace checks;

IpAddress address_of(HostId host) { return IpAddress::v4(0x0a000001U + static_cast<std::uint32_t>(host)); }
std::string name_for(HostId host) { return host == head_id ? "head" : text("node{:05}", host); }

Machine machine_of(HostId host) {
  const Cidr own{address_of(host), 16};
  return {name_for(host),
          short_digest(name_for(host)),
          "mpi",
          "/home/mpi",
          "/bin/bash",
          1000,
          1000,
          64,
          64,
          {{"eth0", {own}, true, 1500}},
          {},
          {{own.network(), "eth0", false}},
          {}};
}

// The facts that are the same on every host.
const std::map<std::string, Value>& common_facts() {
  static const std::map<std::string, Value> facts{
      {cpu::read_topology.name,
       encode(cpu::Topology{"x86_64", "Simulated CPU", {"avx2"}, 2, 2, 64, 64, 1, 1, "", 64, 64, 64})},
      {dns::read_setup.name, encode(dns::Setup{"files dns", "same", {"10.0.255.254"}})},
      {dns::ask_servers.name,
       encode(dns::ServerAnswers{{{"10.0.255.254", "", dns::ServerState::answers, {}}}})},
      {ssh::read_setup.name,
       encode(ssh::Setup{true, "same", "same", Strings{"HashKnownHosts yes"}, Strings{"UsePAM yes"}, {}})},
      {tcp::open_listeners.name, encode(tcp::Ports{1024, 40000})},
      {mpi::inspect_binary.name,
       encode(Binary{Presence::runnable, "/usr/bin/orted", "same", "", {"libc.so.6"}, {}, {"4.1.4"}})},
      {image::read_installation.name,
       encode(image::Installation{"Open MPI 4.1.4", "/usr/bin/orterun", {"orted same"}})},
      {paths::examine_directory.name, encode(paths::Directory{true, true, true, false, 1 << 30})},
      {limits::read_limits.name, encode(limits::Limits{65536, {}, {}, 8 << 20})},
      {checks::system::read_image.name, encode(checks::system::Image{"Simulated OS", "2.36", true})},
  };
  return facts;
}

}  // namespace

Simulation::Simulation(int hosts, const std::string& launcher) : workloads_(hosts) {
  Job& job = snapshot.job;
  job.head_hostname = "head";
  job.head_spellings = {"head"};
  job.launcher = {launcher, launcher, "4.1.4", "/usr/bin/mpirun", "/usr/bin", "ch4:ucx", "/etc/openmpi"};
  job.launch.directory = "/home/mpi";
  snapshot.options.remote_shell = {"ssh"};
  snapshot.options.timeout_ms = 10000;
  snapshot.options.keeps_record = true;
  for (HostId host = 0; host < hosts; ++host) {
    const std::string name = name_for(host);
    job.hosts.push_back({name, 4, {}, "", 0, host + 1});
    job.listed.push_back(host);
    Login& login = snapshot.evidence.logins.emplace_back();
    login.reach = Reach::reached;
    login.via = host == head_id ? Via::local : Via::ssh;
    if (host == head_id) continue;
    login.target.name = login.setup.hostname = login.setup.key_name = name;
    login.setup.port = 22;
    login.setup.user_known_hosts = {"/home/mpi/.ssh/known_hosts", "/home/mpi/.ssh/known_hosts2"};
    login.setup.global_known_hosts = {"/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"};
    login.log.stage = SshStage::authenticated;
    login.log.address = address_of(host).to_text();
    login.log.key_type = "ssh-ed25519";
    login.log.fingerprint = "SHA256:" + to_base64(sha256(name));
  }
}

Value Simulation::answer(HostId host, const Task& task) const {
  const std::string& operation = task.operation;
  const auto look_up = [](const std::string& name) {
    return Lookup{name,
                  {address_of(static_cast<HostId>(to_integer(after(name, "node")).value_or(0))).to_text()},
                  "",
                  false,
                  false};
  };
  if (const auto own = respond ? respond(host, task) : std::nullopt) return *own;
  if (common_facts().contains(operation)) return common_facts().at(operation);
  if (operation == machine_operation.name) return encode(machine_of(host));
  if (operation == checks::system::read_kernel.name)
    return encode(checks::system::Kernel{"6.1.0", "performance", "always", 257000 + host % 97});
  if (operation == checks::system::read_clock.name) return encode(checks::system::Time{1'000'000 + host});
  if (operation == ssh::try_login.name)
    return encode(ssh::PeerLogin{decode<ssh::PeerLoginArguments>(task.arguments).peer, {}});
  if (operation == tcp::find_parent.name)
    return encode(look_up(decode<tcp::CallbackName>(task.arguments).name));
  if (operation == dns::look_up.name) {
    dns::Lookups found;
    for (const auto& name : decode<dns::Names>(task.arguments).names) found.lookups.push_back(look_up(name));
    return encode(found);
  }
  if (operation == ssh::screen_keys.name) {
    ssh::Screening screening;
    for (const auto& key : decode<ssh::ScreenArguments>(task.arguments).peers)
      screening.peers.push_back({key.peer, ssh::Trust::known});
    return encode(screening);
  }
  if (operation != tcp::dial_peers.name) return encode(NoArguments{});
  tcp::Attempts made;
  for (const auto& dial : decode<tcp::DialArguments>(task.arguments).dials)
    made.attempts.push_back({dial.peer,
                             dial.purpose,
                             dial.from,
                             dial.to,
                             dial.bulk,
                             fate ? fate(host, dial) : tcp::Fate::ok,
                             dial.from.empty() ? address_of(host) : IpAddress{},
                             {},
                             {}});
  return encode(made);
}

void Simulation::perform(const Task& task) {
  const std::size_t size = task.arguments.dump().size();
  for (const HostId host : task.hosts) {
    if (snapshot.evidence.login(host).reach != Reach::reached) continue;
    Value facts = answer(host, task);
    if (alter) alter(host, task.operation, facts);
    task.validate(facts);
    const std::int64_t now = task.timed ? 1'000'000 + host : 0;
    snapshot.evidence.results[task.key][host] = {
        Ending::answered, known_.emplace(facts.dump(), facts).first->second, "", now, now};
    if (host != head_id) largest_workload = std::max(largest_workload, workloads_[host] += size);
  }
}

int Simulation::perform_rounds(const std::function<Tasks(const Cluster&, int round)>& plan) {
  const auto starter = make_starter(snapshot.job);
  const Cluster cluster(snapshot, *starter);
  for (int round = 0;; ++round) {
    const Tasks tasks = plan(cluster, round);
    if (tasks.empty()) return round;
    for (const auto& planned : tasks) perform(planned);
  }
}

Outcome Simulation::run() {
  const auto starter = make_starter(snapshot.job);
  HostIds hosts(snapshot.job.hosts.size());
  std::iota(hosts.begin(), hosts.end(), 0);
  perform(task(machine_operation, hosts));
  Strings names;
  for (const auto& [name, check] : all_checks()) {
    if (check.info().phase == Phase::measuring && !measures) continue;
    if (check.info().needs_script || (check.info().needs_running_job && !snapshot.job.running)) continue;
    snapshot.checks[names.emplace_back(name)] = check.info().facts_version;
    rounds[name] = perform_rounds(std::bind_front(&Check::plan, &check));
  }
  return judge(snapshot, *starter, names, {}, {Config{}});
}

}  // namespace cc
