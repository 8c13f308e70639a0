#include "cli/job_builder.hpp"

#include <unistd.h>

#include <filesystem>

#include "clustercheck/digest.hpp"
#include "clustercheck/host_range.hpp"
#include "clustercheck/resolver.hpp"
#include "hosts/host_list.hpp"
#include "launcher/launch_line.hpp"
#include "launcher/models.hpp"

namespace cc {
namespace {

constexpr std::size_t largest_hostfile = 64U << 20U;

// The names, of `names`, that resolve to one of the head's addresses. One getent call answers for
// all; only if it shows such an address is the list halved to find the names.
Strings resolve_aliases(const Strings& names, const Machine& head) {
  if (names.empty()) return {};
  Strings argv{"getent", "ahostsv4", "--"};
  append(argv, names);
  const Strings lines = split(run({argv}, 1s, 16U << 20U).out, "\n");
  if (std::none_of(lines.begin(), lines.end(),
                   [&](const auto& line) { return head.owns(before(line, " ")); }))
    return {};
  if (names.size() == 1) return names;
  const auto middle = names.begin() + std::ssize(names) / 2;
  Strings aliases = resolve_aliases({names.begin(), middle}, head);
  append(aliases, resolve_aliases({middle, names.end()}, head));
  return aliases;
}

class JobBuilder {
 public:
  explicit JobBuilder(const Options& options) : options_(options) {}

  Job build() {
    job_.mode = options_.image   ? Mode::image
                : options_.local ? Mode::local
                : options_.lint  ? Mode::lint
                                 : Mode::cluster;
    const bool one_machine = job_.mode == Mode::image || job_.mode == Mode::local;
    job_.head_hostname = head_.hostname;
    if (!options_.user.empty()) require_plain(options_.user, "user name");
    if (!one_machine) allocation_ = read_allocation();
    job_.scheduler = allocation_.scheduler;
    // The list comes before the launcher is asked, so that bad input is refused at once.
    HostList list = one_machine ? only_the_head() : named_hosts();
    find_launcher();
    if (list.hosts().empty()) list = hosts_of_launch();
    for (const auto& hosts : options_.excluded) append(job_.excluded, expand_hosts(hosts));
    list.remove(job_.excluded);
    if (list.hosts().empty()) throw Error("no hosts are left to check");
    number_hosts(list);
    match_allocation();
    choose_transport();
    job_.mesh = options_.mesh == "auto" ? MeshMode::automatic : enum_named<MeshMode>(options_.mesh);
    job_.timeout_ms = static_cast<int>(options_.timeout * 1000);
    job_.keep_key_exchange = options_.keep_kex;
    job_.token = random_token();
    job_.keeps_record = !options_.save.empty() || !options_.baseline.empty() || !options_.config.empty();
    if (!options_.root.empty()) job_.image_root = image_root();
    if (!options_.checks_dir.empty()) job_.site_checks = load_site_checks(options_.checks_dir);
    return std::move(job_);
  }

 private:
  std::string image_root() const {
    const auto root = Root().resolve(options_.root);
    if (!root || !Root(*root).exists("/etc"))
      throw Error("{}: not the root of an image: it has no etc", options_.root);
    return *root;
  }

  HostList only_the_head() {
    head_only_ = true;
    HostList list;
    list.add({"localhost", {}, {}, "", 0, 0});
    return list;
  }

  HostList read_hostfile(const std::string& path) {
    if (path == "-" && options_.exec)
      throw Error("--exec leaves standard input to the job, so the hostfile cannot be -");
    Strings allocated;
    for (const auto& host : allocation_.hosts.hosts()) allocated.push_back(host.name);
    job_.hostfile.path = path == "-" ? "stdin" : path;
    HostList list = parse_hostfile(read_input(path, largest_hostfile), job_.hostfile.path, allocated);
    if (list.hosts().empty()) throw Error("{}: it names no hosts", job_.hostfile.path);
    job_.hostfile.quirks = list.quirks;
    return list;
  }

  HostList named_hosts() {
    if (!options_.hostfile.empty()) return read_hostfile(options_.hostfile);
    HostList list = parse_host_option(options_.host_lists);
    if (list.hosts().empty() && !options_.host_lists.empty()) throw Error("-w names no hosts");
    if (list.hosts().empty() && options_.launch.empty() && job_.scheduler == Scheduler::none)
      throw Error("name a hostfile, or use -w HOSTS or --local; see clustercheck --help");
    return list;
  }

  void find_launcher() {
    const std::string command =
        options_.launch.empty() ? "" : look_through_launcher(options_.launch).command.front();
    if (job_.mode != Mode::image) job_.launcher = detect_launcher(command, wanted_launcher(options_));
    job_.head_settings = read_settings(setting_sources(job_.launcher));
    if (!command.empty()) {
      if (job_.launcher.kind == LauncherKind::none && options_.mpi == "auto")
        throw Error("{} {}; put mpirun, mpiexec or srun right after --, or name its kind with --mpi", command,
                    Root().which(command, search_path()) ? "is not a launcher that clustercheck knows"
                                                         : "is not on the PATH");
      line_ = parse_launch_line(
          options_.launch, job_.launcher,
          {[](const std::string& word) { return Root().which(word, search_path() + ":.").has_value(); },
           [](const std::string& path) { return read_input(path, 1U << 20U); },
           [](const std::string& word) { return Root().read(word, 0) && !Root().is_executable(word); }});
      job_.launch = line_.launch;
    }
    std::error_code unreadable;
    job_.launch.directory = std::filesystem::current_path(unreadable);
    // Launchers pass on the shell's spelling, which may go through a link that also exists on the nodes.
    if (const auto shown = environment("PWD");
        shown.starts_with("/") && Root().resolve(shown) == job_.launch.directory)
      job_.launch.directory = shown;
    if (job_.launcher.kind == LauncherKind::openmpi4 || job_.launcher.kind == LauncherKind::openmpi5) {
      const std::string account(trim(run({{"getent", "passwd", std::to_string(getuid())}}, 2s).out));
      job_.head_shell = account.empty() ? head_.shell : account.substr(account.rfind(':') + 1);
    }
  }

  HostList hosts_of_launch() {
    HostList list;
    job_.excluded = line_.excluded;
    for (const auto& word : line_.host_words) {
      Host host = parse_host_word(word);
      if (!host.slots && !word.ends_with(":*") && job_.launcher.kind != LauncherKind::slurm &&
          job_.scheduler == Scheduler::none)
        host.slots = 1;
      list.add(host);
    }
    if (!list.hosts().empty()) return list;
    job_.hostfile = line_.hostfile;
    std::string path = job_.hostfile.path;
    if (path.empty() && job_.has_launch_line()) path = make_model(job_)->default_hostfile();
    if (!path.empty()) return read_hostfile(path);
    if (job_.scheduler == Scheduler::none && job_.launcher.kind == LauncherKind::slurm)
      throw Error("outside an allocation srun's nodes are not known yet; run this inside salloc or sbatch");
    if (job_.scheduler == Scheduler::none) return only_the_head();
    for (const auto& host : allocation_.hosts.hosts())
      if (!has(line_.excluded, host.name) && std::ssize(list.hosts()) < line_.host_count.value_or(most_hosts))
        list.add(host);
    return list;
  }

  Strings head_aliases(const HostList& list, const LauncherModel& model) const {
    Strings own{lower(head_.hostname)};
    for (const auto& line : read_hosts_file())
      if (head_.owns(line.address))
        for (const auto& name : line.names) own.push_back(lower(name));
    Strings aliases;
    Strings others;
    for (const auto& host : list.hosts()) {
      if (has(own, lower(host.name)))
        aliases.push_back(host.name);
      else if (!is_address(host.name) && !model.is_local(host, head_, {}))
        others.push_back(host.name);
    }
    if (model.resolves_aliases() && model.uses_ssh() && job_.mode == Mode::cluster && others.size() <= 4096)
      append(aliases, resolve_aliases(others, head_));
    return aliases;
  }

  // The file's reader cannot know that two names are one host to the launcher.
  void note_repeated_slots(const Host& host) {
    auto& quirks = job_.hostfile.quirks;
    const auto has_syntax = [&](Syntax syntax) {
      return std::any_of(quirks.begin(), quirks.end(),
                         [&](const Quirk& quirk) { return quirk.syntax == syntax; });
    };
    if (has_syntax(Syntax::slots_key) && !has_syntax(Syntax::repeated_slots))
      quirks.push_back({Syntax::repeated_slots,
                        host.line,
                        text("{} is this machine, like {}", host.name, job_.head_spellings.front()),
                        1,
                        {host.name}});
  }

  void number_hosts(const HostList& list) {
    const auto model = make_model(job_);
    const Strings& aliases = job_.head_aliases = head_aliases(list, *model);
    job_.hosts = {{head_.hostname, {}, {}, "", 0, 0}};
    for (Host host : list.hosts()) {
      const bool local = model->is_local(host, head_, aliases) || host.name == environment("SLURMD_NODENAME");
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
    if (job_.scheduler == Scheduler::none) return;
    std::map<std::string, const Host*> allocated;
    for (const auto& host : allocation_.hosts.hosts())
      allocated[host.name] = allocated[lower(first_label(host.name))] = &host;
    for (const HostId id : job_.listed) {
      Host& host = job_.hosts[id];
      const Host* match = nullptr;
      for (const auto& name : {host.name, lower(first_label(host.name)),
                               id == head_id ? lower(first_label(head_.hostname)) : ""})
        if (match == nullptr && allocated.contains(name)) match = allocated[name];
      if (match == nullptr) job_.outside_allocation.push_back(host.name);
      if (match != nullptr && !host.slots) host.slots = match->slots;
      if (match != nullptr && match->name != host.name) host.node_name = match->name;
    }
  }

  void choose_transport() {
    const auto model = make_model(job_);
    const bool in_slurm_job = job_.scheduler == Scheduler::slurm &&
                              !(environment("SLURM_JOB_ID") + environment("SLURM_JOBID")).empty();
    if (options_.transport == "srun" && !in_slurm_job && job_.mode == Mode::cluster)
      throw Error("--transport srun needs a Slurm job; run it inside salloc or sbatch");
    const bool by_default =
        in_slurm_job && options_.ssh.empty() && !model->uses_ssh() && Root().which("srun", search_path());
    job_.transport = options_.transport == "srun" || (options_.transport == "auto" && by_default)
                         ? TransportKind::srun
                         : TransportKind::ssh;
    job_.remote_shell = options_.ssh.empty() ? model->remote_shell() : split_command(options_.ssh);
    if (job_.remote_shell.empty()) throw Error("--ssh names no command");
    const bool logs_in =
        job_.mode == Mode::cluster && job_.transport == TransportKind::ssh && job_.host_count() > 1;
    if (logs_in && !options_.ssh.empty() && !Root().which(job_.remote_shell.front(), search_path()))
      throw Error("--ssh: {} is not on the PATH", job_.remote_shell.front());
    if (options_.ssh.empty()) job_.remote_shell_origin = model->remote_shell_origin();
  }

  const Options& options_;
  Job job_;
  Machine head_ = describe_this_machine();
  Allocation allocation_;
  LaunchLine line_;
  bool head_only_ = false;  // nobody named a host
};

}  // namespace

std::optional<LauncherKind> wanted_launcher(const Options& options) {
  return options.mpi == "auto" ? std::nullopt : std::optional(enum_named<LauncherKind>(options.mpi));
}

Job build_job(const Options& options) { return JobBuilder(options).build(); }

}  // namespace cc
