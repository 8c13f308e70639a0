// What the script is to find in the jail.
#include <unistd.h>

#include <climits>

#include "lib/process/invocation.hpp"
#include "script/review.hpp"

namespace cc::script {
namespace {

// The jail has no sockets, so it cannot ask the daemon that knows the users of most sites.
void add_own_account(rehearsal::Stage& stage) {
  for (const auto& [database, id] : {std::pair{"passwd", getuid()}, {"group", getgid()}}) {
    const std::string path = text("/etc/{}", database), listed = Root().read(path).value_or("");
    const auto is_own = [id = id](const std::string& line) {
      return after(after(line, ":"), ":").starts_with(text("{}:", id));
    };
    if (any_in(split(listed, "\n"), is_own)) continue;
    stage.props.push_back({path, run({{"getent", database, std::to_string(id)}}, 2s).out + listed});
  }
}

// The names after each $, unless a default follows.
Strings variables_in(std::string_view source) {
  constexpr const char* letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  Strings names;
  for (auto at = source.find('$'); at != source.npos; at = source.find('$', at + 1)) {
    const bool has_brace = source.substr(at + 1).starts_with("{");
    const std::string_view rest = source.substr(at + (has_brace ? 2 : 1));
    const std::string_view name = rest.substr(0, rest.find_first_not_of(letters));
    const bool has_default =
        has_brace && starts_with_any(rest.substr(name.size()), {":-", ":=", ":+", "-", "=", "+"});
    if (!name.empty() && !has_default) names.emplace_back(name);
  }
  sort_unique(names);
  return names;
}

// `script` is without quotes and braces.
bool is_tested_or_set(const std::string& name, const std::string& script) {
  return has_any_text(script, {"-n $" + name, "-z $" + name, "-d $" + name, "-v " + name, "[ $" + name,
                               "$?" + name, name + "=", "setenv " + name, "set " + name});
}

// A site's prolog, or the scheduler, sets variables that this login lacks. Those that the script counts on
// get a value, so that it can go on.
void guess_site_variables(const Submission& submission, rehearsal::Stage& stage, Guesses& guesses) {
  constexpr int most_guesses = 100;
  const std::string plain = join(split(submission.content, "\"{}"), "");
  int candidates = 0;
  for (const auto& name : variables_in(submission.content)) {
    const bool is_folder = contains_any(name, {"TMP", "SCRATCH", "JOBFS", "LOCALDIR", "LOCAL_DIR"});
    const bool is_of_job =
        starts_with_any(name, {submission.variable_prefix, "CUDA_VISIBLE", "ROCR_VISIBLE"});
    if ((!is_folder && !is_of_job) || stage.environment.contains(name) ||
        has(submission.decided_variables, name) || ++candidates > most_guesses ||
        is_tested_or_set(name, plain))
      continue;
    stage.environment[name] = is_folder ? guessed_folder + name : "1";
    if (is_folder) {
      stage.props.push_back({stage.environment[name]});
      guesses.folders.push_back("$" + name);
    } else {
      guesses.variables.push_back(name);
    }
  }
}

// As /scratch or /local, which this machine may lack.
void add_folders_of_nodes(const std::string& script, rehearsal::Stage& stage, Guesses& guesses) {
  Strings folders;
  for (const OutlineLine& line : outline_of(script))
    for (const auto& word : split(line.code, " \t=\"';"))
      if (word.starts_with("/") && word.size() < NAME_MAX)
        folders.push_back("/" + before(word.substr(1), "/"));
  sort_unique(folders);
  for (const auto& folder : folders)
    if (may_be_local_to_nodes(folder) && !Root().exists(folder)) {
      stage.props.push_back({folder});
      guesses.folders.push_back(folder);
    }
}

}  // namespace

rehearsal::Stage stage_for(const Strings& command) {
  rehearsal::Stage stage{command, Root().resolve(".").value_or("/"), whole_environment()};
  add_own_account(stage);
  return stage;
}

rehearsal::Stage stage_for(const Submission& submission, Guesses& guesses) {
  rehearsal::Stage stage = stage_for(Strings{submission.path});
  append(stage.command, submission.arguments);
  if (Root().exists(submission.directory)) stage.directory = submission.directory;
  for (const auto& [name, value] : submission.variables) stage.environment[name] = value;
  stage.props.push_back({submission.path, submission.content, submission.name});
  guesses = {submission.guessed_variables, true, submission.follows_other_job, {}, submission.variable_prefix,
             dir_name(submission.path)};
  guess_site_variables(submission, stage, guesses);
  add_folders_of_nodes(submission.content, stage, guesses);
  return stage;
}

}  // namespace cc::script
