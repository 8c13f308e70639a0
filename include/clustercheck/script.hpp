// A job script, or another command that leads to launches: what was found in it before it really runs.
#pragma once

#include "clustercheck/finding.hpp"
#include "lib/process/process.hpp"

namespace cc {

// What a job asks of its scheduler. Zero stands for unknown.
struct Resources {
  int nodes = 0, tasks = 0, cpus = 0;
  int cpus_per_task = 1;
  bool may_get_more = false;  // the CPUs are those of whole nodes, or the nodes are a range
};

// A command that submits a script, as its scheduler reads it.
struct Submission {
  std::string name, content;  // of the script
  Strings arguments;
  Findings findings;
  bool is_refused = false;
  bool follows_other_job = false;  // which may yet make its files
  Resources resources;

  // How the script would be started. Values that only the real job knows are guesses.
  std::string path, directory;
  Variables variables;
  Strings guessed_variables;
  Strings decided_variables;  // the request says whether the job has these
  std::string variable_prefix;
  std::string left_out;  // a sentence, if that start is only one of several
};

// A job's number in a rehearsal. No real name is likely to hold it.
constexpr const char* guessed_job_id = "66000001";
// It holds the folders that a site's prolog would make.
constexpr const char* guessed_folder = "/tmp/of-the-job/";

// A scheduler's part that checks a submission. It submits nothing, and runs none of the script.
class Submissions {
 public:
  virtual ~Submissions() = default;

  std::string command;

  // The words begin with the command. Throws Error if they name no script that can be read.
  virtual Submission examine(const Strings& words, Millis limit) const = 0;
};

// A finding about a line of a script. Its message begins with the place.
inline Finding& add_at(Findings& findings, const std::string& file, int line, std::string code,
                       Severity severity, const std::string& message) {
  const std::string place = file.empty() ? "" : line == 0 ? file + ": " : text("{}:{}: ", file, line);
  Finding& finding = findings.add(std::move(code), severity, {}, place + message);
  finding.file = file;
  finding.line = line;
  finding.subject = before(place, ": ");
  finding.spared.all = true;
  return finding;
}

// Whether a path that this machine lacks may be one that each node has for itself, or gets for each job.
inline bool may_be_local_to_nodes(const std::string& lacking) {
  constexpr std::size_t deepest = 2;
  return contains(base_name(lacking), guessed_job_id) || lacking.starts_with(guessed_folder) ||
         (lacking.starts_with("/") && split(lacking, "/").size() <= deepest &&
          !lacking.starts_with("/home/") &&
          contains_any(lower(lacking),
                       {"scratch", "local", "tmp", "temp", "ssd", "nvme", "flash", "jobfs", "raid"}));
}

// All that a snapshot keeps of such a run. Each launch was judged by a run of its own, so only the findings
// are here, and neither the script's text nor its variables.
struct ScriptRecord {
  struct Line {
    std::string label;
    Quotation text;
    CC_FIELDS(label, text)
  };
  struct Problem {
    OwnWord<> code;
    Severity severity = Severity::error;
    std::string message, fix, subject, waiver;
    std::vector<Line> details;
    HostNames hosts;
    FilePath file;
    int line = 0;
    bool lets_job_run = false, unchecked = false;
    CC_FIELDS(code, severity, message, fix, subject, waiver, details, hosts, file, line, lets_job_run,
              unchecked)
  };
  // A launch, or a command that was skipped.
  struct Step {
    Remark command;
    FilePath directory, file;
    int line = 0;
    int count = 1;        // with the like ones
    std::string account;  // how far it was checked
    CC_FIELDS(command, directory, file, line, count, account)
  };

  FilePath name;
  bool is_submission = false, was_rehearsed = false;
  std::vector<Problem> problems;
  std::vector<Step> launches, skipped;
  Strings unseen;
  std::string incomplete;
  HostNames hosts;  // that the texts may name
  CC_FIELDS(name, is_submission, was_rehearsed, problems, launches, skipped, unseen, incomplete, hosts)
};

}  // namespace cc
