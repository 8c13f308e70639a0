#include "redact/hiding.hpp"

#include <unistd.h>

#include "launchers/detect.hpp"
#include "launchers/line/launch_line.hpp"
#include "lib/process/process_table.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

bool is_quoted(TextKind kind) { return kind == TextKind::quotation || kind == TextKind::remark; }

bool has_quotations(const Shape& shape) {
  return is_quoted(shape.kind) || any_in(shape.entries, has_quotations) ||
         any_in(shape.members, [](const auto& member) { return has_quotations(member.second); });
}

// Passes the quotations and remarks in one answer through `change`. The keys of a map stay.
Value with_quotations_changed(const Value& facts, const Shape& shape, const Rewrite& change) {
  return rewrite_strings(facts, shape, [&](const std::string& words, const Shape& own) {
    return is_quoted(own.kind) && !own.is_map ? change(words, own) : words;
  });
}

// By host, what it has quoted.
std::map<HostId, std::set<std::string>> quotations_in(const Evidence& evidence, const Inquiry& inquiry) {
  std::map<HostId, std::set<std::string>> found;
  for (const auto& [key, results] : evidence.results) {
    const Shape shape = shape_of_facts(before(key, "/"));
    if (!has_quotations(shape)) continue;
    for (const auto& [host, result] : results) {
      const auto note = [&, &host = host](const std::string& words, const Shape&) {
        return *found[host].insert(words).first;
      };
      if (!result.facts.empty()) with_quotations_changed(result.facts, shape, note);
    }
  }
  for (const auto& line : inquiry.harmless_lines) found[head_id].insert(line);
  return found;
}

Strings public_words_of(const Job& job) {
  Strings words = setting_sources(job.launcher).variables;
  append(words, {job.user, job.head_hostname});
  for (const Host& host : job.hosts) append(words, {host.name, first_label(host.name)});
  return words;
}

// Any word before a program may name a wrapper, or a file that a quoted command reads.
Strings possible_scripts_of(const Launch& launch) {
  constexpr std::size_t most_scripts = 50;
  Strings scripts;
  for (const auto& word : split(join(launch.argv, " "), " \t\n;&|=\"'")) {
    if (scripts.size() >= most_scripts || word.starts_with("-") || to_integer(word)) continue;
    add_once(scripts, word);
  }
  return scripts;
}

// Experiments may show that a value is the cause, which the report then gives.
std::string hide_all_but_causes(const Secrets& secrets, const Inquiry& inquiry, const std::string& words) {
  Secrets found({});
  for (const Secret& secret : secrets.found_in({words})) {
    const auto gives_it = [&](const Suspect& suspect) {
      return has(split(suspect.value, " ='"), secret.value);
    };
    if (secret.is_credential || !any_in(inquiry.suspects, gives_it)) found.learn(secret);
  }
  return found.hide(words);
}

}  // namespace

Hiding::Hiding(const Snapshot& snapshot)
    : inquiry_(snapshot.trial.inquiry),
      question_{{},
                public_words_of(snapshot.job),
                {},
                snapshot.job.launch.directory,
                snapshot.job.running.has_value()},
      secrets_(question_.public_words) {
  // Only then has a script of the user's run.
  if (snapshot.job.running || !snapshot.options.named_programs.empty() || snapshot.job.launch.has_enclosure())
    question_.scripts = possible_scripts_of(snapshot.job.launch);
  secrets_.learn_environment(whole_environment());
  // As it was before env or --hung changed it.
  secrets_.learn_environment(ProcessEntry{.id = getpid(), .name = ""}.environment());
  Launch launch = snapshot.job.launch;
  for (const Secret& secret : hide_confidential_values(launch)) secrets_.learn(secret);
}

// Each host gets its own quotations, the head's, and as many of the others as cost little.
Tasks Hiding::questions(const Evidence& evidence) {
  constexpr std::size_t most_shared = 100;
  std::map<HostId, std::set<std::string>> quotations = quotations_in(evidence, inquiry_);
  std::set<std::string> shared;
  for (auto& [host, own] : quotations) {
    std::erase_if(own, [&](const std::string& words) { return words.empty() || answered_.contains(words); });
    asked_.insert(own.begin(), own.end());
    if (host == head_id || shared.size() + own.size() <= most_shared) shared.insert(own.begin(), own.end());
  }
  if (asked_.empty()) return {};
  std::map<std::set<std::string>, HostIds> by_texts;
  for (HostId host = 0; host < std::ssize(evidence.logins); ++host) {
    std::erase_if(quotations[host], [&](const std::string& words) { return shared.contains(words); });
    if (evidence.login(host).reach == Reach::reached) by_texts[quotations[host]].push_back(host);
  }
  Tasks tasks;
  for (const auto& [texts, hosts] : by_texts) {
    SecretsQuestion question = question_;
    question.texts.assign(shared.begin(), shared.end());
    question.texts.insert(question.texts.end(), texts.begin(), texts.end());
    tasks.push_back(task(secrets_operation, hosts, question));
  }
  return tasks;
}

void Hiding::learn_answers(Evidence& evidence) {
  const auto answers = evidence.results.extract(secrets_operation.name);
  if (answers.empty()) return;
  std::set<HostId> unvetted;
  for (const auto& [host, result] : answers.mapped()) {
    for (const Secret& secret : decode<FoundSecrets>(result.facts).list) secrets_.learn(secret);
    // That host's values may be in its own quotations, and in the launcher's on the head.
    if (result.ending != Ending::answered) unvetted.insert({host, head_id});
  }
  if (!unvetted.empty())
    for (const auto& [host, quotations] : quotations_in(evidence, inquiry_))
      if (unvetted.contains(host))
        for (const auto& words : quotations) asked_.erase(words);
  answered_.merge(asked_);
  asked_.clear();
}

std::string Hiding::hide(const std::string& words) const { return secrets_.hide(words); }

void Hiding::apply_to(Snapshot& snapshot) const {
  Evidence& evidence = snapshot.evidence;
  const auto hide_in = [&](std::string& words) {
    words = hide_all_but_causes(secrets_, snapshot.trial.inquiry, words);
  };
  const auto change = [&](const std::string& words, const Shape& shape) -> std::string {
    if (shape.kind == TextKind::remark) return secrets_.hide_credentials(words);
    if (!words.empty() && !answered_.contains(words))
      return "(left out, since no time remained to look for secrets)";
    return hide_all_but_causes(secrets_, snapshot.trial.inquiry, words);
  };
  for (auto& [key, results] : evidence.results) {
    const Shape shape = shape_of_facts(before(key, "/"));
    const bool may_quote = has_quotations(shape);
    // Hosts that gave the same answer go on sharing one value.
    std::map<std::shared_ptr<const void>, Value> changed;
    for (auto& [host, result] : results) {
      hide_in(result.error);
      if (!may_quote || result.facts.empty()) continue;
      const auto [entry, is_new] = changed.try_emplace(result.facts.node());
      if (is_new) entry->second = with_quotations_changed(result.facts, shape, change);
      result.facts = entry->second;
    }
  }
  evidence.forget_decoded_facts();
  for (auto& line : snapshot.trial.inquiry.harmless_lines) line = change(line, {TextKind::quotation});
  for (Login& login : evidence.logins) {
    hide_in(login.reason);
    hide_in(login.log.message);
  }
  hide_in(evidence.head.scheduler_problem);
  for (auto& line : snapshot.job.launcher.failure) hide_in(line);
  for (auto& [wrapper, complaint] : snapshot.job.launch.failed_wrappers) hide_in(complaint);
  for (Program& program : snapshot.job.launch.programs)
    program.enclosure.image = secrets_.hide_credentials(program.enclosure.image);
  for (auto& word : snapshot.job.launch.argv) word = secrets_.hide_credentials(word);
}

std::string write_without_secrets(Snapshot snapshot) {
  hide_confidential_values(snapshot.job.launch);
  return write_snapshot(snapshot);
}

}  // namespace cc
