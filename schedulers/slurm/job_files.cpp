// The folders and files that a batch job needs before its script starts. sbatch looks at none of them.
#include <unistd.h>

#include "schedulers/slurm/request.hpp"

namespace cc::schedulers::slurm {
namespace {

class FileJudge {
 public:
  FileJudge(const Request& request, const Forecast& forecast, Submission& submission)
      : request_(request), forecast_(forecast), submission_(submission) {}

  void run() {
    if (report_missing("chdir", submission_.directory, "the job would run in /tmp instead")) return;
    if (request_.has("input") && !contains(path_of("input"), "%"))
      report_missing("input", path_of("input"), "the job would die at once");
    if (request_.value("output") != "none") judge_output("output");
    if (request_.has("error") && request_.value("error") != "none" &&
        dir_name(path_of("error")) != dir_name(path_of("output")))
      judge_output("error");
  }

 private:
  // Returns whether it is missing.
  bool report_missing(const std::string& option, const std::string& path, const std::string& effect) {
    const std::string lacking = first_lacking(path);
    if (lacking.empty()) return false;
    if (may_be_local_to_nodes(lacking) || request_.has("container") || request_.has("clusters") ||
        submission_.follows_other_job) {
      findings_.unseen.push_back(
          text("{} of --{} does not exist here, but the job may find it.", path, option));
      return true;
    }
    const bool is_file = option == "input";
    Finding& finding =
        add_at(findings_, submission_.name, request_.line(option),
               is_file ? "script.file-missing" : "script.folder-missing", Severity::error,
               text("the {} {} of --{} does not exist", is_file ? "file" : "folder", path, option));
    finding.detail("effect", effect);
    finding.fix = contains_any(request_.value(option), {"$", "~"})
                      ? "write the path in full, since Slurm expands neither ~ nor variables there"
                  : contains(path, "%") ? "put Slurm's % patterns only in the file's own name"
                  : is_file             ? "check its name"
                                        : "before you submit: mkdir -p " + shell_quote(path);
    return true;
  }

  std::string path_of(const std::string& option) const {
    std::string path = replace_all(request_.has(option) ? request_.value(option) : "slurm-%j.out", "%u",
                                   environment("USER"));
    path = replace_all(path, "%x", submission_.variables.at("SLURM_JOB_NAME"));
    return path.starts_with("/") ? path : submission_.directory + "/" + path;
  }

  // From 23.02 on, Slurm makes the folders of the output files.
  void judge_output(const std::string& option) {
    const char* effect = "the job would die at once, and leave no output";
    const std::string folder = dir_name(path_of(option)), lacking = first_lacking(folder);
    if (contains(folder, "%") && contains(lacking, "%") && request_.has("array")) {
      findings_.unseen.push_back(text("The folders {} of --{} were not checked.", folder, option));
    } else if (!lacking.empty() && forecast_.version.empty()) {
      findings_.unseen.push_back(
          text("{} of --{} does not exist, and only Slurm 23.02 or later makes it.", folder, option));
    } else if (!lacking.empty() &&
               (is_older(forecast_.version, "23.02") || access(dir_name(lacking).c_str(), W_OK) != 0)) {
      report_missing(option, folder, effect);
    } else if (const std::string file = path_of(option);
               lacking.empty() && (Root().exists(file + "/.") ||
                                   access((Root().exists(file) ? file : folder).c_str(), W_OK) != 0)) {
      add_at(findings_, submission_.name, request_.line(option), "script.unwritable", Severity::error,
             text("{} of --{} cannot be written", file, option))
          .detail("effect", effect)
          .fix = "name a file in a folder that you may write to";
    }
  }

  const Request& request_;
  const Forecast& forecast_;
  Submission& submission_;
  Findings& findings_ = submission_.findings;
};

}  // namespace

void judge_files(const Request& request, const Forecast& forecast, Submission& submission) {
  FileJudge(request, forecast, submission).run();
}

}  // namespace cc::schedulers::slurm
