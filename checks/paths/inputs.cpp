// The inputs that the launch line names. First the head picks them out of the arguments, and then each node
// is asked for the inputs of its own programs.
#include "paths/judging.hpp"

namespace cc::checks::paths {
namespace {

constexpr const char* inputs_label = "inputs";

const Inputs& inputs_of_line(const Cluster& cluster) {
  static const Inputs none;
  const Inputs* inputs = cluster.facts(pick_inputs, head_id);
  return inputs == nullptr ? none : *inputs;
}

using InputList = std::vector<const Input*>;

InputList inputs_for(const Cluster& cluster, HostId host) {
  const auto runs_there = [&](int program) {
    return program >= 0 && program < std::ssize(cluster.job.launch.programs) &&
           cluster.ranks_of_program(program, host) > 0;
  };
  InputList inputs;
  for (const Input& input : inputs_of_line(cluster).list)
    if (any_in(input.word.programs, runs_there)) inputs.push_back(&input);
  return inputs;
}

std::vector<Question> questions_for(const InputList& inputs) {
  std::vector<Question> questions;
  for (const Input* input : inputs) questions.emplace_back(input->word.question).may_be_slip = false;
  return questions;
}

// By input, what the hosts that need it have there.
using InputSurvey = std::map<const Input*, std::map<HostId, const Sighting*>>;

InputSurvey survey_inputs(const Cluster& cluster) {
  InputSurvey survey;
  for (const HostId host : cluster.workers()) {
    const InputList inputs = inputs_for(cluster, host);
    const std::vector<Answer> answers = answers_of(cluster, host, questions_for(inputs), inputs_label);
    for (std::size_t index = 0; index < inputs.size(); ++index)
      survey[inputs[index]][host] = host == head_id ? &inputs[index]->on_head : &answers[index].sighting;
  }
  return survey;
}

bool is_nowhere(const Input& input, const std::map<HostId, const Sighting*>& found) {
  const auto lacks_it = [](const auto& entry) { return entry.second->sight == Sight::missing; };
  const auto was_not_asked = [](const auto& entry) { return entry.second->sight == Sight::not_tried; };
  return input.on_head.sight == Sight::missing && any_in(found, lacks_it) &&
         all_in(found, [&](const auto& entry) { return lacks_it(entry) || was_not_asked(entry); });
}

void report_input_that_is_nowhere(const Input& input, Findings& findings) {
  const std::string path = input.word.question.path();
  Finding finding{"paths.input-missing",
                  Severity::warning,
                  {head_id},
                  text("the input {} does not exist on {}", path, the_culprits)};
  finding.evidence(text("the line has {} {}, and no host with ranks was seen to have that file",
                        input.word.option, shell_quote(input.word.question.name)));
  finding.fix = input.on_head.meant.empty()
                    ? "check its name, and the directory that the job starts in"
                    : text("if that is a slip, write {}", shell_quote(input.on_head.meant));
  finding.subject = path;
  finding.spared.all = true;
  add_or_link(std::move(finding), path, findings);
}

// An output may be named after an input, as in mesh.dat mesh.mat.
bool is_slip(const Launch& launch, const Input& input) {
  const std::string& meant = input.on_head.meant;
  return !meant.empty() &&
         !any_in(arguments_among(launch.argv), [&](const Argument& one) { return one.word == meant; });
}

void report_slip(const Input& input, Findings& findings) {
  const Sighting& seen = input.on_head;
  Finding& finding =
      findings.add("paths.misspelt", Severity::warning, {head_id},
                   text("the line names {}, which does not exist, and {} does", seen.misspelt, seen.meant));
  finding.fix = text("if that is a slip, write {}", shell_quote(seen.meant));
  finding.subject = input.word.question.path();
  finding.spared.all = true;
}

// --needs has the last word on its paths.
std::set<std::string> needed_paths(const Cluster& cluster) {
  std::set<std::string> directories, paths;
  for (const Program& program : cluster.job.launch.programs)
    directories.insert(cluster.job.launch.directory_of(program));
  for (const auto& directory : directories)
    for (const auto& need : cluster.job.files.needs)
      paths.insert(question_about(cluster, Use::read, directory, need).path());
  return paths;
}

void note_unseen_inputs(const Cluster& cluster, const InputSurvey& survey, Findings& findings) {
  if (const int left_out = inputs_of_line(cluster).left_out; left_out > 0)
    findings.unseen.push_back(
        text("{} of the program went unchecked; if one is an input, name it with --needs.",
             count_of(left_out, "argument")));
  HostIds unasked;
  for (const auto& [input, found] : survey) {
    for (const auto& [host, sighting] : found)
      if (sighting->sight == Sight::not_tried) unasked.push_back(host);
    if (input->on_head.sight == Sight::hangs && cluster.ranks(head_id) == 0)
      findings.unseen.push_back(text("{} does not respond on {}, so the inputs there are not known.",
                                     input->on_head.hung_at, cluster.name(head_id)));
  }
  sort_unique(unasked);
  if (!unasked.empty())
    findings.unseen.push_back(
        text("Some inputs were not looked for on {}, where a mount is slow or the probe is old.",
             cluster.names(unasked)));
}

}  // namespace

Tasks plan_picking_inputs(const Cluster& cluster) {
  if (!cluster.job.files.has_arguments) return {};
  return {task(pick_inputs, {head_id}, candidates_in_line(cluster))};
}

Tasks plan_inputs_on(const Cluster& cluster, const HostIds& hosts) {
  Groups<InputList> alike;
  for (const HostId host : hosts)
    if (host != head_id) alike[inputs_for(cluster, host)].push_back(host);
  Tasks tasks;
  for (const auto& [inputs, group] : alike)
    if (!inputs.empty()) tasks.push_back(task(look_at_files, group, {questions_for(inputs)}, inputs_label));
  return tasks;
}

void judge_inputs(const Cluster& cluster, Findings& findings) {
  const InputSurvey survey = survey_inputs(cluster);
  const std::set<std::string> needed = needed_paths(cluster);
  const std::set<int> seen_inside = judge_enclosed_inputs(cluster, findings);
  Absences absences;
  for (const auto& [input, found] : survey) {
    const Question& question = input->word.question;
    const bool is_surely_input = input->on_head.sight == Sight::file || !input->word.option.empty();
    if (!is_surely_input && is_slip(cluster.job.launch, *input) && is_nowhere(*input, found))
      report_slip(*input, findings);
    if (!is_surely_input || needed.contains(question.path())) continue;
    if (all_in(input->word.programs, [&](int program) { return seen_inside.contains(program); })) continue;
    if (is_nowhere(*input, found))
      report_input_that_is_nowhere(*input, findings);
    else
      for (const auto& [host, sighting] : found) absences.note(host, {question, *sighting});
  }
  absences.report(cluster, "the input", Severity::warning, findings);
  note_unseen_inputs(cluster, survey, findings);
}

Hangs hanging_inputs(const Cluster& cluster) {
  Hangs hangs;
  for (const auto& [input, found] : survey_inputs(cluster))
    for (const auto& [host, sighting] : found)
      if (sighting->sight == Sight::hangs) add_once(hangs[host], sighting->hung_at);
  return hangs;
}

}  // namespace cc::checks::paths
