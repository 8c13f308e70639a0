// A submission is put to Slurm where Slurm can be asked. The rules here are for jobs that it lets wait.
#include "lib/process/query.hpp"
#include "schedulers/slurm/request.hpp"
#include "schedulers/slurm/slurm.hpp"

namespace cc::schedulers::slurm {
namespace {

constexpr std::size_t longest_script = 4U << 20U;  // Slurm's own limit, unless the site has raised it

// As in "Job 7 to start at 2027-01-04T15:55:00 using 4 processors on nodes node[1-2] in partition all".
void read_forecast(const std::string& said, Forecast& forecast) {
  const std::string line = before(after(said, " to start at "), "\n");
  forecast.cpus = static_cast<int>(
      std::min<std::int64_t>(to_integer(before(after(line, " using "), " ")).value_or(0), most_ranks));
  forecast.nodes = expand_hosts(before(after(line, " on nodes "), " "));
  forecast.partition = trim(after(line, " in partition "));
}

std::string setting_in(const std::string& configuration, const std::string& name) {
  return std::string(trim(after(before(after(configuration, "\n" + name + " "), "\n"), "=")));
}

class Examination {
 public:
  Examination(const Strings& words, Millis limit)
      : sbatch_(words.front()), arguments_(words.begin() + 1, words.end()), limit_(limit) {}

  Submission run() {
    read_script();
    read_header(submission_.name, submission_.content, request_, findings_);
    const bool is_asked = ask_sbatch();
    if (is_asked && !request_.has("clusters")) ask_scontrol();
    submission_.resources = resources_of(request_, forecast_);
    describe_start(request_, forecast_, submission_);
    judge_files(request_, forecast_, submission_);
    judge_arguments();
    return std::move(submission_);
  }

 private:
  Finding& add(const std::string& option, std::string code, Severity severity, const std::string& message) {
    return add_at(findings_, submission_.name, request_.line(option), std::move(code), severity, message);
  }

  void read_script() {
    if (request_.has("wrap")) {
      submission_.name = "--wrap";
      submission_.content = "#!/bin/sh\n" + request_.value("wrap") + "\n";
      return;
    }
    if (request_.script.empty())
      throw Error("sbatch is given no script; standard input is left to it, so name a file");
    submission_.name = request_.script.front();
    submission_.arguments.assign(request_.script.begin() + 1, request_.script.end());
    const std::string path = Root().exists(submission_.name)
                                 ? submission_.name
                                 : Root().which(submission_.name, search_path()).value_or(submission_.name);
    // What is read from a pipe would be lost to sbatch.
    if (starts_with_any(path, {"/dev/fd/", "/dev/stdin", "/proc/"}) ||
        (Root().exists(path) && !S_ISREG(Root().status(path)->st_mode)) || path == "-")
      throw Error("{} is not a regular file, so it cannot be read before sbatch does", path);
    submission_.content = read_input(path, longest_script);
  }

  // As in: sbatch job.sh -N 2
  void judge_arguments() {
    const Strings& words = submission_.arguments;
    const Request misplaced = read_options(words, 1);
    const bool is_meant_for_sbatch = any_in(split("nodes ntasks partition time account mem"),
                                            [&](const auto& name) { return misplaced.has(name); });
    if (!is_meant_for_sbatch || contains_any(submission_.content, {"$1", "$@", "$*", "${1", "${@", "${*",
                                                                   "getopt", "argv", "ARGV", "arg"}))
      return;
    add("", "script.directive-ignored", Severity::warning,
        text("{} goes to the script, which takes no arguments", shorten(shell_join(words), 100)))
        .fix = "write sbatch's options before the script's name";
  }

  // Returns whether the controller has answered.
  bool ask_sbatch() {
    Command test{.argv = {sbatch_, "--test-only"}, .detached = true};
    append(test.argv, {arguments_.begin(), arguments_.end() - std::ssize(submission_.arguments)});
    if (request_.has_parts || !may_run(test)) {
      findings_.unseen.push_back(
          request_.has_parts ? "Slurm was not asked about the request, since the job is heterogeneous."
                             : "Slurm was not asked about the request, since this sbatch is a script, which "
                               "might submit the job.");
      return false;
    }
    const Output told = cc::run(test, limit_);
    if (!told.status ||
        contains_any(told.err, {"Unable to contact", "timed out", "onfiguration source", "munge", "Munge",
                                "Zero Bytes", "temporarily", "uthentication", "onfiguration file"})) {
      findings_.incomplete = "Slurm could not be asked: " + why_unanswered(told, "sbatch", "slurmctld");
      return false;
    }
    if (told.ok())
      read_forecast(told.err + told.out, forecast_);
    else
      judge_refusal(told.err + told.out);
    return true;
  }

  // --test-only gives the same answer for nodes that are out of service as for nodes that do not exist. But
  // sbatch itself queues a job that waits for the first kind.
  bool may_fit_when_nodes_return() const {
    const Strings partitions = split(request_.value("partition"), ",");
    const std::int64_t cpus =
        std::int64_t{std::max(request_.count("ntasks"), 1)} * std::max(request_.count("cpus-per-task"), 1);
    const std::int64_t on_each =
        std::int64_t{request_.count("ntasks-per-node")} * std::max(request_.count("cpus-per-task"), 1);
    const std::int64_t memory =
        std::int64_t{request_.count("mem")} * (contains(lower(request_.value("mem")), "g") ? 1024 : 1);
    std::vector<Node> nodes = node_states().read(partitions, limit_);
    std::erase_if(nodes, [&](const Node& node) { return node.cpus < on_each || node.memory_mib < memory; });
    std::ranges::sort(nodes, std::greater(), &Node::cpus);
    const bool has_node_out =
        any_in(nodes, [](const Node& node) { return node_states().condition_of(node).is_out_of_service; });
    if (!has_node_out || std::ssize(nodes) < request_.count("nodes")) return false;
    if (to_integer(request_.value("nodes"))) nodes.resize(request_.count("nodes"));
    std::int64_t total = 0;
    for (const Node& node : nodes) total += node.cpus;
    return total >= cpus;
  }

  // The directive that sbatch's words are about, or "".
  std::string option_named_in(const std::string& said) const {
    for (const auto& [name, option] : request_.options)
      if (name.size() > 1 &&
          contains_any(lower(said), {"--" + name + ".", "--" + name + "'", "--" + name + "=",
                                     "--" + name + " ", "invalid " + name, "requested " + name}))
        return name;
    return "";
  }

  void judge_refusal(const std::string& said) {
    const bool is_about_nodes = contains(said, "node configuration is not available");
    const bool would_wait =
        contains_any(said, {"busy", "down, drained or reserved", "not available now", "QOS policy"}) ||
        (is_about_nodes && may_fit_when_nodes_return());
    submission_.is_refused = !would_wait;
    const std::string option = option_named_in(said);
    Finding& finding = would_wait
                           ? add(option, "script.stays-pending", Severity::warning,
                                 "Slurm could not start this job now, and might not later")
                           : add(option, "script.refused", Severity::error, "Slurm would not run this job");
    const Strings lines =
        without(split(said, "\n"), [](const std::string& line) { return line.starts_with("Try "); });
    finding.detail("sbatch says",
                   shorten(replace_all(replace_all(replace_all(join(lines, " "), " allocation failure",
                                                               "; allocation failure"),
                                                   "sbatch: error: ", ""),
                                       "sbatch: ", ""),
                           400));
    finding.fix = fix_for_refusal(would_wait, is_about_nodes, option, said);
  }

  std::string fix_for_refusal(bool would_wait, bool is_about_nodes, const std::string& option,
                              const std::string& said) const {
    const std::string& content = submission_.content;
    const std::string file = shell_quote(submission_.name);
    if (content.starts_with("\xef\xbb\xbf"))
      return R"(remove the byte order mark: sed -i '1s/^\xef\xbb\xbf//' )" + file;
    if (!content.starts_with("#!")) return "make the first line #!/bin/bash";
    if (contains(content, "\r\n")) return R"(sed -i 's/\r$//' )" + file;
    if (contains(said, "nvalid partition") && !contains(request_.value(option), "$"))
      return "choose a partition that this lists: sinfo -s";
    if (contains(request_.value(option), "$"))
      return "Slurm expands no variables in a directive; give the option on sbatch's own line";
    if (would_wait)
      return "ask for less, or wait; to see the nodes that are out of service: " +
             node_states().reasons_command;
    return is_about_nodes
               ? "ask for no more nodes, CPUs or memory than the partition has: sinfo -o '%P %D %c %m %G'"
               : "correct what sbatch names";
  }

  void ask_scontrol() {
    const std::string configuration = cc::run({{"scontrol", "show", "config"}}, limit_).out;
    forecast_.cluster = setting_in(configuration, "ClusterName");
    forecast_.spool_folder = setting_in(configuration, "SlurmdSpoolDir");
    forecast_.version = setting_in(configuration, "SLURM_VERSION");
    if (forecast_.partition.empty()) return;
    const Output told = cc::run({{"scontrol", "--all", "--oneliner", "show", "partition"}}, limit_);
    if (!told.ok())
      findings_.incomplete = "Slurm could not be asked: " + why_unanswered(told, "scontrol", "slurmctld");
    const Strings wanted = contains(request_.value("partition"), ",")
                               ? split(request_.value("partition"), ",")
                               : Strings{forecast_.partition};
    const Strings partitions = without(split(told.out, "\n"), [&](const std::string& line) {
      return !has(wanted, scontrol_field(line, "PartitionName"));
    });
    if (!partitions.empty()) judge_partitions(partitions);
  }

  // A job runs if any of its partitions takes it. A QOS or a reservation may lift a partition's limit.
  void judge_partitions(const Strings& partitions) {
    const std::string option = request_.has("time-min") ? "time-min" : "time";
    const auto minutes = minutes_in(request_.value(option));
    const auto is_too_short = [&](const std::string& line) {
      const auto most = minutes_in(scontrol_field(line, "MaxTime"));
      return minutes && most && *minutes > *most;
    };
    const std::string name = scontrol_field(partitions.front(), "PartitionName");
    if (all_in(partitions, is_too_short)) {
      const std::string most = scontrol_field(partitions.front(), "MaxTime");
      Finding& finding =
          add(option, "script.stays-pending", Severity::error,
              text("the job would never start: it asks for a time of {}, and the partition {} allows {}",
                   request_.value(option), name, most));
      finding.fix = text("ask for at most --time={}, or choose another partition: sinfo -o '%P %l'", most);
      if (request_.has("qos") || request_.has("reservation"))
        finding.lower_to_warning("its QOS or reservation may lift that limit");
    } else if (all_in(partitions,
                      [](const std::string& line) { return scontrol_field(line, "State") != "UP"; })) {
      add("partition", "script.stays-pending", Severity::warning,
          text("the job would wait, since the partition {} is down", name))
          .fix = "choose another partition, or ask the administrators when it returns";
    }
  }

  std::string sbatch_;
  Strings arguments_;
  Millis limit_;
  Request request_ = read_options(arguments_);
  Forecast forecast_;
  Submission submission_;
  Findings& findings_ = submission_.findings;
};

class Sbatch final : public Submissions {
 public:
  Sbatch() { command = "sbatch"; }
  Submission examine(const Strings& words, Millis limit) const override {
    return Examination(words, limit).run();
  }
};

}  // namespace

const Submissions& submissions() {
  static const Sbatch instance;
  return instance;
}

}  // namespace cc::schedulers::slurm
