#include "cli/inner_trial.hpp"

#include <unistd.h>

#include "cli/gather.hpp"
#include "cli/run.hpp"
#include "lib/process/invocation.hpp"
#include "trial/record/image_trial.hpp"

namespace cc {
namespace {

Options options_for(const InnerTrialRequest& request) {
  Options options;
  options.local = options.trial = options.quiet = true;
  options.only = {"trial"};
  options.launcher_in_image = request.launcher;
  options.mpi = request.kind;
  options.timeout = request.timeout_ms / 1000.0;
  options.deadline = request.deadline_ms / 1000.0;
  // Experiments follow only a failure that counts.
  if (request.has_known_fault) options.ignore = {"trial.failed"};
  return options;
}

ImageTrial failure(std::string account, std::vector<ImageTrial::Line> details, std::string fix) {
  ImageTrial trial;
  trial.ending = TrialEnding::failed;
  trial.account = std::move(account);
  trial.details = std::move(details);
  trial.fix = std::move(fix);
  return trial;
}

ImageTrial failure_of_modules(const std::string& said) {
  Variables variables = whole_environment();
  variables.erase(module_failure_variable);
  Secrets secrets(Strings{});
  secrets.learn_environment(variables);
  const ImageTrial::Line quoted{"it says", shorten(join(split(secrets.hide(said)), " "), 400)};
  return failure("the module command cannot load the MPI", {quoted},
                 "correct the modulefile, or install what it requires");
}

ImageTrial failure_of_launcher(const Launcher& launcher) {
  std::vector<ImageTrial::Line> details;
  for (const auto& line : launcher.failure) details.push_back({"evidence", line});
  return failure(text("{} cannot even tell its version", launcher.path), details,
                 "correct what it names, or install the MPI again");
}

// There is only one host, so its name says nothing.
ImageTrial failure_of_launch(const Job& job, const Finding& finding) {
  const std::string host = job.host(head_id).name;
  std::vector<ImageTrial::Line> details;
  for (const Detail& detail : finding.details)
    details.push_back({detail.label == host ? "rank" : detail.label, detail.text});
  return failure(replace_all(finding.message, " on " + host, ""), details, finding.fix);
}

// The stand-in loads the library that lies beside the launcher, where a program would not look.
ImageTrial failure_to_find(const std::string& library) {
  return failure(text("a user's program would not find {}, and no mpicc gives it a run path", library), {},
                 "add the library's folder to LD_LIBRARY_PATH in the modulefile");
}

ImageTrial result_of(const Job& job, const Outcome& outcome) {
  if (!job.launcher.failure.empty()) return failure_of_launcher(job.launcher);
  if (outcome.trials.empty()) throw Error("the trial's own probe could not run");
  const TrialResult& given = outcome.trials.front();
  if (given.failure) return failure_of_launch(job, *given.failure);
  ImageTrial trial;
  trial.account = given.account;
  if (given.ending != TrialEnding::passed) return trial;
  if (given.exchanged_messages && given.ranks == ranks_in_image)
    trial.ending = TrialEnding::passed;
  else
    trial.account = "the ranks found no MPI library that clustercheck knows";
  return trial;
}

ImageTrial try_launch(const InnerTrialRequest& request) {
  const Options options = options_for(request);
  const Config config;
  const Criteria criteria{options, config};
  std::optional<Interrupted> interruption;
  Snapshot snapshot = gather(criteria, Clock::now(), interruption);
  if (interruption) throw Interrupted{interruption->signal};
  const ImageTrial trial = result_of(snapshot.job, evaluate(snapshot, *make_starter(snapshot.job), criteria));
  const bool is_library_found = request.library.empty() || !find_library({request.library}).empty();
  return trial.ending != TrialEnding::passed || is_library_found ? trial : failure_to_find(request.library);
}

}  // namespace

int make_inner_trial(const std::string& request) {
  const std::string said = environment(module_failure_variable);
  const ImageTrial trial =
      said.empty() ? try_launch(decode<InnerTrialRequest>(Value::parse(request))) : failure_of_modules(said);
  return write_all(STDOUT_FILENO, text("\n{}\n", encode(trial).dump())) ? 0 : exit_usage;
}

}  // namespace cc
