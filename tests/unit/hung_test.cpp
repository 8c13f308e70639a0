// --hung: reading what hosts show, and judging simulated jobs.
#include "hung/host.hpp"
#include "hung/wording.hpp"
#include "launchers/line/live_line.hpp"
#include "lib/ssh/openssh.hpp"
#include "report/report.hpp"
#include "schedulers/slurm/slurm.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"

using namespace cc;
using namespace cc::checks;

namespace {

// Four ranks on each host, which run and send nothing unless a test changes them.
class SimulatedJob {
 public:
  explicit SimulatedJob(int hosts) : simulation(hosts), hosts_(hosts) {
    Job& job = simulation.snapshot.job;
    job.launch.argv = {"mpirun", "./app"};
    job.running.emplace();
    job.running->process = launcher_id;
    job.running->name = "mpirun";
    job.running->age_s = 7200;
    simulation.respond = std::bind_front(&SimulatedJob::answer, this);
  }

  Simulation simulation;
  std::function<void(hung::Member&, bool is_second_look)> change_rank = [](auto&&...) {};
  std::function<void(HostId, hung::Sight&)> change_sight = [](auto&&...) {};

  std::function<void(hung::Stack&)> change_stack = [](auto&&...) {};

  void sample(std::function<std::string(int rank)> call_of) {
    simulation.snapshot.options.samples_stacks = true;
    call_of_ = std::move(call_of);
  }

  // Each finding of at least a warning, with its culprits.
  std::string verdict() {
    Strings lines;
    for (const Finding& finding : simulation.run().findings)
      if (finding.severity != Severity::note)
        lines.push_back(text("{} {} {}", name_of(finding.severity), finding.code,
                             fold_hosts(simulation.snapshot.job.names_of(finding.hosts))));
    return std::string(trim(join(lines, "; ")));
  }

 private:
  static constexpr int launcher_id = 9, ranks_per_host = 4;

  std::optional<Value> answer(HostId host, const Task& task) const {
    hung::Sight sight;
    hung::Stacks stacks;
    sight.announced_size = hosts_ * ranks_per_host;
    const hung::Part part = host == head_id ? hung::Part::launcher : hung::Part::daemon;
    sight.members.push_back({.part = part, .id = launcher_id, .name = "orted"});
    for (int rank = host * ranks_per_host; rank < (host + 1) * ranks_per_host; ++rank) {
      sight.members.push_back({.part = hung::Part::rank,
                               .id = 100 + rank,
                               .name = "app",
                               .rank = rank,
                               .activity = hung::Activity::running});
      change_rank(sight.members.back(), task.key.ends_with("again"));
      if (!call_of_) continue;
      stacks.stacks.push_back({100 + rank, call_of_(rank), "_ZN6solver4stepEi", !call_of_(rank).empty()});
      change_stack(stacks.stacks.back());
    }
    change_sight(host, sight);
    stacks.traffic = sight.traffic;
    if (task.operation == hung::look.name) return encode(sight);
    if (task.operation == hung::sample_stacks.name) return encode(stacks);
    return std::nullopt;
  }

  int hosts_;
  std::function<std::string(int)> call_of_;
};

IpAddress address_of_simulated(HostId host) {
  return IpAddress::v4(0x0a000001U + static_cast<std::uint32_t>(host));
}

std::string verdict_on_calls(const Strings& calls_of_first_ranks, const std::string& call_of_others) {
  SimulatedJob job(4);
  job.sample([&](int rank) {
    return rank < std::ssize(calls_of_first_ranks) ? calls_of_first_ranks[rank] : call_of_others;
  });
  return job.verdict();
}

std::string frames(const std::string& state, const Strings& symbols_and_files) {
  std::string printed;
  for (const auto& frame : symbols_and_files)
    printed += text("frame\t{}\t0x10\t{}\n", state, replace_all(frame, " ", "\t"));
  return printed + "end\n";
}

}  // namespace

TEST_CASE("hung: a daemon's command line names its launcher") {
  const hung::CallbackPoint head{{"head", "10.0.0.1", "fd00::1"}, {40019}};
  for (const char* line :
       {"orted -mca orte_hnp_uri \"31.0;tcp://172.17.0.1,10.0.0.1:40019\"",
        "prted prterun-head-9@0.0;tcp6://[fd00::1]:40019:64", "proxy --control-port head:40019 --rmk",
        "proxy --upstream-host head --upstream-port 40019"})
    CHECK_MESSAGE(hung::names_callback(line, head), line);
  for (const char* line :
       {"proxy --control-port head:4001", "proxy --control-port head:400190",
        "orted -mca orte_node_regex head,node1 -mca orte_hnp_uri 31.0;tcp://10.0.0.11:40019",
        "prted prterun-head-40019@0.0;tcp://10.0.0.1:1024:24"})
    CHECK_FALSE_MESSAGE(hung::names_callback(line, head), line);
}

TEST_CASE("hung: the host of a login") {
  CHECK_EQ(destination_of_login(split("/usr/bin/ssh -x -o BatchMode=yes -qp 22 -lann ann@node2 orted")),
           "node2");
  CHECK_EQ(destination_of_login(split("srun node2")), "");
}

TEST_CASE("hung: the MPI call and its caller") {
  const auto position = [](const Strings& stack) {
    const hung::Stack read = hung::read_samples(frames("1", stack));
    return read.call + " from " + read.function;
  };
  CHECK_EQ(position({"poll /lib/libc.so.6", "? /lib/libucp.so.0", "PMPI_Wait /lib/libmpi.so.40",
                     "PMPI_Recv /lib/libmpi.so.40", "solve /app", "main /app"}),
           "MPI_Recv from solve");
  CHECK_EQ(position({"mpi_allreduce_f08ts_ /lib/libmpichfort.so.12", "mpi_exchange_ /app"}),
           "MPI_Allreduce from mpi_exchange_");
  CHECK_EQ(position({"ompi_comm_split_f /lib/libmpi_mpifh.so.40", "? /bin/app"}),
           "MPI_Comm_split from app+0x10");
  CHECK_EQ(position({"? /lib/libmpi.so.12", "solve /app"}), "the MPI library from solve");
  CHECK_EQ(position({"exp /lib/libm.so.6", "solve /app"}), " from solve");
}

TEST_CASE("hung: a rank is still only if its caller's state stays") {
  const Strings stack{"MPI_Recv /lib/libmpi.so.12", "solve /app"};
  const std::string three = frames("1", stack) + frames("1", stack) + frames("1", stack);
  CHECK(hung::read_samples(three + frames("1", stack)).is_still);
  CHECK_FALSE(hung::read_samples(three).is_still);
  CHECK(hung::read_samples(three + "frame\t7\t0x1\t?\t/lib/libucs.so\ndiscard\n" + frames("1/5", stack))
            .is_still);
  CHECK(hung::read_samples(frames("1/4", stack) + frames("1/5", stack)).has_left_a_call);
  const hung::Stack looping = hung::read_samples(three + frames("2", stack));
  CHECK((!looping.is_still && looping.has_left_a_call));
  CHECK_EQ(hung::read_samples("obstacle\tptrace is refused\n").obstacle, "ptrace is refused");
}

TEST_CASE("hung: a rank that copies data is not still, and one in its event loop is") {
  const auto is_still_below = [](const std::string& caller) {
    const std::string sample =
        frames("1", {"? /lib/libc.so.6", caller, "PMPI_Recv /lib/libmpi.so.40", "solve /app"});
    return hung::read_samples(sample + sample + sample + sample).is_still;
  };
  CHECK(is_still_below("event_base_loop /lib/libevent_core-2.1.so.7"));
  CHECK(is_still_below("? /lib/libevent_core-2.1.so.7"));
  CHECK(is_still_below("opal_libevent2022_event_base_loop /lib/libopen-pal.so.40"));
  CHECK_FALSE(is_still_below("? /lib/libopen-pal.so.40"));
  CHECK_FALSE(is_still_below("mca_btl_vader_sendi /lib/openmpi/mca_btl_vader.so"));
}

TEST_CASE("hung: Hydra's lists are joined again") {
  const auto restored = [](const char* line) {
    return join(restore_line({split(line), {}}, "/bin/mpiexec.hydra", {"env"}).words, " ");
  };
  CHECK_EQ(restored("/bin/sh mpirun -hosts n1 2 env n3 1 -n 4 ./app"),
           "mpirun -hosts n1:2,env,n3:1 -n 4 ./app");
  CHECK_EQ(restored("/bin/sh mpirun -hosts n1 n2 sleep 5"), "mpirun -hosts n1,n2 sleep 5");
}

TEST_CASE("hung: what scontrol prints") {
  const auto jobs = schedulers::slurm::parse_jobs(
      "JobId=12 ArrayJobId=10 JobName=a JobState=FAKE UserId=ann(1000) JobState=RUNNING Reason=None "
      "BatchHost=n1\n");
  REQUIRE(jobs.size() == 1);
  CHECK((jobs[0].id == "12" && jobs[0].state == "RUNNING" && jobs[0].uid == 1000 && jobs[0].is_of_array));
  const auto steps =
      schedulers::slurm::parse_steps("StepId=10_2.3 UserId=1000 NodeList=n[1-2] SrunHost:Pid=n1:30\n");
  REQUIRE(steps.size() == 1);
  CHECK((steps[0].step == "3" && steps[0].nodes == "n[1-2]" && steps[0].srun_process == 30));
}

TEST_CASE("hung: only a wait that lasts is an error, and only in a job that does not advance") {
  const auto verdict = [](Awaited what, bool lasts, bool others_send, bool others_write) {
    SimulatedJob job(3);
    job.change_rank = [&](hung::Member& member, bool is_second_look) {
      if (member.rank == 5 && (lasts || !is_second_look)) member.waits = {{member.id, "app", what}};
      member.writes = others_write && member.rank == 0;
    };
    job.change_sight = [&](HostId, hung::Sight& sight) {
      if (others_send) sight.traffic.busy_peers = {address_of_simulated(1)};
    };
    return job.verdict();
  };
  CHECK_EQ(verdict(Awaited::file_system, true, false, false), "error hung.file-system node00001");
  CHECK_EQ(verdict(Awaited::file_system, false, false, false), "");
  CHECK_EQ(verdict(Awaited::file_system, true, true, false), "");
  CHECK_EQ(verdict(Awaited::lock, true, false, true), "");
  CHECK_EQ(verdict(Awaited::fifo, true, false, true), "warning hung.fifo node00001");
  CHECK_EQ(verdict(Awaited::continuation, true, true, false), "warning hung.stopped node00001");
  CHECK_EQ(verdict(Awaited::answer, true, false, false), "");
}

TEST_CASE("hung: a stuck connection is blamed on the common end, or folded into its cause") {
  SimulatedJob job(5);
  job.change_rank = [](hung::Member& member, bool) {
    if (member.rank / 4 != 2)
      member.waits = {{member.id, "app", Awaited::connection, address_of_simulated(2), 1024}};
  };
  SUBCASE("no check knows the cause") { CHECK_EQ(job.verdict(), "error hung.connection node00002"); }
  SUBCASE("a firewall") {
    job.simulation.fate = [](HostId, const tcp::Dial& dial) {
      return dial.peer == 2 ? tcp::Fate::dropped : tcp::Fate::ok;
    };
    CHECK_EQ(job.verdict(), "error tcp.blocked node00002");
  }
}

TEST_CASE("hung: a job that exchanges messages passes, whatever the rules say") {
  SimulatedJob job(5);
  job.simulation.fate = [](HostId, const tcp::Dial& dial) {
    return dial.peer == 2 ? tcp::Fate::dropped : tcp::Fate::ok;
  };
  job.change_sight = [](HostId, hung::Sight& sight) { sight.traffic.busy_peers = {address_of_simulated(1)}; };
  const Outcome outcome = job.simulation.run();
  REQUIRE(outcome.findings.size() == 1);
  CHECK((outcome.verdict == Status::pass && outcome.findings[0].code == "tcp.blocked"));
}

TEST_CASE("hung: absent ranks are a fault only if they are waited for") {
  const auto verdict = [](hung::Activity others, const HostIds& emptied) {
    SimulatedJob job(4);
    job.change_rank = [&](hung::Member& member, bool) { member.activity = others; };
    job.change_sight = [&](HostId host, hung::Sight& sight) {
      if (has(emptied, host)) sight.members.resize(1);
    };
    return job.verdict();
  };
  CHECK_EQ(verdict(hung::Activity::running, {2}), "");
  CHECK_EQ(verdict(hung::Activity::awaiting_launcher, {2}), "error hung.not-started node00002");
  CHECK_EQ(verdict(hung::Activity::awaiting_launcher, {0, 2}), "error hung.not-started");
}

TEST_CASE("hung: ranks that all stay in calls are a deadlock, unless one can go on") {
  CHECK_EQ(verdict_on_calls({"MPI_Recv"}, "MPI_Barrier"), "error hung.deadlock head");
  CHECK_EQ(verdict_on_calls({"MPI_Bcast"}, "MPI_Allreduce"), "error hung.deadlock head");
  CHECK_EQ(verdict_on_calls(Strings(8, "MPI_Recv"), "MPI_Barrier"), "error hung.deadlock head,node00001");
  CHECK_EQ(verdict_on_calls({}, "MPI_Recv"), "error hung.deadlock");
  CHECK_EQ(verdict_on_calls({}, "MPI_Alltoall"), "error hung.deadlock");
  CHECK_EQ(verdict_on_calls({""}, "MPI_Barrier"), "");
  CHECK_EQ(verdict_on_calls({"MPI_File_write"}, "MPI_Barrier"), "");
  CHECK_EQ(verdict_on_calls({"MPI_Test"}, "MPI_Barrier"), "");
  CHECK_EQ(verdict_on_calls({"MPI_Send", "MPI_Recv"}, "MPI_Barrier"), "error hung.deadlock head");
  CHECK_EQ(verdict_on_calls({"MPI_File_open"}, "MPI_Barrier"), "warning hung.deadlock head");
  CHECK_EQ(verdict_on_calls({}, "MPI_Finalize"), "warning hung.deadlock");
}

TEST_CASE("hung: what else could end a wait makes it a warning") {
  const auto verdict = [](const std::function<void(hung::Stack&)>& change) {
    SimulatedJob job(2);
    job.sample([](int) { return "MPI_Waitall"; });
    job.change_stack = change;
    return job.verdict();
  };
  const auto with_thread = [&](hung::Threads threads, hung::ThreadLevel level) {
    return verdict([&](hung::Stack& stack) {
      std::tie(stack.threads, stack.thread_level) = {threads, level};
    });
  };
  const std::string warning = "warning hung.deadlock";
  CHECK_EQ(verdict([](hung::Stack& stack) { stack.uses_gpu = true; }), warning);
  CHECK_EQ(verdict([](hung::Stack& stack) { stack.device = "/dev/cxi0"; }), warning);
  CHECK_EQ(verdict([](hung::Stack& stack) { stack.resident_bytes = 1 << 30; }), warning);
  CHECK_EQ(verdict([](hung::Stack& stack) { stack.hides_shared_memory = true; }), warning);
  CHECK_EQ(with_thread(hung::Threads::beat, hung::ThreadLevel::serial), "error hung.deadlock");
  CHECK_EQ(with_thread(hung::Threads::work, hung::ThreadLevel::serial), warning);
  CHECK_EQ(with_thread(hung::Threads::nap, hung::ThreadLevel::unknown), warning);
  CHECK_EQ(with_thread(hung::Threads::nap, hung::ThreadLevel::multiple), "");
  CHECK_EQ(with_thread(hung::Threads::work, hung::ThreadLevel::unknown), "");
}

TEST_CASE("hung: RDMA traffic is progress on all hosts, and a doubt beside stacks that stand still") {
  SimulatedJob job(3);
  std::vector<std::int64_t> packets{9000, 9000, 9000};
  job.change_sight = [&](HostId host, hung::Sight& sight) {
    sight.traffic = {.uses_rdma = true, .rdma_packets_per_s = packets[host]};
  };
  SUBCASE("all hosts") { CHECK(job.simulation.run().running_job->state == JobState::advancing); }
  SUBCASE("a neighbour on one host") {
    packets = {0, 9000, 0};
    CHECK(job.simulation.run().running_job->state == JobState::quiet);
  }
  SUBCASE("with stacks") {
    job.sample([](int) { return "MPI_Waitall"; });
    CHECK_EQ(job.verdict(), "warning hung.deadlock");
  }
  SUBCASE("idle ports") {
    packets = {0, 2, 0};
    job.sample([](int) { return "MPI_Waitall"; });
    CHECK_EQ(job.verdict(), "error hung.deadlock");
  }
}

TEST_CASE("hung: a heartbeat to a monitor on another host is no progress") {
  SimulatedJob job(3);
  job.change_sight = [](HostId host, hung::Sight& sight) {
    if (host == 2) sight.traffic.busy_peers = {address_of_simulated(head_id)};
  };
  CHECK(job.simulation.run().running_job->state == JobState::quiet);
}

TEST_CASE("hung: functions have their names in the source") {
  for (const auto& [symbol, name] : Variables{{"__halo_mod_MOD_exchange", "halo_mod::exchange"},
                                              {"halo_mod_mp_exchange_", "halo_mod::exchange"},
                                              {"_QMhalo_modPexchange", "halo_mod::exchange"},
                                              {"exchange_", "exchange"},
                                              {"solve.constprop.0", "solve"},
                                              {"libpetsc.so.3+0x10", "libpetsc.so.3+0x10"},
                                              {"_Z4sendIdEvRSt6vectorIT_SaIS1_EE", "send"},
                                              {"_ZN4GridIdE4haloB5cxx11Ev.isra.0", "Grid::halo"},
                                              {"_ZN6SolverclEi", "Solver::operator()"}})
    CHECK_EQ(hung::readable_name(symbol), name);
}

TEST_CASE("hung: a rank in its own reduction is not still, even if that sleeps") {
  const std::string sample =
      frames("1", {"usleep /lib/libc.so.6", "merge /app", "PMPI_Reduce /lib/libmpi.so.40", "solve /app"});
  CHECK_FALSE(hung::read_samples(sample + sample + sample + sample).is_still);
}

TEST_CASE("hung: a spawned process does not lend its stack to the rank of the same number") {
  SimulatedJob job(1);
  job.sample([](int rank) { return rank == 0 ? "" : "MPI_Recv"; });
  job.change_rank = [](hung::Member& member, bool) { member.rank = 0; };
  CHECK_EQ(job.verdict(), "");
}

TEST_CASE("hung: the report on 10,000 ranks fits one screen") {
  SimulatedJob job(2500);
  job.simulation.snapshot.job.launch.argv.clear();
  job.change_rank = [](hung::Member& member, bool) {
    if (member.rank % 1000 == 17)
      member.waits = {{member.id, "app", Awaited::fifo, {}, 0, text("/scratch/{}.fifo", member.rank)}};
  };
  job.sample([](int rank) { return rank % 1000 == 17 ? "" : rank % 7 == 0 ? "MPI_Recv" : "MPI_Barrier"; });
  const std::string report = render_text(job.simulation.snapshot.job, job.simulation.run(), {.width = 80});
  CAPTURE(report);
  CHECK(contains(report, "now       rank 17 on node00004 waits to open /scratch/17.fifo"));
  CHECK(contains(report, "more are in MPI_Barrier, called"));
  CHECK(contains(report, "solver::step"));
  CHECK_LE(std::ranges::count(report, '\n'), 24);
}
