#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "lib/process/secrets.hpp"
#include "script/review.hpp"

namespace cc::script {
namespace {

// As in --token X, --password=X, API_KEY=X and Hydra's -genv NAME X.
void learn_words(const Strings& words, Secrets& secrets) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const bool is_credential = names_credential(replace_all(before(word, "="), "-", "_"));
    const std::size_t distance = one_of(word, {"-genv", "-env"})          ? 2
                                 : is_credential && word.starts_with("-") ? 1
                                                                          : 0;
    if (is_credential && contains(word, "="))
      secrets.learn({after(word, "="), true});
    else if (distance > 0 && at + distance < words.size() && !may_save_value_of(words[at + 1]) &&
             !starts_with_any(words[at + distance], {"-", "$"}))
      secrets.learn({words[at + distance], true});
  }
}

// A shell's own variables cannot be seen. So where a line uses a credential, any part of what it has become
// is one, unless the line or the user's variables have that part too.
void learn_expansions(const std::string& source, const Strings& expanded, Secrets& secrets) {
  const Strings pieces = split(source, "$");
  const auto begins_with_credential = [](const std::string& piece) {
    const Strings names = split(piece, " \t{}\"'/.:,;)-");
    return !names.empty() && names_credential(names.front());
  };
  if (pieces.empty() ||
      std::none_of(pieces.begin() + (source.starts_with("$") ? 0 : 1), pieces.end(), begins_with_credential))
    return;
  const std::string known = source + environment("HOME") + Root().resolve(".").value_or("");
  for (const auto& part : split(join(expanded, " "), " /=:,"))
    if (!contains(known, part)) secrets.learn({part, true});
}

Secrets secrets_in(const rehearsal::Transcript& transcript, const std::string& script,
                   const std::string& command) {
  Secrets secrets(Strings{"PATH", "LD_LIBRARY_PATH", "PWD", "HOME", "USER"});
  secrets.learn_environment(whole_environment());
  secrets.learn_environment(transcript.credentials);
  for (const Variables& environment : transcript.environments) secrets.learn_environment(environment);
  secrets.learn_script(script);
  for (const Strings* texts : {&transcript.scripts, &transcript.sourced})
    for (const auto& other : *texts) secrets.learn_script(other);
  constexpr const char* between_words = " \t\"'";
  learn_words(split(command, between_words), secrets);
  for (const rehearsal::SeenLaunch& launch : transcript.launches) {
    learn_words(launch.words, secrets);
    learn_expansions(launch.place.source, launch.words, secrets);
  }
  for (const rehearsal::Complaint& complaint : transcript.complaints) {
    learn_words(split(complaint.place.source, between_words), secrets);
    if (complaint.miss) learn_expansions(complaint.place.source, {complaint.miss->name}, secrets);
  }
  return secrets;
}

}  // namespace

// Messages and commands are to stay usable, so only credentials are hidden in them, and in quoted
// lines also what they assign to variables. What a process has printed may hold any value.
ScriptRecord record_of(ScriptRecord record, const Findings& findings, const rehearsal::Transcript& transcript,
                       const std::string& script) {
  const Secrets secrets = secrets_in(transcript, script, record.name);
  const auto usable = [&](const std::string& words) {
    return secrets.hide_credentials(hide_assignments(words, names_credential));
  };
  const auto quoted = [&](const std::string& line) {
    return usable(hide_assignments(
        line, [](const std::string& name) { return lower(name) != name && !may_save_value_of(name); }));
  };
  for (const Finding& finding : findings.list) {
    ScriptRecord::Problem& problem =
        record.problems.emplace_back(ScriptRecord::Problem{.code = finding.code,
                                                           .severity = finding.severity,
                                                           .message = usable(finding.message),
                                                           .fix = usable(finding.fix),
                                                           .subject = usable(finding.subject),
                                                           .waiver = finding.waiver,
                                                           .details = {},
                                                           .hosts = finding.absent_hosts,
                                                           .file = finding.file,
                                                           .line = finding.line,
                                                           .lets_job_run = finding.lets_job_run,
                                                           .unchecked = finding.unchecked});
    for (const auto& [label, content, is_advice] : finding.details) {
      const bool is_line = label.starts_with("line ") || one_of(label, {"launch", "becomes", "launch with"});
      problem.details.push_back({label, label.ends_with(" says") ? secrets.hide(content)
                                        : is_line                ? quoted(content)
                                                                 : usable(content)});
    }
  }
  for (auto* steps : {&record.launches, &record.skipped})
    for (ScriptRecord::Step& step : *steps) {
      step.command = quoted(step.command);
      step.directory = usable(step.directory);
    }
  constexpr std::size_t longest_name = 100;
  record.name = shorten(quoted(record.name), longest_name);
  for (const auto& sentence : findings.unseen) record.unseen.push_back(usable(sentence));
  record.incomplete = usable(findings.incomplete);
  return record;
}

}  // namespace cc::script
