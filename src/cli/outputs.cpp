#include "cli/outputs.hpp"

#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <filesystem>

#include "cli/requests.hpp"
#include "cli/run.hpp"
#include "redact/hiding.hpp"
#include "report/report.hpp"
#include "report/state.hpp"
#include "report/wrap.hpp"

namespace cc {
namespace {

struct RunOutput {
  std::string option, path;
};

std::vector<RunOutput> output_files(const Options& options) {
  std::vector<RunOutput> files{{"--save", options.save},
                               {"--state", options.state},
                               {"--write-hostfile", options.write_hostfile},
                               {"--write-fixes", options.write_fixes}};
  for (const auto& report : options.reports) files.push_back({"--report", after(report, "=")});
  std::erase_if(files, [](const RunOutput& file) { return file.path.empty(); });
  return files;
}

// `rewriter` is the one option that is meant to replace the input, if there is one.
void protect(const Options& options, const std::string& input, const std::string& rewriter = "") {
  for (const auto& [option, path] : output_files(options))
    if (option != rewriter && is_same_file(path, input))
      throw Error("{} is an input of this run, and would be overwritten by {}", path, option);
}

bool is_named_like_output(const Options& options, const std::string& input) {
  return any_in(output_files(options), [&](const RunOutput& output) {
    return one_of(base_name(input),
                  {base_name(output.path), base_name(Root().resolve(output.path).value_or(output.path))});
  });
}

// From the deadline on, it interrupts whatever blocks: a lock that is held, or a pipe that nobody reads.
class DeadlineAlarm {
 public:
  DeadlineAlarm(double deadline, std::chrono::steady_clock::time_point began) : is_set_(deadline > 0) {
    if (!is_set_) return;
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
    const auto micros = static_cast<long>(std::max(deadline - spent.count(), 0.5) * 1e6);
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(SIGALRM, &action, &saved_action_);
    const itimerval timer{{0, 250'000}, {micros / 1'000'000, micros % 1'000'000}};
    setitimer(ITIMER_REAL, &timer, &saved_timer_);
  }
  DeadlineAlarm(const DeadlineAlarm&) = delete;
  DeadlineAlarm& operator=(const DeadlineAlarm&) = delete;
  ~DeadlineAlarm() {
    if (!is_set_) return;
    setitimer(ITIMER_REAL, &saved_timer_, nullptr);
    sigaction(SIGALRM, &saved_action_, nullptr);
  }

 private:
  bool is_set_;
  struct sigaction saved_action_ {};
  itimerval saved_timer_{};
};

// The baseline's hosts that this run neither reached nor left out with -x.
Strings hosts_lost_to(const Snapshot& baseline, const Snapshot& snapshot) {
  // The baseline of one machine is meant to be renewed from any other.
  if (baseline.job.mode != Mode::cluster) return {};
  const Job& job = snapshot.job;
  std::set<std::string> accounted_for(job.excluded.begin(), job.excluded.end());
  for (const Node& node : snapshot.evidence.head.out_of_service) accounted_for.erase(node.hostname);
  for (HostId host = 0; host < job.host_count(); ++host)
    if (snapshot.evidence.login(host).reach == Reach::reached) accounted_for.insert(job.host(host).name);
  Strings lost;
  for (const HostId host : baseline.job.listed)
    if (const std::string& name = baseline.job.host(host).name;
        baseline.evidence.login(host).reach == Reach::reached && !accounted_for.contains(name))
      lost.push_back(name);
  return lost;
}

// What the baseline would lose if this run replaced it, or "".
std::string loss_to_baseline(const Snapshot& baseline, const Snapshot& snapshot, const Outcome& outcome) {
  for (const CheckOutcome& check : outcome.checks)
    if (baseline.checks.contains(check.name) && check.lacks_facts && check.needs_hosts)
      return "the facts of the check " + check.name;
  if (const Strings lost = hosts_lost_to(baseline, snapshot); !lost.empty())
    return text("{}; --accept keeps their entries, and -x leaves hosts out on purpose", fold_briefly(lost));
  const bool is_one_machine = snapshot.job.mode != Mode::cluster;
  return is_one_machine && snapshot.job.mode != baseline.job.mode ? "what only a run of its own kind gathers"
                                                                  : "";
}

// A host leaves the user's own list only for something that was found on it.
void refuse_to_shrink_on_no_evidence(const std::string& path, const Job& job, const Outcome& outcome) {
  if (outcome.passed.empty()) throw Error("{} was left as it is, because no host passed", path);
  std::set<HostId> settled(outcome.passed.begin(), outcome.passed.end());
  for (const Finding& finding : outcome.findings)
    for (const HostIds* hosts : {&finding.hosts, &finding.links.affected})
      if (!finding.unchecked && finding.severity != Severity::note && !finding.spared.all)
        settled.insert(hosts->begin(), hosts->end());
  for (const HostId host : job.listed)
    if (!settled.contains(host))
      throw Error("{} was left as it is, because {} was not checked", path, job.host(host).name);
}

class Publisher {
 public:
  Publisher(const Options& options, const Results& results) : options_(options), results_(results) {}

  bool run() {
    if (!options_.write_hostfile.empty()) attempt([&] { write_hostfile(); });
    // The corrected line names the new hostfile. Without that file, it is not the line that was tried.
    if (!problems_.empty()) withdraw_corrected_line();
    if (!options_.save.empty()) attempt([&] { save_snapshot(); });
    if (!options_.write_fixes.empty())
      attempt([&] { replace_file(options_.write_fixes, render_fixes(job_, outcome_)); });
    for (const auto& report : options_.reports) attempt([&] { write_report(report); });
    if (!options_.state.empty()) attempt([&] { find_news(); });
    // The state comes after printing: a run that fails in between repeats its news rather than losing it.
    if (attempt([&] { print_report(); }) && outcome_.changes)
      attempt([&] { save_state(options_.state, state_); });
    for (const auto& problem : problems_) complain(problem);
    return problems_.empty();
  }

 private:
  bool attempt(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      problems_.emplace_back(error.what());
      return false;
    }
  }

  void write_hostfile() {
    const std::string& path = options_.write_hostfile;
    if (is_same_file(path, job_.hostfile.path)) refuse_to_shrink_on_no_evidence(path, job_, outcome_);
    replace_file(path, outcome_.passed_hostfile);
    outcome_.written_hostfile = path;
  }

  void withdraw_corrected_line() {
    outcome_.corrected_line.clear();
    outcome_.correction_trial.reset();
  }

  void save_snapshot() {
    if (results_.baseline && is_same_file(options_.save, options_.baseline))
      if (const std::string loss = loss_to_baseline(*results_.baseline, results_.snapshot, outcome_);
          !loss.empty())
        throw Error("{} was left as it is, because it would lose {}", options_.save, loss);
    replace_file(options_.save, write_without_secrets(results_.snapshot));
  }

  void write_report(const std::string& request) const {
    replace_file(after(request, "="), render(enum_named<Format>(before(request, "=")), job_, outcome_,
                                             {false, options_.verbose, false}));
  }

  void find_news() {
    state_lock_ = lock_state(options_.state);
    state_ = load_state(options_.state);
    outcome_.changes =
        advance_state(state_, job_, outcome_, requests_of(options_, results_.snapshot), options_.settle);
  }

  void print_report() const {
    const auto is_stdout = [](const RunOutput& file) { return file.path == "-"; };
    const bool stdout_is_taken = options_.exec || any_in(output_files(options_), is_stdout);
    const int stream = stdout_is_taken ? STDERR_FILENO : STDOUT_FILENO;
    const Style style{is_terminal(stream) && environment("NO_COLOR").empty(), options_.verbose,
                      options_.quiet, width_of(stream)};
    if (!write_all(stream, render(enum_named<Format>(options_.format), job_, outcome_, style)))
      throw Error("cannot write the report: {}", errno_text());
    // The other formats have no place for it.
    if (!one_of(options_.format, {"text", "json"}))
      for (const auto& sentence : outcome_.accepted) complain(sentence);
  }

  const Options& options_;
  const Results& results_;
  const Job& job_ = results_.snapshot.job;
  Outcome& outcome_ = results_.outcome;
  Fd state_lock_;
  State state_;
  Strings problems_;
};

}  // namespace

bool is_terminal(int stream) { return isatty(stream) == 1 && environment("TERM") != "dumb"; }

std::size_t width_of(int stream) {
  constexpr std::int64_t narrowest = 40, usual = 80;
  winsize size{};
  const bool is_a_terminal = ioctl(stream, TIOCGWINSZ, &size) == 0;
  const std::int64_t columns =
      size.ws_col != 0 ? size.ws_col : to_integer(environment("COLUMNS")).value_or(is_a_terminal ? usual : 0);
  return columns <= 0 ? 0 : static_cast<std::size_t>(std::max(columns, narrowest));
}

void complain(const std::string& problem) {
  const std::string line = "clustercheck: " + printable(problem);
  // The prefix "clustercheck:" is not a command to type.
  const std::size_t start = line.find(' ') + 1;
  const std::size_t command_at = command_in(line.substr(start));
  write_all(STDERR_FILENO,
            wrapped(line, {width_of(STDERR_FILENO), 0, 2},
                    command_at == no_command || command_at == 0 ? no_command : start + command_at));
}

void validate_outputs(const Options& options) {
  for (const auto& report : options.reports)
    if (!has(names_of<Format>(), before(report, "=")) || after(report, "=").empty())
      throw Error("--report {}: expected FORMAT=FILE, with one of {}", report,
                  join(names_of<Format>(), ", "));
  if (options.state == "-") throw Error("--state needs a file, since the next run reads it");
  Strings earlier;
  for (const auto& file : output_files(options)) {
    require_writable(file.path);
    if (file.path == "-" && options.exec)
      throw Error("--exec leaves standard output to the job, so {} cannot be -", file.option);
    for (const auto& other : earlier)
      if (is_same_file(file.path, other) || (file.path == "-" && other == "-"))
        throw Error("{} is named for two outputs", file.path);
    earlier.push_back(file.path);
  }
  protect(options, options.hostfile, "--write-hostfile");
  protect(options, options.baseline, "--save");
  for (const auto& input : {options.config, options.from, options.probe}) protect(options, input);
  for (const auto& path : options.checks_dir.empty() ? Strings{} : Root().glob(options.checks_dir + "/*"))
    if (Root().is_executable(path)) protect(options, path);
}

Options with_absolute_outputs(Options options) {
  std::error_code no_directory;
  const auto absolute = [&](const std::string& path) {
    return path.empty() || path == "-" ? path : std::filesystem::absolute(path, no_directory).string();
  };
  for (std::string* path : {&options.save, &options.state, &options.write_hostfile, &options.write_fixes})
    *path = absolute(*path);
  for (auto& report : options.reports) report = before(report, "=") + "=" + absolute(after(report, "="));
  return options;
}

Options without_lasting_outputs(Options options) {
  if (is_same_file(options.save, options.baseline)) options.save = "";
  options.state = options.baseline = options.write_hostfile = "";
  options.accept = options.subset = false;
  return options;
}

void protect_inputs(const Options& options, const Draft& draft) {
  if (output_files(options).empty()) return;
  const Job& job = draft.job;
  Strings inputs = draft.inputs;
  append(inputs, {draft.head.allocation_file, job.launcher.path});
  append(inputs, Root().glob(environment("HOME") + "/.ssh/*"));
  for (const auto& [path, values] : job.head_settings.files) inputs.push_back(expand_home(path));
  for (const auto& word : job.launch.argv) {
    append(inputs, {word, after(word, "=")});
    if (!contains(word, "/")) inputs.push_back(Root().which(word, search_path()).value_or(""));
    for (const Program& program : job.launch.programs)
      inputs.push_back(job.launch.directory_of(program) + "/" + word);
  }
  for (const Program& program : job.launch.programs) inputs.push_back(program.path);
  // Any path of a running job's may be on a mount that hangs.
  if (job.running)
    std::erase_if(inputs, [&](const auto& input) { return !is_named_like_output(options, input); });
  for (const auto& input : inputs) {
    const bool is_the_hostfile = !job.running && is_same_file(input, job.hostfile.path) &&
                                 !is_same_file(input, draft.head.allocation_file);
    if (Root().exists(input)) protect(options, input, is_the_hostfile ? "--write-hostfile" : "");
  }
}

bool publish(const Options& options, const Results& results, std::chrono::steady_clock::time_point began) {
  const DeadlineAlarm alarm(options.deadline, began);
  return Publisher(options, results).run();
}

}  // namespace cc
