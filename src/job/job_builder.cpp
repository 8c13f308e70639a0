#include "job/job_builder.hpp"

#include <unistd.h>

#include <filesystem>

#include "clustercheck/starter.hpp"
#include "job/image_root.hpp"
#include "job/scheduler_nodes.hpp"
#include "launchers/detect.hpp"
#include "lib/base/digest.hpp"
#include "lib/net/resolver.hpp"
#include "trial/record/image_trial.hpp"

namespace cc {
namespace {

// The names that resolve to one of the head's addresses.
Strings resolve_aliases(const Strings& names, const Machine& head, const std::string& database) {
  return pick_names(names, database, 1s, [&](const Output& found) {
    const auto is_of_head = [&](const std::string& line) { return head.owns(before(line, " ")); };
    return any_in(split(found.out, "\n"), is_of_head) ? Share::some : Share::none;
  });
}

bool is_a_stream(const std::string& hostfile) {
  return hostfile.starts_with("/dev/") || !Root().read(hostfile, 0);
}

bool is_own_node(const std::string& name) {
  return any_in(all_schedulers(), [&](const Scheduler& scheduler) {
    return scheduler.steps != nullptr && name == environment(scheduler.steps->variables.node);
  });
}

constexpr int patience_with_images = 30;

class JobBuilder {
 public:
  explicit JobBuilder(const Options& options) : options_(options) {}

  Draft build() {
    job_.mode = options_.image   ? Mode::image
                : options_.local ? Mode::local
                : options_.lint  ? Mode::lint
                                 : Mode::cluster;
    const bool one_machine = job_.mode == Mode::image || job_.mode == Mode::local;
    draft_.is_of_running_job = options_.hung;
    job_.head_hostname = head_.hostname;
    job_.user = environment("USER").empty() ? environment("LOGNAME") : environment("USER");
    draft_.options.timeout_ms = static_cast<int>(options_.login_limit().count());
    if (!options_.user.empty()) as_bad_usage([&] { require_plain(options_.user, "user name"); });
    job_.files = read_job_files(options_);
    if (!one_machine && options_.partitions.empty()) allocation_ = read_allocation();
    job_.scheduler = allocation_.scheduler;
    draft_.head.allocation_file = allocation_.file;
    draft_.head.job_id = own_job_id();
    // The list is read before the launcher is asked, so that bad input is refused at once.
    HostList list = one_machine || options_.is_here_only ? only_the_head() : named_hosts();
    find_launcher();
    if (list.hosts().empty() && draft_.head.out_of_service.empty()) {
      list = hosts_of_launch(line_, allocation_, draft_);
      if (list.hosts().empty() && !job_.is_in_allocation()) list = only_the_head();
      note_unread_job();
    }
    if (options_.exec && has(draft_.inputs, "-"))
      throw BadUsage("--exec leaves standard input to the job, so the hostfile cannot be -");
    leave_out_excluded(list);
    number_hosts(list);
    if (!options_.launcher_in_image.empty()) give_head_all_ranks();
    match_allocation();
    if (options_.is_here_only) job_.hosts[head_id].slots = job_.hosts[head_id].cpus = most_slots;
    ask_for_nodes();
    choose_transport();
    try_transport();
    draft_.options.mesh = options_.mesh == "auto" ? MeshMode::automatic : enum_named<MeshMode>(options_.mesh);
    draft_.options.keep_key_exchange = options_.keep_kex;
    draft_.options.precedes_launch = options_.exec;
    draft_.options.named_programs = options_.programs;
    draft_.options.token = random_token();
    draft_.options.keeps_record =
        !options_.save.empty() || !options_.baseline.empty() || !options_.config.empty();
    if (one_machine) draft_.options.wanted_mpi = options_.mpi;
    // There is no login to wait for, and an image may be large and on a slow disk.
    if (job_.mode == Mode::image) draft_.options.timeout_ms *= patience_with_images;
    if (!options_.root.empty()) draft_.options.image_root = find_image_root(options_.root);
    draft_.circumstances.has_hostfile_on_stream =
        job_.has_launch_line() && any_in(draft_.inputs, is_a_stream);
    note_job_files();
    return std::move(draft_);
  }

 private:
  void note_unread_job() {
    const Scheduler* around = scheduler_without_hosts();
    if (around != nullptr && head_only_)
      job_.launch.unseen.push_back(
          text("clustercheck cannot read the hosts of a {} job, so only this one was checked. To "
               "check the others over ssh, type: clustercheck -w \"$({})\"",
               around->title, around->hosts_command));
  }

  void note_job_files() {
    job_.files.has_arguments =
        any_in(job_.launch.programs, [](const Program& program) { return !program.arguments.empty(); });
    append(draft_.inputs, needs_named_like_outputs(options_, job_));
  }

  // That this machine has few cores, or no network, is not the image's fault.
  void give_head_all_ranks() {
    job_.hosts[head_id].slots = job_.launch.ranks_per_host = ranks_in_image;
    draft_.circumstances.has_only_loopback = head_.interfaces.empty();
    job_.launch.unbound = head_.cores < ranks_in_image;
  }

  HostList only_the_head() {
    head_only_ = true;
    HostList list;
    list.add({"localhost", {}, {}, "", 0, 0});
    return list;
  }

  std::vector<Node> read_nodes() const {
    return scheduler_with(&Scheduler::node_states)
        .node_states->read(options_.partitions, options_.login_limit());
  }

  HostList partition_hosts() {
    nodes_ = read_nodes();
    for (const auto& name : partitions_without_nodes(nodes_, options_.partitions))
      add_once(draft_.head.dead_partitions, name);
    HostList list;
    for (const Node& node : nodes_) {
      if (condition_of(node).is_out_of_service)
        draft_.head.out_of_service.push_back(node);
      else
        list.add({node.hostname, std::max(node.cpus, 1), {}, "", 0, 0});
    }
    return list;
  }

  // A partition may be wholly out of service, as during maintenance. That leaves an empty list.
  void leave_out_excluded(HostList& list) {
    job_.excluded = line_.excluded;
    append(job_.excluded, as_bad_usage([&] { return expand_host_lists(options_.excluded); }));
    const std::size_t listed = list.hosts().size();
    list.remove(job_.excluded);
    draft_.circumstances.leaves_out_hosts =
        job_.has_launch_line() && !options_.excluded.empty() && list.hosts().size() < listed;
    const std::set<std::string> excluded(job_.excluded.begin(), job_.excluded.end());
    std::erase_if(draft_.head.out_of_service,
                  [&](const Node& node) { return excluded.contains(node.hostname); });
    for (const Node& node : draft_.head.out_of_service) job_.excluded.push_back(node.hostname);
    if (list.hosts().empty() && draft_.head.out_of_service.empty()) throw Error("no hosts are left to check");
  }

  HostList named_hosts() {
    if (!options_.partitions.empty()) return partition_hosts();
    if (!options_.hostfile.empty()) return read_hostfile(options_.hostfile, allocation_, draft_);
    HostList list = parse_host_option(options_.host_lists);
    if (list.hosts().empty() && !options_.host_lists.empty()) throw Error("-w names no hosts");
    if (list.hosts().empty() && options_.launch.empty() && !allocation_.problem.empty())
      throw Error("{}", allocation_.problem);
    if (!list.hosts().empty() || !options_.launch.empty() || job_.is_in_allocation()) return list;
    if (const Scheduler* around = scheduler_without_hosts())
      throw Error(
          "clustercheck cannot read the hosts of a {} job. To check them over ssh, type: clustercheck -w "
          "\"$({})\"",
          around->title, around->hosts_command);
    throw Error("name a hostfile, or use -w HOSTS or --local; see clustercheck --help");
  }

  void find_launcher() {
    draft_.line = read_launch(options_, draft_);
    job_.launch = line_.launch;
    // Only the launcher knows whether it reads that file even so.
    if (!allocation_.problem.empty() && job_.has_launch_line())
      job_.launch.left_to_trial.push_back(allocation_.variable + ", whose file cannot be read");
    std::error_code unreadable;
    job_.launch.directory = std::filesystem::current_path(unreadable);
    // Launchers pass on the shell's spelling, which may go through a link that also exists on the nodes.
    if (const auto shown = environment("PWD");
        shown.starts_with("/") && Root().resolve(shown) == job_.launch.directory)
      job_.launch.directory = shown;
    for (const PlaneKind& plane : all_planes())
      if (plane.examine != nullptr && job_.mode != Mode::image) plane.examine(job_);
    job_.head_settings = read_settings(setting_sources(job_));
    if (make_starter(job_)->daemon().prefix_applies) {
      const std::string account(trim(run({{"getent", "passwd", std::to_string(getuid())}}, 2s).out));
      draft_.head.head_shell = account.empty() ? head_.shell : account.substr(account.rfind(':') + 1);
    }
  }

  Strings head_aliases(const HostList& list, const Starter& starter) const {
    Strings own{lower(head_.hostname)};
    for (const auto& line : read_hosts_file())
      if (head_.owns(line.address))
        for (const auto& name : line.names) own.push_back(lower(name));
    Strings aliases;
    Strings others;
    for (const auto& host : list.hosts()) {
      if (has(own, lower(host.name)))
        aliases.push_back(host.name);
      else if (!is_address(host.name) && !starter.is_local(host, head_, {}))
        others.push_back(host.name);
    }
    if (starter.habits.resolves_aliases && starter.uses_ssh() && job_.mode == Mode::cluster &&
        others.size() <= 4096)
      append(aliases,
             resolve_aliases(others, head_,
                             starter.has_ipv6() && head_.has_family(IpFamily::v6) ? "ahosts" : "ahostsv4"));
    return aliases;
  }

  // The file's reader cannot know that two names are one host to the launcher.
  void note_repeated_slots(const Host& host) {
    auto& syntax_uses = job_.hostfile.syntax_uses;
    const auto has_syntax = [&](Syntax syntax) {
      return any_in(syntax_uses, [&](const SyntaxUse& use) { return use.syntax == syntax; });
    };
    if (!has_syntax(Syntax::slots_key) || has_syntax(Syntax::repeated_slots)) return;
    const std::string source = text("{} is this machine, like {}", host.name, job_.head_spellings.front());
    syntax_uses.push_back({Syntax::repeated_slots, host.line, source, 1, {host.name}});
  }

  void number_hosts(const HostList& list) {
    const auto starter = make_starter(job_);
    const Strings& aliases = draft_.head.head_aliases = head_aliases(list, *starter);
    job_.hosts = {{head_.hostname, {}, {}, "", 0, 0}};
    for (Host host : list.hosts()) {
      const bool local = starter->is_local(host, head_, aliases) || is_own_node(host.name);
      if (host.user.empty() && !local) host.user = options_.user;
      if (!local) {
        job_.listed.push_back(job_.host_count());
        job_.hosts.push_back(host);
        continue;
      }
      job_.head_spellings.push_back(host.name);
      Host& head = job_.hosts[head_id];
      if (job_.head_spellings.size() == 1) {
        job_.listed.push_back(head_id);
        head = host;
      } else {
        if (host.slots && host.line > 0) note_repeated_slots(host);
        head.name = head_.hostname;
        head.slots = std::min(most_slots, head.slots.value_or(1) + host.slots.value_or(1));
      }
    }
    if (head_only_) job_.head_spellings = {job_.hosts[head_id].name = head_.hostname};
  }

  void match_allocation() {
    if (!job_.is_in_allocation()) return;
    std::map<std::string, const Host*> allocated;
    for (const auto& host : allocation_.hosts.hosts())
      allocated[host.name] = allocated[lower(first_label(host.name))] = &host;
    for (const HostId id : job_.listed) {
      Host& host = job_.hosts[id];
      const Host* match = nullptr;
      for (const auto& name : {host.name.plain(), lower(first_label(host.name)),
                               id == head_id ? lower(first_label(head_.hostname)) : ""})
        if (match == nullptr && allocated.contains(name)) match = allocated[name];
      if (match == nullptr) draft_.head.outside_allocation.push_back(host.name);
      if (match == nullptr) continue;
      if (!host.slots) host.slots = match->slots;
      if (match->name != host.name) host.node_name = match->name;
      host.cpus = match->cpus;
      host.part = match->part;
    }
  }

  // A launch, or a step in a job, shows by itself whether the scheduler works.
  void ask_for_nodes() {
    const bool is_for_scheduler = options_.mpi != "auto" &&
                                  !make_starter(job_)->habits.own_scheduler.empty() &&
                                  !job_.has_launch_line();
    draft_.options.asks_for_nodes = (!options_.partitions.empty() || is_for_scheduler) &&
                                    (job_.mode == Mode::cluster || job_.mode == Mode::local);
    if (!draft_.options.asks_for_nodes) return;
    try {
      if (nodes_.empty()) nodes_ = read_nodes();
    } catch (const Error& error) {
      draft_.head.scheduler_problem = error.what();
    }
    match_nodes(nodes_, job_);
  }

  bool travels_by_steps(const Starter& starter) const {
    const Scheduler& own = scheduler_of(job_);
    const bool can_start = own.steps != nullptr && !own.own_job().empty() && own.steps->obstacle().empty();
    if (const Scheduler* wanted = scheduler_with_command(options_.transport)) {
      if ((wanted != &own || !can_start) && job_.mode == Mode::cluster)
        throw BadUsage("--transport {} needs a {} job; run it inside {}", options_.transport, wanted->title,
                       join(wanted->submit_commands, " or "));
      return true;
    }
    return options_.transport == "auto" && can_start && options_.ssh.empty() && !starter.uses_ssh() &&
           Root().which(own.steps->command, search_path_of_tools());
  }

  bool travels_by_tasks(const Starter& starter, const Strings& remote_shell) const {
    const TaskShell* own = scheduler_of(job_).task_shell;
    for (const Scheduler& scheduler : all_schedulers())
      if (scheduler.task_shell != nullptr && scheduler.task_shell->command == options_.transport &&
          scheduler.task_shell != own && job_.mode == Mode::cluster)
        throw BadUsage("--transport {} needs a parallel job of {}", options_.transport, scheduler.title);
    if (own == nullptr || scheduler_of(job_).own_job().empty()) return false;
    if (options_.transport == own->command || base_name(remote_shell.front()) == own->command) return true;
    return options_.transport == "auto" && options_.ssh.empty() && !starter.uses_ssh();
  }

  void require_plain_remote_shell(const RemoteShell& shell) const {
    if (environment(found_launcher_variable).empty() || options_.is_here_only ||
        (shell.origin.empty() && shell.extra_arguments.empty()))
      return;
    if (shell.command.size() != 1 || !is_system_program(shell.command.front()))
      throw UnnamedRemoteShell("that would run the remote shell which the launch chooses");
  }

  void choose_transport() {
    const auto starter = make_starter(job_);
    require_plain_remote_shell(starter->remote_shell());
    Strings& shell = draft_.options.remote_shell =
        options_.ssh.empty() ? starter->remote_shell().command : options_.ssh_words;
    if (shell.empty()) throw BadUsage("--ssh names no command");
    draft_.options.transport = travels_by_steps(*starter)          ? TransportKind::steps
                               : travels_by_tasks(*starter, shell) ? TransportKind::tasks
                                                                   : TransportKind::ssh;
    // ssh is tried where a task is refused.
    if (draft_.options.transport == TransportKind::tasks) shell = RemoteShell().command;
    const bool logs_in =
        job_.mode == Mode::cluster && draft_.options.transport == TransportKind::ssh && job_.host_count() > 1;
    if (logs_in && !options_.ssh.empty() && !Root().which(draft_.options.remote_shell.front(), search_path()))
      throw BadUsage("--ssh: {} is not on the PATH", draft_.options.remote_shell.front());
    if (options_.ssh.empty()) draft_.options.remote_shell_origin = starter->remote_shell().origin;
  }

  void try_transport() {
    if (job_.mode != Mode::cluster || options_.hung) return;
    if (draft_.options.transport == TransportKind::steps)
      draft_.head.broken_tool = bypass_library_path(steps_of(job_).command);
    else if (job_.host_count() > 1 && base_name(draft_.options.remote_shell.front()) == "ssh")
      draft_.head.broken_tool = bypass_library_path(draft_.options.remote_shell.front());
  }

  const Options& options_;
  Draft draft_;
  Job& job_ = draft_.job;
  Machine head_ = describe_this_machine();
  Allocation allocation_;
  std::vector<Node> nodes_;
  const LaunchLine& line_ = draft_.line;
  bool head_only_ = false;  // nobody named a host
};

}  // namespace

std::string Draft::read(const std::string& path, std::size_t limit) const {
  const bool is_descriptor = path == "-" || starts_with_any(path, {"/dev/stdin", "/dev/fd/", "/proc/"});
  if (is_of_running_job && (is_descriptor || (Root().exists(path) && !Root().read(path, 0))))
    throw Error("{} is not a regular file, so it can be read only once", path);
  return read_input(path, limit);
}

Draft build_job(const Options& options) { return JobBuilder(options).build(); }

}  // namespace cc
