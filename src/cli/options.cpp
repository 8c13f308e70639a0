#include "cli/options.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/outputs.hpp"
#include "report/report.hpp"
#include "report/wrap.hpp"

namespace cc {
namespace {

constexpr const char* usage =
    R"(Will my MPI job start and communicate? If not: which host, why, and the fix.

  clustercheck [OPTIONS] HOSTFILE                 - is standard input
  clustercheck [OPTIONS] -w 'node[01-64],gpu1'
  clustercheck [OPTIONS] --partition NAME         Slurm's nodes
  clustercheck [OPTIONS]                          the scheduler's allocation
  clustercheck [OPTIONS] --local                  this machine only
  clustercheck [OPTIONS] [--exec] -- mpirun ARGS  exactly this launch
  clustercheck [OPTIONS] [--exec] -- sbatch FILE  a job script, before it waits
  clustercheck [OPTIONS] --hung                   the job that is running now
  clustercheck [OPTIONS] --from SNAPSHOT          judge a saved run again)";
constexpr std::size_t help_column = 29;

// Options that say what to do rather than how have no place in a configuration file.
const Strings without_defaults{"hostfile", "hosts",   "partition", "local",    "image",   "root",
                               "lint",     "exec",    "from",      "config",   "explain", "list-checks",
                               "help",     "version", "program",   "subset",   "accept",  "hung",
                               "pid",      "job",     "stacks",    "rehearse", "watch",   "end-stuck"};
const Strings path_options{"checks-dir", "baseline", "save", "state", "write-hostfile", "write-fixes"};

// An unset shell variable, as in --baseline "$FILE", must not switch a comparison off.
std::string refuse_empty(const std::string& value) { return value.empty() ? "the value is empty" : ""; }

std::string refuse_nan(const std::string& value) {
  return contains(lower(value), "nan") ? value + " is not a number" : "";
}

std::string refuse_bad_limit(const std::string& value) {
  const bool is_share = value.ends_with("%");
  const auto valid = is_share ? CLI::Range(0.0, 100.0) : CLI::Range(0, std::numeric_limits<int>::max());
  const bool fits = !value.empty() && is_digit(value.front()) && valid(before(value, "%")).empty() &&
                    after(value, "%").empty();
  return fits ? "" : "expected a count such as 4, or a share such as 10%";
}

// As in 1234, 1234_7 for a task of an array, and 1234+1 for a part of a heterogeneous job.
std::string refuse_bad_job(const std::string& value) {
  const bool fits =
      !value.empty() && is_digit(value.front()) && value.find_first_not_of("0123456789_+.") == value.npos;
  return fits ? "" : "expected a job's number as squeue or qstat shows it, such as 1234";
}

void declare(CLI::App& app, Options& options) {
  std::string group;
  const auto value = [&](const char* names, auto& target, const char* type, const char* help) {
    return app.add_option(names, target, help)->type_name(type)->group(group)->allow_extra_args(false);
  };
  const auto single = [&](const char* names, auto& target, const char* type, const char* help) {
    return value(names, target, type, help)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->check(refuse_empty);
  };
  const auto choice = [&](const char* names, std::string& target, const char* type, const Strings& choices,
                          const std::string& help) {
    single(names, target, type, text("{}: {}", help, join(choices, ", ")).c_str())
        ->check(CLI::IsMember(choices).description(""));
  };
  const auto flag = [&](const char* names, bool& target, const char* help) {
    app.add_flag(names, target, help)->group(group);
  };
  const auto within = [](double lowest, double highest) {
    return (CLI::Range(lowest, highest) & CLI::Validator(refuse_nan, "")).description("");
  };

  app.add_option("hostfile", options.hostfile)->group("")->check(refuse_empty);
  group = "What to check";
  value("-w,--hosts", options.host_lists, "LIST", "Hosts and ranges, instead of a hostfile");
  value("--partition", options.partitions, "NAMES", "Slurm's nodes in these partitions that are in service")
      ->delimiter(',')
      ->check(refuse_empty);
  value("-x,--exclude", options.excluded, "LIST", "Hosts to leave out");
  single("-l,--user", options.user, "USER", "Log in as this user where the list names none");
  flag("--local", options.local, "This machine only, without ssh");
  flag("--image", options.image, "Only what belongs to this machine's image");
  single("--root", options.root, "DIR", "With --image: an unpacked or mounted image");
  flag("--lint", options.lint, "Read the host list and contact no host");
  single("--from", options.from, "FILE", "Judge a saved snapshot; no network");
  value("--program", options.programs, "WORD", "This word of the line is the program; run all before it")
      ->check(refuse_empty);
  value("--needs", options.needs, "PATH", "Hosts with ranks must read this, with one size")
      ->check(refuse_empty);
  value("--writes", options.writes, "DIR[:SIZE]", "Hosts with ranks must have room there, as in out:20G")
      ->check(refuse_empty);
  flag("--trial", options.trial, "Without a launch line: a trial launch on each host, or in the image");
  flag("--measure", options.measure, "Also measure each link, and look for busy hosts");
  flag("--rehearse", options.rehearse,
       "Run the script after -- where it can change nothing, and check its launches");
  flag("--exec", options.exec, "Then run the command after --, unless findings stop it");

  group = "A job that is running now";
  flag("--hung", options.hung, "Say why it is stuck; only looks");
  single("--pid", options.pid, "N", "Its launcher, if you have several on this host")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  single("--job", options.job, "ID", "Its number in Slurm or Grid Engine")->check(refuse_bad_job);
  flag("--stacks", options.stacks, "Also show each rank's MPI call");
  single("--watch", options.watch, "SECONDS", "With --exec or --hung: stay, and report a hang or a death")
      ->check(within(1, 86400));
  flag("--end-stuck", options.end_stuck, "With --exec --watch: end a job that stays stuck");

  group = "How to judge";
  Strings launchers{"auto"};
  for (const StarterKind& kind : all_starters()) launchers.push_back(kind.name);
  choice("--mpi", options.mpi, "NAME", launchers, "Launcher");
  value("--only", options.only, "CHECKS", "Run only these checks")->delimiter(',');
  value("--skip", options.skip, "CHECKS", "Leave out these checks")->delimiter(',');
  value("--ignore", options.ignore, "CODES", "Drop findings with these codes")->delimiter(',');
  choice("--fail-on", options.fail_on, "LEVEL", {"error", "warning", "never"}, "Lowest severity that fails");
  single("--reference", options.reference, "WHO", "Compare with: head, majority or a host");
  single("--baseline", options.baseline, "FILE", "Report drift from this snapshot");
  flag("--subset", options.subset, "These are only some of the baseline's hosts");
  flag("--accept", options.accept, "Write the checked hosts into the baseline");
  flag("--allow-updates", options.allow_updates, "Newer packages than the baseline's are only a warning");
  single("--max-down", options.max_down, "N|P%", "With --partition: most nodes out of service")
      ->check(refuse_bad_limit);
  single("--config", options.config, "FILE", "Site policy");
  single("--checks-dir", options.checks_dir, "DIR", "Executables to run on every host");

  group = "How to reach hosts";
  Strings transports{"auto", "ssh"};
  for (const Scheduler& scheduler : all_schedulers()) {
    if (scheduler.steps != nullptr) transports.push_back(scheduler.steps->command);
    if (scheduler.task_shell != nullptr) transports.push_back(scheduler.task_shell->command);
  }
  choice("--transport", options.transport, "NAME", transports, "Carrier of the probe");
  single("--ssh", options.ssh, "COMMAND", "The remote shell, with its arguments");
  single("--timeout", options.timeout, "SECONDS", "For one login (10)")->check(within(0.1, 3600));
  single("--deadline", options.deadline, "SECONDS", "For the whole run")->check(within(0.1, 86400));
  single("--fanout", options.fanout, "N", "Logins in flight (32)")
      ->check(CLI::Range(1, 4096).description(""));
  choice("--mesh", options.mesh, "MODE", {"auto", "full", "sample"}, "Pairs of hosts to test");
  single("--probe", options.probe, "PATH", "A probe that is already on the nodes");
  flag("--no-cache", options.no_cache, "Leave no copy of the probe on the nodes");
  flag("--keep-kex", options.keep_kex, "Do not prefer ssh's faster key exchange");

  group = "Output";
  choice("--format", options.format, "F", names_of<Format>(), "Report on stdout");
  value("--report", options.reports, "F=FILE", "A further report from the same run; repeatable");
  flag("-q,--quiet", options.quiet, "Only the findings that fail the run");
  flag("-v,--verbose", options.verbose, "Notes, waived findings and all checks too");
  single("--save", options.save, "FILE", "Save a snapshot");
  flag("--redact", options.redact, "Replace names, addresses and keys in snapshot and reports");
  single("--write-hostfile", options.write_hostfile, "FILE", "Write the hosts that passed");
  single("--write-fixes", options.write_fixes, "FILE", "Write the fixes as a shell script");
  single("--state", options.state, "FILE", "Print only what changed since the last run");
  single("--settle", options.settle, "N", "With --state: report after N runs in a row")
      ->check(CLI::Range(1, 10000).description(""));

  group = "Help";
  single("--explain", options.explain, "TEXT", "Explain a finding's code, or a launcher's message");
  flag("--list-checks", options.list_checks, "List the checks; with -v, their codes");
  flag("--version", options.version, "Print the version; with -v, commit and libraries");
  app.set_help_flag("-h,--help", "Print this help")->group(group);
}

std::string help_of(const CLI::App& app) {
  constexpr std::size_t usual_width = 80;
  const std::size_t width = width_of(STDOUT_FILENO) == 0 ? usual_width : width_of(STDOUT_FILENO);
  const std::string whole = app.help();
  std::istringstream lines(before(whole, "Usage:") + after(after(whole, "Usage:"), "\n"));
  std::string help;
  for (std::string line; std::getline(lines, line);)
    help += wrapped(line, {width, 0, line.starts_with("  ") ? help_column : 0});
  return help;
}

void apply_defaults(CLI::App& app, const Config& config) {
  for (const auto& [key, values, line] : config.defaults) {
    const std::string name = join(split(key, "_"), "-");
    CLI::Option* option = app.get_option_no_throw("--" + name);
    if (option == nullptr || has(without_defaults, name))
      throw Error("{}:{}: unknown key '{}'; [defaults] takes options such as timeout or fail-on", config.path,
                  line, key);
    if (option->count() > 0) continue;
    try {
      for (const auto& value : values)
        option->add_result(has(path_options, name) && !value.empty() && !value.starts_with("/")
                               ? dir_name(config.path) + "/" + value
                               : value);
      option->run_callback();
    } catch (const CLI::Error& error) {
      throw Error("{}:{}: {}", config.path, line, error.what());
    }
  }
}

}  // namespace

Strings long_options() {
  Options unused;
  CLI::App app;
  declare(app, unused);
  Strings names;
  for (const CLI::Option* option : app.get_options())
    for (const auto& name : option->get_lnames()) names.push_back("--" + name);
  return names;
}

Options parse_options(const Strings& arguments, const Config& config) {
  Options options;
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  if (dashes != arguments.end()) options.launch.assign(dashes + 1, arguments.end());
  if (dashes != arguments.end() && options.launch.empty())
    throw Error("-- must be followed by a launch command, such as mpirun -np 4 ./app");
  // A shell would take "X=1 mpirun" as "env X=1 mpirun".
  if (!options.launch.empty() && is_assignment(options.launch.front()))
    options.launch.insert(options.launch.begin(), "env");
  CLI::App app(usage, "clustercheck");
  app.get_formatter()->column_width(help_column);
  app.footer(
      "Exit status: 0 nothing found, 1 findings or incomplete, 2 bad usage or input. More: man clustercheck");
  declare(app, options);
  app.allow_extras();
  try {
    app.parse(Strings(std::make_reverse_iterator(dashes), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    options.message = help_of(app);
  } catch (const CLI::ParseError& error) {
    throw Error("{}; see clustercheck --help", error.what());
  }
  // A message may come without quotes.
  if (!options.explain.empty()) {
    options.explain = join({options.explain, options.hostfile, join(app.remaining(), " ")}, " ");
    return options;
  }
  // A job's number can only be that of a running job.
  options.hung |= !options.job.empty() && options.launch.empty();
  if (const Strings extras = app.remaining(); !extras.empty() && options.message.empty())
    throw Error("not expected: {}; see clustercheck --help", shorten(shell_join(extras), 200));
  // Before the defaults are applied, which must not make every saved run unreadable.
  if (!options.from.empty() && !(options.needs.empty() && options.writes.empty()))
    throw Error("{} needs the hosts, and --from contacts none; give it to the run that saves the snapshot",
                options.needs.empty() ? "--writes" : "--needs");
  if (!options.max_down.empty() && options.partitions.empty() && options.from.empty())
    throw Error("--max-down needs --partition");
  if (options.hung && (options.trial || options.measure))
    throw Error("--hung only looks, and {} would disturb the job", options.trial ? "--trial" : "--measure");
  apply_defaults(app, config);
  options.has_fail_on = app.count("--fail-on") > 0;
  if (options.hung) options.trial = options.measure = false;
  options.ssh_words = CLI::detail::split_up(options.ssh);
  for (auto& word : options.ssh_words) CLI::detail::remove_quotes(word);
  return options;
}

}  // namespace cc
